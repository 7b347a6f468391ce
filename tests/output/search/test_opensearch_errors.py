"""What goes wrong before any OpenSearch answers."""

import importlib
import json
import socket
import ssl
import sys

import pytest
import trustme

from seedcrawl.cli.main import main
from seedcrawl.output.search.opensearch import client
from seedcrawl.output.search.opensearch.location import address_of
from tests.support.opensearch_server import Gateway

PASSWORD = "hunter2"


@pytest.fixture
def failure(library, capsys):
    def error_of(url, *flags):
        commands = [["index", *flags]] if flags else [["index"], ["search", "ferry"]]
        errors = set()
        for name, *rest in commands:
            assert main([name, str(library.directory), *rest, "--opensearch", url]) == 1
            errors.add(capsys.readouterr().err)
        [error] = errors
        assert "hunter" not in error
        return error

    return error_of


@pytest.mark.parametrize(
    ("url", "folder", "expected"),
    [
        ("http://h.test:9200", "Rail travel", "http://h.test:9200/seedcrawl-rail-travel"),
        ("https://ann:a@b/c@h.test/trips", "x", "https://h.test:443/trips"),
        ("http://[::1]:9200/search/", "x", "http://[::1]:9200/search/seedcrawl-x"),
        ("http://ann:a,b@h.test:1,[::1]/trips", "x", "http://h.test:1,[::1]:80/trips"),
        ("http://a:b@h.test:1, http://a:b@i.test:2/trips", "x", "http://h.test:1,i.test:2/trips"),
    ],
)
def test_the_url_or_else_the_folder_names_the_index(url, folder, expected, tmp_path):
    assert str(address_of(url, tmp_path / folder)) == expected


def test_folders_named_in_other_scripts_get_indexes_of_their_own(tmp_path):
    names = ("旅行", "поезд")
    assert len({address_of("http://h.test", tmp_path / name).index for name in names}) == 2


@pytest.mark.parametrize(
    "url",
    [
        "",
        "h.test:9200",
        f"ann:{PASSWORD}@h.test",
        f"http://ann:{PASSWORD}",
        f"http://ann:{PASSWORD} /#@h.test:port",
        f"http://h.test/?password={PASSWORD}",
    ],
)
def test_a_bad_url_is_explained_without_its_password(url, failure):
    assert "Write http://HOST:9200" in failure(url)


@pytest.mark.parametrize("name", ["*", "_all", "a,b", "..", "Trips"])
def test_a_name_that_could_mean_other_indexes_is_refused(name, failure):
    assert "can't be the name of an index" in failure(f"http://h.test/{name}")


@pytest.mark.parametrize("other", ["https://i.test", "http://i.test/b", "http://bob:x@i.test"])
def test_nodes_that_differ_in_more_than_their_address_are_refused(other, failure):
    assert "only in host and port" in failure(f"http://ann:{PASSWORD}@h.test/a,{other}")


def test_flags_that_cannot_work_are_refused(failure, library, capsys):
    assert "Ask for fewer" in failure("http://h.test", "--rebuild", "--shards", "2000")
    assert main(["index", str(library.directory), "--shards", "2"]) == 1
    assert "Add --opensearch URL" in capsys.readouterr().err


def test_a_missing_extra_is_named_and_forgetting_does_not_need_it(failure, monkeypatch, tmp_path):
    for name in [
        name for name in sys.modules if name.startswith("seedcrawl.output.search.opensearch.")
    ]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "opensearchpy", None)
    assert 'pip install "opensearch-py' in failure("http://h.test")
    forgetting = importlib.import_module("seedcrawl.output.search.opensearch.forgetting")
    assert forgetting.update_claimed_indexes(tmp_path) == []


def test_a_server_that_is_not_there(failure):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        error = failure(f"http://ann:{PASSWORD}@{address}")
    assert f"Can't reach the OpenSearch at http://{address}" in error


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (401, "Unauthorized", "refused the login"),
        (403, {"error": {"type": "denied", "reason": f"ann:{PASSWORD}"}}, "the user's rights"),
        (503, "", "overloaded or not ready"),
        (200, "<html>A dashboard</html>", "does not answer as OpenSearch"),
        (200, {"status": "ok"}, "does not answer as OpenSearch"),
        (404, "Not here", "does not answer as OpenSearch"),
    ],
)
def test_each_refusal_is_explained(status, body, expected, failure, monkeypatch):
    monkeypatch.setattr(client, "_PAUSES", (0,))
    monkeypatch.setenv("OPENSEARCH_PASSWORD", PASSWORD)
    with Gateway() as gateway:
        text = body if isinstance(body, str) else json.dumps(body)
        gateway.answer = lambda _: (status, text.encode())
        assert expected in failure(f"http://ann@{gateway.address}")


def test_a_certificate_is_trusted_only_once_its_authority_is_named(failure, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with Gateway(tls=tls) as gateway:
        gateway.answer = lambda _: (401, b"")
        assert "certificate that is not trusted" in failure(gateway.url)
        monkeypatch.setenv("OPENSEARCH_CA_CERTS", str(tmp_path / "ca.pem"))
        assert "Give a PEM file" in failure(gateway.url)
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        assert "needs a login" in failure(gateway.url)

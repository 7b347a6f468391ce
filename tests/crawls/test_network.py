"""Direct connections: addresses, certificates and sockets. All servers are on loopback."""

import socket
import ssl
import sys
from pathlib import Path

import pytest
import trustme

from tests.support.web import Reply, Web, redirect

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's loopback and /proc")

STUB_RESOLVER = """
import socket
from seedcrawl.settings import *

def _stub(name, *args, real=socket.getaddrinfo, **kwargs):
    names = {"inner.test": "127.0.0.2", "outer.test": "127.0.0.1"}
    address = names.get(name, "127.0.0.1" if name.endswith(".many.test") else None)
    if address is None:
        raise socket.gaierror(socket.EAI_NONAME, "unknown")
    return real(address, *args, **kwargs)

socket.getaddrinfo = _stub
"""


@pytest.fixture
def direct(project):
    project.without_proxy()
    project.write("stubbed.py", STUB_RESOLVER)
    project.write("scrapy.cfg", "[settings]\ndefault = stubbed\n")
    project.settings["SEEDCRAWL_ALLOW_NETWORKS"] = "127.0.0.1/32"
    return project


def test_a_non_public_seed_is_refused_until_its_network_is_allowed(web, direct):
    direct.seed(url := web.page(f"{web.url}/"))
    assert "SEEDCRAWL_ALLOW_NETWORKS" in direct.crawl(SEEDCRAWL_ALLOW_NETWORKS=None).stderr
    assert web.connections == 0
    assert direct.statuses() == {url: "refused"}
    direct.crawl()
    assert direct.statuses() == {url: "kept"}


@linux_only
def test_no_link_or_redirect_reaches_a_network_that_is_not_allowed(web, direct):
    with Web("127.0.0.2") as inner:
        links = [f"http://{host}:{inner.port}/" for host in ("inner.test", "2130706434")]
        outer = f"http://outer.test:{web.port}"
        web[f"{outer}/go"] = redirect(f"http://inner.test:{inner.port}/moved")
        direct.seed(web.page(f"{outer}/", [*links, "/go"]))
        direct.crawl()
        assert inner.connections == 0
    reasons = [page["reason"] or "" for page in direct.pages().values()]
    assert sum("not public" in reason for reason in reasons) == 3
    assert len(direct.export()) == 1


def test_a_dead_host_is_a_recorded_failure(web, direct):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{unused.getsockname()[1]}/"
        direct.seed("http://gone.test/", closed)
        direct.crawl()
    assert {url: page["reason"] for url, page in direct.pages().items()} == {
        "http://gone.test/": "host not found",
        closed: "connection refused",
    }


@pytest.mark.parametrize(
    ("trusted", "name", "status"),
    [(True, "outer.test", "kept"), (False, "outer.test", "failed"), (True, "other.test", "failed")],
)
def test_certificates_are_checked(direct, trusted, name, status):
    authority = trustme.CA()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    bundle = direct.folder / "authority.pem"
    (authority if trusted else trustme.CA()).cert_pem.write_to_path(bundle)
    direct.env["SSL_CERT_FILE"] = str(bundle)
    with Web(tls=context) as secure:
        direct.seed(url := secure.page(f"https://outer.test:{secure.port}/"))
        direct.crawl()
    page = direct.pages()[url]
    assert page["status"] == status
    assert bool(secure.hits) == (status == "kept")
    assert status == "kept" or "certificate" in page["reason"]


def sockets_of(pid):
    links = [str(entry.resolve()) for entry in Path(f"/proc/{pid}/fd").iterdir()]
    return {link.partition("socket:[")[2].rstrip("]") for link in links if "socket:[" in link}


@linux_only
def test_nothing_listens_and_idle_connections_are_capped(web, direct):
    urls = [web.page(f"http://host{n}.many.test:{web.port}/") for n in range(300)]
    web[last := f"{web.url}/last"] = Reply(delay=60)
    direct.seed(*urls, last)
    process = direct.start(CONCURRENT_REQUESTS=8)
    web.wait_for(lambda: len(web.requested()) == 301)
    sockets = sockets_of(process.pid)
    rows = [
        line.split()
        for table in Path("/proc/net").glob("tcp*")
        for line in table.read_text().splitlines()[1:]
    ]
    listening = {row[9] for row in rows if row[3] == "0A"}
    assert listening, "the test's own server should be listed"
    assert 1 <= len(sockets) < 100
    assert not sockets & listening

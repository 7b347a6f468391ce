"""Direct connections: addresses, certificates and sockets. All servers are on loopback."""

import socket
import ssl
import sys
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import pytest
import trustme

from tests.support.names import connect_directly
from tests.support.web import Reply, Web, html, prose, redirect, robots

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's loopback and /proc")

NAMES = {
    "inner.test": "127.0.0.2",
    "rebinding.test": ["127.0.0.1", "127.0.0.2"],
    "outer.test": "127.0.0.1",
    "*.many.test": "127.0.0.1",
    "site*.test": "127.0.0.1",
}


@pytest.fixture
def direct(project):
    return connect_directly(project, NAMES)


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


@linux_only
def test_no_robots_txt_sitemap_short_link_or_rebinding_reaches_one_either(web, direct):
    with Web("127.0.0.2") as inner:
        outer, secret = f"http://outer.test:{web.port}", f"http://inner.test:{inner.port}"
        web[f"{outer}/robots.txt"] = robots(f"Sitemap: {secret}/sitemap.xml")
        web[f"http://site1.test:{web.port}/robots.txt"] = redirect(f"{secret}/robots.txt")
        web[short := f"{outer}/s"] = redirect(f"{secret}/")
        direct.post(("a short link", short), ("a page", web.page(f"{outer}/")))
        direct.seed(f"http://site1.test:{web.port}/", f"http://rebinding.test:{inner.port}/")
        direct.crawl()
        assert inner.connections == 0
    assert short in web.requested()
    assert "not public" in direct.pages()[f"{secret}/sitemap.xml"]["reason"]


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


def test_certificates_are_checked_unless_a_setting_excuses_the_site(direct):
    authority, stranger = trustme.CA(), trustme.CA()
    authority.cert_pem.write_to_path(bundle := direct.folder / "authority.pem")
    direct.env["SSL_CERT_FILE"] = str(bundle)
    certificates = {
        "site-good.test": authority.issue_cert("site-good.test"),
        "site-unknown.test": stranger.issue_cert("site-unknown.test"),
        "site-misnamed.test": authority.issue_cert("other.test"),
        "site-borrowed.test": authority.issue_cert("site-good.test"),
        "site-expired.test": authority.issue_cert(
            "site-expired.test", not_after=datetime(2020, 1, 1, tzinfo=UTC)
        ),
        "site-excused.test": stranger.issue_cert("other.test"),
    }
    with ExitStack() as stack:
        servers = {}
        for name, certificate in certificates.items():
            certificate.configure_cert(context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
            server = stack.enter_context(Web(tls=context))
            servers[server.page(f"https://{name}:{server.port}/")] = server
        direct.seed(*servers)
        direct.crawl(SEEDCRAWL_UNVERIFIED_SITES="site-excused.test")
    for url, page in direct.pages().items():
        readable = "good" in url or "excused" in url
        assert page["status"] == ("kept" if readable else "failed")
        assert bool(servers.pop(url).hits) == readable
        assert readable or "certificate" in page["reason"]
    assert not servers


def test_2000_hosts_are_crawled_with_256_descriptors(web, direct):
    urls = [f"http://site{n}.test:{web.port}/" for n in range(2000)]
    web.routes |= {url: Reply(prose(url, 30), content_type="text/plain") for url in urls}
    direct.seed(*urls)
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))\n"
    direct.write("stubbed.py", (direct.folder / "stubbed.py").read_text() + limit)
    direct.crawl(CONCURRENT_REQUESTS=500)
    assert direct.status()["statuses"] == {"kept": 2000}
    assert len(web.hits) == 4000


def sockets_of(pid):
    links = [str(entry.resolve()) for entry in Path(f"/proc/{pid}/fd").iterdir()]
    return {link.partition("socket:[")[2].rstrip("]") for link in links if "socket:[" in link}


@linux_only
def test_nothing_listens_and_idle_connections_are_capped(web, direct):
    urls = [web.page(f"http://host{n}.many.test:{web.port}/") for n in range(120)]
    web[last := f"{web.url}/last"] = Reply(delay=60)
    direct.seed(*urls, last)
    process = direct.start(CONCURRENT_REQUESTS=8)
    web.wait_for(lambda: len(web.requested()) == 121)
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


def test_odd_headers_are_read_and_an_http_1_0_connection_is_not_used_again(web, project):
    headers = {
        "http://long.test/": {"Content-Security-Policy": "x" * 40_000},
        "http://odd.test/": {"X Powered By": "steam"},
        "http://endless.test/": [("X-More", "x" * 1000)] * 300,
    }
    for url, sent in headers.items():
        web[url] = Reply(html(prose(url)), headers=sent, version="HTTP/1.0")
    web.fallback = Reply(status=404, version="HTTP/1.0")
    project.seed(*headers)
    project.crawl(CONCURRENT_REQUESTS=1)
    reasons = [project.pages()[url]["reason"] for url in headers]
    assert reasons == [None, None, "its headers are larger than 256 KiB"]
    assert web.connections == len(web.hits) == 6

"""Servers that bend HTTP and TLS as far as browsers allow, and those that go further."""

import hmac
import socketserver
import ssl
import threading
from contextlib import contextmanager
from hashlib import sha256

import certifi
import pytest
import trustme
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    PublicFormat,
    load_pem_private_key,
)

from seedcrawl.core.faults import BROKEN
from seedcrawl.core.network import client_context
from tests.support.names import connect_directly
from tests.support.web import Reply, Web, html, prose

NOT_FOUND = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nConnection: close\r\n"


@contextmanager
def serving(handle):
    """Yields the port of a server that gives each connection to ``handle``."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), lambda peer, *_: handle(peer)) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


@pytest.fixture
def direct(project):
    connect_directly(project, {"*.test": "127.0.0.1"})
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        project.env.pop(name, None)
    return project


def trusting(project, authority):
    authority.cert_pem.write_to_path(bundle := project.folder / "authority.pem")
    return str(bundle)


def tls_of(certificate):
    certificate.configure_cert(context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    return context


def test_padded_chunks_and_needless_transfer_codings_are_read(direct):
    def chunked(size, coding=b"chunked"):
        def frame(body):
            parts = (body[:100], body[100:], b"")
            chunks = b"".join(size % len(part) + b"\r\n" + part + b"\r\n" for part in parts)
            return b"Transfer-Encoding: " + coding + b"\r\n\r\n" + chunks

        return frame

    framings = {
        "after": chunked(b"%-8x"),
        "before": chunked(b"%8x"),
        "tab": chunked(b"%x\t"),
        "extension": chunked(b"%x ; name=value"),
        "listed": chunked(b"%x", b"identity, Chunked"),
        "identity": lambda body: b"Transfer-Encoding: identity\r\n\r\n" + body,
        "length": lambda body: (
            b"Transfer-Encoding: Identity\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
        ),
        "broken": chunked(b"size %x"),
    }

    def answer(peer):
        name = peer.recv(9999).split()[1].decode()[1:]
        frame = framings.get(name)
        peer.sendall(HEAD + frame(html(prose(name)).encode()) if frame else NOT_FOUND)

    with serving(answer) as port:
        direct.seed(*(f"http://a.test:{port}/{name}" for name in framings))
        direct.crawl(RETRY_TIMES=0)
    texts = {url.rpartition("/")[2]: page["text"] for url, page in direct.pages().items()}
    assert texts == {name: prose(name) for name in framings} | {"broken": ""}


class OldTlsServer:
    """TLS 1.2 by hand, since OpenSSL always offers secure renegotiation (RFC 5746)."""

    def __init__(self, peer, key, certificate):
        self.peer, self.incoming = peer, peer.makefile("rb")
        hello = self.read()
        ours, theirs = bytes(range(32)), hello[6:38]
        # ECDHE with P-256, an ECDSA certificate and AES-128-GCM. The hello has no extensions.
        share = ec.generate_private_key(ec.SECP256R1())
        point = share.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        curve = b"\3\0\x17" + sized(point, 1)
        signature = key.sign(theirs + ours + curve, ec.ECDSA(hashes.SHA256()))
        flight = b"".join(
            bytes([kind]) + sized(body, 3)
            for kind, body in (
                (2, b"\3\3" + ours + b"\0\xc0\x2b\0"),
                (11, sized(sized(certificate, 3), 3)),
                (12, curve + b"\4\3" + sized(signature, 2)),
                (14, b""),
            )
        )
        self.write(22, flight)
        exchange = self.read()
        other = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), exchange[5:])
        master = expand(share.exchange(ec.ECDH(), other), b"master secret" + theirs + ours)
        self.keys = expand(master, b"key expansion" + ours + theirs)
        self.read()
        transcript = hello + flight + exchange + self.receive(22, 0)
        self.write(20, b"\1")
        proof = expand(master, b"server finished" + sha256(transcript).digest())[:12]
        self.send(22, 0, b"\x14" + sized(proof, 3))

    def read(self):
        return self.incoming.read(int.from_bytes(self.incoming.read(5)[3:]))

    def write(self, kind, data):
        self.peer.sendall(bytes([kind, 3, 3]) + sized(data, 2))

    def receive(self, kind, number):
        data = self.read()
        about = number.to_bytes(8) + bytes([kind, 3, 3]) + (len(data) - 24).to_bytes(2)
        return AESGCM(self.keys[:16]).decrypt(self.keys[32:36] + data[:8], data[8:], about)

    def send(self, kind, number, data):
        nonce = number.to_bytes(8)
        about = nonce + bytes([kind, 3, 3]) + len(data).to_bytes(2)
        sealed = AESGCM(self.keys[16:32]).encrypt(self.keys[36:40] + nonce, data, about)
        self.write(kind, nonce + sealed)


def sized(data, width):
    return len(data).to_bytes(width) + data


def expand(secret, seed):
    """48 bytes of TLS 1.2's PRF."""
    first = hmac.digest(secret, seed, "sha256")
    blocks = (first, hmac.digest(secret, first, "sha256"))
    return b"".join(hmac.digest(secret, block + seed, "sha256") for block in blocks)[:48]


def test_a_tls_server_without_secure_renegotiation_is_read(direct):
    authority = trustme.CA()
    issued = authority.issue_cert("old.test")
    key = load_pem_private_key(issued.private_key_pem.bytes(), None)
    certificate = ssl.PEM_cert_to_DER_cert(issued.cert_chain_pems[0].bytes().decode())
    body = html(prose(0)).encode()

    def answer(peer):
        tls = OldTlsServer(peer, key, certificate)
        page = HEAD + b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
        tls.send(23, 1, NOT_FOUND if b"robots" in tls.receive(23, 1) else page)

    direct.env["SSL_CERT_FILE"] = trusting(direct, authority)
    with serving(answer) as port:
        direct.seed(f"https://old.test:{port}/")
        direct.crawl()
    assert [page["reason"] or page["text"] for page in direct.pages().values()] == [prose(0)]


def test_certifis_roots_are_trusted_unless_the_environment_names_others(direct):
    authority = trustme.CA()
    stub = f"import certifi\ncertifi.where = lambda: {trusting(direct, authority)!r}\n"
    direct.write("stubbed.py", (direct.folder / "stubbed.py").read_text() + stub)
    with Web(tls=tls_of(authority.issue_cert("a.test"))) as web:
        direct.seed(url := web.page(f"https://a.test:{web.port}/"))
        direct.env["SSL_CERT_DIR"] = str(direct.folder)
        direct.crawl()
        assert not web.hits
        del direct.env["SSL_CERT_DIR"]
        direct.crawl()
    assert direct.statuses() == {url: "kept"}


def test_other_clients_trust_certifis_roots_on_the_same_terms(tmp_path, monkeypatch):
    authority = trustme.CA(organization_name="Bundled")
    authority.cert_pem.write_to_path(bundle := tmp_path / "bundle.pem")
    monkeypatch.setattr(certifi, "where", lambda: str(bundle))
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    assert "Bundled" in str(client_context().get_ca_certs())
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    assert "Bundled" not in str(client_context().get_ca_certs())


def test_a_robots_txt_that_cant_be_had_gives_its_real_cause(direct, web):
    authority = trustme.CA()
    direct.env["SSL_CERT_FILE"] = trusting(direct, authority)
    incomplete = authority.create_child_ca().issue_cert("chain.test")
    del incomplete.cert_chain_pems[1:]
    incomplete.private_key_and_cert_chain_pem = trustme.Blob(
        incomplete.private_key_pem.bytes() + incomplete.cert_chain_pems[0].bytes()
    )
    web.fallback = Reply(status=503, headers={"cf-mitigated": "challenge"})

    def no_tls(peer):
        peer.recv(9999)
        peer.sendall(NOT_FOUND)

    with Web(tls=tls_of(incomplete)) as chain, serving(no_tls) as port:
        causes = {
            f"https://chain.test:{chain.port}/": "incomplete chain",
            f"https://plain.test:{port}/": "its TLS connection failed",
            f"http://wall.test:{web.port}/": "robots.txt failed: a bot challenge",
        }
        direct.seed(*causes)
        said = direct.crawl().stderr
    pages = direct.pages()
    for url, cause in causes.items():
        assert cause in pages[url]["reason"]
        assert cause in said
    assert len(web.hits) == 1


def test_a_proxy_that_speaks_tls_is_refused_at_the_start(project, web):
    project.env["https_proxy"] = f"https://name:hunter2@127.0.0.1:{web.port}"
    project.seed("https://a.test/")
    said = project.crawl(expect=1).stderr
    assert "https_proxy" in said
    assert "hunter2" not in said
    assert not project.directory.exists()
    assert not web.connections


def test_a_connection_that_we_cut_off_fails_no_other_page(web, project):
    """A short response may be complete by the time its connection is closed."""
    pages = [web.page(f"http://site{n}.test/") for n in range(40)]
    for n, url in enumerate(pages):
        too_large, picture = Reply("x" * 5000), Reply([b"x"], content_type="image/png")
        web[f"{url}cut"] = too_large if n % 2 else picture
    project.seed(*(f"{url}cut" for url in pages[:20]), *pages, *(f"{url}cut" for url in pages[20:]))
    project.crawl(DOWNLOAD_MAXSIZE=3000, RETRY_TIMES=0)
    found = project.pages()
    assert [url for url, page in found.items() if page["reason"] == BROKEN] == []
    assert {found[url]["status"] for url in pages} == {"kept"}

"""Every use of Scrapy's and Twisted's private parts. pyproject.toml bounds Scrapy for them."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import Any

from OpenSSL import SSL
from scrapy.core.downloader.contextfactory import _ScrapyClientContextFactory
from scrapy.core.downloader.handlers.http11 import (
    HTTP11DownloadHandler,
    _LenientHTTP11ClientFactory,
    _LenientHTTP11ClientProtocol,
    _LenientHTTPClientParser,
)
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import Crawler
from twisted.internet._sslverify import ClientTLSOptions, _verifyCB
from twisted.internet.main import CONNECTION_LOST
from twisted.python.failure import Failure
from twisted.web.client import HTTPConnectionPool
from twisted.web.http import _ChunkedTransferDecoder
from twisted.web.http_headers import InvalidHeaderName
from twisted.web.iweb import IPolicyForHTTPS
from zope.interface import implementer

from seedcrawl.core.config.scope import Sites, sites
from seedcrawl.core.file_descriptors import most_idle_connections
from seedcrawl.core.network import bundled_roots

MAX_HEADER_BYTES = 256 * 1024

# OpenSSL's X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT, _LOCALLY and _UNABLE_TO_VERIFY_LEAF_SIGNATURE.
_NO_ISSUER = (2, 20, 21)


class HeadersTooLargeError(Exception):
    pass


class UnknownIssuerError(Exception):
    pass


def wake(engine: ExecutionEngine) -> None:
    """Makes the engine ask the scheduler now. Left alone, an idle one asks every five seconds."""
    if engine._slot is not None and engine._slot.closing is None:
        engine._slot.nextcall.schedule()


def is_closing(engine: ExecutionEngine) -> bool:
    return engine._slot is None or engine._slot.closing is not None


class _CheckingOptions(ClientTLSOptions):
    """Tells a missing issuer from a certificate's other faults, which OpenSSL's error does not."""

    def clientConnectionForTLS(self, protocol: Any) -> SSL.Connection:  # noqa: N802
        connection = super().clientConnectionForTLS(protocol)
        stock = _verifyCB(protocol, self._hostnameIsDnsName, self._hostnameASCII)

        def verify(tls: SSL.Connection, certificate: Any, error: int, depth: int, ok: int) -> bool:
            if not ok and error in _NO_ISSUER:
                failure = Failure(UnknownIssuerError())  # type: ignore[no-untyped-call]
                tls.get_app_data().failVerification(failure)
                return False
            return stock(tls, certificate, error, depth, bool(ok))

        connection.set_verify(SSL.VERIFY_PEER | SSL.VERIFY_FAIL_IF_NO_PEER_CERT, verify)
        return connection


@implementer(IPolicyForHTTPS)
class _SharingPolicy:
    """Shares one TLS context among all connections.

    Scrapy loads every trusted certificate anew for each, at more than a page's cost. A context has
    nothing of its host in it. The name is sent and checked for each connection.
    """

    def __init__(self, stock: Any) -> None:
        self._stock = stock
        self._first: Any = None

    def creatorForNetloc(self, hostname: bytes, port: int) -> Any:  # noqa: N802
        if self._first is None:
            self._first = self._stock.creatorForNetloc(hostname, port)
            context = self._first._createConnection.__self__.getContext()
            # Browsers talk to servers from before RFC 5746. Only renegotiating with one is unsafe.
            context.set_options(SSL.OP_LEGACY_SERVER_CONNECT | SSL.OP_NO_RENEGOTIATION)
            if roots := bundled_roots():
                context.load_verify_locations(roots)
        options = _CheckingOptions if self._stock._verify_certificates else type(self._first)
        return options(self._first._createConnection, hostname.decode("ascii"))


def _sharing(policy: Any) -> Any:
    """Wraps Scrapy's own policy only, since an operator's may well differ by host."""
    return _SharingPolicy(policy) if type(policy) is _ScrapyClientContextFactory else policy


@implementer(IPolicyForHTTPS)
class _ExcusingPolicy:
    """Checks every certificate but those of the sites that the operator excuses."""

    def __init__(self, strict: Any, excused: Sites) -> None:
        lenient = copy(strict)
        lenient._verify_certificates = False
        self._strict, self._lenient = map(_sharing, (strict, lenient))
        self._excused = excused

    def creatorForNetloc(self, hostname: bytes, port: int) -> Any:  # noqa: N802
        host = hostname.decode()
        is_excused = self._excused.match(
            f"https://[{host}]/" if ":" in host else f"https://{host}/"
        )
        return (self._lenient if is_excused else self._strict).creatorForNetloc(hostname, port)


class _Chunks(_ChunkedTransferDecoder):
    """Takes a chunk size with blanks around it, as browsers do."""

    def _dataReceived_CHUNK_LENGTH(self) -> bool:  # noqa: N802
        if (end := self._buffer.find(b"\r\n")) > 0:
            self._buffer[:end] = self._buffer[:end].partition(b";")[0].strip(b" \t")
            self._start = 0
        return super()._dataReceived_CHUNK_LENGTH()


class _Parser(_LenientHTTPClientParser):
    """Takes the headers that browsers take: a long line, a bad name, a needless coding."""

    MAX_LENGTH = MAX_HEADER_BYTES
    _transferDecoders = {b"chunked": _Chunks}  # noqa: N815, RUF012
    _header_bytes = 0

    def lineReceived(self, line: bytes) -> None:  # noqa: N802
        self._header_bytes += len(line) + 1
        if self._header_bytes > MAX_HEADER_BYTES:
            self.lineLengthExceeded(line)
        super().lineReceived(line)

    def lineLengthExceeded(self, line: bytes) -> None:  # noqa: N802
        raise HeadersTooLargeError

    def headerReceived(self, name: bytes, value: bytes) -> None:  # noqa: N802
        if name.rstrip().lower() == b"transfer-encoding":
            # Browsers know no other coding, and read the body by its length or to its end.
            if b"chunked" not in value.lower():
                return
            value = b"chunked"
        with suppress(InvalidHeaderName):
            super().headerReceived(name.rstrip(), value)  # type: ignore[no-untyped-call]


class _Protocol(_LenientHTTP11ClientProtocol):
    may_write: Callable[[], bool] | None = None

    def connectionMade(self) -> None:  # noqa: N802
        super().connectionMade()
        if may_write := _Protocol.may_write:
            # Under TLS, the socket is one layer down.
            tcp: Any = getattr(self.transport, "transport", self.transport)
            write = tcp.writeSomeData
            tcp.writeSomeData = lambda data: write(data) if may_write() else CONNECTION_LOST

    def request(self, request: Any) -> Any:
        response = super().request(request)
        self._parser.__class__ = _Parser
        return response


def guard_writes(may_write: Callable[[], bool]) -> None:
    """Has a connection broken, and not written to, unless ``may_write`` agrees at that moment."""
    _Protocol.may_write = may_write


class _Factory(_LenientHTTP11ClientFactory):
    def buildProtocol(self, addr: Any) -> _Protocol:  # noqa: N802
        return _Protocol(self._quiescentCallback)  # type: ignore[no-untyped-call]


def _stays_open(connection: Any) -> bool:
    """Whether the server keeps the connection. Twisted wrongly expects it of HTTP/1.0 too."""
    parser = connection._parser
    said = b",".join(parser.connHeaders.getRawHeaders(b"Connection", ())).lower()
    return b"close" not in said and (parser.response.version[1:] != (1, 0) or b"keep-alive" in said)


def _is_cut_off(connection: Any) -> bool:
    """Whether we have begun to close it. The rest of a refused body may have come all the same."""
    transport = connection.transport
    # In a proxy's tunnel, it is the TLS layer that closes first.
    in_tunnel = getattr(transport.protocol, "disconnecting", False)
    return bool(transport.disconnecting or transport._aborting or in_tunnel)


class _BoundedPool(HTTPConnectionPool):
    """Closes the connection that has been idle longest, so that descriptors never run out."""

    # Twisted would repeat a failed request at once, without the host's delay.
    retryAutomatically = False  # noqa: N815

    def _putConnection(self, key: Any, connection: Any) -> None:  # noqa: N802
        if _is_cut_off(connection):
            return
        if not _stays_open(connection):
            connection.transport.loseConnection()
            return
        super()._putConnection(key, connection)  # type: ignore[no-untyped-call]
        if len(self._timeouts) > most_idle_connections():
            timeout = next(iter(self._timeouts.values()))
            oldest = timeout.args
            timeout.cancel()
            self._removeConnection(*oldest)  # type: ignore[no-untyped-call]
        if len(self._connections) > 4 * most_idle_connections():
            self._connections = {key: idle for key, idle in self._connections.items() if idle}


class BoundedHttpHandler(HTTP11DownloadHandler):
    """Scrapy's HTTP handler with a bounded pool, a shared TLS context and a lenient parser."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        stock = self._pool
        self._pool = _BoundedPool(stock._reactor)  # type: ignore[no-untyped-call]
        # The frontier limits the requests to a host, and a proxy is the host of them all.
        self._pool.maxPersistentPerHost = most_idle_connections()
        self._pool._factory = _Factory
        if excused := sites(crawler.settings["SEEDCRAWL_UNVERIFIED_SITES"]):
            self._contextFactory = _ExcusingPolicy(self._contextFactory, excused)  # type: ignore[assignment]
        else:
            self._contextFactory = _sharing(self._contextFactory)

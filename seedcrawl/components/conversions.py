"""Translating between our jobs, fetches and faults and Scrapy's requests, responses and errors."""

import errno
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from itemadapter import ItemAdapter
from itemadapter.adapter import AdapterInterface
from scrapy import Request, exceptions
from scrapy.core.downloader.handlers.http11 import TunnelError
from scrapy.http import HtmlResponse, Response
from scrapy.http.headers import Headers as ScrapyHeaders
from scrapy.responsetypes import responsetypes
from twisted.internet.error import ConnectError, NoRouteError

from seedcrawl.components.internals import (
    MAX_HEADER_BYTES,
    HeadersTooLargeError,
    UnknownIssuerError,
)
from seedcrawl.core import faults
from seedcrawl.core.dns import Answer
from seedcrawl.core.faults import NON_PUBLIC_FAULT, Cause, Fault, Sign
from seedcrawl.core.jobs import Job
from seedcrawl.core.network import AddressPolicy
from seedcrawl.core.page import Fetch, Format, Headers, Page
from seedcrawl.extract.decoding import UnreadableBodyError, as_utf8, decompress

DOWNLOAD_SLOT = "seedcrawl"
JOB = "seedcrawl_job"
SAVED_FETCH = "seedcrawl_saved_fetch"
COOKIE = "seedcrawl_cookie"
SECRET_HEADERS = "seedcrawl_secret_headers"

_ALWAYS_SECRET = (b"Authorization", b"Proxy-Authorization", b"Cookie")
_FAULTS: dict[type[BaseException], Fault] = {
    exceptions.DownloadConnectionRefusedError: Fault(Cause.NO_SERVER, faults.REFUSED, Sign.REFUSED),
    exceptions.DownloadTimeoutError: Fault(Cause.TRANSIENT, faults.TIMEOUT, Sign.SILENCE),
    exceptions.StopDownload: Fault(Cause.OURS, "too many large responses at once"),
    exceptions.DownloadCancelledError: Fault(Cause.FINAL, faults.TOO_LARGE),
    exceptions.ResponseDataLossError: Fault(Cause.TRANSIENT, faults.CUT_SHORT, Sign.SILENCE),
    exceptions.IgnoreRequest: Fault(Cause.FINAL, "ignored by a downloader middleware"),
}
BAD_CERTIFICATE = "its TLS certificate is not valid; SEEDCRAWL_UNVERIFIED_SITES can excuse it"
UNKNOWN_ISSUER = (
    "its TLS certificate has an incomplete chain or an unknown authority; SSL_CERT_FILE can name "
    "the issuer, or SEEDCRAWL_UNVERIFIED_SITES can excuse it"
)
_TLS_ERROR = re.compile(r"'SSL routines', '[^']*', '([^']+)'")
_NO_ROUTE = (errno.ENETUNREACH, errno.ENETDOWN, errno.EHOSTUNREACH, errno.EADDRNOTAVAIL)
_CERTIFICATE_ERRORS = ("certificate verify failed", "VerificationError", "CertificateError")


class PageAdapter(AdapterInterface):
    """Lets ``ItemAdapter`` show a page's public fields, and add fields to it."""

    @classmethod
    def is_item_class(cls, item_class: type) -> bool:
        return issubclass(item_class, Page)

    def __getitem__(self, name: str) -> Any:
        return self.item[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.item[name] = value

    def __delitem__(self, name: str) -> None:
        del self.item[name]

    def __iter__(self) -> Iterator[str]:
        yield from self.item.keys()

    def __len__(self) -> int:
        return len(self.item.keys())


ItemAdapter.ADAPTER_CLASSES.appendleft(PageAdapter)  # type: ignore[attr-defined]


def job_of(request: Request) -> Job | None:
    """Returns a request's job, or None if some other component sent it."""
    job: Job | None = request.meta.get(JOB)
    return job


def fetch_of(url: str, request: Request, response: Response) -> Fetch:
    """Returns the exchange as it is stored, without the request's secret headers."""
    saved: Fetch | None = request.meta.get(SAVED_FETCH)
    secret = (*_ALWAYS_SECRET, *request.meta.get(SECRET_HEADERS, ()))
    return saved or Fetch(
        url=url,
        fetched_at=time.time(),
        status=response.status,
        headers=_pairs(response.headers),
        body=response.body,
        request_headers=_pairs(request.headers, without=secret),
        protocol=response.protocol,
        # Behind a proxy, the address is the proxy's.
        address=None if request.meta.get("proxy") else str(response.ip_address or "") or None,
        truncated="download_stopped" in response.flags,
    )


def response_of(
    fetch: Fetch, request: Request, page_format: Format | None, dom: str | None, max_size: int
) -> Response:
    """Builds the response that a spider expects: decompressed, and rendered if the page was."""
    body, headers = fetch.body, ScrapyHeaders()
    for name, value in fetch.headers:
        headers.appendlist(name.encode("latin-1"), value.encode("latin-1"))
    with suppress(UnreadableBodyError):
        body = decompress(fetch, max_size)
        headers.pop("Content-Encoding", None)
    parts: dict[str, Any] = {
        "url": fetch.url,
        "status": fetch.status,
        "headers": headers,
        "request": request,
        "protocol": fetch.protocol,
    }
    if dom is not None:
        return HtmlResponse(body=dom.encode(errors="replace"), encoding="utf-8", **parts)
    if page_format is Format.HTML:
        encoding, _ = as_utf8(body, fetch.header("content-type"), fetch.url)
        return HtmlResponse(body=body, encoding=encoding, **parts)
    return responsetypes.from_args(headers, fetch.url, body=body)(body=body, **parts)


def fault_of(error: BaseException, answer: Answer | None, addresses: AddressPolicy) -> Fault:
    """Returns what a download's error means. ``answer`` is the last look-up of its host."""
    if isinstance(error, exceptions.CannotResolveHostError):
        return _fault_of_name(answer or Answer(), addresses)
    if fault := _FAULTS.get(type(error)):
        return fault
    if UnknownIssuerError.__name__ in str(error):
        return Fault(Cause.NO_SERVER, UNKNOWN_ISSUER)
    if any(sign in str(error) for sign in _CERTIFICATE_ERRORS):
        return Fault(Cause.NO_SERVER, BAD_CERTIFICATE)
    if (tls := _TLS_ERROR.search(str(error))) and "eof" not in tls[1]:
        return Fault(Cause.NO_SERVER, f"its TLS connection failed: {tls[1]}")
    if HeadersTooLargeError.__name__ in str(error):
        return Fault(Cause.FINAL, f"its headers are larger than {MAX_HEADER_BYTES // 1024} KiB")
    if isinstance(error, ConnectError | OSError):
        return _fault_of_connecting(error)
    if isinstance(error, exceptions.DownloadFailedError):
        return Fault(Cause.TRANSIENT, faults.BROKEN, Sign.SILENCE)
    if isinstance(error, TunnelError):
        sign = Sign.PROXY_LOGIN if "'status': 407" in str(error) else Sign.GATEWAY
        return Fault(Cause.TRANSIENT, faults.NO_TUNNEL, sign)
    return Fault(Cause.TRANSIENT, f"{faults.REQUEST_FAILED} ({type(error).__name__})")


def _fault_of_name(answer: Answer, addresses: AddressPolicy) -> Fault:
    if answer.addresses and not any(map(addresses.allows_address, answer.addresses)):
        return NON_PUBLIC_FAULT
    if answer.unanswered:
        return Fault(
            Cause.NO_SERVER, f"{faults.NO_HOST}: no name server answered", Sign.NO_NAME_SERVER
        )
    return Fault(Cause.NO_SERVER, faults.NO_HOST, Sign.NO_SUCH_NAME)


def _fault_of_connecting(error: ConnectError | OSError) -> Fault:
    code = error.errno if isinstance(error, OSError) else error.osError
    if code in (errno.EMFILE, errno.ENFILE, errno.ENOBUFS):
        return Fault(Cause.OURS, "out of file descriptors")
    if isinstance(error, NoRouteError) or code in _NO_ROUTE:
        return Fault(Cause.NO_SERVER, faults.NO_ROUTE, Sign.NO_ROUTE)
    return Fault(Cause.TRANSIENT, faults.NO_CONNECTION, Sign.SILENCE)


def _pairs(headers: ScrapyHeaders, without: tuple[bytes, ...] = ()) -> Headers:
    return [
        (name.decode("latin-1"), value.decode("latin-1"))
        for name, values in dict.items(headers)
        if name not in without
        for value in values
    ]

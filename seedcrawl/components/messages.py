"""Translating between our jobs, fetches and faults and Scrapy's requests, responses and errors."""

import time

from scrapy import Request, exceptions
from scrapy.http import Response
from scrapy.http.headers import Headers as ScrapyHeaders

from seedcrawl.crawl.faults import NON_PUBLIC_FAULT, Cause, Fault
from seedcrawl.frontier.jobs import Job
from seedcrawl.pages.fetch import Fetch, Headers

DOWNLOAD_SLOT = "seedcrawl"
JOB = "seedcrawl_job"
SAVED_FETCH = "seedcrawl_saved_fetch"

_SECRET_HEADERS = (b"Authorization", b"Proxy-Authorization", b"Cookie")
_FAULTS: dict[type[BaseException], Fault] = {
    exceptions.CannotResolveHostError: Fault(Cause.NO_SERVER, "host not found"),
    exceptions.DownloadConnectionRefusedError: Fault(Cause.NO_SERVER, "connection refused"),
    exceptions.DownloadTimeoutError: Fault(Cause.PASSING, "slower than DOWNLOAD_TIMEOUT"),
    exceptions.DownloadCancelledError: Fault(Cause.FINAL, "larger than DOWNLOAD_MAXSIZE"),
    exceptions.ResponseDataLossError: Fault(Cause.PASSING, "the response was cut short"),
    exceptions.IgnoreRequest: Fault(Cause.FINAL, "ignored by a downloader middleware"),
}
_CERTIFICATE_ERRORS = ("certificate verify failed", "VerificationError", "CertificateError")


def job_of(request: Request) -> Job | None:
    """None for a request that some other component sent."""
    job: Job | None = request.meta.get(JOB)
    return job


def fetch_of(job: Job, request: Request, response: Response) -> Fetch:
    saved: Fetch | None = request.meta.get(SAVED_FETCH)
    return saved or Fetch(
        url=job.url,
        fetched_at=time.time(),
        status=response.status,
        headers=_pairs(response.headers),
        body=response.body,
        request_headers=_pairs(request.headers, without=_SECRET_HEADERS),
        protocol=response.protocol,
        # Behind a proxy, the address is the proxy's.
        address=None if request.meta.get("proxy") else str(response.ip_address or "") or None,
        truncated="download_stopped" in response.flags,
    )


def fault_of(error: BaseException, *, address_refused: bool) -> Fault:
    if address_refused and isinstance(error, exceptions.CannotResolveHostError):
        return NON_PUBLIC_FAULT
    if fault := _FAULTS.get(type(error)):
        return fault
    if any(sign in str(error) for sign in _CERTIFICATE_ERRORS):
        return Fault(Cause.NO_SERVER, "its TLS certificate is not valid")
    if isinstance(error, exceptions.DownloadFailedError):
        return Fault(Cause.PASSING, "the connection broke")
    return Fault(Cause.PASSING, f"the request failed ({type(error).__name__})")


def _pairs(headers: ScrapyHeaders, without: tuple[bytes, ...] = ()) -> Headers:
    return [
        (name.decode("latin-1"), value.decode("latin-1"))
        for name, values in dict.items(headers)
        if name not in without
        for value in values
    ]

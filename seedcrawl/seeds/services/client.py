"""Asks one server for JSON, a request at a time, within its rate limits and our deadline."""

import json
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import quote

import httpx2

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.network import client_context
from seedcrawl.core.pause import PAUSE
from seedcrawl.core.terminal import duration, say
from seedcrawl.core.urls import host_of, origin_of, web_url
from seedcrawl.seeds.posts.dates import parse_date

_WAIT_WORTH_A_NOTE = 5

_T = TypeVar("_T")

MAX_REPLY_BYTES = 32 * 1024 * 1024
MAX_REPLY_SECONDS = 30.0
_ATTEMPTS = 4
_MAX_REDIRECTS = 3
_MAX_WAIT_SECONDS = 330.0
# What Wikimedia asks of a client that is told to slow down, but not for how long.
_BUSY_SECONDS = 5.0
_PRINTABLE_ASCII = "".join(map(chr, range(0x20, 0x7F)))


class ServiceError(SeedcrawlError):
    """A service failed or refused. What it gave before is still good."""


class OutOfTimeError(ServiceError):
    """A source has more to give, but not before its deadline."""


class Deadline:
    """A moment by which some work must end. A pause of the crawl puts it off."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._end = time.monotonic() - PAUSE.seconds + seconds

    @property
    def remaining(self) -> float:
        return max(0.0, self._end + PAUSE.seconds - time.monotonic())

    def wait(self, seconds: float, reason: str) -> None:
        """Sleeps, or raises at once if no time would be left afterwards."""
        if seconds >= self.remaining:
            raise OutOfTimeError(f"{reason}.")
        if seconds >= _WAIT_WORTH_A_NOTE:
            say(f"{reason}. Waiting {duration(seconds)}.")
        time.sleep(seconds)


class RateLimit:
    """Allows at most so many requests in any stretch of so many seconds."""

    def __init__(self, requests: int, seconds: float) -> None:
        self.requests = requests
        self.seconds = seconds
        self.used = 0
        self._recent: deque[float] = deque(maxlen=requests)

    def seconds_to_wait(self) -> float:
        if len(self._recent) < self.requests:
            return 0.0
        return max(0.0, self._recent[0] + self.seconds - time.monotonic())

    def spend(self) -> None:
        self.used += 1
        self._recent.append(time.monotonic())


def take_turns(groups: Iterable[Iterable[_T]]) -> Iterator[_T]:
    """Yields the first of each group, then the second of each, and so on."""
    waiting = deque(map(iter, groups))
    while waiting:
        group = waiting.popleft()
        for item in islice(group, 1):
            yield item
            waiting.append(group)


@dataclass(frozen=True)
class Reply:
    """A server's reply. ``value`` is None if it is not JSON, and ``next_url`` is its next link."""

    status: int
    headers: Mapping[str, str]
    value: Any
    next_url: str | None


class _NoReplyError(Exception):
    """A request got no whole reply, and is worth another try."""


def user_agent_header(user_agent: str, contact: str | None) -> str:
    """Returns the agent with the contact, in characters that can't end or break a header."""
    if contact and contact not in user_agent:
        user_agent = f"{user_agent} (+{contact})"
    return quote(" ".join(user_agent.split()), safe=_PRINTABLE_ASCII, errors="replace")


class JsonClient:
    """Gets JSON from the one server that ``url`` names, and retries failures that may pass.

    ``when_limited`` is the advice to give if the server keeps answering 429.
    """

    def __init__(
        self,
        url: str,
        user_agent: str,
        rate_limit: RateLimit,
        deadline: Deadline,
        is_busy: Callable[[Reply], bool] = lambda _: False,
        when_limited: str = "",
    ) -> None:
        self.host = host_of(url)
        self._origins = (origin_of(url), origin_of(url).replace("http://", "https://", 1))
        self._rate_limit = rate_limit
        self._deadline = deadline
        self._is_busy = is_busy
        self._when_limited = when_limited
        self._pause = 0.0
        headers = {"User-Agent": user_agent, "Accept": "application/json"}
        try:
            self._http = httpx2.Client(
                headers=headers | {"Accept-Encoding": "gzip"}, verify=client_context()
            )
        except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
            # The library's words for a bad URL quote parts of it, which may be a password.
            is_quoted = not isinstance(error, ImportError | OSError)
            cause = "a proxy's URL is not valid" if is_quoted else error
            raise SeedcrawlError(
                f"Can't connect to {self.host}: {cause}. Check the http_proxy, https_proxy, "
                "all_proxy and SSL_CERT_FILE variables."
            ) from None

    def close(self) -> None:
        self._http.close()

    def get(self, url: str) -> Reply:
        """Returns a reply that is JSON or a refusal (4xx), or else raises ServiceError."""
        problem = advice = ""
        for attempt in range(_ATTEMPTS):
            advice = "Check the source's address and the network, or try later."
            try:
                reply = self._follow_redirects(url)
            except _NoReplyError as error:
                problem, wait = str(error), 2.0**attempt
            else:
                if reply.status == 429 or self._is_busy(reply):
                    problem, wait = "is busy or limits requests", _BUSY_SECONDS * 2**attempt
                    advice = self._when_limited or advice
                elif reply.status >= 500:
                    problem, wait = f"answers with HTTP {reply.status}", 2.0**attempt
                elif reply.status < 400 and reply.value is None:
                    raise ServiceError(
                        f"{self.host} answers with something other than JSON. Check the source's "
                        "address, and that no proxy or login page stands in the way."
                    )
                else:
                    self._pause = _seconds_to_reset(reply)
                    return reply
                wait = max(wait, _retry_after(reply), _seconds_to_reset(reply))
            if wait > _MAX_WAIT_SECONDS:
                raise ServiceError(f"{self.host} {problem}. Try again in {duration(wait)}.")
            if attempt + 1 < _ATTEMPTS:
                self._deadline.wait(wait, f"{self.host} {problem}")
        raise ServiceError(f"{self.host} {problem}. {advice}")

    def _follow_redirects(self, url: str) -> Reply:
        for _ in range(_MAX_REDIRECTS + 1):
            reply = self._request(url)
            if not 300 <= reply.status < 400:
                return reply
            target = web_url(reply.headers.get("location", ""), url)
            if target is None or origin_of(target) not in self._origins:
                where = origin_of(target) if target else "an invalid address"
                raise ServiceError(
                    f"{self.host} redirects to {where}. If that is the server you want, name it "
                    "in the source."
                )
            url = target
        raise ServiceError(f"{self.host} redirects in a loop. Check the source's address.")

    def _request(self, url: str) -> Reply:
        if wait := max(self._pause, self._rate_limit.seconds_to_wait()):
            self._deadline.wait(wait, f"{self.host} allows no more requests for now")
            self._pause = 0.0
        PAUSE.wait()
        if not self._deadline.remaining:
            raise OutOfTimeError(f"{self.host} was not quick enough.")
        patience = Deadline(min(MAX_REPLY_SECONDS, self._deadline.remaining))
        try:
            with self._http.stream("GET", url, timeout=patience.remaining) as response:
                body = self._read(response, patience)
        except httpx2.TimeoutException as error:
            raise _NoReplyError("takes too long to answer") from error
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise _NoReplyError(f"can't be reached or broke off its reply ({error})") from error
        finally:
            self._rate_limit.spend()
        next_url = response.links.get("next", {}).get("url")
        return Reply(response.status_code, response.headers, _parse(body), next_url)

    def _read(self, response: httpx2.Response, patience: Deadline) -> bytearray:
        body = bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                raise ServiceError(
                    f"{self.host} sends a reply of more than {MAX_REPLY_BYTES:,} bytes. Check the "
                    "source's address."
                )
            if not patience.remaining:
                raise _NoReplyError("takes too long to answer")
        return body


def _parse(body: bytearray) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def _retry_after(reply: Reply) -> float:
    text = reply.headers.get("retry-after", "")
    try:
        seconds = float(text)
    except ValueError:
        return _seconds_until(text, reply)
    return seconds if math.isfinite(seconds) else 0.0


def _seconds_to_reset(reply: Reply) -> float:
    if reply.headers.get("x-ratelimit-remaining") != "0":
        return 0.0
    return _seconds_until(reply.headers.get("x-ratelimit-reset", ""), reply)


def _seconds_until(date: str, reply: Reply) -> float:
    # By the server's clock, since ours may be wrong.
    now = parse_date(reply.headers.get("date")) or datetime.now(UTC)
    moment = parse_date(date)
    return max(0.0, (moment - now).total_seconds()) if moment else 0.0

"""Time: a deadline, and a service's allowance of requests."""

import math
import time
from collections import deque

from seedcrawl.errors import SeedcrawlError
from seedcrawl.terminal import duration, say

_WAIT_WORTH_A_NOTE = 5


class ServiceError(SeedcrawlError):
    """A service failed or refused. What it gave before is still good."""


class OutOfTimeError(ServiceError):
    """A source has more to give, but not before its deadline."""


class Deadline:
    def __init__(self, seconds: float = math.inf) -> None:
        self._end = time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        return max(0.0, self._end - time.monotonic())

    def wait(self, seconds: float, reason: str) -> None:
        """Sleep, or raise at once if no time would be left afterwards."""
        if seconds >= self.remaining:
            raise OutOfTimeError(f"{reason}.")
        if seconds >= _WAIT_WORTH_A_NOTE:
            say(f"{reason}. Waiting {duration(seconds)}.")
        time.sleep(seconds)


class Allowance:
    """At most so many requests in any stretch of so many seconds."""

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

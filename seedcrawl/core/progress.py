"""Works out how fast long work goes, the share of it that is done, and the time left."""

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from seedcrawl.core.terminal import duration

OnStep = Callable[[str, int, int], None]
"""Takes the name of a step, how much of it is done, and its size."""

_WINDOW_SECONDS = 60.0
# A crawl's queue grows in bursts, so whether it shrinks is judged by a shorter time.
_TREND_SECONDS = 15.0
_SECONDS_FOR_AN_ESTIMATE = 1.0
_SECONDS_BETWEEN_SAMPLES = 0.2


class Amounts(NamedTuple):
    """How much is ``done``, how much is known to be ``left``, and the ``most`` that is wanted."""

    done: int
    left: int
    most: float = float("inf")


class _Sample(NamedTuple):
    at: float
    gained: int
    left: int


class RateMeter:
    """Measures work over the last minute. What is left may grow meanwhile, as a queue does."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._samples: deque[_Sample] = deque()
        self._amounts = Amounts(0, 0)

    def note(self, amounts: Amounts) -> None:
        now, samples = self._clock(), self._samples
        # Failed pages that are queued again leave the count, which is no negative progress.
        gained = samples[-1].gained + max(0, amounts.done - self._amounts.done) if samples else 0
        if len(samples) > 1 and samples[-1].at - samples[-2].at < _SECONDS_BETWEEN_SAMPLES:
            samples.pop()
        samples.append(_Sample(now, gained, amounts.left))
        self._amounts = amounts
        while len(samples) > 2 and now - samples[1].at >= _WINDOW_SECONDS:
            samples.popleft()

    def restart(self) -> None:
        """Forgets the pace so far, as after a pause."""
        self._samples.clear()

    @property
    def rate(self) -> float:
        """How much is done in a second."""
        if not (seconds := self._seconds):
            return 0.0
        return (self._samples[-1].gained - self._samples[0].gained) / seconds

    @property
    def seconds_left(self) -> float | None:
        """The time until the most is done or nothing is left, or None if it can't be told."""
        if not self.rate or self._seconds < _SECONDS_FOR_AN_ESTIMATE:
            return None
        (done, left, most), last = self._amounts, self._samples[-1]
        seconds = max(0, most - done) / self.rate
        recent = next(each for each in self._samples if last.at - each.at <= _TREND_SECONDS)
        for earlier in (self._samples[0], recent):
            if earlier.left > left:
                seconds = min(seconds, left * (last.at - earlier.at) / (earlier.left - left))
                break
        return seconds if seconds < float("inf") else None

    def in_words(self) -> str | None:
        """Returns the share done and the time left, or None if they can't be told."""
        if (seconds := self.seconds_left) is None:
            return None
        done = self._amounts.done
        return f"{_percent(done, done + seconds * self.rate)}, {time_left(seconds)}"

    @property
    def _seconds(self) -> float:
        return self._samples[-1].at - self._samples[0].at if self._samples else 0.0


class StepMeter:
    """Words the progress of work that goes through steps of known sizes."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._meter = RateMeter(clock)
        self._step, self._done = "", 0

    def note(self, step: str, done: int, total: int) -> None:
        if step != self._step or done < self._done:
            self._meter.restart()
        self._step, self._done = step, done
        self._meter.note(Amounts(done, 0, total))

    def line(self, step: str, done: int, total: int) -> str:
        """Returns a line such as "Checking: 250 of 1,000 (25%), about 3 min left"."""
        self.note(step, done, total)
        line = f"{step}: {done:,} of {total:,} ({_percent(done, total)})"
        seconds = self._meter.seconds_left
        return f"{line}, {time_left(seconds)}" if seconds else line


def time_left(seconds: float) -> str:
    return f"about {duration(seconds) if seconds >= 10 else f'{max(1, seconds):.0f} s'} left"


def _percent(done: float, total: float) -> str:
    """Rounds down, so that nothing is at 100% before it is done."""
    return f"{min(100, int(100 * done / total)) if total else 100}%"

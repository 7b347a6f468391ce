"""The pause of this process's requests that go past the frontier, such as those to seed sources."""

import threading
import time


class Pause:
    """Holds up the threads that ``wait``, and counts the time that it lasts."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._since: float | None = None
        self._seconds = 0.0

    def set(self, is_paused: bool) -> None:
        with self._changed:
            if is_paused and self._since is None:
                self._since = time.monotonic()
            elif not is_paused and self._since is not None:
                self._seconds, self._since = self._seconds + time.monotonic() - self._since, None
                self._changed.notify_all()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._since is None)

    @property
    def seconds(self) -> float:
        """The length of all pauses so far, which a deadline leaves out."""
        with self._changed:
            return self._seconds + (0 if self._since is None else time.monotonic() - self._since)


PAUSE = Pause()
"""A process makes only one run, so it has only one pause."""

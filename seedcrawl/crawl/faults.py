"""Why a request got no usable response."""

from enum import Enum, auto
from typing import NamedTuple

from seedcrawl.politeness.addresses import NON_PUBLIC


class Cause(Enum):
    PASSING = auto()
    """A timeout, a broken connection or a server error. Worth another try."""
    NO_SERVER = auto()
    """No such host, a refused connection or a bad certificate."""
    NON_PUBLIC = auto()
    FINAL = auto()
    """Another try would end the same way."""


class Fault(NamedTuple):
    cause: Cause
    reason: str


NON_PUBLIC_FAULT = Fault(Cause.NON_PUBLIC, NON_PUBLIC)

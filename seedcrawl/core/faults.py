"""Why a request got no usable response."""

from enum import Enum, auto
from typing import NamedTuple

from seedcrawl.core.network import NON_PUBLIC


class Cause(Enum):
    """The kind of a failure, which decides whether the request is tried again."""

    TRANSIENT = auto()
    """A timeout, a broken connection or a server error. Worth another try."""
    NO_SERVER = auto()
    """No such host, a refused connection or a bad certificate."""
    NON_PUBLIC = auto()
    FINAL = auto()
    """Another try would end the same way."""
    OURS = auto()
    """This process was short of memory or descriptors. The try does not count."""


class Sign(Enum):
    """The symptom of a failure that our own network or proxy could have caused."""

    NO_SUCH_NAME = auto()
    NO_NAME_SERVER = auto()
    NO_ROUTE = auto()
    REFUSED = auto()
    SILENCE = auto()
    GATEWAY = auto()
    PROXY_LOGIN = auto()


class Fault(NamedTuple):
    """A failed request. ``reason`` is what is stored and shown to the user."""

    cause: Cause
    reason: str
    sign: Sign | None = None


NON_PUBLIC_FAULT = Fault(Cause.NON_PUBLIC, NON_PUBLIC)

TOO_LARGE = "larger than DOWNLOAD_MAXSIZE"
LOOP = "its redirects go round in a loop"
BROKEN = "the connection broke"
CUT_SHORT = "the response was cut short"
NO_CONNECTION = "no connection could be made"
NO_HOST = "host not found"
NO_ROUTE = "no route to its address"
NO_TUNNEL = "the proxy could not connect to it"
REFUSED = "connection refused"
REQUEST_FAILED = "the request failed"
TIMEOUT = "slower than DOWNLOAD_TIMEOUT"
TRANSIENT_CLIENT_ERRORS = (407, 408, 429)

TRANSIENT_REASONS = (
    *(BROKEN, CUT_SHORT, NO_CONNECTION, NO_HOST, NO_ROUTE, NO_TUNNEL, REFUSED, REQUEST_FAILED),
    *(TIMEOUT, "HTTP 5", *(f"HTTP {status}" for status in TRANSIENT_CLIENT_ERRORS)),
)
"""How the stored reason of a failure that may pass begins. Old collections have these too."""

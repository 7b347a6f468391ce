"""The types of a frontier: the links that go in, the jobs that come out, and how jobs end."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple

MERIT_OF_UNLINKED = 0.3
"""The merit of a URL that is queued again without the link that led to it."""

SEED_MERIT = 1000.0
"""The merit of a seed, which puts it ahead of every discovered link."""

PAGES_IN_A_LOOK = 50
"""About how many pages an ``Aside`` has."""

TRAP_REASON = "a trap"
"""Starts the reason of every URL that is held back as part of a suspected trap."""


class Kind(IntEnum):
    """Why a URL is requested. Only a fetch counts against the page limit and budgets."""

    FETCH = 0
    PROBE = 1
    ROBOTS = 2
    SUBREQUEST = 3
    """A request that a page being read waits for: a script, or a second copy of the page."""
    REVISIT = 4
    """A new visit to a page that is stored already."""
    ASSET = 5
    """A file that a kept page needs in order to be shown."""


class JobState(IntEnum):
    """Where a job stands. The numbers are stored, and the frontier's indexes name them."""

    QUEUED = 0
    LEASED = 1
    DUE_LATER = 2
    TOO_FAR = 3
    """Beyond the limit on depth or on off-topic hops."""
    DONE = 4
    SHELVED = 5
    """Refused by a rule that may change, so a later run looks at it again."""


class Reach(IntEnum):
    """Which jobs a lease may hand out. Each member also allows those after it, and any robots.txt.

    The values are the lowest ranks that are handed out, as the frontiers compute them.
    """

    ALL = 0
    REVISITS = 3100
    SUBREQUESTS = 3400


class Link(NamedTuple):
    """One sighting of a URL.

    A queued URL's priority is the best ``merit`` of its sightings plus their mean ``support``. With
    ``evidence``, the strategy has weighed all sightings itself, and ``merit`` is the priority.
    ``seed`` and ``parent`` are URL ids. ``detour`` counts the off-topic hops in a row that led
    here, and ``from_barren`` says that the linking page may be part of a trap. The best sighting
    sets both. ``source`` is the id of a stored page that has the link. A full queue may drop a URL
    only if all its sightings had one, and it was never leased.
    """

    url: str
    merit: float = 0.0
    support: float = 0.0
    depth: int = 0
    seed: int | None = None
    parent: int | None = None
    detour: int = 0
    from_barren: bool = False
    evidence: bytes | None = None
    source: int | None = None


class Aside(NamedTuple):
    """Some of the pages whose links a full queue has put aside.

    ``cursor`` leads to the next ones, and is None after the last. ``queued`` counts the links that
    the queue's bound applies to.
    """

    pages: list[int]
    cursor: int | None
    queued: int


class Known(NamedTuple):
    """A URL that the frontier has seen. ``on_topic`` is None until it is done."""

    on_topic: bool | None
    merit: float
    evidence: bytes | None


class Yield(Enum):
    """What a fetched page was worth. New pages earn their site more budget, and spam costs it."""

    NEW = auto()
    REPEAT = auto()
    NOTHING = auto()
    SPAM = auto()


class HostHistory(NamedTuple):
    """The host's last delay, and how many times in a row it asked us to slow down."""

    delay: float | None = None
    strikes: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """A leased request.

    ``subject`` is the origin for a robots.txt, empty for a fetch, and the first URL for any other
    job. ``deaths`` counts the processes that died holding it. ``address`` is the one whose shared
    rate it was leased under. ``cookie`` is from the redirect that led here.
    """

    id: int
    kind: Kind
    url: str
    subject: str = ""
    priority: float = 0.0
    depth: int = 0
    seed: int | None = None
    parent: int | None = None
    detour: int = 0
    from_barren: bool = False
    evidence: bytes | None = None
    attempts: int = 0
    redirects: int = 0
    deaths: int = 0
    address: str | None = None
    host_history: HostHistory = HostHistory()  # noqa: RUF009
    host_failures: int = 0
    cookie: str = field(default="", repr=False)


class Pace(NamedTuple):
    """Tells a host to rest for ``wait`` seconds, and then to take ``slots`` requests at a time.

    ``failures`` counts the host's URLs that failed in a row. None leaves a field as it was. Unless
    it counts failures, the pace also holds for the same name with or without ``www.``.
    """

    host: str
    wait: float
    slots: int = 1
    history: HostHistory | None = None
    failures: int | None = None


@dataclass(frozen=True, slots=True)
class Done:
    """Ends a job for good. A URL that was never requested gives its place in the limits back.

    With ``unshelve``, its site's shelved jobs are queued again. ``listing`` marks a sitemap or
    feed, which counts against its site's budget but not against the page limit.
    """

    links: Sequence[Link] = ()
    requested: bool = True
    page: Yield = Yield.NOTHING
    linked_hosts: Collection[str] = ()
    unshelve: bool = False
    listing: bool = False


@dataclass(frozen=True, slots=True)
class Redirected:
    """The job goes on at another URL, under that host's rules and delay.

    It is leased with ``cookie``, which is never stored in a collection.
    """

    target: str
    cookie: str = field(default="", repr=False)


@dataclass(frozen=True, slots=True)
class Retry:
    """The job is tried again in a while, and keeps its place in the limits."""

    wait: float
    failed: bool = True


@dataclass(frozen=True, slots=True)
class SetAside:
    """The job gives up its place until ``wait`` seconds have passed or the next run starts."""

    wait: float


@dataclass(frozen=True, slots=True)
class Shelve:
    """The job is refused by this run's settings or findings. The next run checks it again."""


@dataclass(frozen=True, slots=True)
class AwaitRobots:
    """The job's host is held until a new job has fetched the robots.txt of its origin."""


@dataclass(frozen=True, slots=True)
class Located:
    """The job is queued again, and its host shares a rate with the others at this address."""

    address: str


Ending = Done | Redirected | Retry | SetAside | Shelve | AwaitRobots | Located
UNFINISHED = (Retry, AwaitRobots, Located)
"""The endings after which the job soon comes again."""


def ends_without_request(ending: Ending) -> bool:
    """Whether a job normally ends this way without a request having been sent."""
    if isinstance(ending, Done):
        return not ending.requested
    return isinstance(ending, Shelve | SetAside | AwaitRobots | Located)


class Steering(NamedTuple):
    """How a strategy wants the frontier to treat sites."""

    fatigue: float = 0.0
    """The share of its priority that a site has lost when its budget is spent."""
    explore_every: int = 0
    """Every so many fetches, one goes to a site that has had none."""
    extends_detours: bool = False
    """Whether a host where detours pay off may go beyond their limit."""

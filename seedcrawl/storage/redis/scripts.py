"""Running the Lua steps, several in one round trip."""

from collections.abc import Callable, Mapping, Sequence
from hashlib import sha1
from importlib.resources import files
from typing import Any, Generic, NamedTuple, TypeVar

import msgpack
from redis import Redis
from redis.exceptions import NoScriptError

_T = TypeVar("_T")

_LUA = files(__package__) / "lua"
_EVERY_STEP = ("clock", "base", "seen", "hosts", "jobs", "budgets")
_MORE_PARTS = {
    "add": (
        "overflow",
        "links",
    ),
    "add_owned": (),
    "add_seeds": (
        "overflow",
        "links",
    ),
    "adopt": ("originals",),
    "amend": ("overflow", "links", "originals", "workers"),
    "block": (),
    "bring_back": ("overflow", "links"),
    "claim": ("originals",),
    "drop_robots": (),
    "end": ("overflow", "links", "shared_rates", "originals", "endings"),
    "hold": (),
    "join": ("originals", "workers"),
    "lease": ("shared_rates", "choosing"),
    "leave": ("originals", "workers"),
    "look_aside": (),
    "pace": (),
    "publish": (),
    "put_aside": ("overflow",),
    "read_traps": (),
    "recall": (),
    "remove_hosts": (),
    "renew": ("originals", "workers"),
    "reopen": (),
    "report_traps": (),
    "reprioritise": (),
    "revise": ("overflow", "links", "originals"),
    "seeding": (),
    "set_judging": (),
    "set_page_limit": (),
    "share_robots": (),
    "unshelve": (),
    "withdraw": (),
    "workers": (),
}


class Call(NamedTuple, Generic[_T]):
    """A Lua step with its arguments. ``read`` decodes the reply, whose strings are all bytes."""

    step: str
    args: Mapping[str, Any]
    read: Callable[[Any], _T]

    def then(self, use: Callable[[_T], object]) -> "Call[object]":
        return Call(self.step, self.args, lambda reply: use(self.read(reply)))


def pack(value: object) -> bytes:
    """Packs a value for Redis's MessagePack, which has one type for text and bytes."""
    packed: bytes = msgpack.packb(value, use_bin_type=False, unicode_errors="surrogatepass")
    return packed


def unpack(packed: bytes) -> Any:
    return msgpack.unpackb(packed, raw=True, strict_map_key=False)


def key_prefix(name: str) -> str:
    return f"{name}:seedcrawl:"


class Scripts:
    """Runs the steps for one worker. ``clock`` is Lua that sets ``now`` instead of Redis."""

    def __init__(self, server: Redis, name: str, worker: str, clock: str | None = None) -> None:
        # redis-py's types allow for replies as text, or to be awaited. Ours are neither.
        self.server: Any = server
        self.name = name
        self.worker = worker
        self.round_trips = 0
        self._sources = {step: _source(step, clock) for step in _MORE_PARTS}
        self._digests = {
            step: sha1(source.encode(), usedforsecurity=False).hexdigest()
            for step, source in self._sources.items()
        }

    def key(self, name: str) -> str:
        return key_prefix(self.name) + name

    def load(self) -> None:
        """Loads all steps at once, so that a round trip never finds only some of them."""
        with self.server.pipeline() as pipeline:
            for source in self._sources.values():
                pipeline.script_load(source)
            pipeline.execute()

    def run(self, call: Call[_T]) -> _T:
        try:
            [reply] = self.send([call])
        except NoScriptError:
            self.load()
            [reply] = self.send([call])
        return call.read(reply)

    def send(self, calls: Sequence[Call[Any]]) -> list[Any]:
        """Returns the replies, unread. Raises NoScriptError if Redis restarted since ``load``."""
        self.round_trips += 1
        prefix = key_prefix(self.name)
        with self.server.pipeline() as pipeline:
            for call in calls:
                pipeline.evalsha(self._digests[call.step], 0, prefix, self.worker, pack(call.args))
            return [unpack(reply) for reply in pipeline.execute()]


def _source(step: str, clock: str | None) -> str:
    paths = [f"parts/{part}.lua" for part in (*_EVERY_STEP, *_MORE_PARTS[step])]
    first, *rest = (_LUA.joinpath(path).read_text() for path in [*paths, f"steps/{step}.lua"])
    return "\n".join([clock or first, *rest])

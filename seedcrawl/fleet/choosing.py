"""Choosing a crawl's seeds once, whichever worker gets to it."""

import asyncio
import hashlib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.crawl.run import Run
from seedcrawl.crawl.seed_plan import SeedPlan, plan_seeds
from seedcrawl.crawl.seeding import NO_LIVE_LINK
from seedcrawl.curation.judging import Judging
from seedcrawl.errors import SeedcrawlError
from seedcrawl.fleet.seeds import add_seeds
from seedcrawl.fleet.store import SharedStore
from seedcrawl.frontier.redis.calls import start_urls_key
from seedcrawl.frontier.redis.scripts import Call
from seedcrawl.threads import in_daemon_thread

if TYPE_CHECKING:
    from seedcrawl.seeds.selection import Selection

_ASK_AGAIN_SECONDS = 0.5


class Choosing:
    """The others wait their turn, so one of them goes on if the chooser dies."""

    def __init__(self, run: Run, store: SharedStore, judging: Judging) -> None:
        self._run = run
        self._store = store
        self._ledger = store.shared_ledger
        self._judging = judging
        self._was_upset = False
        self._ledger.on_upset.append(lambda: setattr(self, "_was_upset", True))
        config, scripts = run.config, store.scripts
        # Paths differ between machines, and a worker need not have files that are done with.
        names = sorted(Path(posts).name for posts in config.posts), sorted(config.sources)
        self._inputs = hashlib.sha256(ascii(names).encode()).hexdigest()[:16]
        self._by_default = not (config.posts or config.sources)
        self._is_wanted = bool(config.topic and not config.urls) or not self._by_default
        if self._is_wanted:
            # At once, so that a worker which starts beside this one knows that seeds will come.
            scripts.run(self._step())

    async def see_to_it(self) -> None:
        while self._is_wanted and (turn := await self._ledger.ask(self._step())) != "over":
            if turn == "mine":
                await self._choose()
            else:
                await asyncio.sleep(_ASK_AGAIN_SECONDS)

    async def _choose(self) -> None:
        run, ledger = self._run, self._ledger
        try:
            plan, selection = await in_daemon_thread(self._select)
        except Exception:
            await ledger.ask(self._step(done=True))
            raise
        if selection:
            run.seed_from(selection, lambda seed, _: ledger.post(add_seeds([seed], plan.batch)))
            if not (run.seeding and await run.seeding.choose(self._is_still_mine)):
                return
        succeeded = selection is None or selection.accepted > 0
        await ledger.ask(self._step(done=True, succeeded=succeeded))
        self._is_wanted = False
        if succeeded:
            self._store.keeper.try_to_write(lambda: plan.end(run.collection))
        elif not ledger.seeds_known:
            raise SeedcrawlError(NO_LIVE_LINK)

    def _select(self) -> "tuple[SeedPlan, Selection | None]":
        config = replace(self._run.config, urls=None)
        inputs = replace(self._run.inputs, config=config, has_seeds=False)
        plan = plan_seeds(inputs)
        return plan, plan.select(inputs, self._judging.classifier, self._judging.vectors)

    async def _is_still_mine(self) -> bool:
        if not self._was_upset:
            return True
        self._was_upset = False
        if (is_mine := await self._ledger.ask(self._step()) == "mine") and self._run.seeding:
            self._run.seeding.probe_again()
        return is_mine

    def _step(self, *, done: bool = False, succeeded: bool = False) -> Call[str]:
        args: dict[str, object] = {"inputs": self._inputs, "done": done, "succeeded": succeeded}
        args |= {"by_default": self._by_default, "list": start_urls_key(self._store.scripts.name)}
        return Call("seeding", args, bytes.decode)

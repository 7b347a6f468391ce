"""Notices that a crawl runs dry, looks for further seeds, and stops the crawl if none help.

1. When the harvest of the latest pages collapses, or a sub-topic starves, unused candidates become
   seeds. When those fail, scouts ask the sources again and try the best sites' home pages.
2. When a whole patience of pages has brought next to nothing, links are followed only if they rank
   above those that failed. So seeds, and a good site that must be crawled slowly, go on.
3. When no such link is left the run ends, unless they have brought the harvest back.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from seedcrawl.core.jobs import SEED_MERIT, Ending, Job, Kind
from seedcrawl.core.page import Page, Status
from seedcrawl.core.terminal import counted, say
from seedcrawl.core.threads import in_daemon_thread
from seedcrawl.core.urls import url_id
from seedcrawl.crawl.run import Run
from seedcrawl.crawl.seed_plan import add_seeds
from seedcrawl.seeds.seed import Seed
from seedcrawl.storage.blocks import Blocks
from seedcrawl.storage.figures import Figures
from seedcrawl.storage.recent import (
    LAST_DROUGHT,
    Catch,
    Drought,
    last_fetch,
    last_seed,
    note_drought,
    recent_catches,
    unvisited_homes,
)

BATCH = "spare"

_COLLAPSED = 0.03
_DRY = 0.01
# A topic that was always rare has not run dry while it keeps this share of its harvest.
_SHARE_OF_USUAL = 0.25
_SHARE_OF_EVEN = 0.25
_SPELLS = 5
_LOOKS_IN_A_SPELL = 5
_SEEDS_IN_A_DRAW = 100
_HOMES = 20
_FAILED_LINKS_CUT_OFF = 0.9
_JUST_ABOVE = 1.01
_LOWEST_FLOOR = 1e-3


def is_dry(recent: Sequence[Catch], usual_harvest: float) -> bool:
    """Whether these pages brought next to nothing, also by the crawl's own standard."""
    kept = sum(catch.kept for catch in recent)
    return not kept or kept / len(recent) < min(_DRY, _SHARE_OF_USUAL * usual_harvest)


def starving(recent: Sequence[Catch], kept: dict[str, int]) -> list[str]:
    """Returns the sub-topics that are far behind, and got none of these pages."""
    fed = {catch.subtopic for catch in recent if catch.kept}
    least = _SHARE_OF_EVEN * sum(kept.values()) / max(len(kept), 1)
    return [name for name, pages in kept.items() if pages < least and name not in fed]


class Spares:
    """Gives a run further seeds. This one is for a crawl in one process."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._listed: list[Seed] | None = None
        self._drawn: set[str] = set()
        self._has_scouted = False

    @property
    def drawn(self) -> int:
        return len(self._drawn)

    async def draw(self, subtopics: Sequence[str] = ()) -> int:
        """Queues the next unused candidates, of these sub-topics or any. Returns how many."""
        if self._listed is None or self._is_worth_reading_on(self._listed):
            self._listed = await self._candidates(ask_again=False)
        wanted = [s for s in self._listed if not subtopics or set(s.subtopics) & set(subtopics)]
        return self._queue(wanted)

    async def scout(self, subtopics: Sequence[str] = ()) -> int:
        """Queues what the sources have now, and good sites' home pages. Returns how many."""
        if not (self._has_scouted or self._run.is_stopping()):
            self._has_scouted = True
            await self.once_for_all(partial(self._candidates, ask_again=True))
            self._listed = None
        homes = [] if subtopics else unvisited_homes(self._run.collection, _HOMES)
        why = "The home page of a site with kept pages, tried when the crawl ran dry."
        return await self.draw(subtopics) + self._queue([Seed(url, (), 0.0, why) for url in homes])

    def add(self, seeds: list[Seed]) -> None:
        with self._run.leases.transaction() as frontier:
            add_seeds(self._run.collection, frontier, seeds, BATCH)

    async def once_for_all(self, work: Callable[[], Awaitable[object]]) -> None:
        """Does the work, or waits for another worker of the run to do it."""
        await work()

    def note(self, drought: Drought | None) -> None:
        """Records for the status that the crawl has run dry, or with None that it goes on."""
        self._run.store.write(partial(note_drought, self._run.collection, drought))

    def _is_worth_reading_on(self, listed: list[Seed]) -> bool:
        """Whether these candidates are used up, and enough of them proved on topic."""
        kept = sum(self._status(seed) is Status.KEPT for seed in listed)
        return kept > _COLLAPSED * len(listed) and not any(map(self._is_unused, listed))

    def _status(self, seed: Seed) -> Status | None:
        return self._run.collection.pages.status(url_id(seed.url))

    def _is_unused(self, seed: Seed) -> bool:
        is_new = seed.url not in self._drawn and self._status(seed) is None
        return is_new and not Blocks(self._run.collection.db).refusal(seed.url)

    def _queue(self, seeds: list[Seed]) -> int:
        if new := list(filter(self._is_unused, seeds))[:_SEEDS_IN_A_DRAW]:
            self._drawn.update(seed.url for seed in new)
            self.add(new)
        return len(new)

    async def _candidates(self, *, ask_again: bool) -> list[Seed]:
        # Most runs never get here, and need not wait for the graph libraries to load.
        from seedcrawl.crawl.spare_seeds import spare_seeds

        inputs, classifier = self._run.inputs, self._run.classifier
        vectors = classifier.vectors if classifier else None
        return await in_daemon_thread(
            partial(spare_seeds, inputs, classifier, vectors, ask_again=ask_again)
        )


class DroughtWatch:
    """Watches a run's harvest. A spell is a fifth of the patience, and each step gets one to work.

    It reads the pages from the collection, so it counts other workers' and earlier runs' too.
    """

    def __init__(self, run: Run, spares: Spares) -> None:
        self._run = run
        self._spares = spares
        self._patience = run.config.dry_patience if run.classifier else 0
        self._spell = max(1, self._patience // _SPELLS)
        self._since: int = run.collection.recall(LAST_DROUGHT, 0)
        self._last_seed = last_seed(run.collection)
        self._failed_ranks: deque[float] = deque(maxlen=self._spell)
        self._until_look = 0
        self._search: asyncio.Task[None] | None = None
        self._has_scouted = self._is_exhausted = self._is_noted = False
        self._beyond_help: set[str] = set()
        self._begin_spell()
        spares.note(None)
        if self._patience:
            run.leases.on_committed.append(self._committed)

    def keeps_going(self) -> bool:
        """Is called when no job is leased. True keeps the run going, for more that may come."""
        if not self._patience:
            return False
        if self._run.frontier.next_due() is None:
            # Judged together, the latest pages may prove better than they looked.
            if self._run.frontier.floor and self._run.settler.start_if_needed():
                return True
            self._look(is_idle=True)
        return self._search is not None or self._run.frontier.next_due() is not None

    def _committed(self, job: Job, _: Ending, page: Page | None) -> None:
        if page is None or job.kind is not Kind.FETCH:
            return
        if page.status in (Status.OFF_TOPIC, Status.SPAM) and job.priority < SEED_MERIT:
            self._failed_ranks.append(job.priority)
        self._until_look -= 1
        if self._until_look <= 0:
            self._until_look = self._spell // _LOOKS_IN_A_SPELL
            # A look may write, and this is the end of a transaction.
            asyncio.get_running_loop().call_soon(partial(self._look, is_idle=False))

    def _look(self, *, is_idle: bool) -> None:
        run = self._run
        is_crawling = run.task_done and not (run.closed or run.is_stopping())
        if self._search or not is_crawling or not (figures := run.store.figures()):
            return
        if self._last_seed != (newest := last_seed(run.collection)):
            self._last_seed = newest
            self._follow_all_links()
        if figures.fetched >= run.config.limits.max_pages:
            return
        recent = recent_catches(run.collection, self._patience, after=self._since)
        latest = recent[: self._spell]
        is_due = len(latest) == self._spell and latest[-1].fetch > self._spell_from
        kept = sum(catch.kept for catch in latest)
        if run.frontier.floor:
            self._narrow(recent, figures, is_idle=is_idle, is_due=is_due)
        elif not (is_due or (is_idle and 2 * len(latest) >= self._spell)):
            return
        elif kept >= _COLLAPSED * len(latest):
            self._is_exhausted = False
            hungry = set(starving(recent, figures.subtopics)) - self._beyond_help
            if hungry and is_due and 2 * len(recent) >= self._patience:
                self._begin_search(self._feed(sorted(hungry), len(recent)))
        elif not self._is_exhausted:
            self._begin_search(self._revive(kept, len(latest)))
        elif len(recent) == self._patience and not is_idle:
            self._narrow(recent, figures, is_idle=False, is_due=True)

    def _narrow(
        self, recent: list[Catch], figures: Figures, *, is_idle: bool, is_due: bool
    ) -> None:
        """Gives up the links that rank with those that failed, and in the end all of them."""
        frontier, kept = self._run.frontier, sum(catch.kept for catch in recent)
        if not is_dry(recent, figures.harvest or 0.0):
            if is_idle:
                self._follow_all_links()
        elif is_idle and not self._is_noted:
            self._is_noted = True
            self._spares.note(Drought(pages=len(recent), kept=kept, drawn=self._spares.drawn))
        elif is_due and (ranks := sorted(self._failed_ranks)):
            if not frontier.floor:
                say(
                    f"The crawl has run dry: it kept {kept:,} of the last {len(recent):,} pages. "
                    "It stops when the seeds and the most promising links are fetched."
                )
            highest = ranks[int(_FAILED_LINKS_CUT_OFF * len(ranks))]
            frontier.floor = max(frontier.floor, _LOWEST_FLOOR, _JUST_ABOVE * highest)
            self._begin_spell()

    def _follow_all_links(self) -> None:
        self._begin_spell()
        if self._run.frontier.floor:
            say("There is more to find after all, so the crawl goes on.")
            self._run.frontier.floor, self._is_noted = 0.0, False
            self._spares.note(None)
            self._run.leases.on_change()

    async def _revive(self, kept: int, pages: int) -> None:
        """Draws unused candidates while there are any, and then scouts."""
        state = f"Harvest is low: {kept:,} of the last {counted(pages, 'page')} kept."
        if drawn := await self._spares.draw():
            say(f"{state} Drawing on {counted(drawn, 'unused seed candidate')}.")
        elif not (self._has_scouted or self._run.is_stopping()):
            self._has_scouted = True
            say(f"{state} Scouting for more seeds.")
            found = await self._spares.scout()
            say(f"Scouts found {counted(found, 'new seed')}.")
        else:
            self._is_exhausted = True

    async def _feed(self, subtopics: list[str], pages: int) -> None:
        names = ", ".join(map(repr, subtopics))
        state = f"Starving, with none of the last {counted(pages, 'page')}: {names}."
        if found := await self._spares.draw(subtopics) or await self._spares.scout(subtopics):
            say(f"{state} Drawing on {counted(found, 'unused seed candidate')}.")
        else:
            self._beyond_help.update(subtopics)
            say(f"{state} No seed was found, and the crawl goes on. Seeds of your own may help.")

    def _begin_search(self, search: Awaitable[None]) -> None:
        self._search = asyncio.ensure_future(self._carry_out(search))

    async def _carry_out(self, search: Awaitable[None]) -> None:
        drawn = self._spares.drawn
        try:
            await search
            if self._spares.drawn > drawn:
                self._begin_spell()
        except Exception as error:
            self._is_exhausted = True
            # A search may outlive its run by a moment.
            if not self._run.closed:
                self._run.fail(error)
        self._search = None
        self._run.leases.on_change()

    def _begin_spell(self) -> None:
        self._spell_from = last_fetch(self._run.collection)

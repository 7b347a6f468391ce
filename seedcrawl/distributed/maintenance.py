"""Makes Redis agree with a collection whose pages are removed, queued or judged again."""

import re
from collections import abc
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from seedcrawl.analysis.dispersion import Dispersion
from seedcrawl.analysis.duplicates import Original, normalised_words
from seedcrawl.core.config.config import Config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.jobs import SEED_MERIT, JobState, Kind
from seedcrawl.core.page import ON_TOPIC, Page, Status
from seedcrawl.core.terminal import counted
from seedcrawl.core.urls import host_of, site_of, url_id
from seedcrawl.crawl.annotator import apply_claim
from seedcrawl.crawl.labels.labelling import Judging
from seedcrawl.crawl.maintenance.queue_editor import QueueEditor
from seedcrawl.crawl.refresh.revising import Revision, count_revisions
from seedcrawl.distributed.duplicates import comparison_at, described
from seedcrawl.distributed.exchange import tally_key
from seedcrawl.distributed.revisions import LINKS_IN_A_REVISION, packed
from seedcrawl.distributed.seeds import pushed_urls, read_seed
from seedcrawl.distributed.shared_settings import judged_by
from seedcrawl.distributed.status import fetched_in, read_shared_figures
from seedcrawl.distributed.transfer import COLLECTION_ID, in_parts, publish, share_revisions
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.evidence import without_anchors
from seedcrawl.storage.figures import Tally, dispersion_snapshot
from seedcrawl.storage.maintenance.check import UNREADABLE
from seedcrawl.storage.maintenance.forget import Leads, Removal, leads_among, linked_from
from seedcrawl.storage.maintenance.targets import Targets
from seedcrawl.storage.maintenance.transfer import (
    Revisions,
    finished_among,
    last_arrival,
    links_queued_after,
    links_to_pages,
)
from seedcrawl.storage.redis.calls import (
    block,
    id_bytes,
    id_number,
    link_row,
    start_urls_key,
    unread,
)
from seedcrawl.storage.redis.crawl_record import CrawlRecord
from seedcrawl.storage.redis.scripts import Call, Scripts, pack
from seedcrawl.storage.redis.subtopics import remove_subtopics
from seedcrawl.storage.redis.view import FrontierView

_CHANGES = (
    "unfinished",
    "dropped",
    "again",
    "promoted",
    "parents",
    "evidence",
    "seeds",
    "forgiven",
)
_WORTHS: dict[str, str] = {Status.KEPT: "new_pages", Status.SPAM: "spam_pages"}
_TRIED = (JobState.LEASED, JobState.DUE_LATER)
_GLOB = re.compile(r"[][*?\\]")


class RedisQueueEditor(QueueEditor):
    """Changes a queue in Redis together with the collection.

    Redis changes first, and each change may be repeated. So if a command is cut short, the
    collection still says what is to be done, and the same command finishes it.

    New judgements go the other way. They are stored as revisions and sent after the commit, so
    Redis never hears of a pass that was cut short. If sending is cut short instead, the next
    worker or command sends the rest.

    ``live`` is for a worker, which need not wait for the others to stop.
    """

    def __init__(
        self, scripts: Scripts, record: CrawlRecord, collection: Collection, *, live: bool = False
    ) -> None:
        super().__init__(collection)
        self._live = live
        self._revisions = Revisions(collection.db)
        self.scripts = scripts
        self.view = FrontierView(scripts)
        self.record = record
        self.is_partial = self._lacks_pages()

    def refuse_if_busy(self) -> None:
        """Raises if a worker is alive or Redis takes no writes. Then it sends unsent revisions."""
        self._run("amend", dict.fromkeys(_CHANGES, ()))
        share_revisions(self.collection, self.scripts)
        self.is_partial = self._lacks_pages()

    def send(self, change: str, items: Iterable[Any]) -> None:
        """Sends the items of one of the changes that the step ``amend`` takes."""
        for part in in_parts(items):
            self._run("amend", dict.fromkeys(_CHANGES, ()) | {change: part})

    def failing_hosts(self) -> set[str]:
        return {name for name, host in self.view.hosts() if host.failures}

    def reset_failures(self, hosts: set[str]) -> None:
        self.send("forgiven", hosts)
        super().reset_failures(hosts)

    def share_requeued(self, ids: abc.Collection[int]) -> None:
        self.send("unfinished", self._finished(ids))
        self.send("again", map(link_row, links_to_pages(self.collection.db, ids)))

    def share_promoted(self, ids: Iterable[int]) -> None:
        self.send("promoted", self._promoted(ids))
        collection = self.collection
        self.scripts.run(
            publish(collection.recall(COLLECTION_ID), dispersion_snapshot(collection.db)[1])
        )

    def knows_url(self, url: str) -> bool:
        is_pushed = url_id(url) in map(url_id, self._pushed.values())
        return is_pushed or self.view.job(url_id(url)) is not None

    def knows_site(self, site: Targets) -> bool:
        return any(map(site.covers_host, [*self._hosts, *map(host_of, self._pushed.values())]))

    def is_elsewhere(self, url: str) -> bool:
        return self.view.is_finished(url_id(url))

    def plan_removal(self, targets: Targets, removal: Removal) -> Removal:
        hosts = set(filter(targets.covers_host, self._hosts if targets.sites else ()))
        self._removal = _QueueRemoval(self, targets, removal.ids, hosts, self._pushed)
        return self._removal.plan(removal)

    def share_removal(self) -> None:
        removal = self._removal
        removal.remove_queued()
        self.send("unfinished", self._finished(removal.ids))
        if removal.hosts:
            removal.remove_robots()
            for part in in_parts(removal.hosts):
                self._run("remove_hosts", {"hosts": part})

    def share_blocks(self, sites: Iterable[str], urls: Iterable[str]) -> None:
        self.scripts.run(block(sites, map(url_id, urls)))

    def screen(self, page: Page, duplicate_threshold: float) -> Page:
        if not (page.kept and self.is_partial):
            return page
        if not len(words := normalised_words(page.text, page.unread_prose)):
            return page
        args = comparison_at(duplicate_threshold) | {
            "page": described(words)[1] | {"id": id_bytes(page.job_id)},
            "only_lists": True,
        }
        for key, similarity, is_beyond_doubt in self.scripts.run(Call("claim", args, unread)):
            # Of this collection's own pages, Redis still has the old judgements.
            if is_beyond_doubt and self.collection.pages.status(id_number(key)) is None:
                return apply_claim(page, Original(id_number(key), similarity))
        return page

    def put_judged(self, page: Page) -> None:
        before = self._judgement(page.job_id)
        super().put_judged(page)
        if (after := self._judgement(page.job_id)) and after != before:
            host = host_of(page.url)
            place = {"id": id_bytes(page.job_id), "host": host, "site": site_of(host)}
            change = {
                "on_topic": page.status in ON_TOPIC,
                "before": before or False,
                "after": after,
            }
            self._revisions.add([pack(place | change)])

    def note_revisions(self, revisions: abc.Sequence[Revision], dispersion: Dispersion) -> None:
        count_revisions(revisions, dispersion, None)
        self._revisions.add(list(packed(revisions)))

    def queue_links_of(self, ids: list[int]) -> int:
        db, view, new = self.collection.db, self.view, 0
        last = last_arrival(db)
        super().queue_links_of(ids)
        for links in in_parts(links_queued_after(db, last), LINKS_IN_A_REVISION):
            self._revisions.add([pack({"links": list(map(link_row, links))})])
            found = (url_id(link.url) for link in links)
            new += sum(not (view.job(each) or view.is_finished(each)) for each in found)
        return new

    def share_judgements(self, config: Config, judging: Judging) -> None:
        settings = judged_by(self.record.run, config, judging)
        self.scripts.run(Call("set_judging", settings.stored(), unread))
        remove_subtopics(self.scripts)
        share_revisions(self.collection, self.scripts)
        self.share_promoted([])

    @cached_property
    def _pushed(self) -> dict[bytes, str]:
        return pushed_urls(self.view)

    @cached_property
    def _hosts(self) -> list[str]:
        return [name for name, _ in self.view.hosts()]

    def _lacks_pages(self) -> bool:
        fetched = read_shared_figures(self.scripts, self.record, is_running=False).fetched
        return fetched_in(self.collection) < fetched

    def _run(self, step: str, args: dict[str, Any]) -> None:
        if self.scripts.run(Call(step, args | {"live": self._live}, bytes.decode)) == "busy":
            workers = counted(FrontierView(self.scripts).live_workers(), "live worker")
            raise SeedcrawlError(
                f"The crawl {self.scripts.name!r} has {workers}, so the collection was not "
                "changed. Stop every worker, then run this again. One that was killed counts "
                "until its lease runs out."
            )

    def _finished(self, ids: abc.Collection[int]) -> Iterator[dict[str, Any]]:
        """Yields what Redis counts for each of these pages that is finished."""
        for page_id, _, site, tally in finished_among(self.collection.db, ids):
            sketch = self._sketch(page_id) if tally.status == Status.KEPT else {}
            yield {
                "id": id_bytes(page_id),
                "site": site,
                "counted": tally.counted,
                "worth": _WORTHS.get(tally.status, False),
                "tally": tally_key(tally),
                "bands": sketch.get("bands", ()),
            }

    def _promoted(self, ids: Iterable[int]) -> Iterator[dict[str, Any]]:
        """Yields what Redis needs to count each of these duplicates as a kept page."""
        for page in finished_among(self.collection.db, list(ids)):
            earlier, now = (
                tally_key(Tally(status.value, page.tally.subtopic, counted=True, redirect=False))
                for status in (Status.DUPLICATE, Status.KEPT)
            )
            if sketch := self._sketch(page.id):
                yield sketch | {"id": id_bytes(page.id), "earlier_tally": earlier, "tally": now}

    def _judgement(self, page_id: int) -> dict[str, Any] | None:
        """Returns what Redis holds of the page as it is stored now. None if it is still queued."""
        if (page := next(finished_among(self.collection.db, [page_id]), None)) is None:
            return None
        tally = page.tally
        sketch = self._sketch(page_id) if tally.status == Status.KEPT else {}
        return {"tally": tally_key(tally), "counted": int(tally.counted), "bands": []} | sketch

    def _sketch(self, page_id: int) -> dict[str, Any]:
        """Returns the bands and the sample by which Redis finds the page's duplicates.

        It is empty for a damaged page, whose bands then stay, but match nothing without a sample.
        """
        try:
            words = self.collection.pages.compared_words(page_id)
        except UNREADABLE:
            return {}
        return described(words)[1] if len(words) else {}


class _QueueRemoval:
    """The jobs, seeds and hosts in Redis that go with the forgotten pages ``ids``."""

    def __init__(
        self,
        editor: RedisQueueEditor,
        targets: Targets,
        ids: set[int],
        hosts: set[str],
        pushed: dict[bytes, str],
    ) -> None:
        self.ids = ids
        self.hosts = hosts
        self._editor = editor
        self._view, self._scripts = editor.view, editor.scripts
        self._db = editor.collection.db
        self._targets = targets
        self._pushed = pushed
        self._dropped: set[bytes] = set()
        self._parents: dict[int, int | None] = {}
        self._seeds: list[tuple[bytes, bytes]] = []

    def plan(self, removal: Removal) -> Removal:
        """Reads the whole queue once. Returns the removal, with the counts that Redis has."""
        queued, led, orphans = set(), {}, {}
        for key, job in self._view.jobs():
            if job.source in removal.ids:
                orphans[id_number(key)] = job.parent
            if job.kind != Kind.FETCH:
                is_doomed = self._is_named if job.kind == Kind.REVISIT else self._is_of_site
                # The collection has a backlog of its own for assets.
                if job.kind == Kind.ASSET or is_doomed(job.url) or is_doomed(job.subject):
                    self._dropped.add(key)
            elif self._is_named(job.url):
                queued.add(id_number(key))
            elif job.parent in removal.ids and job.merit < SEED_MERIT:
                seen_again = job.sightings > 1 or job.attempts > 0 or job.state in _TRIED
                led[id_number(key)] = (host_of(job.url), seen_again)
        leads = leads_among(self._db, removal.ids, [(key, *rest) for key, rest in led.items()])
        lost = leads.lost
        if self._editor.is_partial:
            # The other page that has such a link may be in another collection.
            lost = {job_id for job_id in lost if not led[job_id][1]}
        # A link whose parent is set can no longer be put aside, so neither can an orphan.
        self._parents = orphans | {each: leads.parents.get(each) for each in led.keys() - lost}
        self._dropped.update(map(id_bytes, queued | lost))
        self._plan_seeds()
        return replace(
            removal,
            leads=Leads(removal.leads.lost | lost, removal.leads.parents),
            queued=len(queued | lost | set(map(url_id, self._pushed.values()))),
            seeds=max(removal.seeds, len(self._seeds)),
        )

    def remove_queued(self) -> None:
        """Removes the seeds and jobs, and what the pages gave to the jobs that stay."""
        editor, scripts = self._editor, self._scripts
        for entry in self._pushed:
            scripts.server.lrem(start_urls_key(scripts.name), 0, entry)
        editor.send("seeds", self._seeds)
        editor.send("dropped", self._dropped)
        editor.send(
            "parents",
            (
                (id_bytes(job), page is not None and id_bytes(page))
                for job, page in self._parents.items()
            ),
        )
        for ids in linked_from(self._db, self.ids):
            keys = list(map(id_bytes, ids))
            stored = zip(keys, self._view.evidence(keys), strict=True)
            editor.send("evidence", ((k, without_anchors(e)) for k, e in stored if e))

    def remove_robots(self) -> None:
        server = self._scripts.server
        prefix = _GLOB.sub(r"\\\g<0>", self._scripts.key(""))
        for name in ("robots", "out of reach"):
            for key in server.scan_iter(match=f"{prefix}{name}:*://*", count=5000):
                if self._is_of_site(f"http://{key.decode().rpartition('://')[2]}"):
                    server.delete(key)

    def _plan_seeds(self) -> None:
        self._pushed = {entry: url for entry, url in self._pushed.items() if self._is_named(url)}
        for record in self._scripts.server.lrange(self._scripts.key("seeds"), 0, -1):
            if self._is_named(url := read_seed(record)[0].url):
                self._seeds.append((id_bytes(url_id(url)), record))

    def _is_named(self, url: str) -> bool:
        return url_id(url) in self.ids or self._is_of_site(url)

    def _is_of_site(self, url: str) -> bool:
        return bool(url and self._targets.sites and self._targets.covers_host(host_of(url)))

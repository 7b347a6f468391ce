"""Puts a crawl's status in words, for the end of a run and for ``seedcrawl status``."""

import shlex
from collections.abc import Iterator
from itertools import islice

from seedcrawl.core.errors import install_command
from seedcrawl.core.progress import time_left
from seedcrawl.core.terminal import counted, duration
from seedcrawl.crawl.description import describe, moment_ago, only_unwanted_left
from seedcrawl.storage.assets import AssetCounts
from seedcrawl.storage.precision import Precision
from seedcrawl.storage.recent import RECENT_PAGES, Drought
from seedcrawl.storage.status import LISTED, CrawlStatus, Estimates, Hold, State, WorkerStatus

OWN_CRAWL = """\
That was the example. To crawl a topic of your own:
  seedcrawl crawl --topic "solar power" --contact you@example.org
Add --posts tweets.jsonl to take seeds from your own posts instead of Wikipedia. In the clone, or
in a project that seedcrawl init made, this does the same:
  scrapy crawl seeds -s SEEDCRAWL_TOPIC="solar power" -s SEEDCRAWL_CONTACT=you@example.org"""

_BAR_WIDTH = 30
_HEADLINES = {
    State.NEW: "No crawl has run here yet.",
    State.FINISHED: "Finished: no link is left to follow.",
    State.PAGE_LIMIT: (
        "Stopped at the page limit. To go on, run the same command with a higher "
        "SEEDCRAWL_MAX_PAGES (--max-pages)."
    ),
    State.DRY: "Stopped: the crawl has run dry. Nothing is lost.",
    State.BLOCKED: "Stopped: none of the URLs that are left may be fetched now.",
    State.INTERRUPTED: "Interrupted. Nothing is lost: run the same command again to resume.",
    State.STOPPED: "Stopped by {reason}. Run the same command again to resume.",
    State.DIED: "The last run was killed, or could not write. Nothing is lost: run it again.",
    State.WAITING: "Waiting: {detail}.",
    State.STUCK: "Stuck: {detail}.",
    State.UNKNOWN: "The crawl's queue is not known, and these figures are this collection's own.",
}
_AFTER_MAINTENANCE = (
    "The collection was changed after its last run. To fetch what is queued, run: {resume}"
)
_HOLDS: dict[str, tuple[str, str]] = {
    Hold.PAGE_LIMIT: ("beyond the page limit", "Raise SEEDCRAWL_MAX_PAGES (--max-pages)."),
    Hold.DRY: (
        "no more promising than the links that failed",
        "Run the crawl again to try more, or with -s SEEDCRAWL_DRY_PATIENCE=0 to fetch them all.",
    ),
    Hold.BUDGET: (
        "on sites that have used up their budget",
        "Raise SEEDCRAWL_SITE_BUDGET (--site-budget). A site has all of it once it has a seed.",
    ),
    Hold.WAITING_HOST: (
        "on hosts that asked us to wait",
        "Run the crawl again when the wait is over.",
    ),
    Hold.PARKED_HOST: (
        "on hosts that are parked, since they kept failing or refusing",
        "Run the crawl again to give them another chance.",
    ),
    Hold.UNREACHABLE: ("out of reach or too busy", "Run the crawl again to try them."),
    Hold.TRAP: (
        "suspected of leading into a trap",
        "To fetch them all, run the crawl with -s SEEDCRAWL_TRAP_PATIENCE=0.",
    ),
    Hold.DEPTH: ("beyond the depth limit", "Raise SEEDCRAWL_MAX_DEPTH (--max-depth)."),
    Hold.OFF_TOPIC: ("behind too many off-topic pages", "Raise SEEDCRAWL_MAX_OFF_TOPIC."),
    Hold.SCOPE: (
        "outside the scope",
        "Change the SEEDCRAWL_ALLOW_ or SEEDCRAWL_DENY_ setting that their records name.",
    ),
    Hold.ADDRESS: (
        "at addresses that are not public",
        "Name the network in SEEDCRAWL_ALLOW_NETWORKS.",
    ),
    Hold.BLOCK: ("blocked", "Lift every block with: seedcrawl forget {folder} --unblock-all"),
    Hold.EARLIER_RUN: ("refused by an earlier run", "Run the crawl again to look at them."),
}
_ADVICE = {
    "no_worker": "Nothing is lost: start a worker to go on.",
    "no_progress": "Look at the workers' output, and start them again. Nothing is lost.",
}


def summarise(status: CrawlStatus) -> str:
    """Returns the status as text, in sections, with what the user can do next."""
    sections = (
        _headline(status),
        _overview(status),
        _held_back(status),
        _workers(status),
        _subtopics(status),
        _diversity(status),
        _freshness(status),
        explain_assets(status.assets),
        _problems(status),
        _next_steps(status),
    )
    return "\n\n".join(text for lines in sections if (text := "\n".join(lines)))


def explain_hold(cause: str, folder: str | None = None) -> tuple[str, str]:
    """Returns what holds URLs back, in words, and how to release them."""
    what, release = _HOLDS[cause]
    return what, release.format(folder=shlex.quote(folder or "DIR"))


def explain_drought(drought: Drought, folder: str | None = None) -> list[str]:
    """Returns why a crawl stopped as dry, and then each thing that would help."""
    tried = counted(drought.drawn, "further seed")
    seeds = f"{tried} did not change that" if drought.drawn else "no further seed was found"
    directory = shlex.quote(folder or "DIR")
    return [
        f"It kept {drought.kept:,} of the last {counted(drought.pages, 'page')} that links led to, "
        f"and {seeds}. What would help:",
        f"Seeds on other sites: seedcrawl add --dir {directory} URL",
        "Other posts or sources: crawl again with --posts FILE or --source searxng:URL",
        f"If pages on the topic were dropped: seedcrawl review {directory}, or a wider topic",
    ]


def explain_precision(found: Precision) -> list[str]:
    """Returns the estimate in words, and then sentences on what it rests on."""
    interval = f"95% interval: {found.low:.0%} to {found.high:.0%}"
    basis = f"You said yes to {found.on_topic:,} of {counted(found.answered, 'random page')}"
    if skipped := found.sampled - found.answered:
        basis += f", and skipped {skipped:,}"
    if found.labelled:
        basis += f". Another {found.labelled:,} had labels already"
    pages = "kept pages" if found.current else "the pages kept earlier"
    lines = [f"{found.value:.0%} of {pages}, by your answers ({interval}).", f"{basis}."]
    if not found.current:
        then = f"{counted(found.kept, 'page')} kept on {found.drawn_at:%Y-%m-%d}"
        lines.append(f"That is of the {then}, which have since changed.")
    return lines


def explain_assets(assets: AssetCounts | None) -> Iterator[str]:
    """Yields how many assets a collection has, and why it lacks any."""
    if not assets:
        return
    counts = {"stored": assets.stored, "to fetch": assets.waiting}
    counts["missing"] = sum(assets.missing.values())
    yield f"Assets: {_listed({name: count for name, count in counts.items() if count})}"
    width = len(f"{max(assets.missing.values(), default=0):,}")
    for reason, count in islice(assets.missing.items(), LISTED):
        yield f"  {count:>{width},}  {reason}"
    if pages := assets.pages_over_limit:
        yield f"  {counted(pages, 'page')} needed more than SEEDCRAWL_MAX_ASSETS_PER_PAGE"


def _headline(status: CrawlStatus) -> Iterator[str]:
    sharing, reason = status.sharing, status.stop_reason or ""
    detail = sharing and sharing.state_detail
    if status.activity or status.failure or status.state is State.RUNNING:
        described = describe(status)
        yield from filter(None, (described.headline, described.advice))
        return
    if status.state is State.STOPPED and reason == "upkeep":
        folder = shlex.quote(status.directory or "")
        yield _AFTER_MAINTENANCE.format(resume=f"seedcrawl crawl --dir {folder}")
    elif unwanted := only_unwanted_left(status):
        yield f"Done: every URL that is left is {unwanted}."
    else:
        yield _HEADLINES[status.state].format(reason=reason.upper(), detail=detail)
    if status.drought:
        why, *help_ = explain_drought(status.drought, status.directory)
        yield from (why, *(f"  {line}" for line in help_))
    if status.state is State.UNKNOWN and detail:
        yield detail
    if sharing and sharing.state_cause in _ADVICE:
        yield _ADVICE[sharing.state_cause]


def _location(status: CrawlStatus) -> Iterator[str]:
    sharing = status.sharing
    if status.directory:
        yield _row("Collection", status.directory)
    if sharing is None:
        return
    here, fetched = sharing.fetched_here, status.fetched
    if here is not None and here < fetched:
        yield _row("", f"holds {here:,} of the crawl's {counted(fetched, 'fetched page')};")
        yield _row("", "seedcrawl merge joins it with the other workers' collections")
    yield _row("Crawl", sharing.name + (f" in {sharing.redis}" if sharing.redis else ""))


def _overview(status: CrawlStatus) -> Iterator[str]:
    yield from _location(status)
    judge = f", judged by {status.classifier}" if status.classifier else ""
    yield _row("Topic", f"{status.topic}{judge}" if status.topic else "none, so all is on topic")
    yield _row("Seeds", f"{status.seeds:,}")
    yield _row("Fetched", f"{counted(status.fetched, 'page')}{_listed(status.statuses, ': ')}")
    if status.pages_per_second is not None:
        left = f", {time_left(status.seconds_left)}" if status.seconds_left else ""
        yield _row("Rate", f"{status.pages_per_second:,.2f} pages a second{left}")
    if status.last_page_at:
        yield _row("Last page", moment_ago(status.last_page_at))
    if status.not_fetched:
        yield _row("Not fetched", _listed(status.not_fetched))
    if status.redirects:
        yield _row("Redirects", f"{status.redirects:,}")
    if status.listings:
        yield _row("Link lists", f"{status.listings:,} (sitemaps and feeds)")
    if status.needed_javascript:
        pages = counted(status.needed_javascript, "page")
        install = f"{install_command('js')}, install Chromium and its sandbox,"
        yield _row("JavaScript", f"{pages} needed it. To render them, run {install}")
        folder = shlex.quote(status.directory or "")
        yield _row("", f"and run: seedcrawl retry {folder} --refused --reason JavaScript")
    if status.harvest is not None:
        share = f"{status.harvest:.0%} of fetched pages"
        yield _row("Harvest", f"{share} were judged on topic by the classifier")
    if status.recent_harvest is not None and status.fetched > RECENT_PAGES:
        yield _row("", f"{status.recent_harvest:.0%} of the last {RECENT_PAGES}")
    if status.precision:
        figure, *basis = explain_precision(status.precision)
        yield _row("Precision", figure)
        yield from (_row("", sentence) for sentence in basis)
    yield _row("Queued", "not known" if status.queued is None else counted(status.queued, "URL"))
    yield from (_row("", obstacle) for obstacle in _obstacles(status))


def _obstacles(status: CrawlStatus) -> Iterator[str]:
    sharing = status.sharing
    if sharing and sharing.pushed_seeds:
        yield f"{counted(sharing.pushed_seeds, 'added seed')} more, for a worker to take in"
    if status.waiting_seeds:
        yield f"{counted(status.waiting_seeds, 'added seed')} more, for the crawl to take in"
    if status.put_aside:
        links = counted(status.put_aside, "link")
        yield f"up to {links} more, put aside in stored pages until the queue runs low"
        if sharing and (sharing.fetched_here or 0) < status.fetched:
            yield "only a worker with those pages, or a merge, brings them back"
    if status.sites_out_of_budget:
        at_least = "at least " if sharing and not sharing.every_site_counted else ""
        sites = at_least + counted(status.sites_out_of_budget, "site")
        yield f"{sites} used up SEEDCRAWL_SITE_BUDGET, or the share of it earned"
    for host, seconds in status.parked_hosts.items():
        yield f"{host} asked us to wait; {duration(seconds)} left"
    for host in status.failing_hosts:
        yield f"{host} kept failing and is parked; the next run tries it again"


def _held_back(status: CrawlStatus) -> Iterator[str]:
    if not status.held_back:
        return
    yield f"Held back: {counted(sum(status.held_back.values()), 'URL')}"
    width = len(f"{max(status.held_back.values()):,}")
    for cause, urls in status.held_back.items():
        what, release = explain_hold(cause, status.directory)
        yield f"  {urls:>{width},} {what}"
        yield f"  {'':>{width}} {release}"


def _workers(status: CrawlStatus) -> Iterator[str]:
    sharing = status.sharing
    if sharing is None or not (sharing.workers or sharing.workers_lost):
        return
    lost = f" ({sharing.workers_lost:,} lost so far)" if sharing.workers_lost else ""
    yield f"Workers: {len(sharing.workers or ()) or 'none'}{lost}"
    for worker in sharing.workers or ():
        yield f"  {worker.name}  {', '.join(_activity(worker))}"


def _activity(worker: WorkerStatus) -> Iterator[str]:
    if worker.pages is None:
        yield worker.state
        return
    heard = duration(worker.seconds_since_report or 0)
    if worker.state == "silent":
        yield f"silent for {heard}"
    elif worker.outage or worker.waiting_for:
        yield worker.outage or f"waiting for {worker.waiting_for}"
    yield f"{counted(worker.pages, 'page')} in {duration(worker.seconds_running or 0)}"
    if worker.jobs_in_hand:
        yield f"{counted(worker.jobs_in_hand, 'job')} in hand"
    if worker.state != "silent":
        yield f"heard {heard} ago"


def _subtopics(status: CrawlStatus) -> Iterator[str]:
    if not status.subtopics:
        return
    yield "Kept pages by sub-topic"
    width = max(map(len, status.subtopics))
    most = max(1, *status.subtopics.values())
    for name, pages in status.subtopics.items():
        bar = "#" * -(-_BAR_WIDTH * pages // most)
        yield f"  {name:<{width}}  {pages:>{len(f'{most:,}')},}  {bar}".rstrip()


def _diversity(status: CrawlStatus) -> Iterator[str]:
    if status.dispersion is None:
        return
    yield "Diversity of kept pages"
    unit = f"{status.dispersion_unit:.3f} on unit-length vectors"
    yield _row("  Dispersion", f"{status.dispersion:,.1f} (D2), {unit}")
    indices = {"Shannon": status.shannon, "Evenness": status.evenness, "Simpson": status.simpson}
    for name, value in indices.items():
        if value is not None:
            yield _row(f"  {name}", f"{value:.3f}")


def _freshness(status: CrawlStatus) -> Iterator[str]:
    if (found := status.estimates) is None:
        return
    whose = "this collection's " if status.sharing else ""
    yield f"Freshness of {whose}kept pages (estimates)"
    rows = {
        "Freshness": f"{found.freshness:.1%} are as on their sites, by weight",
        "Age": f"{found.age_days:,.2f} days out of date, on average",
        "In common": f"{found.in_common:.1%} of their text is still there",
        "Embarrassment": f"{found.embarrassment:.1%} of opened search results are stale",
    }
    yield from (f"  {name:<15}{value}" for name, value in rows.items())
    yield f"  {basis_of(found)}"


def basis_of(found: Estimates) -> str:
    """Returns a sentence on the revisits that the estimates rest on."""
    if found.assumed:
        return "No page has been revisited yet, so these rest on an assumed rate of change."
    return (
        f"From {'about ' * found.sampled}{counted(found.visits, 'revisit')} to "
        f"{found.revisited_pages:,} of {counted(found.pages, 'page')}, which found "
        f"{counted(found.changes, 'change')}."
    )


def _problems(status: CrawlStatus) -> Iterator[str]:
    if status.problems:
        yield "Commonest reasons for refused and failed URLs"
        width = len(f"{max(status.problems.values()):,}")
        for reason, urls in status.problems.items():
            yield f"  {urls:>{width},}  {reason}"


def _next_steps(status: CrawlStatus) -> Iterator[str]:
    if status.directory is None:
        return
    directory = shlex.quote(status.directory)
    yield "Next"
    if status.topic and status.fetched and not (status.precision and status.precision.current):
        yield f"  seedcrawl review {directory}  # two minutes, to check and correct what is kept"
    yield f"  seedcrawl search {directory} QUERY"
    yield f"  seedcrawl serve {directory}"
    yield f"  seedcrawl export {directory} > pages.jsonl"
    yield f"  seedcrawl why {directory} URL"


def _listed(counts: dict[str, int], lead: str = "") -> str:
    parts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())
    return lead + parts if parts else ""


def _row(label: str, value: str) -> str:
    return f"{label:<14}{value}"

"""Where a distributed crawl stands, over all its workers."""

from dataclasses import replace

from seedcrawl.collection.collection import Collection
from seedcrawl.collection.figures import Figures, figures_of
from seedcrawl.collection.status import Standing, read_standing, state_after
from seedcrawl.fleet.tallies import read_tallies
from seedcrawl.fleet.terms import topic_of
from seedcrawl.frontier.redis.crawl_record import CrawlRecord, read_record
from seedcrawl.frontier.redis.scripts import Scripts
from seedcrawl.metrics.dispersion import Dispersion

# After a crash, two collections may both hold a few of the same pages.
_OVERLAP = 1.02


def read_fleet_figures(scripts: Scripts, record: CrawlRecord) -> Figures:
    server = scripts.server
    tallies = read_tallies(server.hgetall(scripts.key("figures")).items())
    figures = figures_of(tallies, topic_of(record.run), (None, None))
    joined = Dispersion()
    for state in server.hvals(scripts.key("dispersion")):
        joined.join(Dispersion.from_bytes(state))
    if joined.count > figures.kept * _OVERLAP + 1:
        return figures
    return replace(figures, dispersion=joined.raw, dispersion_unit=joined.unit)


def read_fleet_standing(
    scripts: Scripts, collection: Collection, stop: str | None
) -> Standing | None:
    """The reasons for failures are the collection's own. All else is the whole crawl's."""
    if (record := read_record(scripts)) is None:
        return None
    server = scripts.server
    figures, queued = read_fleet_figures(scripts, record), record.counts["queued"]
    return replace(
        read_standing(collection, running=False),
        state=state_after(stop, record.run.limits, figures.fetched, queued),
        stop_reason=stop,
        seeds=server.scard(scripts.key("seed ids")),
        figures=figures,
        queued=queued,
        too_deep=record.counts["too_deep"],
        set_aside=server.zcard(scripts.key("aside")) + server.zcard(scripts.key("retries")),
        sites_out_of_budget=0,
        parked_hosts={},
        failing_hosts={},
    )

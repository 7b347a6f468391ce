"""Every setting, declared once as a field of the options that the crawl reads.

A setting's check, flag, keyword argument in Python and entry in the reference follow from its
declaration. To add one, add a field to any class here, read it from ``Config``, and run
``make docs``.
"""

# ruff: noqa: RUF009  (setting() returns a dataclass field)

from __future__ import annotations

import difflib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from seedcrawl.core.config import scope, values
from seedcrawl.core.config.declaration import (
    Flag,
    Group,
    Setting,
    Workers,
    declared_settings,
    setting,
)
from seedcrawl.core.config.values import (
    STRATEGIES,
    UNLIMITED,
    field_names,
    number,
    one_of,
    optional,
    whole_number,
)
from seedcrawl.core.errors import SeedcrawlError

if TYPE_CHECKING:
    from seedcrawl.core.config.scope import Sites, UrlPatterns, Weights

METHODS = ("cover", "paper", "random")
SIGNALS = ("content", "url", "user", "time", "location")
POLICIES = ("freshness", "age", "uniform", "proportional")
FORMATS = ("html", "pdf", "text")
GENRES = ("article", "listing", "forum", "shop")

_PREFIX = "SEEDCRAWL_"
_LONGEST_SHOWN = 200
_MIB = 1024 * 1024
_MAX_BODY_SIZE = 10 * _MIB

_SEEDING_COMMANDS = "crawl seeds scout compare"
_REDIS_COMMANDS = (
    "pause resume stop "
    "crawl refresh serve report status why check retry review reclassify forget add load"
)


@dataclass(frozen=True, kw_only=True)
class CrawlOptions:
    """The settings that are attributes of ``Config`` itself."""

    topic: str | None = setting(
        "SEEDCRAWL_TOPIC",
        None,
        optional(values.text),
        "The topic, as a topic file, the name of a bundled topic, or plain words. With none, a "
        "collection keeps its topic, and in a new one every page is on topic.",
        Group.INPUT,
        flag=Flag("--topic TOPIC", f"{_SEEDING_COMMANDS} posts reclassify"),
        workers=Workers.SAME,
    )
    topic_language: str | None = setting(
        "SEEDCRAWL_TOPIC_LANGUAGE",
        None,
        optional(scope.language),
        "The language of the topic's words, as an ISO 639 code. It picks the model and "
        "Wikipedia's edition, and a collection keeps it with its topic.",
        Group.INPUT,
        unset="the topic file's `language`, or else detected",
        flag=Flag("--topic-language CODE", f"{_SEEDING_COMMANDS} posts topic reclassify"),
        workers=Workers.SAME,
    )
    posts: tuple[str, ...] = setting(
        "SEEDCRAWL_POSTS",
        None,
        values.paths,
        "Files, folders or globs of posts, among whose links seeds are chosen.",
        Group.INPUT,
        flag=Flag("--posts FILE", f"{_SEEDING_COMMANDS} topic", many=True),
    )
    sources: tuple[str, ...] = setting(
        "SEEDCRAWL_SOURCES",
        None,
        values.names,
        "Online sources of posts: `wikipedia[:LANG]`, `mastodon[:SERVER]`, `bluesky`, "
        "`searxng:URL` or a class of your own. A crawl given only a topic uses `wikipedia`.",
        Group.INPUT,
        flag=Flag("--source SPEC", f"{_SEEDING_COMMANDS} posts", many=True, python_name="sources"),
    )
    source_max_posts: int = setting(
        "SEEDCRAWL_SOURCE_MAX_POSTS",
        10_000,
        whole_number(1),
        "The most posts that are taken from each source.",
        Group.INPUT,
    )
    source_max_seconds: float = setting(
        "SEEDCRAWL_SOURCE_MAX_SECONDS",
        120,
        number(0.1),
        "The most seconds that are spent on each source.",
        Group.INPUT,
    )
    urls: Path | None = setting(
        "SEEDCRAWL_URLS",
        None,
        optional(values.path),
        "A file of URLs, all of which become seeds. They go ahead of discovered links.",
        Group.INPUT,
        flag=Flag("--urls FILE", "crawl scout compare"),
    )
    directory: Path | None = setting(
        "SEEDCRAWL_DIR",
        None,
        optional(values.path),
        "The collection's folder. Running again with the same folder resumes the crawl.",
        Group.INPUT,
        unset="`crawls/<topic>`, or `crawls/all` without a topic",
        flag=Flag("--dir DIR", f"{_SEEDING_COMMANDS} demo add", python_name="directory"),
    )
    contact: str | None = setting(
        "SEEDCRAWL_CONTACT",
        None,
        optional(values.contact),
        "Your URL or email address, which is added to the User-Agent so that a site's owner can "
        "reach you. A crawl without one gives a warning, and one at `example.org`, `example.com` "
        "or `example.net` reaches nobody and counts as none.",
        Group.INPUT,
        flag=Flag("--contact TEXT", f"{_SEEDING_COMMANDS} refresh topic posts"),
        remembered=True,
    )
    agent_name: str | None = setting(
        "USER_AGENT",
        None,
        optional(values.header_text),
        "The User-Agent, to which the contact is added. The token that is looked for in "
        "robots.txt stays `seedcrawl`.",
        Group.INPUT,
        unset="`seedcrawl/<version>`",
        remembered=True,
    )
    random_seed: int | None = setting(
        "SEEDCRAWL_RANDOM_SEED",
        None,
        optional(whole_number(0)),
        "A number that makes random choices repeatable, so that the same input gives the same "
        "seeds.",
        Group.SEEDS,
        unset="one that is drawn and printed",
        flag=Flag("--random-seed N", _SEEDING_COMMANDS),
    )
    shared_rate: int = setting(
        "SEEDCRAWL_SHARED_RATE",
        10,
        whole_number(0),
        "How many requests the hosts of one site, or of one address, get together in each "
        "`DOWNLOAD_DELAY`. 0 lifts this limit.",
        Group.PACE,
        remembered=True,
    )
    max_concurrency: int = setting(
        "CONCURRENT_REQUESTS",
        64,
        whole_number(1),
        "The most requests in flight over all hosts. No more than three eighths of the process's "
        "limit on open files are used.",
        Group.PACE,
        remembered=True,
    )
    throttles: bool = setting(
        "AUTOTHROTTLE_ENABLED",
        False,
        values.flag,
        "Whether a host's delay grows with the time that it takes to answer.",
        Group.PACE,
        remembered=True,
        workers=Workers.SLOWER,
    )
    max_off_topic: int | None = setting(
        "SEEDCRAWL_MAX_OFF_TOPIC",
        None,
        optional(whole_number(0)),
        "How many off-topic pages in a row still have their links followed.",
        Group.LIMITS,
        unset="5 for the strategy `learning`, 2 for `fixed-depth`, and no limit for the others",
        remembered=True,
    )
    trap_patience: int = setting(
        "SEEDCRAWL_TRAP_PATIENCE",
        15,
        whole_number(0),
        "How many requests may bring nothing new before a family of URLs is suspected as a trap. "
        "0 turns the search for traps off.",
        Group.LIMITS,
        remembered=True,
    )
    dry_patience: int = setting(
        "SEEDCRAWL_DRY_PATIENCE",
        500,
        whole_number(0),
        "How many pages may bring next to nothing on topic before the crawl stops as dry. It looks "
        "for further seeds first. With 0 it does neither.",
        Group.LIMITS,
        remembered=True,
    )
    allowed_networks: tuple[IPv4Network | IPv6Network, ...] = setting(
        "SEEDCRAWL_ALLOW_NETWORKS",
        None,
        values.networks,
        "The networks that may be crawled although they are not public, in CIDR notation.",
        Group.LIMITS,
    )
    unverified_sites: Sites = setting(
        "SEEDCRAWL_UNVERIFIED_SITES",
        None,
        scope.sites,
        "The hosts, with their subdomains, whose TLS certificates are not checked.",
        Group.LIMITS,
    )
    site_headers: Mapping[str, Mapping[str, str]] = setting(
        "SEEDCRAWL_SITE_HEADERS",
        None,
        scope.site_headers,
        "Headers, cookies included, for sites that you have access to. They go to the named host "
        "and its subdomains, and to no other.",
        Group.LIMITS,
        secret=True,
    )
    extractor: str = setting(
        "SEEDCRAWL_EXTRACTOR",
        "fast",
        one_of(("fast", "thorough")),
        "How a page's main text is found. `thorough` asks trafilatura for a second opinion, and "
        "needs the extra `thorough`.",
        Group.READING,
        remembered=True,
    )
    processes: int | None = setting(
        "SEEDCRAWL_PROCESSES",
        None,
        optional(whole_number(0)),
        "The most processes that read and judge pages, for a crawl or for each Redis worker. With "
        "0 the crawler's own process does, without limits on a hostile page's time and memory.",
        Group.READING,
        unset="one for each core, up to 3 on Linux and 2 elsewhere. `--workers` shares the cores "
        "out, and any other Redis worker has 1",
    )
    max_decompressed_size: int | None = setting(
        "SEEDCRAWL_MAX_DECOMPRESSED_SIZE",
        None,
        optional(whole_number(1)),
        "The most bytes that a body may have once it is decompressed.",
        Group.READING,
        unset="the value of `DOWNLOAD_MAXSIZE`",
        remembered=True,
    )
    follow_sitemaps: bool = setting(
        "SEEDCRAWL_FOLLOW_SITEMAPS",
        True,
        values.flag,
        "Whether the sitemaps that robots.txt names are queued.",
        Group.READING,
        remembered=True,
    )
    follow_feeds: bool = setting(
        "SEEDCRAWL_FOLLOW_FEEDS",
        True,
        values.flag,
        "Whether the feeds that pages name are queued.",
        Group.READING,
        remembered=True,
    )
    strategy: str = setting(
        "SEEDCRAWL_STRATEGY",
        "learning",
        one_of(STRATEGIES),
        "The order in which links are followed: `learning`, `best-first`, `fixed-depth` or "
        "`breadth`.",
        Group.JUDGING,
        flag=Flag("--strategy NAME", "crawl compare"),
        remembered=True,
        workers=Workers.SAME,
    )
    balance: float = setting(
        "SEEDCRAWL_BALANCE",
        0.3,
        number(0, 1),
        "How far the strategy `learning` favours sub-topics that have few pages so far. With 0, "
        "only the share of on-topic pages counts.",
        Group.JUDGING,
        remembered=True,
    )
    discovers_subtopics: bool = setting(
        "SEEDCRAWL_DISCOVER_SUBTOPICS",
        True,
        values.flag,
        "Whether a topic without sub-topics is given some, from Wikipedia's outline or from "
        "clusters of the posts and the kept pages.",
        Group.JUDGING,
        remembered=True,
    )
    spam_filter: bool = setting(
        "SEEDCRAWL_SPAM_FILTER",
        True,
        values.flag,
        "Whether pages are checked for keyword stuffing, link farms and doorways.",
        Group.JUDGING,
        remembered=True,
    )
    cloaking_sample: float = setting(
        "SEEDCRAWL_CLOAKING_SAMPLE",
        0,
        number(0, 1),
        "The share of readable pages that are fetched again under a second User-Agent, to find "
        "sites that show crawlers something else.",
        Group.JUDGING,
        remembered=True,
    )
    model: str | None = setting(
        "SEEDCRAWL_MODEL",
        None,
        optional(values.text),
        "The model that judges pages, as a Hugging Face name or a folder, or `keywords` to use no "
        "model. A collection keeps the model that it was crawled with until a run names another.",
        Group.JUDGING,
        unset="`Xenova/all-MiniLM-L6-v2` for an English topic, and a multilingual model for others",
        flag=Flag("--model NAME", f"{_SEEDING_COMMANDS} demo topic review reclassify"),
        workers=Workers.SAME,
    )
    relevance_threshold: float = setting(
        "SEEDCRAWL_RELEVANCE_THRESHOLD",
        0.5,
        number(0, 1),
        "The relevance below which a page is off topic.",
        Group.JUDGING,
        remembered=True,
        workers=Workers.SAME,
    )
    duplicate_threshold: float = setting(
        "SEEDCRAWL_DUPLICATE_THRESHOLD",
        0.8,
        number(0.7, 1),
        "The similarity to a kept page from which a page counts as its duplicate.",
        Group.JUDGING,
        remembered=True,
        workers=Workers.SAME,
    )
    redis_url: str | None = setting(
        "REDIS_URL",
        None,
        optional(values.redis_url),
        "The Redis that the workers of a distributed crawl share, whose password may be given in "
        "the environment variable `REDISCLI_AUTH`. Setting it makes a crawl distributed, and "
        "`unix://` names a socket.",
        Group.WORKERS,
        flag=Flag("--redis URL", _REDIS_COMMANDS),
        secret=True,
    )
    metrics_port: int | None = setting(
        "SEEDCRAWL_METRICS_PORT",
        None,
        optional(whole_number(0)),
        "The port on which a crawl serves Prometheus metrics. With `--workers`, each worker takes "
        "the next port.",
        Group.METRICS,
    )
    metrics_host: str = setting(
        "SEEDCRAWL_METRICS_HOST",
        "127.0.0.1",
        values.text,
        "The address on which metrics are served.",
        Group.METRICS,
    )
    timeout: float = setting(
        "DOWNLOAD_TIMEOUT",
        30,
        number(0.1),
        "The most seconds that a whole response may take.",
        Group.SCRAPY,
        remembered=True,
    )
    dns_timeout: float = setting(
        "DNS_TIMEOUT",
        15,
        number(0.1),
        "The most seconds that looking up a host name may take.",
        Group.SCRAPY,
    )
    max_download_size: int = setting(
        "DOWNLOAD_MAXSIZE",
        _MAX_BODY_SIZE,
        whole_number(1),
        "The most bytes that a body may have as it is received. A URL that looks like a sitemap's "
        "may have `SEEDCRAWL_SITEMAP_MAX_SIZE`.",
        Group.SCRAPY,
        remembered=True,
    )
    retry_enabled: bool = setting(
        "RETRY_ENABLED",
        True,
        values.flag,
        "Whether a request is tried again after a timeout, a broken connection, or the status "
        "408, 429 or 5xx.",
        Group.SCRAPY,
        remembered=True,
    )
    retry_times: int = setting(
        "RETRY_TIMES",
        2,
        whole_number(0),
        "How many further tries a request gets after its first.",
        Group.SCRAPY,
        remembered=True,
    )
    max_redirects: int = setting(
        "REDIRECT_MAX_TIMES",
        10,
        whole_number(0),
        "The most redirects that are followed in a row.",
        Group.SCRAPY,
        remembered=True,
    )


@dataclass(frozen=True, kw_only=True)
class SeedOptions:
    """How many seeds to choose, and how. An empty set of signals joins no URLs."""

    count: int = setting(
        "SEEDCRAWL_SEED_COUNT",
        100,
        whole_number(1),
        "How many seeds to choose. Raising it later adds the difference.",
        Group.SEEDS,
        flag=Flag("-k --seed-count N", _SEEDING_COMMANDS),
    )
    method: str = setting(
        "SEEDCRAWL_SEED_METHOD",
        "cover",
        one_of(METHODS),
        "The method that chooses seeds: `cover`, `paper` or `random`.",
        Group.SEEDS,
        flag=Flag("--method NAME", "crawl seeds"),
    )
    signals: frozenset[str] = setting(
        "SEEDCRAWL_SEED_SIGNALS",
        ["content", "url", "user"],
        values.some_of(SIGNALS),
        "The signals by which two URLs count as similar: any of `content`, `url`, `user`, `time` "
        "and `location`, or `none`.",
        Group.SEEDS,
        flag=Flag("--signals LIST", "crawl seeds"),
    )
    threshold: float = setting(
        "SEEDCRAWL_SEED_THRESHOLD",
        0.2,
        number(0, 1),
        "The similarity, as a Jaccard index, from which two URLs are joined in the graph of "
        "candidates.",
        Group.SEEDS,
        flag=Flag("--threshold X", "crawl seeds"),
    )
    time_window: timedelta = setting(
        "SEEDCRAWL_SEED_TIME_WINDOW",
        600,
        values.seconds,
        "The seconds within which two posts count as close for the signal `time`.",
        Group.SEEDS,
    )
    max_candidates: int = setting(
        "SEEDCRAWL_MAX_CANDIDATES",
        10_000,
        whole_number(1),
        "The most URLs among which seeds are chosen.",
        Group.SEEDS,
    )
    random_seed: int = 0

    def __post_init__(self) -> None:
        if self.count < 1:
            raise SeedcrawlError(f"Can't choose {self.count} seeds. Ask for 1 or more.")
        if self.method not in METHODS:
            raise SeedcrawlError(
                f"There is no seed method {self.method!r}. Use one of {', '.join(METHODS)}."
            )
        if unknown := sorted(set(self.signals) - set(SIGNALS)):
            raise SeedcrawlError(
                f"There is no signal {unknown[0]!r}. Use any of {', '.join(SIGNALS)}, or none."
            )
        if not 0 <= self.threshold <= 1:
            raise SeedcrawlError(
                f"The threshold {self.threshold} is not a Jaccard index. Give one from 0 to 1."
            )
        if self.time_window < timedelta(0):
            raise SeedcrawlError("The time window is negative. Give 0 seconds or more.")
        if self.max_candidates < 1:
            raise SeedcrawlError(
                f"Can't choose among {self.max_candidates} candidates. Allow 1 or more."
            )

    def to_dict(self) -> dict[str, Any]:
        seconds = self.time_window.total_seconds()
        return asdict(self) | {"signals": sorted(self.signals), "time_window": seconds}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        signals, window = frozenset(data["signals"]), timedelta(seconds=data["time_window"])
        return cls(**{**data, "signals": signals, "time_window": window})


@dataclass(frozen=True, slots=True, kw_only=True)
class PaceOptions:
    """How fast one host is asked. ``core.pacing.Pacing`` applies it."""

    delay: float = setting(
        "DOWNLOAD_DELAY",
        1.0,
        number(0),
        "The fewest seconds from the end of a response to the next request to that host.",
        Group.PACE,
        flag=Flag("--delay SECONDS", f"{_SEEDING_COMMANDS} refresh"),
        remembered=True,
        workers=Workers.SLOWER,
    )
    jitter: float = setting(
        "DOWNLOAD_DELAY_JITTER",
        0.25,
        number(0),
        "The largest share of the delay that is added to it at random. Nothing is ever taken off.",
        Group.PACE,
        remembered=True,
    )
    host_delays: Mapping[str, float] = setting(
        "DOWNLOAD_SLOTS",
        {},
        values.host_delays,
        "The hosts that have a delay of their own.",
        Group.PACE,
        remembered=True,
        workers=Workers.SLOWER,
        quoted=False,
    )
    slots_without_delay: int = setting(
        "CONCURRENT_REQUESTS_PER_DOMAIN",
        8,
        whole_number(1),
        "The most requests in flight to a host that has no delay at all. Any other host gets one "
        "at a time.",
        Group.PACE,
        remembered=True,
    )
    patience: int = setting(
        "SEEDCRAWL_HOST_PATIENCE",
        8,
        whole_number(0),
        "How many URLs of a host may fail or be forbidden in a row before a URL that worked is "
        "asked for again, and the host is parked if that fails too. With 0, a failing host is "
        "never parked or slowed down.",
        Group.LIMITS,
        remembered=True,
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class ThrottleOptions:
    """Scrapy's AutoThrottle settings. ``core.pacing.Throttle`` applies them."""

    start_delay: float = setting(
        "AUTOTHROTTLE_START_DELAY",
        5.0,
        number(0),
        "The delay, in seconds, with which AutoThrottle starts on a host.",
        Group.PACE,
        remembered=True,
    )
    max_delay: float = setting(
        "AUTOTHROTTLE_MAX_DELAY",
        60.0,
        number(0),
        "The longest delay, in seconds, that AutoThrottle sets.",
        Group.PACE,
        remembered=True,
    )
    target_concurrency: float = setting(
        "AUTOTHROTTLE_TARGET_CONCURRENCY",
        1.0,
        number(0.01),
        "The number by which AutoThrottle divides a host's response time to get the delay that it "
        "aims for.",
        Group.PACE,
        remembered=True,
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """The limits that a frontier keeps. They are stored with a run, and workers share them.

    ``max_detour`` is how many off-topic pages in a row are passed through. ``shared_interval`` is
    the time between two requests to one site or one address.
    """

    max_pages: int = setting(
        "SEEDCRAWL_MAX_PAGES",
        10_000,
        whole_number(1),
        "The most pages that are fetched for the collection, over all runs and workers.",
        Group.LIMITS,
        flag=Flag("--max-pages N", "crawl resume refresh"),
        remembered=True,
        workers=Workers.FIRST,
    )
    max_depth: int = setting(
        "SEEDCRAWL_MAX_DEPTH",
        20,
        whole_number(0),
        "The most links that are followed from a seed. Links that only turn a page are not "
        "counted, and 0 fetches the seeds alone.",
        Group.LIMITS,
        flag=Flag("--max-depth N", "crawl"),
        remembered=True,
        workers=Workers.FIRST,
    )
    site_budget: int = setting(
        "SEEDCRAWL_SITE_BUDGET",
        1_000,
        whole_number(1),
        "The most pages that are fetched from one site.",
        Group.LIMITS,
        flag=Flag("--site-budget N", "crawl"),
        remembered=True,
        workers=Workers.FIRST,
    )
    max_wait: float = setting(
        "SEEDCRAWL_MAX_WAIT",
        120,
        number(1),
        "The most seconds that the crawl waits for a host. A host that asks for a longer wait is "
        "parked, and the run may end without it.",
        Group.LIMITS,
        remembered=True,
    )
    max_queue: int = setting(
        "SEEDCRAWL_MAX_QUEUE",
        1_000_000,
        whole_number(10),
        "The most links that wait in the queue. The least promising are put aside, and come back "
        "from their stored pages when the queue runs low. Seeds and retries are not counted.",
        Group.LIMITS,
        remembered=True,
        workers=Workers.FIRST,
    )
    max_detour: int = UNLIMITED
    shared_interval: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class ReadLimits:
    """How much of a response is read. ``max_size`` is in bytes once decompressed."""

    max_size: int = _MAX_BODY_SIZE
    max_nesting: int = setting(
        "SEEDCRAWL_MAX_NESTING",
        1_500,
        whole_number(10),
        "How deeply a page's elements may be nested. A deeper page is read without its structure.",
        Group.READING,
        remembered=True,
    )
    max_links: int = setting(
        "SEEDCRAWL_MAX_LINKS",
        10_000,
        whole_number(0),
        "The most links that are read from one page.",
        Group.READING,
        remembered=True,
    )
    max_text: int = setting(
        "SEEDCRAWL_MAX_TEXT",
        1_000_000,
        whole_number(1),
        "The most characters that are kept of one page.",
        Group.READING,
        remembered=True,
    )
    max_pdf_pages: int = setting(
        "SEEDCRAWL_MAX_PDF_PAGES",
        500,
        whole_number(1),
        "The most pages that are read of one PDF.",
        Group.READING,
        remembered=True,
    )
    max_seconds: float = setting(
        "SEEDCRAWL_MAX_READ_SECONDS",
        10,
        number(0.1),
        "The most seconds that reading one PDF or sitemap may take. Parsing HTML gets a tenth.",
        Group.READING,
        remembered=True,
    )
    max_sitemap_size: int = setting(
        "SEEDCRAWL_SITEMAP_MAX_SIZE",
        50 * _MIB,
        whole_number(1),
        "The most bytes that are read of one sitemap or feed.",
        Group.READING,
        remembered=True,
    )
    max_sitemap_urls: int = setting(
        "SEEDCRAWL_SITEMAP_MAX_URLS",
        50_000,
        whole_number(1),
        "The most URLs that are read from one sitemap or feed.",
        Group.READING,
        remembered=True,
    )
    max_url_length: int = setting(
        "URLLENGTH_LIMIT",
        2083,
        whole_number(1),
        "The most characters that a link may have. Longer links are dropped.",
        Group.SCRAPY,
        remembered=True,
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class RenderOptions:
    """How pages that need JavaScript are rendered in a browser."""

    enabled: bool | None = setting(
        "SEEDCRAWL_RENDER",
        None,
        optional(values.flag),
        "Whether pages that need JavaScript are rendered in Chromium. `True` makes it an error if "
        "Chromium or the extra `js` is missing, and `False` renders nothing.",
        Group.READING,
        unset="on if the extra `js` and Chromium are installed",
    )
    browser: str | None = setting(
        "SEEDCRAWL_BROWSER",
        None,
        optional(values.text),
        "The Chromium program to run.",
        Group.READING,
        unset="the one found on `PATH`",
    )
    sandbox: bool = setting(
        "SEEDCRAWL_BROWSER_SANDBOX",
        True,
        values.flag,
        "Whether Chromium runs only in its sandbox, so that no page is rendered where the system "
        "allows none. `False` runs the scripts of pages without it.",
        Group.READING,
    )
    seconds: float = setting(
        "SEEDCRAWL_RENDER_SECONDS",
        10,
        number(0.5),
        "The most seconds that one page's scripts may run.",
        Group.READING,
        remembered=True,
    )
    open_pages: int = setting(
        "SEEDCRAWL_RENDER_PAGES",
        2,
        whole_number(1),
        "The most pages that are open in the browser at once.",
        Group.READING,
    )
    max_requests: int = setting(
        "SEEDCRAWL_RENDER_MAX_REQUESTS",
        40,
        whole_number(0),
        "The most requests that are made for one page's scripts and data.",
        Group.READING,
        remembered=True,
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class AssetOptions:
    """Whether the files that pages need are fetched too, and how many."""

    enabled: bool = setting(
        "SEEDCRAWL_ASSETS",
        False,
        values.flag,
        "Also fetch the styles, scripts, fonts and images of kept pages, for an archive that "
        "replays. They may be on any host that is not denied or blocked, and count against no "
        "limit on pages.",
        Group.READING,
        flag=Flag("--assets", "crawl refresh"),
        remembered=True,
    )
    per_page: int = setting(
        "SEEDCRAWL_MAX_ASSETS_PER_PAGE",
        500,
        whole_number(1),
        "The most assets that are fetched for one page, with those that its styles need.",
        Group.LIMITS,
        remembered=True,
    )
    max_size: int = setting(
        "SEEDCRAWL_MAX_ASSET_SIZE",
        10 * 2**20,
        whole_number(1),
        "The most bytes that an asset may have, as received and decompressed.",
        Group.LIMITS,
        remembered=True,
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class RefreshOptions:
    """How stored pages are revisited."""

    budget: float | None = setting(
        "SEEDCRAWL_REFRESH_BUDGET",
        None,
        optional(number(0.01)),
        "How many visits a refresh makes in a day.",
        Group.REFRESHING,
        unset="a seventh of the kept pages, and at least 24",
        flag=Flag("--budget N", "refresh"),
        remembered=True,
    )
    policy: str = setting(
        "SEEDCRAWL_REFRESH_POLICY",
        "freshness",
        one_of(POLICIES),
        "How visits are shared among pages: `freshness`, `age`, `uniform` or `proportional`.",
        Group.REFRESHING,
        flag=Flag("--policy NAME", "refresh"),
        remembered=True,
    )
    everything: bool = setting(
        "SEEDCRAWL_REFRESH_ALL",
        False,
        values.flag,
        "Revisit every page, whatever the budget.",
        Group.REFRESHING,
        flag=Flag("--all", "refresh", python_name="all_pages"),
    )
    follow: bool = setting(
        "SEEDCRAWL_REFRESH_FOLLOW",
        False,
        values.flag,
        "Keep refreshing until stopped, and fetch new pages as well.",
        Group.REFRESHING,
        flag=Flag("--follow", "refresh"),
    )
    new_share: float = setting(
        "SEEDCRAWL_REFRESH_NEW_SHARE",
        0.5,
        number(0, 1),
        "The share of the budget that new pages get in a refresh with `--follow`.",
        Group.REFRESHING,
        remembered=True,
    )
    min_interval: float = setting(
        "SEEDCRAWL_REFRESH_MIN_INTERVAL",
        900,
        number(0),
        "The fewest seconds between two planned visits to a page.",
        Group.REFRESHING,
        remembered=True,
    )
    versions: int = setting(
        "SEEDCRAWL_KEEP_VERSIONS",
        10,
        whole_number(0),
        "How many earlier versions of a page are kept.",
        Group.REFRESHING,
        remembered=True,
    )
    keep_forbidden: bool = setting(
        "SEEDCRAWL_KEEP_FORBIDDEN",
        False,
        values.flag,
        "Whether a page that its site now forbids stays in search and exports.",
        Group.REFRESHING,
        remembered=True,
    )
    gone_after_visits: int = setting(
        "SEEDCRAWL_GONE_AFTER_VISITS",
        2,
        whole_number(2),
        "How many answers with the status 404 make a page `gone`.",
        Group.REFRESHING,
        remembered=True,
    )
    gone_after_seconds: float = setting(
        "SEEDCRAWL_GONE_AFTER_SECONDS",
        86_400,
        number(0),
        "The fewest seconds from the first to the last of the 404 answers that make a page `gone`.",
        Group.REFRESHING,
        remembered=True,
    )


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Which URLs are requested, and which pages count. An empty list restricts nothing."""

    allowed_sites: Sites = setting(
        "SEEDCRAWL_ALLOW_SITES",
        None,
        scope.sites,
        "The only hosts, with their subdomains, that are requested. An example is "
        "`example.org,docs.example.com`. With `SEEDCRAWL_ASSETS`, their pages' assets may be "
        "elsewhere.",
        Group.SCOPE,
        remembered=True,
        workers=Workers.SAME,
    )
    denied_sites: Sites = setting(
        "SEEDCRAWL_DENY_SITES",
        None,
        scope.sites,
        "The hosts, with their subdomains, that are never requested.",
        Group.SCOPE,
        remembered=True,
        workers=Workers.SAME,
    )
    allowed_urls: UrlPatterns = setting(
        "SEEDCRAWL_ALLOW_URLS",
        None,
        scope.url_patterns,
        "Globs and regular expressions, of which a URL must match one to be requested. An example "
        "is `/docs/*,re:[?&]sort=`. A kept page's assets need not match.",
        Group.SCOPE,
        remembered=True,
        workers=Workers.SAME,
    )
    denied_urls: UrlPatterns = setting(
        "SEEDCRAWL_DENY_URLS",
        None,
        scope.url_patterns,
        "Globs and regular expressions for URLs that are never requested.",
        Group.SCOPE,
        remembered=True,
        workers=Workers.SAME,
    )
    languages: Weights = setting(
        "SEEDCRAWL_LANGUAGES",
        None,
        scope.languages,
        "The languages to keep, as ISO 639 codes that may have weights. Examples are `de,fr` and "
        "`de=1,en=0.6`.",
        Group.SCOPE,
        remembered=True,
        workers=Workers.SAME,
    )
    locations: Weights = setting(
        "SEEDCRAWL_LOCATIONS",
        None,
        scope.locations,
        "The countries to keep, as ISO 3166 codes that may have weights. An example is "
        "`at,ch,unknown=0`.",
        Group.SCOPE,
        remembered=True,
        workers=Workers.SAME,
    )
    formats: Weights = setting(
        "SEEDCRAWL_FORMATS",
        None,
        scope.weighted(FORMATS),
        "The formats to keep, which may have weights: `html`, `pdf` or `text`.",
        Group.SCOPE,
        remembered=True,
        workers=Workers.SAME,
    )
    genres: Weights = setting(
        "SEEDCRAWL_GENRES",
        None,
        scope.weighted(GENRES),
        "The kinds of page to keep, which may have weights: `article`, `listing`, `forum` or "
        "`shop`. An example is `article,forum=0.7`.",
        Group.SCOPE,
        remembered=True,
        workers=Workers.SAME,
    )

    @property
    def weighs_pages(self) -> bool:
        return bool(self.languages or self.locations or self.formats or self.genres)

    def refusal(self, url: str, *, is_asset: bool = False) -> str | None:
        """Returns why the URL may not be requested, or None if it may."""
        if self.denied_sites and (site := self.denied_sites.match(url)):
            return f"SEEDCRAWL_DENY_SITES has {site}"
        if self.denied_urls and (pattern := self.denied_urls.match(url)):
            return f"SEEDCRAWL_DENY_URLS has {pattern}"
        if is_asset:
            return None
        if self.allowed_sites and not self.allowed_sites.match(url):
            return "its host is not in SEEDCRAWL_ALLOW_SITES"
        if self.allowed_urls and not self.allowed_urls.match(url):
            return "it matches nothing in SEEDCRAWL_ALLOW_URLS"
        return None


@dataclass(frozen=True, slots=True, kw_only=True)
class RedisOptions:
    """How a worker takes part in a distributed crawl. ``url`` may hold a password."""

    url: str = field(repr=False)
    name: str = setting(
        "SEEDCRAWL_NAME",
        "seeds",
        values.text,
        "The crawl's name in Redis, with which all its keys begin.",
        Group.WORKERS,
        flag=Flag("--name NAME", _REDIS_COMMANDS),
    )
    params: Mapping[str, Any] = setting(
        "REDIS_PARAMS",
        None,
        values.table,
        "More options for the Redis client, as in scrapy-redis.",
        Group.WORKERS,
        secret=True,
    )
    lease_seconds: float = setting(
        "SEEDCRAWL_LEASE_SECONDS",
        30,
        number(1),
        "How many seconds a worker may be silent before its jobs pass to other workers.",
        Group.WORKERS,
    )
    waits_for_seeds: bool = setting(
        "SEEDCRAWL_WAIT_FOR_SEEDS",
        False,
        values.flag,
        "Whether a worker stays and waits for new seeds when the crawl is finished.",
        Group.WORKERS,
    )

    @property
    def address(self) -> str:
        """The URL without its user, password and options, for showing."""
        scheme, _, rest = self.url.partition("://")
        return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"

    @property
    def query(self) -> str:
        """The URL's options, such as its database and authority, without any password."""
        pairs = parse_qsl(urlsplit(self.url).query)
        return urlencode([(name, value) for name, value in pairs if "password" not in name])


@dataclass(frozen=True, slots=True, kw_only=True)
class ItemOptions:
    """The settings of the pipeline for the items of a user's own spider."""

    fields: Mapping[str, str | None] = setting(
        "SEEDCRAWL_ITEM_FIELDS",
        None,
        field_names,
        "Your items' names for the fields that are read and written.",
        Group.OWN_SPIDERS,
    )
    drop: bool = setting(
        "SEEDCRAWL_ITEM_DROP",
        True,
        values.flag,
        "Whether duplicate and off-topic items are dropped. `False` lets them pass, with the "
        "verdict added.",
        Group.OWN_SPIDERS,
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class ScrapyOptions:
    """Settings that Scrapy itself reads, declared here for their checks and defaults."""

    verifies_certificates: bool = setting(
        "DOWNLOAD_VERIFY_CERTIFICATES",
        True,
        values.flag,
        "Whether TLS certificates are checked. The system's authorities and certifi's are "
        "trusted, unless `SSL_CERT_FILE` or `SSL_CERT_DIR` names others.",
        Group.SCRAPY,
    )
    close_after_seconds: float = setting(
        "CLOSESPIDER_TIMEOUT",
        0,
        number(0),
        "The seconds after which this run ends. 0 sets no limit.",
        Group.SCRAPY,
    )
    close_after_items: int = setting(
        "CLOSESPIDER_ITEMCOUNT",
        0,
        whole_number(0),
        "The number of kept pages after which this run ends. 0 sets no limit.",
        Group.SCRAPY,
    )
    close_after_responses: int = setting(
        "CLOSESPIDER_PAGECOUNT",
        0,
        whole_number(0),
        "The number of responses after which this run ends. 0 sets no limit.",
        Group.SCRAPY,
    )
    close_after_errors: int = setting(
        "CLOSESPIDER_ERRORCOUNT",
        0,
        whole_number(0),
        "The number of errors in the spider after which this run ends. 0 sets no limit.",
        Group.SCRAPY,
    )
    log_level: object = setting(
        "LOG_LEVEL",
        "WARNING",
        values.log_level,
        "The lowest level of the messages that Scrapy logs. Progress and the summary are shown at "
        "any level.",
        Group.SCRAPY,
    )


SETTINGS = declared_settings()


def settings_with_flags(command: str) -> list[Setting]:
    """Returns the settings for which a command has a flag."""
    return [
        each for each in SETTINGS.values() if each.flag and command in each.flag.commands.split()
    ]


def check_settings(given: Mapping[str, object]) -> dict[str, Any]:
    """Returns the checked value of every setting, or raises an error that lists all mistakes."""
    problems = [problem for name in given if (problem := _misspelling(name))]
    checked = {}
    for name, declared in SETTINGS.items():
        value = given.get(name, declared.default)
        try:
            checked[name] = declared.read(value)
        except ValueError as expected:
            shown = f" is {_shortened(repr(value))}, but" if declared.quoted else ""
            problems.append(f"{name}{shown} must be {expected}.")
    if problems:
        raise SeedcrawlError("\n".join(problems))
    return checked


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."


def _misspelling(name: str) -> str | None:
    """Returns a message if the name looks like one of our settings but is none."""
    prefix, _, rest = name.upper().replace("-", "_").partition("_")
    if name in SETTINGS or not difflib.get_close_matches(prefix, [_PREFIX[:-1]], cutoff=0.8):
        return None
    ours = [known.removeprefix(_PREFIX) for known in SETTINGS if known.startswith(_PREFIX)]
    scrapys = [known for known in SETTINGS if known.endswith(f"_{rest}") or known == rest]
    close = [_PREFIX + known for known in difflib.get_close_matches(rest, ours, n=1)]
    if suggestions := scrapys or close:
        return f"There is no setting {name}. Did you mean {suggestions[0]}?"
    return f"There is no setting {name}. After {_PREFIX} may come: {', '.join(ours)}."

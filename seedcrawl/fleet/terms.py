"""What the workers of one crawl must agree on, and what a newcomer takes from the others."""

from dataclasses import asdict, replace
from typing import Any

from seedcrawl.config.config import Config
from seedcrawl.crawl.inputs import storable_scope
from seedcrawl.curation.judging import Judging
from seedcrawl.errors import SeedcrawlError
from seedcrawl.frontier.redis.crawl_record import RunTerms
from seedcrawl.strategies.choosing import steering_of
from seedcrawl.terminal import say
from seedcrawl.topics.topic import Topic

_SETTINGS = {
    "classifier": "SEEDCRAWL_MODEL",
    "strategy": "SEEDCRAWL_STRATEGY",
    "relevance_threshold": "SEEDCRAWL_RELEVANCE_THRESHOLD",
    "duplicate_threshold": "SEEDCRAWL_DUPLICATE_THRESHOLD",
}
_LIMITS = {
    "max_pages": "SEEDCRAWL_MAX_PAGES",
    "site_budget": "SEEDCRAWL_SITE_BUDGET",
    "max_depth": "SEEDCRAWL_MAX_DEPTH",
}


def terms_of(config: Config, judging: Judging) -> RunTerms:
    classifier = judging.classifier
    return RunTerms(
        terms={
            "topic": judging.topic and judging.topic.to_dict(),
            "classifier": classifier and classifier.name,
            "strategy": config.strategy,
            "relevance_threshold": config.relevance_threshold,
            "duplicate_threshold": config.duplicate_threshold,
        },
        defaults={"model": judging.model, "scope": storable_scope(config)},
        limits=config.limits,
        steering=steering_of(config.strategy, has_topic=classifier is not None),
        delay=config.pacing.delay,
    )


def topic_of(run: RunTerms) -> Topic | None:
    stored = run.terms["topic"]
    return None if stored is None else Topic.from_dict(stored)


def with_defaults(config: Config, run: RunTerms, *, is_bare: bool) -> Config:
    """Every worker keeps the crawl's scope. One that names no input takes the rest as well."""
    config = config.with_scope_settings(run.defaults["scope"] | config.scope_settings)
    config = replace(config, model=config.model or run.defaults["model"])
    if not is_bare:
        return config
    shared: dict[str, Any] = {name: run.terms[name] for name in _SETTINGS if name != "classifier"}
    return replace(config, **shared)


def under_limits_of(config: Config, run: RunTerms, *, is_bare: bool) -> Config:
    """The run's limits hold for all its workers, and its delay is the least that any keeps."""
    ours, theirs = asdict(config.limits), asdict(run.limits)
    differences = [
        f"{_LIMITS[name]}={theirs[name]}" for name in _LIMITS if ours[name] != theirs[name]
    ]
    if config.pacing.delay < run.delay:
        differences.append(f"DOWNLOAD_DELAY={run.delay:g}")
    if differences and not is_bare:
        say(
            f"This worker joins a run that has {', '.join(differences)}, which holds for all. To "
            "change that, stop every worker first."
        )
    pacing = replace(config.pacing, delay=max(config.pacing.delay, run.delay))
    return replace(config, limits=run.limits, pacing=pacing)


def check_topic(name: str, ours: Topic | None, theirs: Topic | None) -> None:
    if (ours and ours.name.casefold()) != (theirs and theirs.name.casefold()):
        raise SeedcrawlError(
            f"The crawl {name!r} in Redis is {_about(theirs)}, and this one is {_about(ours)}. "
            "Give it the same topic, or another SEEDCRAWL_NAME for a crawl of its own."
        )


def check_terms(name: str, ours: RunTerms, theirs: RunTerms) -> None:
    check_topic(name, topic_of(ours), topic_of(theirs))
    advice = "Give every worker the same, or stop them all and start again with the new one."
    if topic_of(ours) != topic_of(theirs):
        raise SeedcrawlError(
            f"The workers of the crawl {name!r} have other phrases or examples for their topic "
            f"than this one. {advice}"
        )
    for term, setting in _SETTINGS.items():
        if ours.terms[term] != theirs.terms[term]:
            raise SeedcrawlError(
                f"The workers of the crawl {name!r} go by {setting}={theirs.terms[term]}, and this "
                f"one by {ours.terms[term]}. {advice}"
            )


def _about(topic: Topic | None) -> str:
    return f"for the topic {topic.name!r}" if topic else "without a topic"

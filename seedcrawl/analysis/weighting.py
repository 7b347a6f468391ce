"""Weighs a page: its relevance, times a factor each for language, location, format and genre."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from seedcrawl.core.config.catalogue import Scope
from seedcrawl.core.config.scope import OTHER, UNKNOWN, Weights, country_code, language_code
from seedcrawl.core.page import Format, Page, ScopeFit, Status
from seedcrawl.core.urls import host_of, site_of
from seedcrawl.extract.metadata.genres import genre_of

_REGION_OF_LOCALE = re.compile(r"\b[a-z]{2,3}(?:[-_][a-z]{4})?[-_]([a-z]{2})\b")
# Sold to anyone for their spelling. Under a second level, as in com.co, they mean the country.
_VANITY_SUFFIXES = ("ai", "cc", "co", "fm", "gg", "io", "ly", "me", "sh", "to", "tv", "ws")
_OTHER_SUFFIXES = {
    "gov": "us",
    "mil": "us",
    "edu": "us",
    "xn--p1ai": "ru",
    "xn--j1amh": "ua",
    "xn--fiqs8s": "cn",
    "xn--fiqz9s": "cn",
    "xn--3e0b707e": "kr",
}


def locations_of(page: Page) -> list[str]:
    """Returns the countries that a page's host, headers and markup name, as lower-case codes."""
    names = [_suffix_country(host_of(page.url))]
    locales = page.fetch.header_values("content-language") if page.fetch else []
    if page.markup:
        meta = page.markup.meta
        names.append(meta.get("geo.region", "").strip().lower().partition("-")[0])
        locales += [page.markup.language_tag, meta.get("content-language", "")]
        locales.append(meta.get("og:locale", ""))
    names += _REGION_OF_LOCALE.findall(",".join(locales).lower())
    return list(dict.fromkeys(filter(None, map(country_code, names))))


def _suffix_country(host: str) -> str:
    labels = site_of(host).split(".")
    suffix = labels[-1]
    national = len(labels) > 2 and len(labels[-2]) <= 3
    if suffix in _VANITY_SUFFIXES and not national:
        return ""
    return _OTHER_SUFFIXES.get(suffix, suffix)


class _Factor(NamedTuple):
    """What one aspect of a page, such as its language, counts for."""

    aspect: str
    value: str
    weight: float

    def __str__(self) -> str:
        setting = f"SEEDCRAWL_{self.aspect.upper()}S"
        return f"its {self.aspect} is {self.value}, which counts {self.weight:g} in {setting}"


@dataclass(frozen=True)
class ScopeScreen:
    """Weighs pages by the crawl's scope, and rejects those that weigh too little."""

    scope: Scope
    threshold: float

    def __call__(self, page: Page) -> Page:
        page.weight, reason = self.weigh(page)
        if reason:
            page.subtopics = ()
            page.reject(Status.OFF_TOPIC, reason)
        return page

    def weigh(self, page: Page) -> tuple[float, str | None]:
        """Returns the page's weight, and the reason if that puts a kept page out of scope.

        It also notes in the page's examination how it fits, for judging it again.
        """
        fit = self.fit(page)
        if page.examination:
            page.examination = replace(page.examination, scope=fit)
        # A hub has a weight already, since its relevance is lowered.
        relevance = page.weight or (1.0 if page.relevance is None else page.relevance)
        reason = out_of_scope(relevance, fit, self.threshold) if page.kept else None
        return round(relevance * fit.share, 3), reason

    def fit(self, page: Page) -> ScopeFit:
        factors = list(self._factors(page))
        lowering = "; ".join(str(factor) for factor in factors if factor.weight < 1)
        return ScopeFit(math.prod(factor.weight for factor in factors), lowering)

    def _factors(self, page: Page) -> Iterator[_Factor]:
        aspects: dict[str, tuple[Weights, Callable[[], Sequence[str | None]]]] = {
            "language": (self.scope.languages, lambda: [language_code(page.language or "")]),
            "location": (self.scope.locations, lambda: locations_of(page)),
            "format": (self.scope.formats, lambda: [page.format or Format.HTML]),
            "genre": (
                self.scope.genres,
                lambda: [page.genre if page.markup else page.genre or genre_of(page)],
            ),
        }
        for aspect, (weights, find) in aspects.items():
            if weights:
                yield _factor(aspect, list(filter(None, find())), weights)


def out_of_scope(relevance: float, fit: ScopeFit, threshold: float) -> str | None:
    """Says why a page that is on topic weighs too little, if it does."""
    weight = round(relevance * fit.share, 3)
    # A factor of 0 excludes at any threshold.
    if fit.share < 1 and (weight < threshold or fit.share == 0):
        outcome = f"below {threshold:g}" if fit.share else "out of scope"
        return f"its weight of {weight:g} is {outcome}: {fit.lowering}"
    return None


def _factor(aspect: str, values: Sequence[str], weights: Weights) -> _Factor:
    """Returns the factor for the best of a page's values.

    A page with no value gets the highest weight, unless the user gave one for unknown values.
    """
    if not values:
        return _Factor(aspect, UNKNOWN, weights.get(UNKNOWN, max(weights.values())))
    other = weights.get(OTHER, 0.0)
    named = [value for value in values if value in weights] or values
    best = max(named, key=lambda value: weights.get(value, other))
    return _Factor(aspect, best, weights.get(best, other))

"""The scope that the settings describe."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from seedcrawl.scope.patterns import Sites, UrlPatterns

FORMATS = ("html", "pdf", "text")
GENRES = ("article", "listing", "forum", "shop")
OTHER = "other"
UNKNOWN = "unknown"

Weights = Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class Scope:
    """An empty list or table restricts nothing."""

    allowed_sites: Sites = field(default_factory=Sites)
    denied_sites: Sites = field(default_factory=Sites)
    allowed_urls: UrlPatterns = field(default_factory=UrlPatterns)
    denied_urls: UrlPatterns = field(default_factory=UrlPatterns)
    languages: Weights = field(default_factory=dict)
    locations: Weights = field(default_factory=dict)
    formats: Weights = field(default_factory=dict)
    genres: Weights = field(default_factory=dict)

    @property
    def weighs_pages(self) -> bool:
        return bool(self.languages or self.locations or self.formats or self.genres)

    def refusal(self, url: str) -> str | None:
        """Why this URL may not be requested, if it may not."""
        if self.denied_sites and (site := self.denied_sites.match(url)):
            return f"SEEDCRAWL_DENY_SITES has {site}"
        if self.denied_urls and (pattern := self.denied_urls.match(url)):
            return f"SEEDCRAWL_DENY_URLS has {pattern}"
        if self.allowed_sites and not self.allowed_sites.match(url):
            return "its host is not in SEEDCRAWL_ALLOW_SITES"
        if self.allowed_urls and not self.allowed_urls.match(url):
            return "it matches nothing in SEEDCRAWL_ALLOW_URLS"
        return None

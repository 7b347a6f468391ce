"""The entries of an XML sitemap, a sitemap index, or an RSS or Atom feed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from seedcrawl.listings.listing import Entry
from seedcrawl.listings.tags import Tag, attributes_of, tags_in, unescape
from seedcrawl.pages.page import SITEMAP_REL, Format
from seedcrawl.urls import web_url

_ENTRIES = {Format.SITEMAP: ("url", "sitemap", "loc"), Format.FEED: ("item", "entry")}
_ROOTS = ("urlset", "sitemapindex", "rss", "rdf", "feed")
_CONTAINERS = (*_ROOTS, "channel")
# Each field's sources, the best first.
_DATES = (
    *("lastmod", "updated", "atom:updated", "a10:updated", "modified", "dcterms:modified"),
    *("pubdate", "published", "dc:date", "issued", "news:publication_date"),
)
_TITLES = ("title", "news:title", "dc:title")
_ADDRESSES = ("feedburner:origlink", "loc", "link", "href", "other href")
_IDENTIFIERS = ("guid", "about", "id", "own text")
_CHILDREN = frozenset((*_DATES, *_TITLES, *_ADDRESSES, *_IDENTIFIERS, "atom:link", "a10:link"))
_MAX_DEPTH = 64
_MAX_FIELD = 256 * 1024


@dataclass(slots=True)
class _OpenEntry:
    name: str
    base: str
    prefix: str
    rel: str
    fields: dict[str, str] = field(default_factory=dict)
    inside: list[str] = field(default_factory=list)
    reading: tuple[str, int, str] | None = None
    """The field whose element is open: its key, its depth and its text so far."""

    def start(self, name: str, tag: Tag) -> None:
        _, _, attributes, text, closed, tail = tag
        if self.reading and self.reading[0] not in _TITLES:
            # Only a title has elements in it, so this field's end tag was forgotten.
            self.end(self.inside[-1], "")
        whole = bool(closed) or attributes.endswith("/")
        if self.reading:
            self._more(text + tail)
        elif key := self._key(name):
            named = attributes_of(attributes) if attributes else {}
            if "href" in named:
                self._note_link(named)
                return
            if key not in self.fields and named.get("ispermalink", "").lower() != "false":
                if not whole:
                    self.reading = key, len(self.inside), text
                elif closed and (text := text.strip()):
                    self.fields[key] = text
        if not whole and len(self.inside) < _MAX_DEPTH:
            self.inside.append(name)

    def end(self, name: str, text: str) -> None:
        if name in self.inside:
            while self.inside.pop() != name:
                pass
        if self.reading and len(self.inside) <= self.reading[1]:
            self.finish_field()
        self._more(text)

    def finish_field(self) -> None:
        if self.reading and (text := self.reading[2].strip()):
            self.fields[self.reading[0]] = text
        self.reading = None

    def entry(self) -> Entry:
        reference = self._first(_ADDRESSES)
        if not reference:
            identifiers = (self.fields.get(key, "") for key in _IDENTIFIERS)
            reference = next((one for one in identifiers if one.startswith("http")), "")
        title, date = self._first(_TITLES), self._first(_DATES)
        return Entry(unescape(reference), self.base, title, date, self.rel)

    def _more(self, text: str) -> None:
        if self.reading and len(self.reading[2]) < _MAX_FIELD:
            self.reading = self.reading[0], self.reading[1], self.reading[2] + text

    def _first(self, keys: tuple[str, ...]) -> str:
        for key in keys:
            if key in self.fields:
                return self.fields[key]
        return ""

    def _key(self, name: str) -> str | None:
        """Only an entry's own children speak for it, not those of its image or its source."""
        if not self.inside:
            key = name.removeprefix(self.prefix)
            return key if key in _CHILDREN else None
        if self.inside[-1].rpartition(":")[2] == "news":
            return f"news:{name.rpartition(':')[2]}"
        return None

    def _note_link(self, attributes: dict[str, str]) -> None:
        """Of Atom's alternate links, the first that is a web page wins, or else the first."""
        if attributes.get("rel", "alternate").lower() == "alternate":
            href = attributes["href"].strip()
            if "xml:base" in attributes:
                href = web_url(href, _based(attributes, self.base)) or href
            is_page = "html" in attributes.get("type", "html").lower()
            self.fields.setdefault("href" if is_page else "other href", href)


class XmlEntries:
    """Iterate once. Afterwards ``complete`` says whether the root element was closed."""

    def __init__(self, pieces: Iterable[str], url: str, listing_format: Format) -> None:
        self.complete = False
        self._tags = tags_in(pieces)
        self._base = url
        self._names = _ENTRIES[listing_format]
        self._prefix = ""
        self._is_index = False

    def __iter__(self) -> Iterator[Entry]:
        current: _OpenEntry | None = None
        for tag in self._tags:
            slash, name, attributes, text, closed, _ = tag
            name = name.lower()
            if current and self._ends(current, slash, name):
                current.finish_field()
                yield current.entry()
                current = None
            if current is None:
                current = self._outside(tag, name)
                if current and (closed or attributes.endswith("/")):
                    yield current.entry()
                    current = None
            elif slash:
                current.end(name, text)
            else:
                current.start(name, tag)
        # Of an entry that broke off, only the fields that were closed can be trusted.
        if current and not current.fields.keys().isdisjoint(_ADDRESSES):
            yield current.entry()

    def _ends(self, entry: _OpenEntry, slash: str, name: str) -> bool:
        """The next entry, or the end of the file, also ends one that was left open."""
        if name == entry.name:
            return name not in entry.inside if slash else not entry.inside
        return bool(slash) and name in _CONTAINERS

    def _outside(self, tag: Tag, name: str) -> _OpenEntry | None:
        slash, _, written, text, closed, _ = tag
        prefix, colon, local = name.rpartition(":")
        if local in _ROOTS:
            self.complete = bool(slash or closed) or written.endswith("/")
        if slash or (local not in self._names and local not in _CONTAINERS):
            return None
        attributes = attributes_of(written) if written else {}
        if local in _CONTAINERS:
            self._base = _based(attributes, self._base)
            self._prefix, self._is_index = prefix + colon, local == "sitemapindex"
            return None
        if prefix and prefix + colon != self._prefix:
            return None
        rel = SITEMAP_REL if self._is_index or local == "sitemap" else ""
        entry = _OpenEntry(name, _based(attributes, self._base), prefix + colon, rel)
        entry.fields = {"own text": text.strip(), "about": attributes.get("rdf:about", "")}
        return entry


def _based(attributes: dict[str, str], base: str) -> str:
    written = attributes.get("xml:base")
    return (written and web_url(unescape(written), base)) or base

"""Reads what a page states in JSON-LD, and the schema.org types that it names."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from html import unescape
from itertools import islice
from typing import Any

from selectolax.lexbor import LexborHTMLParser

Thing = dict[str, Any]

_SCRIPTS = 'script[type="application/ld+json"]'
_MOST_SCRIPTS = 30
_MOST_JSON = 400_000
_MOST_THINGS = 200
_LONGEST_VALUE = 5000
_PUBLISHED = re.compile(r'"datePublished" ?: ?"([^"]{8,40})"')
_ENTITY = re.compile(r"&#?\w{1,12};")
_SITE_TYPES = frozenset(("WebSite", "Organization", "NewsMediaOrganization", "Corporation"))
_PART_TYPES = frozenset(
    ("Comment", "Answer", "ImageObject", "VideoObject", "Movie", "Book", "Person", "Event")
)

_JSON_TYPE = re.compile(r'"@type"\s*:\s*(\[[^\]]{0,200}\]|"[^"]{0,200}")')
_TYPE_NAME = re.compile(r"[A-Z][A-Za-z]+")


class LinkedData:
    """The things at the top of a page's JSON-LD, in its graph, and named as a main entity."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self._scripts = [script.text() for script in tree.css(_SCRIPTS)]
        self.things = list(islice(_things(self._scripts), _MOST_THINGS))
        self._typed = [(thing, _types_of(thing)) for thing in self.things]
        self._by_id = {it["@id"]: it for it in self.things if isinstance(it.get("@id"), str)}

    def types(self) -> set[str]:
        """Returns the types of the page's things, without those that are nested in them."""
        return {name for _, types in self._typed for name in types}

    def all_types(self) -> set[str]:
        """Returns the types at any depth, such as that of a product's offer."""
        return type_names(name for script in self._scripts for name in _JSON_TYPE.findall(script))

    @cached_property
    def about_the_page(self) -> list[Thing]:
        """The things that may be the page itself, articles first."""
        others = _SITE_TYPES | _PART_TYPES
        # Beside a product, a review is a customer's.
        if "Product" in self.types():
            others |= {"Review"}
        things = [thing for thing, types in self._typed if not types & others]
        return sorted(things, key=lambda thing: "headline" not in thing)

    def texts(self, key: str) -> list[str]:
        """The page's values for a property."""
        return [text for thing in self.about_the_page if (text := _text(thing.get(key)))]

    def names(self, value: Any) -> list[str]:
        """The names in a value, which may be text, a thing, a reference to one, or a list."""
        names = []
        for item in _listed(value):
            if isinstance(item, dict):
                known = self._by_id.get(_text(item.get("@id")), {})
                names.append(_text(item.get("name") or known.get("name")))
            else:
                names.append(_text(item))
        return list(filter(None, names))

    def site_names(self) -> list[str]:
        sites = [thing for thing, types in self._typed if types & _SITE_TYPES]
        return self.names(sites + [thing.get("publisher") for thing in self.about_the_page[:2]])

    def people(self) -> list[str]:
        """Returns the names of the things and authors that are declared as persons."""
        authors = _objects([thing.get("author") for thing in self.things])
        return self.names([it for it in self.things + authors if "Person" in _types_of(it)])


def type_names(values: Iterable[str]) -> set[str]:
    """Returns the schema.org types in values that may be names, URLs or lists."""
    return set(_TYPE_NAME.findall(" ".join(values)))


def plain_text(value: str) -> str:
    """A value on one line, without the entities that templates leave by escaping it twice."""
    return " ".join(_ENTITY.sub(lambda found: unescape(found[0]), value).split())


def _types_of(thing: Thing) -> set[str]:
    return {_text(name).rpartition("/")[2] for name in _listed(thing.get("@type"))}


def _things(scripts: list[str]) -> Iterator[Thing]:
    room = _MOST_JSON
    for text in scripts[:_MOST_SCRIPTS]:
        if len(text) > room:
            continue
        room -= len(text)
        try:
            data = json.loads(text, strict=False)
        except (ValueError, RecursionError):
            # Templates leave stray commas and quotes, which do a date no harm.
            data = [{"datePublished": day} for day in _PUBLISHED.findall(text)]
        for top in _objects(data):
            for thing in (top, *_objects(top.get("@graph"))):
                yield thing
                yield from _objects(thing.get("mainEntity"))[:1]


def _listed(value: Any) -> list[Any]:
    return value[:_MOST_THINGS] if isinstance(value, list) else [value]


def _objects(value: Any) -> list[Thing]:
    return [item for item in _listed(value) if isinstance(item, dict)]


def _text(value: Any) -> str:
    """Returns a value as plain text, or an empty string if it is no text."""
    if not isinstance(value, str):
        return ""
    # JSON can spell half of a surrogate pair, which no database takes.
    return plain_text(value[:_LONGEST_VALUE].encode(errors="ignore").decode())

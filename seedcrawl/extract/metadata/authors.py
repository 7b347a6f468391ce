"""Finds who wrote an HTML page."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from seedcrawl.extract.markup import Markup, ancestors, labels, shown_text
from seedcrawl.extract.metadata.dates import dates_in
from seedcrawl.extract.metadata.headline import SiteNames, Snippet
from seedcrawl.extract.metadata.json_ld import plain_text

_META = ("author", "article:author", "parsely-author", "sailthru.author", "dc.creator", "byl")
_MARKED = '[itemprop~="author"], a[rel~="author"], a[href*="/author/"], .author-name, .post-author'
_MOST_MARKED = 10
_MOST_AUTHORS = 20
_LONGEST_NAME = 80
_MOST_WORDS = 8
_BY = (
    r"(?:(?:written|authored|posted|published|story|words|text|article|started) )?by\b:?|authors?:"
    r"|(?:von|par|por|door|autor|auteur|autore|автор)\b:?|(?:作者|著者|文|text|текст)[:：]"
)
_INTRODUCTION = re.compile(rf"^(?:{_BY}) ?", re.IGNORECASE)
_AFTER_A_NAME = re.compile(
    r" ?[|•·»]| [-–—/] | (?:on|in|updated|published|posted)\b", re.IGNORECASE
)
_NO_NAME = re.compile(
    r"(?:site ?|web ?|super ?)?(?:admin\w*|master)|user|root|guest|anonymous|unknown|none|null"
    r"|undefined|default|test|(?:about )?(?:the )?authors?|editor|staff|team|name|by|and|follow"
    r"|share|posted|written|published|sponsored|.* (?:by|from|admin)|(?:sign|log) ?(?:in|up).*"
    r"|\w+\.\w+\.[\w.]+|.*(?://|www\.|\w@\w|[{}<>]|\.(?:com|org|net)\b).*",
    re.IGNORECASE,
)
_AUTHOR_LABEL = re.compile(r"author(?!it|iz)|byline|username|\bwriter")
_ANOTHER_PART = re.compile(r"comment|review|related|testimonial")
_OTHER_LABEL = re.compile(r"date|time|bio\b|title|role|job|position|avatar|desc|categor")
_PROFILE = re.compile(
    r"/(?:authors?|contributors?|members|users?|u)/(?!sign|log|regist|join|new|pass).|[?&]author="
)


def find_author(markup: Markup, site: SiteNames, byline: list[Snippet]) -> str | None:
    """Returns the names from the most trusted place that has any, separated by commas."""
    # A personal site goes by its owner's full name.
    people = {name for name in markup.linked_data.people() if " " in name}
    for candidates in _candidates(markup, byline):
        found = filter(None, map(_as_name, islice(candidates, _MOST_AUTHORS)))
        if names := [name for name in found if name in people or name not in site]:
            return ", ".join(dict.fromkeys(names))
    return None


def _as_name(text: str) -> str | None:
    """A name without the words around it, or None for an account, an address or a sentence."""
    name = _INTRODUCTION.sub("", plain_text(text[: 4 * _LONGEST_NAME]))
    name = name[: next((start for start, _, _ in dates_in(name)), None)]
    name = _AFTER_A_NAME.split(name, 1)[0].strip(" ,;:-–—@/／")
    is_short = 1 < len(name) <= _LONGEST_NAME and len(name.split()) <= _MOST_WORDS
    return (
        name if is_short and any(map(str.isalpha, name)) and not _NO_NAME.fullmatch(name) else None
    )


def _candidates(markup: Markup, byline: list[Snippet]) -> Iterator[Iterable[str]]:
    """Yields what each place in the page gives as its authors, the most trusted first."""
    data = markup.linked_data
    for thing in data.about_the_page[:_MOST_AUTHORS]:
        yield data.names(thing.get("author"))
    if "citation_author" in markup.meta:
        tags = markup.tree.css('meta[name="citation_author"]')
        yield (_given_name_first(tag.attrs.get("content") or "") for tag in tags)
    for name in _META:
        yield [markup.meta.get(name, "")]
    if markup.meta.get("twitter:label1") == "Written by":
        yield [markup.meta.get("twitter:data1", "")]
    yield from ([text] for text in _in_byline(byline))
    nodes = markup.tree.css(_MARKED)[:_MOST_MARKED]
    texts = (_name_in(node) for node in nodes if not _ANOTHER_PART.search(labels(node, 3)))
    # Several names, far from the headline, belong to the entries of a list.
    if len(names := set(filter(None, map(_as_name, texts)))) == 1:
        yield names


def _name_in(node: LexborNode) -> str:
    node = node.css_first('[itemprop~="name"]') or node
    return node.attrs.get("content") or shown_text(node)


def _given_name_first(name: str) -> str:
    family, _, given = name.partition(", ")
    return f"{given} {family}"


def _in_byline(snippets: list[Snippet]) -> Iterator[str]:
    introduced = False
    for snippet in snippets:
        introduction = _INTRODUCTION.match(snippet.text)
        rest = snippet.text[introduction.end() :] if introduction else snippet.text
        is_prose = rest[:1].islower() and " " in rest
        if rest and not is_prose and (introduction or introduced or _is_marked(snippet)):
            yield rest
        introduced = not rest or rest.lower() in ("author", "authors", "author(s)")


def _is_marked(snippet: Snippet) -> bool:
    element = snippet.element
    link = element if element.tag == "a" else next(ancestors(element), element)
    around = labels(element, 1)
    is_labelled = _AUTHOR_LABEL.search(around) and not _OTHER_LABEL.search(labels(element))
    is_profile = _PROFILE.search((link.attrs.get("href") or "")[:300])
    return bool(is_labelled or is_profile) and not _ANOTHER_PART.search(around)

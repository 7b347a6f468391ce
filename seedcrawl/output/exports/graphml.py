"""Writes the links between pages as GraphML."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from xml.sax.saxutils import escape, quoteattr

from seedcrawl.core.page import Outlink
from seedcrawl.core.terminal import printable
from seedcrawl.core.urls import host_of, site_of
from seedcrawl.output.exports.formats import Sink
from seedcrawl.output.exports.jsonl_csv import as_json, fit_for_xml
from seedcrawl.output.exports.selection import ExportedPages
from seedcrawl.storage.filters import Row
from seedcrawl.storage.pages import PageRecord

_TEXTS = ("url", "title", "status", "site", "subtopic", "language", "published", "duplicate_of")
_KEYS = {
    "node": {
        **dict.fromkeys(_TEXTS, "string"),
        "relevance": "double",
        "depth": "int",
        **dict.fromkeys(("author", "description", "genre"), "string"),
        "words": "int",
        **dict.fromkeys(("license", "opt_outs", "extra"), "string"),
    },
    "edge": {"anchor": "string", "rel": "string"},
}
_TARGETS_REMEMBERED = 50_000


def write_graphml(chosen: ExportedPages, sink: Sink) -> int:
    def line(text: str) -> None:
        sink.write(f"{printable(text) if sink.is_terminal else text}\n".encode())

    line('<?xml version="1.0" encoding="UTF-8"?>')
    line('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">')
    for element, keys in _KEYS.items():
        for name, kind in keys.items():
            line(f'<key id="{name}" for="{element}" attr.name="{name}" attr.type="{kind}"/>')
    line('<graph edgedefault="directed">')
    pages = 0
    for record in chosen.records():
        line(f"<node id={_quoted(record['url'])}>{_data('node', _node(record))}</node>")
        pages += 1
    target_of = lru_cache(_TARGETS_REMEMBERED)(partial(chosen.reached_from, or_original=True))
    for row in chosen.rows():
        if row.chosen:
            for edge in _edges(chosen, row, target_of):
                line(edge)
    line("</graph>\n</graphml>")
    return pages


def _node(record: PageRecord) -> Mapping[str, object]:
    site, subtopic = site_of(host_of(record["url"])), next(iter(record["subtopics"]), None)
    extra = as_json(record["extra"]) if record["extra"] else None
    opt_outs = " ".join(record["opt_outs"])
    return {**record, "site": site, "subtopic": subtopic, "opt_outs": opt_outs, "extra": extra}


def _edges(
    chosen: ExportedPages, row: Row, target_of: Callable[[str], str | None]
) -> Iterator[str]:
    """Yields one edge for each other page that this one leads to, from its first link there."""
    links = chosen.links(row)
    if row.redirects_to:
        links.insert(0, Outlink(row.redirects_to, rel="redirect"))
    source, reached = _quoted(chosen.shown_url(row.url)), {row.url}
    for link in links:
        if (target := target_of(link.url)) and target not in reached:
            reached.add(target)
            data = _data("edge", link._asdict())
            yield f"<edge source={source} target={_quoted(chosen.shown_url(target))}>{data}</edge>"


def _data(element: str, values: Mapping[str, object]) -> str:
    return "".join(
        f'<data key="{name}">{_text(values[name])}</data>'
        for name in _KEYS[element]
        if values[name] not in (None, "")
    )


def _text(value: object) -> str:
    # A parser would turn a bare carriage return into a line feed.
    return escape(fit_for_xml(str(value)), {"\r": "&#13;"})


def _quoted(text: str) -> str:
    return quoteattr(fit_for_xml(text))

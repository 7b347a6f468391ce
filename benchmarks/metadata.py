"""How well, and at what cost, the page reader finds titles, dates, authors, genres and languages.

python benchmarks/metadata.py FOLDER [--manuals FOLDER]

The first folder has wcxb.jsonl.xz, the development set of
github.com/Murrough-Foley/web-content-extraction-benchmark. The rules were written on the sites
whose host has an even CRC-32, so the others are reported apart. Titles and authors are compared as
sequences of lower-case words. trafilatura takes its dates from htmldate.

The second has Debian's documentation packages unpacked, each in a folder of its name.
"""

import argparse
import json
import lzma
import re
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import htmldate
import trafilatura

from seedcrawl.core.config.catalogue import ReadLimits
from seedcrawl.core.page import Page
from seedcrawl.core.urls import web_url
from seedcrawl.extract.document import Document
from seedcrawl.extract.html import read_html, read_metadata
from seedcrawl.extract.metadata.genres import genre_of
from seedcrawl.extract.metadata.json_ld import LinkedData
from seedcrawl.extract.metadata.language import language_of

_NO_URL = "http://page.test/"
_GENRES = {
    "article": ["article"],
    "documentation": ["article"],
    "service": ["article"],
    "forum": ["forum"],
    "product": ["shop"],
    "collection": ["shop", "listing"],
    "listing": ["listing"],
}
_PARAGRAPH = 80
_SHORT = 600

Outcomes = defaultdict[str, list[float]]


def words(text: str | None) -> list[str]:
    return re.findall(r"\w+", (text or "").lower())


def score(outcomes: Outcomes, gold: dict[str, Any], **found: str | None) -> None:
    for field, value in found.items():
        if gold[field]:
            outcomes[f"{field} right"].append(words(value) == words(gold[field]))
        else:
            outcomes[f"{field} given, gold has none"].append(bool(value))


def score_ours(outcomes: Outcomes, gold: dict[str, Any], url: str) -> None:
    document = read_html(gold["html"].encode(errors="replace"), url, ReadLimits())
    assert document.markup is not None
    page = Page(url=url, job_id=0, text=document.text, links=document.links, parsed=document.markup)
    start = time.process_time()
    LinkedData(document.markup.tree)
    page.title, page.author, _, page.published = read_metadata(document.markup, url)
    genre = genre_of(page)
    language_of(page.text, document.language)
    outcomes["ms a page"].append(1000 * (time.process_time() - start))
    score(outcomes, gold, title=page.title, published=page.published, author=page.author)
    for name in ("genre right", f"genre right: {gold['page_type']}"):
        outcomes[name].append(genre in _GENRES[gold["page_type"]])


def score_others(theirs: Outcomes, careful: Outcomes, gold: dict[str, Any], url: str) -> None:
    """Their parse is left out of the time, as ours is."""
    tree = trafilatura.load_html(gold["html"])
    start = time.process_time()
    found = trafilatura.extract_metadata(gold["html"] if tree is None else tree, url)
    theirs["ms a page"].append(1000 * (time.process_time() - start))
    score(theirs, gold, title=found.title, published=found.date, author=found.author)
    day = htmldate.find_date(gold["html"], url=url, original_date=True, extensive_search=False)
    score(careful, gold, published=day)


def report_fields(folder: Path) -> None:
    readers = ("seedcrawl", "trafilatura", "htmldate, not extensive")
    halves: dict[str, list[Outcomes]] = {
        half: [defaultdict(list) for _ in readers] for half in ("held out", "developed on")
    }
    language_of("Ce texte charge le détecteur, dont le chargement ne compte pas dans le temps.")
    with lzma.open(folder / "wcxb.jsonl.xz", "rt", encoding="utf-8") as lines:
        for gold in map(json.loads, lines):
            is_odd = zlib.crc32((urlsplit(gold["url"]).hostname or "").encode()) % 2
            ours, theirs, careful = halves["held out" if is_odd else "developed on"]
            url = web_url(gold["url"]) or _NO_URL
            score_ours(ours, gold, url)
            score_others(theirs, careful, gold, url)
    for half, columns in halves.items():
        print(f"\n{half:34}{'pages':>6}", *(f"{name:>12}" for name in readers))
        for name, values in sorted(columns[0].items()):
            cells = (_mean(column.get(name), is_share=name != "ms a page") for column in columns)
            print(f"{name:34}{len(values):6}", *(f"{cell:>12}" for cell in cells))


def _mean(values: list[float] | None, *, is_share: bool = True) -> str:
    return format(sum(values) / len(values), ".1%" if is_share else ".1f") if values else ""


def _read(path: Path) -> Document:
    return read_html(path.read_bytes(), _NO_URL, ReadLimits())


def language_cases(manuals: Path) -> Iterator[tuple[str, str, str, str]]:
    """The kind of case, its text, the language it declares, and the one it is in."""
    english = next((manuals / "debian-handbook").rglob("en-US"))
    for original in sorted(english.glob("*.html")):
        known = set(_read(original).text.split("\n"))
        for path in sorted(english.parent.glob(f"*/{original.name}")):
            code, text = path.parent.name[:2], _read(path).text
            paragraphs = [line for line in text.split("\n") if len(line) >= _PARAGRAPH]
            if code == "en" or not paragraphs:
                continue
            same = sum(len(it) for it in paragraphs if it in known) / sum(map(len, paragraphs))
            if same > 0.9:
                yield "handbook, untranslated but declared as translated", text, code, "en"
            elif same < 0.2:
                yield "handbook, translated and declared so", text, code, code
                yield "handbook, translated and undeclared", text, "", code
                yield "handbook, translated and declared English", text, "en", code
    for package in sorted(manuals.iterdir()):
        if package.name not in ("debian-handbook", "apache2-doc"):
            for text in (_read(path).text for path in package.rglob("*.html") if path.is_file()):
                length = "short" if len(text) < _SHORT else "long"
                yield f"English manuals, {length} and undeclared", text, "", "en"


def report_languages(manuals: Path) -> None:
    results: dict[str, list[tuple[str | None, str]]] = defaultdict(list)
    for kind, text, declared, true in language_cases(manuals):
        results[kind].append((language_of(text, declared), true))
    print()
    for kind, pairs in sorted(results.items()):
        right = sum(found == true or (found, true) == ("no", "nb") for found, true in pairs)
        null = sum(found is None for found, _ in pairs)
        wrong = len(pairs) - right - null
        print(f"{kind}: {len(pairs)} pages, {right} right, {null} null, {wrong} wrong")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--manuals", type=Path)
    arguments = parser.parse_args()
    report_fields(arguments.folder)
    if arguments.manuals:
        report_languages(arguments.manuals)


if __name__ == "__main__":
    main()

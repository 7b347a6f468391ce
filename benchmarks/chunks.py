"""Checks chunks on real pages: that they hold all the text, fit their size, and keep their ids.

    python benchmarks/chunks.py DATA

``real_pages.py`` says what DATA holds. Each page is read as a crawl reads it.
"""

import argparse
import re
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import repeat
from operator import contains
from pathlib import Path

from markdown_it import MarkdownIt
from real_pages import NEWS, read, real_pages

from seedcrawl.extract.main_text.markdown import plain_as_markdown
from seedcrawl.output.exports.chunking import chunks_of

SIZES = (200, 500, 2000)
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
_MARKS = re.compile(r"[\W_]+")
_PAGES_PER_EDIT = 10
_EDIT = "A paragraph that was added later, in the middle of the page. " * 3


def holds(whole: str, part: str) -> bool:
    """Whether all the letters and digits of ``part`` are in ``whole``, in their order."""
    rest = iter(_MARKS.sub("", whole))
    return all(map(contains, repeat(rest), _MARKS.sub("", part)))


def tables_and_listings(markdown: str) -> Iterator[tuple[int, str]]:
    """Yields the length as written, and the content as parsed, of each table and block of code."""
    if not any(mark in markdown for mark in ("|", "```", "~~~")):
        return
    lines, tokens = markdown.split("\n"), _MARKDOWN.parse(markdown)
    for place, token in enumerate(tokens):
        if token.map and token.type in ("fence", "table_open"):
            content = token.content
            if token.type == "table_open":
                end = next(n for n in range(place, len(tokens)) if tokens[n].type == "table_close")
                content = "|".join(cell.content for cell in tokens[place:end])
            yield len("\n".join(lines[slice(*token.map)])), content


def measure(pages: Sequence[tuple[str, str]], size: int) -> dict[str, float]:
    """Takes each page's plain text and its Markdown."""
    counts: Counter[str] = Counter()
    lengths: list[int] = []
    changed: list[int] = []
    for number, (plain, markdown) in enumerate(pages):
        texts = [chunk.text for chunk in chunks_of(markdown, size)]
        lengths += map(len, texts)
        counts["pages that lost Markdown"] += not holds("".join(texts), markdown)
        counts["pages that lost plain text"] += not holds("".join(texts), plain)
        whole = {content for text in texts for _, content in tables_and_listings(text)}
        for length, content in tables_and_listings(markdown):
            counts["tables and listings that fit"] += length <= size
            counts["of those, split"] += length <= size and content not in whole
        middle = markdown.find("\n\n", len(markdown) // 2)
        if middle > 0 and number % _PAGES_PER_EDIT == 0:
            edited = f"{markdown[:middle]}\n\n{_EDIT.strip()}{markdown[middle:]}"
            changed.append(len(set(texts) - {chunk.text for chunk in chunks_of(edited, size)}))
    return {
        "chunks": len(lengths),
        "over the size": sum(length > size for length in lengths),
        "median length": statistics.median(lengths),
        **counts,
        "ids lost to an edit, mean": round(statistics.mean(changed), 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    real = (read(page) for page in real_pages(parser.parse_args().data) if page.kind != NEWS)
    pages = [(page.text, page.markdown or plain_as_markdown(page.text)) for page in real]
    for size in SIZES:
        print(f"{len(pages):,} pages at {size} characters:", measure(pages, size), flush=True)


if __name__ == "__main__":
    main()

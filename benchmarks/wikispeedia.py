"""Wikispeedia's articles as a web of 200 sites."""

import html
import json
import lzma
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote


@dataclass(frozen=True)
class Article:
    id: str
    title: str
    paragraphs: list[str]
    links: list[str]
    subjects: list[str]

    def is_under(self, prefixes: Sequence[str]) -> bool:
        return any(subject.startswith(tuple(prefixes)) for subject in self.subjects)


def url_of(article_id: str) -> str:
    return f"http://wiki{zlib.crc32(article_id.encode()) % 200}.test/a/{article_id}"


class Wikispeedia:
    def __init__(self, data: Path) -> None:
        with lzma.open(data / "wikispeedia.jsonl.xz", "rt", encoding="utf-8") as lines:
            self.articles = {row["id"]: Article(**row) for row in map(json.loads, lines)}
        self._by_url = {unquote(url_of(key)): article for key, article in self.articles.items()}
        self._rendered: dict[str, bytes] = {}

    def at(self, url: str) -> Article | None:
        return self._by_url.get(unquote(url))

    def page(self, url: str) -> bytes | None:
        if (article := self.at(url)) is None:
            return None
        if article.id not in self._rendered:
            self._rendered[article.id] = self._render(article).encode()
        return self._rendered[article.id]

    def _render(self, article: Article) -> str:
        """Each link is on the first mention of its target's title, or else under "See also"."""
        text = html.escape("\n".join(article.paragraphs), quote=False)
        lowered = "".join(letter.lower()[0] for letter in text)
        spans: list[tuple[int, int, str]] = []
        see_also = []
        for target in (self.articles[key] for key in article.links if key in self.articles):
            title = html.escape(target.title, quote=False)
            for found in re.finditer(rf"{re.escape(title.lower())}(?!\w)", lowered):
                start, end = found.span()
                inside_word = start and lowered[start - 1].isalnum()
                if not inside_word and all(end <= a or b <= start for a, b, _ in spans):
                    spans.append((start, end, url_of(target.id)))
                    break
            else:
                see_also.append(f'<li><a href="{url_of(target.id)}">{title}</a></li>')
        for start, end, url in sorted(spans, reverse=True):
            text = f'{text[:start]}<a href="{url}">{text[start:end]}</a>{text[end:]}'
        title, body = html.escape(article.title), text.replace("\n", "</p>\n<p>")
        return (
            f'<!doctype html><html lang="en"><head><title>{title}</title></head><body>'
            f"<h1>{title}</h1><p>{body}</p><h2>See also</h2><ul>{''.join(see_also)}</ul>"
            "</body></html>"
        )

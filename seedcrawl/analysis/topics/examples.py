"""A topic's example pages: how a topic file gives them, and how a collection keeps them."""

import logging
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from seedcrawl.core.encoding import SAVE_AS_UTF8, file_encoding, guess_note, is_binary
from seedcrawl.core.errors import SeedcrawlError

logger = logging.getLogger(__name__)

_SIDES = {"for": True, "against": False}
_KEYS = ("file", "url", "text", "title", "name", "subtopic")
_SHAPE = 'Write a line [examples], then for = ["good.html"] or against = ["some text"].'
_URL_SHAPE = re.compile(r"https?://\S+", re.IGNORECASE)
_FILE_SHAPE = re.compile(r"\S*[/\\]\S*|[^\n]{1,200}\.(x?html?|txt|md|pdf|docx?)", re.IGNORECASE)
_MARKUP = re.compile(r"<(!doctype|html|head|body|title|div|p|h1)\b", re.IGNORECASE)
_KEPT_CHARACTERS = 4000  # All that a classifier reads.
_NAME_CHARACTERS = 60
_MAX_BYTES = 10 * 1024 * 1024


@dataclass(frozen=True, kw_only=True)
class Example:
    """A page for the topic, or against it. One given by URL has no text until it is looked up."""

    on_topic: bool
    name: str
    title: str = ""
    text: str = ""
    url: str | None = None
    subtopic: str | None = None

    def with_page(self, title: str, text: str) -> "Example":
        """Returns a copy with the page's title, and as much of its text as a classifier reads."""
        return replace(self, title=title, text=text[:_KEPT_CHARACTERS])


def examples_to_dict(examples: Iterable[Example]) -> dict[str, list[dict[str, str]]]:
    """Returns a topic file's table of examples, with each file's text in place of its path."""
    table: dict[str, list[dict[str, str]]] = {side: [] for side in _SIDES}
    for example in examples:
        entry = {key: value for key in _KEYS if (value := getattr(example, key, None))}
        table["for" if example.on_topic else "against"].append(entry)
    return table


def read_examples(table: object, subtopics: Collection[str], folder: Path) -> tuple[Example, ...]:
    """Checks the table [examples], and reads the files that it names from `folder`."""
    if not isinstance(table, Mapping):
        raise SeedcrawlError(f"examples must be a table. {_SHAPE}")
    for key in table:
        if key in ("name", "keywords", "exclude"):
            raise SeedcrawlError(f"{key} is read as part of [examples]. Move it to the top.")
        if key not in _SIDES:
            raise SeedcrawlError(f"[examples] has the unknown key {key!r}. {_SHAPE}")
    examples = []
    for side, on_topic in _SIDES.items():
        entries = table.get(side, [])
        for entry in entries if isinstance(entries, list) else [entries]:
            fields = _fields(entry, folder)
            subtopic = _subtopic(fields.get("subtopic"), on_topic, subtopics)
            examples.append(replace(_example(fields, on_topic, folder), subtopic=subtopic))
    return tuple(examples)


def subtopic_named(name: str, subtopics: Collection[str]) -> str:
    """Returns the sub-topic's own spelling of a name typed in any letter case."""
    for subtopic in sorted(subtopics, key=lambda subtopic: subtopic != name):
        if subtopic.casefold().split() == name.casefold().split():
            return subtopic
    fix = f"Use one of: {', '.join(subtopics)}." if subtopics else "The topic has none."
    raise SeedcrawlError(f"there is no sub-topic {name!r}. {fix}")


def _subtopic(name: str | None, on_topic: bool, subtopics: Collection[str]) -> str | None:
    if name and not on_topic:
        raise SeedcrawlError(f"an example against the topic has the sub-topic {name!r}. Remove it.")
    return subtopic_named(name, subtopics) if name else None


def _fields(entry: Any, folder: Path) -> Mapping[str, str]:
    if isinstance(entry, str):
        entry = entry.strip()
        if _URL_SHAPE.fullmatch(entry):
            return {"url": entry}
        is_file = len(entry.split()) == 1 and entry.isascii()
        return {"file" if is_file or _names_a_file(entry, folder) else "text": entry}
    is_table = isinstance(entry, Mapping) and all(
        key in _KEYS and isinstance(value, str) for key, value in entry.items()
    )
    if not is_table or ("file" in entry) == ("url" in entry or "text" in entry):
        raise SeedcrawlError(
            f"the example {str(entry)[:_NAME_CHARACTERS]} is not understood. Give a path, a URL "
            'or text in quotes, or a table like { file = "a.html", subtopic = "cells" } with '
            "file, url or text."
        )
    return dict(entry)


def _names_a_file(entry: str, folder: Path) -> bool:
    try:
        return bool(_FILE_SHAPE.fullmatch(entry)) or (folder / entry).is_file()
    except (OSError, ValueError):  # Text may be too long for a file's name.
        return False


def _example(fields: Mapping[str, str], on_topic: bool, folder: Path) -> Example:
    title, text, url = fields.get("title", ""), fields.get("text", ""), None
    if "url" in fields:
        from seedcrawl.core.urls import web_url

        if (url := web_url(fields["url"])) is None:
            raise SeedcrawlError(
                f"the example {fields['url']!r} is not a URL. Start it with http:// or https://."
            )
    if "file" in fields:
        title, text = _read_page(folder / Path(fields["file"].replace("\\", "/")).expanduser())
    name = fields.get("name") or fields.get("file") or url
    name = name or " ".join(text.split())[:_NAME_CHARACTERS]
    if not url and not any(map(str.isalpha, text)):
        raise SeedcrawlError(
            f"the example {name!r} has no words. Remove it, or give a page's text."
        )
    return Example(on_topic=on_topic, name=name, url=url).with_page(title, text)


def _read_page(path: Path) -> tuple[str, str]:
    # The parsers are slow to import, and most topics have no example files.
    from seedcrawl.extract.safe_reader import title_and_text

    try:
        with path.open("rb") as file:
            raw = file.read(_MAX_BYTES)
    except (OSError, ValueError) as error:
        raise SeedcrawlError(
            f"the example file {path} can't be read: {getattr(error, 'strerror', error)}. Paths "
            'start at the topic file\'s folder. If it is text, write { text = "..." }.'
        ) from None
    encoding = file_encoding(raw)
    text = raw.decode(encoding, "replace")
    if is_binary(text) or raw.startswith(b"%PDF"):
        raise SeedcrawlError(
            f"the example file {path} is not HTML or text. Save it as either. {SAVE_AS_UTF8}"
        )
    if note := guess_note(encoding):
        logger.warning("%s: %s", path, note)
    if not _MARKUP.search(text[:_KEPT_CHARACTERS]):
        return "", re.sub(r"\r+\n?", "\n", text).strip()
    return title_and_text(text)

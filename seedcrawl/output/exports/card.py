"""Describes an export in a dataset card: Markdown with YAML metadata, as Hugging Face reads it."""

import datetime
import glob
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from seedcrawl import __version__
from seedcrawl.core.filters import Filters
from seedcrawl.core.terminal import counted, printable
from seedcrawl.extract.main_text.markdown import escape_inline
from seedcrawl.output.exports.chunks import chunk_fields
from seedcrawl.output.exports.formats import CHUNK_SIZE, FORMATS, ExportOptions, suffix_of
from seedcrawl.output.exports.masking import masked_url
from seedcrawl.output.exports.selection import ExportedPages
from seedcrawl.storage.pages import PageRecord
from seedcrawl.storage.profile import Days, Profile, profile_of

_MOST_ROWS = 25
_SIZES = ("1K", "10K", "100K", "1M", "10M", "100M", "1B")
_JSON_LINES = (".jsonl", ".ndjson")
_LOADABLE = (".parquet", ".csv", *_JSON_LINES)
_FEATURES = {
    str: {"dtype": "string"},
    str | None: {"dtype": "string"},
    int: {"dtype": "int64"},
    int | None: {"dtype": "int64"},
    float | None: {"dtype": "float64"},
    list[str]: {"list": "string"},
    list[float]: {"list": "float32"},
    dict[str, Any]: {"dtype": "json"},
}


def card_path(export: Path) -> Path:
    """Returns the folder's README.md, which the Hub reads, unless that is about something else."""
    readme = export.with_name("README.md")
    is_free = not readme.exists() and export.name != readme.name
    if is_free or (readme.is_file() and _mark(export).encode() in readme.read_bytes()):
        return readme
    return export.with_name(f"{export.name}.README.md")


def card_of(pages: ExportedPages, options: ExportOptions, export: Path) -> str:
    """Returns the card of the pages that were just written to a file."""
    assert options.format
    declared, topic = FORMATS[options.format], pages.collection.topic
    profile = profile_of(pages, with_text=declared.is_chunked)
    title = f"Web pages about {topic.name}" if topic else "Web pages"
    rows = pages.chunks if declared.is_chunked else profile.pages
    facts = {
        "Topic": topic and topic.name,
        "Keywords": topic and ", ".join(topic.keywords),
        "File": f"{export.name} ({declared.description})",
        "Pages": f"{profile.pages:,}",
        "Chunks": declared.is_chunked
        and f"{rows:,}, of at most {options.chunk_size or CHUNK_SIZE:,} characters",
        "Words": f"{profile.words:,}",
        "Sites": f"{len(profile.sites):,}",
        "Fetched": _days(profile.fetched),
        "Published": profile.published
        and f"{_days(profile.published)}, on {counted(profile.dated_pages, 'dated page')}",
        "Exported": f"{datetime.datetime.now(datetime.UTC).date()}, by seedcrawl {__version__}",
        "Filters": _filters(pages.filters),
    }
    parts = [
        _front_matter(title, profile, rows, export, _features(options, export)),
        _mark(export),
        f"# {_cell(title)}",
        "Pages that a crawler collected from the public web. A classifier chose them, and no "
        "person need have read them."
        if topic
        else "Pages that a crawler collected from the public web.",
        _table(("Fact", "Value"), {name: fact for name, fact in facts.items() if fact}),
        "## Sources",
        _counts("Site", profile.sites),
        *_contents(profile),
        "## Licences",
        "Each page remains its owner's. These are the licences that the pages declare, which may "
        "not cover all that they show. A page that declares none grants no licence.",
        _counts("Licence", profile.licenses, unknown="None declared"),
        *_opt_outs(pages, profile, options),
        "## Personal information",
        "Email addresses and phone numbers were replaced by `[email]` and `[phone]`. Some will "
        "have been missed, and names and postal addresses remain."
        if options.mask
        else "Nothing was masked. The pages may hold names, email addresses and phone numbers.",
    ]
    return "\n\n".join(parts) + "\n"


def _mark(export: Path) -> str:
    return f"<!-- seedcrawl writes this card anew with each export to {json.dumps(export.name)} -->"


def _front_matter(
    title: str, profile: Profile, rows: int, export: Path, features: list[dict[str, str]]
) -> str:
    metadata: dict[str, Any] = {
        "pretty_name": title,
        "language": [code for code, _ in profile.languages.most_common() if code],
        "license": "other",
        "license_name": "per-page",
        "size_categories": [_size_category(rows)],
        "tags": ["web", "seedcrawl"],
    }
    if suffix_of(export) in _LOADABLE:
        files = [{"split": "train", "path": glob.escape(export.name)}]
        metadata["configs"] = [{"config_name": "default", "data_files": files}]
    if features:
        metadata["dataset_info"] = {"features": features}
    # JSON is YAML too.
    lines = (f"{key}: {json.dumps(it, ensure_ascii=False)}" for key, it in metadata.items() if it)
    return printable("\n".join(["---", *lines, "---"]))


def _features(options: ExportOptions, export: Path) -> list[dict[str, str]]:
    """Returns the fields' types for JSON Lines, where a reader would guess from the first rows."""
    if suffix_of(export) not in _JSON_LINES:
        return []
    assert options.format
    is_chunked = FORMATS[options.format].is_chunked
    kinds = chunk_fields(vectors=options.vectors) if is_chunked else PageRecord.__annotations__
    return [{"name": name, **_FEATURES[kind]} for name, kind in kinds.items()]


def _size_category(rows: int) -> str:
    step = max(0, len(str(rows)) - 3)
    return f"{_SIZES[step - 1]}<n<{_SIZES[step]}" if step else f"n<{_SIZES[0]}"


def _contents(profile: Profile) -> Iterator[str]:
    yield "## Contents"
    yield _counts("Language", profile.languages)
    yield _counts("Genre", profile.genres)
    if any(profile.subtopics):
        yield _counts("First sub-topic", profile.subtopics, unknown="None")
    if set(profile.statuses) - {"kept"}:
        yield _counts("Status", profile.statuses)


def _opt_outs(pages: ExportedPages, profile: Profile, options: ExportOptions) -> Iterator[str]:
    yield "## Opt-outs"
    left_out = pages.left_out()
    if options.ignore_opt_outs:
        yield "Opt-outs were ignored, so no page was left out for them."
    elif purposes := pages.filters.purposes:
        yield f"Pages that opted out of {' or '.join(purposes)} were left out: {left_out.pages:,}."
    else:
        yield "No purpose was stated, so no page was left out for its opt-outs."
    if reasons := Counter(left_out.by_purpose) + Counter({"tdmrep.json unread": left_out.unasked}):
        yield _counts("Left out for", reasons)
    if left_out.unknown:
        yield (
            f"For {counted(left_out.unknown, 'page')}, opt-outs in robots.txt and tdmrep.json were "
            "not recorded."
        )
    if profile.opt_outs:
        yield "These pages are included, and must be taken out before such a use:"
        yield _counts("Opted out of", profile.opt_outs)


def _filters(filters: Filters) -> str:
    given = ((each, getattr(filters, each.name)) for each in fields(Filters))
    return "; ".join(
        f"{each.name} = {', '.join(value) if isinstance(value, tuple) else value}"
        for each, value in given
        if value != each.default and each.name != "purposes"
    )


def _days(days: Days | None) -> str | None:
    return days and " to ".join(dict.fromkeys(days))


def _counts(heading: str, counts: Counter[str], unknown: str = "Unknown") -> str:
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    rows = {masked_url(name) or unknown: f"{pages:,}" for name, pages in ranked[:_MOST_ROWS]}
    if rest := ranked[_MOST_ROWS:]:
        rows[counted(len(rest), "other")] = f"{sum(pages for _, pages in rest):,}"
    return _table((heading, "Pages"), rows)


def _table(headings: tuple[str, str], rows: Mapping[str, object]) -> str:
    lines = (f"| {_cell(name)} | {_cell(value)} |" for name, value in rows.items())
    return "\n".join([f"| {' | '.join(headings)} |", "|---|---|", *lines])


def _cell(value: object) -> str:
    return escape_inline(printable(" ".join(str(value).split()))).replace("|", "\\|")

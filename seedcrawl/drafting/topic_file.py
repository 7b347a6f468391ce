"""Writing a draft as commented TOML."""

import json
import re
import textwrap

import tomlkit

from seedcrawl.drafting.draft import Draft, Phrases, Suggestions
from seedcrawl.terminal import counted, printable

_WIDTH = 100
_INDENT = "    "
_SURROGATE = re.compile("[\ud800-\udfff]")
_STRING_OR_REMARK = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|(#.*)""")
_OUR_REMARK = re.compile(r'# Suggested by |(?:# ".*",  )?# in [\d,]+ matching')
_INTRODUCTION = """\
# A draft to edit. Delete what doesn't belong, rename sub-topics, and add what is missing.
# Phrases match in any letter case, singular or plural, and by meaning.
"""


def render(draft: Draft) -> str:
    """The text of a topic file. An existing file keeps its layout and comments."""
    if draft.original is not None:
        return _amend(draft, draft.original)
    lines = [
        _INTRODUCTION,
        f"name = {_quoted(draft.name)}",
        "",
        "# Phrases for the topic as a whole. Posts are searched for these.",
        f"keywords = {_array(draft.keywords, draft.suggestions)}",
        "",
        "[subtopics]",
    ]
    if not draft.subtopics:
        lines.append('# "a sub-topic" = ["a phrase", "another phrase"]')
    for name, phrases in draft.subtopics.items():
        key = name if re.fullmatch("[A-Za-z0-9_-]+", name) else _quoted(name)
        lines += ["", _comment(f"From {phrases.source}.")] if phrases.source else []
        lines.append(f"{key} = {_array(phrases)}")
    return "\n".join(lines) + "\n"


def _amend(draft: Draft, original: str) -> str:
    document = tomlkit.parse(original)
    document.setdefault("name", draft.name)  # Without it, the file's name is the topic's.
    old = document.get("keywords")
    # The user's own comments among the keywords stay, and earlier suggestions go.
    remarks = _STRING_OR_REMARK.findall(old.as_string() if old else "")
    kept = [remark for remark in remarks if remark and not _OUR_REMARK.match(remark)]
    document["keywords"] = tomlkit.array(_array(draft.keywords, draft.suggestions, *kept))
    for name, phrases in draft.subtopics.items():
        if phrases.source:
            document.setdefault("subtopics", tomlkit.table())[name] = tomlkit.array(_array(phrases))
    return document.as_string()


def _array(phrases: Phrases, suggestions: Suggestions | None = None, *remarks: str) -> str:
    # Spaces are hidden from the wrapper, so that it breaks lines only between phrases.
    items = " ".join(_quoted(phrase).replace(" ", "\0") + "," for phrase in phrases.chosen)
    wrapped = textwrap.wrap(
        items, _WIDTH - len(_INDENT), break_long_words=False, break_on_hyphens=False
    )
    lines = [*(line.replace("\0", " ") for line in wrapped), *remarks]
    for word in phrases.ordinary_words:
        lines.append(f"# {_quoted(word)},  # Would also match the word {_quoted(word.lower())}.")
    if suggestions and suggestions.found:
        lines.append(
            f"# Suggested by {counted(suggestions.matching, 'matching post')} and "
            f"{counted(suggestions.others, 'other')}. To use one, delete the # before it."
        )
        lines += [
            f"# {_quoted(keyword)},  # in {matching:,} matching, {counted(others, 'other')}"
            for keyword, matching, others in suggestions.found
        ]
    return "\n".join(["[", *(_INDENT + line for line in lines), "]"])


def _quoted(text: str) -> str:
    """JSON's escapes are TOML's too, except for half of a surrogate pair."""
    return printable(json.dumps(_SURROGATE.sub("\ufffd", text), ensure_ascii=False))


def _comment(text: str) -> str:
    return printable(f"# {' '.join(text.split())}")

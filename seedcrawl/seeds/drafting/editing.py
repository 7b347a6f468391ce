"""Renames, merges and rejects sub-topics, and writes a topic as a file to do so in."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import tomlkit

from seedcrawl.analysis.topics.clusters import Discovered
from seedcrawl.analysis.topics.examples import subtopic_named
from seedcrawl.analysis.topics.sorting import unused_name
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import counted
from seedcrawl.seeds.drafting.draft import comment, quoted

_INSTRUCTIONS = """\
# These sub-topics were discovered. They sort the pages that are on topic, and have no say in which
# pages are. A line's phrases tie it to its pages, so keep at least one.
#   Rename one: change the name before the =.
#   Merge two:  move the phrases of one into the other's list, and delete its line.
#   Reject one: delete its line, or put a # before it. Its pages become off topic, now and in later
#               crawling. They stay stored, and come back when the line does.
#   Add one:    write a line with phrases of your own."""
_ABOUT_CLUSTERS = """\
# What each sub-topic's pages are like. Leave this as it is, even for one that you reject.
# Without this table, the sub-topics above would count as written ones, and widen the topic."""


def merged(topic: Topic, names: Sequence[str], into: str) -> Topic:
    """Returns the topic with these sub-topics as one, whose name is new or one of theirs."""
    parts, into = _named(topic, names), " ".join(into.split())
    for other in topic.subtopics:
        if other not in parts and other.casefold() == into.casefold():
            raise SeedcrawlError(
                f"There is a sub-topic {other!r} already. Merge with it, or choose another name."
            )
    if not into:
        raise SeedcrawlError("A sub-topic can't have an empty name. Give it one.")
    subtopics: dict[str, tuple[str, ...]] = {}
    for name, phrases in topic.subtopics.items():
        key = into if name in parts else name
        subtopics[key] = (*subtopics.get(key, ()), *phrases)
    return _edited(topic, subtopics, dict.fromkeys(parts, into))


def rejected(topic: Topic, names: Sequence[str]) -> Topic:
    """Returns the topic without these sub-topics, whose pages are then off topic.

    Written ones only lose their phrases, so a page that fits the rest of the topic stays.
    """
    gone = _named(topic, names)
    left = {name: phrases for name, phrases in topic.subtopics.items() if name not in gone}
    return _edited(topic, left, dict.fromkeys(gone))


def _named(topic: Topic, names: Sequence[str]) -> list[str]:
    if isinstance(names, str) or not names:
        raise SeedcrawlError('Give a list of sub-topics, such as ["birds"].')
    try:
        return [subtopic_named(name, topic.subtopics) for name in names]
    except SeedcrawlError as error:
        raise SeedcrawlError(f"Can't change the sub-topics: {error}") from None


def _edited(
    topic: Topic, subtopics: Mapping[str, tuple[str, ...]], names: Mapping[str, str | None]
) -> Topic:
    edited = replace(topic, subtopics=subtopics, discovered=topic.discovered and _fixed(topic))
    examples = tuple(
        replace(
            example, subtopic=example.subtopic and names.get(example.subtopic, example.subtopic)
        )
        for example in topic.examples
    )
    try:
        return Topic.from_dict(replace(edited, examples=examples).to_dict())
    except SeedcrawlError as error:
        raise SeedcrawlError(f"Can't change the sub-topics: {error}") from None


def _fixed(topic: Topic) -> Discovered:
    assert topic.discovered
    return Discovered(model=topic.discovered.model, clusters=topic.discovered.clusters)


def topic_file(topic: Topic, pages: Mapping[str, int], command: str) -> str:
    """Returns a collection's topic as TOML. ``command`` is the one that applies the file."""
    data = topic.to_dict()
    tables = {key: data.pop(key, None) for key in ("subtopics", "examples", "discovered")}
    lines = [comment(f"To apply your changes, run: {command}"), "", tomlkit.dumps(data)]
    lines += [_INSTRUCTIONS] if topic.discovered else []
    lines.append("[subtopics]")
    for name, phrases in topic.subtopics.items():
        lines.append(f"{_line(name, phrases)}  # {counted(pages.get(name, 0), 'page')}")
    if topic.discovered:
        owners = topic.discovered.owners(topic.subtopics)
        for cluster, owner in zip(topic.discovered.clusters, owners, strict=True):
            if owner is None:
                lines.append(
                    f"# {_line(unused_name(cluster.name, topic), cluster.phrases)}  # rejected"
                )
    if tables["examples"]:
        lines += ["", tomlkit.dumps({"examples": tables["examples"]})]
    if topic.discovered:
        lines += ["", _ABOUT_CLUSTERS, tomlkit.dumps({"discovered": _fixed(topic).to_dict()})]
    return "\n".join(lines).rstrip() + "\n"


def _line(name: str, phrases: Sequence[str]) -> str:
    return f"{quoted(name)} = [{', '.join(map(quoted, phrases))}]"

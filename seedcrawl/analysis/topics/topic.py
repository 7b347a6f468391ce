"""A topic: its name, keywords and sub-topics, from a file, the bundle or plain words."""

from __future__ import annotations

import difflib
import hashlib
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from seedcrawl.analysis.topics.clusters import Discovered
from seedcrawl.analysis.topics.examples import Example, examples_to_dict, read_examples
from seedcrawl.core.config import scope
from seedcrawl.core.encoding import file_encoding, guess_note, is_binary
from seedcrawl.core.errors import SeedcrawlError

_BUNDLE = Path(__file__).parent
_FORMAT = 1
_KEYS = ("format", "name", "language", "keywords", "exclude", "subtopics", "examples", "discovered")
_EXAMPLE = 'keywords = ["solar power", "photovoltaics"]'
_MAX_FILE_BYTES = 10 * 1024 * 1024
_MAX_PHRASES = 5_000
_MAX_PHRASE_LENGTH = 1_000
_MAX_SUBTOPICS = 500
_MAX_EXAMPLES = 2_000
_SLUG_LENGTH = 50  # At four bytes a character, still within a file name's 255.
_PATH_SHAPE = re.compile(r"^(\.{0,2}[/\\]|~[/\\]|[a-z]:[/\\])|\.(toml|txt|json|ya?ml|csv)$", re.I)


@dataclass(frozen=True)
class Topic:
    """What a crawl is about. Each sub-topic has a name and key phrases.

    With ``discovered``, the sub-topics only sort the pages that the keywords find on topic.
    """

    name: str
    keywords: tuple[str, ...]
    subtopics: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    exclude: tuple[str, ...] = ()
    examples: tuple[Example, ...] = ()
    language: str | None = None  # An ISO 639 code, if the user stated one.
    discovered: Discovered | None = field(default=None, repr=False)

    @property
    def plain(self) -> Topic:
        """The topic without any discovered sub-topics, which is all that decides relevance."""
        if self.discovered is None:
            return self
        examples = tuple(replace(example, subtopic=None) for example in self.examples)
        return replace(self, subtopics={}, examples=examples, discovered=None)

    @property
    def lacks_subtopics(self) -> bool:
        """Whether it has none, and not because the user rejected them all."""
        return not (self.subtopics or self.discovered)

    @property
    def is_left_to_the_crawl(self) -> bool:
        """Whether the user has neither written nor edited its sub-topics."""
        return self.lacks_subtopics or bool(self.discovered and self.discovered.version)

    def with_discovered(self, discovered: Discovered) -> Topic:
        """Returns the plain topic with a sub-topic for each of these clusters."""
        subtopics = {cluster.name: cluster.phrases for cluster in discovered.clusters}
        return replace(self.plain, subtopics=subtopics, discovered=discovered)

    def continuing(self, earlier: Topic | None) -> Topic:
        """Returns the topic with the earlier one's discovered sub-topics, if it has none itself."""
        if not (self.lacks_subtopics and earlier and earlier.discovered):
            return self
        return replace(self, subtopics=earlier.subtopics, discovered=earlier.discovered)

    @property
    def phrases(self) -> tuple[str, ...]:
        """The keywords and every written sub-topic's phrases, once each."""
        groups = (self.keywords, *self.plain.subtopics.values())
        return tuple(dict.fromkeys(phrase for group in groups for phrase in group))

    @property
    def slug(self) -> str:
        """The name as one safe path component."""
        name = unicodedata.normalize("NFKC", self.name).lower()
        name = re.sub(r"(?<=\w)#", " sharp ", name)  # Keeps C# apart from C.
        kept = "".join(c if unicodedata.category(c)[0] in "LMN" or c == "+" else " " for c in name)
        slug = "-".join(kept.split())
        if 0 < len(slug) <= _SLUG_LENGTH:
            return slug
        digest = hashlib.sha256(self.name.encode(errors="replace")).hexdigest()[:8]
        return f"{slug[:_SLUG_LENGTH].rstrip('-') or 'topic'}-{digest}"

    def in_language(self, language: str | None) -> Topic:
        """Returns the topic with this stated language, or as it is if there is none."""
        return replace(self, language=language) if language else self

    def to_dict(self) -> dict[str, Any]:
        """Returns the shape of a topic file, ready for JSON."""
        return {
            "name": self.name,
            **({"language": self.language} if self.language else {}),
            "keywords": list(self.keywords),
            "subtopics": {name: list(phrases) for name, phrases in self.subtopics.items()},
            **({"exclude": list(self.exclude)} if self.exclude else {}),
            **({"examples": examples_to_dict(self.examples)} if self.examples else {}),
            **({"discovered": self.discovered.to_dict()} if self.discovered else {}),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], folder: Path = Path()) -> Topic:
        """Checks and reads the shape of a topic file. The name stands in for missing keywords."""
        _check_format(data.get("format", 1))
        for key in data:
            if key not in _KEYS:
                raise SeedcrawlError(_unknown_key(key))
        name = data.get("name")
        if not isinstance(name, str) or not name.strip():
            raise SeedcrawlError('name must be text in quotes, such as name = "solar power".')
        name = " ".join(name.split())
        keywords = _phrases(data.get("keywords", [name]), "keywords")
        subtopics = _subtopics(data.get("subtopics", {}))
        exclude = _phrases(data["exclude"], "exclude") if data.get("exclude", []) != [] else ()
        examples = read_examples(data.get("examples", {}), subtopics, folder)
        language = _language(data.get("language"))
        discovered = Discovered.from_dict(data["discovered"]) if "discovered" in data else None
        topic = cls(name, keywords, subtopics, exclude, examples, language, discovered)
        wanted = {phrase.casefold() for phrase in topic.phrases}
        for word in exclude:
            if word.casefold() in wanted:
                raise SeedcrawlError(f"{word!r} is both a phrase and excluded. Remove one of them.")
        return topic


def _check_size(data: Mapping[str, Any]) -> None:
    """Refuses the shape of a topic file that is over a limit, before any work is spent on it.

    A topic that a collection has stored is not checked, so that the collection always opens.
    """
    subtopics = _lists_in(data.get("subtopics"))
    groups = [*_lists_in({key: data.get(key) for key in ("keywords", "exclude")}), *subtopics]
    phrases = [phrase for group in groups for phrase in group]
    longest = max((len(phrase) for phrase in phrases if isinstance(phrase, str)), default=0)
    examples = sum(map(len, _lists_in(data.get("examples"))))
    for size, limit, what, fix in (
        (len(phrases), _MAX_PHRASES, "phrases", "Keep a few telling ones for each sub-topic"),
        (len(subtopics), _MAX_SUBTOPICS, "sub-topics", "Join some"),
        (examples, _MAX_EXAMPLES, "examples", "Keep the clearest"),
        (longest, _MAX_PHRASE_LENGTH, "characters in one phrase", "Give long text as an example"),
    ):
        if size > limit:
            raise SeedcrawlError(f"there are {size:,} {what}, and the limit is {limit:,}. {fix}.")


def _lists_in(table: object) -> list[list[Any]]:
    values = table.values() if isinstance(table, Mapping) else ()
    return [value for value in values if isinstance(value, list)]


def bundled_topics() -> list[str]:
    """Returns the names of the topics that come with seedcrawl."""
    return sorted(path.stem for path in _BUNDLE.glob("*.toml"))


def load_topic(spec: str) -> Topic:
    """Reads a topic file, a bundled topic's name, or keywords separated by commas."""
    spec = spec.strip()
    if spec.lower() not in bundled_topics() and _names_a_file(spec):
        return _read_file(Path(spec).expanduser())
    return named_topic(spec)


def named_topic(spec: str) -> Topic:
    """Reads a bundled topic's name, or keywords separated by commas. It is never a path."""
    if spec.lower() in bundled_topics():
        return _read_file(_BUNDLE / f"{spec.lower()}.toml")
    parts = (" ".join(part.split()) for part in re.split("[,，、]", spec))
    keywords = tuple(dict.fromkeys(part for part in parts if _has_words(part)))
    if not keywords:
        raise SeedcrawlError(f"The topic {spec!r} has no words. {_choices()}")
    return checked_topic(Topic(", ".join(keywords), keywords))


def checked_topic(topic: Topic) -> Topic:
    """Returns a topic that came from no file, or raises if it is over a limit."""
    try:
        _check_size(topic.to_dict())
    except SeedcrawlError as error:
        raise SeedcrawlError(f"In the topic, {error}") from None
    return topic


def _choices() -> str:
    bundled = ", ".join(bundled_topics())
    return f'Give a .toml file, a bundled topic ({bundled}) or words such as "solar power".'


def _names_a_file(spec: str) -> bool:
    if _PATH_SHAPE.search(spec):
        return True
    path = Path(spec)
    try:
        # "topics/solar" is a path when topics/ exists; "TCP/IP" is not.
        return path.is_file() or (len(path.parts) > 1 and path.parent.is_dir())
    except OSError:  # A long list of keywords is too long for a file name.
        return False


def _read_file(path: Path) -> Topic:
    try:
        data = tomllib.loads(_decode(_contents(path)))
    except FileNotFoundError:
        raise SeedcrawlError(f"The topic file {path} does not exist. {_choices()}") from None
    except OSError as error:
        raise SeedcrawlError(
            f"The topic file {path} can't be read: {error.strerror}. {_choices()}"
        ) from None
    except UnicodeError:
        raise SeedcrawlError(f"The topic file {path} is not UTF-8. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise SeedcrawlError(
            f"The topic file {path} is not valid TOML: {error}. Put phrases, and names with "
            f"spaces, in straight quotes, as in {_EXAMPLE}."
        ) from None
    if not data:
        raise SeedcrawlError(f"The topic file {path} is empty. Add a line such as {_EXAMPLE}.")
    try:
        _check_size(data)
        return Topic.from_dict({"name": path.stem} | data, path.parent)
    except SeedcrawlError as error:
        raise SeedcrawlError(f"In the topic file {path}, {error}") from None


def _contents(path: Path) -> bytes:
    with path.open("rb") as file:
        raw = file.read(_MAX_FILE_BYTES + 1)
    if len(raw) > _MAX_FILE_BYTES:
        raise SeedcrawlError(
            f"The topic file {path} is over the limit of {_MAX_FILE_BYTES >> 20} MiB. Keep at most "
            f"{_MAX_PHRASES:,} phrases, and put long examples in files of their own."
        )
    return raw


def _decode(raw: bytes) -> str:
    """Decodes a topic file. TOML allows no code pages, so none is guessed at."""
    encoding = file_encoding(raw)
    text = raw.decode(encoding)
    if guess_note(encoding) or is_binary(text):
        raise UnicodeError
    return re.sub(r"\r+\n?", "\n", text)


def _check_format(number: object) -> None:
    """Refuses a newer format. Call it first, since that may have keys that this one lacks."""
    if type(number) is not int or number < 1:
        raise SeedcrawlError(f"format must be a whole number. Write format = {_FORMAT}.")
    if number > _FORMAT:
        raise SeedcrawlError(
            f"format is {number}, and this seedcrawl reads up to {_FORMAT}. Upgrade seedcrawl."
        )


def _unknown_key(key: str) -> str:
    if close := difflib.get_close_matches(key.lower(), _KEYS, n=1):
        return f"the key {key!r} is unknown. Did you mean {close[0]!r}?"
    return (
        f"the key {key!r} is unknown. Use name, language, keywords and exclude, and put "
        "sub-topics in [subtopics] and example pages in [examples]."
    )


def _language(value: object) -> str | None:
    try:
        return None if value is None else scope.language(value)
    except ValueError as error:
        raise SeedcrawlError(f"language must be {error}, in quotes.") from None


def _subtopics(table: object) -> dict[str, tuple[str, ...]]:
    if not isinstance(table, Mapping):
        raise SeedcrawlError(
            'subtopics must be a table: a line [subtopics], then lines like cells = ["silicon"].'
        )
    for name in table:
        is_language = name == "language" and isinstance(table[name], str)
        if is_language or name in ("name", "keywords", "exclude"):
            raise SeedcrawlError(f"{name} is read as a sub-topic. Move it above [subtopics].")
        if not name.strip():
            raise SeedcrawlError("a sub-topic has an empty name. Name it or remove it.")
    return {name: _phrases(phrases, f"sub-topic {name!r}") for name, phrases in table.items()}


def _phrases(value: object, what: str) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
        raise SeedcrawlError(f'{what} must be a list of phrases in quotes, like ["one", "two"].')
    phrases = tuple(dict.fromkeys(" ".join(item.split()) for item in value if _has_words(item)))
    if not phrases:
        raise SeedcrawlError(f"{what} has no phrases. Add at least one, or remove the line.")
    return phrases


def _has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)

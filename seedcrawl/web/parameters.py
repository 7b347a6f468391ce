"""A request's parameters, each declared once for both its check and its description."""

import datetime
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Any, TypeGuard, TypeVar

from seedcrawl.core.terminal import without_logins
from seedcrawl.core.urls import web_url
from seedcrawl.seeds.posts.links import typed_url

_T = TypeVar("_T")

_LONGEST = 8192
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_A_URL = "a URL that starts with http:// or https://"
_TRUTHS = {"true": True, "false": False}


@dataclass(frozen=True)
class Error:
    """The cause and the fix, in words that may change."""

    error: str


class RefusalError(Exception):
    """Ends a request with a message and an HTTP status."""

    def __init__(self, message: str, status: int = HTTPStatus.BAD_REQUEST) -> None:
        super().__init__(without_logins(message))
        self.status = status


class FieldError(RefusalError):
    """Refuses a field. A page shows ``advice`` beside it, and a program gets ``message``."""

    def __init__(
        self,
        field: str,
        advice: str,
        message: str | None = None,
        status: int = HTTPStatus.BAD_REQUEST,
    ) -> None:
        super().__init__(message or advice, status)
        self.field = field
        self.advice = without_logins(advice)


@dataclass(frozen=True)
class Parameter:
    """One parameter. ``read`` raises ValueError unless the text is what ``expected`` says."""

    name: str
    about: str
    schema: dict[str, Any]
    expected: str
    read: Callable[[str], Any]
    default: Any = None
    is_required: bool = False

    def required(self) -> "Parameter":
        return replace(self, is_required=True)

    def value_of(self, given: object) -> Any:
        """Checks and converts a value. A blank, which a form's empty field sends, is left out."""
        if given is None or given == "":
            if self.is_required:
                missing = f"is missing. It must be {self.expected}."
                raise FieldError(self.name, f"This {missing}", f"{self.name} {missing}")
            return self.default
        if isinstance(given, bool) and self.schema["type"] == "boolean":
            return given
        if type(given) is int and self.schema["type"] == "integer":
            given = str(given)
        if self.schema["type"] == "array" and _is_list_of_lines(given):
            given = "\n".join(given)
        try:
            if not isinstance(given, str) or _HALF_A_CHARACTER.search(given):
                raise ValueError
            return self.read(given)
        except ValueError:
            wrong = f"must be {self.expected}."
            raise FieldError(self.name, f"This {wrong}", f"{self.name} {wrong}") from None


def _is_list_of_lines(given: object) -> TypeGuard[list[str]]:
    return isinstance(given, list) and all(isinstance(it, str) and "\n" not in it for it in given)


def read_values(
    parameters: Sequence[Parameter], given: Iterable[tuple[str, object]], *, strict: bool
) -> dict[str, Any]:
    """Returns each parameter's value. If ``strict``, unknown and repeated names are refused.

    That is for programs, whose misspelt filter would give wrong results unnoticed.
    """
    names = [parameter.name for parameter in parameters]
    found: dict[str, object] = {}
    for name, value in given:
        if strict and name not in names:
            known = f"Use {', '.join(names)}" if names else "It takes none"
            raise RefusalError(f"This route has no parameter {name[:50]!r}. {known}.")
        if strict and name in found:
            raise RefusalError(f"{name} is given twice. Give it once.")
        found[name] = value
    return {each.name: each.value_of(found.get(each.name)) for each in parameters}


def text(name: str, about: str, longest: int = _LONGEST) -> Parameter:
    schema = {"type": "string", "maxLength": longest}
    expected = f"text of at most {longest:,} characters"
    return Parameter(name, about, schema, expected, lambda it: _if(len(it) <= longest, it))


def url(name: str, about: str) -> Parameter:
    def read(given: str) -> str | None:
        found = web_url(given.strip())
        return _if(found is not None, found)

    schema = {"type": "string", "format": "uri"}
    return Parameter(name, about, schema, _A_URL, read)


def urls(name: str, about: str) -> Parameter:
    """A list of URLs: an array in JSON, and one a line in a form. Each may lack its scheme."""

    def read(given: str) -> list[str]:
        found = []
        for line in filter(None, map(str.strip, given.splitlines())):
            if (each := web_url(line) or typed_url(line)) is None:
                message = f"“{line[:200]}” is not a web address. Correct or remove it."
                raise FieldError(name, message)
            found.append(each)
        return _if(bool(found), found)

    schema = {"type": "array", "items": {"type": "string", "format": "uri"}, "minItems": 1}
    return Parameter(name, about, schema, "one or more URLs", read)


def number(
    name: str, about: str, *, default: int | None = None, least: int = 0, most: int
) -> Parameter:
    def read(given: str) -> int:
        return _if(given.isascii() and least <= int(given) <= most, int(given))

    schema = {"type": "integer", "minimum": least, "maximum": most}
    if default is not None:
        schema["default"] = default
    expected = f"a whole number from {least} to {most:,}"
    return Parameter(name, about, schema, expected, read, default)


def choice(name: str, about: str, choices: Sequence[str], default: str | None = None) -> Parameter:
    schema = {"type": "string", "enum": list(choices)} | ({"default": default} if default else {})
    expected = f"one of {', '.join(choices)}"
    return Parameter(name, about, schema, expected, lambda it: _if(it in choices, it), default)


def truth(name: str, about: str) -> Parameter:
    def read(given: str) -> bool | None:
        return _if(given in _TRUTHS, _TRUTHS.get(given))

    return Parameter(name, about, {"type": "boolean"}, "true or false", read)


def day(name: str, about: str) -> Parameter:
    schema = {"type": "string", "format": "date"}
    return Parameter(name, about, schema, "a date, as YYYY-MM-DD", datetime.date.fromisoformat)


def _if(holds: bool, value: _T) -> _T:
    if not holds:
        raise ValueError
    return value

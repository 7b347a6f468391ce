"""The flags that narrow a search or an export."""

import argparse
import calendar
import datetime
import re
from contextlib import suppress
from typing import Any

from seedcrawl.cli.arguments import checked
from seedcrawl.core.config.values import whole_number
from seedcrawl.core.filters import GENRES, Filters

_PERIOD = re.compile(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?")


def add_filters(parser: argparse.ArgumentParser, verb: str) -> None:
    """Adds the flags that searches and exports share. ``verb`` starts their help."""
    add = parser.add_argument
    add("--subtopic", metavar="NAME", help=f"{verb} only pages with this sub-topic.")
    add(
        "--first-subtopic",
        metavar="NAME",
        help=f"{verb} only pages whose first sub-topic this is, as status and the web app count.",
    )
    add("--site", metavar="HOST", help=f"{verb} only pages on this host or its subdomains.")
    add("--language", metavar="CODE", help=f"{verb} only pages in this language, such as de.")
    add("--genre", metavar="NAME", help=f"{verb} only pages of this genre: {', '.join(GENRES)}.")
    for flag, bound in (("--min-words", "least"), ("--max-words", "most")):
        about = f"{verb} only pages with at {bound} this many words."
        add(flag, metavar="N", type=checked(whole_number(0)), help=about)
    add(
        "--since",
        metavar="DATE",
        type=checked(_first_day),
        help=f"{verb} only pages dated from this YYYY, YYYY-MM or YYYY-MM-DD.",
    )
    add(
        "--until",
        metavar="DATE",
        type=checked(_last_day),
        help=f"{verb} only pages dated up to and including this date.",
    )


def given_filters(args: argparse.Namespace, **others: Any) -> Filters:
    """Returns the filters that those flags set, with any others."""
    names = ("subtopic", "site", "language", "genre", "min_words", "max_words", "since", "until")
    given = {name: getattr(args, name) for name in names}
    if args.first_subtopic is not None:
        from seedcrawl.api.reading import check_page_filters, subtopic_spelling

        check_page_filters(args.directory, Filters(subtopic=args.first_subtopic))
        given["first_subtopic"] = subtopic_spelling(args.directory, args.first_subtopic)
    return Filters(**given, **others)


def _first_day(text: object) -> datetime.date:
    return _period(text)[0]


def _last_day(text: object) -> datetime.date:
    return _period(text)[1]


def _period(text: object) -> tuple[datetime.date, datetime.date]:
    """Returns the first and last day of a year, a month or a day."""
    if found := _PERIOD.fullmatch(str(text).strip()):
        year, month, day = found.groups()
        with suppress(ValueError):
            first = datetime.date(int(year), int(month or 1), int(day or 1))
            last_month = int(month or 12)
            days = int(day or calendar.monthrange(first.year, last_month)[1])
            return first, datetime.date(first.year, last_month, days)
    raise ValueError("a date: YYYY, YYYY-MM or YYYY-MM-DD")

"""Readers of --since and --until. A year or a month stands for all of its days."""

import calendar
import datetime
import re
from contextlib import suppress

_PERIOD = re.compile(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?")


def first_day(text: object) -> datetime.date:
    return _period(text)[0]


def last_day(text: object) -> datetime.date:
    return _period(text)[1]


def _period(text: object) -> tuple[datetime.date, datetime.date]:
    if found := _PERIOD.fullmatch(str(text).strip()):
        year, month, day = found.groups()
        with suppress(ValueError):
            first = datetime.date(int(year), int(month or 1), int(day or 1))
            last_month = int(month or 12)
            days = int(day or calendar.monthrange(first.year, last_month)[1])
            return first, datetime.date(first.year, last_month, days)
    raise ValueError("a date: YYYY, YYYY-MM or YYYY-MM-DD")

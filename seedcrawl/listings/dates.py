"""When an entry says that it changed."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?")
_DAY = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)")
_LONGEST = 64


def unix_time(written: str) -> float | None:
    """From the W3C's form or e-mail's, in UTC unless a zone is given. Placeholders give None."""
    try:
        moment = _moment(written[:_LONGEST])
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError, IndexError):
        return None
    return seconds if seconds > 24 * 3600 else None


def _moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        if _YEAR_OR_MONTH.fullmatch(text):
            return datetime.fromisoformat(f"{text}-01-01"[:10])
        if day := _DAY.match(text):
            return datetime(int(day[1]), int(day[2]), int(day[3]), tzinfo=UTC)
        return parsedate_to_datetime(text)

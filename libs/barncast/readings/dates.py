"""Times as people and loggers write them."""

import re
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, Literal, TypeAlias

DateOrder: TypeAlias = Literal["dmy", "mdy"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LOCAL_EPOCH = _EPOCH.replace(tzinfo=None)
_MILLISECOND = timedelta(milliseconds=1)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_EPOCH_NUMBER = re.compile(r"-?\d{1,20}(?:[.,]\d{1,9})?")
_YEAR_LAST = re.compile(
    r"(?P<first>\d\d?)(?P<mark>[./-])(?P<second>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)(?!\d)"
)
_PLAIN_DATES = (
    re.compile(r"(?P<year>\d{4})[./-](?P<month>\d\d?)[./-](?P<day>\d\d?)"),
    re.compile(r"(?P<day>\d\d?)[ .-]+(?P<month>[a-z]{3})[a-z]*[ .,-]+(?P<year>\d{4})"),
    re.compile(r"(?P<month>[a-z]{3})[a-z]*[ .]+(?P<day>\d\d?)[ ,]+(?P<year>\d{4})"),
)
_CLOCK = re.compile(
    r"(?:t|,?\s+)(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?P<half>[ap]m)?\s*(?P<utc>z|utc|gmt)?\s*(?P<offset>[+-]\d\d(?::?\d\d)?)?"
)


def epoch_ms(number: Any) -> Any:
    """Takes a number, or an array of them, as s, ms, µs or ns by its size."""
    return number * 1000 ** (number < 10**11) // 1000 ** (number >= 10**14) // 1000 ** (number >= 10**17)


def read_time(text: str, order: DateOrder | None = None) -> tuple[int, bool]:
    """Milliseconds since 1970, and whether they are on a local clock because the text names no zone.

    Raises ValueError with a cause that reads on from the text.
    """
    text = text.strip()
    if not text:
        raise ValueError("is empty")
    if _EPOCH_NUMBER.fullmatch(text):
        return int(epoch_ms(max(Decimal(text.replace(",", ".")), 0))), False
    try:
        time = _parsed(text, order)
    except ValueError:
        raise ValueError("is not a date and time like 2026-03-10T08:00:00Z") from None
    is_local = time.tzinfo is None
    return (time - (_LOCAL_EPOCH if is_local else _EPOCH)) // _MILLISECOND, is_local


def date_order_in(texts: Mapping[str, int]) -> DateOrder | None:
    """The order that most dates prove, given the number of rows with each text.

    Raises ValueError, with a date, if most rows need one in vain.
    """
    matches = [date for text in texts if (date := _YEAR_LAST.match(text))]
    dates = {date[0]: date for date in matches}.values()
    votes = Counter(map(_proved_order, dates))
    if votes["dmy"] != votes["mdy"]:
        return "dmy" if votes["dmy"] > votes["mdy"] else "mdy"
    in_doubt = [
        date[0] for date in dates if int(date["first"]) != int(date["second"]) or len(date["year"]) == 2
    ]
    if in_doubt and 2 * sum(texts[date.string] for date in matches) > sum(texts.values()):
        raise ValueError(in_doubt[0])
    return None if in_doubt else "dmy"


def _proved_order(date: re.Match[str]) -> DateOrder | None:
    if len(date["year"]) == 2:
        return None  # the year could as well be the first number
    first, second = int(date["first"]), int(date["second"])
    if date["mark"] == "." or second <= 12 < first <= 31:
        return "dmy"
    return "mdy" if first <= 12 < second <= 31 else None


def _parsed(text: str, order: DateOrder | None) -> datetime:
    # In ISO 8601, the 30 of a Danish 08.30 would be a fraction.
    if text[13:14] != ".":
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
    date, clock = _iso_date(text.lower(), order)
    return datetime.fromisoformat(date + _iso_clock(clock))


def _iso_date(text: str, order: DateOrder | None) -> tuple[str, str]:
    """The date that the text starts with, and the rest of the text."""
    if order and (date := _YEAR_LAST.match(text)):
        day, month = date.group("first", "second") if order == "dmy" else date.group("second", "first")
    elif date := next(filter(None, (pattern.match(text) for pattern in _PLAIN_DATES)), None):
        day, month = date.group("day", "month")
    else:
        raise ValueError(text)
    year = date["year"] if len(date["year"]) == 4 else f"20{date['year']}"
    month = month if month.isdigit() else str(_MONTHS.index(month) + 1)
    return f"{year}-{month:0>2}-{day:0>2}", text[date.end() :]


def _iso_clock(text: str) -> str:
    if not text:
        return ""
    clock = _CLOCK.fullmatch(text)
    if not clock or (clock["half"] and int(clock["hour"]) > 12):
        raise ValueError(text)
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "pm" else 0)
    zone = clock["offset"] or ("Z" if clock["utc"] else "")
    return f"T{hour:02}:{clock['minute']}:{clock['second'] or '00'}{zone}"

"""Numbers as people write them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeAlias

Marks: TypeAlias = Mapping[str, str]
"""What the mark in `1.234` or `1,234` stands for: "." for decimals, "" for thousands. Absent if unknown."""

PLAIN_MARKS: Marks = {".": "."}
MARKS_OF_DECIMAL: dict[str, Marks] = {".": {".": ".", ",": ""}, ",": {",": ".", ".": ""}}

_FULL_WIDTH = {0xFEE0 + ord(character): character for character in "+,-.0123456789"}
_IN_ASCII = {**_FULL_WIDTH, ord("−"): "-"}

_UNIT = re.compile(r"(?<=\d) ?[°%a-df-zA-DF-Zµ].*")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_UNGROUPED = re.compile(r"[+-]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?|nan|inf|infinity)", re.I | re.A)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,'’\s])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")  # noqa: RUF001


def read_number(text: str, marks: Marks = PLAIN_MARKS) -> float:
    """Raises ValueError with a cause that reads on from the text."""
    text = _plain(text)
    if ambiguous := _AMBIGUOUS.fullmatch(text):
        mark = ambiguous[1]
        if mark not in marks:
            raise ValueError(f"is ambiguous: {mark!r} may mark decimals or thousands; write 1234 or 1.2340")
        return float(text.replace(mark, marks[mark]))
    if _UNGROUPED.fullmatch(text):
        return float(text.replace(",", "."))
    if grouped := _GROUPED.fullmatch(text):
        return float(text.replace(grouped[1], "").replace(",", "."))
    raise ValueError("is not a number")


def marks_in(texts: Iterable[str], otherwise: Marks) -> Marks:
    """Follows the decimal mark of most of the numbers that leave no doubt."""
    votes = Counter(map(_decimal_mark, texts))
    if votes["."] == votes[","]:
        return otherwise
    return MARKS_OF_DECIMAL[max(".,", key=votes.__getitem__)]


def _plain(text: str) -> str:
    return (text if text.isascii() else text.translate(_IN_ASCII)).strip()


def _decimal_mark(text: str) -> str:
    text = _UNIT.sub("", _plain(text))
    if _AMBIGUOUS.fullmatch(text) or not (_UNGROUPED.fullmatch(text) or _GROUPED.fullmatch(text)):
        return ""
    last = max(".,", key=text.rfind)
    return last if text.count(last) == 1 else ""

"""InfluxDB's line protocol: `name,tag=text field=1.5,other=2i time`.

Whatever is escaped or quoted is masked first. The rest is plain splitting, done on the whole body at once.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat
from operator import itemgetter
from typing import Any

import numpy as np

from barncast.readings.live.points import (
    MAX_SERIES,
    MAX_TEXT_LENGTH,
    Envelope,
    Faults,
    Points,
    Said,
    coded,
    refuse_many,
)
from barncast.readings.live.telegraf import Tags, name_bare_values, source_of, tags_of

MAX_SEPARATORS = 3_000_000

_SPECIAL, _MASKS = '\\ ,="\n', "\x01\x02\x03\x04\x05\x06"
_MASK, _UNMASK = str.maketrans(_SPECIAL, _MASKS), str.maketrans(_MASKS, _SPECIAL)
_COMMENT = re.compile(r"^[ \t]*#.*", re.M)
# In a tag, a quote is an ordinary character.
_QUOTED = re.compile(r'^[^ \n"]*+"[^ \n]*|="([^"]*+)"(?![^, \n])', re.M)
_NEXT_FIELD = re.compile(r",(?=[^,=]*=)")
_NOT_SEPARATORS = bytes(set(range(256)) - set(b",= \n"))
_BOOLEANS = {"t": True, "true": True, "f": False, "false": False}


def parse_lines(body: bytes, _: Envelope) -> Points:
    text = _masked(body.decode("utf-8-sig", "surrogateescape")).rstrip("\n")
    outline = _outline(text)
    refuse_many(outline.count(b"\n"), "lines")
    refuse_many(len(outline), "separators", MAX_SEPARATORS)
    faults = Faults()
    places: Sequence[int]
    parts: list[Any] = text.replace("\n", " ").split(" ")
    if outline.translate(None, b",=") + b"\n" == b"  \n" * (len(parts) // 3) and _are_whole(parts):
        places = range(len(parts) // 3)
    else:
        parts, places = _line_by_line(text, faults)

    sizes, names, texts = _fields(parts[1::3])
    tag_sets = coded(parts[0::3])
    refuse_many(len(tag_sets.distinct), "series", MAX_SERIES)
    series = tag_sets.mapped(_series)
    points = Points(
        series.mapped(itemgetter(2)),
        _times(parts[2::3]),
        places,
        np.repeat(np.arange(len(sizes)), np.array(sizes, np.int64)),
        coded(names).mapped(lambda name: (_unmasked(name), "")),
        _values(texts),
        faults,
    )
    name_bare_values(points, lambda code: series.distinct[code][:2])
    return points


def _masked(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if "#" in text:
        text = _COMMENT.sub("", text)
    if "\\" in text:
        for special, mask in zip(_SPECIAL[:-1], _MASKS, strict=False):
            text = text.replace(f"\\{special}", mask)
    if '"' in text:
        refuse_many(text.count('"') // 2)
        text = _QUOTED.sub(
            lambda quoted: f'="{quoted[1].translate(_MASK)}"' if quoted[1] else quoted[0], text
        )
    return text


def _unmasked(text: str) -> str:
    return text.translate(_UNMASK)


def _outline(text: str) -> bytes:
    """The separators alone."""
    return text.encode(errors="surrogateescape").translate(None, _NOT_SEPARATORS)


def _are_whole(parts: list[str]) -> bool:
    return all(parts) and all(map(str.__contains__, parts[1::3], repeat("=")))


def _line_by_line(text: str, faults: Faults) -> tuple[list[Any], list[int]]:
    """The series, fields and time of each line, end to end, and the lines' indexes."""
    parts: list[Any] = []
    places = []
    for place, line in enumerate(text.split("\n")):
        own = list(filter(None, line.strip().split(" ")))
        if 1 < len(own) < 4 and "=" in own[1]:
            parts += (*own, None)[:3]
            places.append(place)
        elif own:
            has_fields = any("=" in part for part in own[1:])
            cause = "the line has a space that is not escaped" if has_fields else "the line has no fields"
            faults.add(place, cause, line, _unmasked)
    return parts, places


def _fields(sets: list[str]) -> tuple[list[int], list[str], list[str]]:
    """How many fields each line has, and their names and values."""
    joined = ",".join(sets) + ","
    outline = _outline(joined)
    refuse_many(outline.count(b"="))
    if outline == b"=," * (len(outline) // 2):
        parts = _without_suffixes(joined).replace("=", ",").split(",")
        return list(map(str.count, sets, repeat("="))), parts[0:-1:2], parts[1::2]
    # The 5 of `t=21,5` stays with its value, and a name without a value spoils only itself.
    lines = [_NEXT_FIELD.split(one) for one in sets]
    pairs = [_without_suffixes(f"{pair},")[:-1].partition("=") for line in lines for pair in line]
    return list(map(len, lines)), [pair[0] for pair in pairs], [pair[2] for pair in pairs]


def _without_suffixes(fields: str) -> str:
    """The `i` and `u` of integers. Only a value stands before a comma."""
    return fields.replace("i,", ",").replace("u,", ",")


def _values(texts: list[str]) -> list[Any]:
    try:
        return list(map(float, texts))
    except ValueError:
        return list(map(_value, texts))


def _value(text: str) -> Any:
    if len(text) > 1 and text[0] == text[-1] == '"':
        return _unmasked(text[1:-1])
    try:
        return float(text)
    except ValueError:
        return _BOOLEANS.get(text.lower(), _unmasked(text))


def _times(texts: list[Any]) -> list[Any]:
    try:
        return list(map(int, texts))
    except (ValueError, TypeError):
        return texts


def _series(text: str) -> tuple[str, Tags, Said]:
    return _remembered_series(text) if len(text) <= MAX_TEXT_LENGTH else _read_series(text)


def _read_series(text: str) -> tuple[str, Tags, Said]:
    measurement, *pairs = text.split(",")
    tags = {_unmasked(key): _unmasked(value) for key, _, value in (pair.partition("=") for pair in pairs)}
    series = _unmasked(measurement), tags_of(tags)
    return *series, source_of(*series)


_remembered_series = lru_cache(maxsize=1 << 16)(_read_series)

"""Logical types that hold a whole column in one Avro value.

fastavro spends about 0.15 µs on each item of an array, which was most of the cost of a frame. Importing this
module teaches it to read and write packed columns as lists. The stages take them as they are.
"""

from collections.abc import Iterable
from typing import Any

import fastavro
import numpy as np
from fastavro.types import Schema

_NUMBERS = {"packed-ints": "<i4", "packed-longs": "<i8", "packed-doubles": "<f8"}
_LINES = "lines"


def to_lines(names: Iterable[str]) -> str:
    """Each ends in a newline, so that one empty name differs from none."""
    return "\n".join([*names, ""])


def from_lines(text: str) -> list[str]:
    *names, rest = text.split("\n")
    if rest:
        raise ValueError("a column of names does not end in a newline")
    return names


def number_columns(schema: Any) -> dict[str, np.dtype[Any]]:
    """The type of the items in each of a record's packed columns of numbers."""
    kinds = {field["name"]: _logical_type(field) for field in schema["fields"]}
    return {name: np.dtype(_NUMBERS[kind]) for name, kind in kinds.items() if kind in _NUMBERS}


def left_packed(schema: Any) -> Schema:
    """The same record, with its packed columns as plain bytes and strings."""
    fields = [
        field | {"type": field["type"]["type"]} if _logical_type(field) in (_LINES, *_NUMBERS) else field
        for field in schema["fields"]
    ]
    return schema | {"fields": fields}


def _logical_type(field: dict[str, Any]) -> str:
    return field["type"].get("logicalType", "") if isinstance(field["type"], dict) else ""


def _pack(numbers: Iterable[float], schema: Any) -> bytes:
    return np.array(numbers, _NUMBERS[schema["logicalType"]]).tobytes()


def _unpack(data: bytes, schema: Any, _: Any) -> list[float]:
    return np.frombuffer(data, _NUMBERS[schema["logicalType"]]).tolist()


fastavro.write.LOGICAL_WRITERS[f"string-{_LINES}"] = lambda names, _: to_lines(names)
fastavro.read.LOGICAL_READERS[f"string-{_LINES}"] = lambda text, *_: from_lines(text)
for _kind in _NUMBERS:
    fastavro.write.LOGICAL_WRITERS[f"bytes-{_kind}"] = _pack
    fastavro.read.LOGICAL_READERS[f"bytes-{_kind}"] = _unpack

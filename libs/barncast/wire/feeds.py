"""The internal topics: frames as columns, with heartbeats, ends and changes to farms between them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from barncast.farms.config import FarmChange
from barncast.farms.species import SPECIES, Mode
from barncast.quantities import CODE
from barncast.stream.block import HEARTBEAT, MARK, READING, READING_FRAME, VALUE, WINDOW, WINDOW_FRAME, Block
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.times import LATEST_MS
from barncast.wire.codec import Fields, decode, encode
from barncast.wire.message import Message, key_of

SYMBOLS = {"species": [species.name for species in SPECIES], "mode": [mode.name.lower() for mode in Mode]}
"""Frames hold these as indexes, and records as text."""


@dataclass(frozen=True)
class _Layout:
    """A schema's fields have the names of the frame's and the row's, after those that hold ids."""

    schema: str
    frame: np.dtype[Any]
    row: np.dtype[Any]

    @property
    def scalars(self) -> tuple[str, ...]:
        return (self.frame.names or ())[2:]

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.row.names or ())[1:]


FEEDS = {
    Topic.READINGS: _Layout("readings", READING_FRAME, READING),
    Topic.WINDOWS: _Layout("window", WINDOW_FRAME, WINDOW),
    Topic.FILTERED: _Layout("values", WINDOW_FRAME, VALUE),
    Topic.DERIVED: _Layout("values", WINDOW_FRAME, VALUE),
}


def farm_message(change: FarmChange) -> Message:
    return Message(key_of(change.farm.id), encode("farm_change", change.model_dump()))


def read_farm(value: bytes) -> FarmChange:
    return FarmChange.model_validate(decode(value)[1])


def feed_messages(topic: Topic, item: Block | FarmChange, names: Names) -> Iterator[Message]:
    if isinstance(item, FarmChange):
        yield farm_message(item)
        return
    frames, start = list(_frame_messages(FEEDS[topic], item, names)), 0
    for at, house, from_ms, to_ms in item.marks.tolist():
        yield from frames[start:at]
        start = at
        if house == HEARTBEAT:
            yield Message(None, encode("heartbeat", {"from_ms": from_ms, "to_ms": to_ms}))
        else:
            path = names.paths[house]
            yield Message(key_of(*path), encode("end", {"farm": path[0], "house": path[1]}))
    yield from frames[start:]


def _frame_messages(layout: _Layout, block: Block, names: Names) -> Iterator[Message]:
    paths = [names.paths[series] for series in block.rows["series"].tolist()]
    columns = {"sensor": [path[2] for path in paths], "quantity": [path[3] for path in paths]}
    columns |= {name: block.rows[name].tolist() for name in layout.columns}
    scalars = layout.scalars
    symbols = [(name, SYMBOLS[name]) for name in scalars if name in SYMBOLS]
    for (house, _, *values), (start, end) in zip(
        block.frames.tolist(), pairwise(block.bounds.tolist()), strict=True
    ):
        fields: Fields = {name: column[start:end] for name, column in columns.items()}
        fields.update(zip(scalars, values, strict=True))
        for name, texts in symbols:
            fields[name] = texts[fields[name]]
        fields["farm"], fields["house"] = path = names.paths[house]
        yield Message(key_of(*path), encode(layout.schema, fields))


class FeedReader:
    """Gathers a topic's records into a batch for a stage."""

    def __init__(self, topic: Topic, names: Names) -> None:
        self._layout = FEEDS[topic]
        self._scalars, self._names = self._layout.scalars, names
        self._batch: list[Block | FarmChange] = []
        self._frames: list[tuple[Any, ...]] = []
        self._marks: list[tuple[int, int, int, int]] = []
        self._series: list[int] = []
        self._columns: dict[str, list[Any]] = {name: [] for name in self._layout.columns}

    def add(self, value: bytes) -> None:
        """Raises ValueError with the cause, and then has added nothing."""
        schema, fields = decode(value)
        if schema == self._layout.schema:
            self._add_frame(fields)
        elif schema == "heartbeat":
            _check_times((fields["from_ms"], fields["to_ms"]))
            self._marks.append((len(self._frames), HEARTBEAT, fields["from_ms"], fields["to_ms"]))
        elif schema == "end":
            self._marks.append((len(self._frames), self._names.id((fields["farm"], fields["house"])), 0, 0))
        elif schema == "farm_change":
            change = FarmChange.model_validate(fields)
            self._end_block()
            self._batch.append(change)
        else:
            raise ValueError(f"a {schema} record does not belong on this topic")

    def take(self) -> list[Block | FarmChange]:
        self._end_block()
        batch, self._batch = self._batch, []
        return batch

    def _add_frame(self, fields: Fields) -> None:
        farm, house, sensors, quantities = (
            fields["farm"],
            fields["house"],
            fields["sensor"],
            fields["quantity"],
        )
        if any(len(fields[name]) != len(sensors) for name in ("quantity", *self._columns)):
            raise ValueError("its columns differ in length")
        if not CODE.keys() >= set(quantities):
            raise ValueError(f"unknown quantity {min(set(quantities) - CODE.keys())!r}")
        if self._layout.row is READING:  # the one topic that other programs may write to
            _check_times(fields["time_ms"])
            if not math.isfinite(sum(fields["value"])):
                raise ValueError("a value is not finite")
        scalars = [
            SYMBOLS[name].index(fields[name]) if name in SYMBOLS else fields[name] for name in self._scalars
        ]
        id_of = self._names.id
        self._frames.append((id_of((farm, house)), len(sensors), *scalars))
        self._series += [id_of((farm, house, *row)) for row in zip(sensors, quantities, strict=True)]
        for name, column in self._columns.items():
            column += fields[name]

    def _end_block(self) -> None:
        if not (self._frames or self._marks):
            return
        rows = np.empty(len(self._series), self._layout.row)
        rows["series"] = self._series
        for name, column in self._columns.items():
            rows[name] = column
            column.clear()
        self._batch.append(
            Block(np.array(self._frames, self._layout.frame), rows, np.array(self._marks, MARK))
        )
        self._frames, self._marks, self._series = [], [], []


def _check_times(times_ms: Iterable[int]) -> None:
    for time_ms in times_ms:
        if not 0 <= time_ms < LATEST_MS:
            raise ValueError(f"the time {time_ms} is not in milliseconds since 1970")

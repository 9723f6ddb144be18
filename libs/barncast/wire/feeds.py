"""The internal topics: frames as columns, with heartbeats, ends and changes to farms between them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from operator import itemgetter
from struct import Struct
from typing import Any

import numpy as np

from barncast.farms.config import FarmChange
from barncast.farms.species import SPECIES, Mode
from barncast.quantities import CODE
from barncast.stream.block import HEARTBEAT, MARK, READING, READING_FRAME, VALUE, WINDOW, WINDOW_FRAME, Block
from barncast.stream.names import Names
from barncast.stream.stage import Handover, Item, Topic
from barncast.times import LATEST_MS
from barncast.wire.codec import PACKED_SCHEMAS, PACKED_VERSIONS, SCHEMAS, Fields, decode, encode
from barncast.wire.message import Message, key_of
from barncast.wire.packed import from_lines, number_columns, to_lines
from barncast.wire.snapshots import handover_message, read_handover

SYMBOLS = {"species": [species.name for species in SPECIES], "mode": [mode.name.lower() for mode in Mode]}
"""Frames hold these as indexes, and records as text."""

_ID = np.dtype(np.int32)
_UNEVEN = "its columns differ in length"


@dataclass(frozen=True)
class _Layout:
    """A schema's fields have the names of the frame's and the row's, after those that hold ids."""

    schema: str
    frame: np.dtype[Any]
    row: np.dtype[Any]

    @property
    def scalars(self) -> tuple[str, ...]:
        return (self.frame.names or ())[2:]

    @cached_property
    def columns(self) -> dict[str, np.dtype[Any]]:
        return number_columns(SCHEMAS[self.schema])


FEEDS = {
    Topic.READINGS: _Layout("readings", READING_FRAME, READING),
    Topic.WINDOWS: _Layout("window", WINDOW_FRAME, WINDOW),
    Topic.FILTERED: _Layout("values", WINDOW_FRAME, VALUE),
    Topic.DERIVED: _Layout("values", WINDOW_FRAME, VALUE),
}


def farm_message(change: FarmChange) -> Message:
    return Message(key_of(change.farm.id), encode("farm_change", change.model_dump()))


def end_message(*path: str, retired_ms: int) -> Message:
    return Message(
        key_of(*path), encode("end", {"farm": path[0], "house": path[1], "retired_ms": retired_ms})
    )


def feed_messages(topic: Topic, item: Item, names: Names) -> Iterator[Message]:
    if not isinstance(item, Block):
        yield handover_message(item) if isinstance(item, Handover) else farm_message(item)
        return
    frames, start = list(_frame_messages(FEEDS[topic], item, names)), 0
    for at, house, from_ms, to_ms in item.marks.tolist():
        yield from frames[start:at]
        start = at
        if house == HEARTBEAT:
            yield _heartbeat_message(from_ms, to_ms)
        else:
            yield end_message(*names.paths[house], retired_ms=to_ms)
    yield from frames[start:]


@lru_cache(maxsize=4096)  # every partition passes on the same ones
def _heartbeat_message(from_ms: int, to_ms: int) -> Message:
    return Message(None, encode("heartbeat", {"from_ms": from_ms, "to_ms": to_ms}))


def _frame_messages(layout: _Layout, block: Block, names: Names) -> Iterator[Message]:
    @cache
    def row_names(series: bytes) -> tuple[str, str]:
        paths = [names.paths[one] for one in np.frombuffer(series, _ID).tolist()]
        return to_lines([path[2] for path in paths]), to_lines([path[3] for path in paths])

    def by_frame(column: str, item: np.dtype[Any]) -> list[bytes]:
        data = block.rows[column].astype(item).tobytes()
        return [data[start:end] for start, end in pairwise((block.bounds * item.itemsize).tolist())]

    columns = {name: by_frame(name, item) for name, item in layout.columns.items()}
    for name in layout.scalars:
        values = block.frames[name].tolist()
        columns[name] = [SYMBOLS[name][index] for index in values] if name in SYMBOLS else values
    keys = ("farm", "house", "sensor", "quantity", *columns)
    for house, series, values in zip(
        block.frames["house"].tolist(),
        by_frame("series", _ID),
        zip(*columns.values(), strict=True),
        strict=True,
    ):
        path = names.paths[house]
        fields = dict(zip(keys, path + row_names(series) + values, strict=True))
        yield Message(key_of(*path), encode(layout.schema, fields, PACKED_SCHEMAS))


class FeedReader:
    """Gathers a topic's records into a batch for a stage. It checks each, and unpacks them all at once."""

    def __init__(self, topic: Topic, names: Names) -> None:
        self._layout, self._names = FEEDS[topic], names
        self._item_sizes = [(name, item.itemsize) for name, item in self._layout.columns.items()]
        self._batch: list[Item] = []
        self._frames: list[Fields] = []
        self._marks: list[tuple[int, int, int, int]] = []

    def add(self, value: bytes) -> None:
        """Raises ValueError with the cause, and then has added nothing."""
        schema, fields = decode(value, PACKED_VERSIONS)
        if schema == self._layout.schema:
            self._add_frame(fields)
        elif schema == "heartbeat":
            _check_times((fields["from_ms"], fields["to_ms"]))
            self._marks.append((len(self._frames), HEARTBEAT, fields["from_ms"], fields["to_ms"]))
        elif schema == "end":
            _check_times([fields["retired_ms"]])
            house = self._names.id((fields["farm"], fields["house"]))
            self._marks.append((len(self._frames), house, 0, fields["retired_ms"]))
        elif schema in ("farm_change", "handover"):
            control = read_handover(fields) if schema == "handover" else FarmChange.model_validate(fields)
            self._end_block()
            self._batch.append(control)
        else:
            raise ValueError(f"a {schema} record does not belong on this topic")

    def take(self) -> list[Item]:
        self._end_block()
        batch, self._batch = self._batch, []
        return batch

    def _add_frame(self, fields: Fields) -> None:
        size = fields["size"] = _checked_size(fields["sensor"], fields["quantity"])
        for name, item_size in self._item_sizes:
            if len(fields[name]) != size * item_size:
                raise ValueError(_UNEVEN)
        if self._layout.row is READING:  # the one topic that other programs may write to
            times, values = _unpackers(size)
            _check_times(times.unpack(fields["time_ms"]))
            if not math.isfinite(sum(values.unpack(fields["value"]))):
                raise ValueError("a value is not finite")
        else:
            for name, texts in SYMBOLS.items():
                fields[name] = texts.index(fields[name])
        self._frames.append(fields)

    def _end_block(self) -> None:
        if not (self._frames or self._marks):
            return
        layout, records, id_of = self._layout, self._frames, self._names.id

        @cache  # a house sends the same series again and again
        def ids(key: tuple[str, str, str, str]) -> tuple[int, bytes]:
            farm, house, sensors, quantities = key
            rows = zip(from_lines(sensors), from_lines(quantities), strict=True)
            return id_of((farm, house)), np.array([id_of((farm, house, *row)) for row in rows], _ID).tobytes()

        found = list(map(ids, map(itemgetter("farm", "house", "sensor", "quantity"), records)))
        frames = np.empty(len(records), layout.frame)
        frames["house"] = [house for house, _ in found]
        for name in ("size", *layout.scalars):
            frames[name] = [record[name] for record in records]
        rows = np.empty(frames["size"].sum(), layout.row)
        rows["series"] = np.frombuffer(b"".join([series for _, series in found]), _ID)
        for name, item in layout.columns.items():
            rows[name] = np.frombuffer(b"".join([record[name] for record in records]), item)
        self._batch.append(Block(frames, rows, np.array(self._marks, MARK)))
        self._frames, self._marks = [], []


@lru_cache(maxsize=256)
def _checked_size(sensors: str, quantities: str) -> int:
    """The number of rows that a frame names."""
    listed = from_lines(quantities)
    if len(from_lines(sensors)) != len(listed):
        raise ValueError(_UNEVEN)
    if unknown := set(listed) - CODE.keys():
        raise ValueError(f"unknown quantity {min(unknown)!r}")
    return len(listed)


@lru_cache(maxsize=1024)
def _unpackers(size: int) -> tuple[Struct, Struct]:
    """For a frame's times and values. On a few numbers, NumPy would take ten times as long."""
    return Struct(f"<{size}q"), Struct(f"<{size}d")


def _check_times(times_ms: Iterable[int]) -> None:
    for time_ms in times_ms:
        if not 0 <= time_ms < LATEST_MS:
            raise ValueError(f"the time {time_ms} is not in milliseconds since 1970")

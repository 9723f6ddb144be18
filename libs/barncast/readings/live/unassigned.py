"""Readings that were kept because their device was unknown, and fields that were left out."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from barncast.arrays import Records
from barncast.farms.directory import Directory
from barncast.readings.checks import LATEST_MS
from barncast.readings.live.intake import Intake
from barncast.readings.live.memory import Memory
from barncast.readings.live.points import MAX_CAUSES, Envelope, Points, coded
from barncast.readings.routing import Source, UnassignedError, UnknownFieldError, find_route, find_sender
from barncast.stream.block import READING
from barncast.stream.letters import DeadLetter
from barncast.stream.names import Names


class _Kept(NamedTuple):
    source: Source
    field: tuple[str, str]
    time_ms: int
    value: Any


class Claimed(NamedTuple):
    rows: Records
    """`READING` rows, in no order. Repeats are still among them."""
    rejected: list[DeadLetter]
    """Now that the quantity is known, these are error codes or out of range."""
    still_unassigned: int


def claim(letters: Iterable[DeadLetter], directory: Directory, names: Names) -> Claimed:
    """The unassigned readings that the registry now places. One that came from a farm stays on it."""
    intake, parts, rejected, waiting = Intake(Memory()), [np.empty(0, READING)], [], 0
    for farm, readings in _batches(_kept(letters, "unassigned")):
        sources, fields, times_ms, values = zip(*readings, strict=True)
        points = Points(
            coded(sources), times_ms, range(len(values)), np.arange(len(values)), coded(fields), values
        )
        outcome = intake.take(points, Envelope(LATEST_MS, precision="ms"), directory, farm)
        series, codes = np.unique(outcome.rows["series"], return_inverse=True)
        ids = [names.id(outcome.names.paths[one]) for one in series.tolist()]
        outcome.rows["series"] = np.array(ids, np.int64)[codes]
        parts.append(outcome.rows)
        rejected += [one for one in outcome.letters if one.kind == "rejected"]
        waiting += outcome.unassigned
    return Claimed(np.concatenate(parts), rejected, waiting)


def _batches(readings: Iterable[_Kept]) -> Iterator[tuple[str, list[_Kept]]]:
    """Each is of one farm, and small enough that every rejection has its cause."""
    by_farm: defaultdict[str, list[_Kept]] = defaultdict(list)
    for kept in readings:
        farm = kept.source.farm
        by_farm[farm].append(kept)
        if len(by_farm[farm]) == MAX_CAUSES:
            yield farm, by_farm.pop(farm)
    yield from by_farm.items()


@dataclass
class Stranger:
    """What was seen of one device."""

    first_ms: int
    last_ms: int
    count: int = 0
    fields: set[str] = field(default_factory=set)


class Strangers:
    """Sums up the letters that the present registry still has no place for, by farm and device."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self.unassigned: dict[tuple[str, str], Stranger] = {}
        self.left_out: dict[tuple[str, str], Stranger] = {}

    def add(self, letters: list[DeadLetter]) -> None:
        for kind, found in (("unassigned", self.unassigned), ("left-out", self.left_out)):
            for kept in _kept(letters, kind):
                fault = self._fault(kept)
                if fault is None or (found is self.unassigned and fault is not UnassignedError):
                    continue
                one = found.setdefault(
                    (kept.source.farm, kept.source.device), Stranger(kept.time_ms, kept.time_ms)
                )
                one.first_ms, one.last_ms = min(one.first_ms, kept.time_ms), max(one.last_ms, kept.time_ms)
                one.count += 1
                one.fields.add(kept.field[0])

    def _fault(self, kept: _Kept) -> type[ValueError] | None:
        try:
            sender = find_sender(self._directory, kept.source, kept.source.farm)
            find_route(self._directory, sender, sender.stay_at(kept.time_ms), *kept.field)
        except ValueError as error:
            return type(error) if isinstance(error, UnassignedError | UnknownFieldError) else None
        return None


def _kept(letters: Iterable[DeadLetter], kind: str) -> Iterator[_Kept]:
    for letter in letters:
        if letter.kind == kind:
            sent = json.loads(letter.payload)
            source = Source(sent["device"], letter.house, letter.farm, sent["alias"])
            for time_ms, value in sent["readings"]:
                yield _Kept(source, (sent["field"], sent["unit"]), time_ms, value)

"""What became of a body, and the dead letters that say so."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from barncast.arrays import Records
from barncast.readings.live.points import MAX_CAUSES, MAX_TEXT_LENGTH
from barncast.readings.live.switchboard import Channel
from barncast.stream.block import READING
from barncast.stream.letters import DeadLetter, LetterKind
from barncast.stream.names import Names

_READINGS_IN_A_LETTER = 200


class Rejection(NamedTuple):
    index: int  # type: ignore[assignment]  # hides tuple.index
    cause: str
    device: str = ""
    field: str = ""


@dataclass
class Outcome:
    names: Names
    rows: Records = field(default_factory=lambda: np.empty(0, READING))
    rejected: list[Rejection] = field(default_factory=list)
    """The first `MAX_CAUSES`."""
    rejected_count: int = 0
    unassigned: int = 0
    empty: int = 0
    """Points with no values, such as an uplink that no codec decoded."""
    left_out: set[str] = field(default_factory=set)
    """Fields that are not quantities."""
    letters: list[DeadLetter] = field(default_factory=list)

    def reject(self, first: list[tuple[Rejection, DeadLetter]], count: int, farm: str) -> None:
        """Keeps the earliest in the body, and one letter for all the rest."""
        first = sorted(first, key=lambda pair: pair[0].index)[:MAX_CAUSES]
        self.rejected, self.rejected_count = [rejection for rejection, _ in first], count
        self.letters += [one for _, one in first]
        if count > len(first):
            cause = f"{count - len(first):,} more were rejected in the same body"
            self.letters.append(DeadLetter("rejected", cause, b"", farm))

    def keep(self, channel: Channel, unassigned: list[tuple[int, Any]]) -> None:
        self.unassigned += len(unassigned)
        self.letters += [
            letter("unassigned", channel.cause, channel, unassigned[start : start + _READINGS_IN_A_LETTER])
            for start in range(0, len(unassigned), _READINGS_IN_A_LETTER)
        ]


def letter(kind: LetterKind, cause: str, channel: Channel, readings: Sequence[tuple[int, Any]]) -> DeadLetter:
    """Each reading is a time, or 0 if that could not be read, and the value as it was sent."""
    (device, house, farm, alias), (name, unit) = channel.source, channel.field
    pairs = [(time_ms or None, _as_json(value)) for time_ms, value in readings]
    payload = json.dumps({"device": device, "alias": alias, "field": name, "unit": unit, "readings": pairs})
    return DeadLetter(kind, storable(cause), payload.encode(), storable(farm), storable(house))


def storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _as_json(value: Any) -> Any:
    if value is None or type(value) is bool or (type(value) in (int, float) and abs(value) < 1e300):
        return value
    return "(nested)" if type(value) in (dict, list) else str(value)[:MAX_TEXT_LENGTH]

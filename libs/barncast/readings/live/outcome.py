"""What became of a body, and the dead letters that say so."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from barncast.arrays import Records
from barncast.readings.live.points import MAX_TEXT_LENGTH
from barncast.readings.live.switchboard import Channel
from barncast.stream.block import READING
from barncast.stream.letters import DeadLetter, LetterKind
from barncast.stream.names import Names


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
    unassigned: int = 0
    empty: int = 0
    """Points with no values, such as an uplink that no codec decoded."""
    left_out: set[str] = field(default_factory=set)
    """Fields that are not quantities."""
    letters: list[DeadLetter] = field(default_factory=list)


def letter(kind: LetterKind, cause: str, channel: Channel, time_ms: int, value: Any) -> DeadLetter:
    """A time of 0 is one that could not be read. The value is kept as it was sent."""
    (device, house, farm, alias), (name, unit) = channel.source, channel.field
    fields = {"device": device, "alias": alias, "field": name, "unit": unit, "time_ms": time_ms or None}
    payload = json.dumps(fields | {"value": _as_json(value)}).encode()
    return DeadLetter(kind, storable(cause), payload, storable(farm), storable(house))


def storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _as_json(value: Any) -> Any:
    if value is None or type(value) is bool or (type(value) in (int, float) and abs(value) < 1e300):
        return value
    return "(nested)" if type(value) in (dict, list) else str(value)[:MAX_TEXT_LENGTH]

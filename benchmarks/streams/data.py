"""Seeded readings of an estate, as the records that reach the broker minute by minute."""

import json
import time
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from barncast.times import HEARTBEAT_MS, HOUR_MS, MINUTE_MS
from barncast.wire.codec import encode
from barncast.wire.message import Message, key_of
from streams.job import START_R

HOUSES = [(f"farm-{index // 5:03}", f"house-{index % 5}") for index in range(1000)]
SERIES = list(START_R)
START_MS = (int(time.time()) // 3600 - 8) * HOUR_MS
"""Quix gives Kafka a window's time as its timestamp, which must be neither ahead nor expired."""
FRAME_MIN = 10

_MINUTES = 400
_LEVELS = np.array([22, 23, 60, 1500, 10, 1.5])


@dataclass(frozen=True)
class Shape:
    name: str
    warm_up: range
    """The minutes that it takes for every house to report and a window to close."""
    backlog_min: int
    settle_min: int
    """How long after its end a window is sure to have closed, in every contender."""


SINGLES = Shape("singles", range(4, 7), backlog_min=60, settle_min=2)
FRAMES = Shape("frames", range(10, 20), backlog_min=300, settle_min=2 * FRAME_MIN)


class Sent(NamedTuple):
    at_ms: int
    farm: str | None
    """None for a heartbeat, which goes to every partition."""
    message: Message


@cache
def _values():
    """By minute, house and series: a slow wave and noise, with no spike."""
    rng, sigmas = np.random.default_rng(0), np.sqrt(list(START_R.values()))
    size = (_MINUTES, len(HOUSES), len(SERIES))
    waves = np.sin(np.arange(_MINUTES)[:, None, None] / 100 + rng.uniform(0, 2 * np.pi, size[1:]))
    return (_LEVELS + sigmas * (3 * waves + rng.uniform(-1, 1, size))).round(2)


def posts(shape, minute):
    """The time, house, times and values by series of each post in a minute. Houses are evenly spread."""
    span = FRAME_MIN if shape is FRAMES else 1
    # A frame holds whole windows, as barncast closes a quiet house's window after one grace.
    first = minute // span * span - span if shape is FRAMES else minute
    for house in range(minute % span, len(HOUSES), span):
        phase_ms = house * MINUTE_MS // len(HOUSES)
        times_ms = [START_MS + one * MINUTE_MS + phase_ms for one in range(first, first + span)]
        values = dict(zip(SERIES, _values()[first : first + span, house].T.tolist(), strict=True))
        yield START_MS + minute * MINUTE_MS + phase_ms, HOUSES[house], times_ms, values


@cache
def avro_minute(shape, minute):
    """What barncast's ingest would write, heartbeats included."""
    start_ms, log = START_MS + minute * MINUTE_MS, []
    for at_ms, (farm, house), times_ms, values in posts(shape, minute):
        rows = [
            (*series.split("/"), time_ms, values[series][index])
            for index, time_ms in enumerate(times_ms)
            for series in SERIES
        ]
        for part in [rows] if shape is FRAMES else [[row] for row in rows]:
            fields = dict(
                zip(("sensor", "quantity", "time_ms", "value"), zip(*part, strict=True), strict=True)
            )
            value = encode("readings", {"farm": farm, "house": house, **fields})
            log.append(Sent(at_ms, farm, Message(key_of(farm, house), value)))
    for to_ms in range(start_ms, start_ms + MINUTE_MS, HEARTBEAT_MS):
        beat = encode("heartbeat", {"from_ms": to_ms - HEARTBEAT_MS, "to_ms": to_ms})
        log.append(Sent(to_ms, None, Message(None, beat)))
    return sorted(log, key=lambda sent: sent.at_ms)


@cache
def json_minute(shape, minute):
    """The same readings as suits the peers: small JSON, keyed by what they keep state for."""
    log = []
    for at_ms, (farm, house), times_ms, values in posts(shape, minute):
        if shape is FRAMES:
            records = {f"{farm}/{house}": {"times_ms": times_ms, "values": values}}
        else:
            records = {
                f"{farm}/{house} {series}": {"time_ms": times_ms[0], "value": value}
                for series, (value,) in values.items()
            }
        for key, record in records.items():
            log.append(Sent(at_ms, farm, Message(key.encode(), json.dumps(record, separators=",:").encode())))
    return log

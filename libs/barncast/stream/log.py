"""Packs readings into the blocks of the `readings` log."""

from collections.abc import Iterator

import numpy as np

from barncast.arrays import Ints, Records, run_starts
from barncast.stream.block import HEARTBEAT, MARK, READING, READING_FRAME, Block
from barncast.stream.names import HOUSE, Names
from barncast.times import HEARTBEAT_MS

MAX_FRAME_READINGS = 500
"""Keeps a record under Kafka's default limit of 1 MiB, even with the longest names."""


def heartbeat(from_ms: int, to_ms: int) -> Block:
    """Says that barncast was listening between two times."""
    marks = np.array([(0, HEARTBEAT, from_ms, to_ms)], MARK)
    return Block(np.empty(0, READING_FRAME), np.empty(0, READING), marks)


def live_block(readings: Records, names: Names) -> Block:
    """Readings that came together, house by house and in time order."""
    order = np.lexsort((readings["time_ms"], names.nodes["house"][readings["series"]]))
    return _framed(readings.take(order), names, np.empty(0, MARK))


def replay_blocks(readings: Records, names: Names, block_size: int) -> Iterator[Block]:
    """The log that a live system would have written for these time-sorted readings.

    Heartbeats are left out where no reading follows them, which changes no result. After a farm's last
    reading comes an end for each of its houses.
    """
    beats_ms = readings["time_ms"] // HEARTBEAT_MS * HEARTBEAT_MS
    places = run_starts(beats_ms)
    beats = np.empty(len(places), MARK)
    beats["at"], beats["house"], beats["to_ms"] = places, HEARTBEAT, beats_ms[places]
    beats["from_ms"] = np.concatenate((beats["to_ms"][:1], beats["to_ms"][:-1]))
    marks = np.concatenate((_ends(readings, names), beats))
    marks = marks.take(np.argsort(marks["at"], kind="stable"))
    starts = np.arange(0, len(readings), block_size)
    marks_by_block = np.split(marks, np.searchsorted(marks["at"], starts[1:]))
    for start, own_marks in zip(starts.tolist(), marks_by_block, strict=False):
        own_marks["at"] -= start
        yield _framed(readings[start : start + block_size], names, own_marks)


def _ends(readings: Records, names: Names) -> Records:
    nodes = names.nodes
    after_last = np.zeros(len(names), np.int64)
    np.maximum.at(after_last, nodes["house"][readings["series"]], np.arange(1, len(readings) + 1))
    by_name: Ints = names.order["id"]
    houses = by_name[(nodes["depth"][by_name] == HOUSE) & (after_last[by_name] > 0)]
    np.maximum.at(after_last, nodes["farm"][houses], after_last[houses])
    ends = np.zeros(len(houses), MARK)
    ends["at"], ends["house"] = after_last[nodes["farm"][houses]], houses
    return ends


def _framed(readings: Records, names: Names, marks: Records) -> Block:
    """One frame for each run of a house's readings. On the way in, a mark's place counts readings."""
    houses = names.nodes["house"][readings["series"]]
    is_start = np.zeros(len(readings) + 1, bool)
    is_start[run_starts(houses)] = is_start[marks["at"]] = is_start[::MAX_FRAME_READINGS] = True
    starts = np.flatnonzero(is_start[:-1])
    frames = np.empty(len(starts), READING_FRAME)
    frames["house"], frames["size"] = houses[starts], np.diff(starts, append=len(readings))
    marks["at"] = np.searchsorted(starts, marks["at"])
    return Block(frames, readings, marks)

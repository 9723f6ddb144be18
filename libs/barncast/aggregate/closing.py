"""When a window closes, and so which readings are late."""

import numpy as np

from barncast.arrays import Bools, Ints, Records, kernel
from barncast.stream.block import HEARTBEAT
from barncast.stream.clock import tick
from barncast.stream.state import blank_row
from barncast.times import FOREVER, NEVER

HOUSE_STATE = blank_row(
    closed_ms=NEVER,  # the end of its latest closed window
    newest_ms=NEVER,  # the time of its newest reading
    heard_ms=NEVER,  # when that reading came
)

STILL_OPEN = -1
CANDIDATE = np.dtype(
    [
        ("house", "i8"),
        ("end_ms", "i8"),
        ("grace_ms", "i8"),
        ("closed_by", "i8"),  # the index of a mark, or STILL_OPEN
        ("has_reading", "?"),
    ],
    align=True,
)
"""A window that some reading falls into. It exists from when the first of them arrives in time."""


@kernel
def close_windows(
    windows: Records,
    house_starts: Ints,
    window_of_reading: Ints,
    reading_ms: Ints,
    marks: Records,
    mark_places: Ints,
    houses: Records,
    clock: Records,
) -> Bools:
    """Goes through readings and marks in log order, sets `closed_by`, and returns which readings are late.

    `windows` is sorted by house id and end. `house_starts` has the start of each house's run, and then
    the length. Mark i stands before reading `mark_places[i]`.
    """
    late = np.zeros(len(reading_ms), np.bool_)
    oldest = house_starts[:-1].copy()
    listed_houses = windows["house"][oldest]
    next_due_ms = NEVER
    reading = 0
    for index in range(len(marks) + 1):
        while reading < (mark_places[index] if index < len(marks) else len(reading_ms)):
            window = windows[window_of_reading[reading]]
            house = houses[window.house]
            if window.end_ms <= house.closed_ms:
                late[reading] = True
            else:
                window.has_reading = True
                next_due_ms = min(next_due_ms, window.end_ms + window.grace_ms)
                # A device that repeats itself must not hold its window open.
                if reading_ms[reading] > house.newest_ms:
                    house.newest_ms = reading_ms[reading]
                    house.heard_ms = max(reading_ms[reading], clock[0].now_ms)
            reading += 1
        if index == len(marks):
            break
        mark = marks[index]
        if mark.house == HEARTBEAT:
            tick(clock[0], mark)
            now_ms = clock[0].now_ms
            if now_ms >= next_due_ms:
                next_due_ms = FOREVER
                for slot in range(len(oldest)):
                    end, since_ms = house_starts[slot + 1], clock[0].listening_ms
                    due_ms = _close_due(windows, oldest, slot, end, houses, since_ms, now_ms, index)
                    next_due_ms = min(next_due_ms, due_ms)
        else:
            slot = int(np.searchsorted(listed_houses, mark.house))
            if slot < len(oldest) and listed_houses[slot] == mark.house:
                _close_due(windows, oldest, slot, house_starts[slot + 1], houses, NEVER, FOREVER, index)
    return late


@kernel
def _close_due(
    windows: Records,
    oldest: Ints,
    slot: int,
    end: int,
    houses: Records,
    listening_ms: int,
    now_ms: int,
    mark: int,
) -> int:
    """Closes one house's due windows, and returns the earliest time at which another could be."""
    for index in range(oldest[slot], end):
        window = windows[index]
        house = houses[window.house]
        if house.closed_ms > house.newest_ms or house.newest_ms == NEVER:
            break  # none is open
        if not window.has_reading:
            continue
        due_ms = window.end_ms + window.grace_ms
        # A house was not quiet while barncast was down, and may be about to retry.
        quiet_since_ms = max(house.heard_ms, listening_ms)
        may_send_more = house.newest_ms < window.end_ms and now_ms < quiet_since_ms + window.grace_ms
        if now_ms < due_ms or may_send_more:
            return due_ms
        window.closed_by = mark
        house.closed_ms = window.end_ms
        oldest[slot] = index + 1
    return FOREVER

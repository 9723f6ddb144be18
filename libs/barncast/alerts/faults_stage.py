"""The alarm for a sensor that the filter no longer believes."""

from collections.abc import Iterator

import numpy as np

from barncast.alerts.alert import Alert
from barncast.alerts.events import LAST_THERMOMETER, RETIRED, THERMOMETER, WITH_ITS_DEVICE, Event, no_events
from barncast.alerts.stage import AlertStage
from barncast.arrays import Bools, Ints, Record, Records, kernel
from barncast.quantities import TEMPERATURE
from barncast.stream.block import FAULTY, HEARTBEAT, Block, Quality
from barncast.stream.clock import tick
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.stream.state import Table, blank_row
from barncast.times import DAY_MS, FOREVER, HOUR_MS, MINUTE_MS, NEVER

_DELAY_MS = 10 * MINUTE_MS
_PROOF_MS = 15 * MINUTE_MS
"""For how long a sensor must be sound again. Each relapse within a day makes it eight times as long."""
_TOGETHER_MS = HOUR_MS
"""Faults of one sensor that begin so close together have one cause."""
_BRIDGED = int(Quality.BRIDGED)

FAULT = blank_row(
    since_ms=NEVER,  # the first faulty window
    sound_ms=NEVER,  # the first sound window after the last faulty one
    cleared_ms=NEVER,  # the end of the last alarm
    proof_ms=np.int32(_PROOF_MS),
    raised=False,
    watched=False,  # its timers run
    note=np.int16(0),  # of the open alarm
)


class FaultAlerts(AlertStage):
    name = "alert-faults"
    source = Topic.FILTERED

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._faults = self.state["faults"] = Table(names, FAULT)

    def step(self, block: Block) -> Iterator[tuple[Topic, Alert]]:
        sites, names = self._registry.sites(), self.names
        changed = np.zeros(len(names), bool)
        events = _watch(
            block.frames,
            block.bounds,
            block.rows,
            block.marks,
            names.nodes,
            names.order,
            sites,
            self._told_ms(),
            self._registry.grace_ms(np.arange(len(names))),
            self._clock.rows,
            self._faults.rows,
            changed,
        )
        self._faults.touch(np.flatnonzero(changed))
        for event in events:
            yield Topic.ALERTS, self._wording.fault(event)


@kernel
def _watch(
    frames: Records,
    bounds: Ints,
    rows: Records,
    marks: Records,
    nodes: Records,
    order: Records,
    sites: Records,
    told_ms: Ints,
    grace_ms: Ints,
    clocks: Records,
    faults: Records,
    changed: Bools,
) -> list[Event]:
    events, clock = no_events(), clocks[0]
    next_due_ms, start = NEVER, 0
    for index in range(len(marks) + 1):
        end = marks[index].at if index < len(marks) else len(frames)
        for frame in range(start, end):
            time_ms, first, last = frames[frame].time_ms, bounds[frame], bounds[frame + 1]
            for place in range(first, last):
                row: Record = rows[place]
                series = row.series + 0  # in 64 bits, as an event holds it
                fault, is_faulty = faults[series], row.quality & FAULTY != 0
                is_news = is_faulty or (fault.since_ms != NEVER and not row.quality & _BRIDGED)
                if not is_news or time_ms >= sites[series].retired_ms:
                    continue
                changed[series] |= not (
                    is_faulty and fault.raised and fault.watched and fault.sound_ms == NEVER
                )
                fault.watched = True
                if not is_faulty:
                    _take_sound(series, time_ms, row.value, fault, events)
                elif _is_due(time_ms, fault):
                    is_covered, note = _company(series, nodes, order, faults)
                    if not is_covered:
                        _raise(
                            row, time_ms, note + _thermometers(row, rows[first:last], nodes), fault, events
                        )
                next_due_ms = min(next_due_ms, sites[series].retired_ms)
        start = end
        if index == len(marks):
            break
        mark = marks[index]
        if mark.house != HEARTBEAT:
            _drop_timers(mark, order, faults, changed, events)
            continue
        tick(clock, mark)
        if clock.now_ms > next_due_ms:
            next_due_ms = FOREVER
            for place in range(len(order)):
                series = order[place].id
                fault, retired_ms = faults[series], sites[series].retired_ms
                if fault.raised and fault.watched:
                    # A site's last windows can take two graces to close.
                    due_ms = retired_ms + 2 * grace_ms[series] + MINUTE_MS
                    if clock.now_ms > due_ms:
                        changed[series] = True
                        _clear(
                            series,
                            max(retired_ms, told_ms[nodes[series].farm]),
                            np.nan,
                            RETIRED,
                            fault,
                            events,
                        )
                    else:
                        next_due_ms = min(next_due_ms, due_ms)
    return events


@kernel
def _take_sound(series: int, time_ms: int, value: float, fault: Record, events: list[Event]) -> None:
    if fault.sound_ms == NEVER:
        fault.sound_ms = time_ms
    if not fault.raised or time_ms - fault.sound_ms >= fault.proof_ms:
        _clear(series, time_ms, value, 0, fault, events)


@kernel
def _is_due(time_ms: int, fault: Record) -> bool:
    """Notes a faulty window, and returns whether an alarm is due."""
    fault.sound_ms = NEVER
    if fault.since_ms == NEVER:
        fault.since_ms = time_ms
    return bool(not fault.raised and time_ms - fault.since_ms >= _DELAY_MS)


@kernel
def _company(series: int, nodes: Records, order: Records, faults: Records) -> tuple[bool, int]:
    """Whether the alarm of a quantity that failed with this one stands in for it, and the flag if any did.

    Nothing stands in for a thermometer, whose alarm is the gravest.
    """
    sensor, is_covered, note = order[nodes[series].parent], False, 0
    for place in range(sensor.rank, sensor.end):
        other = order[place].id
        if other != series and abs(faults[other].since_ms - faults[series].since_ms) <= _TOGETHER_MS:
            if faults[other].raised:  # only if it said so
                is_covered |= faults[other].note & WITH_ITS_DEVICE != 0
            else:
                is_covered |= nodes[other].quantity == TEMPERATURE
            note = WITH_ITS_DEVICE
    return is_covered and nodes[series].quantity != TEMPERATURE, note


@kernel
def _raise(row: Record, time_ms: int, note: int, fault: Record, events: list[Event]) -> None:
    is_relapse = time_ms - fault.cleared_ms < DAY_MS
    fault.raised, fault.proof_ms = True, min(8 * fault.proof_ms, DAY_MS) if is_relapse else _PROOF_MS
    fault.note = note
    events.append(
        Event(row.series + 0, row.quality & FAULTY, True, time_ms, fault.since_ms, row.value, np.nan, note)
    )


@kernel
def _clear(series: int, time_ms: int, value: float, note: int, fault: Record, events: list[Event]) -> None:
    if fault.raised:
        events.append(Event(series, 0, False, time_ms, fault.since_ms, value, np.nan, fault.note + note))
        fault.cleared_ms = time_ms
    fault.since_ms, fault.sound_ms, fault.raised = NEVER, NEVER, False


@kernel
def _drop_timers(end: Record, order: Records, faults: Records, changed: Bools, events: list[Event]) -> None:
    """An end with a time retires the house, which also clears its alarms."""
    for place in range(order[end.house].rank, order[end.house].end):
        series = order[place].id
        if faults[series].since_ms != NEVER:
            changed[series], faults[series].watched = True, False
            if end.to_ms:
                _clear(series, end.to_ms, np.nan, RETIRED, faults[series], events)


@kernel
def _thermometers(row: Record, frame_rows: Records, nodes: Records) -> int:
    """The flag for a thermometer, or 0."""
    if nodes[row.series].quantity != TEMPERATURE:
        return 0
    for other in frame_rows:
        if nodes[other.series].quantity == TEMPERATURE and not other.quality & FAULTY:
            return THERMOMETER
    return LAST_THERMOMETER

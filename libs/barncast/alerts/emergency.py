"""Dry-bulb heat and cold, from raw readings."""

import numpy as np

from barncast.alerts.events import REPLACED, RETIRED, Event, excess
from barncast.arrays import Floats, Record, Records, kernel
from barncast.farms.thermometers import FAR_FROM_ZERO_C, ZERO_REACH_C
from barncast.stream.state import blank_row
from barncast.times import FOREVER, HOUR_MS, MINUTE_MS, NEVER

_HYSTERESIS_C = 1.0
_TOGETHER_MS = 15 * MINUTE_MS
"""Two sensors confirm each other if their readings are this close in time."""
_LOST_MS = 60 * MINUTE_MS
_FROZEN_MS = 4 * HOUR_MS

PROBE = blank_row(time_ms=NEVER, moved_ms=NEVER, value=np.nan, earlier_value=np.nan)
EMERGENCY = blank_row(
    since_ms=np.full(2, NEVER),
    # The alarm is open only because a sensor that saw it has since been silent, or stood still.
    unconfirmed=np.zeros(2, np.int8),
)


@kernel
def check_emergency(
    reading: Record,
    house: int,
    limits: Floats,
    order: Records,
    sites: Records,
    probes: Records,
    alarms: Records,
    events: list[Event],
) -> None:
    """Takes one temperature reading, newer than its series' last."""
    probe, alarm = probes[reading.series], alarms[house]
    time_ms, value, earlier_ms = reading.time_ms, reading.value, probe.time_ms
    if value == 0 and _is_dead(reading, order[house], order, probes):
        if probe.value != 0 and not np.isnan(probe.value):
            return
        value = probe.value = np.nan  # it was believed only for want of a neighbour
    if value != probe.value:
        probe.moved_ms = time_ms
    probe.time_ms, probe.value, probe.earlier_value = time_ms, value, probe.value
    for side in range(2):
        limit, open_ms = limits[side], alarm.since_ms[side]
        is_news = open_ms == NEVER or (alarm.unconfirmed[side] and not _is_frozen(probe))
        if excess(value, limit, side) >= 0 and is_news:
            since_ms = _other_sensor_ms(reading, order[house], order, probes, limit, side)
            if excess(probe.earlier_value, limit, side) >= 0:
                since_ms = min(since_ms, earlier_ms)
            if since_ms != FOREVER:
                if open_ms != NEVER:  # an old alarm must not hide a new emergency
                    events.append(Event(house, side, False, time_ms, open_ms, value, limit, REPLACED))
                alarm.since_ms[side], alarm.unconfirmed[side] = (
                    max(min(since_ms, time_ms), open_ms + 1),
                    False,
                )
                events.append(Event(house, side, True, time_ms, alarm.since_ms[side], value, limit, 0))
        elif open_ms != NEVER:
            unsafe_ms, alive_ms = _latest_unsafe_ms(time_ms, order[house], order, sites, probes, limit, side)
            if unsafe_ms < open_ms:
                alarm.since_ms[side], alarm.unconfirmed[side] = NEVER, False
                events.append(Event(house, side, False, time_ms, open_ms, value, limit, 0))
            elif time_ms - alive_ms > _LOST_MS:
                alarm.unconfirmed[side] = True


@kernel
def retire_emergencies(house: int, time_ms: int, alarm: Record, events: list[Event]) -> None:
    for side in range(2):
        if alarm.since_ms[side] != NEVER:
            events.append(Event(house, side, False, time_ms, alarm.since_ms[side], np.nan, np.nan, RETIRED))
            alarm.since_ms[side], alarm.unconfirmed[side] = NEVER, False


@kernel
def _other_sensor_ms(
    reading: Record, span: Record, order: Records, probes: Records, limit: float, side: int
) -> int:
    """The time of the earliest reading that confirms this one, or FOREVER."""
    earliest_ms = FOREVER
    for place in range(span.rank, span.end):
        other = probes[order[place].id]
        is_near = order[place].id != reading.series and abs(other.time_ms - reading.time_ms) <= _TOGETHER_MS
        if is_near and not _is_frozen(other) and excess(other.value, limit, side) >= 0:
            earliest_ms = min(earliest_ms, other.time_ms)
    return earliest_ms


@kernel
def _latest_unsafe_ms(
    time_ms: int, span: Record, order: Records, sites: Records, probes: Records, limit: float, side: int
) -> tuple[int, int]:
    """When the house last heard from a sensor whose last two readings are not both safe, or NEVER.

    Then the same, among the sensors that still move.
    """
    latest_ms = alive_ms = NEVER
    for place in range(span.rank, span.end):
        probe = probes[order[place].id]
        retired_ms = sites[order[place].id].retired_ms
        if retired_ms <= time_ms and probe.time_ms < max(retired_ms, time_ms - _TOGETHER_MS):
            continue  # a retired site that still reports heat is believed
        for value in (probe.value, probe.earlier_value):
            if excess(value, limit, side) > -_HYSTERESIS_C:
                latest_ms = max(latest_ms, probe.time_ms)
                alive_ms = max(alive_ms, NEVER if _is_frozen(probe) else probe.time_ms)
    return latest_ms, alive_ms


@kernel
def _is_frozen(probe: Record) -> bool:
    return bool(probe.time_ms - probe.moved_ms > _FROZEN_MS)


@kernel
def _is_dead(zero: Record, span: Record, order: Records, probes: Records) -> bool:
    """Whether an exact 0 is too far from the sensor's last reading, or from another's, to be real."""
    if abs(probes[zero.series].value) > ZERO_REACH_C:
        return True
    for place in range(span.rank, span.end):
        other = probes[order[place].id]
        if zero.time_ms - other.time_ms <= _LOST_MS and abs(other.value) >= FAR_FROM_ZERO_C:
            return True
    return False

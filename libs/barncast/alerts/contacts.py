"""When each farm, house, sensor and series was last heard, and how often it usually is."""

import numpy as np

from barncast.alerts.events import SILENT, Event
from barncast.arrays import Record, Records, kernel
from barncast.quantities import QUANTITIES, Role
from barncast.stream.names import FARM, HOUSE, SENSOR
from barncast.stream.state import blank_row
from barncast.times import HOUR_MS, NEVER

_LONGEST_GAP_MS = HOUR_MS
_UNKNOWN = _LONGEST_GAP_MS + 1
_IS_STATE = np.array([quantity.role is Role.STATE for quantity in QUANTITIES])

CONTACT = blank_row(
    newest_ms=NEVER,  # the time of its newest reading
    heard_ms=NEVER,  # when that came; NEVER while nothing is expected of it
    since_ms=NEVER,  # the start of its open alarm
    back_ms=NEVER,  # the end of its last silence, which restarts the timers of all below it
    note=0,  # of that alarm
    gaps_ms=np.full(4, _UNKNOWN, np.int32),  # between its last readings, newest first
    behind=np.int8(0),  # its readings come, but too late to be used
)


@kernel
def hear(
    node: int,
    time_ms: int,
    heard_ms: int,
    behind: bool,
    silence_ms: int,
    pace_ms: int,
    nodes: Records,
    contacts: Records,
    events: list[Event],
) -> None:
    """Notes a reading at its series and all above, and clears their alarms."""
    # Many controllers send a state only when it changes, so nothing is expected of its sender.
    is_state = _IS_STATE[nodes[node].quantity]
    while node >= 0:
        contact, name = contacts[node], nodes[node]
        if name.depth > HOUSE and (is_state or behind):
            # Readings that are always late must end in an alarm, as if none came.
            if not is_state and (contact.heard_ms == NEVER or time_ms > contact.newest_ms):
                contact.behind = True
                contact.heard_ms = heard_ms if contact.heard_ms == NEVER else contact.heard_ms
        else:
            gone_ms = heard_ms - contact.heard_ms
            if contact.since_ms != NEVER:
                clear(node, heard_ms, contact, events)
            elif name.depth == FARM and gone_ms >= patience_ms(name, contact, silence_ms, pace_ms):
                contact.back_ms = heard_ms  # its alarm went to its only house
            contact.heard_ms, contact.behind = max(contact.heard_ms, heard_ms), False
        if time_ms > contact.newest_ms:
            if contact.newest_ms != NEVER:
                for age in range(len(contact.gaps_ms) - 1, 0, -1):
                    contact.gaps_ms[age] = contact.gaps_ms[age - 1]
                contact.gaps_ms[0] = min(time_ms - contact.newest_ms, _LONGEST_GAP_MS)
            contact.newest_ms = time_ms
        if name.depth == HOUSE and name.outdoors:
            return  # the weather station says nothing about the houses
        node = name.parent


@kernel
def clear(node: int, time_ms: int, contact: Record, events: list[Event]) -> None:
    events.append(Event(node, SILENT, False, time_ms, contact.since_ms, np.nan, np.nan, contact.note))
    contact.since_ms, contact.back_ms = NEVER, time_ms


@kernel
def patience_ms(name: Record, contact: Record, silence_ms: int, pace_ms: int) -> int:
    """Longer for what reports slowly, by the registry's `pace_ms` or by habit. Outages make no habit."""
    interval_ms = _LONGEST_GAP_MS
    for gap_ms in contact.gaps_ms:
        interval_ms = min(interval_ms, gap_ms)
    if contact.gaps_ms[1] == _UNKNOWN and name.depth <= HOUSE and not name.outdoors:
        interval_ms = 0  # a new sensor gets the benefit of the doubt; a house does not
    # One of a device's quantities may come less often than the device's messages.
    interval_ms = pace_ms if pace_ms and name.depth == SENSOR else max(interval_ms, pace_ms)
    if interval_ms >= silence_ms:
        return interval_ms * 5 // 2  # it may miss one reading
    return max(silence_ms, interval_ms * 3 // 2)

"""Silence of a farm, a house, a sensor or one of a sensor's quantities.

One cause gives one alarm. So a name is blamed only if its parent was still heard near its deadline; otherwise
the parent's own alarm, which is soon due, stands in for it.
"""

import numpy as np

from barncast.alerts.events import SILENT, Event
from barncast.arrays import Ints, Record, Records, kernel
from barncast.quantities import QUANTITIES, Role
from barncast.stream.names import FARM, HOUSE, SERIES
from barncast.stream.state import blank_row
from barncast.times import FOREVER, HOUR_MS, NEVER

_LONGEST_INTERVAL_MS = HOUR_MS
_UNKNOWN = -1
_IS_STATE = np.array([quantity.role is Role.STATE for quantity in QUANTITIES])

CONTACT = blank_row(
    newest_ms=NEVER,  # the time of its newest reading
    heard_ms=NEVER,  # when that came; NEVER while nothing is expected of it
    gap_ms=_UNKNOWN,  # before that reading
    interval_ms=_UNKNOWN,  # the shorter of the last two gaps
    since_ms=NEVER,  # the start of its open alarm
    back_ms=NEVER,  # the end of its last silence, which restarts the timers of all below it
)


@kernel
def hear(
    node: int,
    time_ms: int,
    heard_ms: int,
    silence_ms: int,
    nodes: Records,
    contacts: Records,
    events: list[Event],
) -> None:
    """Notes a reading at its series and all above, and clears their alarms."""
    while node >= 0:
        contact = contacts[node]
        if contact.since_ms != NEVER:
            events.append(Event(node, SILENT, False, heard_ms, contact.since_ms, np.nan, np.nan))
            contact.since_ms, contact.back_ms = NEVER, heard_ms
        elif nodes[node].depth == FARM and heard_ms - contact.heard_ms >= _patience_ms(
            nodes[node], contact, silence_ms
        ):
            contact.back_ms = heard_ms  # its alarm went to its only house
        contact.heard_ms = max(contact.heard_ms, heard_ms)
        if time_ms > contact.newest_ms:
            if contact.newest_ms != NEVER:
                gap_ms = min(time_ms - contact.newest_ms, _LONGEST_INTERVAL_MS)
                contact.interval_ms, contact.gap_ms = min(gap_ms, contact.gap_ms), gap_ms
            contact.newest_ms = time_ms
        if nodes[node].depth == HOUSE and nodes[node].outdoors:
            return  # the weather station says nothing about the houses
        node = nodes[node].parent


@kernel
def raise_overdue(
    clock: Record, nodes: Records, order: Records, contacts: Records, silence_ms: Ints, events: list[Event]
) -> int:
    """Raises every alarm that is due, and returns the earliest time at which another could be."""
    next_due_ms = FOREVER
    # Of the farm's houses that should report and have no alarm: how many, any one, the first deadline.
    houses, a_house, house_due_ms = 0, -1, FOREVER
    # Backwards, so that a name comes after its descendants, whose deadlines are the earlier.
    for place in range(len(order) - 1, -1, -1):
        node = order[place].id
        due_ms = raise_ms = _deadline_ms(node, clock.listening_ms, nodes, contacts, silence_ms[node])
        if nodes[node].depth == FARM:
            node, due_ms = (a_house, house_due_ms) if houses == 1 else (node, max(due_ms, house_due_ms))
            raise_ms, houses, house_due_ms = due_ms, 0, FOREVER
        elif due_ms != FOREVER:
            parent_ms = contacts[nodes[node].parent].heard_ms
            raise_ms = max(due_ms, parent_ms) if parent_ms >= due_ms - silence_ms[node] // 2 else FOREVER
        if due_ms <= clock.now_ms and raise_ms != FOREVER:
            contact = contacts[node]
            contact.since_ms = contact.heard_ms
            events.append(Event(node, SILENT, True, raise_ms, contact.since_ms, np.nan, np.nan))
        elif due_ms != FOREVER:
            next_due_ms = min(next_due_ms, due_ms)
            if nodes[order[place].id].depth == HOUSE and not nodes[node].outdoors:
                houses, a_house, house_due_ms = houses + 1, node, min(house_due_ms, due_ms)
    return next_due_ms


@kernel
def _deadline_ms(node: int, listening_ms: int, nodes: Records, contacts: Records, silence_ms: int) -> int:
    """FOREVER if nothing is expected of the name, or an alarm already covers it."""
    contact, name = contacts[node], nodes[node]
    # Many controllers send a state only when it changes.
    if contact.heard_ms == NEVER or (name.depth == SERIES and _IS_STATE[name.quantity]):
        return FOREVER
    start_ms = max(contact.heard_ms, listening_ms)
    while node >= 0:
        if contacts[node].since_ms != NEVER:
            return FOREVER
        start_ms = max(start_ms, contacts[node].back_ms)
        node = nodes[node].parent
    return start_ms + _patience_ms(name, contact, silence_ms)


@kernel
def _patience_ms(name: Record, contact: Record, silence_ms: int) -> int:
    """What reports slowly by habit, such as a shared gas analyser, may miss one reading."""
    interval_ms = contact.interval_ms
    if interval_ms == _UNKNOWN and (name.depth > HOUSE or name.outdoors):
        interval_ms = _LONGEST_INTERVAL_MS  # a new sensor gets the benefit of the doubt; a house does not
    return interval_ms * 5 // 2 if interval_ms >= silence_ms else silence_ms

"""Silence of a farm, a house, a sensor or one of a sensor's quantities.

One cause gives one alarm. So a name is blamed only if its parent was still heard near its deadline; otherwise
the parent's own alarm, which is soon due, stands in for it.
"""

import numpy as np

from barncast.alerts.contacts import clear, patience_ms
from barncast.alerts.events import BEHIND, LAST_THERMOMETER, RETIRED, SILENT, THERMOMETER, Event
from barncast.arrays import Ints, Record, Records, kernel
from barncast.farms.sites import pace_ms
from barncast.quantities import TEMPERATURE
from barncast.stream.names import FARM, HOUSE, SENSOR
from barncast.times import FOREVER, NEVER


@kernel
def raise_overdue(
    clock: Record,
    nodes: Records,
    order: Records,
    sites: Records,
    told_ms: Ints,
    contacts: Records,
    silence_ms: Ints,
    events: list[Event],
) -> int:
    """Raises every alarm that is due, and returns the earliest time at which another could be."""
    next_due_ms = FOREVER
    # Of the farm's houses that should report and have no alarm: how many, any one, the first deadline.
    houses, a_house, house_due_ms = 0, -1, FOREVER
    briskest_ms = FOREVER  # the shortest pace among the house's sensors that should report
    # Backwards, so that a name comes after its descendants, whose deadlines are the earlier.
    for place in range(len(order) - 1, -1, -1):
        node = order[place].id
        retired_ms, heard_ms = sites[node].retired_ms, contacts[node].heard_ms
        pace = pace_ms(sites[node], heard_ms)
        if (
            nodes[node].depth == SENSOR
            and heard_ms != NEVER
            and contacts[nodes[node].house].heard_ms < retired_ms
        ):
            briskest_ms = min(briskest_ms, pace)
        elif nodes[node].depth == HOUSE:
            pace, briskest_ms = (0 if briskest_ms == FOREVER else briskest_ms), FOREVER
        due_ms = raise_ms = _deadline_ms(node, clock.listening_ms, nodes, contacts, silence_ms[node], pace)
        if nodes[node].depth == FARM:
            node, due_ms = (a_house, house_due_ms) if houses == 1 else (node, max(due_ms, house_due_ms))
            raise_ms, houses, house_due_ms = due_ms, 0, FOREVER
        elif due_ms != FOREVER:
            parent_ms = contacts[nodes[node].parent].heard_ms
            raise_ms = max(due_ms, parent_ms) if parent_ms >= due_ms - silence_ms[node] // 2 else FOREVER
        if due_ms < clock.now_ms and raise_ms < retired_ms:
            contact = contacts[node]
            contact.since_ms = contact.heard_ms
            contact.note = BEHIND * contact.behind + _thermometers(
                node, silence_ms[node], nodes, order, contacts
            )
            events.append(Event(node, SILENT, True, raise_ms, contact.since_ms, np.nan, np.nan, contact.note))
        elif due_ms != FOREVER and retired_ms >= clock.now_ms:
            next_due_ms = min(next_due_ms, due_ms)
            if nodes[order[place].id].depth == HOUSE and not nodes[node].outdoors:
                houses, a_house, house_due_ms = houses + 1, node, min(house_due_ms, due_ms)
        if retired_ms != FOREVER and heard_ms != NEVER and contacts[node].since_ms != NEVER:
            if retired_ms < clock.now_ms:
                contacts[node].note += RETIRED
                clear(node, max(retired_ms, told_ms[nodes[node].farm]), contacts[node], events)
            else:
                next_due_ms = min(next_due_ms, retired_ms)
    return next_due_ms


@kernel
def _deadline_ms(
    node: int, listening_ms: int, nodes: Records, contacts: Records, silence_ms: int, pace: int
) -> int:
    """FOREVER if nothing is expected of the name, or an alarm already covers it."""
    contact, name = contacts[node], nodes[node]
    if contact.heard_ms == NEVER:
        return FOREVER
    start_ms = max(contact.heard_ms, listening_ms)
    while node >= 0:
        if contacts[node].since_ms != NEVER:
            return FOREVER
        start_ms = max(start_ms, contacts[node].back_ms)
        node = nodes[node].parent
    return start_ms + patience_ms(name, contact, silence_ms, pace)


@kernel
def _thermometers(node: int, silence_ms: int, nodes: Records, order: Records, contacts: Records) -> int:
    """The flag for a sensor or series that measured temperature, or 0."""
    had_one, others_go_on, house = False, False, order[nodes[node].house]
    for place in range(house.rank, house.end):
        heard_ms = contacts[order[place].id].heard_ms
        if nodes[order[place].id].quantity == TEMPERATURE and heard_ms != NEVER:
            had_one |= order[node].rank <= place < order[node].end
            others_go_on |= heard_ms >= contacts[node].heard_ms + silence_ms // 2
    return had_one * (THERMOMETER if others_go_on else LAST_THERMOMETER)


@kernel
def stop_expecting(end: Record, order: Records, contacts: Records, events: list[Event]) -> None:
    """Drops a house's timers. An end with a time retires the house, which also clears its alarms."""
    for place in range(order[end.house].rank, order[end.house].end):
        contact = contacts[order[place].id]
        contact.heard_ms = NEVER
        if end.to_ms and contact.since_ms != NEVER:
            contact.note += RETIRED
            clear(order[place].id, end.to_ms, contact, events)

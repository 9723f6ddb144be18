"""The alarms that need nothing but raw readings, and so work with every other stage down."""

from collections.abc import Iterator

import numpy as np

from barncast.alerts.alert import Alert
from barncast.alerts.contacts import CONTACT, hear
from barncast.alerts.emergency import EMERGENCY, PROBE, check_emergency, retire_emergencies
from barncast.alerts.events import SILENT, Event, no_events
from barncast.alerts.limits import emergency_limits
from barncast.alerts.silence import raise_overdue, stop_expecting
from barncast.alerts.stage import AlertStage
from barncast.arrays import Floats, Ints, Records, kernel
from barncast.farms.sites import pace_ms
from barncast.quantities import TEMPERATURE
from barncast.stream.block import HEARTBEAT, Block
from barncast.stream.clock import tick
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.stream.state import Table
from barncast.times import HOUR_MS, NEVER, STEP_MS

_STILL_NEWS_MS = HOUR_MS
"""A thermometer whose clock is this far behind its house can still raise an emergency."""


class ReadingAlerts(AlertStage):
    name = "alert-readings"
    source = Topic.READINGS

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._contacts = self.state["contacts"] = Table(names, CONTACT)
        self._probes = self.state["probes"] = Table(names, PROBE)
        self._emergencies = self.state["emergencies"] = Table(names, EMERGENCY)

    def step(self, block: Block) -> Iterator[tuple[Topic, Alert]]:
        sites, series = self._registry.sites(), block.rows["series"]
        of_row = self.names.nodes.take(series)
        is_temperature = of_row["quantity"] == TEMPERATURE
        context = self._registry.context(
            of_row["house"][is_temperature], block.rows["time_ms"][is_temperature]
        )
        limits = np.empty((len(series), 2))
        limits[is_temperature] = np.stack(emergency_limits(context), axis=1)

        everyone, listening_ms = np.arange(len(self.names)), self._clock.rows["listening_ms"][0]
        events = _watch(
            block.rows,
            limits,
            block.marks,
            block.bounds[block.marks["at"]],
            self.names.nodes,
            self.names.order,
            sites,
            self._told_ms(),
            self._registry.silence_ms(everyone),
            self._registry.grace_ms(everyone),
            self._clock.rows,
            self._contacts.rows,
            self._probes.rows,
            self._emergencies.rows,
        )
        self._touch(block, of_row, events)
        if self._clock.rows["listening_ms"][0] != listening_ms:  # the clock may have gone back
            self._contacts.touch(everyone[self._contacts.rows["heard_ms"][everyone] != NEVER])
        for event in events:
            word = self._wording.silence if event.cause == SILENT else self._wording.emergency
            yield Topic.ALERTS, word(event)

    def _touch(self, block: Block, of_row: Records, events: list[Event]) -> None:
        series, is_temperature = block.rows["series"], of_row["quantity"] == TEMPERATURE
        silent = np.array([event.node for event in events if event.cause == SILENT], np.int64)
        for changed in (
            series,
            of_row["parent"],
            of_row["house"],
            of_row["farm"],
            block.ends["house"],
            silent,
        ):
            self._contacts.touch(changed)
        self._probes.touch(series[is_temperature])
        houses = of_row["house"][is_temperature]
        self._emergencies.touch(houses[(self._emergencies.rows["since_ms"][houses] != NEVER).any(axis=1)])
        self._emergencies.touch(np.array([event.node for event in events if event.cause != SILENT], np.int64))


@kernel
def _watch(
    readings: Records,
    limits: Floats,
    marks: Records,
    mark_places: Ints,
    nodes: Records,
    order: Records,
    sites: Records,
    told_ms: Ints,
    silence_ms: Ints,
    grace_ms: Ints,
    clocks: Records,
    contacts: Records,
    probes: Records,
    emergencies: Records,
) -> list[Event]:
    events, clock = no_events(), clocks[0]
    next_due_ms = NEVER
    start = 0
    for index in range(len(marks) + 1):
        end = mark_places[index] if index < len(marks) else len(readings)
        for row in range(start, end):
            reading = readings[row]
            series = reading.series
            # A repeat confirms nothing, and a sensor whose clock has stopped is as good as silent.
            if reading.time_ms <= contacts[series].newest_ms:
                continue
            heard_ms, house = max(reading.time_ms, clock.now_ms), nodes[series].house
            behind_ms = min(contacts[house].newest_ms, clock.now_ms) - reading.time_ms
            is_late = behind_ms >= STEP_MS + grace_ms[series]
            pace = pace_ms(sites[series], heard_ms)
            hear(
                series, reading.time_ms, heard_ms, is_late, silence_ms[series], pace, nodes, contacts, events
            )
            next_due_ms = min(next_due_ms, heard_ms + silence_ms[series])
            if nodes[series].quantity == TEMPERATURE and behind_ms <= _STILL_NEWS_MS:
                check_emergency(reading, house, limits[row], order, sites, probes, emergencies, events)
        start = end
        if index == len(marks):
            break
        mark = marks[index]
        if mark.house != HEARTBEAT:
            stop_expecting(mark, order, contacts, events)
            if mark.to_ms:
                retire_emergencies(mark.house, mark.to_ms, emergencies[mark.house], events)
            continue
        if tick(clock, mark):
            next_due_ms = NEVER
            for contact in contacts:
                contact.heard_ms = min(contact.heard_ms, clock.now_ms)
                contact.back_ms = min(contact.back_ms, clock.now_ms)
        if clock.now_ms >= next_due_ms:
            next_due_ms = raise_overdue(clock, nodes, order, sites, told_ms, contacts, silence_ms, events)
    return events

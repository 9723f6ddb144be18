"""The alarms that need nothing but raw readings, and so work with every other stage down."""

from collections.abc import Iterator

import numpy as np

from barncast.alerts.alert import Alert
from barncast.alerts.emergency import EMERGENCY, PROBE, check_emergency
from barncast.alerts.events import SILENT, Event, no_events
from barncast.alerts.limits import emergency_limits
from barncast.alerts.silence import CONTACT, hear, raise_overdue
from barncast.alerts.wording import Wording
from barncast.arrays import Floats, Ints, Records, kernel
from barncast.farms.config import FarmChange
from barncast.farms.registry import Registry
from barncast.quantities import TEMPERATURE
from barncast.stream.block import HEARTBEAT, Block
from barncast.stream.names import Names
from barncast.stream.stage import Stage, Topic
from barncast.stream.state import Singleton, Table, blank_row
from barncast.times import NEVER


class ReadingAlerts(Stage):
    name = "alert-readings"
    source = Topic.READINGS
    raises_alarms = True

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._registry = self.state["farms"] = Registry(names)
        self._clock = self.state["clock"] = Singleton(blank_row(now_ms=NEVER, listening_ms=NEVER))
        self._contacts = self.state["contacts"] = Table(names, CONTACT)
        self._probes = self.state["probes"] = Table(names, PROBE)
        self._emergencies = self.state["emergencies"] = Table(names, EMERGENCY)
        self._wording = Wording(names, self._registry)

    def change(self, change: FarmChange) -> None:
        self._registry.apply(change)

    def step(self, block: Block) -> Iterator[tuple[Topic, Alert]]:
        series = block.rows["series"]
        of_row = self.names.nodes.take(series)
        is_temperature = of_row["quantity"] == TEMPERATURE
        context = self._registry.context(
            of_row["house"][is_temperature], block.rows["time_ms"][is_temperature]
        )
        limits = np.empty((len(series), 2))
        limits[is_temperature] = np.stack(emergency_limits(context), axis=1)

        events = _watch(
            block.rows,
            limits,
            block.marks,
            block.bounds[block.marks["at"]],
            self.names.nodes,
            self.names.order,
            self._registry.silence_ms(np.arange(len(self.names))),
            self._clock.rows,
            self._contacts.rows,
            self._probes.rows,
            self._emergencies.rows,
        )
        ended = block.marks["house"][block.marks["house"] != HEARTBEAT]
        alarmed = np.array([event.node for event in events], np.int64)
        for changed in (series, of_row["parent"], of_row["house"], of_row["farm"], ended, alarmed):
            self._contacts.touch(changed)
        self._probes.touch(series[is_temperature])
        self._emergencies.touch(of_row["house"][is_temperature])
        for event in events:
            yield (
                Topic.ALERTS,
                (self._wording.silence if event.cause == SILENT else self._wording.emergency)(event),
            )


@kernel
def _watch(
    readings: Records,
    limits: Floats,
    marks: Records,
    mark_places: Ints,
    nodes: Records,
    order: Records,
    silence_ms: Ints,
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
            heard_ms = max(reading.time_ms, clock.now_ms)
            hear(series, reading.time_ms, heard_ms, silence_ms[series], nodes, contacts, events)
            next_due_ms = min(next_due_ms, heard_ms + silence_ms[series])
            if nodes[series].quantity == TEMPERATURE:
                check_emergency(reading, nodes[series].house, limits[row], order, probes, emergencies, events)
        start = end
        if index == len(marks):
            break
        mark = marks[index]
        if mark.house != HEARTBEAT:
            for place in range(order[mark.house].rank, order[mark.house].end):
                contacts[order[place].id].heard_ms = NEVER
            continue
        if mark.from_ms > clock.now_ms:  # nobody listened in between, so no sensor is to blame
            clock.listening_ms = mark.from_ms
        clock.now_ms = max(clock.now_ms, mark.to_ms)
        if clock.now_ms >= next_due_ms:
            next_due_ms = raise_overdue(clock, nodes, order, contacts, silence_ms, events)
    return events

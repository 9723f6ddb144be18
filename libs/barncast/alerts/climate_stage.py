"""The alarms on house values: high and low."""

from collections.abc import Iterator

import numpy as np

from barncast.alerts.alert import Alert
from barncast.alerts.breach import (
    BREACH,
    CHECK,
    MEMBER,
    drop_timers,
    end_estimate,
    lacks_sensors,
    latest_witness_ms,
    raise_at_ms,
    run_timers,
    take_value,
)
from barncast.alerts.events import HIGH, LOW, Event, no_events
from barncast.alerts.limits import LIMITED, climate_limits
from barncast.alerts.stage import AlertStage
from barncast.arrays import Floats, Ints, Records, kernel
from barncast.farms.species import Mode
from barncast.quantities import CODE, QUANTITIES, TEMPERATURE
from barncast.stream.block import FAULTY, HEARTBEAT, Block, Quality
from barncast.stream.clock import tick
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.stream.state import Table
from barncast.times import FOREVER, NEVER

_SIGHTING = np.dtype([("series", "i8"), ("time_ms", "i8"), ("faulty", "?")], align=True)


class ClimateAlerts(AlertStage):
    name = "alert-climate"
    source = Topic.DERIVED

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._breaches = self.state["breaches"] = Table(names, BREACH)
        self._members = self.state["members"] = Table(names, MEMBER)

    def step(self, block: Block) -> Iterator[tuple[Topic, Alert]]:
        nodes = self.names.nodes.take(block.rows["series"])
        # A bridged value is no news: it neither raises nor clears.
        measured = block.rows["quality"] & Quality.BRIDGED == 0
        rows = np.flatnonzero(nodes["whole_house"] & LIMITED[nodes["quantity"]] & measured)
        frames = block.frames.take(block.frame_of_row[rows])
        checks = np.empty(len(rows), CHECK)
        checks["series"], checks["value"] = block.rows["series"][rows], block.rows["value"][rows]
        quantity_in_frame = block.frame_of_row * len(QUANTITIES) + nodes["quantity"]
        sound = block.rows["quality"] & FAULTY == 0
        checks["sensors"] = np.bincount(quantity_in_frame[sound])[quantity_in_frame[rows]] - 1
        checks["worst"] = _with_drifted(checks, rows, block, nodes["quantity"])
        checks["time_ms"] = frames["time_ms"]
        checks["limit"] = np.stack(climate_limits(frames, nodes["quantity"][rows]), axis=1)
        # A probe at 0 may be dead, and then the estimate goes on beside it.
        probed = (nodes["quantity"][rows] == CODE["nh3_ppm"]) & (block.rows["measured"][rows] > 0)
        ending = probed | (frames["mode"] == Mode.EMPTY)
        checks["ended_estimate"] = -1
        houses = nodes["parent"][rows[ending]]
        checks["ended_estimate"][ending] = self.names.series(houses, CODE["nh3_estimate_ppm"])

        of_sensors = np.flatnonzero(~nodes["whole_house"] & LIMITED[nodes["quantity"]])
        sightings = np.empty(len(of_sensors), _SIGHTING)
        sightings["series"], sightings["faulty"] = block.rows["series"][of_sensors], ~sound[of_sensors]
        sightings["time_ms"] = block.frames["time_ms"][block.frame_of_row[of_sensors]]
        self._members.touch(sightings["series"])

        sites = self._registry.sites()
        events = _watch(
            checks,
            sightings,
            np.searchsorted(of_sensors, block.bounds[block.frame_of_row[rows] + 1]),
            block.marks,
            np.searchsorted(rows, block.bounds[block.marks["at"]]),
            self._registry.grace_ms(np.arange(len(self.names))),
            self.names.nodes,
            self.names.order,
            sites,
            self._clock.rows,
            self._members.rows,
            self._breaches.rows,
        )
        alarmed = np.array([event.node for event in events], np.int64)
        for changed in (checks["series"], block.ends["house"], alarmed):
            self._breaches.touch(changed)
        for event in events:
            yield Topic.ALERTS, self._wording.breach(event)


def _with_drifted(checks: Records, rows: Ints, block: Block, quantities: Ints) -> Floats:
    """For each side, the house value with the thermometers that have drifted that way.

    Slow, lasting heat or cold at one site cannot be told from drift, and must get through.
    """
    worst = np.repeat(checks["value"][:, None], 2, axis=1)
    drifted = np.flatnonzero((block.rows["quality"] & Quality.DRIFT != 0) & (quantities == TEMPERATURE))
    if len(drifted):
        check_of_frame = np.full(len(block.frames), -1)
        of_temperature = np.flatnonzero(quantities[rows] == TEMPERATURE)
        check_of_frame[block.frame_of_row[rows[of_temperature]]] = of_temperature
        places = check_of_frame[block.frame_of_row[drifted]]
        places, values = places[places >= 0], block.rows["value"][drifted[places >= 0]]
        offsets = values - checks["value"][places]
        for side, own in ((LOW, offsets < 0), (HIGH, offsets > 0)):
            sensors = checks["sensors"] + np.bincount(places[own], minlength=len(checks))
            worst[:, side] += np.bincount(places[own], offsets[own], len(checks)) / sensors
    return worst


@kernel
def _watch(
    checks: Records,
    sightings: Records,
    sighted_by_check: Ints,
    marks: Records,
    mark_places: Ints,
    grace_ms: Ints,
    nodes: Records,
    order: Records,
    sites: Records,
    clocks: Records,
    members: Records,
    breaches: Records,
) -> list[Event]:
    events, clock = no_events(), clocks[0]
    next_due_ms = NEVER
    start = sighted = 0
    for index in range(len(marks) + 1):
        end = mark_places[index] if index < len(marks) else len(checks)
        for place in range(start, end):
            check, witness_ms = checks[place], FOREVER
            breach = breaches[check.series]
            _note_members(sightings[sighted : sighted_by_check[place]], members)
            sighted = sighted_by_check[place]
            if lacks_sensors(check, breach):
                witness_ms = latest_witness_ms(check, nodes, order, sites, members)
            take_value(check, nodes[check.series].quantity, witness_ms, breach, events)
            if check.ended_estimate >= 0:
                end_estimate(check.ended_estimate, check.time_ms, breaches[check.ended_estimate], events)
            breach.heard_ms = max(check.time_ms, clock.now_ms)
            if raise_at_ms(breach, nodes[check.series].quantity) != FOREVER:
                next_due_ms = NEVER
        start = end
        if index == len(marks):
            break
        mark = marks[index]
        if mark.house != HEARTBEAT:
            drop_timers(mark, order, breaches, events)
            continue
        tick(clock, mark)
        if clock.now_ms >= next_due_ms:
            next_due_ms = run_timers(clock.now_ms, grace_ms, nodes, order, breaches, events)
    _note_members(sightings[sighted:], members)
    return events


@kernel
def _note_members(sightings: Records, members: Records) -> None:
    for sighting in sightings:
        member = members[sighting.series]
        member.faulty = sighting.faulty
        if not sighting.faulty:
            member.counted_ms = sighting.time_ms

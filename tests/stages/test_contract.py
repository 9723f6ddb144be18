"""The stage contract, for every stage, on random logs with everything in them that can go wrong."""

from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from barncast.pipeline import STAGES, Pipeline
from barncast.stream.block import READING
from barncast.stream.log import replay_blocks
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.wire.codec import decode
from barncast.wire.snapshots import read_state, state_message
from barncast.wire.topics import messages
from timelines import Timeline, at, feed, house, run_stages

SEEDS = st.integers(0, 2**32)
LEVELS = {"temperature_c": 21, "humidity_pct": 60, "co2_ppm": 2800, "air_speed_ms": 1, "fans_running": 4}
HOUSES = [("north", "h1"), ("north", "h2"), ("north", ""), ("south", "h1"), ("lone", "lone")]


def rough_timeline(seed):
    """Heat, spikes, repeats, backlogs, faulty sensors, silent houses, downtime and changes of settings."""
    rng = np.random.default_rng(seed)
    timeline = Timeline(house("h1"), house("h2", "pig", age_days=70), timezone="Europe/Copenhagen")
    heat, quiet_until, zero_until, backlog = Counter(), Counter(), Counter(), defaultdict(list)
    zero_until[HOUSES[0], "a"] = 90
    while timeline.now < 240:
        timeline.wait(timeline.now + rng.choice([0.3, 1, 2.5, 4]))
        if rng.random() < 0.01:
            timeline.down(timeline.now + rng.choice([40, 40, -20]))
        if rng.random() < 0.03:
            until = at(timeline.now + rng.uniform(-30, 60)) // 1000
            stay = {"id": "b", "house": "h1", "until": until, "interval_s": int(rng.choice([60, 1200]))}
            grace_s = int(rng.integers(0, 200))
            timeline.configure(house(placed="2026-03-20"), id="south", grace_s=grace_s, device=[stay])
        if rng.random() < 0.01:
            timeline.end(*HOUSES[rng.integers(len(HOUSES))][::-1], retire=rng.random() < 0.5)
        for index in rng.permutation(len(HOUSES)):
            farm, name = place = HOUSES[index]
            if rng.random() < 0.08:
                heat[place] = rng.choice([0, 0, 6, 22, -14])
            for who in (farm, place, (place, "b")):
                if rng.random() < 0.01:
                    quiet_until[who] = timeline.now + rng.uniform(5, 50)
            for sensor in ("b", "a"):
                if rng.random() < 0.02:
                    zero_until[place, sensor] = timeline.now + rng.uniform(1, 60)
                for quantity, level in LEVELS.items() if name else [("outdoor_temperature_c", 15)]:
                    value = level * rng.normal(1, 0.02) * (1 + heat[place] / 21) + 30 * (rng.random() < 0.01)
                    value *= timeline.now >= zero_until[place, sensor]
                    if rng.random() < 0.8 and timeline.now >= quiet_until[place, sensor]:
                        backlog[place].append((timeline.now - rng.exponential(0.3), value, quantity, sensor))
            if timeline.now >= max(quiet_until[place], quiet_until[farm]):
                for reading in backlog[place] + backlog.pop(place)[: rng.integers(2)]:
                    timeline.send(*reading, house=name, farm=farm)
    return timeline


def run_in_pieces(stage, values, cuts, restore_chance, rng):
    """The outputs and the final saved state."""
    outputs, store = defaultdict(list), {}
    pipeline = Pipeline(names := Names(), [stage])
    for start, end in pairwise([0, *cuts, len(values)]):
        for topic, queue in feed(pipeline, names, values[start:end]).items():
            outputs[topic] += queue
        restore = rng.random() < restore_chance
        if restore or end == len(values) or rng.random() < 0.5:
            store.update(state_message(stage.name, *record) for record in pipeline.stages[0].checkpoint())
        if restore:
            saved = list(store.values())
            pipeline = Pipeline(names := Names(), [stage])
            pipeline.stages[0].restore(read_state(saved[index])[1:] for index in rng.permutation(len(saved)))
    return {topic: queue for topic, queue in outputs.items() if queue}, store


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.name)
@settings(max_examples=12)
@given(SEEDS, st.sampled_from([1, 10, 150]), st.sampled_from([0, 0.2, 1]))
def test_cuts_and_restores_change_nothing(stage, seed, cut_count, restore_chance):
    log, rng = rough_timeline(seed).log, np.random.default_rng(seed)
    values = log if stage.source is Topic.READINGS else run_stages(log, STAGES[:-1])[stage.source]
    cuts = sorted(rng.integers(0, len(values), cut_count))

    outputs, state = run_in_pieces(stage, values, [], 0, rng)

    assert outputs
    assert run_in_pieces(stage, values, cuts, restore_chance, rng) == (outputs, state)


def of_farm(values, farm):
    return [value for value in values if farm_of(value) in (farm, None)]


def farm_of(value):
    schema, fields = decode(value)
    return fields["farm"]["id"] if schema == "farm_change" else fields.get("farm")


@settings(max_examples=8)
@given(SEEDS, st.sampled_from(["north", "south"]))
def test_a_farm_does_not_depend_on_another(seed, farm):
    log = rough_timeline(seed).log
    together, alone = run_stages(log), run_stages(of_farm(log, farm))
    assert alone[Topic.FORECASTS]
    for topic in together:
        assert of_farm(together[topic], farm) == alone[topic]


@settings(max_examples=15)
@given(SEEDS, st.sampled_from(["north", "south"]))
def test_a_replayed_farm_does_not_depend_on_the_heartbeats_that_others_bring(seed, farm):
    decoded = [(value, *decode(value)) for value in rough_timeline(seed).log]
    changes = [value for value, schema, _ in decoded if schema == "farm_change"]
    rows = [fields for _, schema, fields in decoded if schema == "readings"]
    chatter = {"farm": "busy", "house": "h", "sensor": [""], "quantity": ["light_lux"], "value": [1]}

    def replay(rows, block_size):
        names = Names()
        series = [names.id((row["farm"], row["house"], *row["sensor"], *row["quantity"])) for row in rows]
        readings = [(one, *row["time_ms"], *row["value"]) for one, row in zip(series, rows, strict=True)]
        blocks = replay_blocks(
            np.sort(np.array(readings, READING), order="time_ms", stable=True), names, block_size
        )
        outputs = run_stages(changes + [message.value for message in messages(Topic.READINGS, blocks, names)])
        return [
            sorted(of_farm(outputs[topic], farm)) for topic in (Topic.CLIMATE, Topic.FORECASTS, Topic.ALERTS)
        ]

    alone = replay([row for row in rows if row["farm"] == farm], 10**6)
    assert alone[0]
    assert replay(rows + [{**chatter, "time_ms": [at(tick / 6)]} for tick in range(-60, 2000)], 77) == alone

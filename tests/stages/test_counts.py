"""Dated head counts and weights, as the stages see them."""

import numpy as np
import pytest

from barncast.farms.config import FarmChange
from barncast.farms.registry import Registry
from barncast.farms.species import Mode
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from timelines import Timeline, at, house

DAY = 1440
MIDNIGHT = 840  # the timeline starts at 10:00 on 31 March in Copenhagen
BATCH = {"placed": "2026-03-01", "animals": 300, "age_days": 70, "weight_kg": 30}


def counted(*counts):
    fields = ("time_ms", "animals", "weight_kg")
    return [{"house": "h1", **dict(zip(fields, (at(when), *rest), strict=False))} for when, *rest in counts]


def context(batches, counts, *minutes, of="h1"):
    houses = [{"id": name, "species": "pig", "batches": batches} for name in ("h1", "h2")]
    farm = {"id": "north", "timezone": "Europe/Copenhagen", "house": houses}
    registry = Registry(names := Names())
    registry.apply(FarmChange(version=1, farm=farm, counts=counted(*counts)))
    rows = registry.context(np.full(len(minutes), names.id(("north", of))), np.array([*map(at, minutes)]))
    return [
        (Mode(mode).name.lower(), age, animals, None if np.isnan(weight) else weight)
        for _, mode, age, animals, weight in rows.tolist()
    ]


def test_a_count_holds_from_its_time_and_a_weight_until_the_next_weighing():
    counts = [(20, 280, None), (10, 290, 55), (5, 295, None)]
    assert context([BATCH], counts, 4, 5, 10, 20) == [
        ("stocked", 100, 300, 30),
        ("stocked", 100, 295, 30),
        ("stocked", 100, 290, 55),
        ("stocked", 100, 280, 55),
    ]
    assert context([BATCH], counts, 20, of="h2") == [("stocked", 100, 300, 30)]


def test_the_end_of_a_batch_and_the_next_placement_end_a_count():
    batches = [BATCH | {"ended": "2026-03-31"}, BATCH | {"placed": "2026-04-03"}]
    counts = [(0, 290, 110), (DAY, 0), (4 * DAY, 299)]
    assert context(batches, counts, MIDNIGHT - 1, MIDNIGHT, MIDNIGHT + 2 * DAY, 4 * DAY) == [
        ("stocked", 100, 290, 110),
        ("empty", -1, 0, None),
        ("stocked", 70, 300, 30),
        ("stocked", 71, 299, 30),
    ]


@pytest.mark.parametrize("batches", [[], [BATCH | {"ended": "2026-03-20"}]])
def test_animals_outside_a_listed_batch_are_of_unknown_age(batches):
    assert context(batches, [(0, 290, 110), (10, 0), (20, 300)], 0, 10, 400 * DAY) == [
        ("unknown", -1, 290, 110),
        ("empty", -1, 0, None),
        ("unknown", -1, 300, None),
    ]


def test_a_count_of_none_holds_in_hindsight_and_runs_out():
    rows = context([], [(0, 0), (30 * DAY, 300)], 14 * DAY - 1, 14 * DAY)
    assert [row[0] for row in rows] == ["empty", "unknown"]


@pytest.mark.parametrize(
    ("the_house", "counts"),
    [
        (house(), [(0, 0)]),
        (house(), [(-DAY, 29_000), (0, 0), (DAY, 28_900)]),
        (house(placed="2026-03-31"), [(0, 0)]),
        (house() | {"batches": []}, [(-9 * DAY, 29_000), (-3 * DAY, 0)]),
    ],
    ids=["within a batch", "mistyped", "the morning of a placement", "restocked since the last import"],
)
def test_a_count_of_none_switches_off_no_alarm_where_there_may_be_animals(the_house, counts):
    timeline = Timeline(the_house, counts=counted(*counts))
    timeline.live(45, 45, 45, 45, None)
    assert timeline.alerts("emergency", "high") == [(5, "emergency", "raised"), (15, "high", "raised")]


def test_counts_reach_the_windows_and_the_emergency_rule():
    timeline = Timeline(house() | {"batches": []}, counts=counted((0, 0), (12, 29_000, 2.1)))
    timeline.live(45, 45, 45, 45, None)
    last = timeline.records(Topic.DERIVED, "values")[-1]
    assert (last["animals"], last["weight_kg"]) == (29_000, 2.1)
    assert timeline.alerts("emergency") == [(15, "emergency", "raised")]

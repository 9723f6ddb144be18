"""Sensor health on the measured houses, against what their README says really happened."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from barncast.aggregate.stage import Aggregate
from barncast.alerts.faults_stage import FaultAlerts
from barncast.alerts.readings_stage import ReadingAlerts
from barncast.farms.directory import Directory
from barncast.filtering.stage import Filter
from barncast.pipeline import Pipeline
from barncast.readings.files import FileOptions, read_files
from barncast.stream.log import replay_blocks
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.times import DAY_MS, HOUR_MS, LATEST_MS


def ms(time):
    return pd.Timestamp(time).value // 10**6


DEAD = {
    ("pig-5", "humidity_pct"): (ms("2022-07-25 16:03"), ms("2022-11-15 10:10")),
    ("pig-1", "humidity_pct"): (ms("2022-08-03 12:18"), LATEST_MS),
}


class Measured:
    def __init__(self, folder):
        self.names, self.alerts, parts = Names(), [], []
        files = sorted(folder.glob("*.csv.gz"))
        self.readings = read_files(files, self.names, Directory(), FileOptions(), LATEST_MS).readings
        pipeline = Pipeline(self.names, [ReadingAlerts, Aggregate, Filter, FaultAlerts])
        for source in replay_blocks(self.readings, self.names, 200_000):
            outputs = pipeline.process([source])
            self.alerts += outputs[Topic.ALERTS]
            for block in outputs[Topic.FILTERED]:
                parts.append(
                    pd.DataFrame(block.rows).assign(time=block.frames["time_ms"][block.frame_of_row])
                )
        self._rows = pd.concat(parts).groupby("series")

    def values(self, house, quantity, sensor="*"):
        return self._rows.get_group(self.names.id((house, house, sensor, quantity))).set_index("time")

    def of_kind(self, kind, house=None):
        return [one for one in self.alerts if one.kind == kind and house in (None, one.farm)]


@pytest.fixture(scope="module")
def measured(shared):
    return Measured(shared / "data/houses")


@pytest.mark.parametrize(("house", "quantity"), DEAD)
def test_a_dead_sensor_raises_one_alarm_within_two_days_and_leaves_no_house_value(measured, house, quantity):
    start_ms, end_ms = DEAD[house, quantity]
    raised, *cleared = [
        one
        for one in measured.of_kind("sensor_fault", house)
        if one.quantity == quantity and start_ms <= one.time_ms <= end_ms + HOUR_MS
    ]
    assert raised.state == "raised"
    assert raised.time_ms <= start_ms + 48 * HOUR_MS
    assert [(one.id, one.time_ms > end_ms) for one in cleared] == [(raised.id, True)] * (end_ms != LATEST_MS)
    values = measured.values(house, quantity)
    assert values.loc[raised.since_ms : end_ms].empty
    assert values["value"].min() > 0


def test_a_healthy_probe_raises_at_most_one_fault_in_100_days(measured):
    def is_false(alert):
        start_ms, end_ms = DEAD.get((alert.farm, alert.quantity), (0, 0))
        is_wet = alert.quantity == "humidity_pct" and (alert.value >= 99 or alert.value == 84.9)
        is_cheap = alert.farm.startswith("broiler") and alert.quantity == "nh3_ppm" and alert.value == 0
        return not (start_ms <= alert.time_ms <= end_ms or is_wet or is_cheap)

    raised = [one for one in measured.of_kind("sensor_fault") if one.state == "raised"]
    false = Counter((one.farm, one.house, "", one.quantity) for one in raised if is_false(one))
    for path, count in false.items():
        times_ms = measured.readings["time_ms"][measured.readings["series"] == measured.names.id(path)]
        assert count <= len(np.unique(times_ms // DAY_MS)) / 100, path
    assert len(raised) >= len(DEAD)


def test_the_thermometer_that_holds_for_a_night_is_healthy(measured):
    assert not [one for one in measured.of_kind("sensor_fault") if one.quantity == "temperature_c"]
    night = measured.values("broiler-a1", "temperature_c", "").loc[ms("2025-05-13 23:00") :].iloc[:80]
    assert (set(night["measured"]), set(night["quality"])) == ({30.3}, {0})


def test_the_cold_spike_is_left_out_and_raises_nothing(measured):
    spike_ms = ms("2022-06-17 01:48")
    around = slice(spike_ms - HOUR_MS, spike_ms + HOUR_MS)
    assert measured.values("pig-5", "temperature_c", "").loc[around, "measured"].min() == -34.81
    assert measured.values("pig-5", "temperature_c").loc[around, "value"].min() > 15
    assert not [one for one in measured.alerts if abs(one.time_ms - spike_ms) < HOUR_MS]


def test_the_drying_gets_through(measured):
    assert measured.values("pig-6", "temperature_c")["value"].max() > 46.5
    hottest_ms = ms("2022-05-05 12:00")
    before = [one for one in measured.of_kind("emergency", "pig-6") if one.time_ms < hottest_ms]
    assert before[-1].state == "raised"  # with no config, the house may hold animals


def test_every_fixed_forecast_case_keeps_its_house_value(measured, shared):
    cases = pd.read_csv(shared / "data/forecast-cases.csv.gz")
    assert len(cases) > 10_000
    for (house, quantity), own in cases.groupby(["house", "quantity"]):
        origins_ms = {ms(origin) for origin in own["origin"].unique()}
        assert origins_ms <= set(measured.values(house, quantity).index), (house, quantity)

"""Faulty and sound probes. Unless a test says otherwise, the limits are 17 and 24 °C, and 10 and 35 °C."""

import math

import numpy as np
import pytest

from barncast.farms.directory import Directory
from barncast.filtering.stage import Filter
from barncast.pipeline import Pipeline
from barncast.readings.files import FileOptions, read_files
from barncast.stream.log import replay_blocks
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.times import LATEST_MS, iso
from probes import Probes, ramp
from staging import restored, save
from timelines import at, feed, house, run_stages


def test_a_stuck_sensor_raises_one_alarm_leaves_the_house_and_comes_back_when_it_moves():
    probes = Probes(house(), timezone="Europe/Copenhagen")
    probes.run(6, a=probes.noisy(20), b=probes.noisy(22))
    probes.run(14, a=probes.noisy(20), b=22.0)
    raised = probes.last_alert()
    probes.run(16, a=probes.noisy(20), b=probes.noisy(22))
    (raised_h, _, sensor), (cleared_h, *_) = probes.alarms()
    assert (8 <= raised_h <= 10.5, sensor, 14 < cleared_h <= 14.5) == (True, "b", True)
    assert (raised["severity"], raised["id"]) == ("major", probes.last_alert()["id"])
    assert raised["message"].startswith("House h1 (north): the temperature of sensor b is stuck at 22.0 °C")
    whole, own = probes.values(sensor=None), probes.values(sensor="b")
    assert (own[720]["quality"], own[900]["quality"]) == ("stuck", "ok")
    assert [whole[minute]["value"] for minute in (300, 720, 900)] == pytest.approx([21, 20, 21], abs=0.3)


def test_without_its_only_sensor_a_house_has_no_value_and_nothing_derived():
    probes = Probes(house())
    probes.run(1, a={"temperature_c": probes.noisy(21), "humidity_pct": probes.noisy(60)})
    probes.run(2, a={"temperature_c": probes.noisy(21), "humidity_pct": 0})
    last = probes.records(Topic.CLIMATE)[-1]
    assert [one["quantity"] for one in last["values"]] == ["nh3_estimate_withheld", "temperature_c"]
    assert {one["quantity"]: one["quality"] for one in last["sites"]} == {
        "humidity_pct": "pinned",
        "temperature_c": "ok",
    }
    assert min(one["value"] for one in probes.values("humidity_pct", None).values()) > 59


def test_a_site_with_a_faulty_hygrometer_uses_the_air_of_the_house():
    probes = Probes(house())
    probes.run(1, a={"temperature_c": 21, "humidity_pct": 0}, b={"temperature_c": 21, "humidity_pct": 60})
    own, other = (probes.values("apparent_temperature_c", sensor)[55] for sensor in "ab")
    assert (own["value"], own["quality"]) == (other["value"], "still_air+house_air")


@pytest.mark.parametrize(("step", "quiet_h", "known_h"), [(0.25, 9, 11), (0.5, 18, 21), (1, 36, 45)])
def test_a_coarse_probe_may_stand_still_for_longer(step, quiet_h, known_h):
    probes = Probes(house())
    probes.run(24, a=lambda hour: step * round((21 + 2 * math.sin(hour * math.pi / 12)) / step))
    probes.run(24 + known_h, a=21 + step)
    ((hour, *_),) = probes.alarms()
    assert hour > 24 + quiet_h
    assert probes.last_alert()["severity"] == "critical"


def test_a_probe_that_is_stuck_from_its_first_reading_is_known_within_two_days():
    probes = Probes()
    probes.run(48, a=21.3)
    assert probes.states() == ["raised"]


def test_an_outage_is_not_time_spent_stuck():
    probes = Probes()
    probes.run(6, a=probes.noisy(21))
    probes.run(6.1, a=21.0)
    probes.wait(30 * 60)
    probes.run(30.4, a=21.0)
    assert probes.alarms() == []


def test_steady_things_are_no_faults():
    steady = {"light_lux": 0, "ventilation_m3h": 5000, "fans_running": 4, "target_temperature_c": 20}
    steady |= {"h2s_ppm": 0, "ch4_ppm": 2, "nh3_ppm": 0.05, "air_speed_ms": 0, "outdoor_pm25_ugm3": 0}
    probes = Probes(house())
    probes.run(6, every=10, a={name: probes.noisy(level + 5, 1) for name, level in steady.items()})
    probes.run(60, every=10, a=steady, b={"air_speed_ms": 1.5})
    assert probes.alarms() == []


@pytest.mark.parametrize(
    ("the_house", "before", "hours"),
    [
        (house(), ramp(4, -1, 1, 5), [49.2]),
        (house(), 12, [8]),
        (house(placed="2026-03-28"), ramp(4, -1, 1, 5), []),
        (house(ended="2026-03-30"), 12, []),
    ],
    ids=["fades", "drops out", "fresh litter", "empty"],
)
def test_ammonia_at_0_is_a_fault_where_animals_must_give_some_off(the_house, before, hours):
    probes = Probes(the_house)
    probes.run(5, "nh3_ppm", a=probes.noisy(before))
    probes.run(52, "nh3_ppm", a=0)
    assert [hour for hour, *_ in probes.alarms()] == pytest.approx(hours, abs=1)


def test_a_hygrometer_may_be_wet_for_a_day_and_a_half_but_not_for_two():
    probes = Probes()
    for until_h, curve in [(2, probes.noisy(95)), (40, 100), (42, probes.noisy(95)), (90, 100)]:
        probes.run(until_h, "humidity_pct", a=curve)
    for until_h, value in [(92, 0), (94, 100), (95, 99.7), (96, 0)]:  # no recovery
        probes.run(until_h, "humidity_pct", a=value)
    ((hour, *_),) = probes.alarms()
    assert 84 < hour < 90


@pytest.mark.parametrize("every", [1, 5])
@pytest.mark.parametrize("start_min", [60, 62])
@pytest.mark.parametrize("zeros", [1, 2, 3, 100])
def test_a_sudden_0_raises_no_cold_alarm_and_never_reaches_the_house(every, start_min, zeros):
    probes = Probes(house())
    probes.run(start_min / 60, every=every, a=probes.noisy(21))
    probes.live(*[0] * zeros, every=every)
    probes.run(probes.now / 60 + 1, every=every, a=probes.noisy(21))
    assert probes.alerts("emergency", "low", "silence") == []
    assert all(abs(one["value"] - 21) < 0.5 for one in probes.values(sensor=None).values())
    assert probes.states() == ["raised", "cleared"] * (zeros * every >= 15)


@pytest.mark.parametrize("code", [-127, 85, 327.67, -327.67])
def test_a_probe_that_sends_error_codes_raises_one_silence_and_nothing_else(code, tmp_path):
    lines = ["time,house,sensor,temperature_c"]
    for minute in range(0, 180, 5):
        lines += [f"{iso(at(minute))},h1,a,21", f"{iso(at(minute))},h1,b,{21 if minute < 60 else code}"]
    (path := tmp_path / "codes.csv").write_text("\n".join(lines))
    contents = read_files([path], names := Names(), Directory(), FileOptions(), LATEST_MS)
    outputs = Pipeline(names, Probes.stages).process(replay_blocks(contents.readings, names, 1000))
    assert len(contents.rejected) == 24
    assert [(one.kind, one.sensor) for one in outputs[Topic.ALERTS]] == [("silence", "b")]


def test_real_frost_passes_through_0_and_may_rest_there():
    probes = Probes(house(ended="2026-03-30"))
    probes.run(6, a=lambda hour: round(max(0, 4 - hour) * 2) / 2)
    assert probes.alarms() == []
    assert probes.values()[355]["quality"] == "ok"


@pytest.mark.parametrize("alive_h", [0, 1], ids=["from the start", "later"])
@pytest.mark.parametrize("dead", ["a", "z"])
@pytest.mark.parametrize(("per_h", "kind"), [(20, "high"), (-15, "low")])
def test_a_thermometer_at_0_hides_no_emergency_that_another_sees(alive_h, dead, per_h, kind):
    probes = Probes(house())
    sound = probes.noisy(ramp(21, per_h, 3, 4))
    probes.run(alive_h, **{dead: probes.noisy(21), "m": sound})
    probes.run(5, **{dead: 0, "m": sound})
    assert [(3 < hour < 4, state) for hour, state, _ in probes.alarms("emergency")] == [(True, "raised")]
    assert [(180 < minute < 220, what) for minute, what, _ in probes.alerts("high", "low")] == [(True, kind)]
    assert [sensor for *_, sensor in probes.alarms()] == [dead]


def test_a_thermometer_stuck_in_the_heat_hides_no_later_emergency():
    probes = Probes(house())
    probes.run(8, a=36.0, b=probes.noisy(21))
    assert probes.states("emergency") == ["raised"]
    probes.run(9, a=36.0, b=probes.noisy(38))
    assert probes.states("emergency") == ["raised", "cleared", "raised"]


def test_heat_gets_through_a_sensor_that_was_stuck_a_moment_ago():
    probes = Probes(house())
    probes.run(6, a=probes.noisy(21))
    probes.run(12, a=21.0)
    probes.run(13, a=38.0)
    assert probes.alerts("emergency", "high") == [(725, "emergency", "raised"), (740, "high", "raised")]
    assert probes.states() == ["raised", "cleared"]


def test_a_stuck_sensor_soon_stops_hiding_the_heat_that_the_others_see():
    probes = Probes(house())
    probes.run(12, a=probes.noisy(21), b=probes.noisy(21))
    probes.run(14, a=21.0, b=probes.noisy(ramp(21, 10, 12, 12.5)))
    assert [hour < 13.5 for hour, *_ in probes.alarms("high")] == [True]
    assert [sensor for *_, sensor in probes.alarms()] == ["a"]


def test_a_glitch_does_not_end_a_fault():
    probes = Probes(house())
    probes.run(6, a=probes.noisy(21))
    probes.run(12, a=21.0)
    probes.live(-34.81)
    probes.run(18, a=21.0)
    assert [(one["kind"], one["state"]) for one in probes.records(Topic.ALERTS)] == [
        ("sensor_fault", "raised")
    ]


def test_a_loose_contact_does_not_flap():
    probes = Probes()
    sound = probes.noisy(60)
    probes.run(24, "humidity_pct", a=lambda hour: 0 if hour % 2 >= 1 else sound(hour))
    probes.run(27, "humidity_pct", a=sound)
    assert probes.states() == ["raised", "cleared"] * 2
    assert probes.values("humidity_pct", None)[12 * 60 + 30]["quality"] == "ok"


@pytest.mark.parametrize("per_h", [0.25, -0.25, 0.1])
def test_a_drifting_probe_is_left_out_until_it_is_put_right(per_h):
    probes, end_h = Probes(), 20 + 4 / abs(per_h)
    others = {"a": probes.noisy(20), "c": probes.noisy(22)}
    probes.run(end_h + 10, b=probes.noisy(ramp(21, per_h, 2)), **others)
    probes.run(end_h + 14, b=probes.noisy(21), **others)
    assert [one[1:] for one in probes.alarms()] == [("raised", "b"), ("cleared", "b")]
    late = (end_h + 10) * 60 - 5
    assert probes.values(sensor="b")[late]["quality"] == "drift"
    assert probes.values(sensor=None)[late]["value"] == pytest.approx(21, abs=0.3)


@pytest.mark.parametrize(
    "spot",
    [
        lambda _: 31,
        ramp(21, 20, 5, 5.5),
        ramp(21, 2.5, 5, 9),
        lambda hour: 21 + 10 * max(0, math.sin(hour * math.pi / 12)),
        lambda hour: 22 + 7 * max(0, math.sin(hour * math.pi / 12)) ** 2,
    ],
    ids=["always", "a heater sticks", "over an afternoon", "the sun on a wall", "a gentler sun"],
)
def test_a_hot_spot_is_no_fault_and_raises_high(spot):
    probes = Probes(house())
    probes.run(40, every=10, a=probes.noisy(22), b=probes.noisy(spot), c=probes.noisy(22))
    assert probes.alarms() == []
    assert "raised" in probes.states("high")


def test_slow_heat_is_no_drift_if_the_air_dries_with_it():
    probes, warmth = Probes(house()), ramp(0, 0.25, 2, 38)

    def site(extra):
        humidity = probes.noisy(lambda hour: 70 * math.exp(-0.06 * extra(hour)))
        return {"temperature_c": probes.noisy(lambda hour: 22 + extra(hour)), "humidity_pct": humidity}

    probes.run(45, every=10, a=site(lambda _: 0), b=site(warmth), c=site(lambda _: 0))
    assert (probes.alarms(), probes.states("high")) == ([], ["raised"])


@pytest.mark.parametrize(("per_h", "kind"), [(0.5, "high"), (-0.5, "low")])
@pytest.mark.parametrize("every", [5, 15], ids=["like the others", "slower"])
def test_slow_heat_or_cold_that_looks_like_drift_gets_through_while_it_lasts(per_h, kind, every):
    probes = Probes(house())
    others = {"a": probes.noisy(20.5), "c": probes.noisy(20.5)}
    spot = probes.noisy(lambda hour: ramp(20.5, per_h, 2, 28)(hour) if hour < 36 else 20.5)
    while probes.now < 40 * 60:
        probes.send(probes.now, spot(probes.now / 60), sensor="b")
        probes.run((probes.now + every - 1) / 60, **others)
    (fault_h, *_), _ = probes.alarms()
    (raised_h, *_), (cleared_h, *_) = probes.alarms(kind)
    assert fault_h < raised_h < 26 < 36 < cleared_h < 37
    raised = next(one for one in probes.records(Topic.ALERTS) if one["kind"] == kind)
    assert raised["message"].endswith("counting a thermometer that may have drifted.")


def test_an_alarm_that_rests_on_a_drifted_probe_hides_no_heat_in_the_whole_house():
    probes = Probes(house())
    rest = probes.noisy(ramp(22, 8, 30, 30.5))
    probes.run(32, a=rest, b=probes.noisy(ramp(22, 0.5, 2)), c=rest)
    assert probes.states("high") == ["raised", "cleared", "raised"]
    assert 30 < probes.alarms("high")[-1][0] < 31


@pytest.mark.parametrize("every", [1, 5, 20])
def test_a_frozen_device_raises_one_alarm_and_all_its_quantities_leave_the_house(every):
    probes, levels = Probes(house()), {"temperature_c": 21.0, "humidity_pct": 60.0, "co2_ppm": 900.0}
    sound = {name: probes.noisy(level, level / 70) for name, level in levels.items()}
    probes.run(12, every=every, a=sound, b=sound)
    probes.run(20, every=every, a=sound, b=levels)
    raised = probes.last_alert()
    assert {probes.values(name, "b")[19 * 60 + 5]["quality"] for name in levels} == {"stuck"}
    probes.run(22, every=every, a=sound, b=sound)
    assert probes.states() == ["raised", "cleared"]
    assert (raised["quantity"], raised["severity"]) == ("temperature_c", "major")


def test_a_fault_that_outlasts_its_devices_alarm_gets_its_own():
    probes = Probes(house())
    for until_h, temperature, humidity in [(1, probes.noisy(21), 60), (2, 0, 0), (3, probes.noisy(21), 0)]:
        probes.run(until_h, a={"temperature_c": temperature, "humidity_pct": humidity})
    faults = [one for one in probes.records(Topic.ALERTS) if one["kind"] == "sensor_fault"]
    assert [(one["quantity"], one["state"]) for one in faults] == [
        ("temperature_c", "raised"),
        ("temperature_c", "cleared"),
        ("humidity_pct", "raised"),
    ]


def test_a_coarse_probe_in_a_steady_house_may_rest_for_days_but_not_for_ever():
    probes = Probes()
    for until_h, value in [(15, 21), (45, 21.5), (50, 21), (200, 21.5), (600, 21)]:
        probes.run(until_h, every=60, a=value)
    assert [(round(hour / 24), state) for hour, state, _ in probes.alarms()] == [(22, "raised")]


def test_a_resting_probe_hides_no_heat_that_the_others_see():
    probes = Probes(house())
    for until_h, value in [(15, 21), (45, 21.5), (100, 21)]:
        probes.run(until_h, every=30, a=value, b=probes.noisy(21))
    assert probes.alarms() == []
    probes.run(102, a=21, b=probes.noisy(25.5))
    assert probes.states("high") == ["raised"]


def test_of_two_probes_that_part_neither_is_blamed():
    probes = Probes()
    probes.run(40, every=10, a=probes.noisy(21), b=probes.noisy(ramp(21, 0.3, 2)))
    assert probes.alarms() == []


def test_a_fault_in_the_warm_sensor_neither_clears_high_at_once_nor_holds_it_for_ever():
    probes = Probes(house())
    probes.run(1, a=probes.noisy(21), b=probes.noisy(31))
    probes.run(6, a=probes.noisy(21), b=0)
    (_, (hour, state, _)) = probes.alarms("high")
    assert (4 <= hour <= 4.5, state) == (True, "cleared")
    assert probes.last_alert("high")["message"].endswith("by the sensors that remain.")


def test_high_stays_open_while_the_sound_sensors_are_hot_or_there_is_none():
    for others in ({"a": 27.0}, {}):
        probes = Probes(house())
        probes.run(1, b=probes.noisy(31), **others)
        probes.run(8, b=0, **others)
        assert probes.states("high") == ["raised"]


def test_a_stuck_weather_station_stops_raising_the_limit():
    probes = Probes(house())
    probes.run(6, a=probes.noisy(26), w={"outdoor_temperature_c": probes.noisy(25)})
    probes.run(12, a=probes.noisy(26), w={"outdoor_temperature_c": 25.0})
    ((fault_h, _, sensor),), ((high_h, *_),) = probes.alarms(), probes.alarms("high")
    assert (sensor, high_h) == ("w", pytest.approx(fault_h))


def test_a_restart_in_every_hour_changes_no_verdict():
    probes, rng = Probes(house()), np.random.default_rng(0)
    sensors = {"a": probes.noisy(20), "b": probes.noisy(ramp(21, 0.5, 1)), "c": probes.noisy(22)}
    probes.run(8, d=probes.noisy(21), **sensors)
    probes.run(26, d=21.0, **sensors)
    assert [sensor for *_, sensor in probes.alarms()] == ["d", "b"]
    topics, store, outputs = run_stages(probes.log, probes.stages), {}, []
    pipeline = Pipeline(Names(), [Filter])
    for start in range(0, len(topics[Topic.WINDOWS]), 30):
        stage = pipeline.stages[0]
        outputs += feed(pipeline, stage.names, topics[Topic.WINDOWS][start : start + 30])[Topic.FILTERED]
        save(stage, store)
        pipeline.stages[0] = restored(Filter, store, rng)
    assert outputs == topics[Topic.FILTERED]

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from barncast.farms.species import SPECIES, SPECIES_CODE
from barncast.farms.targets import target_c
from barncast.simulation import Failure, FailureKind
from barncast.times import HOUR_MS

START_MS = pd.Timestamp("2026-03-28 22:00Z").value // 10**6  # three hours before summer time
EVERY_FAILURE = tuple(
    Failure(kind, "f1-h1", START_MS + hour * HOUR_MS // 2, HOUR_MS) for hour, kind in enumerate(FailureKind)
)


def ages_days(table, farm, house):
    """By the config, at each row of a run from START_MS. It is -1 in an empty house."""
    times = pd.to_datetime(START_MS + table.index * 60_000, unit="ms", utc=True).tz_convert(farm.timezone)
    dates = times.tz_localize(None).normalize()
    ages = np.full(len(dates), -1)
    for batch in house.batches:
        stocked = (pd.Timestamp(batch.placed) <= dates) & (dates <= pd.Timestamp(batch.ended))
        ages[stocked] = batch.age_days + (dates[stocked] - pd.Timestamp(batch.placed)).days
    return ages


@pytest.mark.parametrize(("seed", "species"), [(1, "broiler"), (2, "layer"), (3, "duck"), (4, "pig")])
def test_a_healthy_house_follows_its_config_and_stays_within_the_alarm_limits_all_year(run, seed, species):
    table = run(start_ms=START_MS, species=species, houses_per_farm=1, interval_s=600, seed=seed)
    (farm,) = table.attrs["farms"]
    ages = ages_days(table, farm, farm.house[0])
    stocked = table[ages >= 0]
    target = target_c(np.array(SPECIES_CODE[species]), ages[ages >= 0])
    assert np.abs(stocked["f1-h1/controller/target_temperature_c"] - target).max() < 0.051

    outdoor_c = stocked["farm1/weather/outdoor_temperature_c"]
    compensated_c = np.minimum(outdoor_c + np.interp(outdoor_c, [20, 30], [8, 4]), 32)
    for site in ("front", "middle", "back"):
        assert (
            stocked[f"f1-h1/{site}/temperature_c"].between(target - 3, compensated_c.clip(target + 4)).all()
        )
    for gas, limit_ppm in SPECIES[SPECIES_CODE[species]].gas_limits_ppm.items():
        assert stocked[f"f1-h1/middle/{gas}"].max() < limit_ppm
    assert not table["f1-h1/controller/controller_alarm"].any()


def test_a_house_stands_empty_between_batches(run):
    table = run(start_ms=START_MS, days=20, age_days=38, houses_per_farm=1, interval_s=3600)
    (farm,) = table.attrs["farms"]
    ages = ages_days(table, farm, farm.house[0])
    assert list(dict.fromkeys(ages)) == [38, 39, 40, 41, -1, *range(7)]
    co2_ppm = table["f1-h1/middle/co2_ppm"]
    assert (ages == -1).sum() == 10 * 24
    assert co2_ppm[ages == -1].median() == pytest.approx(420, abs=20)
    assert co2_ppm[ages == 3].min() > 800


def test_pads_keep_a_house_cooler_than_a_hot_afternoon(run):
    july_ms = pd.Timestamp("2026-07-15 00:00Z").value // 10**6
    table = run(start_ms=july_ms, days=7, age_days=30, mean_outdoor_c=22, interval_s=600)
    hot = table[table["farm1/weather/outdoor_temperature_c"] > 33]
    assert len(hot) > 10
    assert (hot["f1-h1/middle/temperature_c"] < hot["farm1/weather/outdoor_temperature_c"]).all()


def test_the_weather_has_seasons_and_days(run):
    table = run(start_ms=START_MS, houses_per_farm=1, interval_s=3600)
    outdoor_c = table["farm1/weather/outdoor_temperature_c"]
    times = pd.to_datetime(START_MS + table.index * 60_000, unit="ms")
    assert outdoor_c[times.month == 7].mean() > outdoor_c[times.month == 1].mean() + 10
    assert outdoor_c.groupby(times.hour).mean().idxmax() in (12, 13, 14, 15)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cuts_ms=st.lists(st.integers(0, 7 * HOUR_MS), max_size=8), interval_s=st.sampled_from([10, 61, 300]))
def test_any_cut_into_calls_gives_the_same_readings(run, cuts_ms, interval_s):
    same = {"start_ms": START_MS, "days": 0.25, "interval_s": interval_s, "failures": EVERY_FAILURE}
    assert run(cuts_ms, **same).equals(run(**same))


def test_more_farms_and_houses_change_no_reading(run):
    few = run(start_ms=START_MS, days=1, farms=2, houses_per_farm=1)
    many = run(start_ms=START_MS, days=1, farms=20, houses_per_farm=3)
    assert many[few.columns].equals(few)


def test_seeds_and_farms_differ(run):
    first, second = (run(start_ms=START_MS, days=1, farms=2, age_days=9, seed=seed) for seed in (1, 2))
    outdoors = "{}/weather/outdoor_temperature_c".format
    assert (first[outdoors("farm1")] - second[outdoors("farm1")]).std() > 0.3
    assert (first[outdoors("farm1")] - first[outdoors("farm2")]).std() > 0.3

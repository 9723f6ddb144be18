import pandas as pd
import pytest

from barncast.simulation import Failure, FailureKind
from barncast.times import MINUTE_MS

JANUARY, APRIL, JULY = (pd.Timestamp(f"2026-{month}-15 10:00Z").value // 10**6 for month in (1, 4, 7))


@pytest.fixture
def failing(run):
    """Six hours with a failure from minute 60 to minute 180, and the same run without it."""

    def failing(kind, place="f1-h1", sensor=None, start_ms=APRIL, age_days=30):
        failure = Failure(FailureKind(kind), place, start_ms + 60 * MINUTE_MS, 120 * MINUTE_MS, sensor)
        settings = {"start_ms": start_ms, "days": 0.25, "age_days": age_days}
        return run(**settings, failures=(failure,)), run(**settings)

    return failing


def changed(failed, healthy):
    return set(failed.columns[failed.ne(healthy).any()])


@pytest.mark.parametrize("start_ms", [JANUARY, APRIL, JULY])
@pytest.mark.parametrize("kind", ["fans", "mains"])
def test_a_shut_broiler_house_is_an_emergency_within_tens_of_minutes(failing, kind, start_ms):
    failed, healthy = failing(kind, start_ms=start_ms)
    temperature_c = failed["f1-h1/middle/temperature_c"]
    assert 10 <= temperature_c.index[temperature_c >= 35][0] - 60 <= 50
    assert failed.loc[80, "f1-h1/middle/humidity_pct"] > healthy.loc[80, "f1-h1/middle/humidity_pct"] + 10
    assert failed.loc[80, "f1-h1/middle/co2_ppm"] > 4000
    assert (failed.loc[60:179, "f1-h1/controller/fans_running"] == 0).all()
    assert failed.loc[179, "f1-h1/controller/ventilation_level"] == 100
    assert failed.loc[179, "f1-h1/controller/controller_alarm"] == 1
    assert (failed["f1-h1/controller/mains_power"] == 0).sum() == (120 if kind == "mains" else 0)
    assert temperature_c[240] == pytest.approx(healthy.loc[240, temperature_c.name], abs=1.5)
    assert (temperature_c > failed["f1-h1/controller/target_temperature_c"] - 3).all()
    assert failed.loc[:59].equals(healthy.loc[:59])
    assert all(column.startswith("f1-h1/") for column in changed(failed, healthy))


def test_chicks_get_cold_without_heaters(failing):
    failed, healthy = failing("heater", start_ms=JANUARY, age_days=2)
    fall_k = (healthy - failed)["f1-h1/middle/temperature_c"]
    assert fall_k[179] > 6
    assert fall_k[240] < 1


def test_a_dead_sensor_sends_nothing(failing):
    failed, healthy = failing("dead", sensor="front")
    assert changed(failed, healthy) == {"f1-h1/front/temperature_c", "f1-h1/front/humidity_pct"}
    assert list(failed.index[failed["f1-h1/front/temperature_c"].isna()]) == list(range(60, 180))


def test_a_dead_farm_sends_nothing(failing):
    failed, _ = failing("dead", place="farm1")
    assert list(failed.index) == [*range(60), *range(180, 360)]


def test_a_stuck_sensor_repeats_one_reading(failing):
    failed, healthy = failing("stuck", place="farm1", sensor="weather")
    column = "farm1/weather/outdoor_temperature_c"
    assert set(failed.loc[60:179, column]) == {healthy.loc[60, column]}
    assert failed.loc[180:].equals(healthy.loc[180:])


def test_a_drifting_sensor_strays_steadily_and_misleads_no_controller(failing):
    failed, healthy = failing("drift", sensor="back")
    assert changed(failed, healthy) == {"f1-h1/back/temperature_c", "f1-h1/back/humidity_pct"}
    error_pct = (failed - healthy)["f1-h1/back/humidity_pct"]
    assert list(error_pct[[60, 90, 150, 180]]) == pytest.approx([0, 0.5, 1.5, 0])

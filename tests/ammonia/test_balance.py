import pandas as pd
import pytest

from ammonia_houses import START, derived, probed, settings, weather
from barncast.farms.config import StockCount

FLOW, EMISSION, PER_PLACE = "ventilation_estimate_m3h", "nh3_emission_gh", "nh3_emission_kg_place_year"
AIR = {"temperature_c": 24, "co2_ppm": 2020, "nh3_ppm": 10}


def window(species="broiler", counts=(), readings=AIR, **batch):
    batch = {"placed": "2026-03-01", "animals": 20000, "weight_kg": 2} | batch
    change = settings({"id": "h1", "species": species, "batches": [batch]}, counts=counts)
    return (table.iloc[-1].dropna() for table in derived(pd.DataFrame(readings, [START]), change))


def test_twenty_thousand_broilers_of_two_kilograms():
    values, qualities = window()
    assert values[FLOW] == pytest.approx(38_000, rel=1e-3)
    assert values[EMISSION] == pytest.approx(269, rel=1e-3)
    assert values[PER_PLACE] == pytest.approx(269 * 8.76 / 20000, rel=1e-3)
    assert set(qualities[[FLOW, EMISSION, PER_PLACE]]) == {"estimate"}


def test_a_meter_wins_over_the_balance():
    values, qualities = window(readings=AIR | {"ventilation_m3h": 10_000})
    assert FLOW not in values
    assert (values[EMISSION], qualities[EMISSION]) == (pytest.approx(70.8), "ok")


def test_the_farms_station_gives_the_background():
    values, _ = window(readings=AIR | {"outdoor_co2_ppm": 1220, "outdoor_nh3_ppm": 5})
    assert list(values[[FLOW, EMISSION]]) == pytest.approx([76_000, 269], rel=1e-3)


def test_a_small_difference_is_unreliable_and_none_gives_no_number():
    assert set(list(window(readings=AIR | {"co2_ppm": 600}))[1][[FLOW, EMISSION]]) == {"estimate+unreliable"}
    assert next(window(readings=AIR | {"co2_ppm": 400})).index.intersection([FLOW, EMISSION]).empty


@pytest.mark.parametrize("missing", AIR)
def test_a_missing_input_gives_no_emission(missing):
    assert EMISSION not in next(window(readings={name: AIR[name] for name in AIR.keys() - {missing}}))


def test_animals_grow_from_their_last_weighing():
    by_age, as_chicks = (next(window(placed="2026-01-25", weight_kg=kg))[FLOW] for kg in (None, 0.043))
    assert by_age == pytest.approx(as_chicks)
    assert by_age == pytest.approx(38_000 * (2.2 / 2) ** 0.75, rel=0.02)  # 2.2 kg at 35 days


def test_thinning_lowers_the_air_flow_and_leaves_the_places():
    count = StockCount(house="h1", time_ms=START.value // 10**6 - 1000, animals=10_000, weight_kg=2)
    values, _ = window(placed="2026-01-25", weight_kg=None, counts=[count])
    assert values[FLOW] == pytest.approx(19_000, rel=1e-3)
    assert values[PER_PLACE] == pytest.approx(values[EMISSION] * 8.76 / 20000)


def test_the_emission_goes_on_from_the_estimate():
    values, qualities = derived(
        probed(weather(1.2), 0, 1).assign(ventilation_m3h=lambda table: 2e7 / table.co2_ppm)
    )
    last = values.iloc[-1]
    assert last[EMISSION] == pytest.approx(last.nh3_estimate_ppm * last.ventilation_m3h * 0.000708, rel=0.05)
    assert list(qualities[EMISSION].iloc[[0, -1]]) == ["ok", "estimate"]

"""The balances, without a controller, against steady states worked out by hand."""

import numpy as np
import pytest

from barncast.simulation.animals import HUSBANDRY
from barncast.simulation.moist_air import saturation_gm3
from barncast.simulation.physics import BUILDING, CLIMATE, COMMANDS, LOAD, step_house


def record(dtype, **fields):
    row = np.zeros(1, dtype)[0]
    for name, value in fields.items():
        row[name] = value
    return row


def settled(flow_m3h, step_s=30.0, shell_w_k=0, pads=0, heaters=0, **load):
    building = record(
        BUILDING,
        floor_area_m2=1000,
        volume_m3=3500,
        shell_w_k=shell_w_k,
        fan_capacity_m3h=400_000,
        heater_capacity_w=200_000,
        heat_fall_per_k=0.02,
        latent_share=0.428,  # one half at 24 °C
    )
    load = record(LOAD, fans_work=True, heaters_work=True, mains_power=True, **load)
    commands = record(COMMANDS, fans=flow_m3h / 400_000, pads=pads, heaters=heaters)
    climate = record(CLIMATE, air_c=20, mass_c=20)
    for _ in range(12_000):
        step_house(climate, building, load, commands, step_s)
    return climate


def litter_neutral_gm3(temperature_c):
    return 0.7 * saturation_gm3(temperature_c)


@pytest.mark.parametrize("step_s", [30.0, 300.0])
def test_20000_broilers_of_2_kg_in_38000_m3h(step_s):
    """At 24 °C they make 357.2 kW × 0.92 = 328.6 kW, and 60.8 m³/h of CO2.

    Half of the heat warms 12.73 kW/K of air by 12.9 K. The other half evaporates 241.4 kg/h, or 6.35 g/m³.
    The litter adds (15.64 − 10.4) × 1500 / 39500 = 0.2 g/m³, and takes about 0.3 K for it.
    """
    climate = settled(
        38_000, step_s, animal_heat_w=20_000 * 17.86, outdoor_c=11.4, outdoor_vapour_gm3=4.05, pm10_mgh=44_000
    )
    assert climate["air_c"] == pytest.approx(24, abs=0.15)
    assert climate["co2_ppm"] - 420 == pytest.approx(1600, rel=0.005)
    assert climate["vapour_gm3"] == pytest.approx(4.05 + 6.35 + 0.2, abs=0.1)
    assert climate["pm10_ugm3"] == pytest.approx((44e6 + 38_000 * 15) / (38_000 + 6000))


def test_ammonia_is_its_source_over_the_air_flow():
    """At 20 °C, 269 g/h is 380 l/h, which is 10 ppm in 38,000 m³/h. The fans' draught adds 9.5 %."""
    climate = settled(38_000, outdoor_c=20, outdoor_vapour_gm3=litter_neutral_gm3(20), nh3_lh=380)
    assert climate["nh3_ppm"] == pytest.approx(10.95, abs=0.01)


def test_heaters_make_up_for_the_shell_and_the_fresh_air():
    """6000 m³/h carry 2010 W/K, so 100 kW lift the house by 100,000 / (2010 + 2990) = 20 K."""
    climate = settled(6000, shell_w_k=2990, heaters=0.5, outdoor_vapour_gm3=litter_neutral_gm3(20))
    assert climate["air_c"] == pytest.approx(20, abs=0.01)


def test_pads_trade_heat_for_vapour():
    """Air of 35 °C and 30 % has a wet bulb of 21.5 °C, so a pad of 75 % gives about 25 °C."""
    outdoor_gm3 = 0.3 * saturation_gm3(35)
    climate = settled(400_000, pads=1, outdoor_c=35, outdoor_vapour_gm3=outdoor_gm3)
    assert climate["air_c"] == pytest.approx(25, abs=0.2)
    assert (climate["vapour_gm3"] - outdoor_gm3) * 2450 == pytest.approx((35 - climate["air_c"]) * 1206, 0.01)


@pytest.mark.parametrize(
    ("species", "weight_kg", "heat_w"), [("broiler", 2, 17.86), ("layer", 1.8, 11.82), ("pig", 80, 215.1)]
)
def test_an_animals_heat_follows_cigr(species, weight_kg, heat_w):
    assert HUSBANDRY[species].body.heat_w(weight_kg) == pytest.approx(heat_w, rel=1e-3)


def test_pigs_grow_as_the_handbook_says():
    assert HUSBANDRY["pig"].body.weight_kg(np.array([9 * 7, 22 * 7])) == pytest.approx([21, 98], abs=1)

"""What the sensors report: the climate at their site, with a bias, noise and a coarse scale."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from barncast.arrays import Floats, Ints, Records
from barncast.quantities import CODE, QUANTITIES
from barncast.simulation.animals import HUSBANDRY
from barncast.simulation.chance import Chance
from barncast.simulation.controller import FANS
from barncast.simulation.estate import Estate
from barncast.simulation.moist_air import saturation_gm3
from barncast.simulation.settings import Settings
from barncast.simulation.weather import Weather
from barncast.stream.names import OUTDOORS
from barncast.times import MINUTE_MS

_SITES = {"front": -0.5, "middle": 0.0, "back": 0.5}
"""Along the house, from the inlets to the fans."""
_CROSS_SECTION_M2 = 65.0
_PM25_SHARE = 0.12


class Instrument(NamedTuple):
    decimals: int
    noise: float = 0
    """σ of a reading. The sensor's lasting bias is up to the same size."""
    relative_noise: float = 0
    drift_per_h: float = 0
    """When it fails by drifting."""


_INSTRUMENTS = {
    "temperature_c": Instrument(1, 0.1, drift_per_h=0.25),
    "humidity_pct": Instrument(1, 0.7, drift_per_h=1),
    "air_speed_ms": Instrument(2, 0.02, 0.06, drift_per_h=0.02),
    "co2_ppm": Instrument(0, 12, 0.008, drift_per_h=50),
    "nh3_ppm": Instrument(1, 0.12, 0.015, drift_per_h=0.5),
    "h2s_ppm": Instrument(2, 0.005, 0.02, drift_per_h=0.01),
    "pm25_ugm3": Instrument(0, 1, 0.08, drift_per_h=5),
    "pm10_ugm3": Instrument(0, 3, 0.08, drift_per_h=25),
    "static_pressure_pa": Instrument(0, 0, 0.04),
    "target_temperature_c": Instrument(1),
    "fans_running": Instrument(0),
    "ventilation_level": Instrument(1),
    "mains_power": Instrument(0),
    "controller_alarm": Instrument(0),
}


def instrument(quantity: str) -> Instrument:
    return _INSTRUMENTS[quantity.removeprefix("outdoor_")]


def displayed(quantity: str, values: Floats) -> Floats:
    """Within the sensor's range, on its scale."""
    limits = QUANTITIES[CODE[quantity]]
    # Adding zero turns -0.0 into 0.0.
    return values.clip(limits.lowest, limits.highest).round(instrument(quantity).decimals) + 0.0


class Truth(NamedTuple):
    """The state of things at some readings' times. Arrays are by time and house; the weather is by farm."""

    times_ms: Ints
    weather: Weather
    loads: Records
    programs: Records
    climates: Records
    commands: Records
    controllers: Records


class Channel(NamedTuple):
    """One quantity of one sensor, in every house or on every farm."""

    places: list[tuple[str, str]]
    """Farm and house."""
    sensor: str
    quantity: str
    values: Floats
    """By time and place."""


class Sensors:
    def __init__(self, settings: Settings, estate: Estate) -> None:
        self._measures_h2s = HUSBANDRY[settings.species].h2s_lh_per_kw > 0
        self._full_draught_ms = estate.buildings["fan_capacity_m3h"] / 3600 / _CROSS_SECTION_M2
        self._by_house = Chance(settings.seed, estate.house_ids)
        self._by_farm = Chance(settings.seed, estate.farm_ids)
        self._stations = [(farm, OUTDOORS) for farm in estate.farm_ids]
        self._houses = estate.places

    def read(self, truth: Truth) -> Iterator[Channel]:
        """Always the same channels, in the same order."""
        for places, chance, exact_values in (
            (self._stations, self._by_farm, _at_station(truth.weather)),
            (self._houses, self._by_house, self._at_sites(truth)),
            (self._houses, self._by_house, _at_controller(truth)),
        ):
            for sensor, quantity, exact in exact_values:
                topic, device = f"{sensor} {quantity}", instrument(quantity)
                values = exact.astype(float)
                if device.noise or device.relative_noise:
                    error = chance.uniform(f"{topic} bias", -1, 1) + chance.noise(topic, truth.times_ms)
                    values += error * (device.noise + device.relative_noise * values)
                yield Channel(places, sensor, quantity, displayed(quantity, values))

    def _at_sites(self, truth: Truth) -> Iterator[tuple[str, str, Floats]]:
        climate, chance = truth.climates, self._by_house
        # The more fans run, the more the house is a tunnel, whose air warms on its way through.
        end_to_end_k = 0.6 * climate["fans"] * (climate["air_c"] - climate["inlet_c"])
        for site, position in _SITES.items():
            site_c = (
                climate["air_c"]
                + position * end_to_end_k
                + chance.uniform(f"{site} offset", -0.4, 0.4)
                + 0.12 * chance.wander(f"{site} draughts", truth.times_ms, 17 * MINUTE_MS)
            )
            yield site, "temperature_c", site_c
            yield site, "humidity_pct", 100 * climate["vapour_gm3"] / saturation_gm3(site_c)
        yield "middle", "air_speed_ms", 0.1 + climate["fans"] * self._full_draught_ms
        yield "middle", "pm25_ugm3", 5 + _PM25_SHARE * climate["pm10_ugm3"]
        for quantity in ("pm10_ugm3", "co2_ppm", "nh3_ppm"):
            yield "middle", quantity, climate[quantity]
        if self._measures_h2s:
            yield "middle", "h2s_ppm", climate["h2s_ppm"]


def _at_station(weather: Weather) -> Iterator[tuple[str, str, Floats]]:
    yield "weather", "outdoor_temperature_c", weather.temperature_c
    yield "weather", "outdoor_humidity_pct", 100 * weather.vapour_gm3 / saturation_gm3(weather.temperature_c)
    yield "weather", "outdoor_air_speed_ms", weather.wind_ms


def _at_controller(truth: Truth) -> Iterator[tuple[str, str, Floats]]:
    fans, mains_power = truth.climates["fans"], truth.loads["mains_power"]
    yield "controller", "target_temperature_c", truth.programs["target_c"]
    yield "controller", "ventilation_level", 100 * truth.commands["fans"]
    yield "controller", "fans_running", np.ceil(fans * FANS)
    yield "controller", "static_pressure_pa", (fans > 0) * (18 + 17 * fans)
    yield "controller", "mains_power", mains_power
    yield "controller", "controller_alarm", truth.controllers["alarm"] | ~mains_power

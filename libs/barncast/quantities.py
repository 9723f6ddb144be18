"""The catalogue of quantities. Arrays hold a quantity as its index here; topics and files hold its name."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from math import inf


class Role(Enum):
    MEASURED = auto()
    """From a sensor in a house: filtered and forecast."""
    OUTDOOR = auto()
    """From the farm's weather station: filtered."""
    STATE = auto()
    """From a controller or a manure pit: passed on as it is."""
    DERIVED = auto()
    """Computed by barncast."""


@dataclass(frozen=True)
class Quantity:
    name: str
    label: str
    unit: str
    role: Role
    lowest: float = -inf
    """The range holds whatever a house can reach, a burning one too. It must never hide real heat or cold."""
    highest: float = inf
    overshoot: float = 0.0
    """A reading this far out of range is clipped, not rejected."""
    error_codes: tuple[float, ...] = ()
    """Values that sensors send in place of a measurement."""
    noise: float = 1.0
    """The filter's start value for the variance of a reading."""
    spike: float = inf
    """The least jump that can count as a spike."""
    is_by_product: bool = False
    """Derived, but not worth a forecast's state."""

    @property
    def is_forecast(self) -> bool:
        return self.role in (Role.MEASURED, Role.DERIVED) and not self.is_by_product


_PROBE_CODES = (-127.0, -196.6, -252.0, -253.0, -254.0, 85.0, 327.67, -327.67, -327.68, 3276.7, 6553.5)
_GAS_CODES = (655.34, 655.35)
_M, _S, _D = Role.MEASURED, Role.STATE, Role.DERIVED

_SENSED = (
    Quantity("temperature_c", "temperature", "°C", _M, -70, 150, 0, _PROBE_CODES, noise=0.2, spike=3),
    Quantity("humidity_pct", "humidity", "%", _M, 0, 100, 5, (3276.7, 6553.5), noise=1, spike=20),
    Quantity("air_speed_ms", "air speed", "m/s", _M, 0, 100, 0.2, noise=0.01, spike=3),
    Quantity("co2_ppm", "CO2", "ppm", _M, 0, 200_000, 0, (65535,), noise=20, spike=1500),
    Quantity("nh3_ppm", "ammonia", "ppm", _M, 0, 5000, 2, _GAS_CODES, noise=0.25, spike=15),
    Quantity("h2s_ppm", "H2S", "ppm", _M, 0, 5000, 0.5, (*_GAS_CODES, 65.534, 65.535), noise=0.01, spike=3),
    Quantity("ch4_ppm", "methane", "ppm", _M, 0, 1_000_000, 2, noise=4, spike=200),
    Quantity("pm25_ugm3", "PM2.5", "µg/m³", _M, 0, 100_000, 5, (65535,), noise=10, spike=500),
    Quantity("pm10_ugm3", "PM10", "µg/m³", _M, 0, 200_000, 5, (65535,), noise=40, spike=2000),
    Quantity("tsp_ugm3", "total dust", "µg/m³", _M, 0, 500_000, 5, (65535,), noise=100, spike=5000),
    Quantity("so2_ugm3", "SO2", "µg/m³", _M, 0, 100_000, 5, (65535,), noise=4, spike=500),
    Quantity("no2_ugm3", "NO2", "µg/m³", _M, 0, 100_000, 5, (65535,), noise=4, spike=500),
    Quantity("o3_ugm3", "ozone", "µg/m³", _M, 0, 100_000, 5, (65535,), noise=4, spike=500),
    Quantity("co_ugm3", "CO", "µg/m³", _M, 0, 10_000_000, 500, noise=10_000, spike=30_000),
    # Lamps and fans switch, so no jump in light or air flow is suspect.
    Quantity("light_lux", "light", "lx", _M, 0, 200_000, 1, noise=1),
    Quantity("pressure_pa", "air pressure", "Pa", _M, 40_000, 120_000, noise=100, spike=1000),
    Quantity("ventilation_m3h", "air flow", "m³/h", _M, 0, 10_000_000, noise=10_000),
)

QUANTITIES: tuple[Quantity, ...] = (
    *_SENSED,
    *(
        replace(
            quantity, name=f"outdoor_{quantity.name}", label=f"outdoor {quantity.label}", role=Role.OUTDOOR
        )
        for quantity in _SENSED
        if quantity.name != "ventilation_m3h"
    ),
    Quantity("target_temperature_c", "target temperature", "°C", _S, -20, 70),
    Quantity("static_pressure_pa", "static pressure", "Pa", _S, -900, 900),
    Quantity("fans_running", "fans running", "", _S, 0, 1000),
    Quantity("ventilation_level", "ventilation level", "", _S, 0, 1000),
    Quantity("mains_power", "mains power", "", _S, 0, 1),
    Quantity("controller_alarm", "controller alarm", "", _S, 0, 1),
    Quantity("manure_temperature_c", "manure temperature", "°C", _S, -30, 90, 0, _PROBE_CODES),
    Quantity("manure_ph", "manure pH", "", _S, 0, 14),
    Quantity("manure_ec_mscm", "manure conductivity", "mS/cm", _S, 0, 500),
    Quantity("apparent_temperature_c", "apparent temperature", "°C", _D),
    Quantity("thi", "temperature-humidity index", "°C", _D),
    Quantity("dew_point_c", "dew point", "°C", _D),
    Quantity("nh3_estimate_ppm", "estimated ammonia", "ppm", _D, 0, noise=0.25),
    *(
        Quantity(name, label, unit, _D, 0, is_by_product=True)
        for name, label, unit in (
            ("nh3_estimate_low_ppm", "estimated ammonia, 10 % quantile", "ppm"),
            ("nh3_estimate_high_ppm", "estimated ammonia, 90 % quantile", "ppm"),
            ("nh3_calibration_age_days", "age of the ammonia calibration", "days"),
            ("nh3_estimate_withheld", "no ammonia estimate", ""),
            ("ventilation_estimate_m3h", "estimated air flow", "m³/h"),
            ("nh3_emission_gh", "ammonia emission", "g/h"),
            ("nh3_emission_kg_place_year", "ammonia emission for each animal place", "kg/year"),
        )
    ),
    Quantity("aqi", "air quality index", "", _D, 0, noise=25),
    Quantity("outdoor_aqi", "outdoor air quality index", "", _D, 0, noise=25),
    Quantity("next_day_aqi", "next day's air quality index", "", _D, 0),  # only ever a forecast
)

CODE = {quantity.name: code for code, quantity in enumerate(QUANTITIES)}

TEMPERATURE = CODE["temperature_c"]
HUMIDITY = CODE["humidity_pct"]

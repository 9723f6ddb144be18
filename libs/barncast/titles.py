"""What the common names of fields and titles of columns stand for."""

from functools import cache
from typing import NamedTuple

from barncast.quantities import QUANTITIES, Quantity, Role
from barncast.units import folded, units_of

# Left out on purpose: names that are as often a chip's own temperature, a pipe's pressure or a battery's
# level (`t`, `cpu_temp`, `internal_temperature`, `TempC_DS`, `level`, `power`), and particle counts.
_OTHER_NAMES = {
    "temperature_c": "temp air_temp air_temperature ambient_temp ambient_temperature room_temp "
    "room_temperature indoor_temp indoor_temperature inside_temp inside_temperature house_temp "
    "house_temperature dry_bulb dry_bulb_temperature TempC_SHT TempC_SHT31",
    "humidity_pct": "hum humi humid rh relative_humidity rel_humidity air_humidity ambient_humidity "
    "room_humidity indoor_humidity inside_humidity Hum_SHT Hum_SHT31",
    "air_speed_ms": "air_velocity",
    "co2_ppm": "carbon_dioxide co2_concentration",
    "nh3_ppm": "ammonia nh3_concentration",
    "h2s_ppm": "hydrogen_sulfide hydrogen_sulphide h2s_concentration",
    "ch4_ppm": "methane ch4_concentration",
    "tsp_ugm3": "total_dust",
    "light_lux": "lux illuminance illumination light_intensity ILL_lx",
    "pressure_pa": "air_pressure barometric_pressure atmospheric_pressure barometer",
    "ventilation_m3h": "air_flow ventilation_rate",
    "outdoor_air_speed_ms": "wind_speed",
    "target_temperature_c": "target_temp set_temperature temperature_setpoint",
}
_OUTDOORS = ("outdoor", "outside")


class Meaning(NamedTuple):
    quantity: Quantity
    unit: str
    """As `units.conversion` takes it. Blank if the title names none."""


def meaning(title: str) -> Meaning | None:
    """Reads `temp`, `TempC_SHT` or `Temperature (°F)`. None if the title is not one of barncast's inputs."""
    return _meanings().get(folded(title))


@cache
def _meanings() -> dict[str, Meaning]:
    meanings: dict[str, Meaning] = {}
    for quantity in QUANTITIES:
        if quantity.role is Role.DERIVED:
            continue
        units = units_of(quantity)
        stem, _, suffix = quantity.name.rpartition("_")
        for name in _names(quantity, stem if quantity.unit else quantity.name):
            meanings |= {name + unit: Meaning(quantity, unit) for unit in units}
            meanings[name] = Meaning(quantity, "")
        if quantity.unit:
            # The unit may be said twice, but `temperature_c (°F)` contradicts itself.
            own = [unit for unit in units if units[unit] == units[suffix]]
            meanings |= {folded(quantity.name) + unit: Meaning(quantity, suffix) for unit in own}
    return meanings


def _names(quantity: Quantity, stem: str) -> list[str]:
    names = [stem, *_OTHER_NAMES.get(quantity.name, "").split()]
    if quantity.role is Role.OUTDOOR:
        indoors = _OTHER_NAMES.get(quantity.name.removeprefix("outdoor_"), "").split()
        names += [place + name for place in _OUTDOORS for name in (stem.removeprefix("outdoor_"), *indoors)]
    return [folded(name) for name in names]

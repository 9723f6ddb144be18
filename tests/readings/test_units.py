import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncast.quantities import CODE, QUANTITIES, Role
from barncast.readings.checks import checked_meaning, checked_value, plain_values
from barncast.titles import meaning
from barncast.units import conversion, units_of


def read(title, value, unit=""):
    quantity, convert = checked_meaning(title, unit)
    return quantity.name, checked_value(quantity, value, convert)


@pytest.mark.parametrize(
    ("title", "unit", "sent", "quantity", "value"),
    [
        ("Temperature (°F)", "", 68.9, "temperature_c", 20.5),
        ("Temperature (°F)", "degF", 65.6, "temperature_c", 18.6667),
        ("temp", "℉", 85, "temperature_c", 29.4444),
        ("temperature", "K", 327.67, "temperature_c", 54.52),
        ("temperature", "0.1 °C", -127, "temperature_c", -12.7),
        ("TempC_SHT", "", 21.5, "temperature_c", 21.5),
        ("Outside temp. [ºC]", "", -3, "outdoor_temperature_c", -3),
        ("rh", "", 101, "humidity_pct", 100),
        ("RH (%)", "", 85, "humidity_pct", 85),
        ("humidity", "/", 0.615, "humidity_pct", 61.5),
        ("pressure", "hPa", 1013.2, "pressure_pa", 101_320),
        ("NH3 (ppb)", "", 5506, "nh3_ppm", 5.506),
        ("ammonia", "mg/m³", 0.708, "nh3_ppm", 1),
        ("CO₂", "mg/m3", 1830, "co2_ppm", 1000),
        ("pm2_5", "mg/m³", 0.25, "pm25_ugm3", 250),
        ("pm_10_0", "", 80, "pm10_ugm3", 80),
        ("air_flow", "cfm", 1000, "ventilation_m3h", 1699),
        ("static_pressure", "inH2O", 0.1, "static_pressure_pa", 24.91),
    ],
)
def test_a_declared_unit_is_converted_once(title, unit, sent, quantity, value):
    assert read(title, sent, unit) == (quantity, pytest.approx(value, rel=1e-3))


@pytest.mark.parametrize(
    ("unit", "sent"),
    [("°F", -196.6), ("°F", 185), ("°F", 327.67), ("K", 358.15), ("0.1 C", 850), ("K", -999)],
)
def test_an_error_code_is_known_in_any_unit(unit, sent):
    with pytest.raises(ValueError, match="error code"):
        read("temperature", sent, unit)


@pytest.mark.parametrize("name", ["cpu_temp", "internal_temperature", "battery", "BatV", "rssi", "t", "thi"])
def test_a_name_that_could_mean_something_else_has_no_meaning(name):
    assert meaning(name) is None


@pytest.mark.parametrize("name", ["pm1_0", "pm_1_0", "PM1.0 (µg/m³)", "PM 1,0", "PM₁.₀", "outdoor_pm1_0"])
def test_pm1_is_not_taken_for_pm10(name):
    assert meaning(name) is None


@pytest.mark.parametrize(
    ("title", "unit", "cause"),
    [("temperature_c", "°F", "contradicts"), ("humidity", "ppm", "not a unit of humidity")],
)
def test_a_wrong_unit_is_refused(title, unit, cause):
    with pytest.raises(ValueError, match=cause):
        checked_meaning(title, unit)


@given(st.sampled_from([name for name in CODE if QUANTITIES[CODE[name]].role is not Role.DERIVED]), st.data())
def test_a_column_is_judged_as_its_values_are(name, data):
    quantity = QUANTITIES[CODE[name]]
    assert meaning(name).quantity is quantity
    convert = conversion(quantity, data.draw(st.sampled_from(sorted(units_of(quantity)))))
    values = np.array(data.draw(st.lists(st.floats() | st.sampled_from([85.0, 185.0, -999.0, 21.5]))))
    plain = values[plain_values(quantity, values, convert)]
    assert [checked_value(quantity, value, convert) for value in plain.tolist()] == pytest.approx(
        convert(plain), abs=1e-8
    )

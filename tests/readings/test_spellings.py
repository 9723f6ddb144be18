from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncast.quantities import QUANTITIES, Role
from barncast.readings.checks import checked_quantity, checked_value, plain_values
from barncast.readings.dates import read_time
from barncast.readings.numbers import PLAIN_MARKS, marks_in, read_number

INPUTS = [quantity for quantity in QUANTITIES if quantity.role is not Role.DERIVED]


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("Temperature", "temperature_c"),
        (" TEMPERATURE (°C) ", "temperature_c"),
        ("Outdoor humidity [%]", "outdoor_humidity_pct"),
        ("NH₃", "nh3_ppm"),
        ("PM2.5 (µg/m³)", "pm25_ugm3"),
        ("ventilation", "ventilation_m3h"),
        ("ventilation level", "ventilation_level"),
    ],
)
def test_a_quantity_has_many_spellings(title, name):
    assert checked_quantity(title).name == name


def test_no_spelling_hides_another_quantity():
    assert [checked_quantity(quantity.name) for quantity in INPUTS] == INPUTS


@pytest.mark.parametrize(
    "title", ["temperature_f", "Temperature (°F)", "CO2 (%)", "nh3_ppb", "pressure hPa", "mains"]
)
def test_another_unit_is_not_taken_for_ours(title):
    with pytest.raises(ValueError, match="not a known quantity"):
        checked_quantity(title)


@pytest.mark.parametrize(
    ("title", "value", "kept"),
    [("humidity", 85, 85), ("humidity", 101.1, 100), ("nh3", -0.5, 0), ("light", 65535, 65535)],
)
def test_codes_belong_to_their_quantity_and_overshoots_are_clipped(title, value, kept):
    assert checked_value(checked_quantity(title), value) == kept


@given(st.sampled_from(INPUTS), st.floats() | st.floats(-10, 110) | st.sampled_from([85.0, -999.0, 65535.0]))
def test_the_shortcut_for_columns_agrees_with_the_check(quantity, value):
    try:
        unchanged = checked_value(quantity, value) == value
    except ValueError:
        unchanged = False
    assert plain_values(quantity, np.array([value]))[0] == unchanged


@pytest.mark.parametrize(
    ("text", "number"),
    [
        (" 21,5 ", 21.5),
        ("−3.5", -3.5),
        ("1.234", 1.234),
        ("0,125", 0.125),
        ("101,325.5", 101325.5),
        ("101.325,5", 101325.5),
        ("101\N{NARROW NO-BREAK SPACE}325,5", 101325.5),
        ("1.200.000", 1200000),
        ("1,5E3", 1500),
        ("\N{FULLWIDTH DIGIT TWO}\N{FULLWIDTH DIGIT ONE}", 21),
    ],
)
def test_numbers(text, number):
    assert read_number(text) == number


@pytest.mark.parametrize("text", ["", "1_000", "12,34,5", "21 5", "10²", "0x10", "true", "21.5 °F"])
def test_what_is_no_number(text):
    with pytest.raises(ValueError, match="not a number"):
        read_number(text)


@pytest.mark.parametrize(
    ("others", "number"), [(["21,5"], 1.234), (["21.5"], 1234), (["1,5", "2.5", "3.5"], 1234)]
)
def test_other_numbers_settle_an_ambiguous_one(others, number):
    assert read_number("1,234", marks_in(others, PLAIN_MARKS)) == number


@pytest.mark.parametrize(
    ("text", "is_local"),
    [
        ("2026-03-10T20:30:00Z", False),
        ("2026-03-11 02:00:00+0530", False),
        ("2026-03-10 20:30 UTC", False),
        ("1773174600", False),
        ("1773174600.0", False),
        ("1773174600000", False),
        ("1773174600000000", False),
        ("1773174600000999999", False),
        ("2026-03-10 20:30", True),
        ("2026-03-10 20.30", True),
        ("2026/3/10 8:30:00 PM", True),
        ("10.03.2026 20.30.00", True),
        ("10/03/26, 20:30", True),
        ("10 March 2026 20:30", True),
        ("Mar 10, 2026 8:30pm", True),
    ],
)
def test_times(text, is_local):
    assert read_time(text, "dmy") == (
        datetime.fromisoformat("2026-03-10T20:30Z").timestamp() * 1000,
        is_local,
    )


def test_twelve_am_is_midnight():
    assert read_time("3/10/2026 12:05 AM", "mdy") == read_time("2026-03-10 00:05")


@pytest.mark.parametrize(
    "text", ["noon", "2026-02-30 08:00", "2026-03-10 13:00 pm", "2026-03-10 08:00 CET", "1.77E+12"]
)
def test_what_is_no_time(text):
    with pytest.raises(ValueError, match="not a date and time"):
        read_time(text, "dmy")

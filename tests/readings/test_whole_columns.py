"""The quick ways through a column give what reading each cell on its own gives."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from barncast.readings.clocks import read_times
from barncast.readings.columns import attempt, filled
from barncast.readings.dates import read_time
from barncast.readings.mapping import Mapping
from barncast.readings.numbers import MARKS_OF_DECIMAL, PLAIN_MARKS, read_number
from barncast.readings.stamps import as_written
from barncast.readings.values import read_numbers


def column_of(texts):
    return pa.chunked_array([texts[:1], texts[1:]], pa.string())


TIMES = st.builds(
    "{}{}{}{}{:02}{}{}".format,
    st.sampled_from(["2026-03-10", "1/2/26", "31.12.2025", "30.02.2026", "10 Mar 2026", "Mar 10, 2026", ""]),
    st.sampled_from([" ", "T", ", "]),
    st.integers(0, 25).flatmap(lambda hour: st.sampled_from([f"{hour}", f"{hour:02}"])),
    st.sampled_from(":."),
    st.integers(0, 61),
    st.sampled_from(["", ":07", ".59", ":60", ":5", ":30.5", ":30,25", ".30.125", ":59.9999999", ":01."]),
    st.sampled_from(["", " AM", "pm", "Z", "+01:00", " -0330", " UTC", " x"]),
)


@settings(max_examples=400)
@given(st.lists(TIMES, min_size=1, max_size=5))
def test_times(texts):
    times_ms, is_local, causes = as_written(column_of(texts), Mapping(date_order="dmy"))
    expected, expected_causes = attempt(lambda text: read_time(text, "dmy"), texts, None)
    assert causes == expected_causes
    both = zip(times_ms.tolist(), is_local.tolist(), strict=True)
    assert [None if at in causes else time for at, time in enumerate(both)] == expected


@given(
    st.sampled_from(["Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Auckland"]),
    st.integers(1_400_000_000, 1_500_000_000),
    st.sampled_from([1, -1]),
)
@settings(max_examples=8)
def test_a_year_on_a_local_clock(zone, start_s, direction):
    times_s = range(start_s, start_s + 366 * 86400, 1800)[::direction]
    texts = [
        datetime.fromtimestamp(time_s, UTC).astimezone(ZoneInfo(zone)).isoformat()[:19] for time_s in times_s
    ]
    times_ms, causes = read_times(column_of(texts), np.zeros(len(texts), int), [zone], Mapping(), 2**41)
    assert (times_ms.tolist(), causes) == ([time_s * 1000 for time_s in times_s], {})


NUMBERS = st.text("0123456789.,-+e ", max_size=7).map(str.strip) | st.sampled_from(["1.234", "1,234", "NaN"])


@settings(max_examples=400)
@given(
    st.lists(NUMBERS, min_size=1, max_size=4), st.sampled_from([{}, PLAIN_MARKS, *MARKS_OF_DECIMAL.values()])
)
def test_numbers(texts, marks):
    column, numbers = column_of(texts), np.empty(len(texts))
    causes = read_numbers(column, filled(column), marks, numbers)
    expected, expected_causes = attempt(
        lambda text: read_number(text, marks) if text else np.nan, texts, np.nan
    )
    assert causes == expected_causes
    np.testing.assert_array_equal(numbers, expected)

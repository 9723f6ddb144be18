"""What reading a file costs in CPU time, beside what pandas needs only to parse it."""

import gc
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from barncast.farms.directory import Directory
from barncast.readings.files import FileOptions, read_files
from barncast.stream.names import Names
from rigs.goals import at_most

ROWS, WORKBOOK_ROWS, HOUSES = 200_000, 5000, 10
ZONE, NOW_MS = "Europe/Copenhagen", 2**41
RANGES = {"temperature_c": (15, 35), "humidity_pct": (40, 90), "co2_ppm": (500, 3000), "nh3_ppm": (1, 30)}


def made_up(rows: int, is_long: bool, is_local: bool) -> pa.Table:
    """Ten houses report every five minutes, each at its own second."""
    chance, per_time = np.random.default_rng(1), len(RANGES) if is_long else 1
    report = np.arange(rows) // per_time
    step, house = np.divmod(report, HOUSES)
    times = pa.array(1_640_995_200 + step * 300 + house * 7 + step // 100 % 60, pa.timestamp("s", "UTC"))
    if is_local:
        iso = pc.local_timestamp(times.cast(pa.timestamp("s", ZONE))).cast(pa.string())
        day, month, year, clock = (
            pc.utf8_slice_codeunits(iso, *span) for span in ((8, 10), (5, 7), (0, 4), (11, 19))
        )
        texts = pc.binary_join_element_wise(day, ".", month, ".", year, " ", clock, "")
    else:
        iso = times.cast(pa.timestamp("s")).cast(pa.string())
        texts = pc.binary_join_element_wise(pc.replace_substring(iso, " ", "T"), "Z", "")
    columns = {"time": texts, "house": pa.array([f"h{at}" for at in range(HOUSES)]).take(house)}
    if not is_long:
        return pa.table(
            columns | {name: chance.uniform(*span, rows).round(2) for name, span in RANGES.items()}
        )
    quantity = np.arange(rows) % per_time
    values = chance.uniform(*np.array(list(RANGES.values()))[quantity].T).round(2)
    sensors = pa.repeat("front", rows)
    return pa.table(
        columns | {"sensor": sensors, "quantity": pa.array(RANGES).take(quantity), "value": values}
    )


def write(table: pa.Table, path: Path, is_local: bool) -> None:
    """A local file has semicolons and decimal commas too."""
    text = pa.BufferOutputStream()
    if is_local:
        table = pa.table(
            {
                name: pc.replace_substring(column.cast(pa.string()), ".", ",")
                if column.type == pa.float64()
                else column
                for name, column in zip(table.column_names, table.columns, strict=True)
            }
        )
    options = pyarrow.csv.WriteOptions(
        delimiter=";" if is_local else ",", quoting_style="none", quoting_header="none"
    )
    pyarrow.csv.write_csv(table, text, options)
    path.write_bytes(text.getvalue())


def cpu_s(job: Callable[[], object], repeats: int) -> float:
    """The least of several runs, with that of child processes."""

    def used_s() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    costs_s = []
    for _ in range(repeats):
        gc.collect()
        start_s = used_s()
        job()
        costs_s.append(used_s() - start_s)
    return min(costs_s)


def read(path: Path, readings: int) -> None:
    contents = read_files([path], Names(), Directory(), FileOptions(ZONE), NOW_MS)
    if contents.rejected or len(contents.readings) != readings:
        raise AssertionError(f"{len(contents.readings)} of {readings} readings: {contents.rejected[:1]}")


def csv_goals(path: Path, is_long: bool, is_local: bool, usual_rows: int = ROWS) -> list[bool]:
    what = f"CSV, {'long' if is_long else 'wide'}, {'local dates and decimal commas' if is_local else 'ISO'}"
    dialect = {"sep": ";", "decimal": ","} if is_local else {}
    met, costs_s = [], []
    for rows, repeats in ((usual_rows, 3), (10 * usual_rows, 2)):
        write(made_up(rows, is_long, is_local), path, is_local)
        readings = rows * (1 if is_long else len(RANGES))
        floor_s = cpu_s(lambda: pd.read_csv(path, **dialect), repeats)
        costs_s.append(cpu_s(lambda readings=readings: read(path, readings), repeats))
        met.append(
            at_most(f"{what}, {rows:,} rows in {costs_s[-1]:.2f} s", costs_s[-1] / floor_s, 3, "x read_csv")
        )
    return [*met, at_most(f"{what}, ten times the rows", costs_s[1] / costs_s[0], 12, "x as long")]


def workbook_goal(path: Path) -> bool:
    costs_s = []
    for rows in (WORKBOOK_ROWS, 10 * WORKBOOK_ROWS):
        frame = made_up(rows, is_long=False, is_local=False).to_pandas()
        frame["time"] = pd.to_datetime(frame["time"]).dt.tz_convert(ZONE).dt.tz_localize(None)
        frame.to_excel(path, index=False)
        floor_s = cpu_s(lambda: pd.read_excel(path, engine="calamine"), 1)
        costs_s.append(cpu_s(lambda rows=rows: read(path, rows * len(RANGES)), 2))
        print(f"XLSX, wide, {rows:,} rows in {costs_s[-1]:.2f} s: {costs_s[-1] / floor_s:.2f} x read_excel")
    return at_most("XLSX, ten times the rows", costs_s[1] / costs_s[0], 12, "x as long")


def measure() -> list[bool]:
    with tempfile.TemporaryDirectory() as folder:
        kinds = [(is_long, is_local) for is_long in (False, True) for is_local in (False, True)]
        met = [goal for kind in kinds for goal in csv_goals(Path(folder, "readings.csv"), *kind)]
        return [*met, workbook_goal(Path(folder, "readings.xlsx"))]


if __name__ == "__main__":
    sys.exit(not all(measure()))

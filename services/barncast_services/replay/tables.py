"""The CSV files that a replay writes."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from barncast.alerts.alert import Alert
from barncast.arrays import Floats, Ints
from barncast.forecast.trajectory import HORIZONS_MIN, Forecasts
from barncast.readings.files import RejectedLine
from barncast.stream.block import QUALITY_TEXT, Block
from barncast.stream.names import Names
from barncast.times import iso

HEADERS = {
    "sensors.csv": "time,farm,house,sensor,quantity,measured,value,quality",
    "climate.csv": "time,farm,house,quantity,value,measured,quality",
    "forecasts.csv": "farm,house,quantity,origin,horizon_min,p10,p50,p90,model",
    "alerts.csv": "time,farm,house,sensor,kind,quantity,severity,state,message,id",
    "rejected.csv": "file,line,cause",
}


class Tables(ExitStack):
    def __init__(
        self, folder: Path, names: Names, horizons_min: Sequence[int], rejected: Iterable[RejectedLine]
    ) -> None:
        super().__init__()
        self._names, self._horizons_min = names, np.array(horizons_min)
        self.forecasts_by_model: Counter[str] = Counter()
        self._places: list[str] = []
        self._place_cells = pa.array([], pa.string())
        self._files = {name: self.enter_context((folder / name).open("wb")) for name in HEADERS}
        for name, header in HEADERS.items():
            self._files[name].write(f"{header}\n".encode())
        self._write_rows("rejected.csv", rejected)

    def __enter__(self) -> Self:
        return self

    def add_values(self, block: Block) -> None:
        times = _times(block.frames["time_ms"])
        whole_house = self._names.nodes["whole_house"][block.rows["series"]]
        for name, wanted, numbers in (
            ("sensors.csv", ~whole_house, ("measured", "value")),
            ("climate.csv", whole_house, ("value", "measured")),
        ):
            rows = block.rows.compress(wanted)
            self._write_columns(
                name,
                times.take(block.frame_of_row[wanted]),
                self._place(rows["series"]),
                *(_numbers(rows[column]) for column in numbers),
                _qualities(rows["quality"]),
            )

    def add_forecasts(self, forecasts: Forecasts) -> None:
        horizons = pa.array(self._horizons_min).cast(pa.string())
        row, horizon = np.divmod(np.arange(len(forecasts.series) * len(horizons)), len(horizons))
        models = pa.array(forecasts.model, pa.string())  # their names need no quoting
        self.forecasts_by_model.update(forecasts.model)
        bands = forecasts.bands[:, :, np.searchsorted(HORIZONS_MIN, self._horizons_min)]
        self._write_columns(
            "forecasts.csv",
            pc.binary_join_element_wise(self._place(forecasts.series), _times(forecasts.origin_ms), ",").take(
                row
            ),
            horizons.take(horizon),
            *(_numbers(bands[:, quantile].ravel()) for quantile in range(3)),
            models.take(row),
        )

    def add_alerts(self, alerts: Iterable[Alert]) -> None:
        columns = HEADERS["alerts.csv"].split(",")[1:]
        rows = ([iso(alert.time_ms), *(getattr(alert, column) for column in columns)] for alert in alerts)
        self._write_rows("alerts.csv", rows)

    def _place(self, series: Ints) -> pa.Array:
        """Each series' names as ready cells. Those of a house value have no sensor."""
        if len(self._places) < len(self._names):
            for path, whole_house in zip(
                self._names.paths[len(self._places) :],
                self._names.nodes["whole_house"][len(self._places) :],
                strict=True,
            ):
                self._places.append(_line(path[:2] + path[3:] if whole_house else path)[:-1])
            self._place_cells = pa.array(self._places)
        return self._place_cells.take(series)

    def _write_rows(self, name: str, rows: Iterable[Sequence[Any]]) -> None:
        self._files[name].writelines(_line(row).encode(errors="replace") for row in rows)

    def _write_columns(self, name: str, *columns: pa.Array) -> None:
        """Joins cells that are already quoted. Arrow's CSV writer would quote every text, or none."""
        if len(columns[0]):
            lines = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
            text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
            self._files[name].writelines((text[0].as_buffer(), b"\n"))


def _line(cells: Sequence[Any]) -> str:
    """A spreadsheet would run a text that starts like a formula, so that gets an apostrophe."""
    line = io.StringIO()
    safe = (
        f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) else cell
        for cell in cells
    )
    csv.writer(line, lineterminator="\n").writerow(safe)
    return line.getvalue()


def _times(times_ms: Ints) -> pa.Array:
    distinct, index = np.unique(times_ms, return_inverse=True)
    return pa.array(np.datetime_as_string(distinct.astype("M8[ms]"), "s", "UTC")).take(index)


def _qualities(flags: Ints) -> pa.Array:
    distinct, index = np.unique(flags, return_inverse=True)
    return pa.array([QUALITY_TEXT[one] for one in distinct.tolist()], pa.string()).take(index)


def _numbers(values: Floats) -> pa.Array:
    """To four decimals, and empty for NaN. Adding 0 turns -0 into 0."""
    return pa.array(values.astype(float).round(4) + 0, from_pandas=True).cast(pa.string())

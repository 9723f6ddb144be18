"""Asks one trained model for its forecasts of a batch of windows."""

from zlib import crc32

import numpy as np

from barncast.arrays import Floats, Ints, Records
from barncast.forecast.anchors import ANCHOR_POINTS
from barncast.forecast.drafting import Excerpts
from barncast.forecast.finishing import CHANGE, ERROR, POINTS, Advice
from barncast.forecast.perceptron import Perceptron
from barncast.forecast.shelf import Ready, Unusable
from barncast.forecast.trajectory import HORIZONS_MIN, Standing
from barncast.models.predictor import AGE, Histories, Predictor
from barncast.quantities import CODE, QUANTITIES
from barncast.times import STEP_MS

_ERRORS_IN_A_BAND = 3.2
"""Of a normal or a Laplace distribution: the width of its middle 80 % over its mean absolute deviation."""
_LARGEST = 1e12


class Consultation:
    """Of the model with this name. Without a name, only the built-in forecaster serves."""

    def __init__(self, name: str = "", model: Ready | Unusable | None = None) -> None:
        self._checksum = crc32(name.encode(), model.checksum if isinstance(model, Ready) else 0)
        engine = model.engine if isinstance(model, Ready) else None
        self._tuned = engine if isinstance(engine, Perceptron) else None
        self._network = None if isinstance(engine, Perceptron) else engine
        self.columns = self._network.inputs if self._network else ()
        self.windows = self._network.context_windows if self._network else 0
        """The history that it needs."""
        self._fault = model.cause if isinstance(model, Unusable) else ""

        self._standings = np.full(
            len(QUANTITIES), Standing.UNUSABLE if self._fault else Standing.NO_MODEL, np.int8
        )
        self._required: tuple[str, ...] = ()
        self._learnt_until = 0
        if isinstance(model, Ready):
            self._standings[[CODE[target] for target in model.card.targets if target in CODE]] = (
                Standing.SERVING
            )
            self._required, self._learnt_until = model.card.required, model.card.data.to_ms // STEP_MS

    def advice(
        self, inputs: Records, drafts: Records, frames: Records, bounds: Ints, excerpts: Excerpts
    ) -> Advice:
        standings = self._standings[inputs["quantity"]]
        rows = np.flatnonzero(standings == Standing.SERVING)
        forecasts = np.full((len(inputs), 2, POINTS), np.nan, np.float32)
        if self._tuned:
            changes = self._tuned.predict(drafts["cues"][rows]) * drafts["unit"][rows, None]
            forecasts[np.ix_(rows, np.array([CHANGE, ERROR]), ANCHOR_POINTS)] = changes
        elif self._network and len(rows):
            try:
                bands = self._network.predict(self._histories(frames, excerpts))
                frame_of_row = bounds.searchsorted(rows, "right") - 1
                _spread_out(self._network, bands, frame_of_row, inputs[rows], forecasts, rows)
            except Exception as error:  # a runtime's errors have no base class, and forecasts must go on
                self._fault, standings[rows] = f"it raised {error!r}", Standing.UNUSABLE
        if len(rows):
            forecasts[:, CHANGE][~(np.abs(forecasts) < _LARGEST).all(axis=1)] = np.nan
            has_none = np.isnan(forecasts[:, CHANGE, ANCHOR_POINTS]).all(axis=1)
            standings[has_none & (standings == Standing.SERVING)] = Standing.LACKS_INPUT
        return Advice(self._checksum, self._tuned is not None, self._learnt_until, standings, forecasts)

    def cause(self, standing: Standing) -> str:
        if standing == Standing.WORSE:
            return "its recent errors are larger than the built-in forecaster's"
        if standing == Standing.LACKS_INPUT and self._required:
            return f"it needs a recent history of each of {', '.join(self._required)}"
        return self._fault or "it gave no forecast"

    def _histories(self, frames: Records, excerpts: Excerpts) -> Histories:
        values = np.ascontiguousarray(excerpts.levels[:, :, ::-1].swapaxes(1, 2))
        if AGE in self.columns:
            ages = np.where(frames["age_days"] < 0, np.nan, frames["age_days"])
            values[:, :, self.columns.index(AGE)] = ages[:, None]
        return Histories(self.columns, values, frames["time_ms"])


def _spread_out(
    network: Predictor, bands: Floats, frame_of_row: Ints, inputs: Records, forecasts: Floats, rows: Ints
) -> None:
    """From bands by house and target to changes and errors by row and point."""
    target_of = np.zeros(len(QUANTITIES), int)
    target_of[[CODE[target] for target in network.targets]] = range(len(network.targets))
    low, median, high = bands[frame_of_row, target_of[inputs["quantity"]]].swapaxes(0, 1)
    places = np.ix_(rows, np.searchsorted(HORIZONS_MIN, network.horizons_min))
    forecasts[:, CHANGE][places] = median - inputs["level"][:, None]
    forecasts[:, ERROR][places] = (high - low) / _ERRORS_IN_A_BAND

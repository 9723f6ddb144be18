"""Made-up houses, as the forecast stage reads them."""

from dataclasses import dataclass
from math import isnan, nan

import numpy as np

from barncast.farms.species import Mode
from barncast.forecast.stage import Forecast
from barncast.forecast.trajectory import HORIZONS_MIN
from barncast.stream.block import VALUE, WINDOW_FRAME, Block
from barncast.stream.names import WHOLE_HOUSE, Names
from barncast.stream.stage import Topic
from barncast.times import STEP_MS

HOUR, DAY = 12, 288
FIRST_WINDOW = 20_000 * DAY + 5
P10, P50, P90 = range(3)


@dataclass(frozen=True)
class Frame:
    window: int
    values: dict[str, tuple[float, float]]
    """The filtered and the measured value of each quantity."""
    house: tuple[str, str] = ("north", "h1")
    outdoor_c: float = nan
    mode: Mode = Mode.UNKNOWN
    age_days: int = -1


def daily_cycle(windows, mean=22.0, swing=3.0, noise=0.2, seed=0):
    wave = np.sin(2 * np.pi * np.arange(windows) / DAY)
    return mean + swing * wave + np.random.default_rng(seed).normal(0, noise, windows)


def frames_of(series, start=0, **context):
    """A frame for each window of equally long series. A NaN is bridged with the value before it."""
    frames, held = [], {}
    for index, measured in enumerate(zip(*series.values(), strict=True)):
        now = dict(zip(series, measured, strict=True))
        held |= {quantity: value for quantity, value in now.items() if not isnan(value)}
        frames.append(Frame(start + index, {name: (held[name], now[name]) for name in held}, **context))
    return frames


def block_of(frames, names):
    heads, rows = [], []
    for frame in frames:
        time_ms = (FIRST_WINDOW + frame.window) * STEP_MS
        context = (0, frame.mode, frame.age_days, 0, nan, frame.outdoor_c, nan)
        heads.append((names.id(frame.house), len(frame.values), time_ms, *context))
        for quantity, (value, measured) in sorted(frame.values.items()):
            rows.append((names.id((*frame.house, WHOLE_HOUSE, quantity)), 0, value, measured, measured))
    return Block(np.array(heads, WINDOW_FRAME), np.array(rows, VALUE))


def feed(stage, frames):
    """The path, the origin and the bands of each forecast, in order."""
    return [
        (stage.names.paths[series], origin_ms, bands)
        for forecasts in stage.process([block_of(frames, stage.names)])[Topic.FORECASTS]
        for series, origin_ms, bands in zip(
            forecasts.series, forecasts.origin_ms, forecasts.bands, strict=True
        )
    ]


def bands_of(frames, quantity="temperature_c"):
    """A new stage's forecasts of one quantity, by origin, band and horizon."""
    return np.array([bands for path, _, bands in feed(Forecast(Names()), frames) if path[-1] == quantity])


def outcomes(bands, actual, minutes, start=0):
    """From origin `start` on: the bands at one horizon, what came true, and the value at the origin."""
    steps = minutes // 5
    return (
        bands[start:-steps, :, HORIZONS_MIN.index(minutes)].T,
        actual[start + steps :],
        actual[start:-steps],
    )


def error_over_persistence(bands, actual, minutes, start=0):
    forecast, came, was = outcomes(bands, actual, minutes, start)
    return np.abs(forecast[P50] - came).mean() / np.abs(was - came).mean()


def coverage(bands, actual, minutes, start=0):
    forecast, came, _ = outcomes(bands, actual, minutes, start)
    return ((forecast[P10] <= came) & (came <= forecast[P90]))[~np.isnan(came)].mean()

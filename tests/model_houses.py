"""Made-up history for training, and networks that are small enough to train in a test."""

import numpy as np

from barncast.stream.names import Names
from barncast.training.dataset import Dataset
from barncast.training.kinds import KINDS
from barncast.training.train import changed
from forecast_houses import DAY, Frame, block_of, daily_cycle

TARGETS = ("temperature_c", "humidity_pct")
NETWORK_KINDS = [name for name, kind in KINDS.items() if hasattr(kind.settings, "architecture")]
TINY = {
    "targets": TARGETS,
    "steps": 60,
    "learning_rate": 0.01,
    **dict.fromkeys(("filters", "bilstm_units", "lstm_units", "dense_units", "units", "width"), 8),
}


def tiny(kind, **changes):
    settings = KINDS[kind].settings
    if kind not in NETWORK_KINDS:
        return changed(settings, {"most_steps": 300, "made_up_houses": 20} | changes)
    if kind == "attention-cnn-lstm":  # its attention shrinks the inputs, which a batch norm must first learn
        changes = {"steps": 150} | changes
    return changed(settings, {name: TINY[name] for name in TINY if hasattr(settings, name)} | changes)


def house_frames(windows=8 * DAY, house="h1", seed=0, outages=((400, 460), (900, 905))):
    """Humidity mirrors the temperature, the outdoor air follows it, and CO2 has nothing to do with either."""
    temperature = daily_cycle(windows, noise=0.1, seed=seed)
    series = {
        "temperature_c": temperature,
        "humidity_pct": daily_cycle(windows, 60, -8, 2, seed + 100),
        "co2_ppm": np.random.default_rng(seed + 200).normal(1500, 50, windows),
    }
    outdoor = daily_cycle(windows, 12, 6, 0.3, seed + 300)
    return [
        Frame(at, {name: (values[at],) * 2 for name, values in series.items()}, ("north", house), outdoor[at])
        for at in range(windows)
        if not any(start <= at < end for start, end in outages)
    ]


def dataset_of(frames):
    names, frames = Names(), sorted(frames, key=lambda frame: frame.window)
    return Dataset(names, [block_of(frames[at : at + 1000], names) for at in range(0, len(frames), 1000)])

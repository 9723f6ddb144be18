"""Training and backtests cut histories from whole timelines. The stage must give a model the very same."""

from dataclasses import replace

import numpy as np
import pytest

from barncast.farms.species import Mode
from barncast.forecast.shelf import Ready, Shelf
from barncast.forecast.stage import Forecast
from barncast.models.predictor import AGE
from barncast.models.runtimes import open_network
from barncast.training.backtest.contender import Task, forecasts
from forecast_houses import DAY, Frame
from model_houses import dataset_of, house_frames


class Spy:
    """Passes for a predictor, and keeps what the stage gave it and got back."""

    def __init__(self, predictor, inputs):
        self.predictor, self.inputs = predictor, inputs
        self.targets, self.horizons_min = predictor.targets, predictor.horizons_min
        self.context_windows = predictor.context_windows
        self.given, self.bands = [], []

    def predict(self, histories):
        self.given.append(histories.values.copy())
        self.bands.append(self.predictor.predict(histories))
        return self.bands[-1]


def served(model, dataset, inputs=None):
    predictor = open_network(model)
    spy = Spy(predictor, inputs or predictor.inputs)
    Forecast(dataset.names, Shelf({"spy": Ready(model.card, spy)}, "spy")).process(dataset.log)
    lines = dataset.timelines
    return spy, np.flatnonzero(lines.reported[:, lines.column("temperature_c")])


def ragged_frames(seed):
    """Short and long outages, slow and bridged sensors, a controller, and changes of batch."""
    random, frames, window, age = np.random.default_rng(seed), [], 0, 0
    for _ in range(300):
        window += random.choice([1, 2, 9, 14, 30, 11 * DAY], p=[0.8, 0.08, 0.05, 0.04, 0.02, 0.01])
        age = random.choice([age, age + 1, 0, -1], p=[0.93, 0.05, 0.01, 0.01])
        shares = {"temperature_c": 1, "humidity_pct": 0.8, "co2_ppm": 0.1, "fans_running": 0.2}
        values = {
            name: (random.normal(20), random.normal(20) if random.random() < 0.9 else np.nan)
            for name, share in shares.items()
            if random.random() < share
        }
        frame = Frame(window, values, outdoor_c=random.normal(9) if random.random() < 0.5 else np.nan)
        frames.append(replace(frame, mode=Mode.STOCKED if age >= 0 else Mode.EMPTY, age_days=age))
    return frames


@pytest.mark.parametrize("seed", range(12))
def test_a_model_is_given_the_same_history_live(seed, trained):
    dataset, model = dataset_of(ragged_frames(seed)), trained("se-tcn-transformer")
    inputs = (*model.card.inputs, "co2_ppm", "fans_running", "light_lux", AGE)
    spy, origins = served(model, dataset, inputs)
    expected = dataset.timelines.histories(origins, inputs, spy.context_windows).values
    np.testing.assert_array_equal(np.concatenate(spy.given), expected)


@pytest.mark.parametrize("kind", ["se-tcn-transformer", "multi-factor-lstm-plus"])
def test_a_backtests_forecast_is_the_one_that_the_stage_gets(kind, trained):
    dataset, model = dataset_of(house_frames(3 * DAY)), trained(kind)
    spy, origins = served(model, dataset)
    in_backtest = forecasts(open_network(model), dataset, origins, Task(spy.targets, spy.horizons_min))
    assert np.isfinite(in_backtest).all()
    np.testing.assert_allclose(np.concatenate(spy.bands), in_backtest, atol=1e-4)

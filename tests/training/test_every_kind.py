"""What every kind of model must do. A new line in the table of kinds joins by itself."""

from dataclasses import replace

import numpy as np
import pytest

from barncast.errors import InputError
from barncast.models.store import ModelStore
from barncast.training.backtest.contender import Task, forecasts
from barncast.training.backtest.field import as_served
from barncast.training.kinds import KINDS
from barncast.training.train import train
from forecast_houses import DAY
from model_houses import TARGETS, dataset_of, house_frames, tiny

pytestmark = pytest.mark.parametrize("kind", KINDS)
ORIGINS = np.arange(3 * DAY, 4 * DAY, 7)


def bands_of(model, dataset):
    return forecasts(as_served(model), dataset, ORIGINS, Task(TARGETS, model.card.horizons_min))


def test_it_learns_through_gaps_and_forecasts_the_same_once_saved(kind, trained, dataset, tmp_path):
    model, store = trained(kind), ModelStore(tmp_path)
    loaded = store.load(store.save(model).card.name)
    card = loaded.card
    assert (card.name, card.data.houses) == (f"v1-{kind}", ("north/h1", "north/h2"))
    assert {score.quantity for score in card.backtest} >= set(TARGETS)

    bands = bands_of(loaded, dataset)
    np.testing.assert_array_equal(bands, bands_of(model, dataset))
    assert (np.diff(bands, axis=2) >= 0).all()
    assert (bands[:, :, 2] > bands[:, :, 0]).all()
    outcomes = dataset.timelines.outcomes(ORIGINS, TARGETS, card.horizons_min)[:, 0, 0]
    assert np.nanmean(np.abs(bands[:, 0, 1, 0] - outcomes)) < 0.4 * np.nanstd(outcomes)


def test_changing_the_future_leaves_a_forecast_as_it_was(kind, trained):
    frames = house_frames(5 * DAY)
    hotter = [
        replace(frame, values={"temperature_c": (40, 40)}, outdoor_c=30)
        if frame.window > ORIGINS[-1]
        else frame
        for frame in frames
    ]
    before, after = (bands_of(trained(kind), dataset_of(history)) for history in (frames, hotter))
    assert np.isfinite(before).all()
    np.testing.assert_array_equal(before, after)


def test_too_little_history_is_named(kind):
    with pytest.raises(InputError, match="too little history"):
        train(dataset_of(house_frames(20)), kind, tiny(kind))

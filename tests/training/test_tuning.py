"""The built-in forecaster's network: its parts, and training it further."""

import numpy as np
import pytest

from barncast.forecast.anchors import ANCHORS
from barncast.forecast.cues import CUES, SIGNED_CUES
from barncast.forecast.cycles import continue_steps
from barncast.forecast.perceptron import WEIGHTS, Perceptron, pretrained
from barncast.forecast.shelf import Ready, Shelf
from barncast.forecast.stage import Forecast
from barncast.training.kind import Run
from barncast.training.train import train
from barncast.training.tuned.descent import gradients
from barncast.training.tuned.lessons import made_up_lessons, surveyed
from barncast.training.tuned.made_up import made_up_house
from barncast.training.tuned.own_lessons import own_lessons
from forecast_houses import DAY, frames_of
from model_houses import dataset_of, house_frames, tiny


def outputs_of(layers, cues):
    for layer in layers[:-1]:
        cues = np.maximum(cues @ layer[:-1] + layer[-1], 0)
    return cues @ layers[-1][:-1] + layers[-1][-1]


@pytest.fixture(scope="module")
def lessons():
    return made_up_lessons(40, np.random.default_rng(99), lambda done: None)


def test_the_shipped_weights_fit_todays_cues(lessons):
    change, expected = pretrained().predict(lessons.cues).swapaxes(0, 1)
    errors = np.abs(change - lessons.changes)
    assert np.nanmean(errors) < 0.85 * np.nanmean(np.abs(lessons.changes))
    assert np.nanmean(errors / expected) == pytest.approx(1, abs=0.15)


def test_the_kernel_agrees_with_plain_matrix_products(lessons):
    cues, sides = lessons.cues.astype(np.float32), np.where(np.arange(CUES) < SIGNED_CUES, -1, 1)
    upright, turned = (outputs_of(pretrained().layers, one)[:, :ANCHORS] for one in (cues, cues * sides))
    np.testing.assert_allclose(pretrained().predict(cues)[:, 0], (upright - turned) / 2, atol=1e-4)


def test_the_gradient_is_that_of_the_absolute_error(lessons):
    cues, layers = lessons.cues[:50].astype(float), [layer.astype(float) for layer in pretrained().layers]
    layers[-1][:-1, ANCHORS:] = 0  # so that the error's size has no say below the last layer
    changes = np.full((len(cues), ANCHORS), 30.0)
    slope = gradients(Perceptron(tuple(layers)), cues, changes, np.ones_like(changes))[0]
    nudge = 1e-7 * np.random.default_rng(0).normal(size=slope.shape)
    before, after = (
        np.abs(outputs_of([first, *layers[1:]], cues)[:, :ANCHORS] - changes).sum() / len(cues)
        for first in (layers[0], layers[0] + nudge)
    )
    assert after - before == pytest.approx((slope * nudge).sum(), rel=1e-2)


def test_cues_ignore_the_unit_and_turn_with_the_series():
    house, origins = made_up_house(np.random.default_rng(5)), np.array([50, 700, 3300])

    def cues(factor):
        series = factor * house.levels[0], factor * house.last_readings[0], house.levels[1], house.outdoor
        return surveyed(series, origins, 0 * origins, abs(factor))[0]

    np.testing.assert_allclose(cues(-8), cues(1) * np.where(np.arange(CUES) < SIGNED_CUES, -1, 1), atol=1e-4)


def test_the_autoregression_continues_a_cycle():
    wave = np.sin(np.arange(-300, 13) * 2 * np.pi / 7.3).astype(np.float32)
    changes, _ = continue_steps(wave[300::-1], 0.5, 256, 14)
    assert 0.5 * changes[:6] == pytest.approx(wave[301:307] - wave[300], abs=0.25)


def test_training_sees_the_cues_that_the_stage_sees():
    class Spy(Perceptron):
        def predict(self, cues):
            live.update(row.tobytes() for row in cues.astype(np.float16))
            return super().predict(cues)

    live, dataset = set(), dataset_of(house_frames(12 * DAY))
    card = train(dataset, "tuned", tiny("tuned", most_steps=1)).card
    stage = Forecast(dataset.names, Shelf({"spy": Ready(card, Spy(pretrained().layers))}, "spy"))
    stage.process(dataset.log)
    series = list(own_lessons(dataset, np.random.default_rng(0)))
    taught = {row.tobytes() for one in series for row in (*one.learnt.cues, *one.held.cues)}
    assert len(taught) > 20 * DAY
    assert taught <= live


def test_it_learns_what_no_made_up_house_does_and_repeats_with_its_seed():
    """Each step follows the one 16 windows earlier, which is beyond the autoregressions."""
    steps = np.random.default_rng(0).normal(0, 0.1, 12 * DAY)
    for at in range(16, len(steps)):
        steps[at] -= 0.9 * steps[at - 16]
    dataset = dataset_of(frames_of({"temperature_c": 20 + steps.cumsum()}))
    first, again = (train(dataset, "tuned", tiny("tuned", most_steps=600), Run(seed=1)) for _ in range(2))
    assert first.files == again.files
    [series] = own_lessons(dataset, np.random.default_rng(0))
    tuned, shipped = (
        np.nanmean(np.abs(network.predict(series.held.cues)[:, 0, :2] - series.held.changes[:, :2]))
        for network in (Perceptron.from_bytes(first.files[WEIGHTS]), pretrained())
    )
    assert tuned < 0.95 * shipped


def test_training_that_only_harms_keeps_the_shipped_weights(dataset):
    model = train(dataset, "tuned", tiny("tuned", learning_rate=1))
    assert model.files[WEIGHTS] == pretrained().to_bytes()

"""Trained models in the stage: who serves, what they are shown, and when they lose their place."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from barncast.farms.config import Assignment, Farm, FarmChange, House
from barncast.farms.species import Mode
from barncast.forecast.perceptron import Perceptron, pretrained
from barncast.forecast.shelf import Ready, Shelf, Unusable
from barncast.forecast.stage import Forecast
from barncast.forecast.trajectory import HORIZONS_MIN, MODEL, Standing
from barncast.models.card import Card, DataRange
from barncast.quantities import TEMPERATURE
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.times import STEP_MS
from barncast.training.dataset import Dataset
from forecast_houses import (
    DAY,
    FIRST_WINDOW,
    HOUR,
    P50,
    Frame,
    block_of,
    coverage,
    error_over_persistence,
    frames_of,
)
from staging import restored, save

WALK = 20 + np.random.default_rng(0).normal(0, 0.1, 8 * DAY).cumsum()
FRAMES = frames_of({"temperature_c": WALK[: 7 * DAY]})


@dataclass
class Seer:
    """A network that knows `WALK`'s future, give or take `error`."""

    error: float = 0.0
    horizons_min: tuple[int, ...] = HORIZONS_MIN
    inputs: tuple[str, ...] = ("temperature_c",)
    targets: tuple[str, ...] = ("temperature_c",)
    context_windows: int = 40
    shown: list = field(default_factory=list)

    def predict(self, histories):
        self.shown.append(histories)
        windows = histories.origin_ms // STEP_MS - FIRST_WINDOW
        median = WALK[windows[:, None] + np.array(self.horizons_min) // 5] + self.error
        return (median[:, None] + np.array([-0.1, 0, 0.1])[:, None])[:, None].astype(np.float32)


def ready(engine):
    card = Card(
        kind="test",
        family="tuned" if isinstance(engine, Perceptron) else "network",
        inputs=("temperature_c",),
        targets=("temperature_c",),
        context_windows=1,
        horizons_min=(5,),
        data=DataRange(from_ms=0, to_ms=0, houses=(), windows=0),
    )
    return Ready(card, engine)


def shelf_of(engine, name="v1"):
    return Shelf({name: engine if isinstance(engine, Unusable) else ready(engine)}, name)


def issue(stage, frames):
    [forecasts] = stage.process([block_of(frames, stage.names)])[Topic.FORECASTS]
    return forecasts


def served_by(engine, frames=FRAMES):
    return issue(Forecast(Names(), engine and shelf_of(engine)), frames)


@pytest.fixture(scope="module")
def built_in():
    return served_by(None)


@pytest.mark.parametrize("minutes", [5, 10, 60, 120, 360])
def test_a_better_model_gains_the_say_and_the_band_follows(minutes):
    forecasts = served_by(Seer(error=0.01))
    assert set(forecasts.model) == {"v1"}
    assert error_over_persistence(forecasts.bands, WALK[: 7 * DAY], minutes, start=5 * DAY) < 0.25
    assert (np.diff(forecasts.bands, axis=1) >= 0).all()


def test_horizons_beyond_a_models_own_stay_the_built_in_forecasters(built_in):
    bands, hour = served_by(Seer(horizons_min=(5, 15, 30))).bands, HORIZONS_MIN.index(60)
    assert (bands[:, :, hour:] == built_in.bands[:, :, hour:]).all()
    assert error_over_persistence(bands, WALK[: 7 * DAY], 30, start=5 * DAY) < 0.25


def test_a_worse_model_loses_its_place_within_hours_and_can_earn_it_back(built_in):
    seer = Seer(error=5)
    stage = Forecast(Names(), shelf_of(seer))
    bad = issue(stage, FRAMES[:DAY])
    [lost] = bad.review.fallbacks
    assert (lost.model, lost.standing) == ("v1", Standing.WORSE)
    assert set(bad.model[3 * HOUR :]) == {MODEL}
    assert bad.bands[3 * HOUR :, P50] == pytest.approx(built_in.bands[3 * HOUR : DAY, P50], abs=0.2)
    seer.error = 0
    assert issue(stage, FRAMES[DAY:]).model[-1] == "v1"


def test_a_model_that_is_as_good_keeps_its_place():
    assert set(served_by(pretrained()).model) == {"v1"}


class Raising(Seer):
    def predict(self, histories):
        raise RuntimeError("out of memory")


@pytest.mark.parametrize(
    ("engine", "standing", "cause"),
    [
        (Unusable("it is damaged"), Standing.UNUSABLE, "it is damaged"),
        (Raising(), Standing.UNUSABLE, "out of memory"),
        (Seer(error=np.nan), Standing.LACKS_INPUT, "no forecast"),
        (Seer(error=1e30), Standing.LACKS_INPUT, "no forecast"),
    ],
)
def test_a_broken_model_changes_no_forecast_and_is_reported_once(engine, standing, cause, built_in):
    stage = Forecast(Names(), shelf_of(engine))
    first, second = issue(stage, FRAMES[:HOUR]), issue(stage, FRAMES[HOUR:DAY])
    [lost] = first.review.fallbacks
    assert (lost.standing, len(lost.series), second.review.fallbacks) == (standing, 1, [])
    assert cause in lost.cause
    assert {*first.model, *second.model} == {MODEL}
    assert (second.bands == built_in.bands[HOUR:DAY]).all()


@pytest.mark.parametrize("name", ["v2", "v1"])
def test_a_new_model_gets_a_fresh_trial_even_under_the_old_name(name):
    stage = Forecast(Names(), shelf_of(Seer(error=5)))
    assert issue(stage, FRAMES[:DAY]).model[-1] == MODEL
    card = ready(seer := Seer()).card.model_copy(update={"parameters": 2})
    stage.shelf = Shelf({name: Ready(card, seer)}, name)
    assert set(issue(stage, FRAMES[DAY : 3 * DAY]).model) == {name}


def change_of(version, *assignments):
    houses = [House(id=name, species=kind) for name, kind in (("h1", "pig"), ("h2", "pig"), ("h3", "duck"))]
    return FarmChange(version=version, farm=Farm(id="north", house=houses), assignments=assignments)


def test_the_narrowest_assignment_serves_and_outlives_a_restart():
    shelf = Shelf({f"v{number}": ready(Seer()) for number in range(1, 5)}, "v4")
    houses = [("north", "h1"), ("north", "h2"), ("north", "h3"), ("south", "h1")]

    def models_at(window):
        values = {"temperature_c": (20, 20), "humidity_pct": (50, 50)}
        names = issue(stage, [Frame(window, values, house) for house in houses]).model
        assert set(names[::2]) == {MODEL}  # humidity is no target
        return list(names[1::2])

    stage, store = Forecast(Names(), shelf), {}
    assert models_at(0) == ["v4"] * 4
    own, of_pigs = Assignment(house="h1", models=("v3", "v1")), Assignment(species="pig", models=("v2",))
    stage.process([change_of(2, own, of_pigs, Assignment(models=("v3",))), change_of(1)])
    assert models_at(1) == ["v1", "v2", "v3", "v4"]
    save(stage, store)
    stage = restored(lambda names: Forecast(names, shelf), store, np.random.default_rng(0))
    assert models_at(2) == ["v1", "v2", "v3", "v4"]
    stage.process(
        [change_of(3, Assignment(house="h1", models=(MODEL,)), Assignment(house="h2", models=("v9",)))]
    )
    assert models_at(3) == [MODEL, MODEL, "v4", "v4"]


def test_all_houses_go_through_a_network_in_one_batch():
    seer = Seer()
    served_by(seer, [Frame(0, {"temperature_c": (20, 20)}, ("north", f"h{house}")) for house in range(300)])
    assert [len(histories.values) for histories in seer.shown] == [300]


def rough_frames():
    """Gaps, a controller's state, a weather station that comes and goes, and a new batch."""
    rng, series = np.random.default_rng(1), {"temperature_c": WALK[:DAY], "fans_running": np.arange(DAY) % 5}
    return [
        replace(
            frame,
            outdoor_c=np.nan if 40 < frame.window < 180 and rng.random() < 0.6 else rng.normal(10),
            age_days=30 if frame.window < 200 else 1,
        )
        for frame in frames_of(series, mode=Mode.STOCKED)
        if rng.random() < 0.8 and not 100 < frame.window < 130
    ]


def test_a_network_is_shown_live_what_a_backtest_shows_it():
    seer = Seer(inputs=("temperature_c", "fans_running", "outdoor_temperature_c", "age_days", "co2_ppm"))
    stage = Forecast(Names(), shelf_of(seer))
    issue(stage, rough_frames())
    lines = Dataset(stage.names, [block_of(rough_frames(), stage.names)]).timelines
    [live] = seer.shown
    backtest = lines.histories(lines.time_ms.searchsorted(live.origin_ms), seer.inputs, seer.context_windows)
    np.testing.assert_array_equal(live.values, backtest.values)


@settings(max_examples=8)
@given(st.sets(st.integers(1, 180), min_size=1, max_size=8), st.booleans())
def test_cuts_and_restores_change_nothing_with_a_model(cuts, is_tuned):
    other_weights = Perceptron(tuple(layer * np.float32(1.1) for layer in pretrained().layers))
    shelf = shelf_of(other_weights if is_tuned else Seer(error=0.5, inputs=("temperature_c", "fans_running")))
    frames, stage, store, parts = rough_frames(), Forecast(Names(), shelf), {}, []
    for start, end in pairwise([0, *sorted(cuts), len(frames)]):
        parts.append(issue(stage, frames[start:end]))
        save(stage, store)
        stage = restored(lambda names: Forecast(names, shelf), store, np.random.default_rng(end))
    whole = issue(Forecast(Names(), shelf), frames)
    assert (np.concatenate([part.bands for part in parts]) == whole.bands).all()
    assert [name for part in parts for name in part.model] == list(whole.model)


def test_live_error_and_coverage_are_those_of_the_issued_forecasts(built_in):
    [(count, inside, error), of_trained] = built_in.review.checks[TEMPERATURE, 0].tolist()
    errors = np.abs(built_in.bands[:-1, P50, 0] - WALK[1 : 7 * DAY])
    assert (count, of_trained[0]) == (pytest.approx(DAY, abs=1), 0)
    assert error / count == pytest.approx(errors.mean(), rel=0.1)
    assert inside / count == pytest.approx(coverage(built_in.bands, WALK[: 7 * DAY], 5), abs=0.05)


def test_a_models_own_training_data_does_not_narrow_its_later_bands():
    seer, until = Seer(error=0.001), 5 * DAY
    data = DataRange(from_ms=0, to_ms=(FIRST_WINDOW + until) * STEP_MS, houses=(), windows=until)
    shelf = Shelf({"v1": Ready(ready(seer).card.model_copy(update={"data": data}), seer)}, "v1")
    seen, unseen, built_in = Forecast(Names(), shelf), Forecast(Names(), shelf_of(seer)), Forecast(Names())
    assert set(issue(seen, FRAMES[:until]).model) == {"v1"}
    for stage in (unseen, built_in):
        issue(stage, FRAMES[:until])
    seen.shelf = unseen.shelf = Shelf()
    after_seen, after_unseen, plain = (
        issue(stage, FRAMES[until:]).bands[0] for stage in (seen, unseen, built_in)
    )
    assert (after_seen == plain).all()
    assert np.ptp(after_unseen[:, 0]) < 0.8 * np.ptp(plain[:, 0])

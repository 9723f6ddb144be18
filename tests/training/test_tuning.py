import json
import math
from itertools import islice

import numpy as np
import optuna
import pandas as pd
import pytest
from typer.testing import CliRunner

from air_places import hourly_air
from barncast.errors import InputError
from barncast.models.store import ModelStore
from barncast.training.kinds import TRAINABLE
from barncast.training.train import changed
from barncast.training.tuning.searchers import SEARCHERS, Plan, Tried, pelicans
from barncast.training.tuning.space import Range, space_of
from barncast.training.tuning.study import Tuner
from barncast_services.cli import app

SPACE = (Range("x", 0, 1), Range("y", 0, 1))


def bowl(values):
    return math.hypot(values["x"] - 0.7, values["y"] - 0.4)


def test_the_flocks_beat_chance_on_the_same_budget():
    tuner, bests = Tuner(bowl, SPACE, Plan(trials=80)), {}
    for method in SEARCHERS:
        searches = [list(tuner.search(method, seed)) for seed in range(9)]
        assert {len(trials) for trials in searches} == {80}
        bests[method] = np.median([min(trial.loss for trial in trials) for trials in searches])
    assert max(bests["poa"], bests["pso"]) < 0.7 * bests["random"]


@pytest.mark.parametrize("radius", [0, 0.2, 2])
def test_a_pelican_flees_worse_prey_and_then_ranges_by_its_radius(radius):
    search, own = pelicans(200, Plan(trials=7, population=1, radius=radius), 0), np.full(200, 0.25)
    next(search)
    search.send(Tried(own, 1))
    fled = search.send(Tried(own - 0.1, 2))
    assert ((fled >= 0.25) & (fled <= 0.35)).all()
    first = search.send(Tried(fled, 3))  # which is worse, so it stays
    search.send(Tried(first, 3))
    second = search.send(Tried(search.send(Tried(own, 2)), 3))
    assert [(one - own).max() for one in (first, second)] == pytest.approx([radius / 4, radius / 8], rel=0.05)


@pytest.mark.parametrize("method", SEARCHERS)
def test_a_resumed_search_repeats_no_training_and_ends_the_same(method):
    asked, storage = [], optuna.storages.InMemoryStorage()

    def objective(values):
        asked.append(tuple(values.values()))
        if values["x"] < 0.3:
            raise InputError("x is too small")
        return bowl(values) if values["y"] < 0.8 else math.nan

    list(islice(Tuner(objective, SPACE, Plan(), storage).search(method, 1), 11))
    resumed = list(Tuner(objective, SPACE, Plan(), storage).search(method, 1))
    assert len(asked) == len(set(asked))
    assert resumed == list(Tuner(objective, SPACE, Plan()).search(method, 1))
    assert {trial.cause for trial in resumed} > {""}


@pytest.mark.parametrize("kind", TRAINABLE)
def test_every_kind_takes_every_point_of_its_usual_ranges(kind):
    settings = TRAINABLE[kind].settings
    space = space_of(settings)
    points = {changed(settings, {one.name: one.at(share) for one in space}) for share in (0, 0.5, 1)}
    assert (len(space), len(points)) == (2, 3)


def test_ranges_follow_the_settings_rules():
    settings = TRAINABLE["se-tcn-transformer"].settings
    steps, rate = space_of(settings, ["step_min=5:30", "learning_rate=0.0001:0.01"])
    assert (steps.at(0.45), rate.at(0.5)) == (15, 0.001)
    for text in ("filters=9:3", "filters=9", "filters=0:9", "tcn=false:true", "nothing=1:2"):
        with pytest.raises(InputError, match=text.partition("=")[0]):
            space_of(settings, [text])


def test_the_command_resumes_reports_and_feeds_train(tmp_path, page):
    def barncast(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output

    hourly_air(80).assign(house="h1").to_csv(file := tmp_path / "air.csv")
    out = tmp_path / "what? #1"
    tune = (
        "tune",
        file,
        "--out",
        out,
        "--model",
        "next-day-aqi-cnn-lstm",
        "--set",
        "epochs=2",
        "--population",
        2,
    )
    barncast(*tune, "--trials", 2)
    before = pd.read_csv(out / "trials.csv")
    assert "12 trials" in barncast(*tune, "--trials", 4)
    trials = pd.read_csv(out / "trials.csv")
    assert trials[:6].equals(before)
    with pytest.raises(InputError, match="differs in its radius"):
        barncast(*tune, "--radius", 2)

    barncast("train", file, "--from-tune", out, "--out", tmp_path / "models")
    card, best = (
        ModelStore(tmp_path / "models").load("v1-next-day-aqi-cnn-lstm").card,
        trials.loc[trials["loss"].idxmin()],
    )
    assert card.settings["learning_rate"] == best["learning_rate"]
    assert card.settings["epochs"] == json.loads((out / "best.json").read_text())["settings"]["epochs"] == 2
    assert card.backtest[0].mae / card.backtest[0].persistence_mae == pytest.approx(best["loss"], rel=1e-4)

    page.goto((out / "report.html").as_uri())
    assert page.locator("#convergence .legendtext").all_text_contents() == ["poa", "pso", "random"]
    assert (page.locator("#map .point").count(), page.locator("#map .hm image").count()) == (12, 1)

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from air_places import SETTINGS, ZONE, dataset_of_air, hourly_air
from barncast.air.next_day.forecaster import NextDayForecaster
from barncast.air.next_day.hours import HOURS, VARIABLES
from barncast.air.next_day.inputs import DAILY
from barncast.air.next_day.methods import METHODS
from barncast.errors import InputError
from barncast.farms.config import Farm, FarmChange
from barncast.forecast.shelf import Shelf
from barncast.forecast.stage import Forecast
from barncast.models.card import Model
from barncast.models.store import ModelStore
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.training.next_day.cases import Hourly, cases_of, histories
from barncast.training.next_day.kinds import NextDaySettings
from barncast.training.next_day.paper import importances
from barncast.training.next_day.trainer import band_of, errors, fit, forecasts_of, misses
from barncast.training.train import train
from barncast.wire.codec import decode
from barncast.wire.feeds import FeedReader
from barncast.wire.topics import messages
from barncast_services.replay.driver import Replay
from barncast_services.serving import ModelSupply
from forecast_houses import Frame, block_of
from staging import restored, save

SMALL = NextDaySettings(trees=120, epochs=8)


@pytest.fixture(scope="module")
def dataset():
    return dataset_of_air({"h1": hourly_air(130), "": hourly_air(130, seed=1)})


@pytest.fixture(scope="module")
def cases(dataset):
    places, standard = histories(dataset)
    return cases_of(list(places.values()), standard)


@pytest.fixture(scope="module")
def model(dataset):
    return train(dataset, "next-day-aqi", SMALL)


def hours_before(place, origin):
    return pd.DataFrame(place.means, place.hours).reindex(range(origin - HOURS, origin)).to_numpy()[None]


def issued(stage, batch):
    """The next day's forecasts as the topic has them: (house, origin, trajectory)."""
    forecasts = stage.process(batch)[Topic.FORECASTS]
    return [
        (record["house"], record["origin_ms"], trajectory)
        for _, record in (decode(one.value) for one in messages(Topic.FORECASTS, forecasts, stage.names))
        for trajectory in record["trajectories"]
        if trajectory["quantity"] == "next_day_aqi"
    ]


def test_the_best_method_is_kept_and_beats_persistence(model):
    (score,), (_, *rows, _) = model.card.backtest, model.card.notes
    maes = {row.split()[0]: float(row.split()[1]) for row in rows}
    assert tuple(maes) == METHODS
    assert NextDayForecaster(model).recipe.method == min(maes, key=maes.get)
    assert score.mae < 0.9 * score.persistence_mae


@pytest.mark.parametrize("method", METHODS)
def test_a_stored_model_forecasts_what_the_fitted_one_does(dataset, cases, model, method):
    (fitted,) = fit([method], cases, SMALL, 0)
    recipe = NextDayForecaster(model).recipe.model_copy(update={"method": method})
    stored = NextDayForecaster(
        Model(model.card, fitted.files() | {"recipe.json": recipe.model_dump_json().encode()})
    )
    place = histories(dataset)[0]["north/h1"]
    own = cases_of([place], cases.standard).midnights
    bands = stored.predict(
        np.concatenate([hours_before(place, at) for at in own.origin_hours]), own.origin_hours
    )
    assert bands[:, 1] == pytest.approx(forecasts_of(fitted, own), abs=1)
    assert (np.diff(bands) >= 0).all()
    assert errors(bands[:, 1], own.aqi).r2 > (0 if method == "persistence" else 0.2)


def test_the_days_that_score_the_band_do_not_widen_it():
    air = hourly_air(75)
    wild = np.repeat(np.resize([0.5, 2, 1, 4, 0.25], 15), 24)
    air.loc[air.index[-len(wild) :], air.filter(like="ugm3").columns] *= wild[:, None]
    dataset, settings = dataset_of_air({"h1": air}), NextDaySettings(methods=["persistence"])
    places, standard = histories(dataset)
    past, held_back = cases_of(list(places.values()), standard).split()
    low, high = band_of("persistence", past, settings, 0)
    missed = misses(held_back.inputs.today, held_back.aqi)
    (score,) = train(dataset, "next-day-aqi", settings).card.backtest
    assert score.coverage == np.mean((low <= missed) & (missed <= high)) < 0.5


def test_shap_finds_what_matters(cases):
    assert DAILY[importances(cases.midnights).argmax()] in ("pm25_ugm3", "aqi")


def test_a_split_leaves_a_day_between_and_the_future_changes_no_input():
    means = np.random.default_rng(0).uniform(1, 200, (30 * 24, len(VARIABLES)))
    other = np.where(np.arange(len(means))[:, None] < 20 * 24, means, 2 * means)
    one, two = (cases_of([Hourly(np.arange(len(means)), own)], "hj633-2012") for own in (means, other))
    known = one.origin_hours <= 20 * 24
    assert np.array_equal(one.inputs.features[known], two.inputs.features[known], equal_nan=True)
    past, test = one.split(20 * 24)
    assert (past.origin_hours.max(), test.origin_hours.min()) == (19 * 24, 21 * 24)
    assert np.array_equal(past.aqi, two.split(20 * 24)[0].aqi)


def test_the_stage_serves_at_local_midnight_what_training_would_forecast(model):
    later = dataset_of_air({name: hourly_air(7, 5, "2025-10-22") for name in ("h1", "", "untrained")})
    forecaster, places = NextDayForecaster(model), histories(later)[0]
    found = issued(Forecast(later.names, Shelf(next_day=forecaster)), later.log)

    assert sorted(house for house, _, _ in found) == [""] * 6 + ["h1"] * 6  # across a clock change
    for house, origin_ms, trajectory in found:
        local = pd.Timestamp(origin_ms, unit="ms", tz=ZONE).tz_localize(None)
        origin = local.value // (3600 * 10**9)
        expected = forecaster.predict(hours_before(places[f"north/{house}"], origin), np.array([origin]))[0]
        assert (f"{local:%H:%M}", trajectory["model"]) == ("00:05", "next-day-aqi")
        assert [set(trajectory[name]) for name in ("p10", "p50", "p90")] == [{one} for one in expected]


def test_the_window_that_ends_the_day_brings_the_forecast_unless_it_would_be_unfounded(model):
    def origins(shelf, standard="hj633-2026", every=1):
        frames = [Frame(at, {"pm25_ugm3": (40, 40)}) for at in range(-4, 290, every)]
        stage, farm = Forecast(Names(), shelf), Farm(id="north", aqi_standard=standard)
        found = issued(stage, [FarmChange(version=1, farm=farm), block_of(frames, stage.names)])
        return [origin_ms % (24 * 3600_000) for _, origin_ms, _ in found]

    shelf = Shelf(next_day=NextDayForecaster(model))
    assert origins(shelf) == [0]
    assert origins(Shelf()) == origins(shelf, "epa-2024") == origins(shelf, every=24) == []


def test_cuts_and_restores_change_nothing(model):
    later = dataset_of_air({name: hourly_air(4, 6).drop(hourly_air(4).index[30:40]) for name in ("h1", "")})
    log = [one.value for one in messages(Topic.DERIVED, later.log, later.names)]
    shelf, random = Shelf(next_day=NextDayForecaster(model)), np.random.default_rng(0)

    def run(cuts):
        stage, store, found = Forecast(Names()), {}, []
        for piece in np.split(np.arange(len(log)), cuts):
            reader, stage.shelf = FeedReader(Topic.DERIVED, stage.names), shelf
            for at in piece:
                reader.add(log[at])
            found += issued(stage, reader.take())
            save(stage, store)
            stage = restored(Forecast, store, random)
        return found, {key: saved for key, saved in store.items() if key[0].startswith("air")}

    whole = run([])
    assert len(whole[0]) == 4  # the day with ten hours missing has no index to start from
    assert run(sorted(random.integers(0, len(log), 12))) == whole


def test_it_serves_beside_a_climate_model_and_a_damaged_one_is_left_out(model, tmp_path):
    store = ModelStore(tmp_path / "models")
    store.save(replace(model, card=model.card.model_copy(update={"kind": "tuned"})))
    store.save(model)
    ModelSupply(store.path).stock(stage := Forecast(Names()), [])
    assert (stage.shelf.newest, stage.shelf.next_day.name) == ("v1-tuned", "v2-next-day-aqi")

    shutil.rmtree(store.path / "v1-tuned")
    hourly_air(3).assign(farm="north", house="h1").to_csv(file := tmp_path / "air.csv")
    replay = Replay([file], tmp_path / "out", [SETTINGS.farm], horizons_min=[1440], models=store.path)
    assert "v2-next-day-aqi made 2 forecasts of the next day's index." in replay.run()
    rows = pd.read_csv(tmp_path / "out/forecasts.csv").query("quantity == 'next_day_aqi'")
    assert rows["origin"].tolist() == ["2025-01-10T23:05:00Z", "2025-01-11T23:05:00Z"]

    store.save(replace(model, files={"recipe.json": model.files["recipe.json"].replace(b"hj", b"jh")}))
    ModelSupply(store.path).stock(stage, [])
    assert stage.shelf.next_day is None


@pytest.mark.parametrize(
    ("air", "cause"),
    [(hourly_air(20), "19 days have an index"), (hourly_air(2)[["temperature_c"]], "no pollutant")],
)
def test_too_little_is_refused_with_the_cause(air, cause):
    with pytest.raises(InputError, match=cause):
        train(dataset_of_air({"h1": air}), "next-day-aqi")

"""Backtests each method on the newest days, and keeps the best."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics

from barncast.air.next_day.forecaster import Recipe, within_scale
from barncast.air.next_day.hours import HOURS, VARIABLES
from barncast.air.next_day.methods import Method
from barncast.arrays import Floats
from barncast.errors import InputError
from barncast.models.card import NEXT_DAY_AQI, QUANTILES, Card, Model, Score
from barncast.models.recipe import RECIPE
from barncast.models.runtimes import require
from barncast.times import DAY_MS, HOUR_MS, MINUTE_MS, STEP_MS
from barncast.training.dataset import Dataset
from barncast.training.kind import Run
from barncast.training.next_day.cases import Cases, cases_of, histories
from barncast.training.next_day.ensemble import fit_ensemble
from barncast.training.next_day.fitted import Fitted, from_files
from barncast.training.next_day.kinds import NextDaySettings
from barncast.training.next_day.paper import fit_baseline, prepared

LEAST_DAYS = 60
_NETWORK_NEEDS = ("torch", "onnx")


class Errors(NamedTuple):
    mae: float
    rmse: float
    r2: float
    explained_variance: float


def errors(forecasts: Floats, outcomes: Floats) -> Errors:
    measures = (
        *(metrics.mean_absolute_error, metrics.root_mean_squared_error),
        *(metrics.r2_score, metrics.explained_variance_score),
    )
    return Errors(*(float(measure(outcomes, forecasts)) for measure in measures))


def forecasts_of(fitted: Fitted, cases: Cases) -> Floats:
    return within_scale(fitted.predict(cases.inputs), cases.standard)


def fit(methods: Sequence[Method], cases: Cases, settings: NextDaySettings, seed: int) -> Iterator[Fitted]:
    daily = cache(lambda: prepared(cases, settings.variables))
    for method in methods:
        if method == "persistence":
            yield from_files(method, {})
        elif method == "ensemble":
            yield fit_ensemble(cases, settings, seed)
        elif method == "cnn-lstm":
            for package in _NETWORK_NEEDS:
                require(package, "networks", "training a network")
            from barncast.training.next_day.network import fit_network

            yield fit_network(daily(), settings, seed)
        else:
            yield fit_baseline(method, daily())


class Contest(NamedTuple):
    held_back: Cases
    forecasts: dict[Method, Floats]

    @property
    def winner(self) -> Method:
        return min(
            self.forecasts, key=lambda method: np.abs(self.forecasts[method] - self.held_back.aqi).mean()
        )


def misses(forecasts: Floats, outcomes: Floats) -> Floats:
    return np.log1p(outcomes) - np.log1p(forecasts)


def band_of(method: Method, cases: Cases, settings: NextDaySettings, seed: int) -> tuple[float, float]:
    """Each half of the history is forecast from the other. The newest days alone would miss some seasons."""
    hours, found = cases.origin_hours, []
    middle = np.median(cases.midnights.origin_hours)
    halves = cases.of(hours + 24 <= middle), cases.of(hours >= middle + 24)
    for learnt, other in (halves, halves[::-1]):
        (fitted,) = fit([method], learnt, settings, seed)
        found.append(misses(forecasts_of(fitted, other.midnights), other.midnights.aqi))
    low, _, high = np.quantile(np.concatenate(found), QUANTILES)
    return float(low), float(high)


def contest(cases: Cases, settings: NextDaySettings, run: Run) -> Contest:
    if (days := len(np.unique(cases.midnights.origin_hours))) < LEAST_DAYS:
        raise InputError(
            f"there is too little history: {days} days have an index, and one on the day before, and "
            f"{LEAST_DAYS} are needed. A day's index needs a pollutant in 20 of its hours (18 under epa-2024)"
        )
    methods = list(dict.fromkeys(settings.methods))
    if not all(map(find_spec, _NETWORK_NEEDS)):
        methods = [method for method in methods if method != "cnn-lstm"] or methods
    (past, held_back), forecasts = cases.split(), {}
    for method, fitted in zip(methods, fit(methods, past, settings, run.seed), strict=True):
        forecasts[method] = forecasts_of(fitted, held_back)
        run.progress(len(forecasts) / (len(methods) + 1))
    return Contest(held_back, forecasts)


def train_next_day(dataset: Dataset, settings: NextDaySettings, run: Run) -> Model:
    places, standard = histories(dataset)
    cases = cases_of(list(places.values()), standard)
    result = contest(cases, settings, run)
    outcomes, forecasts = result.held_back.aqi, result.forecasts[result.winner]
    # The band that is scored must not have seen the days that it is scored on.
    low, high = band_of(result.winner, cases.split()[0], settings, run.seed)
    missed = misses(forecasts, outcomes)
    (final,) = fit([result.winner], cases, settings, run.seed)

    score = Score(
        quantity="next_day_aqi",
        horizon_min=DAY_MS // MINUTE_MS,
        cases=len(outcomes),
        mae=errors(forecasts, outcomes).mae,
        persistence_mae=errors(result.held_back.inputs.today, outcomes).mae,
        coverage=float(np.mean((missed >= low) & (missed <= high))),
    )
    card = Card(
        kind=NEXT_DAY_AQI,
        family="air",
        inputs=VARIABLES,
        targets=(score.quantity,),
        step_min=HOUR_MS // MINUTE_MS,
        context_windows=HOURS * HOUR_MS // STEP_MS,
        horizons_min=(score.horizon_min,),
        data=dataset.range.model_copy(update={"houses": tuple(places)}),
        parameters=final.parameters,
        backtest=(score,),
        notes=(*table(result.forecasts, outcomes), f"Kept {result.winner}, under {standard}."),
    )
    recipe = Recipe(
        method=result.winner, standard=standard, band=band_of(result.winner, cases, settings, run.seed)
    )
    return Model(card, final.files() | {RECIPE: recipe.model_dump_json().encode()})


def table(forecasts: Mapping[Any, Floats], outcomes: Floats) -> Iterator[str]:
    yield f"{f'On {len(outcomes)} days held back':<26}{'MAE':>7}{'RMSE':>7}{'R²':>7}{'EVS':>7}"
    for method, own in forecasts.items():
        yield "{:<26}{:7.1f}{:7.1f}{:7.2f}{:7.2f}".format(method, *errors(own, outcomes))

"""Trains the shipped network further on a user's houses, for as long as that helps on their newest days."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from barncast.errors import InputError
from barncast.forecast.anchors import ANCHOR_STEPS, ANCHORS_MIN
from barncast.forecast.history import DAY, DAYS_KEPT
from barncast.forecast.perceptron import WEIGHTS, Perceptron, pretrained
from barncast.models.card import Card, Model, Score
from barncast.training.dataset import Dataset
from barncast.training.kind import Run
from barncast.training.tuned.descent import ANCHOR_WEIGHTS, Descent
from barncast.training.tuned.lessons import Lessons, made_up_lessons
from barncast.training.tuned.own_lessons import SeriesLessons, own_lessons

_LEAST_ORIGINS = DAY // 2
_ROUND_STEPS, _PATIENCE_ROUNDS = 500, 5
_MADE_UP_BATCH, _LEAST_OWN_BATCH, _MOST_OWN_BATCH, _ORIGINS_FOR_EACH = 256, 16, 160, 1000
_INDEPENDENT_OUTCOMES = 1500
"""An anchor with fewer outcomes that do not overlap learns that much less from the real houses."""
_AVERAGED_STEPS = 400
_MOST_HELD = 40_000
_HALF_A_BAND = 1.6
"""In expected errors."""
_NO_GAIN = "Training gained nothing on the days that were held back, so this model has the shipped weights."


def tune(dataset: Dataset, steps: int, rate: float, made_up_houses: int, run: Run) -> Model:
    random = np.random.default_rng(run.seed)
    series = list(own_lessons(dataset, random))
    if (
        origins := min(sum(len(one.learnt) for one in series), sum(len(one.held) for one in series))
    ) < _LEAST_ORIGINS:
        raise InputError(
            "there is too little history: training takes more than a day of a sensor whose value changes, "
            f"and found {origins} of the {_LEAST_ORIGINS} five-minute windows that it must hold back"
        )
    made_up = made_up_lessons(made_up_houses, random, lambda done: run.progress(0.1 + 0.4 * done))
    school, examiner = _School(made_up, rate, random), _Examiner(series, random)

    learnt = _Pool([one.learnt for one in series])
    best, least_error, rounds_since, best_steps = pretrained(), examiner.error(pretrained()), 0, 0
    for done in range(0, steps, _ROUND_STEPS):
        network = school.teach(learnt, min(_ROUND_STEPS, steps - done))
        run.progress(0.5 + 0.45 * done / steps)
        if (error := examiner.error(network)) < least_error:
            best, least_error, rounds_since, best_steps = network, error, 0, done + _ROUND_STEPS
        elif (rounds_since := rounds_since + 1) == _PATIENCE_ROUNDS:
            break

    scores = tuple(_scores(best, series))
    if best_steps:  # the newest days say most about the next ones
        school.start_from(best)
        best = school.teach(
            _Pool([Lessons.joined([one.learnt, one.held]) for one in series]), min(best_steps, steps) // 3
        )
    run.progress(1)
    card = Card(
        kind="tuned",
        family="tuned",
        inputs=("the series itself", "its partner", "outdoor_temperature_c"),
        targets=tuple(dict.fromkeys(one.quantity for one in series)),
        context_windows=DAYS_KEPT * DAY,
        horizons_min=ANCHORS_MIN,
        data=dataset.range,
        parameters=best.parameters,
        backtest=scores,
        notes=() if best_steps else (_NO_GAIN,),
    )
    return Model(card, {WEIGHTS: best.to_bytes()})


class _Pool:
    """Real lessons. A short series is drawn more often than its length alone would have it."""

    def __init__(self, series: Sequence[Lessons]) -> None:
        self._lessons = Lessons.joined(series)
        self._lessons.weights[:] *= np.minimum(len(self._lessons) / ANCHOR_STEPS / _INDEPENDENT_OUTCOMES, 1)
        lengths = np.array([len(one) for one in series])
        self._chances = (np.repeat(lengths, lengths) ** -0.5).cumsum()
        self._batch = min(max(len(self._lessons) // _ORIGINS_FOR_EACH, _LEAST_OWN_BATCH), _MOST_OWN_BATCH)

    def draw(self, random: np.random.Generator) -> Lessons:
        return self._lessons.take(
            self._chances.searchsorted(random.uniform(0, self._chances[-1], self._batch))
        )


class _School:
    def __init__(self, made_up: Lessons, rate: float, random: np.random.Generator) -> None:
        self._made_up, self._rate, self._random = made_up, rate, random
        self.start_from(pretrained())

    def start_from(self, network: Perceptron) -> None:
        self._descent, self._means = Descent(network), [layer.copy() for layer in network.layers]

    def teach(self, pool: _Pool, steps: int) -> Perceptron:
        """Gives a running mean of the weights. It is as calm as a falling rate, and can stop at any step."""
        for _ in range(steps):
            rehearsed = self._made_up.take(self._random.integers(len(self._made_up), size=_MADE_UP_BATCH))
            self._descent.step(Lessons.joined([rehearsed, pool.draw(self._random)]), self._rate)
            for mean, layer in zip(self._means, self._descent.network.layers, strict=True):
                mean += (layer - mean) / _AVERAGED_STEPS
        return Perceptron(tuple(mean.copy() for mean in self._means))


class _Examiner:
    def __init__(self, series: Sequence[SeriesLessons], random: np.random.Generator) -> None:
        held = Lessons.joined([one.held for one in series])
        self._held = held.take(random.permutation(len(held))[:_MOST_HELD])

    def error(self, network: Perceptron) -> float:
        errors = np.abs(network.predict(self._held.cues)[:, 0] - self._held.changes)
        return float(np.nansum(errors * self._held.weights * ANCHOR_WEIGHTS, dtype=float))


def _scores(network: Perceptron, series: Sequence[SeriesLessons]) -> Iterator[Score]:
    """Of the network alone, before it learnt from the held days too."""
    by_quantity = defaultdict(list)
    for one in series:
        change, expected = network.predict(one.held.cues).swapaxes(0, 1)
        by_quantity[one.quantity].append(
            np.abs([change - one.held.changes, one.held.changes, expected]) * one.held_units
        )
    for quantity, parts in by_quantity.items():
        for minutes, sizes in zip(ANCHORS_MIN, np.concatenate(parts, axis=1).transpose(2, 0, 1), strict=True):
            error, change, expected = sizes[:, ~np.isnan(sizes[0])]
            if len(error):
                yield Score(
                    quantity=quantity,
                    horizon_min=minutes,
                    cases=len(error),
                    mae=error.mean(),
                    persistence_mae=change.mean(),
                    coverage=(error <= _HALF_A_BAND * expected).mean(),
                )

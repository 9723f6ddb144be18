"""Runs searches, and keeps each finished trial in an Optuna storage."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import geometric_mean
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import optuna
from optuna.distributions import FloatDistribution
from optuna.trial import TrialState, create_trial

from barncast.errors import InputError
from barncast.models.card import Card
from barncast.training.tuning.searchers import SEARCHERS, Plan, Tried
from barncast.training.tuning.space import Range

Values: TypeAlias = dict[str, float]

optuna.logging.set_verbosity(optuna.logging.ERROR)


class Trial(NamedTuple):
    method: str
    seed: int
    point: list[float]
    values: Values
    loss: float
    """Infinite if it failed."""
    cause: str = ""


def loss_of(card: Card) -> float:
    """MAE over persistence's on the origins that training held back, across quantities and horizons."""
    ratios = [max(one.mae / one.persistence_mae, 1e-9) for one in card.backtest if one.persistence_mae > 0]
    if not ratios:
        raise InputError("the data gives nothing to score: no held-back value changed")
    return geometric_mean(ratios)


class Tuner:
    def __init__(
        self,
        objective: Callable[[Values], float],
        space: Sequence[Range],
        plan: Plan,
        storage: optuna.storages.BaseStorage | None = None,
    ) -> None:
        self._objective, self._space, self._plan = objective, space, plan
        self._storage = storage or optuna.storages.InMemoryStorage()
        self._outcomes: dict[tuple[float, ...], tuple[float, str]] = {}
        """Searches meet at their start and at the bounds, and the same settings train the same model."""

    def untuned(self, task: dict[str, Any]) -> float:
        """The loss of the settings as given. Raises InputError if the storage holds another task."""
        study = self._study("untuned")
        if study.trials:
            stored = study.trials[0].user_attrs
            if differing := [key for key in task if stored.get(key) != task[key]]:
                raise OtherTaskError(" and ".join(differing))
        else:
            if not math.isfinite(loss := self._objective({})):
                raise InputError("the settings as given train a model with no finite error; change them")
            study.add_trial(create_trial(value=loss, user_attrs=task))
        return study.best_value

    def search(self, method: str, seed: int) -> Iterator[Trial]:
        """Every trial of the plan: first those that are stored, then new ones."""
        study, search = self._study(f"{method}-{seed}"), SEARCHERS[method](len(self._space), self._plan, seed)
        stored, tried = study.trials, None
        for number in range(self._plan.trials):
            point = (search.send(tried) if tried else next(search)).tolist()
            if number < len(stored):
                old = stored[number]
                point, cause = old.user_attrs["point"], old.user_attrs["cause"]
                trial = Trial(
                    method, seed, point, self._at(point), math.inf if cause else old.values[0], cause
                )
            else:
                trial = Trial(method, seed, point, self._at(point), *self._outcome(self._at(point)))
                study.add_trial(self._as_stored(trial))
            self._outcomes[tuple(trial.values.values())] = trial.loss, trial.cause
            tried = Tried(np.array(point), trial.loss)
            yield trial

    def _study(self, name: str) -> optuna.Study:
        return optuna.create_study(storage=self._storage, study_name=name, load_if_exists=True)

    def _at(self, point: list[float]) -> Values:
        return {axis.name: axis.at(share) for axis, share in zip(self._space, point, strict=True)}

    def _outcome(self, values: Values) -> tuple[float, str]:
        if known := self._outcomes.get(tuple(values.values())):
            return known
        try:
            loss = self._objective(values)
        except InputError as error:
            return math.inf, str(error)
        return (loss, "") if math.isfinite(loss) else (math.inf, "its error is not finite")

    def _as_stored(self, trial: Trial) -> optuna.trial.FrozenTrial:
        return create_trial(
            state=TrialState.FAIL if trial.cause else TrialState.COMPLETE,
            value=None if trial.cause else trial.loss,
            params=trial.values,
            distributions={one.name: FloatDistribution(one.low, one.high, one.is_log) for one in self._space},
            user_attrs={"point": trial.point, "cause": trial.cause},
        )


class OtherTaskError(InputError):
    """The message names what differs."""

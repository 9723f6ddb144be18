"""The ammonia paper's method: XGBoost trained in one house, and boosted further in another.

A table has a time index, the label `nh3_ppm`, and any other columns as inputs. Missing inputs stay missing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import xgboost as xgb

from barncast.ammonia.scores import scores
from barncast.arrays import Floats
from barncast.errors import InputError

LABEL = "nh3_ppm"
STEPS_MIN = (10, 20, 30, 60)
_SETTINGS = {"max_depth": 10, "learning_rate": 0.1, "subsample": 0.8, "nthread": 1}
_TREES = 100
_TRAINING_SHARE = 0.8
_LEAST_ROWS = 25
_MOST_ZEROS = 0.2
_EXPLAINED_ROWS = 300
"""SHAP takes a millisecond for each row of such deep trees."""


@dataclass(frozen=True)
class Study:
    scores: pd.DataFrame
    """A row for each step and model: R², RMSE and MAPE, each with its 95 % interval."""
    shap: pd.DataFrame
    """For each step and input: the mean absolute contribution in ppm, `before` and `after` the transfer."""
    predictions: pd.DataFrame
    """For each step and time of the target's test period: the label, and each model's estimate."""


def fit(table: pd.DataFrame, start: xgb.Booster | None = None, seed: int = 0) -> xgb.Booster:
    """With `start`, this is the transfer: as many trees again, on top of that model's."""
    inputs = list(start.feature_names or ()) if start else [name for name in table if name != LABEL]
    data = xgb.DMatrix(table.reindex(columns=inputs), table[LABEL])
    return xgb.train(_SETTINGS | {"seed": seed}, data, _TREES, xgb_model=start)


def predict(model: xgb.Booster, table: pd.DataFrame) -> Floats:
    return model.predict(xgb.DMatrix(table.reindex(columns=list(model.feature_names or ()))))


def shap(model: xgb.Booster, table: pd.DataFrame) -> pd.DataFrame:
    """Each input's contribution to each estimate, in ppm. With `base`, a row adds up to the estimate."""
    inputs = list(model.feature_names or ())
    values = model.predict(xgb.DMatrix(table.reindex(columns=inputs)), pred_contribs=True)
    return pd.DataFrame(values, table.index, [*inputs, "base"])


def at_step(table: pd.DataFrame, step_min: int) -> pd.DataFrame:
    """The mean over each step that has a label."""
    ends = pd.DatetimeIndex(table.index).ceil(f"{step_min}min")
    return table.groupby(ends).mean().dropna(subset=LABEL)


def study(
    source: pd.DataFrame, target: pd.DataFrame, steps_min: Sequence[int] = STEPS_MIN, seed: int = 0
) -> Study:
    """The paper's experiment. Each house's first 80 % of labels train, and the rest test."""
    source = source.dropna(axis="columns", how="all")
    (source_past, source_test), (past, test) = _split(source, "source"), _split(target, "target")
    if len(source.columns) < 2:
        raise InputError("the source house has no input beside its ammonia")
    # Neighbours share their weather, so the source must not have seen the days that the target is tested on.
    source_past = source_past[(source_past.index < test.index[0]) | (source_past.index > test.index[-1])]
    parts = {
        "source's training": source_past,
        "source's test": source_test,
        "target's training": past,
        "target's test": test,
    }
    results = zip(*(_at_one_step(parts, step_min, seed) for step_min in steps_min), strict=True)
    return Study(*(pd.concat(tables, keys=steps_min, names=["step_min"]).reset_index() for tables in results))


def _split(table: pd.DataFrame, role: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    table = table.sort_index()
    labels = table[LABEL].dropna() if LABEL in table else pd.Series(dtype=float)
    if len(labels) < _LEAST_ROWS:
        raise InputError(
            f"the {role} house has {len(labels)} usable readings of ammonia, and needs {_LEAST_ROWS}"
        )
    if (zeros := (labels <= 0).mean()) > _MOST_ZEROS or labels.nunique() == 1:
        symptom = f"{zeros:.0%} of its readings are 0" if zeros else f"it always reads {labels.iloc[0]:g}"
        raise InputError(f"the {role} house's ammonia probe looks dead: {symptom}")
    is_past = table.index < labels.index[int(len(labels) * _TRAINING_SHARE)]
    return table[is_past], table[~is_past]


def _at_one_step(parts: dict[str, pd.DataFrame], step_min: int, seed: int) -> Iterator[pd.DataFrame]:
    tables = source_past, source_test, past, test = [at_step(table, step_min) for table in parts.values()]
    for name, table in zip(parts, tables, strict=True):
        if len(table) < _LEAST_ROWS * (1 - _TRAINING_SHARE):
            raise InputError(
                f"the {name} period has only {len(table)} steps of {step_min} minutes with a label"
            )
    before = fit(source_past, seed=seed)
    after = fit(past, before, seed)
    models = {"source as it is": before, "target alone": fit(past, seed=seed), "transfer": after}
    estimates = pd.DataFrame({name: predict(model, test) for name, model in models.items()}, test.index)

    found: dict[str, Any] = {"source in its own house": (source_test[LABEL], predict(before, source_test))}
    found |= {name: (test[LABEL], estimates[name]) for name in models}
    yield pd.DataFrame(
        [scores(truth, guess, seed) for truth, guess in found.values()], pd.Index(found, name="model")
    )

    sample = test.iloc[:: -(-len(test) // _EXPLAINED_ROWS)]
    weights = {"before": shap(before, sample).abs().mean(), "after": shap(after, sample).abs().mean()}
    yield pd.DataFrame(weights).drop("base").rename_axis("input")
    yield test[[LABEL]].join(estimates).rename_axis("time")

"""The paper's choice of variables, and its four baselines."""

from typing import NamedTuple

import lightgbm
import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVR

from barncast.air.next_day.hours import DAYS
from barncast.air.next_day.methods import Method, chosen_days, flat
from barncast.arrays import Floats
from barncast.training.next_day.cases import Cases
from barncast.training.next_day.fitted import LIGHTGBM, Fitted, from_files, scaling_of

_NEWEST_DAYS = 5000
"""An SVM's cost grows faster than the square of its cases."""


class Prepared(NamedTuple):
    arrays: dict[str, Floats]
    days: Floats
    targets: Floats


def importances(cases: Cases) -> Floats:
    """For each of `DAILY`: its mean absolute SHAP value in a LightGBM model, in points of the index."""
    points = flat(cases.inputs.days)
    booster = lightgbm.train(LIGHTGBM | {"num_leaves": 8}, lightgbm.Dataset(points, cases.aqi), 50)
    shares = np.asarray(booster.predict(points, pred_contrib=True, num_threads=1))[:, :-1]
    return np.abs(shares.reshape(len(points), DAYS, -1).sum(axis=1)).mean(axis=0)


def prepared(cases: Cases, variables: int) -> Prepared:
    days = cases.midnights
    days = days.of(np.arange(len(days))[-_NEWEST_DAYS:])
    chosen = np.sort(np.argsort(-importances(days), kind="stable")[:variables])
    target = np.array([days.aqi.mean(), days.aqi.std() or 1])
    arrays = scaling_of(days.inputs.days[:, -1, chosen]) | {"chosen": chosen.astype(float), "target": target}
    targets = ((days.aqi - target[0]) / target[1]).astype(np.float32)
    return Prepared(arrays, chosen_days(days.inputs, arrays), targets)


def fit_baseline(method: Method, data: Prepared) -> Fitted:
    """The paper gives no settings, so these are scikit-learn's usual ones."""
    points, arrays = flat(data.days), data.arrays
    if method == "knn":
        return from_files(method, arrays | {"points": points, "outcomes": data.targets})
    if method == "linear":
        line = LinearRegression().fit(points.astype(float), data.targets)
        return from_files(method, arrays | {"weights": line.coef_, "intercept": line.intercept_})
    if method == "svm":
        svm = SVR(gamma="auto").fit(points, data.targets)
        own = {"points": svm.support_vectors_, "weights": svm.dual_coef_[0], "intercept": svm.intercept_}
        return from_files(method, arrays | own)
    booster = lightgbm.train(LIGHTGBM | {"max_depth": 3}, lightgbm.Dataset(points, data.targets), 100)
    return from_files(method, arrays, {"whole": booster.model_to_string()})

"""Boosted trees and a kernel regression on the logarithm of the index. Both aim at its median."""

import lightgbm
import numpy as np

from barncast.air.next_day.methods import PARTS, bumps, scaled, squared_distances
from barncast.arrays import Floats
from barncast.training.next_day.cases import Cases
from barncast.training.next_day.fitted import LIGHTGBM, Fitted, from_files, scaling_of
from barncast.training.next_day.kinds import NextDaySettings

_CENTRES, _REWEIGHTINGS = 600, 3
_LEAST_INDEX, _LEAST_CASES = 5, 200
_TREES = {
    "objective": "huber",
    "alpha": 0.3,
    "learning_rate": 0.05,
    "min_data_in_leaf": 40,
    "feature_fraction": 0.2,
    "extra_trees": True,
    "max_bin": 31,
}


def fit_ensemble(cases: Cases, settings: NextDaySettings, seed: int) -> Fitted:
    features = cases.inputs.features
    arrays = scaling_of(features)
    arrays |= _kernel(scaled(features, arrays).clip(-4, 4), seed)
    basis, trees = bumps(features, arrays), {}
    like_a_day = 1.5 + np.cos(2 * np.pi * cases.origin_hours / 24)
    has_parts = (cases.outcomes >= 0).sum(axis=0).min() >= max(_LEAST_CASES, len(cases) // 2)
    for part, outcomes in zip(PARTS if has_parts else PARTS[:1], cases.outcomes.T, strict=False):
        known = outcomes >= 0
        logs = np.log(outcomes[known].clip(_LEAST_INDEX))
        # The same error in the logarithm costs more points of the index on a bad day.
        weights = like_a_day[known] * (1 if part == "ozone" else np.exp(logs / 2))
        weights /= weights.mean()
        arrays[f"mean_{part}"], changes = logs.mean(keepdims=True), logs - logs.mean()
        arrays[f"weights_{part}"] = _least_deviations(basis[known], changes, weights, settings.penalty)
        trees[part] = lightgbm.train(
            LIGHTGBM | _TREES | {"num_leaves": settings.leaves, "seed": seed},
            lightgbm.Dataset(features[known], changes, weight=weights),
            settings.trees,
        ).model_to_string()
    return from_files("ensemble", arrays, trees)


def _kernel(points: Floats, seed: int) -> dict[str, Floats]:
    """Nyström's approximation of a Gaussian kernel, as wide as the points are spread."""
    centres = np.random.default_rng(seed).permutation(points)[:_CENTRES]
    gamma = np.array([0.5 / max(points.var(axis=0).sum(), 1)], np.float32)
    values, vectors = np.linalg.eigh(np.exp(-squared_distances(centres, centres) * gamma).astype(float))
    whitening = (vectors / np.sqrt(values.clip(1e-4))).astype(np.float32)
    return {"centres": centres, "gamma": gamma, "whitening": whitening}


def _least_deviations(basis: Floats, targets: Floats, weights: Floats, penalty: float) -> Floats:
    """Ridge regression, reweighted towards the least absolute error."""
    current = weights
    for _ in range(_REWEIGHTINGS):
        rooted = basis * np.sqrt(current, dtype=np.float32)[:, None]
        gram = rooted.T @ rooted + penalty * current.mean() * np.eye(basis.shape[1])
        solution = np.linalg.solve(gram, basis.T @ (current * targets).astype(np.float32)).astype(np.float32)
        current = weights / np.maximum(np.abs(targets - basis @ solution), 0.1)
    return solution

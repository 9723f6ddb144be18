"""From a dataset to a trained network."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from barncast.arrays import Floats, Ints
from barncast.errors import InputError
from barncast.models.architectures.build import build
from barncast.models.card import Card, Model, Score
from barncast.models.designs import WINDOW_MIN, AnyDesign
from barncast.models.form import Tensors
from barncast.models.network import NetworkPredictor, form_of
from barncast.models.predictor import Histories
from barncast.models.recipe import Recipe, Scaling
from barncast.models.torch_runtime import EagerNetwork
from barncast.training.dataset import Dataset
from barncast.training.kind import Run
from barncast.training.networks.choice import choose
from barncast.training.networks.export import files_of
from barncast.training.networks.fitting import Lesson, fit
from barncast.training.networks.split import LEAST_WINDOWS, Split, split

_SCALING_ORIGINS, _HELD_ORIGINS = 4000, 400
_HIDDEN_SHARE = 0.1
"""The improved form learns to do without any input, by losing each now and then."""


@dataclass(frozen=True)
class Trained:
    module: nn.Module
    predictor: NetworkPredictor
    scores: tuple[Score, ...]
    example: Tensors


def train_network(dataset: Dataset, design: AnyDesign, run: Run) -> Model:
    trained = fit_network(dataset, design, run)
    predictor = trained.predictor
    card = Card(
        kind=design.architecture,
        family="network",
        inputs=predictor.inputs,
        required=predictor.required,
        targets=predictor.targets,
        step_min=design.step_min,
        context_windows=predictor.context_windows,
        horizons_min=predictor.horizons_min,
        data=dataset.range,
        parameters=predictor.parameters,
        backtest=trained.scores,
    )
    return Model(card, files_of(predictor.recipe, trained.module, trained.example))


def fit_network(dataset: Dataset, design: AnyDesign, run: Run) -> Trained:
    random = np.random.default_rng(run.seed)
    torch.manual_seed(run.seed)
    parts = split(dataset.timelines, design.horizons_min[-1] // WINDOW_MIN)
    recipe = choose(design, parts)
    learnt, held = (_usable(origins, recipe, parts) for origins in (parts.learnt, parts.held))
    held = np.sort(random.permutation(held)[:_HELD_ORIGINS])
    if not design.improved:
        recipe = _scaled(
            recipe, _Lessons(recipe, parts).learnt(random.permutation(learnt)[:_SCALING_ORIGINS], random)
        )

    lessons, module = _Lessons(recipe, parts), build(recipe)
    held_lesson = lessons.held(held)

    def draw() -> Lesson:
        return lessons.learnt(random.choice(learnt, design.batch_size), random)

    fit(module, design, draw, held_lesson, run)

    network = EagerNetwork(module)
    parameters = sum(one.numel() for one in module.parameters() if one.requires_grad)
    predictor = NetworkPredictor(recipe, network, parameters)
    histories = parts.lines.histories(held, recipe.inputs, predictor.context_windows)
    outcomes = parts.lines.outcomes(held, recipe.targets, design.horizons_min)
    bands = predictor.predict(histories)
    if not design.improved:
        residuals = _band(outcomes - bands[:, :, 1])
        recipe = recipe.model_copy(update={"residuals": residuals.tolist()})
        predictor, bands = NetworkPredictor(recipe, network, parameters), bands + residuals
    now = histories.values[:, -1, : len(recipe.targets)]
    return Trained(module, predictor, _scores(recipe, bands, outcomes, now), held_lesson[0])


class _Lessons:
    def __init__(self, recipe: Recipe, parts: Split) -> None:
        self._recipe, self._form, self._parts = recipe, form_of(recipe), parts
        self._asked = recipe.targets, self._form.learnt_horizons_min

    def learnt(self, origins: Ints, random: np.random.Generator) -> Lesson:
        histories = self._histories(origins)
        if self._recipe.design.improved:
            hidden = random.random((len(origins), len(self._recipe.inputs))) < _HIDDEN_SHARE
            histories.values.swapaxes(1, 2)[hidden] = np.nan
        outcomes = self._parts.learnt_outcomes(origins, *self._asked)
        return self._form.lesson(histories.values, histories.origin_ms, outcomes)

    def held(self, origins: Ints) -> Lesson:
        histories, outcomes = self._histories(origins), self._parts.lines.outcomes(origins, *self._asked)
        return self._form.lesson(histories.values, histories.origin_ms, outcomes)

    def _histories(self, origins: Ints) -> Histories:
        return self._parts.lines.histories(origins, self._recipe.inputs, self._form.context_windows)


def _usable(origins: Ints, recipe: Recipe, parts: Split) -> Ints:
    """The origins that have a target, and every input that the form cannot do without."""
    lines, required = parts.lines, form_of(recipe).required
    known = ~np.isnan(lines.levels[origins][:, [lines.column(name) for name in recipe.inputs]])
    usable = origins[known.all(axis=1) if required else known[:, : len(recipe.targets)].any(axis=1)]
    if len(usable) < LEAST_WINDOWS:
        raise InputError(
            f"there is too little history in which one house has all of {', '.join(recipe.inputs)}. "
            "Choose fewer targets and inputs, or the network's -plus form, which takes missing inputs"
        )
    return usable


def _scaled(recipe: Recipe, unscaled: Lesson) -> Recipe:
    def scaling(samples: Floats) -> Scaling:
        samples = samples.reshape(-1, samples.shape[-1]).astype(np.float64)
        if recipe.design.scaling == "min-max":
            offset = np.nanmin(samples, axis=0)
            scale = np.nanmax(samples, axis=0) - offset
        else:
            offset, scale = np.nanmean(samples, axis=0), np.nanstd(samples, axis=0)
        return Scaling(offset=offset.tolist(), scale=np.where(scale > 1e-4, scale, 1).tolist())

    (features,), outcomes = unscaled
    update = {"feature_scaling": scaling(features), "target_scaling": scaling(outcomes.swapaxes(1, 2))}
    return recipe.model_copy(update=update)


def _band(errors: Floats) -> Floats:
    """By target, quantile and horizon. The median stays the network's own forecast."""
    residuals = np.zeros((errors.shape[1], 3, errors.shape[2]), np.float32)
    for target, point in np.ndindex(errors.shape[1:]):
        known = errors[:, target, point][~np.isnan(errors[:, target, point])]
        if len(known):
            low, high = np.quantile(known, (0.1, 0.9))
            residuals[target, :, point] = min(low, 0), 0, max(high, 0)
    return residuals


def _scores(recipe: Recipe, bands: Floats, outcomes: Floats, now: Floats) -> tuple[Score, ...]:
    scores = []
    for target, point in np.ndindex(outcomes.shape[1:]):
        known = ~np.isnan(outcomes[:, target, point] + bands[:, target, 1, point] + now[:, target])
        outcome, (low, median, high) = outcomes[known, target, point], bands[known, target, :, point].T
        if known.any():
            score = Score(
                quantity=recipe.targets[target],
                horizon_min=recipe.design.horizons_min[point],
                cases=len(outcome),
                mae=np.abs(median - outcome).mean(),
                persistence_mae=np.abs(now[known, target] - outcome).mean(),
                coverage=((low <= outcome) & (outcome <= high)).mean(),
            )
            scores.append(score)
    return tuple(scores)

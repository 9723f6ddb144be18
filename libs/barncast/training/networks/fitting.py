"""The training loop that all networks share."""

from collections.abc import Callable
from copy import deepcopy
from math import inf, isfinite
from typing import TypeAlias

import torch
from torch import Tensor, nn

from barncast.arrays import Floats
from barncast.errors import InputError
from barncast.models.card import QUANTILES
from barncast.models.designs import Design
from barncast.models.form import Tensors
from barncast.training.kind import Run

Lesson: TypeAlias = tuple[Tensors, Floats]

_MOST_CHECKS, _LEAST_STEPS_BETWEEN = 40, 50
_LEAST_PULL = 0.005
_HALVINGS = 4
"""The learning rate halves at each quarter of the steps."""
_HOUR_MIN, _LONG_HORIZON_WEIGHT = 60, 0.15
"""The 23 horizons beyond an hour say nearly the same, and would drown the six up to it."""


def fit(module: nn.Module, design: Design, draw: Callable[[], Lesson], held: Lesson, run: Run) -> None:
    """Leaves the module on the CPU, with the running mean of its weights that did best on the held lesson."""
    module.to(run.device)
    loss_of = _loss(design, run.device)
    averaged = deepcopy(module).eval()
    optimiser = torch.optim.Adam(module.parameters(), design.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, -(-design.steps // _HALVINGS), gamma=0.5)
    between = max(design.steps // _MOST_CHECKS, _LEAST_STEPS_BETWEEN)
    best_loss, best_step, best_weights = inf, 0, None
    for step in range(1, design.steps + 1):
        optimiser.zero_grad()
        loss_of(module, draw()).backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(module.parameters(), 1.0, foreach=True)
        optimiser.step()
        schedule.step()
        _follow(averaged, module, max(_LEAST_PULL, 10 / (step + 9)))
        run.progress(step / design.steps)
        if step % between == 0 or step == design.steps:
            with torch.no_grad():
                loss = loss_of(averaged, held).item()
            if isfinite(loss) and loss < best_loss:
                best_loss, best_step, best_weights = loss, step, deepcopy(averaged.state_dict())
            elif step - best_step >= design.patience * between:
                break
    if best_weights is None:
        raise InputError("training diverged: the loss is not a number. Lower learning_rate")
    module.load_state_dict(best_weights)
    module.to("cpu").eval()


@torch.no_grad()
def _follow(averaged: nn.Module, module: nn.Module, pull: float) -> None:
    """The noise of single batches, in weights and in batch norms, is larger than a five-minute change."""
    for mean, latest in zip(averaged.state_dict().values(), module.state_dict().values(), strict=True):
        if mean.is_floating_point():
            mean.lerp_(latest, pull)


def _loss(design: Design, device: str) -> Callable[[nn.Module, Lesson], Tensor]:
    quantiles = torch.tensor(QUANTILES, device=device)
    weights = [1 if minutes <= _HOUR_MIN else _LONG_HORIZON_WEIGHT for minutes in design.horizons_min]
    by_horizon = torch.tensor(weights, device=device)[:, None]

    def loss_of(module: nn.Module, lesson: Lesson) -> Tensor:
        forecasts = module(*(torch.from_numpy(one).to(device) for one in lesson[0]))
        outcomes = torch.from_numpy(lesson[1]).to(device)[..., None]
        known = ~outcomes.isnan()
        errors = (outcomes.nan_to_num() - forecasts) * known
        if design.improved:
            losses = torch.maximum(quantiles * errors, (quantiles - 1) * errors) * by_horizon
        else:
            losses = errors**2
        return losses.sum() / known.sum().clamp(min=1)

    return loss_of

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
_HALVINGS = 4
"""The learning rate halves at each quarter of the steps."""
_HOUR_MIN, _LONG_HORIZON_WEIGHT = 60, 0.15
"""The 23 horizons beyond an hour say nearly the same, and would drown the six up to it."""


def fit(module: nn.Module, design: Design, draw: Callable[[], Lesson], held: Lesson, run: Run) -> None:
    """Leaves the module on the CPU, with the weights that did best on the held lesson."""
    module.to(run.device)
    loss_of = _loss(module, design, run.device)
    optimiser = torch.optim.Adam(module.parameters(), design.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, -(-design.steps // _HALVINGS), gamma=0.5)
    between = max(design.steps // _MOST_CHECKS, _LEAST_STEPS_BETWEEN)
    best_loss, best_step, best_weights = inf, 0, None
    for step in range(1, design.steps + 1):
        module.train()
        optimiser.zero_grad()
        loss_of(draw()).backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(module.parameters(), 1.0, foreach=True)
        optimiser.step()
        schedule.step()
        run.progress(step / design.steps)
        if step % between == 0 or step == design.steps:
            module.eval()
            with torch.no_grad():
                loss = loss_of(held).item()
            if isfinite(loss) and loss < best_loss:
                best_loss, best_step, best_weights = loss, step, deepcopy(module.state_dict())
            elif step - best_step >= design.patience * between:
                break
    if best_weights is None:
        raise InputError("training diverged: the loss is not a number. Lower learning_rate")
    module.load_state_dict(best_weights)
    module.to("cpu").eval()


def _loss(module: nn.Module, design: Design, device: str) -> Callable[[Lesson], Tensor]:
    quantiles = torch.tensor(QUANTILES, device=device)
    weights = [1 if minutes <= _HOUR_MIN else _LONG_HORIZON_WEIGHT for minutes in design.horizons_min]
    by_horizon = torch.tensor(weights, device=device)[:, None]

    def loss_of(lesson: Lesson) -> Tensor:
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

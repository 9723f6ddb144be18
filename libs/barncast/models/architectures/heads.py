"""From a body's vectors to (houses, targets, horizons, outputs)."""

import torch
from torch import Tensor, nn

from barncast.models.improved import GUIDES

_GUIDE_SPEED = 10
"""Adam moves a weight by about the learning rate. The guides' weights must reach 1 in a few hundred steps."""


class Levels(nn.Module):
    """A body gives one vector for all targets, or one for each."""

    def __init__(self, body: nn.Module, width: int, vectors: int, shape: tuple[int, int, int]) -> None:
        super().__init__()
        self.body, self.shape = body, shape
        outputs = shape[0] * shape[1] * shape[2] // vectors
        self.readouts = nn.ModuleList(nn.Linear(width, outputs) for _ in range(vectors))

    def forward(self, steps: Tensor) -> Tensor:
        vectors = self.body(steps)
        parts = [readout(vectors[:, place]) for place, readout in enumerate(self.readouts)]
        return torch.cat(parts, dim=1).reshape(-1, *self.shape)


class Quantiles(nn.Module):
    """It starts as persistence, and its quantiles cannot cross."""

    def __init__(self, body: nn.Module, width: int, vectors: int, targets: int, horizons: int) -> None:
        super().__init__()
        self.outputs = Levels(body, width, vectors, (targets, horizons, 3 + GUIDES))
        for parameter in self.outputs.readouts.parameters():
            nn.init.zeros_(parameter)
        self.guide_weights = nn.Parameter(torch.zeros(targets, horizons, GUIDES))

    def forward(self, steps: Tensor, guides: Tensor) -> Tensor:
        outputs = self.outputs(steps)
        weights = _GUIDE_SPEED * self.guide_weights + outputs[..., 3:] / GUIDES
        median = outputs[..., 1] + (weights * guides).sum(dim=3)
        below, above = (nn.functional.softplus(outputs[..., side] + 1) for side in (0, 2))
        return torch.stack((median - below, median, median + above), dim=3)

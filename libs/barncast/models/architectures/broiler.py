"""The broiler paper's SE-TCN-Transformer: a local and a global branch, side by side."""

import torch
from torch import Tensor, nn

from barncast.models.designs import BroilerDesign

_DILATIONS = (1, 2, 4, 8)
_KERNEL = 2
_SQUEEZE = 16


class _SqueezeExcitation(nn.Module):
    def __init__(self, filters: int) -> None:
        super().__init__()
        narrow = max(filters // _SQUEEZE, 1)
        self.gate = nn.Sequential(
            nn.Linear(filters, narrow), nn.ReLU(), nn.Linear(narrow, filters), nn.Sigmoid()
        )

    def forward(self, maps: Tensor) -> Tensor:
        return maps * self.gate(maps.mean(dim=2))[:, :, None]


def _causal(channels: int, filters: int, dilation: int) -> nn.Module:
    return nn.Sequential(
        nn.ConstantPad1d(((_KERNEL - 1) * dilation, 0), 0),
        nn.Conv1d(channels, filters, _KERNEL, dilation=dilation),
        nn.BatchNorm1d(filters),
        nn.ReLU(),
    )


class _ResidualBlock(nn.Module):
    def __init__(self, design: BroilerDesign, channels: int, dilation: int) -> None:
        super().__init__()
        filters = design.filters
        self.path = nn.Sequential(
            _causal(channels, filters, dilation),
            _causal(filters, filters, dilation),
            _SqueezeExcitation(filters) if design.squeeze_excitation else nn.Identity(),
        )
        self.shortcut = nn.Identity() if channels == filters else nn.Conv1d(channels, filters, 1)

    def forward(self, maps: Tensor) -> Tensor:
        return self.path(maps) + self.shortcut(maps)


class _Tcn(nn.Module):
    def __init__(self, design: BroilerDesign, channels: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(
            *(
                _ResidualBlock(design, design.filters if depth else channels, dilation)
                for depth, dilation in enumerate(_DILATIONS)
            )
        )

    def forward(self, steps: Tensor) -> Tensor:
        return self.blocks(steps.transpose(1, 2))


class _Transformer(nn.Module):
    def __init__(self, design: BroilerDesign, channels: int) -> None:
        super().__init__()
        width = design.heads * design.key_size
        # The paper normalises its ten inputs directly. With two or three, that would erase them.
        self.embedding = nn.Linear(channels, width)
        self.attention = nn.MultiheadAttention(width, design.heads, batch_first=True)
        self.norm = nn.LayerNorm(width)

    def forward(self, steps: Tensor) -> Tensor:
        embedded = self.embedding(steps)
        return self.norm(embedded + self.attention(embedded, embedded, embedded, need_weights=False)[0])


class SeTcnTransformer(nn.Module):
    def __init__(self, design: BroilerDesign, channels: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            branch(design, channels)
            for branch, wanted in ((_Tcn, design.tcn), (_Transformer, design.transformer))
            if wanted
        )
        for_a_step = design.tcn * design.filters + design.transformer * design.heads * design.key_size
        self.fusion = nn.Linear(design.input_steps * for_a_step, design.dense_units)

    def forward(self, steps: Tensor) -> Tensor:
        flat = torch.cat([branch(steps).flatten(1) for branch in self.branches], dim=1)
        # Leaky, or the first large updates leave most of these few units dead.
        return nn.functional.leaky_relu(self.fusion(flat), 0.1)[:, None]

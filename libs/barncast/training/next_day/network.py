"""The paper's CNN-LSTM, with its early stopping and falling learning rate."""

import copy

import numpy as np
import torch
from torch import nn

from barncast.air.next_day.hours import DAYS
from barncast.air.next_day.inputs import Inputs
from barncast.air.next_day.methods import as_index, chosen_days
from barncast.arrays import Floats
from barncast.models.recipe import GRAPH
from barncast.training.networks.export import onnx_graph
from barncast.training.next_day.fitted import Fitted, as_file
from barncast.training.next_day.kinds import NextDaySettings
from barncast.training.next_day.paper import Prepared

_BATCH, _WATCHED_SHARE, _DENSE_UNITS = 64, 0.15, 32


class CnnLstm(nn.Module):
    def __init__(self, variables: int, settings: NextDaySettings) -> None:
        super().__init__()
        width, steps = (settings.filters, DAYS // 2) if settings.convolution else (variables, DAYS)
        self.convolution: nn.Module = nn.Identity()
        if settings.convolution:
            self.convolution = nn.Sequential(
                nn.Conv1d(variables, width, 3, padding=1), nn.ReLU(), nn.MaxPool1d(2)
            )
        self.lstm = nn.LSTM(width, settings.units, batch_first=True) if settings.lstm else None
        flattened = settings.units if settings.lstm else steps * width
        self.dense = nn.Sequential(nn.Linear(flattened, _DENSE_UNITS), nn.ReLU(), nn.Linear(_DENSE_UNITS, 1))

    def forward(self, days: torch.Tensor) -> torch.Tensor:
        steps = self.convolution(days.transpose(1, 2)).transpose(1, 2)
        return self.dense(self.lstm(steps)[0][:, -1] if self.lstm else steps.flatten(1))[:, 0]


def fit_network(data: Prepared, settings: NextDaySettings, seed: int) -> Fitted:
    torch.manual_seed(seed)
    network = CnnLstm(data.days.shape[2], settings)
    days, targets = torch.from_numpy(data.days), torch.from_numpy(data.targets)
    learnt = int(len(days) * (1 - _WATCHED_SHARE))
    optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.5, patience=1)
    least, best_epoch, best = np.inf, 0, copy.deepcopy(network.state_dict())
    for epoch in range(settings.epochs):
        for batch in torch.randperm(learnt).split(_BATCH):  # type: ignore[no-untyped-call]
            optimiser.zero_grad()
            nn.functional.mse_loss(network(days[batch]), targets[batch]).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
        with torch.no_grad():
            loss = nn.functional.mse_loss(network(days[learnt:]), targets[learnt:]).item()
        schedule.step(loss)
        if loss < least:
            least, best_epoch, best = loss, epoch, copy.deepcopy(network.state_dict())
        elif epoch - best_epoch >= settings.patience:
            break
    network.load_state_dict(best)
    network.eval()

    def predict(inputs: Inputs) -> Floats:
        with torch.no_grad():
            return as_index(network(torch.from_numpy(chosen_days(inputs, data.arrays))).numpy(), data.arrays)

    return Fitted(
        predict,
        lambda: as_file(data.arrays) | {GRAPH: onnx_graph(network, (data.days,))},
        sum(one.numel() for one in network.parameters()),
    )

"""The networks' lines in the table of kinds."""

from barncast.forecast.trajectory import HORIZONS_MIN
from barncast.models.card import Model
from barncast.models.designs import AnyDesign, BroilerDesign, DuckDesign, LayerDesign
from barncast.models.runtimes import require
from barncast.training.dataset import Dataset
from barncast.training.kind import Kind, Run


def _train(dataset: Dataset, design: AnyDesign, run: Run) -> Model:
    for package in ("torch", "onnx"):
        require(package, "networks", "training a network")
    from barncast.training.networks.trainer import train_network

    return train_network(dataset, design, run)


_IMPROVED = "The same, improved: changes, quantiles, missing inputs, the whole trajectory"

NETWORKS = {
    name: Kind(about, design, _train)
    for name, about, design in (
        ("attention-cnn-lstm", "The layer paper's network: every hour up to 24", LayerDesign()),
        ("attention-cnn-lstm-plus", _IMPROVED, LayerDesign(improved=True, horizons_min=HORIZONS_MIN)),
        ("multi-factor-lstm", "The duck paper's network: 30 minutes ahead", DuckDesign()),
        ("multi-factor-lstm-plus", _IMPROVED, DuckDesign(improved=True, horizons_min=HORIZONS_MIN)),
        ("se-tcn-transformer", "The broiler paper's network: 5, 15 and 30 minutes ahead", BroilerDesign()),
        (
            "se-tcn-transformer-plus",
            _IMPROVED,
            BroilerDesign(improved=True, kalman=False, horizons_min=HORIZONS_MIN),
        ),
    )
}

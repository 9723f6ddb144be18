"""The tuned network's line in the table of kinds."""

from pydantic import Field
from threadpoolctl import threadpool_limits

from barncast.farms.settings import Settings
from barncast.models.card import Model
from barncast.training.dataset import Dataset
from barncast.training.kind import Kind, Run


class Tuning(Settings):
    most_steps: int = Field(default=16_000, ge=1, le=1_000_000)
    learning_rate: float = Field(default=5e-4, gt=0, le=1)
    made_up_houses: int = Field(default=2500, ge=1, le=50_000)
    """Rehearsed beside the real ones, so that the network does not learn those by heart."""


def _train(dataset: Dataset, settings: Tuning, run: Run) -> Model:
    from barncast.training.tuned.trainer import tune

    # The matrices are small. More threads would only spin, and make the weights depend on their number.
    with threadpool_limits(1):
        return tune(dataset, settings.most_steps, settings.learning_rate, settings.made_up_houses, run)


TUNED = Kind("The built-in forecaster's network, trained further on your houses", Tuning(), _train)

"""The lines of the next day's index in the table of kinds."""

from pydantic import Field
from threadpoolctl import threadpool_limits

from barncast.air.next_day.methods import METHODS, Method
from barncast.farms.settings import Settings
from barncast.models.card import NEXT_DAY_AQI, Model
from barncast.training.dataset import Dataset
from barncast.training.kind import Kind, Run


class NextDaySettings(Settings):
    methods: tuple[Method, ...] = Field(default=METHODS, min_length=1)
    """The one with the least error on the newest fifth of the days is kept."""
    variables: int = Field(default=8, ge=1)
    """How many the paper's models read: those with the largest SHAP values."""

    learning_rate: float = Field(default=0.003, gt=0, le=1)
    units: int = Field(default=50, ge=1, le=1024)
    filters: int = Field(default=32, ge=1, le=1024)
    convolution: bool = True
    lstm: bool = True
    epochs: int = Field(default=40, ge=1)
    patience: int = Field(default=4, ge=1)

    trees: int = Field(default=500, ge=1, le=20_000)
    leaves: int = Field(default=24, ge=2, le=1024)
    penalty: float = Field(default=5, gt=0)


def _train(dataset: Dataset, settings: NextDaySettings, run: Run) -> Model:
    from barncast.training.next_day.trainer import train_next_day

    with threadpool_limits(1):  # or the model would depend on the number of cores
        return train_next_day(dataset, settings, run)


NEXT_DAY = {
    NEXT_DAY_AQI: Kind(
        "The next day's air quality index, by the best of seven methods", NextDaySettings(), _train
    ),
    f"{NEXT_DAY_AQI}-cnn-lstm": Kind(
        "The same, by the air quality paper's network", NextDaySettings(methods=("cnn-lstm",)), _train
    ),
}

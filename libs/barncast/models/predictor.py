"""What a model is given, and what it gives. Training, backtests and serving all go through this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from barncast.arrays import Floats, Ints
from barncast.errors import InputError

AGE = "age_days"


@dataclass(frozen=True)
class Histories:
    """The recent past of many houses, each up to its own origin.

    A column is a quantity's name, or `AGE`. It holds the house's levels as the forecast stage keeps them: the
    measured five-minute mean, else the filtered value, held through a short gap. All else is NaN, and so is
    whatever came before the house was last stocked or emptied.

    A stage keeps each measured and derived quantity of the whole house, and `outdoor_temperature_c`. It keeps
    controller states and `outdoor_humidity_pct` only from when a model first asks for them. What a house does
    not have is all NaN. `AGE` is the age at the origin in every window, and NaN unless the house is stocked.
    """

    columns: tuple[str, ...]
    values: Floats
    """float32, of shape (houses, windows, columns). The oldest window is first, and the origin's last."""
    origin_ms: Ints

    def select(self, columns: Sequence[str], windows: int) -> Floats:
        """These columns in this order, over the newest `windows`."""
        if missing := [name for name in columns if name not in self.columns]:
            raise InputError(f"the model needs {', '.join(missing)}, which the history does not have")
        if (given := self.values.shape[1]) < windows:
            raise InputError(f"the model needs a history of {windows} five-minute windows, and got {given}")
        newest = self.values[:, given - windows :]
        if tuple(columns) == self.columns:
            return newest
        return newest[:, :, [self.columns.index(name) for name in columns]]


class Predictor(Protocol):
    """A model that is ready to forecast. It keeps no state, and does no I/O."""

    @property
    def inputs(self) -> tuple[str, ...]: ...

    @property
    def targets(self) -> tuple[str, ...]: ...

    @property
    def context_windows(self) -> int: ...

    @property
    def horizons_min(self) -> tuple[int, ...]: ...

    def predict(self, histories: Histories) -> Floats:
        """float32, of shape (houses, targets, 3, horizons): the 10, 50 and 90 % quantiles, in physical units.

        Columns are matched by name, and a batch may have any size. The quantiles never cross. They are NaN
        where a house has no value of the target, or of an input that the model cannot do without.
        """
        ...

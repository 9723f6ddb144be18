"""The settings of each network. The defaults are its paper's; `docs/models.md` says where it gives none."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from barncast.farms.settings import Settings
from barncast.times import DAY_MS, MINUTE_MS, STEP_MS

WINDOW_MIN = STEP_MS // MINUTE_MS
_LONGEST_INPUT_MIN = 7 * DAY_MS // MINUTE_MS
_MOST_INPUT_STEPS = 288

_Width = Annotated[int, Field(ge=1, le=4096)]
_Share = Annotated[float, Field(ge=0, lt=1)]


class Design(Settings):
    usual_targets: ClassVar[tuple[str, ...]] = ("temperature_c", "humidity_pct")
    scaling: ClassVar[Literal["z-score", "min-max"]] = "z-score"

    improved: bool = False
    """Predict the change and its quantiles, and take missing inputs."""
    targets: tuple[str, ...] = ()
    """If empty, those of `usual_targets` that the data has."""
    inputs: tuple[str, ...] = ()
    """What the inputs are chosen from. If empty, all that the data has."""
    step_min: int = Field(default=5, ge=WINDOW_MIN, multiple_of=WINDOW_MIN)
    input_steps: int = Field(default=36, ge=2, le=_MOST_INPUT_STEPS)
    horizons_min: tuple[int, ...] = Field(default=(5, 15, 30), min_length=1)

    steps: int = Field(default=3000, ge=1)
    """The most batches to learn from."""
    batch_size: int = Field(default=32, ge=2, le=65_536)
    learning_rate: float = Field(default=0.001, gt=0, le=1)
    patience: int = Field(default=8, ge=1)
    """Training stops after this many checks without a better loss on the held-back origins."""

    @model_validator(mode="after")
    def _fits_the_history(self) -> Self:
        if self.step_min * self.input_steps > _LONGEST_INPUT_MIN:
            raise ValueError("step_min times input_steps is more than seven days")
        if list(self.horizons_min) != sorted(set(self.horizons_min)):
            raise ValueError("horizons_min must rise")
        return self

    @property
    def filters_inputs(self) -> bool:
        return False

    @property
    def rolls_forward(self) -> bool:
        """It learns one step ahead, and reaches further by reading its own forecasts."""
        return False

    @property
    def output_ratio(self) -> float | None:
        """Q / R of the Kalman filter on the output, if there is one."""
        return None


class LayerDesign(Design):
    usual_targets = ("temperature_c", "humidity_pct", "co2_ppm", "pm25_ugm3")

    architecture: Literal["attention-cnn-lstm"] = "attention-cnn-lstm"
    step_min: int = Field(default=60, ge=WINDOW_MIN, multiple_of=WINDOW_MIN)
    input_steps: int = Field(default=24, ge=2, le=_MOST_INPUT_STEPS)
    horizons_min: tuple[int, ...] = Field(default=tuple(range(60, 24 * 60 + 1, 60)), min_length=1)
    batch_size: int = Field(default=64, ge=2, le=65_536)
    kalman: bool = True
    attention: bool = True
    filters: _Width = 32
    bilstm_units: _Width = 256
    lstm_units: _Width = 96
    dense_units: _Width = 128
    dropout: _Share = 0.3

    @model_validator(mode="after")
    def _whole_steps(self) -> Self:
        if self.rolls_forward and any(minutes % self.step_min for minutes in self.horizons_min):
            raise ValueError("horizons_min must be multiples of step_min, as the network rolls forward")
        if self.rolls_forward and self.inputs:
            raise ValueError("inputs cannot be set: the network rolls forward, so it reads just its targets")
        return self

    @property
    def filters_inputs(self) -> bool:
        return self.kalman

    @property
    def rolls_forward(self) -> bool:
        return not self.improved


class DuckDesign(Design):
    usual_targets = (
        *("temperature_c", "humidity_pct", "air_speed_ms", "light_lux"),
        *("nh3_ppm", "co2_ppm", "h2s_ppm", "ch4_ppm", "pm25_ugm3", "pm10_ugm3", "tsp_ugm3"),
    )

    architecture: Literal["multi-factor-lstm"] = "multi-factor-lstm"
    step_min: int = Field(default=30, ge=WINDOW_MIN, multiple_of=WINDOW_MIN)
    input_steps: int = Field(default=12, ge=2, le=_MOST_INPUT_STEPS)
    horizons_min: tuple[int, ...] = Field(default=(30,), min_length=1)
    top_k: int = Field(default=3, ge=1)
    """How many inputs each factor reads, itself included."""
    units: _Width = 128
    layers: int = Field(default=2, ge=1, le=8)
    dropout: _Share = 0.5


class BroilerDesign(Design):
    usual_targets = ("apparent_temperature_c",)
    scaling = "min-max"

    architecture: Literal["se-tcn-transformer"] = "se-tcn-transformer"
    least_correlation: _Share = 0.4
    tcn: bool = True
    squeeze_excitation: bool = True
    transformer: bool = True
    kalman: bool = True
    kalman_ratio: float = Field(default=1.0, gt=0)
    filters: _Width = 64
    heads: int = Field(default=8, ge=1, le=64)
    key_size: int = Field(default=2, ge=1, le=64)
    dense_units: _Width = 50

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if not (self.tcn or self.transformer):
            raise ValueError("tcn and transformer cannot both be off")
        if self.improved and self.kalman:
            raise ValueError("the improved form has no filter on its output, so kalman must be false")
        return self

    @property
    def output_ratio(self) -> float | None:
        return self.kalman_ratio if self.kalman else None


class RecurrentDesign(Design):
    architecture: Literal["rnn", "lstm", "bilstm", "gru"]
    units: _Width = 64
    layers: int = Field(default=2, ge=1, le=8)


class TransformerDesign(Design):
    architecture: Literal["informer", "autoformer"]
    improved: Literal[False] = False
    step_min: Literal[5] = 5
    width: int = Field(default=32, ge=4, le=1024, multiple_of=4)
    layers: int = Field(default=2, ge=1, le=8)


AnyDesign = LayerDesign | DuckDesign | BroilerDesign | RecurrentDesign | TransformerDesign

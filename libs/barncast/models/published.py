"""The papers' form: scaled levels in, scaled levels out."""

import numpy as np

from barncast.arrays import Floats, Ints, kernel
from barncast.models.designs import LayerDesign
from barncast.models.form import Form, Network, Tensors
from barncast.models.kalman import SMOOTHED_ORIGINS, filter_outputs
from barncast.models.recipe import Recipe, Scaling


class Published(Form):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        design = self.design
        self._engineered = isinstance(design, LayerDesign)
        self._logged = (
            [recipe.inputs.index("co2_ppm")] if self._engineered and "co2_ppm" in recipe.inputs else []
        )
        self.context_windows = self.span + (SMOOTHED_ORIGINS - 1 if design.output_ratio else 0)
        self.channels = recipe.inputs * (3 if self._engineered else 1)
        self.learnt_horizons_min = (design.step_min,) if design.rolls_forward else design.horizons_min
        self.required = recipe.inputs
        self._features = _offset_and_scale(recipe.feature_scaling)
        self._targets = _offset_and_scale(recipe.target_scaling)
        self._residuals = np.array(recipe.residuals or np.zeros((3, 1)), np.float32)

    def lesson(self, values: Floats, origin_ms: Ints, outcomes: Floats) -> tuple[Tensors, Floats]:
        series = _interpolated(self.sampled(values))
        offset, scale = self._targets
        scaled = (self._with_logs(outcomes.swapaxes(1, 2)) - offset) / scale
        scaled[np.isnan(series[:, -1]).any(axis=1)] = np.nan
        return (self._encoded(series),), scaled.swapaxes(1, 2)

    def forecast(self, network: Network, values: Floats, origin_ms: Ints) -> Floats:
        ratio = self.design.output_ratio
        ages = range(SMOOTHED_ORIGINS - 1, -1, -1) if ratio else [0]
        series = _interpolated(np.concatenate([self.sampled(values, age) for age in ages]))
        levels = self._rolled(network, series) if self.design.rolls_forward else self._ahead(network, series)
        if ratio:
            levels = filter_outputs(levels.reshape(len(ages), len(values), *levels.shape[1:]), ratio)
        return levels.swapaxes(1, 2)[:, :, None] + self._residuals

    def _rolled(self, network: Network, series: Floats) -> Floats:
        steps = np.array(self.design.horizons_min) // self.design.step_min
        length = series.shape[1]
        for _ in range(steps[-1]):
            series = np.concatenate((series, self._ahead(network, series[:, -length:].copy())), axis=1)
        return series[:, length - 1 + steps]

    def _ahead(self, network: Network, series: Floats) -> Floats:
        """(houses, horizons, targets)."""
        offset, scale = self._targets
        levels = network((self._encoded(series),))[..., 0].swapaxes(1, 2) * scale + offset
        levels[..., self._logged] = np.expm1(levels[..., self._logged])
        levels[np.isnan(series[:, -1]).any(axis=1)] = np.nan
        return levels

    def _encoded(self, series: Floats) -> Floats:
        features = self._with_logs(self.filtered(series))
        if self._engineered:
            padded = np.concatenate((features[:, :1], features[:, :1], features), axis=1)
            before, two_before = padded[:, 1:-1], padded[:, :-2]
            features = np.concatenate(
                (features, features - before, (features + before + two_before) / 3), axis=2
            )
        offset, scale = self._features
        return np.nan_to_num((features - offset) / scale, copy=False)

    def _with_logs(self, levels: Floats) -> Floats:
        levels = levels.copy()
        levels[..., self._logged] = np.log1p(np.maximum(levels[..., self._logged], 0))
        return levels


def _offset_and_scale(scaling: Scaling | None) -> Floats:
    """No scaling is how training sees the features that it then fits one to."""
    return np.array((scaling.offset, scaling.scale) if scaling else (0, 1), np.float32)


@kernel
def _interpolated(series: Floats) -> Floats:
    """Fills gaps in place, with straight lines and level ends. A column that is all NaN stays so."""
    steps = series.shape[1]
    for house in range(series.shape[0]):
        for column in range(series.shape[2]):
            line, before = series[house, :, column], -1
            for step in range(steps):
                if not np.isnan(line[step]):
                    slope = (line[step] - line[before]) / (step - before) if before >= 0 else 0.0
                    for gap in range(before + 1, step):
                        line[gap] = line[step] - slope * (step - gap)
                    before = step
            for gap in range(before + 1, steps):
                line[gap] = line[before]
    return series

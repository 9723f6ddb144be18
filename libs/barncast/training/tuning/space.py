"""The settings that a search may change. A point has a coordinate from 0 to 1 for each."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from barncast.errors import InputError
from barncast.farms.settings import Settings
from barncast.training.next_day.kinds import NextDaySettings
from barncast.training.train import changed, parse_changes

_WIDTHS = ("units", "lstm_units", "filters", "made_up_houses")


class Range(NamedTuple):
    name: str
    low: float
    high: float
    step: int = 0
    """0 unless the setting is a whole number."""

    @property
    def is_log(self) -> bool:
        return 0 < 10 * self.low <= self.high

    def at(self, share: float) -> float:
        low, high = self.low, self.high
        value = low * (high / low) ** share if self.is_log else low + (high - low) * share
        return (
            round(value / self.step) * self.step if self.step else min(max(float(f"{value:.3g}"), low), high)
        )


def space_of(settings: Settings, ranges: Sequence[str] = ()) -> tuple[Range, ...]:
    """Each range is written `NAME=LOW:HIGH`. Without any, the learning rate and the width are searched."""
    space = []
    for name, text in (parse_changes(ranges) or _usual(settings)).items():
        ends = [getattr(changed(settings, {name: end.strip()}), name) for end in text.split(":")]
        if len(ends) != 2 or type(ends[0]) not in (int, float) or not ends[0] < ends[1]:
            raise InputError(
                f"{name}={text} is not a rising range of numbers, such as learning_rate=0.001:0.2"
            )
        rules = type(settings).model_fields[name].metadata
        step = math.lcm(*(getattr(rule, "multiple_of", 1) for rule in rules)) if type(ends[0]) is int else 0
        space.append(Range(name, ends[0], ends[1], step))
    return tuple(space)


def _usual(settings: Settings) -> dict[str, str]:
    if isinstance(settings, NextDaySettings):
        if "ensemble" in settings.methods:
            return {"penalty": "0.5:50", "leaves": "4:64"}
        return {"learning_rate": "0.001:0.2", "units": "49:60"}  # the paper's
    values = settings.model_dump()
    rate, width = values["learning_rate"], next(name for name in _WIDTHS if name in values)
    return {
        "learning_rate": f"{rate / 10:g}:{min(rate * 30, 1):g}",
        width: f"{max(values[width] // 4, 1)}:{values[width] * 2}",
    }

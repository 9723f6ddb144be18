"""The base of the stages that have timers."""

from barncast.farms.config import FarmChange
from barncast.farms.registry import Registry
from barncast.stream.clock import CLOCK
from barncast.stream.names import Names
from barncast.stream.stage import Stage
from barncast.stream.state import Singleton


class TimedStage(Stage):
    """Keeps a clock, and the farms' settings, which say how long its timers run."""

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._registry = self.state["farms"] = Registry(names)
        self._clock = self.state["clock"] = Singleton(CLOCK)

    def change(self, change: FarmChange) -> None:
        self._registry.apply(change)

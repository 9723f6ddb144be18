"""The base of the stages that raise alarms."""

import numpy as np

from barncast.alerts.wording import Wording
from barncast.arrays import Ints
from barncast.farms.config import FarmChange
from barncast.stream.names import Names
from barncast.stream.state import Table, blank_row
from barncast.stream.timed import TimedStage
from barncast.times import NEVER


class AlertStage(TimedStage):
    raises_alarms = True

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._wording = Wording(names, self._registry)
        self._changes = self.state["changes"] = Table(names, blank_row(time_ms=NEVER))

    def change(self, change: FarmChange) -> None:
        super().change(change)
        farm = np.array([self.names.id((change.farm.id,))])
        self._changes.rows["time_ms"][farm] = self._clock.rows["now_ms"][0]
        self._changes.touch(farm)

    def _told_ms(self) -> Ints:
        """By a farm's id, when its settings last changed.

        A retirement that is dated back clears alarms as of then, or the clearing would be too old to deliver.
        """
        return np.ascontiguousarray(self._changes.rows["time_ms"])

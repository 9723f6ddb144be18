"""Adds history to an installation. It runs no alarm stage and posts no reading, so it pages nobody."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from barncast.arrays import Records
from barncast.farms.config import Farm, FarmChange, StockCount
from barncast.forecast.stage import Forecast
from barncast.pipeline import STAGES, Pipeline
from barncast.stream.log import replay_blocks
from barncast.stream.names import HOUSE, Names, Path
from barncast.stream.stage import Handover, Outputs, Topic
from barncast.stream.state import Saved
from barncast.times import STEP_MS
from barncast.wire.topics import messages
from barncast_services.history.stored import History
from barncast_services.ingest.service import Log
from barncast_services.installation import change_farm

_BLOCK_READINGS = 20_000
"""Each block is one write to the database, during which posts wait."""
_LIVE_COUNTS = 10
"""For each house. The running stages need only the latest, and a farm's settings are one record."""


@dataclass
class Import:
    log: Log
    names: Names
    now_ms: int
    keep: Callable[[Outputs], None]
    """Stores the results, in place of any for the same windows."""
    show_progress: Callable[[float], None]
    new_readings: int = 0
    new_counts: int = 0
    warmed: list[Path] = field(default_factory=list)

    async def add(self, readings: Records, counts: dict[str, tuple[StockCount, ...]]) -> None:
        """Every step can be repeated, so an import that was cut off is mended by running it again."""
        names = self.names
        farm_ids = np.unique(names.nodes["farm"][readings["series"]]).tolist()
        farms = sorted({names.paths[farm][0] for farm in farm_ids} | counts.keys())
        history = await History.read(self.log, names, farms)
        self.new_readings = await history.add_readings(self.log, readings)
        known = {change.farm.id: change for change in await self.log.farms()}
        for farm, own in counts.items():
            self.new_counts += await history.add_counts(self.log, farm, own)
            latest = _latest_of_each_house(history.counts_of(farm))
            if farm not in known or known[farm].counts != latest:
                await change_farm(self.log, farm, partial(_with_counts, latest), unlisted=Farm(id=farm))
        await self._replay(history, history.settings([known[farm] for farm in farms if farm in known]))

    async def _replay(self, history: History, changes: Sequence[FarmChange]) -> None:
        """Over all that the farms have stored, so that the forecaster loses nothing that it knew."""
        readings = history.readings()
        # The window that is open now is left to the running stages.
        readings = readings[: readings["time_ms"].searchsorted(self.now_ms // STEP_MS * STEP_MS)]
        pipeline = Pipeline(self.names, [stage for stage in STAGES if not stage.raises_alarms])
        pipeline.process(changes)
        for number, block in enumerate(replay_blocks(readings, self.names, _BLOCK_READINGS), 1):
            self.keep(pipeline.process([block]))
            self.show_progress(min(1, number * _BLOCK_READINGS / len(readings)))

        by_house: defaultdict[Path, list[tuple[str, Saved]]] = defaultdict(list)
        forecaster = next(stage for stage in pipeline.stages if isinstance(stage, Forecast))
        for piece, saved in forecaster.checkpoint():
            if len(saved.owner) == HOUSE:
                by_house[saved.owner].append((piece, saved))
        for house, records in by_house.items():
            handover = Handover(Forecast.name, house, records)
            await self.log.append({Topic.READINGS: messages(Topic.READINGS, [handover], self.names)})
            self.warmed.append(house)


def _with_counts(counts: tuple[StockCount, ...], change: FarmChange) -> FarmChange:
    return change.model_copy(update={"counts": counts})


def _latest_of_each_house(counts: Sequence[StockCount]) -> tuple[StockCount, ...]:
    by_house: defaultdict[str, list[StockCount]] = defaultdict(list)
    for count in counts:
        by_house[count.house].append(count)
    return tuple(count for own in by_house.values() for count in own[-_LIVE_COUNTS:])

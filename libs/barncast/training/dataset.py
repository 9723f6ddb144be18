"""What models learn from: the log that the forecast stage would have read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from barncast.arrays import Records
from barncast.errors import InputError
from barncast.farms.config import FarmChange
from barncast.models.card import DataRange
from barncast.pipeline import STAGES, Pipeline
from barncast.stream.block import Block
from barncast.stream.log import replay_blocks
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.times import iso
from barncast.training.timelines import Timelines, timelines

_BLOCK_READINGS = 50_000


@dataclass(frozen=True)
class Dataset:
    names: Names
    log: Sequence[Block | FarmChange]
    """The `derived` topic, in order. A kind may train from this, or from `timelines`."""

    @classmethod
    def from_readings(cls, readings: Records, names: Names, changes: Sequence[FarmChange] = ()) -> "Dataset":
        """Runs the stages before the forecast over time-sorted readings."""
        pipeline = Pipeline(names, [stage for stage in STAGES if stage.feeds])
        log = pipeline.process(changes)[Topic.DERIVED]
        for block in replay_blocks(readings, names, _BLOCK_READINGS):
            log += pipeline.process([block])[Topic.DERIVED]
        return cls(names, log)

    @property
    def blocks(self) -> Iterator[Block]:
        return (item for item in self.log if isinstance(item, Block) and len(item.frames))

    @cached_property
    def timelines(self) -> Timelines:
        return timelines(list(self.blocks), self.names)

    @cached_property
    def range(self) -> DataRange:
        if not (frames := [block.frames for block in self.blocks]):
            raise InputError("there is too little history: no reading of a house")
        times_ms, houses = (
            np.concatenate([part[field] for part in frames]) for field in ("time_ms", "house")
        )
        return DataRange(
            from_ms=int(times_ms.min()),
            to_ms=int(times_ms.max()),
            houses=tuple(sorted("/".join(self.names.paths[house]) for house in np.unique(houses))),
            windows=len(times_ms),
        )

    def until(self, time_ms: int) -> "Dataset":
        """Only the windows that had ended by then."""
        if time_ms < self.range.from_ms:
            raise InputError(
                f"there is no history before {iso(time_ms)}: the first window ends {iso(self.range.from_ms)}"
            )
        return Dataset(
            self.names, [_until(item, time_ms) if isinstance(item, Block) else item for item in self.log]
        )


def _until(block: Block, time_ms: int) -> Block:
    ended = block.frames["time_ms"] <= time_ms
    if ended.all():
        return block
    return Block(block.frames[ended], block.rows[ended[block.frame_of_row]])

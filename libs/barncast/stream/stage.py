"""The contract between a stage and the drivers that run it."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, TypeAlias

from barncast.farms.config import FarmChange
from barncast.stream.block import Block
from barncast.stream.names import Names, Path
from barncast.stream.state import Piece, Saved


class Topic(StrEnum):
    READINGS = "readings"
    WINDOWS = "windows"
    FILTERED = "filtered"
    DERIVED = "derived"
    CLIMATE = "climate"
    FORECASTS = "forecasts"
    ALERTS = "alerts"
    DEAD_LETTERS = "dead-letters"
    HOUSES = "houses"
    HISTORY = "history"


@dataclass(frozen=True)
class Handover:
    """What a stage learnt from a house's history in another process, on its way to the running one."""

    stage: str
    house: Path
    records: list[tuple[str, Saved]]


Item: TypeAlias = Block | FarmChange | Handover
Batch: TypeAlias = Iterable[Item]
Outputs: TypeAlias = defaultdict[Topic, list[Any]]


class Stage(ABC):
    """Turns the records of one topic into records of others.

    The same log gives the same outputs, bit for bit, however it is cut into batches and wherever the state is
    saved and restored. One farm's outputs never depend on another's records. A stage does no I/O, reads no
    clock and leaves its input as it was. If it raises, its state is void and must be restored.
    """

    name: ClassVar[str]
    source: ClassVar[Topic]
    feeds: ClassVar[Topic | None] = None
    """The topic that later stages read. It gets every mark, change to a farm and handover, in log order."""
    raises_alarms: ClassVar[bool] = False

    def __init__(self, names: Names) -> None:
        self.names = names
        self.state: dict[str, Piece] = {}

    @abstractmethod
    def step(self, block: Block) -> Iterable[tuple[Topic, Any]]:
        """Updates the state, and gives each output with its topic."""

    def change(self, change: FarmChange) -> None:  # noqa: B027 - most stages need no settings
        """Takes a farm's new settings, which hold for every record after this one."""

    def adopt(self, records: list[tuple[str, Saved]]) -> None:
        """Takes a handover that is addressed to it."""
        raise NotImplementedError(f"{self.name} takes no handover")

    def process(self, batch: Batch) -> Outputs:
        outputs: Outputs = defaultdict(list)
        for item in batch:
            if isinstance(item, Block):
                for topic, output in self.step(item):
                    outputs[topic].append(output)
                continue
            if isinstance(item, FarmChange):
                self.change(item)
            elif item.stage == self.name:
                self.adopt(item.records)
            if self.feeds:
                outputs[self.feeds].append(item)
        return outputs

    def checkpoint(self) -> Iterator[tuple[str, Saved]]:
        """The state that has changed since the last checkpoint, each record with the name of its piece."""
        for name, piece in self.state.items():
            for saved in piece.changes():
                yield name, saved

    def restore(self, records: Iterable[tuple[str, Saved]]) -> None:
        """Gives a new stage the latest record of each piece, owner and part."""
        for name, saved in records:
            self.state[name].load(saved)

"""One subject of the derive stage, with its own state and settings."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar, NamedTuple

import numpy as np

from barncast.arrays import Ints, Records
from barncast.farms.config import FarmChange
from barncast.stream.block import VALUE, Block
from barncast.stream.names import Names
from barncast.stream.state import Piece

MISSING = np.array((-1, 0, np.nan, np.nan, np.nan), VALUE)


class Derived(NamedTuple):
    rows: Records
    """Of `VALUE`, in any order."""
    frame_of_row: Ints


class Part(ABC):
    """The contract of a stage holds for each of its parts."""

    sees_faulty: ClassVar[bool] = False
    """Whether its blocks keep the rows of faulty sensors."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.state: dict[str, Piece] = {}
        """Saved with the stage's, so no two parts may give a piece the same name."""

    @abstractmethod
    def derive(self, block: Block) -> Iterable[Derived]:
        """Updates the state, and gives the rows to add to a block of filtered values."""

    def change(self, change: FarmChange) -> None:  # noqa: B027 - not every part has settings
        """Takes a farm's new settings."""

    def house_values(self, block: Block, *quantities: int) -> list[Records]:
        """For each quantity, every frame's row for the whole house, or `MISSING`."""
        nodes, series = self.names.nodes, block.rows["series"]
        house_wide = np.flatnonzero(nodes["whole_house"][series])
        codes = nodes["quantity"][series[house_wide]]
        columns = []
        for quantity in quantities:
            theirs = house_wide[codes == quantity]
            column = np.full(len(block.frames), MISSING)
            column[block.frame_of_row[theirs]] = block.rows.take(theirs)
            columns.append(column)
        return columns

    def for_houses(self, block: Block, quantity: int, rows: Records) -> Derived:
        """Makes house values of a row for each frame. Those whose value is NaN are left out."""
        known = np.flatnonzero(~np.isnan(rows["value"]))
        rows = rows.take(known)
        rows["series"] = self.names.series(self.names.whole_house(block.frames["house"][known]), quantity)
        return Derived(rows, known)

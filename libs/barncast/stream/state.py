"""A stage's state, cut into records that can be saved house by house."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from barncast.arrays import Bools, Ints, Records, grown, run_starts
from barncast.stream.names import Names, Path


class Saved(NamedTuple):
    """One record of state. A later one with the same owner and part replaces it."""

    owner: Path
    """The farm or house that it belongs to. Empty for what belongs to the whole stage."""
    part: int
    members: list[Path]
    """The paths that `data` is about, without the owner at their start."""
    data: bytes


class Piece(Protocol):
    """A piece of a stage's state."""

    def changes(self) -> Iterable[Saved]:
        """The records that have changed since the last call."""

    def load(self, saved: Saved) -> None:
        """Takes back one record. The latest of each owner and part comes, in any order."""


def blank_row(**fields: Any) -> Records:
    """A row whose layout follows from its start values. Floats and integers take 64 bits, little-endian."""
    arrays = {name: np.asarray(value) for name, value in fields.items()}
    layout = [(name, array.dtype.newbyteorder("<"), array.shape) for name, array in arrays.items()]
    return np.array(tuple(arrays.values()), np.dtype(layout))


class Table:
    """One row for each id in `names`. The rows of a house that were ever touched are saved together."""

    def __init__(self, names: Names, blank: Records) -> None:
        self._names = names
        self._blank = blank
        self._rows: Records = np.empty(0, blank.dtype)
        self._used: Bools = np.empty(0, bool)
        self._changed_houses: Bools = np.empty(0, bool)

    @property
    def rows(self) -> Records:
        """Valid until `names` grows."""
        self._fit()
        return self._rows

    def touch(self, ids: Ints) -> None:
        """Marks these rows for saving."""
        self._fit()
        self._used[ids] = True
        self._changed_houses[self._names.nodes["house"][ids]] = True

    def changes(self) -> Iterator[Saved]:
        self._fit()
        names = self._names
        ids = np.flatnonzero(self._used[: len(names)] & self._changed_houses[names.nodes["house"]])
        self._changed_houses[:] = False
        ids = ids[np.argsort(names.order["rank"][ids])]
        houses, rows = names.nodes["house"][ids], self._rows.take(ids)
        paths = [names.paths[member] for member in ids.tolist()]
        for start, end in pairwise([*run_starts(houses).tolist(), len(ids)]):
            owner = names.paths[houses[start]]
            yield Saved(
                owner, 0, [path[len(owner) :] for path in paths[start:end]], rows[start:end].tobytes()
            )

    def load(self, saved: Saved) -> None:
        ids = [self._names.id(saved.owner + member) for member in saved.members]
        self.rows[ids] = np.frombuffer(saved.data, self._blank.dtype)
        self._used[ids] = True

    def _fit(self) -> None:
        self._rows = grown(self._rows, len(self._names), self._blank)
        self._used = grown(self._used, len(self._names), False)
        self._changed_houses = grown(self._changed_houses, len(self._names), False)


class Singleton:
    """One row for the whole stage, such as its clock. Kernels take `rows`, and write to `rows[0]`."""

    def __init__(self, blank: Records) -> None:
        self.rows = blank.reshape(1).copy()
        self._saved = self.rows.tobytes()

    def changes(self) -> Iterator[Saved]:
        if (data := self.rows.tobytes()) != self._saved:
            self._saved = data
            yield Saved((), 0, [], data)

    def load(self, saved: Saved) -> None:
        self.rows[:] = np.frombuffer(saved.data, self.rows.dtype)
        self._saved = saved.data

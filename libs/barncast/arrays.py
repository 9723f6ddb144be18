"""Array types, and the compiler for recurrences that NumPy cannot vectorise."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[Any]
"""A structured array."""
Record: TypeAlias = Any
"""One element of a structured array. Writing to a field writes to the array."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compiles on first use and caches on disk. No fast-math: results must repeat bit for bit."""
    import numba  # not above: what only needs the types here starts 0.3 s sooner

    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def grown(array: NDArray[Any], length: int, blank: Any) -> NDArray[Any]:
    """The array itself if it has `length` rows, else a longer copy padded with `blank`."""
    if length <= len(array):
        return array
    longer = np.empty((max(length, len(array) * 3 // 2), *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    longer[len(array) :] = blank
    return longer


def run_starts(*columns: NDArray[Any]) -> Ints:
    """Where each run of equal rows starts."""
    starts = np.zeros(len(columns[0]), bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(starts)

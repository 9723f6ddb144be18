"""The wall clock. Services take it as an argument, so that the demo and the tests can give their own."""

import time
from collections.abc import Callable
from typing import TypeAlias

Clock: TypeAlias = Callable[[], int]


def wall_clock_ms() -> int:
    return time.time_ns() // 1_000_000

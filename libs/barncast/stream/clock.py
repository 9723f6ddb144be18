"""A stage's clock, which only heartbeats move."""

from barncast.arrays import Record, kernel
from barncast.stream.state import blank_row
from barncast.times import MINUTE_MS, NEVER

CLOCK = blank_row(
    now_ms=NEVER,
    listening_ms=NEVER,  # since when heartbeats have covered all the time
)

_SKEW_MS = 10 * MINUTE_MS
"""More than the clocks of two ingest workers differ."""


@kernel
def tick(clock: Record, heartbeat: Record) -> bool:
    """Returns whether the clock went back.

    It does so when ingest starts afresh at a much earlier time, which means that its machine's clock was
    ahead and has been put right. Otherwise no timer would run until real time had caught up.
    """
    went_back = heartbeat.from_ms == heartbeat.to_ms < clock.now_ms - _SKEW_MS
    if went_back or heartbeat.from_ms > clock.now_ms:
        clock.now_ms = clock.listening_ms = heartbeat.from_ms
    clock.now_ms = max(clock.now_ms, heartbeat.to_ms)
    return went_back

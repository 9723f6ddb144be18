"""For how long each head count of a house holds."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from math import nan
from typing import NamedTuple
from zoneinfo import ZoneInfo

from barncast.farms.config import AnimalBatch, StockCount
from barncast.times import DAY_MS, LATEST_MS, SECOND_MS

EMPTY_MS = 14 * DAY_MS
"""After a longer break, animals may have come that nobody counted."""


class Counted(NamedTuple):
    start_ms: int
    end_ms: int
    animals: int
    weight_kg: float


def counted_spans(
    counts: Sequence[StockCount], batches: Sequence[AnimalBatch], zone: ZoneInfo
) -> Iterator[Counted]:
    """In time order. Of two counts with the same time, the one listed later holds.

    An empty house has no heat alarms. So a count of 0 never overrules the list of batches, and holds only
    in hindsight, once a later count has followed it.
    """
    turns_ms = [_day_ms(batch.placed, zone)[0] for batch in batches]
    turns_ms += [_day_ms(batch.ended, zone)[1] for batch in batches if batch.ended]
    turns_ms = sorted([*turns_ms, LATEST_MS])
    by_time = {count.time_ms: count for count in counts if 0 <= count.time_ms < LATEST_MS}
    times_ms = sorted(by_time)
    weight_kg, last_turn_ms = nan, 0
    for start_ms, next_ms in zip(times_ms, [*times_ms[1:], LATEST_MS], strict=False):
        count, turn_ms = by_time[start_ms], turns_ms[bisect_right(turns_ms, start_ms)]
        end_ms = min(next_ms, turn_ms)
        if turn_ms != last_turn_ms or not count.animals:
            weight_kg, last_turn_ms = nan, turn_ms  # other animals were weighed
        if count.animals:
            weight_kg = count.weight_kg or weight_kg
        elif batches or next_ms == LATEST_MS:
            continue
        else:
            end_ms = min(end_ms, start_ms + EMPTY_MS)
        yield Counted(start_ms, end_ms, count.animals, weight_kg)


def _day_ms(day: date, zone: ZoneInfo) -> tuple[int, int]:
    """The start of a day, and of the next."""
    first, last = (round(datetime.combine(day, edge, zone).timestamp()) for edge in (time.min, time.max))
    return first * SECOND_MS, last * SECOND_MS

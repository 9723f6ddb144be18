"""The one check of names, times, units and values that every live format passes."""

import math
from collections import defaultdict
from itertools import islice
from typing import Any

import numpy as np

from barncast.arrays import Bools, Floats, Ints, Records
from barncast.farms.directory import Directory
from barncast.readings.checks import checked_value, plain_values, shown
from barncast.readings.live.memory import Memory
from barncast.readings.live.outcome import Outcome, Rejection, letter, storable
from barncast.readings.live.points import MAX_CAUSES, Coded, Envelope, Points, number_of, numbers_in
from barncast.readings.live.stamps import read_stamps
from barncast.readings.live.switchboard import Channel, Fate, Switchboard
from barncast.stream.block import READING
from barncast.stream.letters import DeadLetter
from barncast.times import HOUR_MS, NEVER
from barncast.titles import meaning

_MOST_LOOK_UPS = 1_000_000
_FEW_VALUES = 16
"""Up to here, checking each is quicker than NumPy."""
_KINDS = {type(None): "null", bool: "a boolean", list: "an array", dict: "an object"}


class Intake:
    """For one thread. Those of one process share a memory."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._board, self._board_ms = Switchboard(Directory(), memory.quota), NEVER

    def take(self, points: Points, envelope: Envelope, directory: Directory, only_farm: str = "") -> Outcome:
        """With `only_farm`, no reading and no letter belongs to another farm."""
        now_ms = envelope.received_ms
        board = self._board_for(directory, now_ms)
        outcome = Outcome(board.names)
        rejected = [
            (
                Rejection(place, cause),
                DeadLetter("rejected", storable(cause), storable(text).encode(), only_farm),
            )
            for place, cause, text in points.faults.first
        ]
        sizes = np.bincount(points.point_of, minlength=len(points.places))
        outcome.empty = len(sizes) - int(np.count_nonzero(sizes))
        if not points.values:
            outcome.reject(rejected, points.faults.count, only_farm)
            return outcome

        senders = Coded(points.sources.codes, board.senders(points.sources.distinct, only_farm))

        def zone_of(point: int) -> str | None:
            return directory.timezone(board.posts[senders.distinct[senders.codes[point]]].sender.source.farm)

        times_ms, bad_times = read_stamps(points.times, envelope, zone_of)
        numbers = numbers_in(points.values)
        if points.counters:
            self._undo_retries(points, senders, sizes, numbers, times_ms)
        codes, ids = board.channels_of(
            board.posts_at(senders, times_ms)[points.point_of], points.fields, now_ms
        )
        table = board.table.take(ids)
        is_quiet = table["fate"] >= (Fate.IGNORED if points.are_quantities else Fate.UNKNOWN_FIELD)
        unknown = np.flatnonzero(is_quiet & (table["fate"] != Fate.IGNORED))
        self._leave_out([board.channels[ids[at]] for at in unknown.tolist()], outcome, now_ms)

        rows = np.empty(len(numbers), READING)
        rows["series"], rows["time_ms"] = table["series"][codes], times_ms[points.point_of]
        is_good = self._convert_plain(table, codes, numbers, rows) & (rows["time_ms"] > 0)
        odd = np.flatnonzero(~(is_good | is_quiet[codes]))
        unassigned: defaultdict[int, list[tuple[int, Any]]] = defaultdict(list)
        bad_values = 0
        for at, code, point, time_ms in zip(
            *(part.data for part in (odd, codes[odd], points.point_of[odd], rows["time_ms"][odd])),
            strict=True,
        ):
            channel, value = board.channels[ids[code]], points.values[at]
            try:
                number = _checked(channel, value, bad_times.get(point))
            except ValueError as error:
                if (
                    channel.fate is Fate.UNASSIGNED
                    and point not in bad_times
                    and not meaning(channel.field[0])
                ):
                    continue
                if (bad_values := bad_values + 1) <= MAX_CAUSES:
                    one = Rejection(points.places[point], str(error), channel.source.device, channel.field[0])
                    rejected.append((one, letter("rejected", one.cause, channel, [(time_ms, value)])))
                continue
            if channel.route:
                rows["value"][at], is_good[at] = number, True
            else:
                unassigned[code].append((time_ms, value))
        outcome.rows = rows if is_good.all() else rows[is_good]
        outcome.reject(rejected, points.faults.count + bad_values, only_farm)
        for code, readings in unassigned.items():
            outcome.keep(board.channels[ids[code]], readings)
        return outcome

    def _board_for(self, directory: Directory, now_ms: int) -> Switchboard:
        """A fresh board tells the quota again which series are still in use."""
        is_old = abs(now_ms - self._board_ms) > HOUR_MS
        if is_old:
            self._memory.quota.forget_quiet(now_ms)
            self._board_ms = now_ms
        if is_old or self._board.directory is not directory or len(self._board) > _MOST_LOOK_UPS:
            self._board = Switchboard(directory, self._memory.quota)
        return self._board

    def _undo_retries(
        self, points: Points, senders: Coded[int], sizes: Ints, numbers: Floats, times_ms: Ints
    ) -> None:
        sources = [self._board.posts[sender].sender.source for sender in senders.distinct]
        prints = numbers.copy()
        for at in np.flatnonzero(np.isnan(numbers)).tolist():  # or `true` would pass for a copy of `false`
            prints[at] = hash(value) if type(value := points.values[at]) in (str, bool) else 0
        data, first_time_ms = prints.tobytes(), self._memory.first_time_ms
        ends = (np.cumsum(sizes) * numbers.itemsize).tolist()
        times_ms[:] = [
            first_time_ms(sources[code], hash((counter, data[start:end])), time_ms)
            if start < end
            else time_ms
            for code, counter, start, end, time_ms in zip(
                senders.codes.tolist(), points.counters, [0, *ends], ends, times_ms.tolist(), strict=False
            )
        ]

    def _leave_out(self, channels: list[Channel], outcome: Outcome, now_ms: int) -> None:
        """Those past the cap are still news when they next come."""
        outcome.left_out = {channel.field[0] for channel in channels}
        news = (one for one in channels if self._memory.is_news(hash((one.source, one.field)), now_ms))
        outcome.letters += [
            letter("left-out", one.cause, one, [(now_ms, None)]) for one in islice(news, MAX_CAUSES)
        ]

    def _convert_plain(self, table: Records, codes: Ints, numbers: Floats, rows: Records) -> Bools:
        """Fills in the values that need no more than their conversion, and says which they are."""
        is_plain = np.zeros(len(numbers), bool)
        if len(numbers) > _FEW_VALUES:
            rules, offsets = table["rule"][codes], table["offset"][codes]
            for rule in set(table["rule"].tolist()) - {-1}:
                quantity, convert = self._board.rules[rule]
                at = np.flatnonzero(rules == rule)
                is_plain[at] = plain_values(quantity, numbers[at], convert, offsets[at])
                rows["value"][at] = convert(numbers[at]) + offsets[at]
        return is_plain


def _checked(channel: Channel, value: Any, bad_time: str | None) -> float:
    """Raises ValueError with the cause. Without a route the unit is unknown, so the range is not checked."""
    if channel.fate in (Fate.REJECTED, Fate.UNKNOWN_FIELD):
        raise ValueError(channel.cause)
    if bad_time:
        raise ValueError(bad_time)
    route, name = channel.route, channel.field[0]
    is_switch = route is None or route.quantity.highest == 1
    if type(value) in _KINDS and not (type(value) is bool and is_switch):
        raise ValueError(f"{shown(name)} is {_KINDS[type(value)]}, not a number")
    try:
        number = number_of(value)
        if not math.isfinite(number):
            raise ValueError("is not finite")
        return checked_value(route.quantity, number, route.convert, route.offset) if route else number
    except ValueError as error:
        raise ValueError(f"{shown(name)} {shown(str(value))} {error}") from None

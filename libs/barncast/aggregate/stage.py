"""The aggregate stage: drops repeats, and sums up each series over each window."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from barncast.aggregate.closing import CANDIDATE, HOUSE_STATE, STILL_OPEN, close_windows
from barncast.aggregate.held import HeldReadings
from barncast.aggregate.outdoors import FARM_WEATHER, stamp_weather
from barncast.arrays import Floats, Ints, Records, kernel, run_starts
from barncast.stream.block import READING, WINDOW, WINDOW_FRAME, Block
from barncast.stream.letters import DeadLetter
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.stream.state import Table
from barncast.stream.timed import TimedStage
from barncast.times import STEP_MS, iso


class Aggregate(TimedStage):
    name = "aggregate"
    source = Topic.READINGS
    feeds = Topic.WINDOWS

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._houses = self.state["houses"] = Table(names, HOUSE_STATE)
        self._weather = self.state["weather"] = Table(names, FARM_WEATHER)
        self._held = self.state["held"] = HeldReadings(names)

    def step(self, block: Block) -> Iterator[tuple[Topic, Any]]:
        # Only a mark closes windows, so without one the held readings can stay where they are.
        held = self._held.take() if len(block.marks) else np.empty(0, READING)
        readings = np.concatenate((held, block.rows))
        windows, window_of = self._candidates(readings)
        windows["has_reading"][window_of[: len(held)]] = True
        late = close_windows(
            windows,
            np.append(run_starts(windows["house"]), len(windows)),
            window_of[len(held) :],
            block.rows["time_ms"].copy(),
            block.marks,
            block.bounds[block.marks["at"]],
            self._houses.rows,
            self._clock.rows,
        )
        for reading in block.rows.compress(late):
            yield Topic.DEAD_LETTERS, self._late_letter(*reading.tolist())

        in_time = np.flatnonzero(np.concatenate((np.ones(len(held), bool), ~late)))
        readings, window_of = self._without_repeats(readings.take(in_time), window_of[in_time])
        closed = windows["closed_by"] != STILL_OPEN
        changed = np.concatenate((block.frames["house"], windows["house"][closed]))
        self._houses.touch(changed)
        self._held.hold(readings.compress(~closed[window_of]), changed)
        if len(block.marks):
            done = closed[window_of]
            yield Topic.WINDOWS, self._summed_up(windows, readings.compress(done), window_of[done], block)

    def _candidates(self, readings: Records) -> tuple[Records, Ints]:
        """The windows that the readings fall into, and each reading's index among them."""
        houses = self.names.nodes["house"][readings["series"]]
        keys, window_of = np.unique(houses << 32 | readings["time_ms"] // STEP_MS + 1, return_inverse=True)
        windows = np.zeros(len(keys), CANDIDATE)
        windows["house"], windows["end_ms"] = keys >> 32, (keys & 0xFFFFFFFF) * STEP_MS
        windows["grace_ms"], windows["closed_by"] = self._registry.grace_ms(windows["house"]), STILL_OPEN
        return windows, window_of

    def _without_repeats(self, readings: Records, window_of: Ints) -> tuple[Records, Ints]:
        """Sorted by window, name and time, so that a mean does not depend on the order of arrival."""
        ranks = self.names.order["rank"][readings["series"]]
        within_window = ranks * STEP_MS + readings["time_ms"] % STEP_MS
        order = np.lexsort((within_window, window_of))
        order = order[run_starts(window_of[order], within_window[order])]
        return readings.take(order), window_of[order]

    def _summed_up(self, windows: Records, readings: Records, window_of: Ints, source: Block) -> Block:
        starts = run_starts(window_of, readings["series"])
        rows = np.empty(len(starts), WINDOW)
        rows["series"] = readings["series"][starts]
        _sum_up(readings["value"].copy(), np.append(starts, len(readings)), rows)

        # The station's name sorts first on its farm, so a house gets the weather of the same window.
        nodes, ranks = self.names.nodes, self.names.order["rank"]
        closed = np.flatnonzero(windows["closed_by"] != STILL_OPEN)
        by = windows.take(closed)
        closed = closed[np.lexsort((ranks[by["house"]], by["end_ms"], by["closed_by"]))]
        frame_of_window = np.empty(len(windows), np.int64)
        frame_of_window[closed] = np.arange(len(closed))

        frames = np.zeros(len(closed), WINDOW_FRAME)
        frames["house"], frames["time_ms"] = windows["house"][closed], windows["end_ms"][closed]
        marks = source.marks.copy()
        marks["at"] = np.searchsorted(windows["closed_by"][closed], np.arange(len(marks)), "right")
        block = Block(frames, rows[:0], marks).with_rows(rows, frame_of_window[window_of[starts]], ranks)

        # The window that ends at midnight belongs to the day before.
        context = self._registry.context(frames["house"], frames["time_ms"] - 1)
        block.frames[list(context.dtype.names or ())] = context
        self._weather.touch(nodes["farm"][frames["house"][nodes["outdoors"][frames["house"]]]])
        stamp_weather(block.frames, block.bounds, block.rows, nodes, self._weather.rows)
        return block

    def _late_letter(self, series: int, time_ms: int, value: float) -> DeadLetter:
        farm, house, sensor, quantity = self.names.paths[series]
        reading = {"farm": farm, "house": house, "sensor": sensor, "quantity": quantity}
        payload = json.dumps({"time": iso(time_ms), **reading, "value": value}).encode()
        return DeadLetter("late", "its window, or a later one, had closed", payload, farm, house)


@kernel
def _sum_up(values: Floats, bounds: Ints, rows: Records) -> None:
    for index in range(len(rows)):
        start, end = bounds[index], bounds[index + 1]
        total = lowest = highest = values[start]
        for value in values[start + 1 : end]:
            total, lowest, highest = total + value, min(lowest, value), max(highest, value)
        row = rows[index]
        row["count"], row["mean"], row["last"] = end - start, total / (end - start), values[end - 1]
        row["min"], row["max"] = lowest, highest

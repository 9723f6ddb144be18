"""The job in Quix Streams, exactly once, in two versions. It runs in `.venv-peers`.

`windows` uses Quix's tumbling windows and aggregations, as its manual shows. `by-hand` keeps the windows in
Quix's state store with code of its own, which is quicker.
"""

import sys

from quixstreams import Application
from quixstreams.dataframe.windows import Count, Last, Max, Mean, Min

from streams.job import (
    COMMIT_INTERVAL_S,
    GRACE_MS,
    START_R,
    STEP_MS,
    add_readings,
    filter_window,
    take_frame,
)

SUMS = {"count": Count, "mean": Mean, "min": Min, "max": Max, "last": Last}


def filter_series(window, key, _timestamp, _headers, state):
    series = key.decode().partition(" ")[2]
    state.set("kalman", filter_window(state.get("kalman"), series, window))
    return {series: [window]}


def singles_in_windows(readings):
    windows = readings.set_timestamp(lambda reading, *_: reading["time_ms"]).tumbling_window(
        STEP_MS, GRACE_MS
    )
    sums = {name: kind("value") for name, kind in SUMS.items()}
    return windows.agg(**sums).final().apply(filter_series, stateful=True, metadata=True)


def singles_by_hand(readings):
    def add(reading, state):
        windows = state.get("windows", [])
        closed = add_readings(windows, [reading["time_ms"]], [reading["value"]])
        state.set("windows", windows)
        return closed

    return readings.apply(add, stateful=True, expand=True).apply(filter_series, stateful=True, metadata=True)


def frames_in_windows(frames):
    """A row for each minute of a house, so that one window holds all its series."""

    def rows(frame):
        columns = {"time_ms": frame["times_ms"], **frame["values"]}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def filter_house(sums, state):
        kalmans, results = state.get("kalmans", {}), {}
        for series in START_R:
            window = {"end": sums["end"]} | {name: sums[f"{name} {series}"] for name in SUMS}
            kalmans[series], results[series] = filter_window(kalmans.get(series), series, window), [window]
        state.set("kalmans", kalmans)
        return results

    minutes = frames.apply(rows, expand=True).set_timestamp(lambda row, *_: row["time_ms"])
    sums = {f"{name} {series}": kind(series) for name, kind in SUMS.items() for series in START_R}
    return minutes.tumbling_window(STEP_MS, GRACE_MS).agg(**sums).final().apply(filter_house, stateful=True)


def frames_by_hand(frames):
    def take(frame, state):
        house = state.get("house", {})
        results = take_frame(house, frame)
        state.set("house", house)
        return results

    return frames.apply(take, stateful=True)


JOBS = {
    ("singles", "windows"): singles_in_windows,
    ("singles", "by-hand"): singles_by_hand,
    ("frames", "windows"): frames_in_windows,
    ("frames", "by-hand"): frames_by_hand,
}


def main(broker, prefix, folder, shape, version):
    app = Application(
        broker,
        consumer_group=prefix,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=COMMIT_INTERVAL_S,
        state_dir=folder,
        loglevel="WARNING",
    )
    readings = app.dataframe(app.topic(f"{prefix}.readings"))
    JOBS[shape, version](readings).to_topic(app.topic(f"{prefix}.filtered"))
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The job in Quix Streams, exactly once. It runs in `.venv-peers`.

Single messages have two versions. `windows` is what Quix's guide to windowing shows. `state` keeps the
windows by hand in Quix's state store, which is quicker.
"""

import sys

from quixstreams import Application
from quixstreams.dataframe.windows import Count, Last, Max, Mean, Min

from streams.job import COMMIT_INTERVAL_S, GRACE_MS, STEP_MS, add_readings, filter_window, take_frame


def on_reading(reading, state):
    windows = state.get("windows", [])
    closed = add_readings(windows, [reading["time_ms"]], [reading["value"]])
    state.set("windows", windows)
    return closed


def on_window(window, key, _timestamp, _headers, state):
    series = key.decode().partition(" ")[2]
    state.set("kalman", filter_window(state.get("kalman"), series, window))
    return {series: [window]}


def on_frame(frame, state):
    house = state.get("house", {})
    results = take_frame(house, frame)
    state.set("house", house)
    return results


def main(broker, prefix, shape, folder, version="state"):
    app = Application(
        broker,
        consumer_group=prefix,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=COMMIT_INTERVAL_S,
        state_dir=folder,
        loglevel="WARNING",
    )
    if shape == "frames":
        results = app.dataframe(app.topic(f"{prefix}.readings")).apply(on_frame, stateful=True)
    else:
        if version == "windows":
            topic = app.topic(f"{prefix}.readings", timestamp_extractor=lambda value, *_: value["time_ms"])
            sums = {"mean": Mean, "min": Min, "max": Max, "last": Last}
            windows = (
                app.dataframe(topic)
                .tumbling_window(STEP_MS, GRACE_MS)
                .agg(count=Count(), **{name: kind("value") for name, kind in sums.items()})
                .final()
            )
        else:
            topic = app.topic(f"{prefix}.readings")
            windows = app.dataframe(topic).apply(on_reading, stateful=True, expand=True)
        results = windows.apply(on_window, stateful=True, metadata=True)
    results.to_topic(app.topic(f"{prefix}.filtered"))
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])

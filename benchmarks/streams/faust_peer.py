"""The job in stock Faust: an agent and Tables.

It runs at least once, Faust's default and its cheaper mode, as `exactly_once` does not store outputs and
offsets atomically. The windows are kept by hand, as a windowed Table closes them by the wall clock.
"""

import sys

import faust

from streams.job import COMMIT_INTERVAL_S, add_readings, filter_window, take_frame


def main(broker, prefix, folder, shape, partitions):
    app = faust.App(
        prefix,
        broker=f"kafka://{broker}",
        broker_commit_interval=COMMIT_INTERVAL_S,
        topic_partitions=int(partitions),
        datadir=folder,
        web_enabled=False,
    )
    readings = app.topic(f"{prefix}.readings", key_type=str, key_serializer="raw")
    filtered = app.topic(f"{prefix}.filtered", key_type=str, key_serializer="raw")
    states, kalmans = app.Table("states"), app.Table("kalmans")

    async def on_readings(stream):
        async for key, reading in stream.items():
            windows = states.get(key, [])
            closed = add_readings(windows, [reading["time_ms"]], [reading["value"]])
            states[key] = windows
            for window in closed:
                series = key.partition(" ")[2]
                kalmans[key] = filter_window(kalmans.get(key), series, window)
                await filtered.send(key=key, value={series: [window]})

    async def on_frames(stream):
        async for key, frame in stream.items():
            house = states.get(key, {})
            results = take_frame(house, frame)
            states[key] = house
            await filtered.send(key=key, value=results)

    app.agent(readings)(on_frames if shape == "frames" else on_readings)
    app.finalize()
    worker = faust.Worker(app, loglevel="error", quiet=True)
    worker.spinner = None
    worker.execute_from_commandline()


if __name__ == "__main__":
    main(*sys.argv[1:])

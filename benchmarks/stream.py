"""Runs one window-and-filter job in barncast and its peers, and compares their CPU for each reading.

Run it with `make bench-stream`. It exits 1 where a figure falls short of its goal, or results disagree.
`docs/speed.md` has the method.
"""

import argparse
import asyncio
import contextlib
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from barncast_services.kafka.broker import Broker
from rigs.brokers import Brokers
from streams.contenders import CONTENDERS
from streams.data import FRAMES, SINGLES
from streams.trial import started

SHAPES = {shape.name: shape for shape in (SINGLES, FRAMES)}
GOALS = {
    "singles": {"quix": 4, "quix-by-hand": 4, "faust": 20},
    "frames": {"quix": 2, "quix-by-hand": 2},
}
"""How many times cheaper than a peer barncast must be, on a backlog."""


async def measure(shape, contenders, broker, options):
    """A row of figures for each contender."""
    async with contextlib.AsyncExitStack() as stack:
        trials = [
            await stack.enter_async_context(started(contender, shape, broker, options.partitions))
            for contender in contenders
        ]
        await asyncio.gather(*(trial.warm_up() for trial in trials))
        figures = {"backlog µs": [await trial.backlog_us() for trial in trials]}
        if not options.backlog_only:
            # These take little of a core, so they can share the time.
            figures["live µs"] = await asyncio.gather(*(trial.live_us() for trial in trials))
            figures["idle %"] = await asyncio.gather(*(trial.idle_pct() for trial in trials))
        figures["agrees"] = [await trial.agrees() for trial in trials]
    return pd.DataFrame(figures, [contender.name for contender in contenders])


def report(shape, figures):
    """Prints the figures beside the goals, and returns whether all are met."""
    print(f"\n{shape.name}: CPU for each reading, and the share of a core when idle")
    print(figures.to_string(float_format="{:.2f}".format), flush=True)
    met = figures["agrees"].all()
    if "barncast" not in figures.index:
        return met
    costs = figures.filter(like="µs")
    for peer, ratios in (costs.loc["barncast"] / costs.drop("barncast")).iterrows():
        goal, verdict = GOALS[shape.name].get(peer), ""
        line = f"barncast / {peer}: {ratios['backlog µs']:.3f} on a backlog"
        if goal:
            verdict = "met" if ratios["backlog µs"] <= 1 / goal else "SHORT"
            line += f" (goal: at most 1/{goal} = {1 / goal:.3f})"
        if "live µs" in ratios:
            line += f", {ratios['live µs']:.3f} live"
        print(f"{verdict:5}  {line}", flush=True)
        met &= verdict != "SHORT"
    return met


async def compare(options):
    contenders = [one for one in CONTENDERS if one.name in options.only]
    async with contextlib.AsyncExitStack() as stack:
        if options.kafka:
            broker = Broker(options.kafka)
        else:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            broker = (await stack.enter_async_context(Brokers(folder, 1))).broker
        shapes = [SHAPES[name] for name in options.shape]
        verdicts = [report(shape, await measure(shape, contenders, broker, options)) for shape in shapes]
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [contender.name for contender in CONTENDERS]
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="the contenders to run")
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--backlog-only", action="store_true", help="leave out live pace and idle")
    parser.add_argument("--partitions", type=int, help="barncast's default if left out")
    parser.add_argument("--kafka", metavar="HOST:PORT", help="a spare broker; by default one is started")
    return int(not asyncio.run(compare(parser.parse_args())))


if __name__ == "__main__":
    sys.exit(main())

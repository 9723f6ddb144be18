"""Fuzzes the live parsers, through their shared check and on to the records that ingest stores.

    python benchmarks/fuzz.py [FORMAT...] [--seconds 600]

`make bench-fuzz` installs atheris first. A crash, an input that takes over 10 s, or more than 1 GB of memory
fails the run, and the input is left in the current folder.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import atheris

with atheris.instrument_imports(include=["barncast.readings", "barncast.farms", "barncast.units"]):
    from barncast.errors import InputError
    from barncast.farms.directory import Directory
    from barncast.quantities import CODE, QUANTITIES
    from barncast.readings.checks import EARLIEST_MS, MAX_CLOCK_SKEW_MS
    from barncast.readings.live.formats import FORMATS
    from barncast.readings.live.intake import Intake
    from barncast.readings.live.memory import Memory
    from barncast.readings.live.points import Envelope
    from barncast.readings.live.unassigned import claim
    from barncast.readings.routing import Source
    from barncast.stream.log import live_block
    from barncast.stream.names import Names
    from barncast.stream.stage import Topic
    from barncast.wire.topics import messages
from rigs import payloads

_NOW_MS = 1_773_129_630_000
_KEYS = [
    "value",
    "values",
    "ts",
    "time",
    "timestamp",
    "unit",
    "farm",
    "house",
    "sensor",
    "device",
    "alias",
    "host",
    "metrics",
    "tags",
    "fields",
    "simulated",
    "bn",
    "bt",
    "bu",
    "bv",
    "n",
    "u",
    "t",
    "v",
    "vs",
    "vb",
    "s",
    "x_",
    "temp_f",
    "mains_power",
    "outdoor_temp",
]
_ODD = [
    None,
    True,
    0,
    -1,
    85,
    1e308,
    -1e308,
    2**63,
    10**400,
    float("nan"),
    "",
    " ",
    "*",
    "21,5",
    "\ud800",
    "K",
    "%",
]
_ODD += [
    "2026-03-10 08:00",
    "9999-12-31T23:59:59-23:00",
    "0001-01-01T00:00:00+23:00",
    "x" * 300,
    [],
    {},
    *_KEYS,
]


def fuzz(format_name: str, seconds: int) -> None:
    warnings.simplefilter("error")
    directory, intake = Directory([payloads.registered_farm(2)]), Intake(Memory())
    runs = 0

    def run(body: bytes) -> None:
        nonlocal intake, runs
        if (runs := runs + 1) % 5000 == 0:
            intake = Intake(Memory())
        farm, precision = ("", "north", "south")[len(body) % 3], ("", "", "", "ns", "s")[len(body) % 5]
        envelope = Envelope(_NOW_MS, Source(payloads.eui(0)), precision)
        try:
            outcome = intake.take(FORMATS[format_name](body, envelope), envelope, directory, farm)
        except InputError:
            return
        for series, time_ms, value in outcome.rows.tolist():
            path = outcome.names.paths[series]
            assert farm in ("", path[0])
            assert QUANTITIES[CODE[path[3]]].lowest <= value <= QUANTITIES[CODE[path[3]]].highest
            assert EARLIEST_MS <= time_ms <= _NOW_MS + MAX_CLOCK_SKEW_MS
        assert all(farm in ("", letter.farm) for letter in outcome.letters)
        if len(outcome.rows):
            messages(Topic.READINGS, [live_block(outcome.rows, outcome.names)], outcome.names)
        messages(Topic.DEAD_LETTERS, outcome.letters, outcome.names)
        if outcome.unassigned and runs % 10 == 0:
            claim(outcome.letters, directory, Names())

    with tempfile.TemporaryDirectory() as corpus:
        for count in (1, 2, 7):
            seed = payloads.body(format_name, payloads.samples(count, 3, _NOW_MS))
            Path(corpus, str(count)).write_bytes(seed)
        limits = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=1024", "-max_len=8192"]
        atheris.Setup([sys.argv[0], corpus, "-print_final_stats=1", *limits], run, custom_mutator=_mutated)
        atheris.Fuzz()


def _mutated(body: bytes, most_bytes: int, seed: int) -> bytes:
    """Changing bytes nearly always breaks JSON, so two times in three its tree is changed instead."""
    chance = random.Random(seed)
    try:
        root = [json.loads(body)]
    except (ValueError, RecursionError):
        words = re.split(rb"([ ,=\n])", body)
        words[chance.randrange(len(words))] = (
            json.dumps(chance.choice(_ODD)).strip(chance.choice('" ')).encode()
        )
        return (b"".join(words) if seed % 3 == 0 else atheris.Mutate(body, most_bytes))[:most_bytes]
    if seed % 3 == 0:
        return atheris.Mutate(body, most_bytes)
    nodes: list[Any] = [root]
    for node in nodes:
        nodes += [
            one for one in (node.values() if isinstance(node, dict) else node) if isinstance(one, dict | list)
        ]
    node = chance.choice(nodes)
    new = chance.choice(_ODD) if chance.random() < 0.8 else json.loads(json.dumps(chance.choice(nodes)))
    if isinstance(node, list):
        at = chance.randint(0, len(node))
        node[at : at + chance.randint(0, 1)] = [new]
    elif node and chance.random() < 0.2:
        del node[chance.choice(list(node))]
    else:
        node[chance.choice(list(node) if node and chance.random() < 0.6 else _KEYS)] = new
    return json.dumps(root[0]).encode()[:most_bytes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", metavar="FORMAT", help=", ".join(FORMATS))
    parser.add_argument("--seconds", type=int, default=600)
    options = parser.parse_args()
    if len(options.formats) == 1:
        fuzz(options.formats[0], options.seconds)  # ends the process
    for name in options.formats or FORMATS:
        subprocess.run([sys.executable, __file__, name, f"--seconds={options.seconds}"], check=True)


if __name__ == "__main__":
    main()

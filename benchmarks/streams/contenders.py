"""Who runs the job, and how each is started, fed and checked."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from barncast.stream.stage import Topic
from streams.agreement import barncast_agrees, floor_agrees, peer_agrees
from streams.data import FRAMES, SINGLES, Shape, avro_minute, json_minute
from streams.job import COMMIT_INTERVAL_S

ROOT = Path(__file__).resolve().parents[2]
_PEERS_PYTHON = ROOT / ".venv-peers" / "bin" / "python"


@dataclass(frozen=True)
class Contender:
    name: str
    arguments: str
    """Its command line after `python -m`."""
    python: Path = Path(sys.executable)
    minute: Callable = json_minute
    agrees: Callable = peer_agrees
    groups: Mapping[str, Topic] = field(default_factory=lambda: {"{prefix}": Topic.READINGS})
    """Its consumer groups, in the order that a reading passes them."""
    backlog_min: Mapping[Shape, int] = field(default_factory=dict)
    """A shorter stretch, where the whole would take too long."""


CONTENDERS = (
    Contender(
        "barncast",
        "barncast_services run aggregate filter --kafka {broker} --topic-prefix {prefix} --port 0 --quiet "
        f"--commit-interval-s {COMMIT_INTERVAL_S}",
        minute=avro_minute,
        agrees=barncast_agrees,
        groups={"{prefix}.aggregate": Topic.READINGS, "{prefix}.filter": Topic.WINDOWS},
    ),
    Contender(
        "quix",
        "streams.quix_peer {broker} {prefix} {folder} {shape} windows",
        _PEERS_PYTHON,
        backlog_min={SINGLES: 30, FRAMES: 120},
    ),
    Contender("quix-by-hand", "streams.quix_peer {broker} {prefix} {folder} {shape} by-hand", _PEERS_PYTHON),
    Contender(
        "faust",
        "streams.faust_peer {broker} {prefix} {folder} {shape} {partitions}",
        backlog_min={SINGLES: 10, FRAMES: 120},
    ),
    Contender("floor", "streams.floor {broker} {prefix}", minute=avro_minute, agrees=floor_agrees),
)

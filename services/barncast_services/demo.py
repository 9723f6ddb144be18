"""The embedded driver on a quick clock, fed by a simulated farm whose fans fail."""

import asyncio
import socket
import tempfile
import time
from pathlib import Path

from barncast.simulation import Failure, FailureKind, Settings, Simulation
from barncast.stream.block import Block
from barncast.stream.log import heartbeat, live_block
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS
from barncast.wire.topics import messages
from barncast_services.clock import wall_clock_ms
from barncast_services.embedded.database import open_database
from barncast_services.embedded.driver import Embedded
from barncast_services.service import run_until_signalled

_SPEED = 60
_HISTORY_MS = 4 * DAY_MS
_FAILS_AFTER_MS = 10 * MINUTE_MS
_FAILS_EVERY_MS = 4 * HOUR_MS
_REPAIRED_AFTER_MS = 90 * MINUTE_MS
_FAILING_HOUSE = "f1-h2"


class _QuickClock:
    """Stands still until it is started."""

    def __init__(self, start_ms: int) -> None:
        self._start_ms = start_ms
        self._started_at: float | None = None

    def start(self) -> None:
        self._started_at = time.monotonic()

    def __call__(self) -> int:
        elapsed_s = 0 if self._started_at is None else time.monotonic() - self._started_at
        return self._start_ms + int(elapsed_s * _SPEED * SECOND_MS)


class _Farm:
    name = "demo"

    def __init__(self, simulation: Simulation, names: Names, embedded: Embedded, clock: _QuickClock) -> None:
        self._simulation, self._names, self._embedded, self._clock = simulation, names, embedded, clock

    def waiting_for(self) -> None:
        return None

    async def run(self) -> None:
        await self._embedded.ingest.wait_for_directory()
        await self._store(self._readings())
        await self._store(heartbeat(self._clock(), self._clock()))  # closes the history's windows
        for runner in self._embedded.runners:
            await runner.caught_up()
        self._clock.start()
        print(
            f"The console is at {self._embedded.server.address}\n"
            f"A second there is a minute on the farm. In {_FAILS_AFTER_MS // _SPEED // SECOND_MS} seconds "
            f"the fans of {_FAILING_HOUSE} fail, and its alarms follow. Ctrl-C stops the demo.",
            flush=True,
        )
        while True:
            await asyncio.sleep(0.2)
            await self._store(self._readings())

    def _readings(self) -> Block:
        return live_block(self._simulation.advance(self._clock()), self._names)

    async def _store(self, block: Block) -> None:
        await self._embedded.ingest.store({Topic.READINGS: messages(Topic.READINGS, [block], self._names)})


def run_demo(listener: socket.socket, seed: int) -> None:
    print("Simulating four days of history. The first run also compiles, for up to a minute.", flush=True)
    now_ms, names = wall_clock_ms() // MINUTE_MS * MINUTE_MS, Names()
    starts_ms = range(now_ms + _FAILS_AFTER_MS, now_ms + 6 * DAY_MS, _FAILS_EVERY_MS)
    failures = tuple(
        Failure(FailureKind.FANS, _FAILING_HOUSE, start, _REPAIRED_AFTER_MS) for start in starts_ms
    )
    settings = Settings(
        start_ms=now_ms - _HISTORY_MS, houses_per_farm=4, age_days=31, seed=seed, failures=failures
    )
    simulation, clock = Simulation(settings, names), _QuickClock(now_ms)
    with tempfile.TemporaryDirectory() as folder, open_database(Path(folder)) as engine:
        embedded = Embedded(engine, simulation.farms, listener, clock)
        asyncio.run(run_until_signalled([*embedded.services, _Farm(simulation, names, embedded, clock)]))

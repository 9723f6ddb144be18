"""Faults of the process that confirms readings: ingest on Kafka, and the embedded driver.

The log then depends on the wall clock, so it cannot be recorded first. Instead, every confirmed reading
must be counted exactly once by an unbroken run over the log that was stored.
"""

import asyncio
import contextlib
import random
import resource
import sqlite3
import uuid
from collections.abc import Awaitable, Callable
from pathlib import Path

import httpx

from barncast.pipeline import STAGES
from barncast.stream.stage import Outputs, Topic
from barncast.times import DAY_MS, MINUTE_MS, STEP_MS, iso
from barncast.wire.codec import encode
from barncast_services.charts.points import house_points
from barncast_services.clock import wall_clock_ms
from barncast_services.jobs import Job, Quarantine
from barncast_services.kafka.setup import open_cluster
from faulty.run import Damage
from rigs.brokers import Brokers, until
from rigs.logs import committed_values
from rigs.workers import Worker, kafka_options

_MAX_POSTS = 40_000


class _Gateway:
    """Posts a backlog a minute at a time, and repeats each post until it is confirmed."""

    def __init__(self, arguments: list[str], log: Path, seed: int) -> None:
        self._start = lambda: Worker(arguments, log)
        self._random = random.Random(seed)
        self.start_ms = wall_clock_ms() - 30 * DAY_MS
        self.worker, self.confirmed, self.refused, self._stopping = self._start(), 0, 0, False

    async def through(self, faults: list[Callable[["_Gateway"], Awaitable[None]]]) -> None:
        posting = asyncio.create_task(self._post())
        try:
            for fault in faults:
                await self._some_posts()
                await fault(self)
            await self._some_posts()
        finally:
            self._stopping = True
            await asyncio.wait_for(posting, 60)

    async def _some_posts(self) -> None:
        goal = self.confirmed + self._random.randrange(20, 150)

        async def reached() -> bool:
            return self.confirmed >= goal

        await until(reached, "posts to be confirmed")

    async def _post(self) -> None:
        for minute in range(_MAX_POSTS):
            value = 45 if minute % 60 > 50 else 20 + minute % 7 / 10
            reading = {"house": "h1", "quantity": "temperature_c", "value": value}
            for _ in range(2000):
                with contextlib.suppress(
                    httpx.TransportError, RuntimeError
                ):  # the latter: its client is closed
                    reply = await self.worker.http.post(
                        "/v1/readings", json=[reading | {"time": iso(self.start_ms + minute * MINUTE_MS)}]
                    )
                    if reply.is_success:
                        self.confirmed += reply.json()["accepted"]
                        break
                    self.refused += reply.status_code == 503 and "Retry-After" in reply.headers
                await asyncio.sleep(0.05)
            if self._stopping:
                return

    async def kill(self) -> None:
        await self.worker.stop()
        self.worker = self._start()

    async def fill_disk(self) -> None:
        """No file of the process can be written to, until a post has been refused."""
        refused, pid = self.refused, self.worker.process.pid
        limits = resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))

        async def was_refused() -> bool:
            return self.refused > refused

        await until(was_refused, "a 503")
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


def _unbroken(log: list[bytes]) -> tuple[Job, Outputs]:
    job = Job(STAGES, Quarantine())
    return job, job.feed(list(enumerate(log)))


def _count_readings(log: list[bytes], gateway: _Gateway, damage: Damage) -> None:
    _, outputs = _unbroken([*log, encode("end", {"farm": "h1", "house": "h1"})])
    counted = [
        time_ms
        for block in outputs[Topic.WINDOWS]
        for time_ms in block.frames["time_ms"].repeat(block.rows["count"]).tolist()
    ]
    times_ms = (gateway.start_ms + minute * MINUTE_MS for minute in range(gateway.confirmed))
    damage.add([(time_ms // STEP_MS + 1) * STEP_MS for time_ms in times_ms], counted)


async def kill_ingest(brokers: Brokers, kills: int, seed: int, folder: Path, damage: Damage) -> None:
    cluster = await open_cluster(brokers.broker, f"faults-{uuid.uuid4().hex[:8]}", 1)
    arguments = ["ingest", *kafka_options(cluster)]
    gateway = _Gateway(arguments, folder / f"{cluster.prefix}-ingest.log", seed)
    try:
        await gateway.through([_Gateway.kill] * kills)
    finally:
        await gateway.worker.stop()
    _count_readings((await committed_values(cluster, Topic.READINGS))[0], gateway, damage)


async def break_embedded(kills: int, full_disks: int, seed: int, folder: Path, damage: Damage) -> None:
    faults = [_Gateway.kill] * kills + [_Gateway.fill_disk] * full_disks
    random.Random(seed).shuffle(faults)
    gateway = _Gateway(["--data", str(folder / "embedded")], folder / "embedded.log", seed)
    try:
        await gateway.through(faults)
        await gateway.kill()
        await gateway.worker.ready()  # and so it has caught up
        await asyncio.sleep(1)
    finally:
        await gateway.worker.stop()

    with contextlib.closing(sqlite3.connect(folder / "embedded/barncast.sqlite")) as database:
        log = [value for (value,) in database.execute("SELECT value FROM readings ORDER BY offset")]
        climate = database.execute("SELECT time_ms, value FROM climate ORDER BY time_ms").fetchall()
        alarms = database.execute("SELECT id, raised_ms, cleared_ms FROM alarms").fetchall()
    _count_readings(log, gateway, damage)
    job, outputs = _unbroken(log)
    points = (house_points(block, job.names)[["time_ms", "value"]] for block in outputs[Topic.CLIMATE])
    damage.add([row for table in points for row in table.itertuples(index=False, name=None)], climate)
    changes = [(id_, time_ms) for id_, *times_ms in alarms for time_ms in times_ms if time_ms]
    damage.add([(alert.id, alert.time_ms) for alert in outputs[Topic.ALERTS]], changes, ordered=False)

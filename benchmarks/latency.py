"""`make bench-latency`: from posting the reading that confirms an emergency to reading the alert on Kafka."""

import asyncio
import itertools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tomli_w

from barncast.stream.stage import Topic
from barncast.times import SECOND_MS, STEP_MS, iso
from barncast.wire.public import read_alert
from barncast_services.catalogue import STAGE_SERVICES
from barncast_services.clock import wall_clock_ms
from barncast_services.kafka.cluster import Cluster
from barncast_services.kafka.reading import committed_consumer
from barncast_services.kafka.setup import open_cluster
from rigs.brokers import Brokers
from rigs.fleet import LEVELS, Fleet
from rigs.goals import at_most
from rigs.workers import Worker, kafka_options

HOUSES = 10_000
EMERGENCIES_PER_S = 5


class Load:
    def __init__(self, fleet: Fleet, ingest: Worker) -> None:
        self._fleet, self._ingest = fleet, ingest
        self._unhurt = iter(fleet.places)
        self._posted_at: dict[str, float] = {}
        self._seconds: list[float] = []
        self.posts = 0

    async def post(
        self, place: tuple[str, str], sensor: str, values: dict[str, float], ago_ms: int = 0
    ) -> None:
        fields = {
            "time": iso(wall_clock_ms() - ago_ms),
            "farm": place[0],
            "house": place[1],
            "sensor": sensor,
        }
        body = [fields | {"quantity": quantity, "value": value} for quantity, value in values.items()]
        assert (await self._ingest.http.post("/v1/readings", json=body)).json()["accepted"] == len(body)
        self.posts += 1

    async def report_every_minute(self, tasks: asyncio.TaskGroup) -> None:
        """By the clock, however slowly the answers come."""
        started = time.monotonic()
        for count, place in enumerate(itertools.cycle(self._fleet.places)):
            await asyncio.sleep(started + count * 60 / HOUSES - time.monotonic())
            values = dict(zip(LEVELS, self._fleet.values(wall_clock_ms(), 1)[0].tolist(), strict=True))
            tasks.create_task(self.post(place, "probe", values))

    async def read_alerts(self, cluster: Cluster) -> None:
        async with committed_consumer(cluster.broker) as consumer:
            consumer.assign(cluster.all_partitions(Topic.ALERTS))
            async for record in consumer:
                if (alert := read_alert(record.value)).kind == "emergency":
                    self._seconds.append(time.monotonic() - self._posted_at.pop(alert.house))

    async def latencies_s(self, seconds: float) -> list[float]:
        """An alert that has not come ten seconds after the last counts as infinitely late."""
        async with asyncio.TaskGroup() as tasks:
            for _ in range(int(seconds * EMERGENCIES_PER_S)):
                tasks.create_task(self._overheat(next(self._unhurt)))
                await asyncio.sleep(1 / EMERGENCIES_PER_S)
        await asyncio.sleep(10)
        latencies, self._seconds = self._seconds + [np.inf] * len(self._posted_at), []
        return latencies

    async def _overheat(self, place: tuple[str, str]) -> None:
        await self.post(place, "corner", {"temperature_c": 40}, ago_ms=2 * SECOND_MS)
        self._posted_at[place[1]] = time.monotonic()
        await self.post(place, "corner", {"temperature_c": 41})


def verdict(what: str, latencies_s: list[float]) -> bool:
    median, p99, worst = np.percentile(latencies_s, [50, 99, 100], method="higher")
    print(f"{what}: {len(latencies_s)} emergencies, median {median:.2f} s, worst {worst:.2f} s")
    return at_most("  p99", p99, 2, "s")


async def main(folder: Path) -> bool:
    fleet, config = Fleet(HOUSES, wall_clock_ms()), folder / "farms.toml"
    config.write_text(
        tomli_w.dumps({"farm": [one.farm.model_dump(exclude_none=True) for one in fleet.farms()]})
    )
    async with Brokers(folder, 1) as brokers, asyncio.TaskGroup() as tasks:
        cluster = await open_cluster(brokers.broker, "latency")
        options = kafka_options(cluster)
        workers = {name: Worker([name, *options], folder / "log") for name in STAGE_SERVICES}
        workers["ingest"] = Worker(["ingest", *options, "--config", str(config)], folder / "log")
        for worker in workers.values():
            await worker.ready()
        load, started = Load(fleet, workers["ingest"]), time.monotonic()
        background = [
            tasks.create_task(load.report_every_minute(tasks)),
            tasks.create_task(load.read_alerts(cluster)),
        ]

        # Long enough for every house to report, and then for all their windows to close and be forecast.
        window_end_s = 60 + -(wall_clock_ms() + 60 * SECOND_MS) % STEP_MS / SECOND_MS
        met = [verdict("All services", await load.latencies_s(window_end_s + 100))]
        assert await workers["forecast"].metric("barncast_records_total") >= HOUSES, "no window was forecast"
        print(f"Cores used, at {load.posts / (time.monotonic() - started):.0f} posts a second:")
        for name, worker in workers.items():
            cpu_s = await worker.metric("process_cpu_seconds_total")
            print(f"  {name:10}{cpu_s / (time.monotonic() - started):.2f}")
        for name in ("aggregate", "filter", "derive", "forecast"):
            await workers.pop(name).stop()
        met.append(verdict("Only ingest and alert", await load.latencies_s(60)))
        for task in background:
            task.cancel()
        await asyncio.sleep(1)  # for posts in progress
        for worker in workers.values():
            await worker.stop()
    return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not asyncio.run(main(Path(scratch))))

"""`make bench-scale`: CPU, memory, bytes and restore time for each house."""

import asyncio
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from barncast.pipeline import STAGES
from barncast.stream.stage import Topic
from barncast.times import DAY_MS, MINUTE_MS, STEP_MS
from barncast.wire.message import Message
from barncast.wire.snapshots import read_state, state_message
from barncast.wire.topics import messages
from barncast_services.catalogue import STAGE_SERVICES
from barncast_services.jobs import Job, Quarantine
from barncast_services.kafka.cluster import Cluster, state_topic
from barncast_services.kafka.log import KafkaLog
from barncast_services.kafka.producing import deliver, discard, start_producer
from barncast_services.kafka.setup import open_cluster
from rigs.brokers import Brokers, until
from rigs.fleet import Fleet
from rigs.goals import at_most
from rigs.logs import START_MS
from rigs.workers import Worker, kafka_options

MINUTES, WARM_UP_MINUTES = 30, 7
HISTORY_DAYS, FEW_HOUSES, RESTORED_HOUSES = 11, 12, 1000
WINDOW_MINUTES = STEP_MS // MINUTE_MS


async def under_load(cluster: Cluster, houses: int, folder: Path) -> dict[str, tuple[float, float]]:
    """By service: CPU seconds for a house and window, and bytes of memory for a house."""
    fleet, log = Fleet(houses, START_MS), KafkaLog(cluster)
    workers = {
        name: Worker([name, *kafka_options(cluster)], folder / "workers.log") for name in STAGE_SERVICES
    }

    async def of_each(metric: str) -> dict[str, float]:
        return {name: await worker.metric(metric) for name, worker in workers.items()}

    async def is_idle() -> bool:
        before = await of_each("barncast_records_total")
        await asyncio.sleep(7)  # more than a commit interval
        return await of_each("barncast_records_total") == before and not any(
            (await of_each("barncast_lag_records")).values()
        )

    async def work_through(minutes: range) -> dict[str, float]:
        for minute in minutes:
            await log.append({Topic.READINGS: messages(Topic.READINGS, fleet.minute(minute), fleet.names)})
        await until(is_idle, "the backlog", 600)
        return await of_each("process_cpu_seconds_total")

    try:
        for worker in workers.values():
            await worker.ready()
        empty = await of_each("process_resident_memory_bytes")
        await log.append({Topic.READINGS: messages(Topic.READINGS, fleet.farms(), fleet.names)})
        before = await work_through(range(WARM_UP_MINUTES))
        after = await work_through(range(WARM_UP_MINUTES, WARM_UP_MINUTES + MINUTES))
        full = await of_each("process_resident_memory_bytes")
    finally:
        await log.close()
        for worker in workers.values():
            await worker.stop()
    windows = houses * MINUTES / WINDOW_MINUTES
    return {
        name: ((after[name] - before[name]) / windows, (full[name] - empty[name]) / houses)
        for name in workers
    }


def at_live_pace() -> tuple[Counter[str], Counter[str], list[bytes]]:
    """With a full history: the bytes for a house and window by topic, plain and stored; and the state.

    State is saved after each minute's readings. A batch holds only these few houses, so it compresses less
    than those of a large fleet.
    """
    fleet, job, state = Fleet(FEW_HOUSES, START_MS), Job(STAGES, Quarantine()), {}

    def feed(batch: list) -> dict[str, list[Message]]:
        log = messages(Topic.READINGS, batch, fleet.names)
        outputs, saved = job.feed([(0, value) for _, value in log]), job.checkpoint()
        state.update(saved)
        topics: dict[str, list[Message]] = {
            topic: messages(topic, outputs[topic], job.names) for topic in outputs
        }
        for message in saved:
            topics.setdefault(state_topic(read_state(message.value)[0]), []).append(message)
        return topics | {Topic.READINGS: log}

    history = HISTORY_DAYS * DAY_MS // MINUTE_MS
    feed([*fleet.farms(), *(block for minute in range(history) for block in fleet.minute(minute))])
    plain, stored, windows = Counter[str](), Counter[str](), FEW_HOUSES * 60 / WINDOW_MINUTES
    for minute in range(history, history + 60):
        for topic, queue in feed(fleet.minute(minute)).items():
            if queue := [message for message in queue if message.key]:  # heartbeats come once for a partition
                batch = DefaultRecordBatchBuilder(2, DefaultRecordBatch.CODEC_ZSTD, 1, 0, 0, 0, 2**20)
                for offset, (key, value) in enumerate(queue):
                    batch.append(offset, 0, key, value, [])
                plain[topic] += batch.size() / windows
                stored[topic] += len(batch.build()) / windows
    return plain, stored, list(state.values())


async def restore_seconds(cluster: Cluster, records: list, folder: Path) -> dict[str, float]:
    """By service, from its start to ready, with one house's state under many names."""
    producer = await start_producer(cluster.broker)
    for farm, house in Fleet(RESTORED_HOUSES, START_MS).places:
        queues: dict = {}
        for stage, piece, saved in records:
            partition = cluster.partition(state_topic(stage), cluster.partition_of(farm))
            queues.setdefault(partition, []).append(
                state_message(stage, piece, saved._replace(owner=(farm, house)))
            )
        await deliver(producer, queues)
    await discard(producer)
    seconds = {}
    for name in STAGE_SERVICES:
        started, worker = time.monotonic(), Worker([name, *kafka_options(cluster)], folder / "workers.log")
        await worker.ready()
        seconds[name] = time.monotonic() - started
        await worker.stop()
    return seconds


async def main(folder: Path) -> bool:
    plain, stored, state = at_live_pace()
    print(f"{'Bytes a house and window':26}{'plain':>8}{'stored':>8}")
    print(*(f"{topic:26}{plain[topic]:8,.0f}{stored[topic]:8,.0f}" for topic in sorted(plain)), sep="\n")
    print(f"Whole state of a house: {sum(map(len, state)) / FEW_HOUSES / 1000:.0f} kB\n", flush=True)
    one_house = [record for record in map(read_state, state) if record[2].owner == ("farm0", "house0")]
    async with Brokers(folder, 1) as brokers:
        small, large = [
            await under_load(await open_cluster(brokers.broker, f"scale-{houses}"), houses, folder)
            for houses in (1000, 10_000)
        ]
        restore = await restore_seconds(await open_cluster(brokers.broker, "restore"), one_house, folder)

    print(f"{'':10}{'CPU µs a house and window':>28}{'kB a house':>12}{'restore, s':>12}")
    print(f"{'houses':10}{'1,000':>14}{'10,000':>14}{'10,000':>12}{RESTORED_HOUSES:12,}")
    for name in STAGE_SERVICES:
        cpu_s, memory = large[name]
        cpu = f"{small[name][0] * 1e6:14.0f}{cpu_s * 1e6:14.0f}"
        print(f"{name:10}{cpu}{memory / 1000:12.1f}{restore[name]:12.1f}")
    growth = sum(cpu_s for cpu_s, _ in large.values()) / sum(cpu_s for cpu_s, _ in small.values()) - 1
    plain_kb, stored_kb = (
        sum(sizes[state_topic(stage.name)] for stage in STAGES) / 1000 for sizes in (plain, stored)
    )
    return all(
        [
            at_most("\nGrowth of CPU for each house", growth * 100, 20, "%"),
            at_most("Memory for a house", sum(memory for _, memory in large.values()) / 1000, 500, "kB"),
            at_most(
                f"State written for a house and window ({plain_kb:.1f} kB before zstd)", stored_kb, 10, "kB"
            ),
        ]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not asyncio.run(main(Path(scratch))))

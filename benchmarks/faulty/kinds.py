"""The faults after which a run's output must equal that of the unbroken run."""

import asyncio
import os
import signal

from aiokafka.admin import NewPartitions
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from barncast.pipeline import STAGES
from barncast.wire.codec import decode, encode
from barncast.wire.message import Message
from barncast_services.catalogue import STAGE_SERVICES
from barncast_services.kafka.cluster import admin_client, state_topic
from barncast_services.kafka.reading import read_to_end
from faulty.run import Run
from faulty.sabotage import UNLUCKY_VALUE, Point
from rigs.logs import committed_offsets

_COMPACT_SOON = {
    "cleanup.policy": "compact",
    "segment.ms": "1000",
    "min.cleanable.dirty.ratio": "0.01",
    "delete.retention.ms": "0",  # so that transaction markers go too
}


async def kill(run: Run, service: str | None = None) -> None:
    service = service or run.random.choice(STAGE_SERVICES)
    await asyncio.sleep(run.random.uniform(0, 1))
    worker, _ = run.workers[service].pop()
    await worker.stop(signal.SIGKILL)
    run.start(service)


async def kill_in_transaction(run: Run, service: str | None = None, point: Point | None = None) -> None:
    service = service or run.random.choice(STAGE_SERVICES)
    _, sabotage = run.workers[service][0]
    sabotage.arm(point or _some_point(run, service), signal.SIGKILL)
    await run.feed_until(sabotage.has_struck, f"{service} to die in a transaction")
    await kill(run, service)


async def freeze_and_wake(run: Run) -> None:
    """A worker stops in a transaction, and wakes after another has committed on all its partitions."""
    service = run.random.choice(STAGE_SERVICES)
    frozen, sabotage = run.workers[service][0]
    sabotage.arm(_some_point(run, service), signal.SIGSTOP)
    await run.feed_until(sabotage.has_struck, f"{service} to freeze")
    stages = [stage.name for stage in STAGES if stage.name.startswith(service)]
    before = {stage: await committed_offsets(run.cluster, stage) for stage in stages}
    run.start(service)

    async def has_moved_on() -> bool:
        now = {stage: await committed_offsets(run.cluster, stage) for stage in stages}
        return all(new > old for stage in stages for new, old in zip(now[stage], before[stage], strict=True))

    await run.feed_until(has_moved_on, f"another {service} to take over")
    os.kill(frozen.process.pid, signal.SIGCONT)
    await _one_leaves(run, service)


async def join_and_leave(run: Run) -> None:
    service = run.random.choice(STAGE_SERVICES)
    run.start(service)
    await _one_leaves(run, service)


async def lose_a_broker(run: Run) -> None:
    await asyncio.sleep(run.random.uniform(0, 0.5))
    run.brokers.kill(run.random.randrange(run.brokers.count))
    await run.feed()
    for stage in STAGES:  # on two brokers
        await run.caught_up(stage.name, stage.source)
    await run.brokers.start()


async def restart_all_brokers(run: Run) -> None:
    await asyncio.sleep(run.random.uniform(0, 0.5))
    run.brokers.kill(*range(run.brokers.count))
    await run.brokers.start()


async def undecodable_record(run: Run) -> None:
    _, value = _unlucky_reading(run)
    await _poison(
        run, run.random.choice([run.random.randbytes(40), value[: run.random.randrange(11, len(value))]])
    )


async def raising_record(run: Run) -> None:
    await _poison(run, _unlucky_reading(run).value)


async def restore_after_compaction(run: Run) -> None:
    service = run.random.choice(["aggregate", "filter", "forecast"])
    topic = run.cluster.name(state_topic(service))
    async with admin_client(run.cluster.broker) as admin:
        await admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, topic, _COMPACT_SOON)])

    async def offsets() -> set[tuple[int, int]]:
        batches = read_to_end(run.cluster.broker, run.cluster.all_partitions(state_topic(service)))
        return {(record.partition, record.offset) async for batch in batches for record in batch}

    seen = await offsets()

    async def has_lost_records() -> bool:
        now = await offsets()
        seen.update(now)
        return seen != now

    await run.feed_until(has_lost_records, f"{topic} to be compacted")
    await kill(run, service)


async def add_partitions(run: Run) -> None:
    """To one topic or to all, and then a service starts again."""
    async with admin_client(run.cluster.broker) as admin:
        topics = [
            topic for topic in await admin.describe_topics() if topic["topic"].startswith(run.cluster.prefix)
        ]
        topics.sort(key=lambda topic: topic["topic"])
        count = max(len(topic["partitions"]) for topic in topics) + 1
        chosen = run.random.choice([topics, [run.random.choice(topics)]])
        await admin.create_partitions({topic["topic"]: NewPartitions(count) for topic in chosen})
    await kill(run)


def _some_point(run: Run, service: str) -> Point:
    # Alerts are too rare to wait for.
    return Point.ALL_SENT if service == "alert" else run.random.choice([Point.OUTPUTS_SENT, Point.ALL_SENT])


async def _one_leaves(run: Run, service: str) -> None:
    await run.feed()
    await run.all_ready()
    await run.feed()
    await asyncio.sleep(run.random.uniform(0, 1))
    worker, _ = run.workers[service].pop(run.random.randrange(2))
    await worker.stop(signal.SIGTERM)
    if worker.process.exitcode:
        raise RuntimeError(f"a {service} worker left with status {worker.process.exitcode}")


def _unlucky_reading(run: Run) -> Message:
    """A real house's next reading, but for its value."""
    key, fields = next(
        (key, fields)
        for key, value in run.unsent
        for schema, fields in [decode(value)]
        if schema == "readings"
    )
    return Message(key, encode("readings", fields | {"value": [UNLUCKY_VALUE] * len(fields["value"])}))


async def _poison(run: Run, value: bytes) -> None:
    run.poison.append(value)
    await run.send([Message(_unlucky_reading(run).key, value)])

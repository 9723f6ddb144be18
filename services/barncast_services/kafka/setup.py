"""Finds an installation's topics on the broker, and makes those that are missing."""

import asyncio
from collections.abc import Container
from contextlib import suppress

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import (
    KafkaConnectionError,
    NodeNotReadyError,
    NoError,
    TopicAlreadyExistsError,
    for_code,
)

from barncast.errors import InputError
from barncast.pipeline import STAGES
from barncast.stream.stage import Topic
from barncast.times import HOUR_MS
from barncast.wire.codec import decode, encode
from barncast.wire.message import MAX_RECORD_BYTES, Message, key_of
from barncast_services.kafka.broker import Broker
from barncast_services.kafka.cluster import Cluster, admin_client, state_topic
from barncast_services.kafka.producing import WRITE_DEADLINE_S, deliver, discard, start_producer
from barncast_services.kafka.reading import latest_values

_LAYOUT = "layout"
_DEFAULT_PARTITIONS = 12
_COMPACTED = {
    "cleanup.policy": "compact",
    # The newest segment is never compacted, and a restore reads all of it.
    "segment.ms": str(HOUR_MS),
    "segment.bytes": str(128 * 2**20),
}


async def open_cluster(
    broker: Broker, prefix: str, partitions: int | None = None, expire_after_ms: int | None = None
) -> Cluster:
    """An installation keeps its first number of partitions, since state belongs to a partition."""
    compacted = [_LAYOUT, Topic.HOUSES, *(state_topic(stage.name) for stage in STAGES)]
    configs = {
        f"{prefix}.{topic}": _COMPACTED if topic in compacted else {} for topic in (*Topic, *compacted)
    }
    configs[f"{prefix}.{Topic.HISTORY}"] = {"retention.ms": "-1"}  # an import is made once
    if expire_after_ms:  # state too
        configs = {name: {"retention.ms": str(expire_after_ms)} for name in configs}
    async with admin_client(broker) as admin:
        counts = await _partition_counts(admin, configs)
        recorded = (
            await _recorded_partitions(Cluster(broker, prefix, 1))
            if f"{prefix}.{_LAYOUT}" in counts
            else None
        )
        if recorded and partitions and partitions != recorded:
            raise InputError(
                f"--partitions: the topics {prefix}.* use {recorded} partitions, not {partitions}"
            )
        cluster = Cluster(
            broker, prefix, recorded or partitions or min(counts.values(), default=_DEFAULT_PARTITIONS)
        )
        # Another service may be making the same topics, and a new topic takes a moment to show.
        for _ in range(100):
            if len(counts) == len(configs):
                break
            await _create(
                admin, {name: configs[name] for name in configs if name not in counts}, cluster.partitions
            )
            await asyncio.sleep(0.1)
            counts = await _partition_counts(admin, configs)
    for name in configs:
        count = counts.get(name, 0)
        if count < cluster.partitions or (count > cluster.partitions and not recorded):
            raise InputError(
                f"topic {name} has {count} partitions, not {cluster.partitions}. A farm's records and state "
                "share one partition number, so every topic needs the same count"
            )
    if not recorded:
        await _record_partitions(cluster)
    return cluster


async def _partition_counts(admin: AIOKafkaAdminClient, names: Container[str]) -> dict[str, int]:
    async def ask() -> dict[str, int]:
        # Asking by name would make some brokers create the topic, with their own settings.
        topics = [topic for topic in await admin.describe_topics() if topic["topic"] in names]
        return {topic["topic"]: len(topic["partitions"]) for topic in topics if topic["partitions"]}

    for _ in range(10):  # each call goes to a random broker, and a dead one stays listed for some seconds
        with suppress(KafkaConnectionError, NodeNotReadyError):
            return await ask()
    return await ask()


async def _recorded_partitions(cluster: Cluster) -> int | None:
    values = await latest_values(cluster.broker, [cluster.partition(_LAYOUT, 0)])
    return decode(values[0])[1]["partitions"] if values else None


async def _record_partitions(cluster: Cluster) -> None:
    layout = Message(key_of(_LAYOUT), encode("layout", {"partitions": cluster.partitions}))
    producer = await start_producer(cluster.broker)
    try:
        async with asyncio.timeout(WRITE_DEADLINE_S):
            await deliver(producer, {cluster.partition(_LAYOUT, 0): [layout]})
    finally:
        await discard(producer)


async def _create(admin: AIOKafkaAdminClient, configs: dict[str, dict[str, str]], partitions: int) -> None:
    replicas = min(3, len((await admin.describe_cluster())["brokers"]))
    topics = [
        NewTopic(
            name, partitions, replicas, topic_configs=config | {"max.message.bytes": str(MAX_RECORD_BYTES)}
        )
        for name, config in configs.items()
    ]
    for name, code, cause in (await admin.create_topics(topics)).topic_errors:
        if for_code(code) not in (NoError, TopicAlreadyExistsError):
            raise InputError(f"the broker refused to make topic {name}: {cause}")

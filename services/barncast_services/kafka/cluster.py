"""One barncast installation on a broker: the names of its topics, and making them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import (
    KafkaConnectionError,
    KafkaError,
    NodeNotReadyError,
    NoError,
    TopicAlreadyExistsError,
    for_code,
)
from aiokafka.partitioner import murmur2

from barncast.errors import InputError
from barncast.pipeline import STAGES
from barncast.stream.stage import Topic
from barncast.times import HOUR_MS
from barncast.wire.codec import HEADER_BYTES
from barncast.wire.message import Message
from barncast_services.kafka.broker import Broker
from barncast_services.kafka.diagnosis import diagnose
from barncast_services.kafka.schema_registry import PUBLIC_SCHEMAS, SchemaRegistry

DEFAULT_PARTITIONS = 12
_CONNECT_DEADLINE_S = 10
_COMPACTED = {
    "cleanup.policy": "compact",
    # The newest segment is never compacted, and a restore reads all of it.
    "segment.ms": str(HOUR_MS),
    "segment.bytes": str(128 * 2**20),
}


@contextlib.asynccontextmanager
async def admin_client(broker: Broker) -> AsyncIterator[AIOKafkaAdminClient]:
    admin = AIOKafkaAdminClient(**broker.client_options())
    try:
        try:
            async with asyncio.timeout(_CONNECT_DEADLINE_S):
                await admin.start()
        except (KafkaError, OSError, ValueError):
            raise InputError(await diagnose(broker)) from None
        yield admin
    except (KafkaConnectionError, NodeNotReadyError):  # at an address that the first broker gave
        raise InputError(await diagnose(broker)) from None
    finally:
        await admin.close()


@dataclass(frozen=True)
class Cluster:
    broker: Broker
    prefix: str
    partitions: int
    confluent_headers: Mapping[Topic, bytes] = field(default_factory=dict, hash=False)

    def name(self, topic: str) -> str:
        return f"{self.prefix}.{topic}"

    def partition(self, topic: str, number: int) -> TopicPartition:
        return TopicPartition(self.name(topic), number)

    def all_partitions(self, topic: str) -> list[TopicPartition]:
        return [self.partition(topic, number) for number in range(self.partitions)]

    def registered_with(self, registry: SchemaRegistry) -> Self:
        """Registers the public topics' schemas. The result writes those topics in Confluent's framing."""
        headers = {topic: registry.register(self.name(topic), name) for topic, name in PUBLIC_SCHEMAS.items()}
        return replace(self, confluent_headers=headers)

    def framed(self, topic: Topic, messages: list[Message]) -> list[Message]:
        """A topic's messages as they go to the broker."""
        header = self.confluent_headers.get(topic)
        if header is None:
            return messages
        return [Message(key, header + value[HEADER_BYTES:]) for key, value in messages]

    def partition_of(self, farm: str) -> int:
        """What Kafka's default partitioner would choose for a key that is the farm's id alone."""
        return (murmur2(farm.encode()) & 0x7FFFFFFF) % self.partitions


def state_topic(stage: str) -> str:
    return f"state.{stage}"


def _topic_configs(prefix: str) -> dict[str, dict[str, str]]:
    compacted = [Topic.HOUSES, *(state_topic(stage.name) for stage in STAGES)]
    return {f"{prefix}.{topic}": _COMPACTED if topic in compacted else {} for topic in (*Topic, *compacted)}


async def open_cluster(
    broker: Broker, prefix: str, partitions: int | None = None, expire_after_ms: int | None = None
) -> Cluster:
    """Makes the topics that are missing. Those that exist decide the number of partitions."""
    configs = _topic_configs(prefix)
    if expire_after_ms:  # state too
        configs = {name: {"retention.ms": str(expire_after_ms)} for name in configs}
    async with admin_client(broker) as admin:
        # Another service may be making the same topics, and a new topic takes a moment to show.
        for _ in range(100):
            counts = {
                topic["topic"]: len(topic["partitions"])
                # Asking by name would make some brokers create the topic, with their own settings.
                for topic in await admin.describe_topics()
                if topic["topic"] in configs and topic["partitions"]
            }
            partitions = partitions or next(iter(counts.values()), DEFAULT_PARTITIONS)
            for name, count in counts.items():
                if count != partitions:
                    raise InputError(
                        f"topic {name} has {count} partitions, not {partitions}. A farm's records and state "
                        "share one partition number, so every topic needs the same count"
                    )
            if len(counts) == len(configs):
                return Cluster(broker, prefix, partitions)
            await _create(admin, {name: configs[name] for name in configs if name not in counts}, partitions)
            await asyncio.sleep(0.1)
    raise InputError(f"the broker at {broker.address} has not made the topics {prefix}.*; see its log")


async def _create(admin: AIOKafkaAdminClient, configs: dict[str, dict[str, str]], partitions: int) -> None:
    replicas = min(3, len((await admin.describe_cluster())["brokers"]))
    topics = [NewTopic(name, partitions, replicas, topic_configs=config) for name, config in configs.items()]
    for name, code, cause in (await admin.create_topics(topics)).topic_errors:
        if for_code(code) not in (NoError, TopicAlreadyExistsError):
            raise InputError(f"the broker refused to make topic {name}: {cause}")

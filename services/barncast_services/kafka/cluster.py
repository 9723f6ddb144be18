"""One barncast installation on a broker: its topics, and which partition a farm is on."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import (
    KafkaConnectionError,
    KafkaError,
    NodeNotReadyError,
)
from aiokafka.partitioner import murmur2

from barncast.errors import InputError
from barncast.stream.stage import Topic
from barncast.wire.codec import HEADER_BYTES
from barncast.wire.message import Message
from barncast_services.kafka.broker import Broker
from barncast_services.kafka.diagnosis import diagnose
from barncast_services.kafka.schema_registry import PUBLIC_SCHEMAS, SchemaRegistry

_CONNECT_DEADLINE_S = 10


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

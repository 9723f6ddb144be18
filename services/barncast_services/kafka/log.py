"""Ingest's log, on Kafka."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Collection
from functools import lru_cache

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError

from barncast.farms.config import FarmChange
from barncast.stream.stage import Topic
from barncast.wire.message import Message, farm_of
from barncast.wire.records import farms_in
from barncast_services.ingest.service import NotStoredError, Writes
from barncast_services.kafka.cluster import Cluster
from barncast_services.kafka.producing import WRITE_DEADLINE_S, deliver, discard, start_producer
from barncast_services.kafka.reading import committed_consumer, latest_values, read_to_end


class KafkaLog:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._producer: AIOKafkaProducer | None = None
        self._partition_of = lru_cache(1 << 18)(lambda key: cluster.partition_of(farm_of(key)))

    async def farms(self) -> list[FarmChange]:
        async with self._reporting_faults():
            values = await latest_values(self._cluster.broker, self._cluster.all_partitions(Topic.HOUSES))
        return farms_in(values)

    async def follow(self) -> AsyncGenerator[list[bytes]]:
        broker, partitions = self._cluster.broker, self._cluster.all_partitions(Topic.HOUSES)
        async with self._reporting_faults():
            stored = [record async for records in read_to_end(broker, partitions) for record in records]
            positions = {TopicPartition(one.topic, one.partition): one.offset + 1 for one in stored}
            yield list({record.key: record.value for record in stored}.values())
            del stored
            async with committed_consumer(broker) as consumer:
                consumer.assign(partitions)
                for partition, offset in positions.items():
                    consumer.seek(partition, offset)
                while True:
                    fetched = await consumer.getmany(timeout_ms=1000)
                    yield [record.value for records in fetched.values() for record in records]

    async def read(self, topic: Topic, farms: Collection[str] | None = None) -> AsyncIterator[list[bytes]]:
        partitions = self._cluster.all_partitions(topic)
        if farms is not None:
            partitions = [partitions[number] for number in set(map(self._cluster.partition_of, farms))]
        async with self._reporting_faults():
            async for records in read_to_end(self._cluster.broker, partitions):
                yield [record.value for record in records]

    async def append(self, writes: Writes) -> None:
        routed: defaultdict[TopicPartition, list[Message]] = defaultdict(list)
        for topic, queue in writes.items():
            partitions = self._cluster.all_partitions(topic)
            for message in self._cluster.framed(topic, list(queue)):
                for partition in (
                    partitions if message.key is None else [partitions[self._partition_of(message.key)]]
                ):
                    routed[partition].append(message)
        async with self._reporting_faults(), asyncio.timeout(WRITE_DEADLINE_S):
            self._producer = self._producer or await start_producer(self._cluster.broker)
            await deliver(self._producer, routed)

    async def close(self) -> None:
        if self._producer:
            producer, self._producer = self._producer, None
            await discard(producer)

    @contextlib.asynccontextmanager
    async def _reporting_faults(self) -> AsyncIterator[None]:
        try:
            yield
        except (KafkaError, OSError) as error:
            await self.close()
            cause = (
                f"Kafka at {self._cluster.broker.address} failed or did not answer ({type(error).__name__})"
            )
            raise NotStoredError(cause) from error

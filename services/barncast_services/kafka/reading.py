"""Reading a partition from its start to its present end."""

import asyncio
from collections.abc import AsyncIterator, Collection
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord

from barncast_services.kafka.broker import Broker

STALL_DEADLINE_S = 60


def _contains_abort_marker(_: PartitionRecords, batch: Any) -> bool:
    record = next(batch, None)
    return record is not None and ControlRecord.parse(record.key) == ABORT_MARKER


# Compaction can leave a control batch with no records. aiokafka raises on it, which would make a state topic
# unreadable. The Java client reads on.
PartitionRecords._contains_abort_marker = _contains_abort_marker


def committed_consumer(
    broker: Broker, auto_offset_reset: str = "earliest", **options: Any
) -> AIOKafkaConsumer:
    """A consumer that sees only committed transactions, and commits nothing by itself."""
    return AIOKafkaConsumer(
        **broker.client_options(),
        isolation_level="read_committed",
        enable_auto_commit=False,
        auto_offset_reset=auto_offset_reset,
        **options,
    )


async def end_offsets(broker: Broker, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
    # For a read_committed consumer the end is the last stable offset, which lags while the markers of a
    # finished transaction are on their way. So the end comes from a consumer that sees everything.
    async with AIOKafkaConsumer(**broker.client_options()) as probe:
        return await probe.end_offsets(list(partitions))


async def read_to_end(
    broker: Broker, partitions: Collection[TopicPartition]
) -> AsyncIterator[list[ConsumerRecord]]:
    """Every committed record written before the call. Each list is from one partition."""
    ends = {partition: end for partition, end in (await end_offsets(broker, partitions)).items() if end > 0}
    if not ends:
        return
    async with committed_consumer(broker, fetch_max_wait_ms=50) as consumer:
        for partition, end in ends.items():
            consumer.assign([partition])
            # Markers take up offsets, so the last offset may never come as a record.
            while (position := await consumer.position(partition)) < end:
                async with asyncio.timeout(STALL_DEADLINE_S):
                    while await consumer.position(partition) == position:
                        fetched = await consumer.getmany(partition, timeout_ms=20)
                if records := fetched.get(partition):
                    yield records


async def latest_values(broker: Broker, partitions: Collection[TopicPartition]) -> list[bytes]:
    """The last value of each key in compacted partitions."""
    latest = {}
    async for records in read_to_end(broker, partitions):
        latest.update({record.key: record.value for record in records})
    return list(latest.values())

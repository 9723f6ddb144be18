"""Writing to Kafka, with and without a transaction."""

import asyncio
import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

from aiokafka import AIOKafkaProducer, TopicPartition

from barncast.wire.message import Message
from barncast_services.kafka.broker import Broker

WRITE_DEADLINE_S = 20
"""aiokafka retries for ever, so each write gets a deadline. It is also how long a dead worker's open
transaction can hold up the readers of its topics."""

# Under the 1 MiB that a broker takes by default, also where compression gains nothing.
_BATCH_BYTES = 512 * 1024


async def start_producer(broker: Broker, transactional_id: str | None = None) -> AIOKafkaProducer:
    """Starting with a transactional id fences the last holder of that id, and settles its transaction."""
    producer = AIOKafkaProducer(
        **broker.client_options(),
        enable_idempotence=True,
        transactional_id=transactional_id,
        transaction_timeout_ms=WRITE_DEADLINE_S * 1000,
        compression_type="zstd",  # smaller and five times quicker than aiokafka's LZ4
        max_batch_size=_BATCH_BYTES,
        retry_backoff_ms=20,  # the broker often asks for a retry straight after a commit
    )
    try:
        async with asyncio.timeout(WRITE_DEADLINE_S):
            await producer.start()
    except BaseException:
        await discard(producer)
        raise
    return producer


async def discard(producer: AIOKafkaProducer) -> None:
    """Closes a producer without waiting for what it has not sent."""
    # After a fault stop() raises that fault again, or waits for a broker that is gone.
    with contextlib.suppress(Exception):
        async with asyncio.timeout(1):
            await producer.stop()
    # Left running, the sender would deliver its backlog whenever the broker came back.
    with contextlib.suppress(Exception):
        async with asyncio.timeout(1):
            await producer._sender.close()
    await producer.client.close()


async def deliver(producer: AIOKafkaProducer, messages: Mapping[TopicPartition, Iterable[Message]]) -> None:
    """Returns once the broker has stored every message, and raises if it refused one."""
    deliveries: list[asyncio.Future[Any]] = []
    for (topic, partition), queue in messages.items():
        batch = producer.create_batch()
        for key, value in queue:
            # A full batch gives None. An empty one takes a message of any size.
            while batch.append(timestamp=None, key=key, value=value) is None:
                deliveries.append(await producer.send_batch(batch, topic, partition=partition))
                batch = producer.create_batch()
        if batch.record_count():
            deliveries.append(await producer.send_batch(batch, topic, partition=partition))
    await asyncio.gather(*deliveries)


async def commit(
    producer: AIOKafkaProducer,
    messages: Mapping[TopicPartition, Iterable[Message]],
    group: str,
    offsets: Mapping[TopicPartition, int],
) -> None:
    """Stores the messages and the group's offsets, all or none. After an error the producer is spent."""
    # No abort after an error: it could hang, and the next producer's start aborts anyway.
    async with asyncio.timeout(WRITE_DEADLINE_S):
        await producer.begin_transaction()
        # aiokafka commits even if the broker refused a message, so deliver() must have succeeded first.
        await deliver(producer, messages)
        await producer.send_offsets_to_transaction(dict(offsets), group)
        await producer.commit_transaction()

"""What the Kafka driver assumes of aiokafka's transactions, on a real broker."""

import asyncio
import os
import signal
import sys

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import NewTopic
from aiokafka.errors import KafkaError, MessageSizeTooLargeError

from barncast.wire.message import Message
from barncast_services.kafka.cluster import admin_client
from barncast_services.kafka.producing import commit, discard, start_producer
from barncast_services.kafka.reading import read_to_end

pytestmark = pytest.mark.anyio

# Commits one transaction, and stops itself in a second one with its record and offset already sent.
OWNER = """
import asyncio, os, signal, sys
from aiokafka import TopicPartition
from barncast.wire.message import Message
from barncast_services.kafka.broker import Broker
from barncast_services.kafka.producing import commit, deliver, start_producer

async def main(address, name):
    partition = TopicPartition(name, 0)
    producer = await start_producer(Broker(address), name)
    await commit(producer, {partition: [Message(b"k", b"first")]}, name, {partition: 1})
    await producer.begin_transaction()
    await deliver(producer, {partition: [Message(b"k", b"unfinished")]})
    await producer.send_offsets_to_transaction({partition: 99}, name)
    print("inside", flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
    await producer.commit_transaction()

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.fixture
async def partition(broker, prefix):
    async with admin_client(broker) as admin:
        await admin.create_topics([NewTopic(prefix, 1, 1, topic_configs={"max.message.bytes": "1000"})])
    return TopicPartition(prefix, 0)


@pytest.fixture
async def frozen_owner(broker, partition):
    pipe = asyncio.subprocess.PIPE
    owner = await asyncio.create_subprocess_exec(
        sys.executable, "-c", OWNER, broker.address, partition.topic, stdout=pipe, stderr=pipe
    )
    assert await owner.stdout.readline() == b"inside\n"
    yield owner
    if owner.returncode is None:
        owner.kill()
        await owner.wait()


async def write(broker, partition, values, offset):
    producer = await start_producer(broker, partition.topic)
    try:
        messages = {partition: [Message(b"k", value) for value in values]}
        await commit(producer, messages, partition.topic, {partition: offset})
    finally:
        await discard(producer)


async def stored(broker, partition):
    values = [record.value async for records in read_to_end(broker, [partition]) for record in records]
    async with AIOKafkaConsumer(bootstrap_servers=broker.address, group_id=partition.topic) as member:
        return values, await member.committed(partition)


async def test_a_kill_inside_a_transaction_leaves_none_of_it(broker, partition, frozen_owner):
    frozen_owner.kill()
    await frozen_owner.wait()
    await discard(await start_producer(broker, partition.topic))
    assert await stored(broker, partition) == ([b"first"], 1)
    await write(broker, partition, [b"second"], 2)
    assert await stored(broker, partition) == ([b"first", b"second"], 2)


async def test_a_frozen_owner_that_wakes_cannot_commit(broker, partition, frozen_owner):
    await write(broker, partition, [b"second"], 2)
    frozen_owner.send_signal(signal.SIGCONT)
    _, errors = await frozen_owner.communicate()
    assert b"ProducerFenced" in errors
    assert await stored(broker, partition) == ([b"first", b"second"], 2)


async def test_a_rejected_record_takes_its_whole_transaction_with_it(broker, partition):
    await write(broker, partition, [b"first"], 1)
    with pytest.raises(MessageSizeTooLargeError):
        await write(broker, partition, [b"fits", os.urandom(600_000)], 2)
    assert await stored(broker, partition) == ([b"first"], 1)


async def test_a_fenced_producer_cannot_write_again(broker, partition):
    old = await start_producer(broker, partition.topic)
    await write(broker, partition, [b"new"], 1)
    with pytest.raises(KafkaError):
        await commit(old, {partition: [Message(b"k", b"old")]}, partition.topic, {partition: 9})
    await discard(old)
    assert await stored(broker, partition) == ([b"new"], 1)

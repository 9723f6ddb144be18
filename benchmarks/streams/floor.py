"""The least that a worker on aiokafka and fastavro can do: fetch, decode, add up, and commit.

It reads barncast's own records. It has no windows, no filter and no state, and one producer for all
partitions.
"""

import asyncio
import json
import sys
import time

import numpy as np
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from barncast.wire.codec import PACKED_VERSIONS, decode
from streams.job import COMMIT_INTERVAL_S


async def main(broker, prefix):
    consumer = AIOKafkaConsumer(
        f"{prefix}.readings",
        bootstrap_servers=broker,
        group_id=prefix,
        isolation_level="read_committed",
        enable_auto_commit=False,
        auto_offset_reset="earliest",
    )
    async with consumer, AIOKafkaProducer(bootstrap_servers=broker, transactional_id=prefix) as producer:
        while True:
            offsets, total, due_at = {}, 0.0, time.monotonic() + COMMIT_INTERVAL_S
            while time.monotonic() < due_at:
                for partition, records in (await consumer.getmany(timeout_ms=500)).items():
                    offsets[partition] = records[-1].offset + 1
                    values = [decode(one.value, PACKED_VERSIONS)[1].get("value", b"") for one in records]
                    total += np.frombuffer(b"".join(values), "<f8").sum()
                await asyncio.sleep(0.1)  # small fetches cost more for each record
            if offsets:
                async with producer.transaction():
                    await producer.send_and_wait(f"{prefix}.filtered", json.dumps(total).encode())
                    await producer.send_offsets_to_transaction(offsets, prefix)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

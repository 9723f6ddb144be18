"""What the services say while Kafka is away, and a state topic that compaction has hollowed out."""

import asyncio
import struct

import pytest
from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import READ_COMMITTED, PartitionRecords
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords

import barncast_services.kafka.reading  # noqa: F401 - it mends aiokafka
from barncast.stream.stage import Topic
from barncast.wire.public import read_alert
from barncast_services.kafka.cluster import Cluster
from processes import require_kafka
from rigs.brokers import Brokers, until
from rigs.logs import committed_values


@pytest.mark.anyio
async def test_nothing_is_confirmed_or_ready_without_a_broker_and_all_resumes_unaided(start, tmp_path):
    require_kafka()
    async with Brokers(tmp_path, 1) as brokers:
        server = start("run", "ingest", "alert", "--kafka", brokers.broker.address, "--partitions", 1).ready()
        brokers.kill(0)
        refusal = server.post(45, 45, minutes_ago=5)
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "5")
        assert {"ingest", "alert-readings"} <= server.http.get("/readyz").json()["causes"].keys()
        assert server.http.get("/livez").is_success

        await brokers.start()
        assert (await asyncio.to_thread(server.ready)).post(45, 45, minutes_ago=5).is_success

        async def alerts():
            return (await committed_values(Cluster(brokers.broker, "barncast", 1), Topic.ALERTS))[0]

        await until(alerts, "the alarm")
        assert [read_alert(value).kind for value in await alerts()] == ["emergency"]


def test_a_control_batch_with_no_records_is_read_past():
    def batch(base_offset, values, attributes):
        builder = DefaultRecordBatchBuilder(2, 0, 1, 5, 0, 0, 1000)
        for offset, value in enumerate(values):
            builder.append(offset, 0, b"key", value, [])
        data = bytearray(builder.build())
        struct.pack_into(">q", data, 0, base_offset)
        struct.pack_into(">h", data, 21, attributes)
        return bytes(data)

    transactional, control = 0x10, 0x20
    log = MemoryRecords(batch(0, [], transactional | control) + batch(1, [b"state"], transactional))
    records = PartitionRecords(TopicPartition("t", 0), log, [], 0, None, None, False, READ_COMMITTED)
    assert [record.value for record in records] == [b"state"]

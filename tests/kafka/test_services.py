"""The services as operators run them: a process each, on a real broker."""

import asyncio
import signal
from contextlib import suppress

import httpx
import pytest
from aiokafka import AIOKafkaProducer

from barncast.filtering.stage import Filter
from barncast.stream.stage import Topic
from barncast.wire.codec import decode
from barncast.wire.message import Message
from barncast_services.jobs import Job, Quarantine
from barncast_services.kafka import worker
from barncast_services.kafka.cluster import Cluster, state_topic
from barncast_services.kafka.producing import deliver, discard, start_producer
from barncast_services.kafka.reading import read_to_end
from barncast_services.kafka.setup import open_cluster
from barncast_services.service import cancel_and_wait
from processes import barncast, wait_until
from rigs.brokers import until


@pytest.fixture
def cluster(broker, prefix):
    return Cluster(broker, prefix, 3)


@pytest.fixture
def service(start, cluster, config):
    options = ("--kafka", cluster.broker.address, "--topic-prefix", cluster.prefix, "--config", config)
    return lambda *names: start("run", *names, *options, "--partitions", 3, "--commit-interval-s", 0.2)


def records(cluster, topic):
    async def read():
        batches = read_to_end(cluster.broker, cluster.all_partitions(topic))
        return [decode(record.value)[1] async for batch in batches for record in batch]

    return asyncio.run(read())


def emergencies(cluster):
    return [alert["state"] for alert in records(cluster, Topic.ALERTS) if alert["kind"] == "emergency"]


def test_an_emergency_needs_only_ingest_and_alert_and_the_rest_catches_up(service, cluster):
    servers = [server.ready() for server in (service("ingest"), service("alert"))]
    assert servers[0].post(*[20] * 30, *[37] * 20, minutes_ago=60).is_success
    assert wait_until(lambda: emergencies(cluster)) == ["raised"]
    assert records(cluster, Topic.CLIMATE) == []

    servers += [service(name) for name in ("aggregate", "filter", "derive", "forecast")]
    forecast = wait_until(lambda: records(cluster, Topic.FORECASTS))[-1]
    assert (forecast["farm"], forecast["house"], forecast["horizons_min"][-1]) == ("north", "h1", 1440)
    wait_until(lambda: any(alert["kind"] == "high" for alert in records(cluster, Topic.ALERTS)))
    for server in servers:
        assert server.ready().http.get("/livez").is_success
        assert "barncast_" in server.http.get("/metrics").text
    assert [server.stop() for server in servers] == [0] * 6


def test_an_alarm_outlives_its_worker_and_clears_once(service, cluster):
    ingest, alert = service("ingest").ready(), service("alert")
    ingest.post(37, 37, minutes_ago=20)
    wait_until(lambda: emergencies(cluster))
    alert.stop(signal.SIGKILL)
    ingest.post(37, 37, 20, 20, minutes_ago=10)
    service("alert")
    wait_until(lambda: "cleared" in emergencies(cluster))
    assert emergencies(cluster) == ["raised", "cleared"]


def test_an_unreadable_record_goes_to_dead_letters_and_the_partition_goes_on(service, cluster):
    server = service("ingest", "alert").ready()

    async def poison():
        async with AIOKafkaProducer(bootstrap_servers=cluster.broker.address) as producer:
            await producer.send_and_wait(
                cluster.name(Topic.READINGS), b"junk", partition=cluster.partition_of("north")
            )

    asyncio.run(poison())
    server.post(37, 37, minutes_ago=5)
    wait_until(lambda: emergencies(cluster))
    (letter,) = records(cluster, Topic.DEAD_LETTERS)
    assert (letter["kind"], letter["payload"]) == ("unreadable", b"junk")
    assert 'barncast_dead_letters_total{kind="unreadable"} 1.0' in server.http.get("/metrics").text


def test_another_partition_count_is_refused(service, cluster):
    service("ingest").ready()
    options = (
        "--kafka",
        cluster.broker.address,
        "--topic-prefix",
        cluster.prefix,
        "--partitions",
        4,
        "--port",
        0,
    )
    assert "use 3 partitions, not 4" in barncast("run", "filter", *options).stderr


def causes(server):
    with suppress(httpx.TransportError):
        return list(server.http.get("/readyz").json()["causes"].values())
    return []


@pytest.mark.anyio
async def test_a_service_is_not_ready_until_its_state_is_restored(service, cluster):
    await open_cluster(cluster.broker, cluster.prefix, cluster.partitions)
    # An open transaction of another id keeps the end of the state topic out of reach.
    producer = await start_producer(cluster.broker, f"{cluster.prefix}-bystander")
    await producer.begin_transaction()
    await deliver(producer, {cluster.partition(state_topic("filter"), 1): [Message(b"key", b"aborted")]})

    server = service("filter")
    wait_until(lambda: causes(server) == ["restoring partition 1"])
    await discard(producer)
    await discard(await start_producer(cluster.broker, f"{cluster.prefix}-bystander"))
    server.ready()


@pytest.mark.anyio
async def test_state_that_is_ahead_of_its_input_is_reported_and_nothing_is_skipped(service, cluster):
    await open_cluster(cluster.broker, cluster.prefix, cluster.partitions)
    job = Job([Filter], Quarantine())
    job.skip_to(1000, "a log that is gone")
    producer = await start_producer(cluster.broker)
    await deliver(producer, {cluster.partition(state_topic("filter"), 0): job.checkpoint()})
    await discard(producer)

    service("filter").ready()
    (letter,) = await asyncio.to_thread(records, cluster, Topic.DEAD_LETTERS)
    assert letter["kind"] == "gap"
    assert "made anew, and is read again from offset 0" in letter["cause"]


@pytest.mark.anyio
async def test_a_worker_that_cannot_join_its_group_starts_afresh(cluster, monkeypatch):
    await open_cluster(cluster.broker, cluster.prefix, cluster.partitions)
    monkeypatch.setattr(worker, "JOIN_DEADLINE_S", 2)
    stage = worker.StageWorker(cluster, Filter, 1)

    async def is_ready():
        return stage.waiting_for() is None

    running = asyncio.create_task(stage.run())
    await until(is_ready, "the first join")
    await stage.on_partitions_revoked([])  # and no assignment follows
    await until(is_ready, "the second join")
    await cancel_and_wait([running])

"""Takes a replay's log through the real services, each in a process of its own."""

import asyncio
import contextlib
import sys
import uuid
from collections.abc import AsyncIterator, Iterable, Sequence

import httpx
from aiokafka import TopicPartition

from barncast.errors import InputError
from barncast.forecast.stage import Forecast
from barncast.pipeline import STAGES
from barncast.stream.log import heartbeat
from barncast.stream.names import Names
from barncast.stream.stage import Batch, Topic
from barncast.times import DAY_MS
from barncast.wire.feeds import FeedReader
from barncast.wire.public import read_alert, read_forecasts
from barncast.wire.topics import messages
from barncast_services.catalogue import STAGE_SERVICES
from barncast_services.ingest.service import NotStoredError
from barncast_services.kafka.broker import Broker
from barncast_services.kafka.cluster import Cluster, admin_client
from barncast_services.kafka.log import KafkaLog
from barncast_services.kafka.reading import committed_consumer, read_to_end
from barncast_services.kafka.setup import open_cluster
from barncast_services.replay.results import Results
from barncast_services.web import LOOPBACK, listen

_FINAL_MARKER = messages(Topic.READINGS, [heartbeat(0, 1)], Names())[0]
"""A heartbeat from the past changes nothing, and every stage passes it on, on every partition."""
_STALL_DEADLINE_S = 300


async def fresh_cluster(address: str, partitions: int) -> Cluster:
    """Topics for one replay. The broker deletes their records after a day."""
    return await open_cluster(Broker(address), f"barncast-replay-{uuid.uuid4().hex[:8]}", partitions, DAY_MS)


async def replay_on_kafka(
    cluster: Cluster, workers: int, log: Iterable[Batch], results: Results, serving: Sequence[str] = ()
) -> None:
    """`serving` is options for the forecast service."""
    try:
        async with asyncio.TaskGroup() as tasks, _services(cluster, workers, serving, tasks):
            await _send(cluster, log, results.names)
            await _collect(cluster, results)
    except* (InputError, NotStoredError) as faults:
        raise InputError(str(faults.exceptions[0])) from None
    except* TimeoutError:
        raise InputError(
            f"the services made no progress; is Kafka at {cluster.broker.address} still running?"
        ) from None


@contextlib.asynccontextmanager
async def _services(
    cluster: Cluster, workers: int, serving: Sequence[str], tasks: asyncio.TaskGroup
) -> AsyncIterator[None]:
    running, ports = [], []
    for service in STAGE_SERVICES * workers:
        with listen(0) as free:
            ports.append(free.getsockname()[1])
        extras = serving if service == Forecast.name else ()
        running.append(tasks.create_task(_run_service(cluster, service, ports[-1], extras)))
    try:
        # Twice, because a worker is ready before the group notices the next one.
        async with httpx.AsyncClient(trust_env=False) as client, asyncio.timeout(_STALL_DEADLINE_S):
            for port in ports * 2:
                while not await _is_ready(client, port):  # noqa: ASYNC110 - it is another process
                    await asyncio.sleep(0.2)
        yield
    finally:
        for task in running:
            task.cancel()


async def _run_service(cluster: Cluster, service: str, port: int, extras: Sequence[str]) -> None:
    options = f"--topic-prefix {cluster.prefix} --port {port} --commit-interval-s 0.5 --quiet".split()
    command = (
        sys.executable,
        "-m",
        "barncast_services",
        "run",
        service,
        "--kafka",
        cluster.broker.address,
        *options,
        *extras,
    )
    process = await asyncio.create_subprocess_exec(*command, start_new_session=True)
    try:
        raise InputError(f"the {service} service ended with status {await process.wait()}; its log is above")
    finally:
        if process.returncode is None:
            process.terminate()
            await process.wait()


async def _is_ready(client: httpx.AsyncClient, port: int) -> bool:
    try:
        return (await client.get(f"http://{LOOPBACK}:{port}/readyz")).is_success
    except httpx.TransportError:
        return False


async def _send(cluster: Cluster, log: Iterable[Batch], names: Names) -> None:
    kafka = KafkaLog(cluster)
    try:
        for batch in log:
            await kafka.append({Topic.READINGS: messages(Topic.READINGS, batch, names)})
        await kafka.append({Topic.READINGS: [_FINAL_MARKER]})
    finally:
        await kafka.close()


async def _collect(cluster: Cluster, results: Results) -> None:
    """Reads `derived` up to the markers. The other outputs are whole once their stages have passed those."""
    # `filtered` is read only to learn where its markers are.
    partitions = [*cluster.all_partitions(Topic.DERIVED), *cluster.all_partitions(Topic.FILTERED)]
    after_marker: dict[TopicPartition, int] = {}
    reader = FeedReader(Topic.DERIVED, results.names)
    async with committed_consumer(cluster.broker) as consumer:
        consumer.assign(partitions)
        while len(after_marker) < len(partitions):
            async with asyncio.timeout(_STALL_DEADLINE_S):
                while not (fetched := await consumer.getmany(timeout_ms=500)):
                    pass
            for partition, records in fetched.items():
                if partition.topic == cluster.name(Topic.DERIVED):
                    for record in records:
                        reader.add(record.value)
                if records[-1].value == _FINAL_MARKER.value:
                    after_marker[partition] = records[-1].offset + 1
            results.add({Topic.DERIVED: reader.take()})
        after_marker |= await consumer.end_offsets(cluster.all_partitions(Topic.READINGS))
    await _wait_for_commits(cluster, after_marker)

    async for records in read_to_end(cluster.broker, cluster.all_partitions(Topic.FORECASTS)):
        results.add({Topic.FORECASTS: [read_forecasts((record.value for record in records), results.names)]})
    async for records in read_to_end(cluster.broker, cluster.all_partitions(Topic.ALERTS)):
        results.add({Topic.ALERTS: [read_alert(record.value) for record in records]})
    async for _ in read_to_end(cluster.broker, cluster.all_partitions(Topic.DEAD_LETTERS)):
        raise InputError(f"a stage could not process some records; see {cluster.name(Topic.DEAD_LETTERS)}")


async def _wait_for_commits(cluster: Cluster, ends: dict[TopicPartition, int]) -> None:
    async with admin_client(cluster.broker) as admin, asyncio.timeout(_STALL_DEADLINE_S) as deadline:
        for stage in (stage for stage in STAGES if stage.feeds is None):
            partitions, lag = cluster.all_partitions(stage.source), -1
            while lag != 0:
                await asyncio.sleep(0.2)
                committed = await admin.list_consumer_group_offsets(
                    cluster.name(stage.name), partitions=partitions
                )
                earlier_lag, lag = lag, sum(ends[one] - committed[one].offset for one in partitions)
                if lag != earlier_lag:
                    deadline.reschedule(asyncio.get_running_loop().time() + _STALL_DEADLINE_S)

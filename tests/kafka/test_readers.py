"""Other people's programs read the public topics, from a real broker and a real schema registry."""

import asyncio
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import httpx
import pytest
from aiokafka import AIOKafkaProducer

from barncast.stream.stage import Topic
from barncast.wire.codec import decode
from barncast.wire.message import Message
from barncast_services.kafka.broker import Broker
from barncast_services.kafka.cluster import Cluster
from barncast_services.kafka.faust_codec import BarncastCodec
from barncast_services.kafka.reading import read_to_end
from barncast_services.kafka.schema_registry import SchemaRegistry
from barncast_services.kafka.setup import open_cluster
from processes import barncast, free_port, serving, wait_until
from timelines import Timeline, house, run_stages

ROOT = Path(__file__).parents[2]
APICURIO = "2.6.13.Final"


def apicurio_jar():
    """Fetched once, and kept beside Kafka's jars."""
    folder = ROOT / ".kafka" / f"apicurio-{APICURIO}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as download:
            artifact = f"-Dartifact=io.apicurio:apicurio-registry-app:{APICURIO}:tar.gz:all"
            fetch = ["mvn", "--quiet", "--batch-mode", "dependency:copy", artifact, "-DoutputDirectory=."]
            subprocess.run(fetch, cwd=download, check=True)
            with tarfile.open(next(Path(download).glob("*.tar.gz"))) as archive:
                archive.extractall(Path(download, "unpacked"), filter="data")
            shutil.move(Path(download, "unpacked"), folder)
    return next(folder.glob("*-runner.jar"))


@pytest.fixture(scope="module")
def registry(broker, tmp_path_factory):
    """The URL of Apicurio's Confluent API. Like the broker, it needs java and mvn."""
    port, log = free_port(), tmp_path_factory.mktemp("registry") / "log"
    url = f"http://127.0.0.1:{port}/apis/ccompat/v7"
    listen = {"QUARKUS_HTTP_HOST": "127.0.0.1", "QUARKUS_HTTP_PORT": str(port)}
    command = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-jar", apicurio_jar()]
    with serving(command, [port], log, **listen):
        wait_until(lambda: httpx.get(f"{url}/subjects", timeout=60).is_success)
        yield url


@pytest.fixture(scope="module")
def outputs():
    """What the stages write for two houses that overheat and recover."""
    timeline = Timeline(house("h1"), house("h2"))
    for name in ("h1", "h2"):
        timeline.live(37, 37, 20, 20, every=1, house=name)
    timeline.wait(12)
    timeline.send(0.5, 20)  # late, so a dead letter
    timeline.wait(13)
    return run_stages(timeline.log)


def framed(cluster, topic, values):
    return [message.value for message in cluster.framed(topic, [Message(b"k", value) for value in values])]


def test_only_the_public_topics_change_and_each_decodes_as_before(registry, prefix, outputs):
    cluster = Cluster(Broker("unused:1"), prefix, 1).registered_with(SchemaRegistry(registry))
    codec = BarncastCodec(registry)
    for topic in (Topic.CLIMATE, Topic.FORECASTS, Topic.ALERTS, Topic.DEAD_LETTERS):
        schema_id = httpx.get(f"{registry}/subjects/{prefix}.{topic}-value/versions/latest").json()["id"]
        plain = outputs[topic][0]
        (confluent,) = framed(cluster, topic, [plain])
        assert confluent == b"\0" + schema_id.to_bytes(4, "big") + plain[10:]
        assert codec.loads(confluent) == codec.loads(plain) == decode(plain)[1]
    for topic in (Topic.WINDOWS, Topic.FILTERED, Topic.DERIVED):
        assert framed(cluster, topic, outputs[topic]) == outputs[topic] != []
    assert cluster.registered_with(SchemaRegistry(registry)) == cluster


def test_running_services_write_confluents_framing(start, broker, registry, prefix):
    options = ("--kafka", broker.address, "--topic-prefix", prefix, "--partitions", 1)
    server = start("run", "ingest", "alert", *options, "--schema-registry", registry).ready()
    server.post(45, 45, "hot", minutes_ago=5)

    async def values(topic):
        batches = read_to_end(broker, Cluster(broker, prefix, 1).all_partitions(topic))
        return [record.value async for batch in batches for record in batch]

    for topic, kind in {Topic.ALERTS: "emergency", Topic.DEAD_LETTERS: "rejected"}.items():
        value = wait_until(lambda topic=topic: asyncio.run(values(topic)))[0]
        assert BarncastCodec(registry).loads(value)["kind"] == kind
        with pytest.raises(ValueError, match="needs the registry's URL"):
            BarncastCodec().loads(value)


def test_a_subject_with_an_incompatible_schema_stops_the_start_with_one_line(broker, registry, prefix):
    subject = f"{prefix}.alerts-value"
    httpx.post(f"{registry}/subjects/{subject}/versions", json={"schema": '"string"'}).raise_for_status()
    httpx.put(f"{registry}/config/{subject}", json={"compatibility": "BACKWARD"}).raise_for_status()
    options = ("--kafka", broker.address, "--topic-prefix", prefix, "--partitions", 1, "--port", 0)
    result = barncast("run", "alert", *options, "--schema-registry", registry.replace("//", "//ann:s3cret@"))
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2
    assert all(part in line for part in (registry, subject, "incompatible"))
    assert "s3cret" not in line


async def publish(cluster, aborted, committed):
    async with AIOKafkaProducer(
        **cluster.broker.client_options(), transactional_id=cluster.prefix, compression_type="zstd"
    ) as producer:
        for values, end in ((aborted, producer.abort_transaction), (committed, producer.commit_transaction)):
            await producer.begin_transaction()
            for value in framed(cluster, Topic.ALERTS, values):
                await producer.send_and_wait(cluster.name(Topic.ALERTS), value, b'["north","h1"]')
            await end()


@pytest.mark.parametrize(
    ("example", "with_registry"),
    [
        ("aiokafka_consumer", False),
        ("confluent_consumer", True),
        ("faust_agent", False),
        ("faust_agent", True),
    ],
)
def test_an_example_prints_the_committed_alarms(
    example, with_registry, broker, registry, prefix, outputs, tmp_path
):
    cluster = asyncio.run(open_cluster(broker, prefix, 1))
    arguments = [ROOT / "schemas/alert.avsc"] if example == "aiokafka_consumer" else []
    if with_registry:
        cluster, arguments = cluster.registered_with(SchemaRegistry(registry)), [registry]
    alarms = [value for value in outputs[Topic.ALERTS] if decode(value)[1]["kind"] == "emergency"]
    asyncio.run(publish(cluster, aborted=alarms[2:], committed=alarms[:2]))

    printed = tmp_path / "printed"
    command = [
        sys.executable,
        ROOT / f"examples/{example}.py",
        broker.address,
        f"{prefix}.alerts",
        *arguments,
    ]
    with printed.open("w") as output, subprocess.Popen(command, stdout=output, cwd=tmp_path) as process:
        try:
            wait_until(lambda: printed.read_text().count("\n") >= 2 or process.poll() is not None)
        finally:
            process.kill()
    assert len(alarms) == 4
    assert printed.read_text() == "north h1 emergency raised\nnorth h1 emergency cleared\n"

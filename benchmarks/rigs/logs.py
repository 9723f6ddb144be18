"""Input for the services, and what they have made of it."""

from aiokafka.errors import KafkaError

from barncast.farms.config import FarmChange
from barncast.pipeline import STAGES
from barncast.simulation import Failure, FailureKind, Settings, Simulation
from barncast.stream.log import replay_blocks
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.times import DAY_MS, HOUR_MS
from barncast.wire.message import Message
from barncast.wire.topics import messages
from barncast_services.kafka.cluster import Cluster, admin_client
from barncast_services.kafka.reading import read_to_end

START_MS = 1_780_000_000_000 // DAY_MS * DAY_MS


def recorded_log(seed: int, days: float, farms: int) -> list[Message]:
    """A `readings` log of simulated farms, on which fans, sensors and whole houses keep failing."""
    kinds = (FailureKind.FANS, FailureKind.DEAD)
    failures = tuple(
        Failure(kinds[hour % 2], f"f{hour % farms + 1}-h1", START_MS + hour * HOUR_MS, HOUR_MS)
        for hour in range(int(days * 24))
    )
    settings = Settings(start_ms=START_MS, days=days, farms=farms, age_days=35, seed=seed, failures=failures)
    simulation = Simulation(settings, names := Names())
    changes = [FarmChange(version=1, farm=farm) for farm in simulation.farms]
    blocks = replay_blocks(simulation.advance(settings.end_ms), names, 50_000)
    return messages(Topic.READINGS, [*changes, *blocks], names)


async def committed_values(cluster: Cluster, topic: str) -> list[list[bytes]]:
    """By partition."""
    values: list[list[bytes]] = [[] for _ in range(cluster.partitions)]
    async for records in read_to_end(cluster.broker, cluster.all_partitions(topic)):
        values[records[0].partition] += [record.value for record in records]
    return values


async def committed_offsets(cluster: Cluster, stage_name: str) -> list[int] | None:
    """By partition. None while the brokers cannot say."""
    (stage,) = (stage for stage in STAGES if stage.name == stage_name)
    partitions = cluster.all_partitions(stage.source)
    try:
        async with admin_client(cluster.broker) as admin:
            offsets = await admin.list_consumer_group_offsets(cluster.name(stage.name), partitions=partitions)
    except KafkaError:
        return None
    return [offsets[partition].offset if partition in offsets else -1 for partition in partitions]

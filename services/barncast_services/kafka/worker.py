"""A stage's member of its consumer group. It runs a claim on each partition that the group gives it."""

import asyncio
import contextlib
import time
from collections.abc import Collection

import structlog
from aiokafka import ConsumerRebalanceListener, TopicPartition

from barncast.errors import InputError
from barncast.stream.stage import Stage
from barncast_services.jobs import keep_going
from barncast_services.kafka.claim import Claim, Workplace
from barncast_services.kafka.cluster import Cluster
from barncast_services.kafka.reading import committed_consumer
from barncast_services.service import cancel_and_wait
from barncast_services.serving import ModelSupply

SESSION_TIMEOUT_MS = 10_000
"""How long the partitions of a dead worker wait for their next owner."""
JOIN_DEADLINE_S = 60
_BROKER_LOST_AFTER_S = 15

logger = structlog.get_logger(__name__)


class StageWorker(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self,
        cluster: Cluster,
        stage: type[Stage],
        commit_interval_s: float,
        supply: ModelSupply | None = None,
    ) -> None:
        self.name, self._supply = stage.name, supply
        self._cluster, self._stage, self._commit_interval_s = cluster, stage, commit_interval_s
        self._claims: dict[TopicPartition, tuple[Claim, asyncio.Task[None]]] | None = None

    async def run(self) -> None:
        await keep_going(self._take_part, stage=self.name)

    async def _take_part(self) -> None:
        cluster, self._tasks, self._claims = self._cluster, asyncio.TaskGroup(), None
        # A group for each stage. In a shared one, two workers could get the same partition number.
        consumer = committed_consumer(
            cluster.broker,
            group_id=cluster.name(self.name),
            session_timeout_ms=SESSION_TIMEOUT_MS,
            heartbeat_interval_ms=SESSION_TIMEOUT_MS // 10,
            # Only claims poll. With none, or in a long outage, aiokafka would leave the group for good.
            max_poll_interval_ms=2**31 - 1,
            auto_offset_reset="none",  # records that expired unread must be reported, not skipped
        )
        self._place = Workplace(cluster, self._stage, consumer, self._commit_interval_s, self._supply)
        consumer.subscribe([cluster.name(self._stage.source)], listener=self)
        try:
            async with self._tasks:
                await consumer.start()
                await self._watch_joining()
        except* InputError as errors:
            raise errors.exceptions[0] from None
        finally:
            self._claims = None
            with contextlib.suppress(TimeoutError):  # leaving the group needs a broker
                await asyncio.wait_for(consumer.stop(), 5)

    async def _watch_joining(self) -> None:
        """aiokafka hands an error in joining to the next poll, and without a claim none comes."""
        member_at = time.monotonic()
        while time.monotonic() - member_at < JOIN_DEADLINE_S:
            await asyncio.sleep(1)
            if self._claims is not None:
                member_at = time.monotonic()
        raise TimeoutError("cannot join the consumer group")

    def waiting_for(self) -> str | None:
        if self._claims is None:
            return "joining its consumer group"
        if not self._place.consumer.partitions_for_topic(topic := self._cluster.name(self._stage.source)):
            return f"the topic {topic}, which is gone"
        for partition, (claim, _) in self._claims.items():
            if not claim.restored:
                return f"restoring partition {partition.partition}"
            fetched_ms = self._place.consumer.last_poll_timestamp(partition)
            if fetched_ms is None or time.time() - fetched_ms / 1000 > _BROKER_LOST_AFTER_S:
                return f"an answer from Kafka at {self._cluster.broker.address}"
        return None

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        # The group gets no heartbeat during this call, so it must return at once.
        used = self._cluster.all_partitions(self._stage.source)
        claims = {partition: Claim(self._place, partition) for partition in assigned if partition in used}
        self._claims = {
            partition: (claim, self._tasks.create_task(claim.run())) for partition, claim in claims.items()
        }
        logger.info("assigned", stage=self.name, partitions=sorted(one.partition for one in assigned))

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        # What is not committed yet is dropped. The next owner does it again.
        tasks, self._claims = [task for _, task in (self._claims or {}).values()], None
        await cancel_and_wait(tasks)

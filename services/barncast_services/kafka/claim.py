"""One stage on one partition: take it over, then process and commit until it is taken away."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from barncast.stream.stage import Outputs, Stage, Topic
from barncast.wire.message import Message
from barncast.wire.topics import messages
from barncast_services import metrics
from barncast_services.jobs import Entry, Job, Quarantine, keep_going
from barncast_services.kafka.cluster import Cluster, state_topic
from barncast_services.kafka.producing import commit, discard, start_producer
from barncast_services.kafka.reading import end_offsets, latest_values
from barncast_services.service import Lane
from barncast_services.serving import ModelSupply

_FETCH_INTERVAL_S = 0.1
"""Fetching more often makes batches small, and each batch has a fixed cost."""
_COMMIT_RECORDS = 50_000
_COMMIT_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Workplace:
    """What the claims of one stage in one process share."""

    cluster: Cluster
    stage: type[Stage]
    consumer: AIOKafkaConsumer
    commit_interval_s: float
    supply: ModelSupply | None = None
    lane: Lane = field(default_factory=Lane)
    restoring: asyncio.Lock = field(default_factory=asyncio.Lock)
    """A restore holds a partition's state twice, so one goes at a time."""


class Claim:
    def __init__(self, place: Workplace, partition: TopicPartition) -> None:
        self.restored = False
        self._place, self._partition = place, partition
        self._labels = (place.stage.name, str(partition.partition))
        self._quarantine = Quarantine()
        self._fetch_at = 0.0
        # Without alarms to raise, a record is not needed before the commit.
        self._fetch_interval_s = (
            _FETCH_INTERVAL_S if place.stage.raises_alarms else min(1, place.commit_interval_s / 5)
        )
        self._unsent: defaultdict[TopicPartition, list[Message]] = defaultdict(list)

    async def run(self) -> None:
        try:
            await keep_going(self._own, stage=self._labels[0], partition=self._labels[1])
        finally:
            metrics.LAG.remove(*self._labels)

    async def _own(self) -> None:
        cluster, consumer = self._place.cluster, self._place.consumer
        consumer.pause(self._partition)
        # The order matters. Only once the last owner is fenced is its state final.
        producer = await start_producer(cluster.broker, "-".join((cluster.prefix, *self._labels)))
        try:
            job = await self._restored_job()
            await self._seek(job, producer)
            consumer.resume(self._partition)
            self.restored = True
            while True:
                await self._transact(job, producer)
        finally:
            self.restored = False
            self._unsent.clear()
            await discard(producer)

    async def _restored_job(self) -> Job:
        place, job = self._place, Job([self._place.stage], self._quarantine, self._place.supply)
        async with place.restoring:
            with metrics.RESTORE_SECONDS.labels(job.name).time():
                values = await latest_values(place.cluster.broker, [self._beside(state_topic(job.name))])
                await place.lane.run(lambda: job.restore(values))
        return job

    async def _seek(self, job: Job, producer: AIOKafkaProducer) -> None:
        consumer, partition = self._place.consumer, self._partition
        oldest = (await consumer.beginning_offsets([partition]))[partition]
        end = (await end_offsets(self._place.cluster.broker, [partition]))[partition]
        if not oldest <= job.next_offset <= end:
            self._queue(job, job.skip_to(oldest, f"{partition.topic} partition {partition.partition}"))
            await self._commit(job, producer)
        consumer.seek(partition, job.next_offset)

    async def _transact(self, job: Job, producer: AIOKafkaProducer) -> None:
        """Works until a commit is due, and commits."""
        place, first_offset = self._place, job.next_offset
        due_at = time.monotonic() + place.commit_interval_s
        entries: list[Entry] = []
        count = size = 0
        while True:
            fetched = await self._fetch()
            entries += fetched
            count, size = count + len(fetched), size + sum(len(value) for _, value in fetched)
            is_due = time.monotonic() >= due_at or count >= _COMMIT_RECORDS or size >= _COMMIT_BYTES
            # Nobody sees an output before the commit, so only alarms are worth computing any earlier.
            if entries and (is_due or place.stage.raises_alarms):
                await place.lane.run(partial(self._feed, job, entries))
                entries.clear()
            if is_due or self._beside(Topic.ALERTS) in self._unsent:
                break
        if job.next_offset != first_offset:
            await self._commit(job, producer)

    async def _commit(self, job: Job, producer: AIOKafkaProducer) -> None:
        self._unsent[self._beside(state_topic(job.name))] = await self._place.lane.run(job.checkpoint)
        group = self._place.cluster.name(job.name)
        with metrics.COMMIT_SECONDS.labels(job.name).time():
            await commit(producer, self._unsent, group, {self._partition: job.next_offset})
        self._unsent.clear()

    async def _fetch(self) -> list[Entry]:
        consumer, partition = self._place.consumer, self._partition
        await asyncio.sleep(self._fetch_at - time.monotonic())
        records = (await consumer.getmany(partition, timeout_ms=500, max_records=_COMMIT_RECORDS)).get(
            partition, []
        )
        lag = max(0, (consumer.last_stable_offset(partition) or 0) - await consumer.position(partition))
        metrics.LAG.labels(*self._labels).set(lag)
        self._fetch_at = 0 if lag else time.monotonic() + self._fetch_interval_s
        return [(record.offset, record.value or b"") for record in records]

    def _feed(self, job: Job, entries: list[Entry]) -> None:
        self._queue(job, job.feed(entries))

    def _queue(self, job: Job, outputs: Outputs) -> None:
        for topic, items in outputs.items():
            if items:
                queue = self._place.cluster.framed(topic, messages(topic, items, job.names))
                self._unsent[self._beside(topic)] += queue

    def _beside(self, topic: str) -> TopicPartition:
        """A farm has the same partition number on every topic."""
        return self._place.cluster.partition(topic, self._partition.partition)

"""The services at work on a recorded log, fed a slice at a time, and what they commit."""

import asyncio
import random
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from barncast.pipeline import STAGES
from barncast.stream.stage import Topic
from barncast.wire.codec import decode
from barncast.wire.message import Message
from barncast_services.catalogue import STAGE_SERVICES
from barncast_services.kafka.log import KafkaLog
from barncast_services.kafka.reading import read_to_end
from barncast_services.kafka.setup import open_cluster
from faulty.sabotage import Sabotage
from rigs.brokers import Brokers, until
from rigs.logs import committed_offsets, committed_values
from rigs.workers import Worker, kafka_options

_PARTITIONS = 3
_COMPARED = (Topic.WINDOWS, Topic.FILTERED, Topic.DERIVED, Topic.CLIMATE, Topic.FORECASTS, Topic.ALERTS)

Output = dict[Topic, list[list[bytes]]]
"""By topic and partition."""


@dataclass
class Damage:
    lost: int = 0
    repeated: int = 0
    """Or changed, or otherwise more than was expected."""
    out_of_order: int = 0

    def add(self, expected: list[bytes], actual: list[bytes], ordered: bool = True) -> None:
        lost, repeated = Counter(expected) - Counter(actual), Counter(actual) - Counter(expected)
        self.lost += lost.total()
        self.repeated += repeated.total()
        self.out_of_order += ordered and not (lost or repeated) and expected != actual


class Run:
    def __init__(
        self,
        brokers: Brokers,
        log: list[Message],
        slices: int,
        seed: int,
        folder: Path,
        transactions: bool = True,
    ) -> None:
        self.brokers, self.random = brokers, random.Random(seed)
        self.workers: dict[str, list[tuple[Worker, Sabotage]]] = {service: [] for service in STAGE_SERVICES}
        self.poison: list[bytes] = []
        self.unsent, self._slice = list(log), len(log) // slices + 1
        self._folder, self._transactions = folder, transactions

    async def __aenter__(self) -> Self:
        self.cluster = await open_cluster(self.brokers.broker, f"faults-{uuid.uuid4().hex[:8]}", _PARTITIONS)
        for service in STAGE_SERVICES:
            self.start(service)
        return self

    async def __aexit__(self, *_: object) -> None:
        for workers in self.workers.values():
            for worker, _ in workers:
                await worker.stop()

    def start(self, service: str) -> Worker:
        cluster, sabotage = self.cluster, Sabotage(self._transactions)
        options = [*kafka_options(cluster), "--commit-interval-s", "0.3"]
        worker = Worker([service, *options], self._folder / f"{cluster.prefix}-{service}.log", sabotage)
        self.workers[service].append((worker, sabotage))
        return worker

    async def all_ready(self) -> None:
        for workers in self.workers.values():
            for worker, _ in workers:
                await worker.ready()

    async def send(self, queue: list[Message]) -> None:
        log = KafkaLog(self.cluster)
        try:
            await log.append({Topic.READINGS: queue})
        finally:
            await log.close()

    async def feed(self, size: int | None = None) -> None:
        size = self._slice if size is None else size
        if not self.unsent:
            raise RuntimeError("the log has run out, so a fault would hit idle services")
        await self.send(self.unsent[:size])
        del self.unsent[:size]

    async def feed_until(self, condition: Callable[[], Awaitable[bool]], what: str) -> None:
        """Keeps the services at work with a trickle."""

        async def after_a_trickle() -> bool:
            await self.feed(max(20, self._slice // 10))
            await asyncio.sleep(0.4)
            return await condition()

        await until(after_a_trickle, what)

    async def finish(self) -> Output:
        """Feeds the rest of the log, and waits until every stage has committed all of its input."""
        await self.send(self.unsent)
        for stage in STAGES:
            await self.caught_up(stage.name, stage.source)
        return {topic: await committed_values(self.cluster, topic) for topic in _COMPARED}

    async def caught_up(self, stage: str, source: Topic) -> None:
        ends = [0] * _PARTITIONS
        async for records in read_to_end(self.cluster.broker, self.cluster.all_partitions(source)):
            ends[records[0].partition] = records[-1].offset + 1

        async def has_committed_them() -> bool:
            offsets = await committed_offsets(self.cluster, stage)
            return offsets is not None and all(
                max(0, offset) >= end for offset, end in zip(offsets, ends, strict=True)
            )

        await until(has_committed_them, f"{stage} to catch up")

    async def dead_letters(self) -> list[dict]:
        return [
            decode(value)[1]
            for values in await committed_values(self.cluster, Topic.DEAD_LETTERS)
            for value in values
        ]

    async def check(self, expected: Output, damage: Damage) -> None:
        for topic, partitions in (await self.finish()).items():
            for wanted, actual in zip(expected[topic], partitions, strict=True):
                # Several stages write alerts, so only each alarm's own records have an order.
                order = _by_alarm if topic is Topic.ALERTS else list
                damage.add(order(wanted), order(actual))
        # Two stages read `readings`, and each reports a poison record.
        damage.add(
            self.poison * 2, [letter["payload"] for letter in await self.dead_letters()], ordered=False
        )


def _by_alarm(alerts: list[bytes]) -> list[bytes]:
    return sorted(alerts, key=lambda value: decode(value)[1]["id"])

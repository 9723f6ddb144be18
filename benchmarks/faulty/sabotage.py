"""Lets a worker die at a chosen point of a commit, and makes its stages raise on one value."""

import os
import signal
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from aiokafka import AIOKafkaProducer, TopicPartition

from barncast.pipeline import STAGES
from barncast.stream.block import Block
from barncast.stream.stage import Topic
from barncast_services.kafka import claim, producing, worker
from barncast_services.kafka.reading import committed_consumer
from rigs.workers import PROCESSES

UNLUCKY_VALUE = 13.131313
"""A reading with this value makes its stages raise, after they have changed their state."""


class Point(IntEnum):
    NONE = 0
    OUTPUTS_SENT = 1
    """The state and the offsets are not."""
    ALL_SENT = 2
    """Only the commit itself is missing."""


@dataclass
class Sabotage:
    """Made in the harness, and called in the worker before it starts."""

    transactions: bool = True
    _order: Any = field(default_factory=lambda: PROCESSES.RawArray("i", 2))

    def arm(self, point: Point, how: signal.Signals) -> None:
        self._order[1], self._order[0] = how, point

    async def has_struck(self) -> bool:
        return self._order[0] == Point.NONE

    def __call__(self) -> None:
        worker.SESSION_TIMEOUT_MS = 2500
        for stage in STAGES:
            if stage.source is Topic.READINGS:
                stage.step = _raising(stage.step)
        deliver, end_transaction = producing.deliver, AIOKafkaProducer.commit_transaction

        async def deliver_in_two(producer: AIOKafkaProducer, messages: Mapping[TopicPartition, Any]) -> None:
            outputs = {
                partition: queue for partition, queue in messages.items() if ".state." not in partition.topic
            }
            await deliver(producer, outputs)
            if outputs:
                self._strike_at(Point.OUTPUTS_SENT)
            await deliver(producer, {one: queue for one, queue in messages.items() if one not in outputs})

        async def strike_and_commit(producer: AIOKafkaProducer) -> None:
            self._strike_at(Point.ALL_SENT)
            await end_transaction(producer)

        consumers = {}

        def remembered_consumer(*arguments: Any, **options: Any) -> Any:
            return consumers.setdefault(options["group_id"], committed_consumer(*arguments, **options))

        async def commit_piecemeal(
            producer: AIOKafkaProducer, messages: Any, group: str, offsets: Any
        ) -> None:
            await deliver_in_two(producer, messages)
            await consumers[group].commit(offsets)

        producing.deliver, AIOKafkaProducer.commit_transaction = deliver_in_two, strike_and_commit
        if not self.transactions:
            claim.start_producer = lambda broker, _: producing.start_producer(broker)
            claim.commit, worker.committed_consumer = commit_piecemeal, remembered_consumer

    def _strike_at(self, point: Point) -> None:
        if self._order[0] == point:
            self._order[0] = Point.NONE
            os.kill(os.getpid(), self._order[1])


def _raising(step: Any) -> Any:
    def raising_step(stage: Any, block: Block) -> Any:
        yield from step(stage, block)
        if UNLUCKY_VALUE in block.rows["value"]:
            raise ArithmeticError("an unlucky value")

    return raising_step

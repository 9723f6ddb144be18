"""Stages at work on one ordered log. The embedded and the Kafka driver add only the I/O."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import structlog

from barncast.errors import InputError
from barncast.pipeline import Pipeline
from barncast.stream.letters import DeadLetter
from barncast.stream.names import Names
from barncast.stream.stage import Outputs, Stage, Topic
from barncast.stream.state import Singleton, blank_row
from barncast.wire.codec import decode
from barncast.wire.feeds import FeedReader
from barncast.wire.message import Message
from barncast.wire.snapshots import read_state, state_message
from barncast_services import metrics

Entry: TypeAlias = tuple[int, bytes]
"""A record's offset and value."""

# A dead letter that the broker refused for its size would stop the partition.
_MAX_CAUSE, _MAX_PAYLOAD_BYTES = 2000, 500_000

logger = structlog.get_logger(__name__)


async def keep_going(work: Callable[[], Awaitable[None]], stage: str, **where: str) -> None:
    """Whatever goes wrong, the answer is the same: forget everything, and start again from what is stored."""
    while True:
        try:
            await work()
        except InputError:
            raise  # needs a person
        except Exception:
            # Cancelling a commit aborts it, and an error from that abort takes the cancellation's place.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            metrics.FAULTS.labels(stage).inc()
            logger.exception("going back to the last commit", stage=stage, **where)
        await asyncio.sleep(1)


@dataclass
class Quarantine:
    """What outlives a job whose stage raised. The next job goes record by record to find the one to blame."""

    careful_until: int = -1
    causes: dict[int, str] = field(default_factory=dict)
    """By offset, the records to send to `dead-letters` instead of the stage."""


class Job:
    """Its memory runs ahead of what is stored. After any error, make a new one and restore it."""

    def __init__(self, stages: Sequence[type[Stage]], quarantine: Quarantine) -> None:
        self.names = Names()
        self._pipeline = Pipeline(self.names, stages)
        self._reader = FeedReader(self._pipeline.source, self.names)
        self._quarantine = quarantine
        # A consumer group's own offsets can be stale or expire, so the state says where it stands.
        first = self._pipeline.stages[0]
        self._progress = first.state["progress"] = Singleton(blank_row(next_offset=0))
        self.name = first.name

    @property
    def next_offset(self) -> int:
        return int(self._progress.rows["next_offset"][0])

    def restore(self, values: Iterable[bytes]) -> None:
        """Takes the latest value of each state key."""
        stages = {stage.name: stage for stage in self._pipeline.stages}
        for stage, piece, saved in map(read_state, values):
            stages[stage].restore([(piece, saved)])

    def feed(self, entries: Sequence[Entry]) -> Outputs:
        outputs: Outputs = defaultdict(list)
        careful = sum(offset <= self._quarantine.careful_until for offset, _ in entries)
        for part in (*(entries[index : index + 1] for index in range(careful)), entries[careful:]):
            if part:
                for topic, items in self._process(part).items():
                    outputs[topic] += items
        metrics.RECORDS.labels(self.name).inc(len(entries))
        for letter in outputs.get(Topic.DEAD_LETTERS, ()):
            metrics.DEAD_LETTERS.labels(letter.kind).inc()
        if late := [letter for letter in outputs.get(Topic.DEAD_LETTERS, ()) if letter.kind == "late"]:
            logger.warning(
                "readings came too late to be used", count=len(late), first=late[0].payload.decode()
            )
        for alert in outputs.get(Topic.ALERTS, ()):
            metrics.ALERTS.labels(alert.kind, alert.state).inc()
        return outputs

    def skip_to(self, offset: int, log: str) -> Outputs:
        """Goes on after records that are gone, and reports them."""
        cause = (
            f"{self.name}: offsets {self.next_offset} to {offset - 1} of {log} expired before they were read"
        )
        logger.error("records were lost", cause=cause)
        metrics.DEAD_LETTERS.labels("gap").inc()
        self._progress.rows["next_offset"] = offset
        return defaultdict(list, {Topic.DEAD_LETTERS: [DeadLetter("gap", cause, b"")]})

    def checkpoint(self) -> list[Message]:
        """The state that has changed. Store it in one transaction with the outputs since the last call."""
        return [
            state_message(stage.name, piece, saved)
            for stage in self._pipeline.stages
            for piece, saved in stage.checkpoint()
        ]

    def _process(self, entries: Sequence[Entry]) -> Outputs:
        letters: list[Any] = []
        for offset, value in entries:
            cause = self._quarantine.causes.get(offset)
            if cause is None:
                try:
                    self._reader.add(value)
                except ValueError as error:
                    cause = str(error)
            if cause is not None:
                cause = f"{self.name}, offset {offset}: {cause[:_MAX_CAUSE]}"
                letters.append(DeadLetter("unreadable", cause, value[:_MAX_PAYLOAD_BYTES]))
        last_offset = entries[-1][0]
        try:
            outputs = self._pipeline.process(self._reader.take())
        except MemoryError:
            raise  # no fault of the record's
        except Exception as error:
            if len(entries) > 1:
                self._quarantine.careful_until = last_offset
            # A stage that fails on a heartbeat is broken. It must stall, not throw every record away.
            elif not letters and decode(entries[0][1])[0] != "heartbeat":
                self._quarantine.causes[last_offset] = f"the stage raised {error!r}"
            raise
        if letters:
            outputs[Topic.DEAD_LETTERS] += letters
        self._progress.rows["next_offset"] = last_offset + 1
        return outputs

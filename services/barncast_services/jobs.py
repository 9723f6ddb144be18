"""Stages at work on one ordered log. The embedded and the Kafka driver add only the I/O."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence

import structlog

from barncast.errors import InputError
from barncast.forecast.stage import Forecast
from barncast.pipeline import Pipeline
from barncast.stream.letters import DeadLetter
from barncast.stream.names import Names
from barncast.stream.stage import Outputs, Stage, Topic
from barncast.stream.state import Singleton, blank_row
from barncast.wire.feeds import FeedReader
from barncast.wire.message import Message
from barncast.wire.snapshots import read_state, state_message
from barncast_services import metrics
from barncast_services.quarantine import Entry, Quarantine, StateRecord
from barncast_services.serving import ModelSupply, report

# A dead letter that the broker refused for its size would stop the partition.
_MAX_CAUSE, _MAX_PAYLOAD_BYTES = 2000, 500_000

__all__ = ["Entry", "Job", "Quarantine", "keep_going"]

logger = structlog.get_logger(__name__)


async def keep_going(work: Callable[[], Awaitable[None]], stage: str, **where: str) -> None:
    """Whatever goes wrong, the answer is the same: forget everything, and start again from what is stored."""
    while True:
        try:
            await work()
        except InputError:
            raise  # needs a person
        except Exception:
            # An error in the clean-up can take a cancellation's place.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            metrics.FAULTS.labels(stage).inc()
            logger.exception("going back to the last commit", stage=stage, **where)
        await asyncio.sleep(1)


class Job:
    """Its memory runs ahead of what is stored. After any error, make a new one and restore it."""

    def __init__(
        self, stages: Sequence[type[Stage]], quarantine: Quarantine, supply: ModelSupply | None = None
    ) -> None:
        self.names = Names()
        self._pipeline = Pipeline(self.names, stages)
        self._reader = FeedReader(self._pipeline.source, self.names)
        self._quarantine, self._supply = quarantine, supply
        self._new_trial = lambda: Job(stages, Quarantine())  # no model can make a stage raise
        self._unsaved: list[StateRecord] = []
        # A consumer group's own offsets can be stale or expire, so the state says where it stands.
        first = self._pipeline.stages[0]
        self._progress = first.state["progress"] = Singleton(blank_row(next_offset=0))
        self.name = first.name

    @property
    def next_offset(self) -> int:
        return int(self._progress.rows["next_offset"][0])

    def restore(self, values: Iterable[bytes]) -> None:
        """Takes the latest value of each state key."""
        records = list(map(read_state, values))
        self._quarantine.start(records)
        self.load(records)

    def load(self, records: Iterable[StateRecord]) -> None:
        stages = {stage.name: stage for stage in self._pipeline.stages}
        for stage, piece, saved in records:
            stages[stage].restore([(piece, saved)])

    def feed(self, entries: Sequence[Entry]) -> Outputs:
        if not entries:
            return defaultdict(list)
        causes, last_offset = {}, entries[-1][0]
        if self._quarantine.is_watching:
            self._unsaved += self._changes()
            causes = self._quarantine.culprits(entries, self._new_trial)
        try:
            outputs = self._process(entries, causes)
        except Exception:
            self._quarantine.suspect_all(last_offset)
            raise
        self._quarantine.passed(last_offset)
        self._progress.rows["next_offset"] = last_offset + 1
        metrics.RECORDS.labels(self.name).inc(len(entries))
        for letter in outputs.get(Topic.DEAD_LETTERS, ()):
            metrics.DEAD_LETTERS.labels(letter.kind).inc()
        if late := [letter for letter in outputs.get(Topic.DEAD_LETTERS, ()) if letter.kind == "late"]:
            logger.warning(
                "readings came too late to be used", count=len(late), first=late[0].payload.decode()
            )
        for alert in outputs.get(Topic.ALERTS, ()):
            metrics.ALERTS.labels(alert.kind, alert.state).inc()
        for forecasts in outputs.get(Topic.FORECASTS, ()):
            report(forecasts.review, self.names)
        return outputs

    def skip_to(self, offset: int, log: str) -> Outputs:
        """Goes on after records that are gone, and reports them."""
        cause = (
            f"{self.name}: offsets {self.next_offset} to {offset - 1} of {log} expired before they were read"
            if offset > self.next_offset
            else f"{self.name}: {log} was cut short or made anew, and is read again from offset {offset}"
        )
        logger.error("records were lost", cause=cause)
        metrics.DEAD_LETTERS.labels("gap").inc()
        self._progress.rows["next_offset"] = offset
        return defaultdict(list, {Topic.DEAD_LETTERS: [DeadLetter("gap", cause, b"")]})

    def checkpoint(self) -> list[Message]:
        """The state that has changed. Store it in one transaction with the outputs since the last call."""
        records, self._unsaved = self._unsaved + self._changes(), []
        return [state_message(*record) for record in records]

    def rehearse(self, values: Iterable[bytes]) -> list[StateRecord]:
        self._process(list(enumerate(values)), {})
        return self._changes()

    def _changes(self) -> list[StateRecord]:
        records = [(stage.name, *record) for stage in self._pipeline.stages for record in stage.checkpoint()]
        self._quarantine.follow(records)
        return records

    def _process(self, entries: Sequence[Entry], causes: dict[int, str]) -> Outputs:
        letters = []
        for offset, value in entries:
            cause = causes.get(offset)
            if cause is None:
                try:
                    self._reader.add(value)
                except ValueError as error:
                    cause = str(error)
            if cause is not None:
                cause = f"{self.name}, offset {offset}: {cause[:_MAX_CAUSE]}"
                letters.append(DeadLetter("unreadable", cause, value[:_MAX_PAYLOAD_BYTES]))
        batch = self._reader.take()
        for stage in self._pipeline.stages:
            if self._supply and isinstance(stage, Forecast):
                self._supply.stock(stage, batch)
        outputs = self._pipeline.process(batch)
        if letters:
            outputs[Topic.DEAD_LETTERS] += letters
        return outputs

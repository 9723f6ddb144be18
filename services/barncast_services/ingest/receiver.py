"""From a body to what is stored of it, over HTTP and MQTT alike."""

from collections import Counter
from typing import NamedTuple

import structlog

from barncast.errors import InputError
from barncast.readings.live.formats import FORMATS
from barncast.readings.live.intake import Intake
from barncast.readings.live.memory import Memory
from barncast.readings.live.outcome import Outcome, storable
from barncast.readings.live.points import MAX_TEXT_LENGTH, Envelope
from barncast.stream.letters import DeadLetter
from barncast.stream.log import live_block
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.wire.topics import messages
from barncast_services import metrics
from barncast_services.ingest.limits import refuse_long
from barncast_services.ingest.service import Ingest, Writes
from barncast_services.service import Lane

_INLINE_BYTES = 64 * 2**10
"""A larger body is parsed in a thread, so that it does not hold up other senders."""
_LETTERS_IN_A_WRITE = 1000
"""Other farms' readings share each write, and wait for it."""

logger = structlog.get_logger(__name__)


class Parcel(NamedTuple):
    outcome: Outcome
    writes: Writes
    refusal: InputError | None
    """Why the body as a whole cannot be used. Its dead letter is among the writes."""


class Receiver:
    def __init__(self, ingest: Ingest) -> None:
        self.ingest, self._lane, memory = ingest, Lane(), Memory()
        self._inline, self._in_lane = Intake(memory), Intake(memory)

    async def unpack(self, format_name: str, body: bytes, envelope: Envelope, only_farm: str) -> Parcel:
        if len(body) <= _INLINE_BYTES:
            return self._unpack(self._inline, format_name, body, envelope, only_farm)
        return await self._lane.run(
            lambda: self._unpack(self._in_lane, format_name, body, envelope, only_farm)
        )

    async def store(self, parcels: list[Parcel]) -> None:
        """Raises NotStoredError unless all is stored."""
        readings, letters = (
            [one for parcel in parcels for one in parcel.writes[topic]]
            for topic in (Topic.READINGS, Topic.DEAD_LETTERS)
        )
        await self.ingest.store({Topic.READINGS: readings, Topic.DEAD_LETTERS: letters[:_LETTERS_IN_A_WRITE]})
        for start in range(_LETTERS_IN_A_WRITE, len(letters), _LETTERS_IN_A_WRITE):
            await self.ingest.store({Topic.DEAD_LETTERS: letters[start : start + _LETTERS_IN_A_WRITE]})
        outcomes = [parcel.outcome for parcel in parcels]
        metrics.READINGS.labels("accepted").inc(sum(len(outcome.rows) for outcome in outcomes))
        metrics.READINGS.labels("rejected").inc(sum(outcome.rejected_count for outcome in outcomes))
        metrics.EMPTY_POINTS.inc(sum(outcome.empty for outcome in outcomes))
        for kind, count in Counter(one.kind for outcome in outcomes for one in outcome.letters).items():
            metrics.DEAD_LETTERS.labels(kind).inc(count)

    def _unpack(self, intake: Intake, format_name: str, body: bytes, envelope: Envelope, farm: str) -> Parcel:
        refusal = None
        try:
            refuse_long(len(body))
            outcome = intake.take(FORMATS[format_name](body, envelope), envelope, self.ingest.directory, farm)
        except Exception as error:
            if isinstance(error, InputError):
                refusal = type(error)(
                    storable(str(error))
                )  # without the traceback, which holds the decoded body
            else:  # a broker would deliver the message again after each restart
                logger.exception("a fault in barncast while reading a body", format=format_name)
                refusal = InputError(f"barncast failed to read the body ({type(error).__name__})")
            outcome = Outcome(
                Names(), letters=[DeadLetter("rejected", str(refusal), body[:MAX_TEXT_LENGTH], farm)]
            )
        names = outcome.names
        blocks = [live_block(outcome.rows, names)] if len(outcome.rows) else []
        writes = {
            Topic.READINGS: messages(Topic.READINGS, blocks, names),
            Topic.DEAD_LETTERS: messages(Topic.DEAD_LETTERS, outcome.letters, names),
        }
        return Parcel(outcome, writes, refusal)

"""Writes posted readings, the heartbeat and the farms' settings to the `readings` log."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Iterable, Mapping, Sequence
from typing import Protocol, TypeAlias

import structlog

from barncast.farms.config import Farm, FarmChange
from barncast.farms.directory import Directory
from barncast.farms.tokens import Token
from barncast.stream.log import heartbeat
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.times import HEARTBEAT_MS, MINUTE_MS, NEVER
from barncast.wire.feeds import end_message
from barncast.wire.message import Message
from barncast.wire.records import read_setting
from barncast.wire.topics import messages
from barncast_services import metrics
from barncast_services.clock import Clock
from barncast_services.service import cancel_and_wait

Writes: TypeAlias = Mapping[Topic, Sequence[Message]]

_MAX_WAITING_BYTES = 64 * 2**20
_ABSENT_AFTER_MS = MINUTE_MS
"""After a longer stall or suspend, ingest does not claim to have been listening."""

logger = structlog.get_logger(__name__)


class NotStoredError(Exception):
    """The sender should try again. A reading that got through all the same is then dropped as a repeat."""


class Log(Protocol):
    """Where ingest writes: Kafka or SQLite. Its calls raise NotStoredError when it is out of reach."""

    async def farms(self) -> list[FarmChange]:
        """The latest of each farm on the `houses` topic."""

    def read(self, topic: Topic, farms: Collection[str] | None = None) -> AsyncIterator[list[bytes]]:
        """The values that are stored on a topic, each farm's in order. It may leave out other farms'."""

    def follow(self) -> AsyncGenerator[list[bytes]]:
        """All values of the `houses` topic, and from then on the new ones as they come."""

    async def append(self, writes: Writes) -> None:
        """Returns once everything would survive a crash."""

    async def close(self) -> None: ...


def _listed_houses(changes: Iterable[FarmChange]) -> set[tuple[str, str]]:
    return {(change.farm.id, house.id) for change in changes for house in change.farm.house}


async def publish_farms(log: Log, farms: Sequence[Farm], now_ms: int) -> list[str]:
    """Returns those that changed. A farm that is left out keeps its stored settings."""
    known = {change.farm.id: change for change in await log.farms()}
    changes = [
        known[farm.id].model_copy(update={"version": known[farm.id].version + 1, "farm": farm})
        if farm.id in known
        else FarmChange(version=1, farm=farm)
        for farm in farms
        if farm.id not in known or known[farm.id].farm != farm
    ]
    before = _listed_houses(known.values())
    known |= {change.farm.id: change for change in changes}
    after = _listed_houses(known.values())
    # A newly listed house may have reported as its own farm, which would now be silent for ever.
    retired = (before | {(house, house) for _, house in after - before}) - after
    ends = [end_message(*house, retired_ms=now_ms) for house in sorted(retired)]
    await log.append({Topic.READINGS: ends})
    # All go to the stages again, which mends a crash between these two writes.
    await log.append({Topic.HOUSES: messages(Topic.HOUSES, changes, Names())})
    await log.append({Topic.READINGS: messages(Topic.READINGS, known.values(), Names())})
    return [change.farm.id for change in changes]


class Ingest:
    name = "ingest"

    def __init__(self, log: Log, farms: Sequence[Farm], clock: Clock) -> None:
        self.clock = clock
        self.directory = Directory()
        self.tokens: dict[str, Token] = {}
        """By digest, with those that are revoked."""
        self._farms: dict[str, FarmChange] = {}
        self._log, self._configured = log, farms
        self._fault: str | None = "starting"
        self._started = asyncio.Event()
        self._heard_until_ms = NEVER
        self._waiting: list[tuple[Writes, asyncio.Future[None]]] = []
        self._waiting_bytes = 0
        self._wake = asyncio.Event()

    def waiting_for(self) -> str | None:
        return self._fault

    async def wait_for_directory(self) -> None:
        """Until the farms are known, a reading could be filed under the wrong one."""
        try:
            if not self._started.is_set():
                await asyncio.wait_for(self._started.wait(), 10)
        except TimeoutError:
            raise NotStoredError(self._fault) from None

    async def store(self, writes: Writes) -> None:
        """Raises NotStoredError unless all is stored. Calls that come together share one write."""
        if self._waiting_bytes > _MAX_WAITING_BYTES:
            raise NotStoredError("readings are coming faster than they can be stored")
        self._waiting_bytes += sum(len(value) for queue in writes.values() for _, value in queue)
        stored = asyncio.get_running_loop().create_future()
        self._waiting.append((writes, stored))
        self._wake.set()
        await asyncio.shield(stored)

    async def run(self) -> None:
        tasks = []
        try:
            while True:
                try:
                    await publish_farms(self._log, self._configured, self.clock())
                    break
                except NotStoredError as error:
                    await self._back_off(error)
            tasks = [asyncio.create_task(self._follow()), asyncio.create_task(self._write())]
            await asyncio.gather(*tasks)
        finally:
            await cancel_and_wait(tasks)
            await self._log.close()

    async def _write(self) -> None:
        await self._started.wait()
        while True:
            await self._write_waiting()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(0.2):
                    await self._wake.wait()

    async def _follow(self) -> None:
        while True:
            try:
                async with contextlib.aclosing(self._log.follow()) as batches:
                    async for values in batches:
                        self._apply(values)
                        self._started.set()
            except NotStoredError as error:
                await self._back_off(error)

    def _apply(self, values: list[bytes]) -> None:
        is_changed = False
        for value in values:
            try:
                setting = read_setting(value)
            except ValueError as error:
                logger.error("ignoring a record on the houses topic", cause=str(error))
                continue
            if isinstance(setting, Token):
                self.tokens[setting.digest] = setting
            elif setting.farm.id not in self._farms or setting.version > self._farms[setting.farm.id].version:
                self._farms[setting.farm.id], is_changed = setting, True
        if is_changed:
            self.directory = Directory(change.farm for change in self._farms.values())

    async def _write_waiting(self) -> None:
        self._wake.clear()
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        merged: defaultdict[Topic, list[Message]] = defaultdict(list)
        now_ms, from_ms = self.clock(), self._heard_until_ms
        if abs(now_ms - from_ms) >= HEARTBEAT_MS:
            beat = heartbeat(from_ms if 0 < now_ms - from_ms <= _ABSENT_AFTER_MS else now_ms, now_ms)
            merged[Topic.READINGS] = messages(Topic.READINGS, [beat], Names())
            self._heard_until_ms = now_ms
        for writes, _ in waiting:
            for topic, queue in writes.items():
                merged[topic] += queue
        if not (merged or waiting):
            return
        try:
            await self._log.append(merged)
        except NotStoredError as error:
            self._heard_until_ms = NEVER
            for _, stored in waiting:
                stored.set_exception(error)
            await self._back_off(error)
        else:
            self._fault = None
            for _, stored in waiting:
                stored.set_result(None)

    async def _back_off(self, error: NotStoredError) -> None:
        metrics.FAULTS.labels(self.name).inc()
        if str(error) != self._fault:
            logger.error("cannot store readings; trying again", cause=str(error))
        self._fault = str(error)
        await asyncio.sleep(1)

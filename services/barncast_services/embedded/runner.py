"""Runs stages over the SQLite log. Outputs, state and offset go into one transaction."""

import asyncio
from collections.abc import Sequence

import sqlalchemy as sql

from barncast.stream.stage import Stage
from barncast_services import metrics
from barncast_services.embedded.database import STATE, put
from barncast_services.embedded.log import SqliteLog
from barncast_services.embedded.recorder import record
from barncast_services.jobs import Job, Quarantine, keep_going
from barncast_services.service import Lane
from barncast_services.serving import ModelSupply

_BATCH_RECORDS = 500
_PAUSE_S = 0.1
"""Lets a batch gather, since each has a fixed cost."""


class Runner:
    def __init__(
        self,
        name: str,
        stages: Sequence[type[Stage]],
        engine: sql.Engine,
        log: SqliteLog,
        supply: ModelSupply | None = None,
    ) -> None:
        self.name = name
        self._stages, self._engine, self._log, self._supply = stages, engine, log, supply
        self._appended, self._lane, self._quarantine = log.subscribe(), Lane(), Quarantine()
        self._is_current, self._next_offset = False, 0

    def waiting_for(self) -> str | None:
        return None if self._is_current else "restoring its state and catching up"

    async def caught_up(self) -> None:
        """Returns once everything in the log has been processed and stored."""
        while await self._lane.run(lambda: self._log.entries(self._next_offset, 1)):  # noqa: ASYNC110
            await asyncio.sleep(_PAUSE_S)

    async def run(self) -> None:
        await keep_going(self._follow, stage=self.name)

    async def _follow(self) -> None:
        try:
            job = await self._lane.run(self._restored_job)
            while True:
                self._appended.clear()
                if await self._lane.run(lambda: self._advance(job)) < _BATCH_RECORDS:
                    self._is_current = True
                    await asyncio.sleep(_PAUSE_S)
                    await self._appended.wait()
        finally:
            self._is_current = False

    def _restored_job(self) -> Job:
        job = Job(self._stages, self._quarantine, self._supply)
        with metrics.RESTORE_SECONDS.labels(job.name).time(), self._engine.connect() as connection:
            job.restore(connection.scalars(sql.select(STATE.c.value).where(STATE.c.job == self.name)))
        return job

    def _advance(self, job: Job) -> int:
        entries = self._log.entries(job.next_offset, _BATCH_RECORDS)
        if entries:
            outputs, state = job.feed(entries), job.checkpoint()
            with metrics.COMMIT_SECONDS.labels(job.name).time(), self._engine.begin() as connection:
                record(connection, outputs, job.names)
                put(connection, STATE, [{"job": self.name, **message._asdict()} for message in state])
        self._next_offset = job.next_offset
        return len(entries)

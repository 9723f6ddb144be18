"""Ingest's log, on SQLite."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Iterator

import sqlalchemy as sql
from sqlalchemy.exc import DBAPIError

from barncast.farms.config import FarmChange
from barncast.stream.stage import Topic
from barncast.wire.records import farms_in
from barncast_services.embedded.database import DEAD_LETTERS, HISTORY, HOUSES, READINGS, put
from barncast_services.ingest.service import NotStoredError, Writes
from barncast_services.jobs import Entry
from barncast_services.service import Lane

_TABLES = {
    Topic.READINGS: READINGS,
    Topic.DEAD_LETTERS: DEAD_LETTERS,
    Topic.HOUSES: HOUSES,
    Topic.HISTORY: HISTORY,
}
_POLL_S = 0.5


class SqliteLog:
    def __init__(self, engine: sql.Engine) -> None:
        self._engine, self._lane = engine, Lane()
        self._readers: list[asyncio.Event] = []

    def subscribe(self) -> asyncio.Event:
        """An event that is set after each append."""
        self._readers.append(asyncio.Event())
        return self._readers[-1]

    def entries(self, offset: int, limit: int) -> list[Entry]:
        query = READINGS.select().where(READINGS.c.offset >= offset).order_by(READINGS.c.offset).limit(limit)
        with self._engine.connect() as connection:
            return [(row.offset, row.value) for row in connection.execute(query)]

    async def farms(self) -> list[FarmChange]:
        with self.transaction() as connection:
            return farms_in(connection.scalars(sql.select(HOUSES.c.value)))

    async def follow(self) -> AsyncGenerator[list[bytes]]:
        # A row that replaces another gets a higher rowid than all before it.
        rowid, seen = sql.literal_column("rowid", sql.Integer), 0
        while True:
            with self.transaction() as connection:
                rows = connection.execute(sql.select(rowid, HOUSES.c.value).where(rowid > seen)).all()
            seen = max((row[0] for row in rows), default=seen)
            yield [row.value for row in rows]
            await asyncio.sleep(_POLL_S)

    async def read(self, topic: Topic, farms: Collection[str] | None = None) -> AsyncIterator[list[bytes]]:
        table = _TABLES[topic]
        with self.transaction() as connection:
            values = connection.scalars(sql.select(table.c.value).order_by(*table.primary_key))
            for part in values.partitions(10_000):
                yield list(part)

    async def append(self, writes: Writes) -> None:
        def write() -> None:
            with self.transaction() as connection:
                for topic, queue in writes.items():
                    if topic is Topic.HOUSES:
                        put(connection, HOUSES, [message._asdict() for message in queue])
                    elif queue:  # SQLAlchemy's own insert would take longer than parsing a small body
                        insert = f"INSERT INTO {_TABLES[topic].name} (value) VALUES (?)"
                        connection.exec_driver_sql(insert, [(value,) for _, value in queue])

        await self._lane.run(write)
        for reader in self._readers:
            reader.set()

    async def close(self) -> None:
        await self._lane.run(lambda: None)  # lets a write in progress finish

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sql.Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            raise NotStoredError(f"SQLite: {error.orig}") from error

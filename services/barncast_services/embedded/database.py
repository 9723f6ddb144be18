"""The embedded database: the `readings` log, the stages' state, and what the console shows."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from filelock import FileLock, Timeout
from sqlalchemy import BigInteger, Column, Double, Integer, LargeBinary, Text
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from barncast.errors import InputError
from barncast_services.charts.points import LIMITS

FORMAT = 1
"""Stored as SQLite's `user_version`."""

_METADATA = sql.MetaData()


def _table(name: str, *columns: Column[Any]) -> sql.Table:
    return sql.Table(name, _METADATA, *columns)


def _key(*names: str) -> list[Column[Any]]:
    return [Column(name, BigInteger if name.endswith("_ms") else Text, primary_key=True) for name in names]


# Values are Avro records, the same as on the Kafka topic of that name.
READINGS = _table("readings", Column("offset", Integer, primary_key=True), Column("value", LargeBinary))
DEAD_LETTERS = _table(
    "dead_letters", Column("offset", Integer, primary_key=True), Column("value", LargeBinary)
)
HISTORY = _table("history", Column("offset", Integer, primary_key=True), Column("value", LargeBinary))
HOUSES = _table("houses", Column("key", LargeBinary, primary_key=True), Column("value", LargeBinary))
STATE = _table(
    "state", *_key("job"), Column("key", LargeBinary, primary_key=True), Column("value", LargeBinary)
)

LATEST = _table(
    "latest_windows",
    *_key("farm", "house"),
    Column("time_ms", BigInteger),
    Column("species", Text),
    Column("mode", Text),
    Column("age_days", Integer),
)
CLIMATE = _table(
    "climate",
    *_key("farm", "house", "time_ms", "quantity"),
    *(Column(name, Double) for name in ("value", "measured", *LIMITS)),
    Column("quality", Text),
)
FORECASTS = _table(
    "latest_forecasts",
    *_key("farm", "house", "quantity"),
    Column("origin_ms", BigInteger),
    Column("bands", sql.JSON),
)
ALARMS = _table(
    "alarms",
    *_key("id"),
    *(Column(name, Text) for name in ("farm", "house", "sensor", "quantity", "kind", "severity", "message")),
    Column("raised_ms", BigInteger, index=True),
    Column("cleared_ms", BigInteger, index=True),
)


@contextlib.contextmanager
def open_database(folder: Path, to_run: bool = True) -> Iterator[sql.Engine]:
    """Only one process may run the stages on a folder. Commands can work beside it."""
    path = folder / "barncast.sqlite"
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if to_run:
                stack.enter_context(FileLock(folder / "barncast.lock", timeout=0))
            engine = sql.create_engine(
                sql.URL.create("sqlite", database=str(path)), connect_args={"timeout": 30}
            )
            stack.callback(engine.dispose)
            sql.event.listen(engine, "connect", _make_durable)
            _prepare(engine, path)
        except Timeout:
            raise InputError(
                f"--data: another barncast is using {folder}. Stop it, or choose another folder"
            ) from None
        except OSError as error:
            raise InputError(f"--data: cannot use {folder}: {error.strerror}") from None
        except DBAPIError as error:
            raise InputError(f"--data: cannot open {path}: {error.orig}") from None
        yield engine


def _make_durable(connection: Any, _: Any) -> None:
    connection.execute("PRAGMA page_size = 16384")  # for a new file: a batch is written in a third less time
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")  # a commit survives a power cut


def _prepare(engine: sql.Engine, path: Path) -> None:
    with engine.begin() as connection:
        stored = connection.exec_driver_sql("PRAGMA user_version").scalar_one()
        if stored > FORMAT:
            raise InputError(
                f"--data: {path} has format {stored}, from a later barncast. This one reads {FORMAT}"
            )
        _METADATA.create_all(connection)
        connection.exec_driver_sql(f"PRAGMA user_version = {FORMAT}")


def put(connection: sql.Connection, table: sql.Table, rows: list[dict[str, Any]]) -> None:
    """Inserts rows, in place of any with the same key."""
    if rows:
        connection.execute(table.insert().prefix_with("OR REPLACE"), rows)


def put_newer(connection: sql.Connection, time: Column[Any], rows: list[dict[str, Any]]) -> None:
    """Like `put` into that column's table, but a row with a later time stays."""
    if rows:
        insert = sqlite.insert(time.table)
        is_newer = insert.excluded[time.name] >= time
        key = list(time.table.primary_key)
        connection.execute(
            insert.on_conflict_do_update(key, set_=dict(insert.excluded), where=is_newer), rows
        )

import asyncio

import pytest

from barncast.stream.stage import Topic
from barncast.wire.codec import decode
from barncast.wire.message import Message
from barncast_services.ingest.service import Ingest, NotStoredError

pytestmark = pytest.mark.anyio


class SlowLog:
    def __init__(self):
        self.values, self.open = [], asyncio.Event()
        self.open.set()

    async def farms(self):
        return []

    async def follow(self):
        yield []
        await asyncio.Event().wait()

    async def append(self, writes):
        await self.open.wait()
        self.values += [value for _, value in writes.get(Topic.READINGS, ())]

    async def close(self):
        pass


@pytest.fixture
async def running():
    log, now_ms = SlowLog(), [10**12]
    ingest = Ingest(log, [], lambda: now_ms[0])
    task = asyncio.create_task(ingest.run())
    await ingest.store({})
    yield ingest, log, now_ms
    task.cancel()


async def test_senders_are_turned_away_before_memory_fills_and_none_is_confirmed_early(running):
    ingest, log, _ = running
    log.open.clear()
    writes = {Topic.READINGS: [Message(b"key", bytes(8 * 2**20))]}
    stores = [asyncio.create_task(ingest.store(writes)) for _ in range(30)]
    await asyncio.sleep(0)
    refused = [store for store in stores if store.done()]
    assert 10 < len(refused) < 30
    assert all(isinstance(store.exception(), NotStoredError) for store in refused)

    log.open.set()
    await asyncio.wait(stores)
    assert sum(len(value) == 8 * 2**20 for value in log.values) == 30 - len(refused)


async def test_heartbeats_cover_only_the_time_that_ingest_was_there(running):
    ingest, log, now_ms = running
    for step_s in (10, 3, 12, 600, 10, -3600):
        now_ms[0] += step_s * 1000
        await ingest.store({Topic.DEAD_LETTERS: []})
    beats = [
        tuple((time_ms - 10**12) // 1000 for time_ms in decode(value)[1].values()) for value in log.values
    ]
    assert beats == [(0, 0), (0, 10), (10, 25), (625, 625), (625, 635), (-2965, -2965)]

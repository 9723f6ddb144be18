"""Ingest alone, in this process, on a real log and a real web server."""

import asyncio
import contextlib

import httpx

from barncast.farms.tokens import Token, digest_of, new_secret
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.wire.records import read_letter, token_message
from barncast_services.clock import wall_clock_ms
from barncast_services.history.stored import History
from barncast_services.ingest.inlets import Inlets
from barncast_services.ingest.service import Ingest
from barncast_services.service import cancel_and_wait
from barncast_services.web import WebServer, address_of, listen, web_app


async def eventually(condition, deadline_s=120):
    """The first true result of an async `condition`."""
    async with asyncio.timeout(deadline_s):
        while not (result := await condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    return result


class Running:
    def __init__(self, log, ingest, subscribers, local, public):
        self.log, self.ingest, self.subscribers, self.local, self.public = (
            log,
            ingest,
            subscribers,
            local,
            public,
        )

    async def add_token(self, farm, **fields):
        secret = new_secret()
        await self.store(Token(farm, digest_of(secret), 1, **fields))
        return secret

    async def store(self, token):
        async def is_known():
            return self.ingest.tokens.get(token.digest) == token

        await self.log.append({Topic.HOUSES: [token_message(token)]})
        await eventually(is_known)

    async def readings(self):
        rows = (await History.read(self.log, names := Names())).posted
        return [("/".join(names.paths[series][:3]), value) for series, _, value in rows.tolist()]

    async def letters(self):
        return [read_letter(value) async for values in self.log.read(Topic.DEAD_LETTERS) for value in values]


@contextlib.asynccontextmanager
async def running_ingest(log, farms, brokers=()):
    ingest = Ingest(log, farms, wall_clock_ms)
    with listen(0) as local, listen(0) as public:
        routes, subscribers = Inlets(public, brokers).attach(ingest)
        services = [ingest, *subscribers, WebServer(web_app([ingest], [routes]), local, public)]
        tasks = [asyncio.create_task(service.run()) for service in services]
        clients = [
            httpx.AsyncClient(base_url=address_of(one), timeout=60, trust_env=False, verify=False)
            for one in (local, public)
        ]
        try:
            await ingest.store({})
            yield Running(log, ingest, subscribers, *clients)
            assert not any(task.done() for task in tasks), [task.exception() for task in tasks if task.done()]
        finally:
            for client in clients:
                await client.aclose()
            await cancel_and_wait(tasks)

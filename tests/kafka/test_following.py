from dataclasses import replace

import pytest

from barncast.farms.tokens import digest_of
from barncast_services.installation import change_farm
from barncast_services.kafka.log import KafkaLog
from barncast_services.kafka.setup import open_cluster
from gateways import farm
from inlets import eventually, running_ingest

pytestmark = pytest.mark.anyio


async def test_every_ingest_worker_follows_farms_and_tokens(broker, prefix):
    cluster = await open_cluster(broker, prefix, 2)
    async with running_ingest(KafkaLog(cluster), [farm()]) as first:
        secret = await first.add_token("north")
        async with running_ingest(KafkaLog(cluster), []) as second:

            async def post():
                return await second.public.post(f"/api/v1/{secret}/telemetry?device=a", json={"temp": 20})

            async def is_placed():
                return (await post()).json()["accepted"]

            async def is_refused():
                return (await post()).status_code == 401

            assert (await post()).json()["unassigned"] == 1
            changed = farm('{ id = "a", house = "n1" }')
            await change_farm(first.log, "north", lambda old: old.model_copy(update={"farm": changed}))
            await eventually(is_placed)
            await first.store(replace(first.ingest.tokens[digest_of(secret)], revoked_ms=2))
            await eventually(is_refused)
        assert set(await first.readings()) == {("north/n1/a", 20)}

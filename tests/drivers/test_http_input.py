import asyncio
import gzip
import json
import time
from dataclasses import replace

import httpx
import pytest
from influxdb_client import InfluxDBClient, Point
from influxdb_client.client.write_api import SYNCHRONOUS
from influxdb_client.rest import ApiException

from barncast.farms.tokens import digest_of
from barncast.readings.live.formats import FORMATS
from barncast.stream.stage import Topic
from barncast_services.embedded.database import open_database
from barncast_services.embedded.log import SqliteLog
from barncast_services.ingest.limits import MAX_BODY_BYTES, Allowances
from barncast_services.installation import change_farm
from gateways import farm
from inlets import eventually, running_ingest
from processes import barncast, free_port, wait_until
from rigs import payloads

pytestmark = pytest.mark.anyio

LINE = b"m,house=n1 temp=20"
WRITES = [*(f"/v1/{name}" for name in FORMATS), "/write", "/api/v2/write", "/api/v1/a/telemetry"]


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


@pytest.fixture
async def server(tmp_path):
    farms = [
        farm(f'{{ id = "{payloads.eui(0)}", house = "n1", site = "a" }}'),
        farm(name="south", houses=["s1"]),
    ]
    with open_database(tmp_path) as engine:
        async with running_ingest(SqliteLog(engine), farms) as running:
            yield running


async def test_each_format_is_stored_and_only_on_the_farm_of_its_token(server):
    north, south = await server.add_token("north"), await server.add_token("south")

    async def post(secret):
        for at, name in enumerate(FORMATS):
            body = payloads.body(name, payloads.samples(1, 1, (int(time.time()) - 600 * at) * 1000))
            reply = await server.public.post(
                f"/v1/{name}?device={payloads.eui(0)}", content=body, headers=bearer(secret)
            )
            yield reply.raise_for_status().json()

    assert [reply["accepted"] + reply["unassigned"] >= 3 async for reply in post(south)] == [True] * len(
        FORMATS
    )
    assert {place.partition("/")[0] for place, _ in await server.readings()} == {"south"}
    assert {letter.farm for letter in await server.letters()} == {"south"}
    assert [reply["accepted"] async for reply in post(north)] == [3] * len(FORMATS)
    assert sum(place == "north/n1/a" for place, _ in await server.readings()) == 3 * len(FORMATS)


async def test_a_write_from_elsewhere_needs_a_token_that_is_not_revoked(server):
    assert (await server.local.post("/write", content=LINE, headers=bearer("any"))).status_code == 204
    secret = await server.add_token("north")
    assert (await server.public.post("/write", content=LINE, headers=bearer(secret))).status_code == 204
    await server.store(replace(server.ingest.tokens[digest_of(secret)], revoked_ms=2))
    tries = [
        (server.public, {}),
        (server.public, bearer(secret)),
        (server.local, bearer(secret)),
        (server.local, bearer("any")),
        (server.local, {"X-Forwarded-For": "192.0.2.1"}),
        (server.local, {"Host": "barns.example"}),
    ]
    for path in WRITES:
        for client, headers in tries:
            assert (await client.post(path, content=LINE, headers=headers)).status_code == 401, (
                path,
                headers,
            )
    assert (await server.local.post("/write", content=LINE)).status_code == 204


async def test_a_token_is_found_wherever_its_client_puts_it(server, tmp_path):
    secret = await server.add_token("north", device=payloads.eui(0))
    for options in (
        {"headers": {"Authorization": f"Token {secret}"}},
        {"headers": {"Authorization": f"Token user:{secret}"}},
        {"auth": ("user", secret)},
        {"auth": (secret, "")},
        {"params": {"u": "user", "p": secret}},
    ):
        assert (await server.public.post("/write", content=LINE, **options)).status_code == 204
    assert (await server.public.post(f"/api/v1/{secret}/telemetry", json={"temp": 33})).is_success
    assert ("north/n1/a", 33) in await server.readings()

    astray = await server.public.post(f"/api/v1/{secret}/telemetry/", json={})
    assert secret not in f"{astray.headers} {astray.text}"

    of_farm = await server.add_token("north")
    assert (await server.public.post(f"/api/v1/{of_farm}/telemetry", json={"temp": 34})).json()["rejected"]
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert digest_of(secret).encode() in stored
    assert b"bct_" not in stored


async def test_the_influx_client_writes_and_one_bad_value_does_not_fail_it(server):
    def write(secret):
        with InfluxDBClient(
            str(server.public.base_url).rstrip("/"), secret, org="any", enable_gzip=True
        ) as client:
            assert client.ping()
            point = (
                Point("climate").tag("house", "n2").tag("device", "east, high").time(int(time.time()), "s")
            )
            point.field("temperature", -127.0).field("co2", 900).field("note", 'say "hi"')
            client.write_api(SYNCHRONOUS).write("any", record=point)

    await asyncio.to_thread(write, await server.add_token("north"))
    assert await server.readings() == [("north/n2/east, high", 900)]
    with pytest.raises(ApiException, match="unknown or revoked"):
        await asyncio.to_thread(write, "wrong")


async def test_a_partial_write_is_answered_as_each_kind_of_client_expects(server):
    first, second = [
        await server.local.post(path, content=LINE + b",rh=t") for path in ("/write", "/api/v2/write")
    ]
    assert (first.status_code, second.status_code) == (400, 200)
    assert first.json()["error"].startswith("partial write: 'rh' is a boolean")
    assert second.json()["rejected"][0]["field"] == "rh"
    assert set(await server.readings()) == {("north/n1/", 20)}


@pytest.mark.parametrize(
    ("body", "encoding", "status"),
    [
        (gzip.compress(bytes(2**24), 1) * 64, "gzip", 413),
        (gzip.compress(b"[]")[:-3], "gzip", 400),
        (b"[]", "br", 415),
        (b"[" * 100_000, "identity", 400),
        (b'[{"house": "\\ud800", "sensor": "\\ud800", "quantity": "temp", "value": 1}]', "identity", 200),
    ],
    ids=["a gigabyte unpacked", "cut short", "other compression", "nested", "not text"],
)
async def test_bad_bodies(server, body, encoding, status):
    reply = await server.local.post("/v1/readings", content=body, headers={"Content-Encoding": encoding})
    assert reply.status_code == status


async def test_a_fault_in_a_parser_costs_one_body(server, monkeypatch):
    monkeypatch.setitem(FORMATS, "senml", lambda *_: 1 / 0)
    assert (await server.local.post("/v1/senml", content=b"[1]")).status_code == 400
    assert [letter.payload for letter in await server.letters()] == [b"[1]"]
    assert (await server.local.post("/write", content=LINE)).status_code == 204


async def test_a_farm_that_sends_too_fast_is_told_to_wait_and_others_are_not(server):
    north, south = await server.add_token("north"), await server.add_token("south")
    body, headers = (
        gzip.compress(b"[]".ljust(MAX_BODY_BYTES), 1),
        {"Content-Encoding": "gzip", **bearer(north)},
    )
    statuses = []
    while len(statuses) < 60 and 429 not in statuses:
        reply = await server.public.post("/v1/readings", content=body, headers=headers)
        statuses.append(reply.status_code)
    assert (set(statuses[:-1]), statuses[-1]) == ({200}, 429)
    assert 0 < int(reply.headers["Retry-After"]) <= 17
    assert (await server.public.post("/write", content=LINE, headers=bearer(south))).status_code == 204


async def test_large_bodies_are_counted_before_they_come_and_keep_no_small_one_out(server):
    async def announce(secret):
        """The server asks for the body once it has made room for it."""
        reader, writer = await asyncio.open_connection("127.0.0.1", server.public.base_url.port)
        writers.append(writer)
        writer.write(
            f"POST /v1/readings HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {secret}\r\n"
            f"Content-Length: {MAX_BODY_BYTES}\r\nExpect: 100-continue\r\n\r\n".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        return int(head.split()[1]), b"retry-after" in head.lower()

    async def post(body, **headers):
        return (await server.public.post("/write", content=body, headers=bearer(west) | headers)).status_code

    async def is_taken():
        return await post(large) == 204

    north, south, west = [await server.add_token(name) for name in ("north", "south", "west")]
    writers, large = [], LINE.ljust(2**20)
    try:
        assert [await announce(north) for _ in range(5)] == [(100, False)] * 4 + [(503, True)]
        assert await is_taken()
        assert [await announce(south) for _ in range(4)] == [(100, False)] * 4
        assert await announce(west) == (503, True)
        assert await post(gzip.compress(large), **{"Content-Encoding": "gzip"}) == 503
        assert await post(LINE) == 204
    finally:
        for writer in writers:
            writer.close()
    await eventually(is_taken)


async def test_many_dead_letters_are_all_stored_but_in_several_writes(server, monkeypatch):
    append, sizes = server.log.append, []

    async def counted(writes):
        sizes.append(len(writes.get(Topic.DEAD_LETTERS, ())))
        await append(writes)

    monkeypatch.setattr(server.log, "append", counted)
    body = "\n".join(f"m,device=d{at} temp=20" for at in range(2500))
    assert (await server.local.post("/v1/influx", content=body)).json()["unassigned"] == 2500
    assert (len(await server.letters()), max(sizes)) == (2500, 1000)


async def test_senml_takes_its_house_from_the_address(server):
    await server.local.post("/v1/senml?house=n2", json=[{"bn": "t1:", "n": "temp", "v": 20}])
    assert await server.readings() == [("north/n2/t1", 20)]


async def test_the_oldest_influx_route_says_503_for_too_fast_since_telegraf_drops_on_429(server, monkeypatch):
    monkeypatch.setattr(Allowances, "wait_s", lambda *_: 7)
    headers = bearer(await server.add_token("north"))
    replies = [
        await server.public.post(path, content=LINE, headers=headers) for path in ("/write", "/api/v2/write")
    ]
    assert [(reply.status_code, reply.headers["Retry-After"]) for reply in replies] == [
        (503, "7"),
        (429, "7"),
    ]


def test_an_allowance_comes_back_with_time():
    allowances = Allowances(bytes_per_s=1000)
    allowances.spend("a", 0, 130_000)
    assert [allowances.wait_s("a", now_ms) for now_ms in (0, 9_500, 10_000)] == [10, 1, 0]


async def test_each_change_to_a_farm_applies_without_a_restart(server):
    for site in ("x", "y", "z"):
        changed = farm(f'{{ id = "new", house = "n2", site = "{site}" }}')
        await change_farm(server.log, "north", lambda old, new=changed: old.model_copy(update={"farm": new}))

        async def is_placed(site=site):
            await server.local.post("/api/v1/new/telemetry", json={"temp": 20})
            return (f"north/n2/{site}", 20) in await server.readings()

        await eventually(is_placed)


def test_an_operator_opens_a_port_hands_out_a_token_and_finds_a_new_device(start, config, tmp_path, capfd):
    data, console = ("--data", tmp_path / "data"), free_port()
    server = start("run", "--config", config, *data, "--behind-proxy", "--console-port", console).ready()
    assert "there is no farm 'west'" in barncast("token", "add", "west", *data).stderr
    secret = barncast("token", "add", "north", "--label", "mast", *data).stdout.strip()

    def post():
        return server.http.post(f"/api/v1/{secret}/telemetry?device=new", content=json.dumps({"ch1": 20}))

    wait_until(lambda: post().is_success)
    assert [server.http.get(path).status_code for path in ("/", "/v1/houses", "/v1/alarms")] == [403] * 3
    assert httpx.get(f"http://127.0.0.1:{console}/v1/houses", trust_env=False).is_success
    assert (
        httpx.get(f"http://127.0.0.1:{console}/", headers={"Via": "1.1 proxy"}, trust_env=False).status_code
        == 403
    )
    assert barncast("unassigned", *data).stdout.splitlines()[1].split()[:3] == ["north", "new", "1"]

    token_id, *rest = barncast("token", "list", *data).stdout.splitlines()[1].split()
    assert rest[:2] == ["north", "mast"]
    barncast("token", "revoke", token_id, *data).check_returncode()
    wait_until(lambda: post().status_code == 401)
    assert server.stop() == 0
    assert secret not in "".join(capfd.readouterr())

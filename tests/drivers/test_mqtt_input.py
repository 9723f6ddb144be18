import asyncio
import contextlib
import json
import ssl
import subprocess
import time
from pathlib import Path

import aiomqtt
import pytest
import trustme
from structlog.testing import capture_logs

from barncast.errors import InputError
from barncast.stream.stage import Topic
from barncast_services.embedded.database import open_database
from barncast_services.embedded.log import SqliteLog
from barncast_services.ingest.brokers import load_brokers
from barncast_services.ingest.service import NotStoredError
from gateways import farm
from inlets import eventually, running_ingest
from processes import require
from rigs import payloads
from rigs.mosquitto import PROGRAM, Mosquitto

pytestmark = pytest.mark.anyio

FARMS = [farm(f'{{ id = "{payloads.eui(0)}", house = "n1", site = "a" }}'), farm(name="south", houses=["s1"])]
FLAT = '{ format = "thingsboard", farm = "north", topic = "barn/{house}/{device}/#" }'


@pytest.fixture
def mosquitto(tmp_path):
    require(PROGRAM, "mosquitto is not installed")
    with contextlib.ExitStack() as stack:

        def start(*settings):
            broker = Mosquitto(tmp_path, *settings)
            broker.start()
            stack.callback(broker.stop)
            return broker

        yield start


@pytest.fixture
def brokers(tmp_path):
    def load(url, subscriptions=FLAT, more=""):
        text = f'[[broker]]\nurl = "{url}"\nclient_id = "test"\nsubscription = [{subscriptions}]\n{more}'
        (tmp_path / "mqtt.toml").write_text(text)
        return load_brokers(tmp_path / "mqtt.toml")

    return load


@pytest.fixture
def ingest(tmp_path):
    @contextlib.asynccontextmanager
    async def subscribed(brokers):
        async with running_ingest(SqliteLog(engine), FARMS, brokers) as running:

            async def has_tried():
                return not running.subscribers[0].waiting_for()

            await eventually(has_tried)
            yield running

    with open_database(tmp_path) as engine:
        yield subscribed


async def publish(broker, *messages, retain=False, **options):
    async with aiomqtt.Client("127.0.0.1", broker.port, **options) as client:
        for topic, body in messages:
            await client.publish(topic, body, qos=1, retain=retain)


def warm(*values):
    start_s = int(time.time()) - 600
    return [("barn/n1/t", json.dumps({"ts": start_s + value, "values": {"temp": value}})) for value in values]


async def until_stored(server, *values):
    async def are_stored():
        return {value for _, value in await server.readings()} >= set(values)

    await eventually(are_stored)
    return await server.readings()


async def test_a_subscription_writes_to_its_farm_alone_and_bad_messages_hold_up_nothing(
    mosquitto, brokers, ingest
):
    broker = mosquitto()
    await publish(broker, ("barn/n1/old", '{"temp": 50}'), retain=True)
    listed = FLAT + ', { format = "chirpstack", farm = "*" }'
    listed += ', { format = "influx", farm = "south", topic = "s/#" }'
    uplink = {"deviceInfo": {"devEui": payloads.eui(0)}, "object": {"temp": 21}}
    async with ingest(brokers(f"mqtt://127.0.0.1:{broker.port}", listed)) as server:
        await publish(
            broker,
            ("barn/n1/t", b"\xff{"),
            ("application/1/device/2/event/up", json.dumps(uplink)),
            ("s", f"m,farm=north,house=n1 temp=40\nm,device={payloads.eui(0)} temp=41\nm,house=s1 temp=22"),
            ("barn/n2/t/state", '{"temp": 23}'),
        )
        assert set(await until_stored(server, 23)) == {
            ("north/n1/a", 21),
            ("south/s1/", 22),
            ("north/n2/t", 23),
        }
        letters = [(letter.kind, letter.farm) for letter in await server.letters()]
    assert letters == [("rejected", "north"), ("rejected", "south"), ("unassigned", "south")]


async def test_nothing_is_lost_to_a_full_disk_a_restart_or_a_broker_outage(mosquitto, brokers, ingest):
    broker = mosquitto()
    listed = brokers(f"mqtt://127.0.0.1:{broker.port}")
    async with ingest(listed) as server:
        await publish(broker, ("barn/n1/t", '{"temp": 1}'))
        await until_stored(server, 1)
        refused = asyncio.Event()

        async def refuse(writes):
            if any(key for key, _ in writes[Topic.READINGS]):
                refused.set()
            raise NotStoredError("the disk is full")

        server.log.append = refuse
        await publish(broker, *warm(2, 3))
        await refused.wait()
    await publish(broker, *warm(4))
    async with ingest(listed) as server:
        await until_stored(server, 2, 3, 4)
        await asyncio.to_thread(broker.stop)
        await asyncio.to_thread(broker.start)
        await publish(broker, *warm(*range(5, 60)))
        # The first has no time, so it would count twice if it had not been acknowledged.
        assert sorted(value for _, value in await until_stored(server, *range(60)[1:])) == list(range(1, 60))


async def test_two_workers_with_one_client_id_take_turns_and_lose_nothing(mosquitto, brokers, ingest):
    broker = mosquitto()
    listed = brokers(f"mqtt://127.0.0.1:{broker.port}")
    async with ingest(listed) as server, ingest(listed):
        for message in warm(*range(30)):
            await publish(broker, message)
            await asyncio.sleep(0.05)
        assert len(await until_stored(server, *range(30))) == 30


async def test_tls_and_a_password(mosquitto, brokers, ingest, tmp_path, monkeypatch):
    authority, pem, passwords = trustme.CA(), tmp_path / "server.pem", tmp_path / "passwords"
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    await asyncio.to_thread(
        subprocess.run, ["mosquitto_passwd", "-b", "-c", passwords, "barn", "s3cret"], check=True
    )
    broker = mosquitto(f"certfile {pem}\nkeyfile {pem}\npassword_file {passwords}")
    url, login = f"mqtts://127.0.0.1:{broker.port}", 'username = "barn"\npassword_env = "MQTT_SECRET"\n'
    trust = f'ca_file = "{tmp_path}/ca.pem"'

    for password, more, cause in (
        ("s3cret", login, "CERTIFICATE_VERIFY_FAILED"),
        ("n0pe", login + trust, "authorized"),
    ):
        monkeypatch.setenv("MQTT_SECRET", password)
        with capture_logs() as logs:
            async with ingest(brokers(url, more=more)):
                assert cause in str(logs)
                assert password not in str(logs)
    monkeypatch.setenv("MQTT_SECRET", "s3cret")
    async with ingest(brokers(url, more=login + trust)) as server:
        context = ssl.create_default_context(cafile=tmp_path / "ca.pem")
        await publish(broker, *warm(*range(40)), username="barn", password="s3cret", tls_context=context)
        assert len(await until_stored(server, *range(40))) == 40


@pytest.mark.parametrize(
    ("url", "subscription", "more", "cause"),
    [
        ("http://127.0.0.1", FLAT, "", "is not like mqtts://"),
        ("mqtt://me:s3cret@127.0.0.1", FLAT, "", "must hold no login"),
        ("mqtt://127.0.0.1", '{ format = "tts" }', "", "farm: is missing"),
        ("mqtt://127.0.0.1", '{ format = "xml", farm = "f" }', "", "is not one of"),
        ("mqtt://127.0.0.1", '{ format = "senml", farm = "f" }', "", "needs `topic`"),
        ("mqtt://127.0.0.1", '{ format = "senml", farm = "f", topic = "a/#/b" }', "", "is not a topic"),
        ("mqtt://127.0.0.1", '{ format = "influx", farm = "f", topic = "{house}" }', "", "takes no device"),
        ("mqtt://127.0.0.1", FLAT, 'username = "me"\npassword_env = "s3cret"', "is not set"),
        ("mqtts://127.0.0.1", FLAT, f'ca_file = "{__file__}"', "not an unencrypted PEM"),
    ],
)
def test_a_mistake_in_the_file_is_named(brokers, url, subscription, more, cause):
    with pytest.raises(InputError, match=cause) as error:
        brokers(url, subscription, more)
    assert "s3cret" not in str(error.value)


def test_the_example_loads():
    [broker] = load_brokers(Path(__file__).parents[2] / "examples/mqtt.toml")
    assert [one.filter for one in broker.subscription] == ["application/+/device/+/event/up", "barn/+/+"]

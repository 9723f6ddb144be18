"""What taking readings in costs the server, in CPU time: over HTTP, over MQTT and from a file.

The floor is the same server reading the same body and only decoding it: `json.loads`, or for line protocol
splitting it into lines, tags and fields. barncast also checks the token, looks each device up, checks each
time and value, and writes to SQLite with a sync. No stage runs behind it.
"""

import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiomqtt
import httpx

from barncast.readings.live.formats import FORMATS
from barncast_services.clock import wall_clock_ms
from rigs import csv_cost, payloads
from rigs.goals import at_most
from rigs.mosquitto import Mosquitto

POINTS, FARM_DEVICES, FLEET_DEVICES = 2000, 80, 2000
"""A point has three readings. Ten times as many ChirpStack events still fit in a request."""
SINGLE_POSTS, MESSAGES = 200, 3000
ROUNDS = 9
_TOPIC = "application/1/device/1/event/up"


class Meter:
    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    def used(self) -> tuple[float, int]:
        """The server's CPU seconds, and the readings that it has accepted."""
        cpu_s, accepted = self._client.get("/cpu").json()
        return cpu_s, int(accepted)

    def costs_s(
        self, format_name: str, points: int, devices: int, posts: int, rounds: int
    ) -> tuple[float, float]:
        """Of one post to barncast, and of one to the floor: medians of rounds in which the two take turns."""
        body = payloads.body(format_name, payloads.samples(points, devices, wall_clock_ms()))
        costs: dict[str, list[float]] = {"v1": [], "floor": []}
        for _ in range(1 + rounds):
            for route, own in costs.items():
                start_s, before = self.used()
                for _ in range(posts):
                    path = f"/{route}/{format_name}?device={payloads.eui(0)}"
                    self._client.post(path, content=body).raise_for_status()
                end_s, after = self.used()
                if route == "v1" and after - before != 3 * points * posts:
                    raise AssertionError(f"{format_name}: {after - before} readings were accepted")
                own.append((end_s - start_s) / posts)
        return statistics.median(costs["v1"][1:]), statistics.median(costs["floor"][1:])


def over_http(meter: Meter) -> list[bool]:
    met = []
    for name in FORMATS:
        cost_s, floor_s = meter.costs_s(name, POINTS, FARM_DEVICES, 4, ROUNDS)
        what = f"{name}, {POINTS:,} points of {FARM_DEVICES} devices in {cost_s * 1000:.1f} ms"
        met.append(at_most(what, cost_s / floor_s, 2, "x the floor"))
        large_s, _ = meter.costs_s(name, 10 * POINTS, FARM_DEVICES, 1, 5)
        met.append(at_most(f"{name}, ten times the points", large_s / cost_s, 12, "x as long"))
        cost_s, floor_s = meter.costs_s(name, POINTS, FLEET_DEVICES, 4, ROUNDS)
        what = f"{name}, one point each of {FLEET_DEVICES:,} devices in {cost_s * 1000:.1f} ms"
        met.append(at_most(what, cost_s / floor_s, 2, "x the floor"))
        cost_s, floor_s = meter.costs_s(name, 1, 1, SINGLE_POSTS // 4, 3)
        print(f"{name}, one point a post: {cost_s * 1000:.2f} ms, and the floor {floor_s * 1000:.2f} ms")
    return met


def over_mqtt(meter: Meter, port: int) -> bool:
    async def publish(bodies: list[bytes]) -> None:
        async with aiomqtt.Client("127.0.0.1", port, max_inflight_messages=len(bodies)) as client:
            client.pending_calls_threshold = len(bodies)
            await asyncio.gather(*(client.publish(_TOPIC, body, qos=1, timeout=60) for body in bodies))

    costs_s = []
    for count in (MESSAGES // 10, MESSAGES // 10, MESSAGES):  # the first warms up
        sent = payloads.samples(count, FARM_DEVICES, wall_clock_ms())
        bodies = [payloads.body("chirpstack", [sample]) for sample in sent]
        (start_s, before), started = meter.used(), time.monotonic()
        asyncio.run(publish(bodies))
        while (now := meter.used())[1] < before + 3 * count:
            if time.monotonic() > started + 120:
                raise AssertionError(f"only {now[1] - before} readings came over MQTT")
            time.sleep(0.02)
        costs_s.append(now[0] - start_s)
    rate = MESSAGES / (time.monotonic() - started)
    print(
        f"MQTT, QoS 1: {costs_s[-1] / MESSAGES * 1000:.2f} ms an uplink, and {rate:,.0f} stored each second"
    )
    return at_most("MQTT, ten times the uplinks", costs_s[2] / costs_s[1], 12, "x as long")


def live_goals(folder: Path) -> list[bool]:
    broker = Mosquitto(folder)
    (folder / "mqtt.toml").write_text(
        f'[[broker]]\nurl = "mqtt://127.0.0.1:{broker.port}"\nclient_id = "bench"\n'
        'subscription = [{ format = "chirpstack", farm = "north" }]\n'
    )
    command = [sys.executable, "-m", "rigs.ingest_server", str(folder), str(FLEET_DEVICES)]
    broker.start()
    with subprocess.Popen(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, secret = server.stdout.readline().split()
            headers = {"Authorization": f"Bearer {secret}"}
            with httpx.Client(base_url=address, headers=headers, timeout=120, trust_env=False) as client:
                return [*over_http(Meter(client)), over_mqtt(Meter(client), broker.port)]
        finally:
            server.terminate()
            server.wait()
            broker.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        goals = live_goals(Path(temporary))
    sys.exit(not all(goals + csv_cost.measure()))

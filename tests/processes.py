"""Helpers for tests that start real processes."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from rigs.brokers import fetch_kafka, free_port

BARNCAST = (sys.executable, "-m", "barncast_services")


def wait_until(condition, deadline_s=120):
    """The first true result of `condition`. The deadline only keeps a broken test from hanging."""
    end = time.monotonic() + deadline_s
    while not (result := condition()):
        assert time.monotonic() < end, f"gave up waiting after {deadline_s} s"
        time.sleep(0.1)
    return result


def barncast(*arguments):
    """Runs the command to its end."""
    return subprocess.run([*BARNCAST, *map(str, arguments)], capture_output=True, text=True, timeout=900)


class Server:
    """A running `barncast` command, with a client for its port."""

    def __init__(self, *arguments):
        port = free_port()
        self.address = f"http://127.0.0.1:{port}"
        self.process = subprocess.Popen([*BARNCAST, *map(str, arguments), "--port", str(port)])
        self.http = httpx.Client(base_url=self.address, timeout=60, trust_env=False)

    def ready(self):
        wait_until(self.is_ready)
        return self

    def is_ready(self):
        assert self.process.poll() is None, "the process has ended"
        try:
            return self.http.get("/readyz").is_success
        except httpx.TransportError:
            return False

    def post(self, *values, minutes_ago, **fields):
        """Posts temperatures a minute apart."""
        start = datetime.now(UTC) - timedelta(minutes=minutes_ago)
        reading = {"house": "h1", "sensor": "a", "quantity": "temperature_c", **fields}
        times = [(start + timedelta(minutes=index)).isoformat() for index in range(len(values))]
        body = [{**reading, "time": time, "value": value} for time, value in zip(times, values, strict=True)]
        return self.http.post("/v1/readings", json=body)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)


def require(present, reason):
    """Skips on a user's machine, and fails in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require_kafka():
    require(shutil.which("java") and shutil.which("mvn"), "Kafka needs java and mvn on the PATH")
    fetch_kafka()


@contextmanager
def serving(command, ports, log, **environment):
    """Runs another program's server, from when it listens on all its ports."""

    def listening(port):
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with log.open("w") as output:
        process = subprocess.Popen(command, env=os.environ | environment, stdout=output, stderr=output)
    try:
        wait_until(lambda: all(map(listening, ports)), deadline_s=300)
        yield
    finally:
        process.kill()
        process.wait()

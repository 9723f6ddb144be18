"""`barncast run` in a process of its own."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from barncast_services.cli import main
from barncast_services.kafka.cluster import Cluster
from rigs.brokers import free_port, until

# Forked from a process that has loaded everything, so that hundreds of restarts take minutes.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["rigs.preloaded"])
# Python 3.11's fork server ignores `sys.path`, and silently preloads nothing.
os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])


def kafka_options(cluster: Cluster) -> list[str]:
    return ["--kafka", cluster.broker.address, "--topic-prefix", cluster.prefix]


def _run(arguments: list[str], log: Path, prepare: Callable[[], None] | None) -> None:
    with log.open("a") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    if prepare:
        prepare()
    sys.argv = ["barncast", "run", *arguments]
    main()


class Worker:
    def __init__(self, arguments: list[str], log: Path, prepare: Callable[[], None] | None = None) -> None:
        port = free_port()
        self.http = httpx.AsyncClient(
            base_url=f"http://127.0.0.1:{port}", trust_env=False, verify=False, timeout=60
        )
        self.process = PROCESSES.Process(
            target=_run, args=([*arguments, "--port", str(port)], log, prepare), daemon=True
        )
        self.process.start()
        self._log = log

    async def ready(self) -> None:
        await until(self.is_ready, f"a worker to be ready; see {self._log}")

    async def is_ready(self) -> bool:
        if not self.process.is_alive():
            raise RuntimeError(f"a worker ended with status {self.process.exitcode}; see {self._log}")
        try:
            return (await self.http.get("/readyz")).is_success
        except httpx.TransportError:
            return False

    async def has_ended(self) -> bool:
        return not self.process.is_alive()

    async def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        if self.process.is_alive():
            os.kill(self.process.pid, how)
        await until(self.has_ended, "a worker to end")
        await self.http.aclose()

    async def metric(self, name: str) -> float:
        """The sum over all labels."""
        families = text_string_to_metric_families((await self.http.get("/metrics")).text)
        return sum(sample.value for family in families for sample in family.samples if sample.name == name)

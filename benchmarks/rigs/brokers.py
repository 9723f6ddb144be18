"""A Kafka cluster on loopback, whose brokers can be killed and started again."""

import asyncio
import logging
import os
import socket
import subprocess
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Self

from aiokafka.errors import KafkaError
from filelock import FileLock

from barncast.errors import InputError
from barncast_services.kafka.broker import Broker
from barncast_services.kafka.cluster import admin_client

logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # brokers are down on purpose

_SCRIPT = Path(__file__).parents[2] / "tools/kafka/broker.sh"

# The same behaviour as by default, with less waiting.
_SETTINGS = """
node.id={node}
controller.quorum.voters={voters}
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}
offsets.topic.replication.factor={replicas}
transaction.state.log.replication.factor={replicas}
transaction.state.log.min.isr={in_sync}
min.insync.replicas={in_sync}
group.min.session.timeout.ms=1000
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
log.cleaner.backoff.ms=500
log.cleaner.dedupe.buffer.size=8388608
"""


def fetch_kafka() -> None:
    """Before any broker starts, or each would fetch the jars at once."""
    with FileLock(_SCRIPT.parents[2] / ".kafka" / "lock"):
        subprocess.run([_SCRIPT.with_name("fetch.sh")], check=True)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


async def until(condition: Callable[[], Awaitable[Any]], what: str, deadline_s: float = 180) -> None:
    try:
        async with asyncio.timeout(deadline_s):
            while not await condition():  # noqa: ASYNC110 - it is about other processes
                await asyncio.sleep(0.1)
    except TimeoutError:
        raise TimeoutError(f"gave up waiting for {what}") from None


class Brokers:
    def __init__(self, folder: Path, count: int) -> None:
        self.count, self._folder = count, folder
        fetch_kafka()
        self._ports = [(free_port(), free_port()) for _ in range(count)]
        self._running: dict[int, subprocess.Popen[bytes]] = {}
        self.broker = Broker(",".join(f"127.0.0.1:{port}" for port, _ in self._ports))

    async def __aenter__(self) -> Self:
        try:
            await self.start()
        except BaseException:
            self.kill(*self._running)
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self.kill(*self._running)

    async def start(self) -> None:
        """Starts those that are down, and waits until every partition has all its replicas."""
        for node in set(range(self.count)) - self._running.keys():
            self._launch(node)
        await until(self._is_whole, "the brokers")

    def kill(self, *nodes: int) -> None:
        for process in [self._running.pop(node) for node in nodes]:
            process.kill()
            process.wait()

    def _launch(self, node: int) -> None:
        port, controller = self._ports[node]
        voters = ",".join(f"{one}@127.0.0.1:{ports[1]}" for one, ports in enumerate(self._ports))
        settings = self._folder / f"broker-{node}.properties"
        sizes = {"replicas": self.count, "in_sync": self.count // 2 + 1}
        settings.write_text(
            _SETTINGS.format(node=node, voters=voters, port=port, controller=controller, **sizes)
        )
        with (self._folder / f"broker-{node}.log").open("a") as log:
            self._running[node] = subprocess.Popen(
                [_SCRIPT, str(port), self._folder / f"broker-{node}"],
                # The quick compiler alone: brokers here are short-lived, and share a few cores.
                env=os.environ
                | {"KAFKA_EXTRA_PROPERTIES": str(settings), "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"},
                stdout=log,
                stderr=log,
            )

    async def _is_whole(self) -> bool:
        """Each broker is asked, since one that has not noticed a death still lists the dead."""
        for port, _ in self._ports:
            try:
                async with admin_client(Broker(f"127.0.0.1:{port}")) as admin:
                    brokers, topics = (
                        (await admin.describe_cluster())["brokers"],
                        await admin.describe_topics(),
                    )
            except (InputError, KafkaError):
                return False
            in_sync = [len(partition["isr"]) for topic in topics for partition in topic["partitions"]]
            if min([len(brokers), *in_sync]) < self.count:
                return False
        return True

"""How a command reaches an installation, whether it is running or not."""

import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path

from barncast.errors import InputError
from barncast.farms.config import Farm, FarmChange
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.wire.topics import messages
from barncast_services.embedded.database import open_database
from barncast_services.embedded.log import SqliteLog
from barncast_services.ingest.service import Log, NotStoredError


@dataclass(frozen=True)
class Installation:
    data: Path
    kafka: str | None = None
    topic_prefix: str = "barncast"

    def __str__(self) -> str:
        return f"the topics {self.topic_prefix}.* at {self.kafka}" if self.kafka else str(self.data)

    @property
    def exists(self) -> bool:
        """Without making a database, as `log` would."""
        return bool(self.kafka) or any(self.data.glob("*.sqlite"))

    @contextlib.asynccontextmanager
    async def log(self) -> AsyncIterator[Log]:
        async with contextlib.AsyncExitStack() as stack:
            log: Log
            if self.kafka:
                from barncast_services.kafka.broker import Broker
                from barncast_services.kafka.log import KafkaLog
                from barncast_services.kafka.setup import open_cluster

                log = KafkaLog(await open_cluster(Broker(self.kafka), self.topic_prefix))
            else:
                log = SqliteLog(stack.enter_context(open_database(self.data, to_run=False)))
            stack.push_async_callback(log.close)
            try:
                yield log
            except NotStoredError as error:
                raise InputError(f"{error}. Try again") from None


async def change_farm(
    log: Log, farm: str, edit: Callable[[FarmChange], FarmChange], unlisted: Farm | None = None
) -> None:
    """Stores the next version of a farm's settings, and sends it to the stages."""
    known = {farm: FarmChange(version=0, farm=unlisted)} if unlisted else {}
    known |= {change.farm.id: change for change in await log.farms()}
    if farm not in known:
        raise InputError(f"there is no farm {farm!r}. List it in farms.toml")
    change = edit(known[farm]).model_copy(update={"version": known[farm].version + 1})
    for topic in (Topic.HOUSES, Topic.READINGS):
        await log.append({topic: messages(topic, [change], Names())})

"""What a process is made of."""

import asyncio
import signal
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

_T = TypeVar("_T")
_STUCK_AFTER_S = 300


class Service(Protocol):
    name: str

    async def run(self) -> None:
        """Works until it is cancelled. If it raises, the process ends."""

    def waiting_for(self) -> str | None:
        """What keeps it from being ready, or None."""


class Lane:
    """A thread for work that would hold up the event loop, and with it probes and Kafka's heartbeats."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)

    async def run(self, work: Callable[[], _T]) -> _T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._watched, work)

    def _watched(self, work: Callable[[], _T]) -> _T:
        _busy_since[self] = time.monotonic()
        try:
            return work()
        finally:
            del _busy_since[self]


_busy_since: dict[Lane, float] = {}


def is_stuck() -> bool:
    """Whether one piece of work has taken so long that only a restart will help."""
    return any(time.monotonic() - since > _STUCK_AFTER_S for since in list(_busy_since.values()))


async def cancel_and_wait(tasks: Collection[asyncio.Future[Any]]) -> None:
    """Cancels again if need be: `asyncio.wait_for`, which aiokafka uses, can swallow a cancellation."""
    while tasks:
        for task in tasks:
            task.cancel()
        _, tasks = await asyncio.wait(tasks, timeout=3)


async def run_until_signalled(services: Sequence[Service]) -> None:
    """Runs services without Faust, until Ctrl-C, SIGTERM or the first fault."""
    loop, signalled = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(signalled.set))
    tasks = [asyncio.create_task(service.run()) for service in services]
    tasks.append(asyncio.create_task(_wait(signalled)))
    ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in reversed(tasks):
        await cancel_and_wait([task])
    for task in ended:
        task.result()


async def _wait(event: asyncio.Event) -> None:
    await event.wait()

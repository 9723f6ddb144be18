"""Takes readings from an MQTT broker, and acknowledges each message once it is stored."""

import asyncio
import contextlib
import random
import socket
import time

import aiomqtt
import structlog

from barncast.readings.live.points import Envelope
from barncast_services import metrics
from barncast_services.ingest.brokers import ANY_FARM, Broker
from barncast_services.ingest.receiver import Parcel, Receiver
from barncast_services.ingest.service import NotStoredError

_LONGEST_PAUSE_S = 15
_MOST_IN_A_WRITE = 500
_MOST_QUEUED = 100_000
"""Only reached with QoS 0. With QoS 1 the broker waits for acknowledgements."""

logger = structlog.get_logger(__name__)


class Subscriber:
    name = "mqtt"

    def __init__(self, broker: Broker, receiver: Receiver) -> None:
        self._broker, self._receiver, self._options = broker, receiver, broker.client_options()
        self._has_tried = self._has_met_a_stray = False
        self._fault: str | None = None

    def waiting_for(self) -> str | None:
        """A broker that is down must not take the HTTP routes out of service."""
        return None if self._has_tried else "connecting"

    async def run(self) -> None:
        while True:
            with contextlib.suppress(NotStoredError):
                await self._receiver.ingest.wait_for_directory()
                break
        pause_s = 0.5
        metrics.BROKERS_DOWN.inc()
        while True:
            started = time.monotonic()
            try:
                await self._listen()
            except aiomqtt.MqttError as error:
                metrics.FAULTS.labels(self.name).inc()
                if str(error) != self._fault:
                    logger.error(
                        "no connection to the MQTT broker; trying again",
                        url=self._broker.url,
                        cause=str(error),
                    )
                self._fault, self._has_tried = str(error), True
            # Two workers with one client id push each other off, so a short connection counts as a failure.
            pause_s = (
                1 if time.monotonic() - started > 4 * _LONGEST_PAUSE_S else min(2 * pause_s, _LONGEST_PAUSE_S)
            )
            await asyncio.sleep(pause_s * random.uniform(0.5, 1))

    async def _listen(self) -> None:
        client = aiomqtt.Client(
            **self._options,
            clean_session=False,
            keepalive=30,
            max_queued_incoming_messages=_MOST_QUEUED,
            # The broker sends no more until it has the acknowledgements, so they must not wait.
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )
        # aiomqtt has no option for this, and paho would acknowledge a message as soon as it is queued.
        paho = client._client
        paho.manual_ack_set(True)
        async with client:
            await self._subscribe(client)
            metrics.BROKERS_DOWN.dec()
            try:
                async for first in client.messages:
                    waiting = min(len(client.messages), _MOST_IN_A_WRITE)
                    batch = [first, *[client._queue.get_nowait() for _ in range(waiting)]]
                    await self._store([parcel for one in batch if (parcel := await self._unpack(one))])
                    for message in batch:
                        paho.ack(message.mid, message.qos)
            finally:
                metrics.BROKERS_DOWN.inc()

    async def _subscribe(self, client: aiomqtt.Client) -> None:
        filters = list(dict.fromkeys(subscription.filter for subscription in self._broker.subscription))
        granted = await client.subscribe([(one, 1) for one in filters])
        for one, code in zip(filters, granted, strict=True):
            if code == 0:
                logger.warning(
                    "the broker grants only QoS 0, so it keeps nothing while barncast is away", topic=one
                )
            elif code != 1:
                logger.error("the broker refused a subscription", url=self._broker.url, topic=one)
        logger.info("subscribed", url=self._broker.url, topics=filters)
        self._fault, self._has_tried = None, True

    async def _unpack(self, message: aiomqtt.Message) -> Parcel | None:
        # A retained message comes again at each connection, and would pass for a fresh reading.
        if message.retain or not message.payload:
            return None
        for subscription in self._broker.subscription:
            if (source := subscription.source_in(message.topic.value)) is not None:
                envelope = Envelope(self._receiver.ingest.clock(), source, subscription.precision)
                farm = "" if subscription.farm == ANY_FARM else subscription.farm
                return await self._receiver.unpack(subscription.format, message.payload, envelope, farm)
        if not self._has_met_a_stray:
            logger.warning(
                "ignoring a subscription that the broker still holds", topic=message.topic.value[:200]
            )
            self._has_met_a_stray = True
        return None

    async def _store(self, parcels: list[Parcel]) -> None:
        while True:
            with contextlib.suppress(NotStoredError):  # ingest has logged it
                return await self._receiver.store(parcels)
            await asyncio.sleep(1)

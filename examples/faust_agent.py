"""Prints barncast's alarms from a Faust agent, in either framing. Needs barncast, for the codec.

usage: faust_agent.py HOST:PORT barncast.alerts [REGISTRY_URL]
"""

import sys
from typing import Any

import faust

from barncast_services.kafka.faust_codec import BarncastCodec


def main(broker: str, topic: str, registry_url: str | None = None) -> None:
    app = faust.App(
        f"faust-example-{topic}",
        broker=f"kafka://{broker}",
        processing_guarantee="exactly_once",  # Faust's only way to read_committed
        topic_disable_leader=True,
        web_enabled=False,
    )

    @app.agent(app.topic(topic, value_serializer=BarncastCodec(registry_url)))
    async def show(alerts: faust.StreamT[dict[str, Any]]) -> None:
        async for alert in alerts:
            print(alert["farm"], alert["house"], alert["kind"], alert["state"], flush=True)

    app.finalize()
    worker = faust.Worker(app, loglevel="error", redirect_stdouts=False, quiet=True)
    worker.spinner = None  # it draws on standard output
    worker.execute_from_commandline()


if __name__ == "__main__":
    main(*sys.argv[1:])

"""`barncast run`."""

from typing import Annotated

import typer

from barncast.errors import InputError
from barncast_services.catalogue import SERVICE_PORTS
from barncast_services.commands.options import DATA, TOPIC_PREFIX, Config, Data, Kafka, TopicPrefix

_SERVICES_HELP = f"With --kafka, any of {', '.join(SERVICE_PORTS)}. All by default."


def run(
    services: Annotated[list[str] | None, typer.Argument(metavar="[SERVICE...]", help=_SERVICES_HELP)] = None,
    config: Config = None,
    kafka: Kafka = None,
    data: Data = DATA,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="On loopback. 8000 by default, or the service's own.")
    ] = None,
    topic_prefix: TopicPrefix = TOPIC_PREFIX,
    partitions: Annotated[
        int | None, typer.Option(min=1, max=1000, help="With --kafka: for new topics. 12 by default.")
    ] = None,
    commit_interval_s: Annotated[
        float, typer.Option(min=0.1, max=60, help="With --kafka: between commits. Alarms never wait.")
    ] = 5,
    schema_registry: Annotated[
        str | None,
        typer.Option(metavar="URL", help="With --kafka: write the public topics in Confluent's framing."),
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Log only warnings and errors.")] = False,
) -> None:
    """Take readings over HTTP, and forecast and alarm as they come."""
    for service in services or ():
        if service not in SERVICE_PORTS:
            raise InputError(f"{service!r} is not a service. Choose from {', '.join(SERVICE_PORTS)}")
    if services and not kafka:
        raise InputError("a service can only run apart on Kafka. Add --kafka HOST:PORT, or name no service")
    if schema_registry is not None and not kafka:
        raise InputError("--schema-registry only applies to Kafka's topics. Add --kafka HOST:PORT")
    wanted = [service for service in SERVICE_PORTS if not services or service in services]

    import asyncio

    from barncast.farms.config import load_farms
    from barncast_services.logs import configure_logs
    from barncast_services.web import listen

    configure_logs(quiet)
    farms = load_farms(config) if config else ()
    with listen(SERVICE_PORTS[wanted[0]] if port is None else port) as listener:
        if kafka:
            from barncast_services.kafka.app import run_services
            from barncast_services.kafka.broker import Broker
            from barncast_services.kafka.schema_registry import SchemaRegistry
            from barncast_services.kafka.setup import open_cluster

            registry = None if schema_registry is None else SchemaRegistry(schema_registry)
            cluster = asyncio.run(open_cluster(Broker(kafka), topic_prefix, partitions))
            if registry:
                cluster = cluster.registered_with(registry)
            run_services(cluster, wanted, farms, listener, commit_interval_s)
        else:
            from barncast_services.embedded.driver import run_embedded

            run_embedded(data, farms, listener)

"""`barncast run`."""

import socket
from pathlib import Path
from typing import Annotated

import typer

from barncast.errors import InputError
from barncast_services.catalogue import SERVICE_PORTS
from barncast_services.commands.models import Models, ServingDevice
from barncast_services.commands.options import DATA, TOPIC_PREFIX, Config, Data, Kafka, TopicPrefix

_CONSOLE_PORT = 8100
_SERVICES_HELP = f"With --kafka, any of {', '.join(SERVICE_PORTS)}. All by default."


def run(
    services: Annotated[list[str] | None, typer.Argument(metavar="[SERVICE...]", help=_SERVICES_HELP)] = None,
    config: Config = None,
    kafka: Kafka = None,
    data: Data = DATA,
    models: Models = None,
    device: ServingDevice = "cpu",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="8000 by default, or the service's own.")
    ] = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. On any but loopback, every write needs a token.")
    ] = "127.0.0.1",
    behind_proxy: Annotated[
        bool, typer.Option("--behind-proxy", help="Others reach the port through a proxy, so ask for tokens.")
    ] = False,
    console_port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="With either of those: the console's port on loopback."),
    ] = None,
    mqtt: Annotated[
        Path | None, typer.Option(metavar="mqtt.toml", help="The MQTT brokers to take readings from.")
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
    """Take readings over HTTP and MQTT, and forecast and alarm as they come."""
    for service in services or ():
        if service not in SERVICE_PORTS:
            raise InputError(f"{service!r} is not a service. Choose from {', '.join(SERVICE_PORTS)}")
    if services and not kafka:
        raise InputError("a service can only run apart on Kafka. Add --kafka HOST:PORT, or name no service")
    if schema_registry is not None and not kafka:
        raise InputError("--schema-registry only applies to Kafka's topics. Add --kafka HOST:PORT")
    wanted = [service for service in SERVICE_PORTS if not services or service in services]
    is_public = behind_proxy or host not in ("127.0.0.1", "localhost")
    if mqtt and "ingest" not in wanted:
        raise InputError("--mqtt only applies to the service ingest")
    if console_port is not None and (kafka or not is_public):
        raise InputError("--console-port only applies with --host or --behind-proxy, and without --kafka")

    import asyncio
    import contextlib

    from barncast.farms.config import load_farms
    from barncast_services.ingest.brokers import load_brokers
    from barncast_services.ingest.inlets import Inlets
    from barncast_services.logs import configure_logs
    from barncast_services.serving import ModelSupply
    from barncast_services.web import listen

    configure_logs(quiet)
    farms = load_farms(config) if config else ()
    brokers = load_brokers(mqtt) if mqtt else ()
    supply = ModelSupply(models, device) if models and "forecast" in wanted else None
    port = SERVICE_PORTS[wanted[0]] if port is None else port
    with (
        listen(port, "127.0.0.1" if host == "localhost" else host) as listener,
        contextlib.ExitStack() as stack,
    ):
        inlets = Inlets(listener if is_public else None, brokers)
        if kafka:
            from barncast_services.kafka.app import run_services
            from barncast_services.kafka.broker import Broker
            from barncast_services.kafka.schema_registry import SchemaRegistry
            from barncast_services.kafka.setup import open_cluster

            registry = None if schema_registry is None else SchemaRegistry(schema_registry)
            cluster = asyncio.run(open_cluster(Broker(kafka), topic_prefix, partitions))
            if registry:
                cluster = cluster.registered_with(registry)
            run_services(
                cluster, wanted, farms, None if is_public else listener, inlets, commit_interval_s, supply
            )
        else:
            from barncast_services.embedded.driver import run_embedded

            local = stack.enter_context(_console_listener(console_port)) if is_public else listener
            run_embedded(data, farms, local, inlets, supply)


def _console_listener(port: int | None) -> socket.socket:
    from barncast_services.web import listen

    try:
        return listen(_CONSOLE_PORT if port is None else port, option="--console-port")
    except InputError:
        if port is not None:
            raise
        return listen(0)

"""`barncast demo`."""

from typing import Annotated

import typer


def demo(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="On loopback. 8000 by default, or any that is free.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other weather.")] = 1,
) -> None:
    """Watch a simulated farm, faster than life, in which the fans of one house soon fail."""
    from barncast.errors import InputError
    from barncast_services.catalogue import SERVICE_PORTS
    from barncast_services.demo import run_demo
    from barncast_services.logs import configure_logs
    from barncast_services.web import listen

    configure_logs(quiet=True)
    try:
        listener = listen(SERVICE_PORTS["ingest"] if port is None else port)
    except InputError:
        if port is not None:
            raise
        listener = listen(0)
    with listener:
        run_demo(listener, seed)

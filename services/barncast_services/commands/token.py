"""`barncast token`."""

from typing import TYPE_CHECKING, Annotated

import typer

from barncast.errors import InputError
from barncast_services.commands.options import DATA, TOPIC_PREFIX, Data, Kafka, TopicPrefix

if TYPE_CHECKING:
    from barncast.farms.tokens import Token
    from barncast_services.ingest.service import Log

token = typer.Typer(help="Make, list and revoke the tokens that let senders write to a farm.")


@token.command()
def add(
    farm: Annotated[str, typer.Argument(metavar="FARM", help="The only farm that it can write to.")],
    label: Annotated[str, typer.Option(help="A note on who holds it.")] = "",
    device: Annotated[
        str, typer.Option(help="The device of a ThingsBoard or SenML body that names none.")
    ] = "",
    data: Data = DATA,
    kafka: Kafka = None,
    topic_prefix: TopicPrefix = TOPIC_PREFIX,
) -> None:
    """Print a new token. Only its hash is kept, so it cannot be shown again."""
    import asyncio

    from barncast.farms.tokens import Token, digest_of, new_secret
    from barncast.readings.checks import optional_name
    from barncast_services.clock import wall_clock_ms
    from barncast_services.installation import Installation

    secret = new_secret()
    try:
        names = optional_name("--label", label), optional_name("--device", device)
    except ValueError as error:
        raise InputError(str(error)) from None
    new = Token(farm, digest_of(secret), wall_clock_ms(), *names)

    async def store() -> None:
        async with Installation(data, kafka, topic_prefix).log() as log:
            if all(change.farm.id != farm for change in await log.farms()):
                raise InputError(f"there is no farm {farm!r}. List it in farms.toml, and apply that file")
            await _store(log, new)

    asyncio.run(store())
    typer.echo(secret)
    typer.echo(f"This is token {new.id} of farm {farm}. It cannot be shown again.", err=True)


@token.command("list")
def list_tokens(data: Data = DATA, kafka: Kafka = None, topic_prefix: TopicPrefix = TOPIC_PREFIX) -> None:
    """List the tokens, without their secrets."""
    import asyncio

    from barncast.times import iso
    from barncast_services.commands.printing import print_table
    from barncast_services.installation import Installation

    async def read() -> list["Token"]:
        async with Installation(data, kafka, topic_prefix).log() as log:
            return await _stored(log)

    rows = [
        (
            one.id,
            one.farm,
            one.label,
            one.device,
            iso(one.created_ms),
            iso(one.revoked_ms) if one.revoked_ms else "",
        )
        for one in sorted(asyncio.run(read()), key=lambda one: (one.farm, one.created_ms))
    ]
    print_table(("id", "farm", "label", "device", "created", "revoked"), rows, "There are no tokens.")


@token.command()
def revoke(
    token_id: Annotated[str, typer.Argument(metavar="ID", help="As `barncast token list` shows it.")],
    data: Data = DATA,
    kafka: Kafka = None,
    topic_prefix: TopicPrefix = TOPIC_PREFIX,
) -> None:
    """Revoke a token. Running workers refuse it within seconds."""
    import asyncio
    from dataclasses import replace

    from barncast.farms.tokens import digest_of
    from barncast_services.clock import wall_clock_ms
    from barncast_services.installation import Installation

    async def store() -> None:
        async with Installation(data, kafka, topic_prefix).log() as log:
            found = [
                one for one in await _stored(log) if token_id == one.id or digest_of(token_id) == one.digest
            ]
            if not found:
                raise InputError("no token has this id. `barncast token list` shows the ids")
            for one in found:
                await _store(log, replace(one, revoked_ms=one.revoked_ms or wall_clock_ms()))
                typer.echo(f"Token {one.id} of farm {one.farm} is revoked.")

    asyncio.run(store())


async def _stored(log: "Log") -> list["Token"]:
    from barncast.farms.tokens import Token
    from barncast.stream.stage import Topic
    from barncast.wire.records import read_setting

    settings = [read_setting(value) async for values in log.read(Topic.HOUSES) for value in values]
    return list({one.digest: one for one in settings if isinstance(one, Token)}.values())


async def _store(log: "Log", one: "Token") -> None:
    from barncast.stream.stage import Topic
    from barncast.wire.records import token_message

    await log.append({Topic.HOUSES: [token_message(one)]})

"""`barncast unassigned`."""

from typing import Annotated

import typer

from barncast_services.commands.options import DATA, TOPIC_PREFIX, Data, Kafka, TopicPrefix

_MOST_FIELDS = 30


def unassigned(
    left_out: Annotated[
        bool, typer.Option("--left-out", help="List the fields that were left out as no quantity instead.")
    ] = False,
    data: Data = DATA,
    kafka: Kafka = None,
    topic_prefix: TopicPrefix = TOPIC_PREFIX,
) -> None:
    """List the devices whose readings are kept because farms.toml does not place them."""
    import asyncio

    from barncast.farms.directory import Directory
    from barncast.readings.live.unassigned import Strangers
    from barncast.stream.stage import Topic
    from barncast.times import iso
    from barncast.wire.records import read_letter
    from barncast_services.commands.printing import print_table
    from barncast_services.installation import Installation

    async def read() -> Strangers:
        async with Installation(data, kafka, topic_prefix).log() as log:
            strangers = Strangers(Directory(change.farm for change in await log.farms()))
            async for values in log.read(Topic.DEAD_LETTERS):
                strangers.add(list(map(read_letter, values)))
            return strangers

    def listed(fields: set[str]) -> str:
        return ", ".join(sorted(fields)[:_MOST_FIELDS] + ["…"] * (len(fields) > _MOST_FIELDS))

    strangers = asyncio.run(read())
    if left_out:
        notes = [
            (*key, iso(one.last_ms), listed(one.fields)) for key, one in sorted(strangers.left_out.items())
        ]
        print_table(("farm", "device", "noted", "fields"), notes, "No field was left out.")
    else:
        rows = [
            (*key, str(one.count), iso(one.first_ms), iso(one.last_ms), listed(one.fields))
            for key, one in sorted(strangers.unassigned.items())
        ]
        print_table(("farm", "device", "values", "first", "last", "fields"), rows, "No device is unassigned.")

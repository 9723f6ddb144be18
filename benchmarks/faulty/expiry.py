"""Records that expire before a stage has read them. They are gone, so the test is the report."""

from aiokafka.admin import RecordsToDelete

from barncast.stream.stage import Topic
from barncast_services.kafka.cluster import admin_client
from barncast_services.kafka.reading import read_to_end
from faulty.run import Run
from rigs.logs import committed_offsets


async def offsets_past_retention(run: Run) -> bool:
    """Whether exactly the missing offsets were reported, once, and the stage went on."""
    await run.caught_up("aggregate", Topic.READINGS)
    reported = len(await run.dead_letters())
    number = run.random.randrange(run.cluster.partitions)
    partition, first = (
        run.cluster.partition(Topic.READINGS, number),
        (await committed_offsets(run.cluster, "aggregate"))[number],
    )
    worker, _ = run.workers["aggregate"].pop()
    await worker.stop()

    await run.feed()
    await run.caught_up("alert-readings", Topic.READINGS)
    *_, last = [records[-1].offset async for records in read_to_end(run.cluster.broker, [partition])]
    async with admin_client(run.cluster.broker) as admin:
        await admin.delete_records({partition: RecordsToDelete(before_offset=last + 1)})
    run.start("aggregate")
    await run.feed()
    await run.caught_up("aggregate", Topic.READINGS)

    letters = await run.dead_letters()
    report = f"aggregate: offsets {first} to {last} of {partition.topic} partition {number} expired"
    return len(letters) == reported + 1 and any(letter["cause"].startswith(report) for letter in letters)

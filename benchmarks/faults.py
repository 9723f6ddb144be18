"""`make faults`: 200 seeded faults against three real brokers and the real services."""

import argparse
import asyncio
import shutil
import sys
import tempfile
from pathlib import Path

from faulty import kinds
from faulty.campaign import Campaign
from faulty.posting import break_embedded, kill_ingest
from faulty.run import Damage
from rigs.brokers import Brokers

ON_THE_RECORDED_LOG = {
    kinds.kill: 45,
    kinds.kill_in_transaction: 55,
    kinds.freeze_and_wake: 10,
    kinds.join_and_leave: 15,
    kinds.lose_a_broker: 5,
    kinds.restart_all_brokers: 5,
    kinds.undecodable_record: 10,
    kinds.raising_record: 10,
    kinds.restore_after_compaction: 5,
    kinds.add_partitions: 5,
}
INGEST_KILLS, EXPIRIES, EMBEDDED_KILLS, FULL_DISKS = 10, 5, 10, 10


async def main(seed: int, folder: Path) -> bool:
    damage = Damage()
    print("Breaking the embedded driver", flush=True)
    await break_embedded(EMBEDDED_KILLS, FULL_DISKS, seed, folder, damage)
    async with Brokers(folder, 3) as brokers:
        print("Killing ingest", flush=True)
        await kill_ingest(brokers, INGEST_KILLS, seed, folder, damage)
        print("Recording an unbroken run, then letting records expire", flush=True)
        campaign = await Campaign.record(brokers, folder, seed)
        gaps = await campaign.gaps_reported(EXPIRIES)
        control = await campaign.damage_without_transactions()
        await campaign.inflict(ON_THE_RECORDED_LOG, damage)

    counts = {fault.__name__.replace("_", " "): count for fault, count in ON_THE_RECORDED_LOG.items()}
    counts |= {"kill ingest": INGEST_KILLS, "offsets past retention": EXPIRIES}
    counts |= {"embedded: kill": EMBEDDED_KILLS, "embedded: full disk": FULL_DISKS}
    records = sum(len(values) for partitions in campaign.expected.values() for values in partitions)
    print("", *(f"{count:4} {name}" for name, count in counts.items()), sep="\n")
    print(f"{sum(counts.values()):4} faults with seed {seed}; each run compares {records:,} records\n")
    print(f"lost {damage.lost}, repeated {damage.repeated}, out of order {damage.out_of_order} (goal 0)")
    print(f"gaps reported: {gaps} (goal {EXPIRIES})")
    print(f"repeated with transactions off, after one kill: {control.repeated} (goal above 0)")
    return damage == Damage() and gaps == EXPIRIES and control.repeated > 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    logs = Path(tempfile.mkdtemp(prefix="barncast-faults-"))
    print(f"Logs and data go to {logs}, which is kept if the run fails.")
    if not asyncio.run(main(parser.parse_args().seed, logs)):
        sys.exit(1)
    shutil.rmtree(logs)

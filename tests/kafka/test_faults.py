"""A short, seeded part of `make faults`, on three brokers. Each test is a line of docs/delivery.md."""

import pytest

from faulty import kinds
from faulty.campaign import Campaign
from faulty.posting import break_embedded, kill_ingest
from faulty.run import Damage
from faulty.sabotage import Point
from processes import require_kafka
from rigs.brokers import Brokers

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
async def campaign(tmp_path_factory):
    require_kafka()
    folder = tmp_path_factory.mktemp("faults")
    async with Brokers(folder, 3) as brokers:
        yield await Campaign.record(brokers, folder, seed=7, faults_per_run=5)


def kill_at(point):
    async def kill_in_transaction(run):
        await kinds.kill_in_transaction(run, "aggregate", point)

    return kill_in_transaction


@pytest.mark.parametrize(
    "faults",
    [
        pytest.param([kinds.kill, *map(kill_at, (Point.OUTPUTS_SENT, Point.ALL_SENT))], id="kills"),
        pytest.param([kinds.join_and_leave, kinds.freeze_and_wake, kinds.add_partitions], id="rebalances"),
        pytest.param(
            [kinds.undecodable_record, kinds.raising_record, kinds.restore_after_compaction], id="records"
        ),
        pytest.param([kinds.lose_a_broker, kinds.restart_all_brokers], id="brokers"),
    ],
)
async def test_the_output_equals_that_of_an_unbroken_run(campaign, faults):
    await campaign.inflict(dict.fromkeys(faults, 1), damage := Damage())
    assert damage == Damage()


async def test_records_that_expired_unread_are_reported(campaign):
    assert await campaign.gaps_reported(1) == 1


async def test_without_transactions_the_check_finds_repeats(campaign):
    assert (await campaign.damage_without_transactions()).repeated > 0


async def test_what_ingest_confirmed_counts_once_through_kills(campaign):
    await kill_ingest(campaign.brokers, 2, campaign.seed, campaign.folder, damage := Damage())
    assert damage == Damage()


async def test_the_embedded_driver_survives_kills_and_a_full_disk(tmp_path):
    await break_embedded(kills=2, full_disks=2, seed=7, folder=tmp_path, damage=(damage := Damage()))
    assert damage == Damage()

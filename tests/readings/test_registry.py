import pytest

from barncast.errors import InputError
from barncast.farms.config import FarmChange, load_farms
from barncast.farms.directory import Directory
from barncast.readings.live import memory
from barncast.readings.live.unassigned import Strangers, claim
from barncast.stream.names import Names
from barncast.times import DAY_MS, HOUR_MS
from barncast.wire.feeds import farm_message
from barncast.wire.records import read_setting
from gateways import NOW_MS, Gateway, farm, ms

MIDNIGHT = ms("2026-03-05T00:00+01:00")
EUI = "02bc00000000a001"


def lines(gateway, *texts, **options):
    return gateway.send("influx", "\n".join(f"m,{text}" for text in texts), **options)


def places(outcome):
    return ["/".join(path[:3]) for path, _, _ in outcome.readings]


def test_a_move_a_replacement_and_a_retirement_go_by_the_time_of_the_reading():
    gateway = Gateway(
        farm("""
            { id = "old", house = "n1", site = "east", until = 2026-03-05 },
            { id = "old", house = "n2", site = "door", since = 2026-03-05T00:00:00, until = "2026-03-06" },
            { id = "new", house = "n1", site = "east", since = 2026-03-04T23:00:00Z },
        """)
    )
    sent = [
        ("old", MIDNIGHT),
        ("old", MIDNIGHT - 1),
        ("new", MIDNIGHT),
        ("old", MIDNIGHT + DAY_MS),
        ("new", MIDNIGHT - 1),
    ]
    texts = [f"device={device} temp=20 {time_ms}" for device, time_ms in sent]
    together = lines(gateway, *texts)
    assert (places(together), together.unassigned) == (["north/n2/door", "north/n1/east", "north/n1/east"], 2)
    assert [place for text in texts for place in places(lines(gateway, text))] == places(together)


def test_fields_are_mapped_converted_and_calibrated():
    fields = """[
        { name = "ch1", quantity = "temperature", unit = "°F", offset = -0.5 },
        { name = "TempC_DS", quantity = "temperature_c", site = "floor" },
        { name = "humidity", offset = 2 }, { name = "co2", ignore = true },
    ]"""
    gateway = Gateway(farm(f'{{ id = "a", house = "n1", field = {fields} }}, {{ id = "mast" }}'))
    for copies in (1, 10):
        outcome = lines(
            gateway, *["device=a ch1=68,TempC_DS=18,rh=60,co2=900,temp=45"] * copies, "device=mast temp=3"
        )
        assert {(*path[1:], value) for path, _, value in outcome.readings} == {
            ("n1", "a", "temperature_c", 19.5),
            ("n1", "floor", "temperature_c", 18),
            ("n1", "a", "humidity_pct", 62),
            ("", "mast", "outdoor_temperature_c", 3),
        }
        assert (outcome.left_out, outcome.rejected) == ({"temp"}, [])
    assert "error code" in lines(gateway, "device=a ch1=185").causes[0]


def test_the_unit_set_for_a_bare_name_does_not_convert_one_that_says_its_own():
    field = '{ name = "temperature", unit = "°F", offset = 1 }'
    gateway = Gateway(farm(f'{{ id = "a", house = "n1", field = [{field}] }}'))
    outcome = lines(gateway, "device=a temperature=68", "device=a Temp=68", "device=a temperature_c=20")
    assert [value for _, _, value in outcome.readings] == [21, 21, 21]


def test_a_flood_of_unassigned_readings_is_kept_whole_in_few_letters():
    texts = [f"device=a temp={-127 if at % 2 else 20} {MIDNIGHT + at}" for at in range(5000)]
    outcome = lines(Gateway(farm()), *texts)
    assert (outcome.unassigned, len(outcome.letters)) == (5000, 25)
    rows, rejected, waiting = claim(outcome.letters, Directory([farm('{ id = "a", house = "n1" }')]), Names())
    assert sorted(rows["time_ms"]) == list(range(MIDNIGHT, MIDNIGHT + 5000, 2))
    assert (len(rejected), waiting) == (2500, 0)


def test_a_named_house_counts_unless_the_device_is_known_by_its_eui():
    gateway = Gateway(
        farm(
            f'{{ id = "t1", house = "n1", site = "x" }}, {{ id = "{EUI.upper()}", house = "n1", site = "y" }}'
        )
    )
    outcome = lines(
        gateway,
        *(f"device={device},house={house} temp=20" for device in ("t1", EUI) for house in ("n1", "n2")),
    )
    assert places(outcome) == ["north/n1/x", "north/n2/t1", "north/n1/y", "north/n1/y"]
    uplink = {
        "end_device_ids": {"device_id": "z", "dev_eui": EUI},
        "uplink_message": {"decoded_payload": {"temp": 20}},
    }
    assert places(gateway.send("tts", uplink)) == ["north/n1/y"]


def test_a_sender_of_one_farm_never_writes_to_another():
    gateway = Gateway(farm(f'{{ id = "{EUI}", house = "n1" }}'), farm(name="south", houses=["s1"]))
    texts = [
        "farm=north,house=n1 temp=20",
        "house=n1 temp=20",
        f"device={EUI} temp=20",
        "house=s1 temp=20",
        "x",
    ]
    assert places(lines(gateway, *texts))[:3] == ["north/n1/", "north/n1/", f"north/n1/{EUI}"]
    outcome = lines(gateway, *texts, only_farm="south")
    assert places(outcome) == ["south/n1/", "south/s1/"]
    assert "closed to this sender" in outcome.causes[0]
    assert {letter.farm for letter in outcome.letters} == {"south"}


def test_unassigned_readings_are_claimed_later_but_never_across_farms():
    gateway, text = Gateway(farm()), f'device=a ch1=68,battery=3,state="ok" {MIDNIGHT}'
    letters = [
        *lines(gateway, text, "device=a ch1=185", "device=b temp=20").letters,
        *lines(gateway, text, only_farm="south").letters,
    ]
    assert [letter.kind for letter in letters] == ["unassigned"] * 5

    directory = Directory(
        [farm('{ id = "a", house = "n1", field = [{ name = "ch1", quantity = "temp_f" }] }')]
    )
    rows, rejected, waiting = claim(letters, directory, names := Names())
    assert [(names.paths[series], *rest) for series, *rest in rows.tolist()] == [
        (("north", "n1", "a", "temperature_c"), MIDNIGHT, 20)
    ]
    assert (len(rejected), waiting) == (1, 3)
    strangers = Strangers(directory)
    strangers.add(letters)
    assert {key: one.fields for key, one in strangers.unassigned.items()} == {
        ("", "b"): {"temp"},
        ("south", "a"): {"ch1", "battery"},
    }


def test_the_limit_on_series_holds_across_bodies_and_frees_quiet_places(monkeypatch):
    monkeypatch.setattr(memory, "MAX_SERIES_PER_HOUSE", 2)
    gateway = Gateway(farm('{ id = "known", house = "n1" }'))

    def taken(*devices, hours=0):
        texts = [f"house=n1,device={device} temp=20" for device in devices]
        return [path[2] for path, _, _ in lines(gateway, *texts, now_ms=NOW_MS + hours * HOUR_MS).readings]

    assert [taken("a"), taken("b"), taken("c", "a", "known")] == [["a"], ["b"], ["a", "known"]]
    assert taken("c", "a", hours=20) == ["a"]
    assert taken("c", "d", "a", hours=30) == ["c", "a"]


def test_a_farm_has_a_limit_on_houses(monkeypatch):
    monkeypatch.setattr(memory, "MAX_HOUSES_PER_FARM", 2)
    outcome = lines(Gateway(), *(f"house={house} temp=20" for house in "abca"), only_farm="f")
    assert (places(outcome), "2 houses" in outcome.causes[0]) == (["f/a/", "f/b/", "f/a/"], True)


def test_a_stored_registry_equals_the_file():
    change = FarmChange(version=1, farm=farm('{ id = "a", house = "n1", since = 2026-03-05T08:00:00.1234 }'))
    assert read_setting(farm_message(change).value) == change


@pytest.mark.parametrize(
    ("devices", "cause"),
    [
        ('{ id = "a", house = "h9" }', "does not list"),
        ('{ id = "a", field = [{ name = "ch1" }] }', "'ch1' is not a known quantity"),
        ('{ id = "a", field = [{ name = "rh", unit = "K" }] }', "not a unit of humidity"),
        ('{ id = "a", field = [{ name = "temp" }, { name = "x", quantity = "temp" }] }', "its own site"),
        (
            '{ id = "a", site = "x", until = 2026-03-05 }, { id = "a", since = 2026-03-04 }',
            "two stays at once",
        ),
        ('{ id = "a", site = "x" }, { id = "b", site = "x", since = 2026-03-04 }', "two devices at once"),
        ('{ id = "a", since = 2026-03-05, until = 2026-03-05 }', "is not after"),
        ('{ id = "a", since = 2026-03-05T08:00:00 }', "has no zone"),
        ('{ id = "a", since = "5 March" }', "is not a time like"),
        ('{ id = "a", since = 2026 }', "out of range"),
        ('{ id = "a", site = "*" }', "reserved"),
        (f'{{ id = "{EUI}" }}]\n[[farm]]\nid = "g"\ndevice = [{{ id = "{EUI.upper()}" }}', "on both f and g"),
    ],
)
def test_a_mistake_in_the_registry_is_named(tmp_path, devices, cause):
    (path := tmp_path / "farms.toml").write_text(f'[[farm]]\nid = "f"\ndevice = [{devices}]\n')
    with pytest.raises(InputError, match=cause):
        load_farms(path)

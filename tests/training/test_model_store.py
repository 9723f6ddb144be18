import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from barncast.errors import InputError
from barncast.models.card import Card, DataRange, Model
from barncast.models.store import ModelStore

CARD = Card(
    kind="lstm",
    family="network",
    inputs=("lag_1",),
    targets=("temperature_c",),
    context_windows=1,
    horizons_min=(5,),
    data=DataRange(from_ms=0, to_ms=1, houses=("north/h1",), windows=1),
)
MODEL = Model(CARD, {"weights.txt": b"1 2 3"})


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path / "models")


def test_the_newest_has_the_highest_number_even_when_saved_together(store):
    with ThreadPoolExecutor(4) as pool:
        saved = list(pool.map(store.save, [MODEL] * 11))
    (store.path / "notes").mkdir()
    assert store.names() == [f"v{version}-lstm" for version in range(1, 12)]
    assert store.newest() == "v11-lstm"
    assert [store.load(model.card.name) for model in saved] == saved


def test_a_save_that_is_broken_off_leaves_no_model(store, monkeypatch):
    store.save(MODEL)
    write = Path.write_bytes

    def fill_the_disk(path, content):
        write(path, content[:2])
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        store.save(MODEL)
    assert [entry.name for entry in store.path.iterdir() if entry.is_dir()] == ["v1-lstm"]


def test_the_name_of_a_model_that_was_taken_back_is_not_given_again(store):
    store.save(MODEL)
    shutil.rmtree(store.path / store.save(MODEL).card.name)
    assert store.save(MODEL).card.name == "v3-lstm"


def make_a_pipe(path):
    path.unlink()
    os.mkfifo(path)


def rewrite(old, new):
    return lambda path: path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("weights.txt", Path.unlink, "weights.txt: No such file"),
        ("weights.txt", rewrite("3", ""), "weights.txt has changed"),
        ("weights.txt", make_a_pipe, "weights.txt is not a plain file"),
        ("weights.txt", lambda path: os.truncate(path, 3 * 2**30), "weights.txt is not .* at most 2 GB"),
        ("model.json", rewrite("temperature_c", "humidity_pct"), "model.json has changed"),
        ("model.json", rewrite('"to_ms": 1', f'"to_ms": {10**30}'), "model.json has changed"),
        ("model.json", Path.unlink, "model.json: No such file"),
        ("model.json", lambda path: path.write_bytes(b"\xff{"), "model.json: Invalid JSON"),
        ("model.json", rewrite('"format": 1', '"format": 2'), "model.json: format"),
        ("model.json", rewrite('"weights.txt"', '"../weights.txt"'), "model.json: sha256"),
        ("model.json", rewrite("temperature_c", "warmth"), "model.json: card.targets"),
    ],
)
def test_a_damaged_model_is_named_with_the_cause(store, file, damage, cause):
    damage(store.path / store.save(MODEL).card.name / file)
    with pytest.raises(InputError, match=f"v1-lstm is damaged .{cause}"):
        store.load(store.newest())


def test_a_wrong_folder_or_name_says_what_is_there(store):
    with pytest.raises(InputError, match="cannot read the models in"):
        store.newest()
    store.path.mkdir()
    with pytest.raises(InputError, match="there is no model in"):
        store.newest()
    store.save(MODEL)
    with pytest.raises(InputError, match=r"no model 'v2-lstm' in .*; it has v1-lstm"):
        store.load("v2-lstm")
    with pytest.raises(InputError, match="is one model"):
        ModelStore(store.path / "v1-lstm").newest()

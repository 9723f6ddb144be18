import pytest

from barncast.errors import InputError
from barncast_services.out_folder import draft_of


def test_results_never_replace_an_input(tmp_path):
    (file := tmp_path / "scores.csv").write_text("readings")
    with pytest.raises(InputError, match="overwrite the input"), draft_of(tmp_path, [file.name], [file]):
        pass


def test_a_full_disk_is_named_and_leaves_the_earlier_results(tmp_path):
    def fill_the_disk():
        with draft_of(tmp_path, ["scores.csv"], []) as draft:
            (draft / "scores.csv").write_text("half")
            raise OSError(28, "No space left on device")

    (tmp_path / "scores.csv").write_text("earlier")
    with pytest.raises(InputError, match=r"cannot write to .*: No space"):
        fill_the_disk()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]

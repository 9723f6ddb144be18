"""Writes a command's results to `--out`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from barncast.errors import InputError


@contextmanager
def writing_to(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"--out: cannot write to {out}: {error.strerror}") from None


@contextmanager
def draft_of(folder: Path, names: Iterable[str], inputs: Iterable[Path]) -> Iterator[Path]:
    """A folder whose files move to `folder` at the end, so that a broken-off run leaves no half results."""
    results = [(folder / name).resolve() for name in names]
    for path in inputs:
        if path.resolve() in results:
            raise InputError(f"--out: the results would overwrite the input {path}. Choose another folder")
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".draft-", dir=folder) as draft:
            yield Path(draft)
            for file in Path(draft).iterdir():
                file.replace(folder / file.name)

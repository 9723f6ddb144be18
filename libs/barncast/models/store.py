"""A folder of models, each in a numbered folder that never changes once it is there."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from filelock import FileLock
from pydantic import StringConstraints, ValidationError

from barncast.errors import InputError
from barncast.farms.settings import Settings
from barncast.models.card import NEXT_DAY_AQI, Card, Model

MANIFEST = "model.json"
_NAME = re.compile(r"v(\d+)-[\w.+-]+")
_LAST_USED = ".last-v"
"""An empty file bears the highest number ever given, so that a name never comes to mean another model."""
_LARGEST_FILE_GB = 2
"""Which is also the most that an ONNX file can hold."""


class _Manifest(Settings):
    format: Literal[1] = 1
    card: Card
    card_sha256: str
    sha256: dict[Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")], str]


def _digest_of_card(fields: object) -> str:
    """From its JSON as saved, which a later release's new fields do not change."""
    return sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


def newest_of(names: Sequence[str], next_day: bool = False) -> str | None:
    """Among the models of the climate, or else among those of the next day's air quality."""
    own = [name for name in names if name.partition("-")[2].startswith(NEXT_DAY_AQI) == next_day]
    return own[-1] if own else None


@dataclass(frozen=True)
class ModelStore:
    path: Path

    def names(self) -> list[str]:
        """Oldest first. Damaged models are listed too: `load` says what is wrong with them."""
        try:
            matches = [_NAME.fullmatch(entry.name) for entry in self.path.iterdir() if entry.is_dir()]
        except OSError as error:
            raise InputError(f"cannot read the models in {self.path}: {error.strerror}") from None
        return [name for _, name in sorted((int(match[1]), match[0]) for match in matches if match)]

    def newest(self) -> str:
        if names := self.names():
            return newest_of(names) or names[-1]
        if (self.path / MANIFEST).exists():
            raise InputError(f"{self.path} is one model. Give the folder that holds it")
        raise InputError(f"there is no model in {self.path}. `barncast train --out {self.path}` makes one")

    def save(self, model: Model) -> Model:
        """Adds the next version, whole or not at all. Gives the model with its name."""
        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path / ".lock"), TemporaryDirectory(prefix=".saving-", dir=self.path) as scratch:
            marks = list(self.path.glob(f"{_LAST_USED}*"))
            used = [name[1:].partition("-")[0] for name in self.names()]
            used += [mark.name.removeprefix(_LAST_USED) for mark in marks]
            version = 1 + max((int(number) for number in used if number.isdecimal()), default=0)
            name = f"v{version}-{model.card.kind}"
            if not _NAME.fullmatch(name):
                raise InputError(f"{model.card.kind!r} cannot be part of a folder's name")
            card = model.card.model_copy(update={"name": name})
            digests = {file: sha256(content).hexdigest() for file, content in model.files.items()}
            of_card = _digest_of_card(json.loads(card.model_dump_json()))
            manifest = _Manifest(card=card, card_sha256=of_card, sha256=digests).model_dump_json(indent=2)
            draft = Path(scratch, name)
            draft.mkdir()
            for file, content in {
                **model.files,
                MANIFEST: manifest.encode(),
            }.items():
                (draft / file).write_bytes(content)
            (self.path / f"{_LAST_USED}{version}").touch()
            for mark in marks:
                mark.unlink()
            draft.rename(self.path / name)
        return replace(model, card=card)

    def stamp(self, name: str) -> tuple[int, int] | None:
        """Cheap to take. It changes when a folder comes, goes, or is swapped for another of that name."""
        try:
            status = (self.path / name / MANIFEST).stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def load(self, name: str) -> Model:
        """Raises InputError, with the cause, for a model that is missing or damaged."""
        manifest = self._manifest(name)
        files = {file: self._read(name, file) for file in manifest.sha256}
        for file, content in files.items():
            if sha256(content).hexdigest() != manifest.sha256[file]:
                raise self._damaged(name, f"{file} has changed since it was saved")
        return Model(manifest.card.model_copy(update={"name": name}), files)

    def _manifest(self, name: str) -> _Manifest:
        if name not in (names := self.names()):
            raise InputError(
                f"there is no model {name!r} in {self.path}; it has {', '.join(names) or 'none'}"
            )
        try:
            manifest = _Manifest.model_validate_json(content := self._read(name, MANIFEST))
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise self._damaged(name, f"{MANIFEST}: {where and f'{where}: '}{fault['msg']}") from None
        if _digest_of_card(json.loads(content)["card"]) != manifest.card_sha256:
            raise self._damaged(name, f"{MANIFEST} has changed since it was saved")
        return manifest

    def _read(self, name: str, file: str) -> bytes:
        path = self.path / name / file
        try:
            if path.stat().st_size > _LARGEST_FILE_GB * 2**30 or not path.is_file():
                raise self._damaged(name, f"{file} is not a plain file of at most {_LARGEST_FILE_GB} GB")
            return path.read_bytes()
        except OSError as error:
            raise self._damaged(name, f"{file}: {error.strerror}") from None

    def _damaged(self, name: str, cause: str) -> InputError:
        return InputError(f"the model {self.path / name} is damaged ({cause}). Restore it, or train again")

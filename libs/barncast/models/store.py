"""A folder of models, each in a numbered folder that never changes once it is there."""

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


class _Manifest(Settings):
    format: Literal[1] = 1
    card: Card
    sha256: dict[Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")], str]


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
            versions = [int(name[1:].partition("-")[0]) for name in self.names()]
            name = f"v{max(versions, default=0) + 1}-{model.card.kind}"
            if not _NAME.fullmatch(name):
                raise InputError(f"{model.card.kind!r} cannot be part of a folder's name")
            card = model.card.model_copy(update={"name": name})
            digests = {file: sha256(content).hexdigest() for file, content in model.files.items()}
            manifest = _Manifest(card=card, sha256=digests).model_dump_json(indent=2).encode()
            draft = Path(scratch, name)
            draft.mkdir()
            for file, content in {**model.files, MANIFEST: manifest}.items():
                (draft / file).write_bytes(content)
            draft.rename(self.path / name)
        return replace(model, card=card)

    def card(self, name: str) -> Card:
        """Reads no weights."""
        return self._manifest(name).card.model_copy(update={"name": name})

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
            return _Manifest.model_validate_json(self._read(name, MANIFEST))
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise self._damaged(name, f"{MANIFEST}: {where and f'{where}: '}{fault['msg']}") from None

    def _read(self, name: str, file: str) -> bytes:
        try:
            return (self.path / name / file).read_bytes()
        except OSError as error:
            raise self._damaged(name, f"{file}: {error.strerror}") from None

    def _damaged(self, name: str, cause: str) -> InputError:
        return InputError(f"the model {self.path / name} is damaged ({cause}). Restore it, or train again")

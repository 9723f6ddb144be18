"""What a search hands on to training."""

from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from barncast.errors import InputError
from barncast.farms.settings import Settings

BEST = "best.json"


class Best(Settings):
    kind: str
    settings: dict[str, Any] = Field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path, kind: str | None = None) -> "Best":
        path = folder if folder.is_file() else folder / BEST
        try:
            best = cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; `barncast tune --out {folder}` writes it") from None
        except ValidationError as error:
            raise InputError(
                f"{path} is not a result of `barncast tune`: {error.errors()[0]['msg']}"
            ) from None
        if kind not in (None, best.kind):
            raise InputError(f"{path} has settings for {best.kind}, not for {kind}")
        return best

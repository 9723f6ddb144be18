"""Settings from a TOML file, with one line for what is wrong in it."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from barncast.errors import InputError
from barncast.farms.settings import Settings

_Settings = TypeVar("_Settings", bound=Settings)


def load_settings(path: Path, kind: type[_Settings]) -> _Settings:
    try:
        return kind.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValidationError as error:
        # A misspelt key also makes the right one missing, and the misspelling is the better clue.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError(f"{path}: {_describe(fault)}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from None


def _describe(fault: Any) -> str:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])[1:]
    lists = ".".join(part for part in fault["loc"] if isinstance(part, str))
    causes = {
        "extra_forbidden": "is not a known key",
        "missing": "is missing",
        "tuple_type": f"must be a list: [...] for values, or [[{lists}]] above each table",
    }
    cause = causes.get(fault["type"], fault["msg"].removeprefix("Value error, "))
    return f"{key}: {cause}" if key else str(cause)

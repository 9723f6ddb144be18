"""JSON bodies, decoded so that one bad item never costs the others."""

import contextlib
import json
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import msgspec

from barncast.errors import InputError
from barncast.readings.live.points import Faults, refuse_many

MAX_CONTAINERS = 1_000_000
"""Sixteen megabytes of `{},` would otherwise take 400 MB to decode."""


class Items(NamedTuple):
    items: list[Any]
    places: Sequence[int]
    faults: Faults


def decoded_as(body: bytes, shape: Any) -> Any:
    """The quick way, for a body that has this shape throughout. Else None."""
    if len(body) > MAX_CONTAINERS:
        refuse_many(body.count(b"{") + body.count(b"["), "objects and arrays", MAX_CONTAINERS)
    with contextlib.suppress(ValueError, msgspec.DecodeError, RecursionError):
        return _decoder(shape).decode(body)
    return None


def decoded_loosely(body: bytes) -> Any:
    """Also takes NaN, 1e999 and a stray byte in a text, each of which spoils one value at most."""
    try:
        return json.loads(
            body.decode("utf-8-sig", "surrogateescape"),
            parse_int=lambda digits: int(digits) if len(digits) < 30 else float(digits),
        )
    except ValueError as error:
        raise InputError(f"the body is not valid JSON ({error})") from None
    except RecursionError:
        raise InputError("the body is nested too deeply") from None


def items_in(body: bytes, shape: type[Any], mended: Callable[[Any], Any] = lambda item: item) -> Items:
    """Takes one item, or an array of them. `mended` is applied unless all have the shape as they are."""
    found = decoded_as(body, list[shape] | shape)  # type: ignore[valid-type]
    if found is None:
        return converted(listed(decoded_loosely(body)), shape, mended)
    items = listed(found)
    return Items(items, range(len(items)), Faults())


def listed(found: Any) -> list[Any]:
    items = found if isinstance(found, list) else [found]
    refuse_many(len(items), "items")
    return items


def converted(items: list[Any], shape: type[Any], mended: Callable[[Any], Any] = lambda item: item) -> Items:
    good, places, faults = [], [], Faults()
    for place, item in enumerate(items):
        try:
            if not isinstance(item, dict):
                raise ValueError("the item is not an object")
            good.append(msgspec.convert(mended(item), shape))
            places.append(place)
        except (ValueError, msgspec.ValidationError) as error:
            faults.add(place, error, item, _as_text)
    return Items(good, places, faults)


def _as_text(item: Any) -> str:
    try:
        return json.dumps(item)
    except RecursionError:
        return ""


@cache
def _decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape)

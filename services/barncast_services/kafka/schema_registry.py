"""A registry with Confluent's REST API, and Confluent's framing: a zero, the schema's id, and the body."""

import ipaddress
import json
import os
import struct
from typing import Any
from urllib.parse import unquote

import fastavro
import httpx
from fastavro.types import Schema

from barncast.errors import InputError
from barncast.stream.stage import Topic
from barncast.wire.codec import SCHEMA_FOLDER

PUBLIC_SCHEMAS = {
    Topic.CLIMATE: "climate",
    Topic.FORECASTS: "forecast",
    Topic.ALERTS: "alert",
    Topic.DEAD_LETTERS: "dead_letter",
}
CONFLUENT_HEADER = struct.Struct(">xI")

_LOGIN_VARIABLE = "BARNCAST_SCHEMA_REGISTRY_LOGIN"
_MEDIA_TYPE = "application/vnd.schemaregistry.v1+json"
_DEADLINE_S = 20


class SchemaRegistry:
    def __init__(self, url: str) -> None:
        parsed = _parse(url)
        # Messages and httpx's own log show the URL, so the login is kept apart from it.
        self._url = str(parsed.copy_with(userinfo=b"")).rstrip("/")
        login = unquote(parsed.userinfo) or os.environ.get(_LOGIN_VARIABLE)
        if login and parsed.scheme != "https" and not _is_loopback(parsed.host):
            raise InputError("--schema-registry: a password only travels over TLS. Use an https:// URL")
        self._auth = httpx.BasicAuth(*login.partition(":")[::2]) if login else None

    def register(self, topic_name: str, schema: str) -> bytes:
        """Makes one of barncast's schemas known for a topic's values, and gives the header that names it."""
        subject, text = f"{topic_name}-value", (SCHEMA_FOLDER / f"{schema}.avsc").read_text("utf-8")
        return CONFLUENT_HEADER.pack(
            self._ask("POST", f"subjects/{subject}/versions", "id", {"schema": text})
        )

    def schema(self, schema_id: int) -> Schema:
        return fastavro.parse_schema(json.loads(self._ask("GET", f"schemas/ids/{schema_id}", "schema")))

    def _ask(self, method: str, path: str, field: str, body: dict[str, str] | None = None) -> Any:
        registry = f"the schema registry at {self._url}"
        try:
            response = httpx.request(
                method,
                f"{self._url}/{path}",
                json=body,
                headers={"Content-Type": _MEDIA_TYPE, "Accept": _MEDIA_TYPE},
                auth=self._auth,
                timeout=_DEADLINE_S,
            )
        except httpx.RequestError as error:
            raise InputError(f"cannot reach {registry} ({error}). Check --schema-registry") from None
        try:
            return response.raise_for_status().json()[field]
        except (httpx.HTTPStatusError, ValueError, LookupError, TypeError):
            status = response.status_code
            raise InputError(
                f"{registry} answered {method} {path} with status {status}. {_remedy(status)}"
            ) from None


def _remedy(status: int) -> str:
    if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        return f"Check the user and password in its URL or in {_LOGIN_VARIABLE}, and that user's rights"
    if status == httpx.codes.CONFLICT:
        return "The subject holds a schema that is incompatible with barncast's. Use another --topic-prefix"
    if status >= httpx.codes.UNPROCESSABLE_ENTITY:
        return "See its log"
    return "Check that --schema-registry names its Confluent API, with the whole path"


def _parse(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    # An @ after the host means that a password was cut short at a / ? or #, and is now part of the address.
    is_cut = b"@" in parsed.raw_path or parsed.fragment
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.query or is_cut:
        raise InputError(
            "--schema-registry: not of the form https://[USER:PASSWORD@]HOST[:PORT][/PATH]. "
            "Percent-encode any / ? or # in the password"
        )
    return parsed


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

"""The file that `barncast run --mqtt` takes: brokers, and what to subscribe to on each."""

import os
import re
import ssl
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, FilePath, field_validator, model_validator

from barncast.errors import InputError
from barncast.farms.loading import load_settings
from barncast.farms.settings import Name, Settings
from barncast.readings.live.formats import FORMATS
from barncast.readings.routing import Source

ANY_FARM = "*"

_USUAL_TOPICS = {
    "chirpstack": "application/+/device/+/event/up",
    "tts": "v3/+/devices/+/up",
    "thingsboard-gateway": "v1/gateway/telemetry",
}
_NAMED_FROM_OUTSIDE = ("thingsboard", "senml")
_WILDCARDS = {"+": "[^/]*", "{device}": "(?P<device>[^/]*)", "{house}": "(?P<house>[^/]*)"}
_PORTS = {"mqtt": 1883, "mqtts": 8883}


class Subscription(Settings):
    format: str
    farm: Name
    """The only farm that it writes to, or `ANY_FARM`."""
    topic: str = ""
    """A filter, in which a level `{device}` or `{house}` stands for `+` and gives that name."""
    device: str = ""
    precision: str = Field(default="", pattern="^(ns|us|ms|s|)$")

    @property
    def filter(self) -> str:
        return "/".join("+" if level in _WILDCARDS else level for level in self._levels)

    def source_in(self, topic: str) -> Source | None:
        """None if the topic does not match."""
        match = self._pattern.fullmatch(topic)
        return match and Source(**{"device": self.device, **match.groupdict()})

    @property
    def _levels(self) -> list[str]:
        return (self.topic or _USUAL_TOPICS[self.format]).split("/")

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        pattern = "/".join(_WILDCARDS.get(level, re.escape(level)) for level in self._levels)
        return re.compile(pattern.replace("/\\#", "(?:/.*)?").replace("\\#", ".*"), re.S)

    @model_validator(mode="after")
    def _can_be_subscribed_to(self) -> Self:
        if self.format not in FORMATS:
            raise ValueError(f"the format {self.format!r} is not one of {', '.join(FORMATS)}")
        if not (self.topic or self.format in _USUAL_TOPICS):
            raise ValueError(f"the format {self.format} has no usual topic, so it needs `topic`")
        if self.format not in _NAMED_FROM_OUTSIDE and (self.device or "{" in self.topic):
            raise ValueError(f"the format {self.format} takes no device or house from `topic` or `device`")
        levels = self._levels[: -1 if self._levels[-1] == "#" else None]
        if any(re.search("[+#{}]", level) for level in levels if level not in _WILDCARDS) or (
            max(map(levels.count, ("{device}", "{house}"))) > 1 or self.topic.startswith("$share/")
        ):
            raise ValueError(f"{self.topic!r} is not a topic like barn/+/{{device}}/#")
        return self


class Broker(Settings):
    url: str
    client_id: Name
    """The broker keeps a queue under this name, so no other installation may use it."""
    username: str | None = None
    password_env: str | None = None
    """The environment variable that holds the password."""
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    subscription: tuple[Subscription, ...] = Field(min_length=1)

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if "@" in url:
            raise ValueError("must hold no login; use username and password_env")
        if parts.scheme not in _PORTS or not parts.hostname or parts.port == 0 or parts.path.strip("/"):
            raise ValueError(f"{url!r} is not like mqtts://broker.example.com:8883 or mqtt://127.0.0.1")
        return url

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.url.startswith("mqtt:") and (self.ca_file or self.cert_file):
            raise ValueError("certificates need a url that starts with mqtts://")
        if self.password_env and not self.username:
            raise ValueError("password_env needs a username")
        if self.password_env and not os.environ.get(self.password_env):
            raise ValueError("the variable that password_env names is not set")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        self.client_options()
        return self

    def client_options(self) -> dict[str, Any]:
        parts, context = urlsplit(self.url), None
        if parts.scheme == "mqtts":
            try:
                context = ssl.create_default_context(cafile=self.ca_file)
                if self.cert_file:
                    context.load_cert_chain(self.cert_file, self.key_file, password="")
            except OSError as error:
                raise ValueError(f"a certificate or key is not an unencrypted PEM file ({error})") from None
        return {
            "hostname": parts.hostname,
            "port": parts.port or _PORTS[parts.scheme],
            "identifier": self.client_id,
            "username": self.username,
            "password": os.environ[self.password_env] if self.password_env else None,
            "tls_context": context,
        }


class _File(Settings):
    broker: tuple[Broker, ...]


def load_brokers(path: Path) -> tuple[Broker, ...]:
    brokers = load_settings(path, _File).broker
    if len({(broker.url, broker.client_id) for broker in brokers}) < len(brokers):
        raise InputError(f"{path}: two brokers have the same url and client_id; give each its own client_id")
    return brokers

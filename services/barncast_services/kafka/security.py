"""TLS and SCRAM for the broker. The settings come from the environment, which child processes inherit."""

import os
import re
import ssl
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import FilePath, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from barncast.errors import InputError

_PREFIX = "BARNCAST_KAFKA_"
_SERVICE_LINK = re.compile(r"_(PORT|SERVICE)(_|$)")
"""Kubernetes makes such variables for a Service whose name starts with barncast-kafka."""
_NEEDS = {
    "key_file": "cert_file",
    "password": "username",
    "password_file": "username",
    "mechanism": "username",
}


def variable(setting: str) -> str:
    return _PREFIX + setting.upper()


class Security(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=_PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    tls: bool | None = None
    """By default, on as soon as any other setting is given."""
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    username: str | None = None
    password: SecretStr | None = None
    password_file: FilePath | None = None
    mechanism: Literal["SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"

    @classmethod
    def from_environment(cls) -> Self:
        # A misspelt name must not leave the connection in the clear.
        known = [variable(setting) for setting in cls.model_fields]
        for name in os.environ:
            if name.startswith(_PREFIX) and name not in known and not _SERVICE_LINK.search(name):
                raise InputError(f"{name} is not a setting. Choose from {', '.join(known)}")
        try:
            return cls()
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"{variable(str(fault['loc'][0]))}: {fault['msg']}") from None

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        given = self.model_fields_set - {"tls"}
        if given and self.tls is False:
            raise InputError(
                f"{variable(min(given))} is only used with TLS, and {variable('tls')} turns it off"
            )
        for setting, needed in _NEEDS.items():
            if setting in given and needed not in given:
                raise InputError(f"{variable(setting)} needs {variable(needed)} too")
        if self.username and len(given & {"password", "password_file"}) != 1:
            raise InputError(
                f"{variable('username')} needs either {variable('password')} or {variable('password_file')}"
            )
        return self

    @property
    def uses_tls(self) -> bool:
        return self.tls is not False and bool(self.model_fields_set)

    def client_options(self) -> dict[str, Any]:
        if not self.uses_tls:
            return {}
        if not self.username:
            return {"security_protocol": "SSL", "ssl_context": self._context}
        return {
            "security_protocol": "SASL_SSL",
            "ssl_context": self._context,
            "sasl_mechanism": self.mechanism,
            "sasl_plain_username": self.username,
            "sasl_plain_password": self._password.get_secret_value(),
        }

    @cached_property
    def _context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise InputError(
                f"{variable('ca_file')}: cannot read PEM certificates from it ({error})"
            ) from None
        if self.cert_file:
            try:
                # Without a password OpenSSL would prompt for one.
                context.load_cert_chain(self.cert_file, self.key_file, password="")
            except OSError as error:
                raise InputError(
                    f"{variable('cert_file')} and {variable('key_file')}: cannot read a PEM certificate "
                    f"and its unencrypted key from them ({error})"
                ) from None
        return context

    @cached_property
    def _password(self) -> SecretStr:
        if self.password_file is None:
            assert self.password
            return self.password
        try:
            text = self.password_file.read_text("utf-8").rstrip("\r\n")
        except (OSError, UnicodeError) as error:
            raise InputError(
                f"{variable('password_file')}: cannot read it as UTF-8 text ({type(error).__name__})"
            ) from None
        if not text:
            raise InputError(f"{variable('password_file')}: the file is empty")
        return SecretStr(text)

"""Finds out why Kafka cannot be reached. aiokafka's clients only say that it cannot."""

import asyncio
import contextlib
import ssl

from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import (
    IllegalSaslStateError,
    KafkaError,
    SaslAuthenticationFailed,
    UnsupportedSaslMechanismError,
)
from aiokafka.protocol.metadata import MetadataRequest

from barncast_services.kafka.broker import Broker
from barncast_services.kafka.security import Security, variable

_DEADLINE_S = 3
_NAME_MISMATCHES = (62, 64)  # OpenSSL's X509_V_ERR_HOSTNAME_MISMATCH and X509_V_ERR_IP_ADDRESS_MISMATCH


class _Refusal(Exception):
    """A broker is there, and it and barncast do not accept each other."""


async def diagnose(broker: Broker) -> str:
    """One line with the cause and the setting to change."""
    try:
        for host, port, _ in collect_hosts(broker.address, randomize=False):
            for other in await _ask_for_brokers(host, port, broker.security):
                if not await _ask_for_brokers(*other, broker.security):
                    return (
                        f"the broker at {host}:{port} sends its clients on to {other[0]}:{other[1]}, "
                        "where none answers. Check that broker, and its advertised.listeners"
                    )
    except _Refusal as refusal:
        return str(refusal)
    except ValueError:  # not an address
        pass
    return (
        f"no Kafka broker answers at {broker.address}. "
        "Check --kafka HOST:PORT, or start a local broker with `make kafka`"
    )


async def _ask_for_brokers(host: str, port: int, security: Security) -> list[tuple[str, int]]:
    """The cluster's addresses, or none if nothing answers."""
    connection = None
    try:
        async with asyncio.timeout(_DEADLINE_S):
            connection = await create_conn(host, port, **security.client_options())
            with contextlib.closing(connection):
                metadata = await connection.send(MetadataRequest([]))
    except (KafkaError, ssl.SSLError, ConnectionResetError) as error:
        cause = _cause(error, security, greeted=connection is not None)
        raise _Refusal(f"the broker at {host}:{port} {cause}") from None
    except OSError:
        return []
    return [(host, port) for _, host, port, *_ in metadata.brokers]


def _cause(error: Exception, security: Security, greeted: bool) -> str:
    match error:
        case ssl.SSLCertVerificationError() if error.verify_code in _NAME_MISMATCHES:
            return (
                "has a certificate for another name. "
                "--kafka and its advertised.listeners must use a name that the certificate holds"
            )
        case ssl.SSLCertVerificationError():
            return (
                f"has a certificate that is not trusted ({error.verify_message}). "
                f"{variable('ca_file')} must hold the authority that signed it"
            )
        case OSError() if "_ALERT_" not in str(error):  # an alert is a refusal in TLS
            return (
                "does not speak TLS. Give --kafka its TLS port, "
                f"or unset {variable('tls')} and the other {variable('')} settings"
            )
        case SaslAuthenticationFailed():
            password = "password_file" if security.password_file else "password"
            return (
                f"refused the password of {security.username!r} for {security.mechanism}. "
                f"Check {variable('username')}, {variable(password)} and {variable('mechanism')}"
            )
        case UnsupportedSaslMechanismError():
            return f"does not offer {security.mechanism}. Check {variable('mechanism')}"
        case IllegalSaslStateError():
            return (
                f"takes no password on this port. Give --kafka its SASL port, or unset {variable('username')}"
            )
    # In the other cases Kafka hangs up, and only the moment tells why.
    if greeted:
        return f"hung up, as it does without a login. Set {variable('username')} and {variable('password')}"
    if security.uses_tls:
        return (
            "hung up, as it does without a client certificate that it trusts. "
            f"Check {variable('cert_file')} and {variable('key_file')}"
        )
    return f"hung up, as it does if it wants TLS. Check --kafka HOST:PORT, or set {variable('tls')}=true"

"""TLS and SCRAM, against a real broker with a listener for each way of securing it."""

import asyncio
from pathlib import Path

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from barncast.errors import InputError
from barncast_services.kafka.broker import Broker
from barncast_services.kafka.setup import open_cluster
from processes import barncast, free_port, serving

ROOT = Path(__file__).parents[2]
LISTENERS = {
    "PLAIN": "PLAINTEXT",
    "TLS": "SSL",
    "MUTUAL": "SSL",
    "MUTUAL12": "SSL",
    "SCRAM": "SASL_SSL",
    "SCRAM256": "SASL_SSL",
    "MISNAMED": "SSL",
    "ASTRAY": "SSL",
}
TRUST = {"CA_FILE": "ca.pem"}
LOGIN = TRUST | {"USERNAME": "ann", "PASSWORD": "s3cret-512"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, authority, stranger = tmp_path_factory.mktemp("secrets"), trustme.CA(), trustme.CA()
    server, client = authority.issue_cert("127.0.0.1"), authority.issue_cert("barncast.invalid")
    pems = {
        "ca.pem": authority.cert_pem,
        "client.crt": client.cert_chain_pems[0],
        "client.key": client.private_key_pem,
        "client.pem": client.private_key_and_cert_chain_pem,
        "stranger-ca.pem": stranger.cert_pem,
        "stranger.pem": stranger.issue_cert("barncast.invalid").private_key_and_cert_chain_pem,
    }
    for name, pem in pems.items():
        pem.write_to_path(folder / name)
    (folder / "server.pem").write_bytes(as_pkcs8(server.private_key_pem) + server.cert_chain_pems[0].bytes())
    (folder / "password").write_text("s3cret-512\n")
    (folder / "empty").touch()
    return folder


def as_pkcs8(key):
    """The only form of key that Kafka reads."""
    loaded = serialization.load_pem_private_key(key.bytes(), None)
    return loaded.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def properties(ports, files):
    bound = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
    advertised = bound | {"MISNAMED": f"localhost:{ports['MISNAMED']}", "ASTRAY": f"127.0.0.1:{free_port()}"}

    def listed(entries, separator):
        return ",".join(separator.join(entry) for entry in entries.items())

    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    return f"""
        listeners={listed(bound, "://")},CONTROLLER://127.0.0.1:@CONTROLLER_PORT@
        advertised.listeners={listed(advertised, "://")}
        listener.security.protocol.map={listed(LISTENERS, ":")},CONTROLLER:PLAINTEXT
        inter.broker.listener.name=PLAIN
        ssl.keystore.type=PEM
        ssl.keystore.location={files}/server.pem
        ssl.truststore.type=PEM
        ssl.truststore.location={files}/ca.pem
        listener.name.mutual.ssl.client.auth=required
        listener.name.mutual12.ssl.client.auth=required
        listener.name.mutual12.ssl.enabled.protocols=TLSv1.2
        listener.name.scram.sasl.enabled.mechanisms=SCRAM-SHA-512
        listener.name.scram.scram-sha-512.sasl.jaas.config={scram}
        listener.name.scram256.sasl.enabled.mechanisms=SCRAM-SHA-256
        listener.name.scram256.scram-sha-256.sasl.jaas.config={scram}
    """


@pytest.fixture(scope="module")
def ports(broker, files, tmp_path_factory):
    """Starts a broker, and gives each listener's port. The plain broker has fetched the jars."""
    folder, ports = tmp_path_factory.mktemp("secure-kafka"), {name: free_port() for name in LISTENERS}
    extra, log = folder / "extra.properties", folder / "broker.log"
    extra.write_text(properties(ports, files))
    users = [f"--add-scram=SCRAM-SHA-{bits}=[name=ann,password=s3cret-{bits}]" for bits in (256, 512)]
    command = [ROOT / "tools/kafka/broker.sh", str(ports["PLAIN"]), folder, *users]
    with serving(command, ports.values(), log, KAFKA_EXTRA_PROPERTIES=str(extra)):
        yield ports


@pytest.fixture
def configure(files, monkeypatch):
    def configure(settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"BARNCAST_KAFKA_{name}", str(files / value) if "FILE" in name else value)

    return configure


def connect(port):
    return asyncio.run(open_cluster(Broker(f"127.0.0.1:{port}"), "secure", 1))


@pytest.mark.parametrize(
    ("listener", "settings"),
    [
        ("PLAIN", {"TLS": "false"}),
        ("PLAIN", {"USERNAME": "", "PORT": "tcp://127.0.0.1:1", "BOOTSTRAP_SERVICE_HOST": "127.0.0.1"}),
        ("TLS", TRUST),
        ("MUTUAL", TRUST | {"CERT_FILE": "client.crt", "KEY_FILE": "client.key"}),
        ("MUTUAL", TRUST | {"CERT_FILE": "client.pem"}),
        ("SCRAM", LOGIN),
        ("SCRAM256", LOGIN | {"PASSWORD": "s3cret-256", "MECHANISM": "SCRAM-SHA-256"}),
    ],
)
def test_the_right_settings_connect_and_are_not_shown(ports, configure, listener, settings):
    configure(settings)
    cluster = connect(ports[listener])
    assert cluster.partitions == 1
    assert "s3cret" not in repr(cluster) + str(cluster.broker.security)


def test_the_systems_authorities_are_trusted_by_default(ports, configure, files, monkeypatch):
    configure({"TLS": "true"})
    monkeypatch.setenv("SSL_CERT_FILE", str(files / "ca.pem"))
    assert connect(ports["TLS"]).partitions == 1


@pytest.mark.parametrize(
    ("listener", "settings", "cause"),
    [
        ("SCRAM", LOGIN | {"PASSWORD": "s3cret-old"}, "refused the password of 'ann'.*KAFKA_PASSWORD"),
        ("SCRAM256", LOGIN, "does not offer SCRAM-SHA-512.*KAFKA_MECHANISM"),
        ("SCRAM", TRUST, "without a login.*KAFKA_USERNAME"),
        ("TLS", LOGIN, "takes no password.*KAFKA_USERNAME"),
        ("TLS", {"TLS": "true"}, "not trusted.*KAFKA_CA_FILE"),
        ("TLS", {"CA_FILE": "stranger-ca.pem"}, "not trusted.*KAFKA_CA_FILE"),
        ("TLS", {}, "wants TLS.*KAFKA_TLS=true"),
        ("PLAIN", {"TLS": "true"}, "does not speak TLS.*KAFKA_TLS"),
        ("PLAIN", {"USERNAME": "ann", "PASSWORD": "s3cret-512"}, "does not speak TLS"),
        ("MUTUAL", TRUST, "client certificate.*KAFKA_CERT_FILE"),
        ("MUTUAL", TRUST | {"CERT_FILE": "stranger.pem"}, "client certificate.*KAFKA_CERT_FILE"),
        ("MUTUAL12", TRUST, "client certificate.*KAFKA_CERT_FILE"),
        ("MISNAMED", TRUST, "at localhost:.* certificate for another name"),
        ("ASTRAY", TRUST, "sends its clients on to .* advertised.listeners"),
    ],
)
def test_a_refusal_names_its_cause_and_the_setting(ports, configure, listener, settings, cause):
    configure(settings)
    with pytest.raises(InputError, match=cause) as raised:
        connect(ports[listener])
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (LOGIN | {"TLS": "false"}, "only used with TLS, and BARNCAST_KAFKA_TLS turns it off"),
        ({"TLS": "perhaps"}, "KAFKA_TLS: .* boolean"),
        ({"PASWORD": "s3cret"}, "KAFKA_PASWORD is not a setting"),
        (LOGIN | {"MECHANISM": "PLAIN"}, "KAFKA_MECHANISM: .*SCRAM-SHA-256"),
        ({"PASSWORD": "s3cret"}, "KAFKA_PASSWORD needs BARNCAST_KAFKA_USERNAME"),
        ({"USERNAME": "ann"}, "KAFKA_USERNAME needs either"),
        (LOGIN | {"PASSWORD_FILE": "password"}, "KAFKA_USERNAME needs either"),
        ({"USERNAME": "ann", "PASSWORD_FILE": "empty"}, "KAFKA_PASSWORD_FILE: the file is empty"),
        ({"CA_FILE": "missing.pem"}, "KAFKA_CA_FILE: .* not point to a file"),
        ({"CA_FILE": "password"}, "KAFKA_CA_FILE: cannot read PEM"),
        ({"KEY_FILE": "client.key"}, "KAFKA_KEY_FILE needs BARNCAST_KAFKA_CERT_FILE"),
        ({"CERT_FILE": "client.crt"}, "KAFKA_KEY_FILE: cannot read .* key"),
    ],
)
def test_a_bad_setting_is_named_before_any_connection(configure, settings, cause):
    configure(settings)
    with pytest.raises(InputError, match=cause) as raised:
        Broker("127.0.0.1:1").client_options()
    assert "s3cret" not in str(raised.value)


def test_a_wrong_password_gets_one_line_from_the_command(ports, configure):
    configure(LOGIN | {"PASSWORD": "s3cret-old"})
    result = barncast("run", "alert", "--kafka", f"127.0.0.1:{ports['SCRAM']}", "--port", 0)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, "refused the password" in line) == (2, True)


def test_a_replay_and_all_its_workers_log_in_with_a_password_file(ports, configure, tmp_path):
    configure(TRUST | {"USERNAME": "ann", "PASSWORD_FILE": "password"})
    rows = [f"2026-03-01T00:{minute:02}:00Z,h1,{20 if minute < 30 else 45}\n" for minute in range(60)]
    (tmp_path / "in.csv").write_text("time,house,temperature_c\n" + "".join(rows))
    options = ("--kafka", f"127.0.0.1:{ports['SCRAM']}", "--partitions", 1, "--out", tmp_path / "out")
    result = barncast("replay", tmp_path / "in.csv", *options)
    assert result.returncode == 0, result.stderr
    assert "s3cret" not in result.stdout + result.stderr
    assert ",emergency," in (tmp_path / "out/alerts.csv").read_text()
    assert ",h1,temperature_c," in (tmp_path / "out/forecasts.csv").read_text()

"""Logins and bad answers, which the real registry in test_readers.py does not give."""

import base64
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from barncast.errors import InputError
from barncast_services.kafka.faust_codec import BarncastCodec
from barncast_services.kafka.schema_registry import SchemaRegistry
from processes import barncast, free_port

ANSWERS = {"api": (200, b'{"id": 258}'), "page": (200, b"<html>"), "broken": (500, b"")}


class Registry(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        status, body = ANSWERS.get(self.path[1:].removesuffix("/subjects/t-value/versions"), (404, b""))
        if self.headers["Authorization"] != "Basic " + base64.b64encode(b"ann:s3cret/:").decode():
            status, body = 401, b""
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def address():
    with HTTPServer(("127.0.0.1", 0), Registry) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_login_in_the_url_is_sent_and_never_shown(address, caplog):
    url = f"http://ann:s3cret%2F:@{address}/api/"
    with caplog.at_level(logging.DEBUG):
        assert SchemaRegistry(url).register("t", "alert") == b"\0\0\0\1\2"
    assert address in caplog.text
    assert "s3cret" not in caplog.text + repr(BarncastCodec(url))


def test_a_login_can_come_from_the_environment(address, monkeypatch):
    monkeypatch.setenv("BARNCAST_SCHEMA_REGISTRY_LOGIN", "ann:s3cret/:")
    assert SchemaRegistry(f"http://{address}/api").register("t", "alert") == b"\0\0\0\1\2"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://ann:s3cret@{address}/api", "status 401. Check the user and password"),
        ("http://ann:s3cret%2F:@{address}", "status 404. .* the whole path"),
        ("http://ann:s3cret%2F:@{address}/page", "status 200. .* its Confluent API"),
        ("http://ann:s3cret%2F:@{address}/broken", "status 500. See its log"),
        ("http://ann:s3cret@127.0.0.1:{closed}", "cannot reach the schema registry at http://127.0.0.1:"),
    ],
)
def test_a_registry_that_fails_gets_a_line_without_the_password(address, url, cause):
    with pytest.raises(InputError, match=cause) as raised:
        SchemaRegistry(url.format(address=address, closed=free_port())).register("t", "alert")
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("", "not of the form"),
        ("ann:s3cret@registry.invalid", "not of the form"),
        ("https://ann:s3cret/@registry.invalid", "Percent-encode"),
        ("https://ann:1/s3cret@registry.invalid", "Percent-encode"),
        ("https://ann:1#s3cret@registry.invalid", "Percent-encode"),
        ("http://ann:s3cret@registry.invalid", "only travels over TLS"),
    ],
)
def test_a_bad_url_is_refused_before_any_request(url, cause):
    with pytest.raises(InputError, match=cause) as raised:
        SchemaRegistry(url)
    assert "s3cret" not in str(raised.value)


def test_a_registry_without_kafka_is_refused(address):
    assert "Add --kafka" in barncast("run", "--schema-registry", f"http://{address}").stderr

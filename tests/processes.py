"""Helpers for tests that start real processes."""

import socket
import time


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, deadline_s=120):
    """The first true result of `condition`. The deadline only keeps a broken test from hanging."""
    end = time.monotonic() + deadline_s
    while not (result := condition()):
        assert time.monotonic() < end, f"gave up waiting after {deadline_s} s"
        time.sleep(0.1)
    return result

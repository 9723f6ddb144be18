"""A broker on loopback that lasts for one run."""

import contextlib
import socket
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from streams.contenders import ROOT


@contextlib.contextmanager
def local_broker():
    """Gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with TemporaryDirectory() as folder, (log := Path(folder, "broker.log")).open("w") as output:
        command = [ROOT / "tools/kafka/broker.sh", str(port), folder]
        process = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            while not _is_listening(port):
                if process.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.2)
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()
            process.wait()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

"""A Mosquitto broker on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

PROGRAM = shutil.which("mosquitto", path=f"{os.environ.get('PATH', '')}:/usr/sbin")


class Mosquitto:
    """It keeps its sessions in `folder`, so they outlive a stop."""

    def __init__(self, folder: Path, settings: str = "allow_anonymous true") -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._config = folder / "mosquitto.conf"
        self._config.write_text(
            f"user {getpass.getuser()}\nlog_dest file {folder}/mosquitto.log\nmax_queued_messages 100000\n"
            f"persistence true\npersistence_location {folder}/\nlistener {self.port} 127.0.0.1\n{settings}\n"
        )

    def start(self) -> None:
        self._process = subprocess.Popen([str(PROGRAM), "-c", self._config])
        while self._process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.05)
        raise RuntimeError(f"Mosquitto did not start; see its log beside {self._config}")

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait()

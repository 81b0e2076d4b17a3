"""A mock cluster, and a localizer outside the lab that exports to it."""

import contextlib
import os
import pathlib
import re
import socket
import subprocess
import tempfile
from collections.abc import Iterator

from watched_lab import BUILD, PATIENCE_S, Lab, LabError, wait_until

HOST = "127.0.0.1"


@contextlib.contextmanager
def running(*command: str | os.PathLike[str]) -> Iterator[None]:
    """What it says is shown only if it ends by itself."""
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(command, stderr=log) as process:
        try:
            yield
            if process.poll() is not None:
                log.seek(0)
                raise LabError(log.read())
        finally:
            process.kill()


@contextlib.contextmanager
def mock_broker(*launcher: str) -> Iterator[int]:
    """Yields its port. kcat keeps the cluster for as long as its input is open."""
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(
            [*launcher, "kcat", "-P", "-b", f"{HOST}:1", "-t", "hold",
             "-X", "test.mock.num.brokers=1"], stdin=subprocess.PIPE, stderr=log) as kcat:
        def ports() -> list[str]:
            return re.findall(r"replaced with [\d.]+:(\d+)\n", pathlib.Path(log.name).read_text())

        try:
            wait_until(lambda: bool(ports()), "the mock cluster starts")
            yield int(ports()[0])
        finally:
            kcat.kill()


class ExportingLab(Lab):
    """The lab has no route out, so the localizer runs beside the broker."""

    def __init__(self, broker_port: int, options: str = "") -> None:
        super().__init__(options)
        with socket.create_server((HOST, 0)) as free:
            self.api = free.getsockname()
        with self.editing("faultline.json") as config:
            config["api"] = {"listen": f"{HOST}:{self.api[1]}"}
            config["kafka"] = {"properties": {"bootstrap.servers": f"{HOST}:{broker_port}"}}
        self.launcher: list[str] = []

    def __enter__(self) -> "ExportingLab":
        return self

    def launch(self, name: str) -> None:
        if name != "localizer":
            super().launch(name)
            return
        with open(self.folder / "services.log", "ab") as log:
            self.services[name] = subprocess.Popen(
                [*self.launcher, BUILD / "faultline-localizer", "-c",
                 self.folder / "faultline.json"], stdout=log, stderr=log)
        wait_until(self.answers, "the API answers")

    def api_socket(self) -> socket.socket:
        return socket.create_connection(self.api, PATIENCE_S)

    def counters(self) -> dict[str, int]:
        return dict(self.get("status")["services"][-1]["counters"])

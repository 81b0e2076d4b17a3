"""A lab with the three services running in it, for the benchmarks that judge their verdicts."""

import concurrent.futures
import contextlib
import ctypes
import http.client
import json
import os
import pathlib
import random
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, BinaryIO

CHECKOUT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("BUILD", CHECKOUT / "build")).resolve()
QUICK = os.environ.get("FAULTLINE_BENCH_QUICK") == "1"
SEED = os.environ.get("FAULTLINE_BENCH_SEED", "1")
SERVICES = ("localizer", "collector", "prober")
API = ("127.0.0.1", 9470)
PATIENCE_S = 40

Json = dict[str, Any]
Link = tuple[str, str]  # the port that sends, and the one that receives
Case = Callable[[str, random.Random], list[Json]]

libc = ctypes.CDLL(None, use_errno=True)
interrupted = threading.Event()


class LabError(Exception):
    """The run could not go on, which is different from a wrong verdict."""


def note(text: str) -> None:
    sys.stderr.write(text + "\n")


def pause(seconds: float) -> None:
    if interrupted.wait(seconds):
        raise LabError("interrupted")


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"waited {PATIENCE_S} s in vain until {what}")
        pause(0.05)


def enter_network(namespace: BinaryIO) -> None:
    if libc.setns(namespace.fileno(), 0):
        raise OSError(ctypes.get_errno(), "cannot enter a network namespace")


class Lab(contextlib.AbstractContextManager["Lab"]):
    """`options` are those of `faultline lab up`. The files may be edited until start()."""

    def __init__(self, options: str = "", clear_after_s: float = 1) -> None:
        self.temporary = tempfile.TemporaryDirectory()
        self.folder = pathlib.Path(self.temporary.name)
        self.services: dict[str, subprocess.Popen[bytes]] = {}
        self.command(
            "up", f"--owner {os.getpid()} --rate 2000 --clear-after {clear_after_s} {options}")
        topology = json.loads((self.folder / "topology.json").read_text())
        self.switches: list[str] = [switch["name"] for switch in topology["switches"]]
        hosts = [host for host in topology["hosts"] if "role" not in host]
        self.hosts: list[str] = [host["name"] for host in hosts]
        self.nics = [f"{host['name']}:{nic['name']}" for host in hosts for nic in host["nics"]]
        self.cables: list[Link] = [(link["a"], link["b"]) for link in topology["links"]
                                   if link["b"].split(":")[0] in self.switches]
        self.links = self.cables + [(b, a) for a, b in self.cables]

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.command("down")
        self.temporary.cleanup()

    def command(self, verb: str, arguments: str = "") -> str:
        done = subprocess.run(
            [BUILD / "faultline", "lab", verb, "--dir", self.folder, *arguments.split()],
            capture_output=True, text=True, check=False)
        if done.returncode:
            raise LabError(f"lab {verb} {arguments}: {done.stderr.strip()}")
        return done.stdout

    def inject(self, arguments: str) -> float:
        """Returns the time just before the fault took effect."""
        return int(json.loads(self.command("break", arguments + " --json"))["injected_ms"]) / 1000

    @contextlib.contextmanager
    def editing(self, name: str) -> Iterator[Json]:
        path = self.folder / name
        document = json.loads(path.read_text())
        yield document
        path.write_text(json.dumps(document))

    def launch(self, name: str) -> None:
        with open(self.folder / "services.log", "ab") as log:
            self.services[name] = subprocess.Popen(
                [BUILD / "faultline", "lab", "exec", "--dir", self.folder, "probe",
                 BUILD / f"faultline-{name}", "-c", self.folder / "faultline.json"],
                stdout=log, stderr=log)

    def start(self) -> None:
        for name in SERVICES:
            self.launch(name)
        wait_until(self.answers, "the API answers")

    def stop(self) -> None:
        for service in self.services.values():
            service.terminate()
            service.send_signal(signal.SIGCONT)
        for service in self.services.values():
            service.wait()
        self.services = {}

    def api_socket(self) -> socket.socket:
        """A socket stays in the namespace where it was made, so the thread need not."""
        with open("/proc/thread-self/ns/net", "rb") as home, \
                open(f"/proc/{self.services['localizer'].pid}/ns/net", "rb") as inside:
            if os.path.sameopenfile(home.fileno(), inside.fileno()):
                raise ConnectionRefusedError("the localizer is not in the lab yet")
            enter_network(inside)
            try:
                return socket.create_connection(API, PATIENCE_S)
            finally:
                enter_network(home)

    def get(self, route: str) -> Json:
        for name, service in self.services.items():
            if service.poll() is not None:
                log = (self.folder / "services.log").read_text()[-1000:]
                raise LabError(f"the {name} ended with status {service.returncode}:\n{log}")
        with contextlib.closing(http.client.HTTPConnection(*API)) as connection:
            connection.sock = self.api_socket()
            connection.request("GET", "/api/v1/" + route)
            return dict(json.load(connection.getresponse()))

    def answers(self) -> bool:
        with contextlib.suppress(OSError):
            return bool(self.get("status"))
        return False

    def faults(self, query: str = "state=open") -> list[Json]:
        return list(self.get("faults?" + query)["faults"])

    def wait_for_coverage(self) -> None:
        def covered() -> bool:
            status = self.get("status")
            return all(status[part]["covered"] == status[part]["total"]
                       for part in ("links", "nics"))

        wait_until(covered, "all links and NICs are covered")

    def peak_memory_mib(self) -> float:
        """The sum of each service's peak resident size, so shared libraries count repeatedly."""
        lines = [line for service in self.services.values()
                 for line in pathlib.Path(f"/proc/{service.pid}/status").read_text().splitlines()]
        return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def result(name: str, unit: str, ours: float, target: float, wrong: int, **more: object) -> Json:
    """A line for a figure that should not exceed its target. A wrong verdict voids the ratio."""
    ratio = 0 if wrong else target / ours if ours else 1
    return {"name": name, "unit": unit, "ours": round(ours, 3), "peer": target,
            "ratio": round(ratio, 3), "peer_name": "target", "wrong": wrong, **more}


def run_case(name: str, case: Case) -> list[Json] | None:
    try:
        return case(name, random.Random(f"{SEED} {name}"))
    except (LabError, OSError) as error:
        note(f"{name}: {error}")
        return None


def main(cases: Mapping[str, Case], labs_at_once: int) -> None:
    """Runs the cases that the command line names, or all. Each returns a list of results."""
    program = os.path.basename(sys.argv[0])
    chosen = sys.argv[1:] or list(cases)
    if not set(chosen) <= set(cases):
        note(f"usage: {program} [CASE...]\ncases: {' '.join(cases)}")
        sys.exit(2)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: interrupted.set())
    failed = False
    with concurrent.futures.ThreadPoolExecutor(labs_at_once) as pool:
        for lines in pool.map(
                lambda name: None if interrupted.is_set() else
                run_case(f"{program}-{name}", cases[name]), chosen):
            failed |= lines is None or any(line["wrong"] for line in lines)
            for line in lines or []:
                print(json.dumps(line), flush=True)
    sys.exit(failed)

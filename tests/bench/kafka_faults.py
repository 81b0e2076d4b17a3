"""Fault events through kills and outages, and the time to a verdict while the broker is away."""

import contextlib
import itertools
import json
import random
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator

from kafka_gate import Gate, Outage
from kafka_rig import HOST, ExportingLab, mock_broker
from watched_lab import QUICK, Json, note, wait_until

ROUNDS = 6 if QUICK else 50
VERDICTS = 2 if QUICK else 8
STAMP = ("schema_version", "record_id")

Revisions = dict[tuple[int, int], Json]


class Trial:
    def __init__(self, lab: ExportingLab, gate: Gate) -> None:
        self.lab, self.gate = lab, gate
        self.shown: Revisions = {}  # all that the API has ever answered
        self.injected: list[tuple[str, int]] = []  # each broken port, and its fault's id
        # The probe server hangs on the first leaf, whose uplinks would blind it.
        self.ports = itertools.cycle(port for port, _ in lab.links
                                     if port.startswith("leaf") and not port.startswith("leaf0:"))

    def look(self, limit: int = 20) -> list[Json]:
        faults = self.lab.faults(f"state=all&sort=latest&limit={limit}")
        for fault in faults:
            self.shown.setdefault((fault["id"], fault["revision"]), fault)
        return faults

    def watch(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        wait_until(lambda: bool(self.look()) and time.monotonic() > deadline, "time passes")

    def break_next(self) -> float:
        """Moves the black hole to another link. Returns the seconds until the API showed it."""
        port = next(self.ports)
        self.lab.command("repair")
        began = self.lab.inject(port)

        def located() -> bool:
            found = [fault["id"] for fault in self.look()
                     if fault["state"] == "open" and accuses(fault, port)]
            self.injected += [(port, number) for number in found[:1]]
            return bool(found)

        wait_until(located, f"{port} is accused")
        return time.time() - began

    def settle(self) -> None:
        self.lab.command("repair")
        wait_until(lambda: all(fault["state"] == "closed" for fault in self.look())
                   and not self.lab.faults(), "all faults close")


def accuses(fault: Json, port: str) -> bool:
    return any(suspect.get("from") == port for suspect in fault["suspects"])


@contextlib.contextmanager
def started_trial() -> Iterator[Trial]:
    with mock_broker() as port:
        gate = Gate(port)
        threading.Thread(target=gate.serve, daemon=True).start()
        with ExportingLab(gate.port) as lab:
            lab.start()
            lab.wait_for_coverage()
            yield Trial(lab, gate)


def disrupt(trial: Trial, draw: random.Random) -> None:
    """A fault opens in an outage. The kill comes in the outage, or as the export catches up."""
    trial.gate.set_outage(draw.choice(list(Outage)))
    trial.break_next()
    if draw.random() < 0.5:
        trial.gate.set_outage(None)
        trial.watch(draw.uniform(0, 0.3))
    trial.lab.services["localizer"].kill()
    trial.lab.services["localizer"].wait()
    trial.gate.set_outage(None)
    trial.lab.launch("localizer")
    trial.watch(draw.uniform(0, 0.5))


def read_faults(port: int) -> list[Json]:
    """In the order of each partition."""
    lines = subprocess.run(["kcat", "-C", "-b", f"{HOST}:{port}", "-tfaultline.faults", "-eq"],
                           capture_output=True, text=True, check=True).stdout.splitlines()
    return [json.loads(line) for line in lines]


def judge(trial: Trial, messages: list[Json]) -> Json:
    first: Revisions = {}
    latest: dict[int, int] = {}
    reordered = altered = 0
    for message in messages:
        number, revision = message["id"], message["revision"]
        reordered += (number, revision) not in first and revision < latest.get(number, 0)
        altered += first.setdefault((number, revision), message) != message
        latest[number] = max(revision, latest.get(number, 0))
    due = set(trial.shown) | {(number, revision) for number, last in latest.items()
                              for revision in range(1, last)}
    altered += sum({name: value for name, value in first[key].items() if name not in STAMP} != fault
                   for key, fault in trial.shown.items() if key in first)
    return {"lost": len(due - set(first)), "reordered": reordered, "altered": altered,
            "never_told": sum(not any(message["id"] == number and accuses(message, port)
                                      for message in messages) for port, number in trial.injected)}


def measure_delivery(name: str, draw: random.Random) -> list[Json]:
    with started_trial() as trial:
        for done in range(ROUNDS):
            disrupt(trial, draw)
            if done % 10 == 9:
                note(f"{name}: {done + 1} kills and outages")
        trial.settle()
        trial.look(10000)
        wait_until(lambda: not trial.lab.counters()["kafka_faults_waiting"], "the outbox empties")
        messages = read_faults(trial.gate.broker_port)
    flaws = judge(trial, messages)
    wrong = sum(flaws.values())
    records = len({message["record_id"] for message in messages})
    return [{"name": name, "unit": "events lost or disordered", "ours": wrong, "peer": 0,
             "ratio": int(not wrong), "peer_name": "target", "wrong": wrong, **flaws,
             "kills": ROUNDS, "outages": ROUNDS, "shown_by_api": len(trial.shown),
             "records": records, "repeats": len(messages) - records}]


def measure_detection(name: str, _: random.Random) -> list[Json]:
    seconds: dict[Outage | None, list[float]] = {None: [], Outage.DEAD: [], Outage.HUNG: []}
    with started_trial() as trial:
        for outage, found in seconds.items():
            trial.gate.set_outage(outage)
            for _turn in range(VERDICTS):
                found.append(trial.break_next())
                trial.settle()
    peer = statistics.median(seconds.pop(None))
    return [{"name": f"{name}-{outage.name.lower()}", "unit": "s", "wrong": 0,
             "ours": round(statistics.median(found), 3), "peer": round(peer, 3),
             "ratio": round(peer / statistics.median(found), 3), "peer_name": "broker up"}
            for outage, found in seconds.items() if outage]

"""Flow records a second into Kafka, from the whole localizer on one core."""

import os
import random
import statistics
import subprocess
import time

from kafka_rig import HOST, ExportingLab, mock_broker, running
from watched_lab import BUILD, QUICK, Json, LabError, pause

PARTITIONS = 4
WINDOWS, WINDOW_S = (1, 1) if QUICK else (5, 2)
LOAD = BUILD / "tests/bench/kafka_flows"


def kcat(port: int, launcher: list[str], *arguments: str) -> str:
    return subprocess.run([*launcher, "kcat", "-b", f"{HOST}:{port}", *arguments],
                          capture_output=True, text=True, check=True).stdout


def stored_per_s(port: int, launcher: list[str]) -> float:
    """The median of some windows, by the broker's own offsets."""
    def sample() -> tuple[float, int]:
        ends = kcat(port, launcher, "-Q", *(f"-tfaultline.flows:{partition}:-1"
                                            for partition in range(PARTITIONS)))
        return time.monotonic(), sum(int(line.split()[-1]) for line in ends.splitlines())

    samples = []
    for _ in range(WINDOWS + 1):
        pause(WINDOW_S)
        samples.append(sample())
    return statistics.median((after[1] - before[1]) / (after[0] - before[0])
                             for before, after in zip(samples, samples[1:]))


def measure(name: str, _: random.Random) -> list[Json]:
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise LabError("the broker needs a second core")
    tested, other = (["taskset", "-c", str(core)] for core in cores[:2])
    with mock_broker(*other) as port, ExportingLab(port) as lab:
        config = lab.folder / "faultline.json"
        lab.launcher = tested
        lab.launch("localizer")
        with running(*other, LOAD, "feed", config):
            ours = stored_per_s(port, other)
        dropped = lab.counters()["kafka_flows_dropped"]
        lab.stop()
        size = int(kcat(port, other, "-C", "-tfaultline.flows", "-o-1", "-c1", "-f%S"))
        with running(*tested, LOAD, "peer", config, f"{HOST}:{port}"):
            peer = stored_per_s(port, other)
    return [{"name": name, "unit": "records/s", "ours": round(ours), "peer": round(peer),
             "ratio": round(ours / peer, 3), "wrong": dropped, "message_bytes": size,
             "method": "the whole localizer on one core, with librdkafka's threads; the mock "
                       "cluster and the generator on another; the peer is plain librdkafka with "
                       "ready-made messages"}]

"""Injects faults into a watched lab, and compares what Faultline says with what was injected."""

import dataclasses
import datetime
import math
import os
import time
import typing
from collections.abc import Callable
from random import Random

from watched_lab import Json, Lab, Link, note, pause, result, wait_until

POLL_S = 0.025
# A right verdict must stay right, and alone, for this long.
HOLD_S = 0.6
GIVE_UP_S = 20
LATEST = "state=all&limit=16"
# A lab takes up to half a core during a burst.
LABS_AT_ONCE = min(3 * len(os.sched_getaffinity(0)) // 2, 8)


class Verdict(typing.NamedTuple):
    kind: str
    suspects: frozenset[str]

    def __str__(self) -> str:
        return f"{self.kind} [{', '.join(sorted(self.suspects))}]"


def verdict(kind: str, *suspects: str) -> Verdict:
    return Verdict(kind, frozenset(suspects))


def one_way(link: Link) -> str:
    return " > ".join(link)


def both_ways(link: Link) -> str:
    return " = ".join(sorted(link))


def verdict_of(fault: Json) -> Verdict:
    def name(suspect: Json) -> str:
        if suspect["type"] != "link":
            return f"{suspect['type']} {suspect['name']}"
        ends = suspect["from"], suspect["to"]
        return both_ways(ends) if suspect.get("both_directions") else one_way(ends)

    return verdict(fault["kind"], *map(name, fault["suspects"]))


@dataclasses.dataclass
class Trial:
    breaks: list[str]  # the arguments of each `lab break`
    expected: list[Verdict]  # one for each fault that must open
    counts_after_s: float = 0  # from injection to the documented threshold
    detail: Callable[[Json], bool] = lambda fault: True  # what else must become true of each fault


@dataclasses.dataclass
class Outcome:
    seconds: float  # until the verdict was right; infinite if it never was
    right: bool
    revised: bool  # another verdict came first


class Observer:
    """Follows the faults that open after it is made."""

    def __init__(self, lab: Lab, trial: Trial, known_id: int) -> None:
        self.lab, self.trial, self.known_id = lab, trial, known_id
        self.right_since: dict[Verdict, float] = {}
        self.drafts: set[Verdict] = set()
        self.faults: list[Json] = []

    def poll(self) -> bool:
        """Returns whether the open faults are just the expected ones."""
        self.faults = [fault for fault in self.lab.faults(LATEST) if fault["id"] > self.known_id]
        now = time.time()
        said = [(verdict_of(fault), fault) for fault in self.faults if fault["state"] == "open"]
        for each, fault in said:
            # located_at does not move with a revision, so it dates only the first one.
            located = datetime.datetime.fromisoformat(fault["located_at"]).timestamp()
            if each in self.trial.expected:
                self.right_since.setdefault(each, located if fault["revision"] == 1 else now)
            else:
                self.drafts.add(each)
        return len(said) == len(self.trial.expected) and \
            {each for each, _ in said} == set(self.trial.expected) and \
            all(self.trial.detail(fault) for _, fault in said)

    def settles(self, deadline: float) -> bool:
        """Returns whether the right verdict came and held."""
        held_since = None
        while held_since or time.time() < deadline:
            if not self.poll():
                held_since = None
            elif not held_since:
                held_since = time.time()
            elif time.time() > held_since + HOLD_S:
                return True
            pause(POLL_S)
        return False

    def all_closed(self) -> bool:
        self.poll()
        return all(fault["state"] == "closed" for fault in self.faults)

    def summaries(self) -> list[str]:
        return [f"{verdict_of(fault)} ({fault['summary']})" for fault in self.faults
                if fault["closed_reason"] != "merged"]


def run_trial(name: str, observer: Observer, injected: float, repair: bool) -> Outcome:
    """Waits for the verdict on faults that are present, and for their closing after `repair`."""
    trial = observer.trial
    began = injected + trial.counts_after_s
    right = observer.settles(began + GIVE_UP_S)
    seconds = max(observer.right_since.values()) - began if right else math.inf
    drafts = set(observer.drafts)
    said = observer.summaries()
    if repair:
        observer.lab.command("repair")
        wait_until(observer.all_closed, f"the faults of {trial.breaks} close")
    if right:
        said = observer.summaries()
        right = len(said) == len(trial.expected) and min(observer.right_since.values()) > injected
    note(f"{name}: {seconds:.3f} s, {'; '.join(trial.breaks)}: "
         + "; ".join(map(str, trial.expected))
         + "".join(f", first {draft}" for draft in drafts)
         + ("" if right else f", WRONG: it said {said}"))
    return Outcome(seconds, right, revised=bool(drafts))


def run_trials(name: str, lab: Lab, trials: list[Trial], chance: Random) -> list[Outcome]:
    """Runs them in turn. Whatever opens between two trials counts against the second."""
    outcomes = []
    known_id = 0
    for trial in trials:
        lab.wait_for_coverage()
        pause(chance.uniform(0.2, 0.5))
        observer = Observer(lab, trial, known_id)
        injected = min(map(lab.inject, trial.breaks))
        outcomes.append(run_trial(name, observer, injected, repair=True))
        known_id = max([known_id] + [fault["id"] for fault in observer.faults])
    return outcomes


def run_from_start(name: str, lab: Lab, trial: Trial) -> Outcome:
    """The fault is older than the services, and the time counts from their launch."""
    for arguments in trial.breaks:
        lab.inject(arguments)
    launched = time.time()
    lab.start()
    return run_trial(name, Observer(lab, trial, 0), launched, repair=False)


def summarize(name: str, outcomes: list[Outcome], target_s: float) -> Json:
    """The 99th percentile by nearest rank, which is the slowest of up to 100 trials."""
    times = sorted(min(outcome.seconds, GIVE_UP_S) for outcome in outcomes)
    return result(name, "s", times[math.ceil(0.99 * len(times)) - 1], target_s,
                  wrong=sum(not outcome.right for outcome in outcomes), trials=len(times),
                  median=round(times[len(times) // 2], 3),
                  revised=sum(outcome.revised for outcome in outcomes))

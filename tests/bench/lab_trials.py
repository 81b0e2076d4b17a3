"""Injects faults into a watched lab, and compares what Faultline says with what was injected."""

import dataclasses
import datetime
import math
import os
import time
import typing

from watched_lab import note, pause, result, wait_until

POLL_S = 0.025
# A right verdict must stay right, and alone, for this long.
HOLD_S = 0.6
GIVE_UP_S = 20
LATEST = "state=all&limit=16"
# A lab takes about a fifth of a core.
LABS_AT_ONCE = min(2 * len(os.sched_getaffinity(0)), 8)


class Verdict(typing.NamedTuple):
    kind: str
    suspects: frozenset

    def __str__(self):
        return f"{self.kind} [{', '.join(sorted(self.suspects))}]"


def verdict(kind, *suspects):
    return Verdict(kind, frozenset(suspects))


def one_way(link):
    return " > ".join(link)


def both_ways(link):
    return " = ".join(sorted(link))


def verdict_of(fault):
    def name(suspect):
        if suspect["type"] != "link":
            return f"{suspect['type']} {suspect['name']}"
        ends = suspect["from"], suspect["to"]
        return both_ways(ends) if suspect.get("both_directions") else one_way(ends)

    return verdict(fault["kind"], *map(name, fault["suspects"]))


@dataclasses.dataclass
class Trial:
    breaks: list  # the arguments of each `lab break`
    expected: list  # a Verdict for each fault that must open
    counts_after_s: float = 0  # from injection to the documented threshold
    detail: typing.Callable = lambda fault: True  # what else must become true of each fault


@dataclasses.dataclass
class Outcome:
    seconds: float  # until the verdict was right; infinite if it never was
    errors: list
    drafts: set  # other verdicts that were revised or merged into the right ones


class Observer:
    """Follows the faults that open after it is made."""

    def __init__(self, lab, trial, known_id):
        self.lab, self.trial, self.known_id = lab, trial, known_id
        self.right_since = {}
        self.drafts = set()
        self.faults = []

    def poll(self):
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

    def settles(self, deadline):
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

    def all_closed(self):
        self.poll()
        return all(fault["state"] == "closed" for fault in self.faults)

    def summaries(self):
        return [f"{verdict_of(fault)} ({fault['summary']})" for fault in self.faults
                if fault["closed_reason"] != "merged"]


def judge(lab, trial, began, known_id):
    """Waits for the verdict on faults that are present, repairs them, and waits for the closing."""
    observer = Observer(lab, trial, known_id)
    right = observer.settles(began + GIVE_UP_S)
    errors = [] if right else [f"it said {observer.summaries()}"]
    drafts = set(observer.drafts)
    lab.command("repair")
    wait_until(observer.all_closed, f"the faults of {trial.breaks} close")
    if right and len(observer.summaries()) != len(trial.expected):
        errors.append(f"other faults opened: {observer.summaries()}")
    seconds = max(observer.right_since.values()) - began if right else math.inf
    return Outcome(seconds, errors, drafts)


def latest_id(lab):
    return max((fault["id"] for fault in lab.faults(LATEST)), default=0)


def log_outcome(name, trial, outcome):
    expected = "; ".join(map(str, trial.expected))
    drafts = "".join(f", first {draft}" for draft in outcome.drafts)
    errors = "".join(f", WRONG: {error}" for error in outcome.errors)
    note(f"{name}: {outcome.seconds:.3f} s, {expected}{drafts}{errors}")
    return outcome


def run_trials(name, lab, trials, chance):
    """Runs them in turn. Whatever opens between two trials counts against the second."""
    outcomes = []
    known_id = latest_id(lab)
    for trial in trials:
        lab.wait_for_coverage()
        pause(chance.uniform(0.2, 0.5))
        began = min(map(lab.inject, trial.breaks)) + trial.counts_after_s
        outcomes.append(log_outcome(name, trial, judge(lab, trial, began, known_id)))
        known_id = latest_id(lab)
    return outcomes


def run_from_start(name, lab, trial):
    """The fault is older than the services, and the time counts from their launch."""
    for arguments in trial.breaks:
        lab.inject(arguments)
    began = time.time()
    lab.start()
    observer = Observer(lab, trial, 0)
    right = observer.settles(began + GIVE_UP_S) and \
        len(observer.summaries()) == len(trial.expected)
    seconds = max(observer.right_since.values()) - began if right else math.inf
    errors = [] if right else [f"it said {observer.summaries()}"]
    return log_outcome(name, trial, Outcome(seconds, errors, observer.drafts))


def summarize(name, outcomes, target_s):
    """The 99th percentile by nearest rank, which is the slowest of up to 100 trials."""
    times = sorted(min(outcome.seconds, GIVE_UP_S) for outcome in outcomes)
    return result(name, "s", times[math.ceil(0.99 * len(times)) - 1], target_s,
                  wrong=sum(bool(outcome.errors) for outcome in outcomes), trials=len(times),
                  median=round(times[len(times) // 2], 3),
                  revised=sum(bool(outcome.drafts) for outcome in outcomes))

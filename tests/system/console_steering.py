"""The browser's part of console_steering_test.sh, which gives it main()'s arguments."""

import json
import subprocess
import sys
from contextlib import contextmanager
from typing import Any, Iterator

from browser import PATIENCE_S, Browser
from console_lib import check, console, picture

MARKUP = "<img src=x onerror=alert(1)>"


class System:
    def __init__(self, faultline: str, folder: str) -> None:
        self.faultline, self.folder = faultline, folder

    def ask(self, verb: str, *words: str) -> Any:
        command = [self.faultline, *verb.split(), "--json", "-c", f"{self.folder}/faultline.json"]
        return json.loads(subprocess.check_output([*command, *words], timeout=PATIENCE_S))

    def carry_out(self) -> None:
        self.ask("apply", "--once", "sh", "-c", "cat >/dev/null")

    def take_down(self, port: str) -> None:
        subprocess.run([self.faultline, "lab", "break", "--dir", self.folder, "--down", port],
                       check=True, stdout=subprocess.DEVNULL)

    @contextmanager
    def transfer(self, *flows: str) -> Iterator[None]:
        with subprocess.Popen([self.faultline, "lab", "transfer", "--dir", self.folder,
                               "--seconds", "120", *flows], stdout=subprocess.DEVNULL) as process:
            try:
                yield
            finally:
                process.terminate()


def confirm(tab: Browser, button: str, question: str) -> None:
    tab.click(button)
    tab.shows(question, within="#confirm")
    tab.click("#confirm .primary")


def read_advice(tab: Browser) -> None:
    with check(tab, "the view has the advice, its gain and the capacity that would remain"):
        tab.shows("1 open fault")
        tab.press("g", "a")
        tab.shows("Stage: recommend", "Drain ", "of transfer time predicted",
                  "3 of 4 uplinks remain", 'No "faultline apply" is running')
    with check(tab, "so has the fault's page"):
        tab.click(".action a[href^='#/fault']")
        tab.shows("Next step:", "3 of 4 uplinks remain", "Approve…")
        picture(tab, "steering-fault")
        tab.press("g", "a")


def stop_and_resume(tab: Browser, system: System) -> None:
    with check(tab, "the kill switch asks first"):
        tab.click("#kill-switch")
        tab.shows("Stop all steering?", within="#confirm")
        tab.click("#confirm [type=button]")
        tab.wait("!$('#confirm').open")
        assert not system.ask("steering status")["switch"]["stopped"]
    with check(tab, "it stops steering, and the name and the reason stay text"):
        tab.click("#kill-switch")
        tab.write("<b>ada")
        tab.press("Tab")
        tab.write(MARKUP)
        picture(tab, "steering-confirm")
        tab.press("Enter")
        tab.shows("stopped by <b>ada", MARKUP, "Withheld")
        assert tab.value("!$('main img')")
    with check(tab, "and resumes it"):
        confirm(tab, "#kill-switch", "Resume steering?")
        tab.shows("Steering has resumed.", "Stop steering…")


def rule(tab: Browser, system: System) -> None:
    with check(tab, "an approved action comes into force, and the hold-down is shown"):
        confirm(tab, ".action [name=approve]", "Drain ")
        tab.shows("is approved.")
        system.carry_out()
        tab.shows("in-force: quarantine", "1 of at most 8 in force")
        tab.shows("until", within=".facts")
    with check(tab, "its quarantine is ended"):
        confirm(tab, "[name=repaired]", "proved the repair")
        tab.shows("Declared repaired by <b>ada")
    with check(tab, "it is undone from its own page, and stays in the journal"):
        tab.click("td a[href^='#/action']")
        tab.shows("All of steering")
        confirm(tab, "[name=undo]", "takes it back")
        tab.shows("is to be undone.")
        system.carry_out()
        tab.press("g", "a")
        tab.shows("Journal", "ended: by-operator", "It has been tried")
        tab.click(".toggle a[href$='state=false']")
        tab.shows("None is on record.")
        tab.click(".toggle a")


def see_congestion(tab: Browser, system: System) -> None:
    # With one uplink left, the flows of a leaf's two NICs collide whatever the hash.
    for port in ("swp1", "swp2", "swp3"):
        system.take_down(f"leaf2:{port}")
    with system.transfer("gpu03:eth0,gpu01:eth0", "gpu04:eth0,gpu02:eth0"):
        with check(tab, "a collision is listed"):
            tab.wait("$$('tr').some(row => /^leaf2:swp4 →.*×/s.test(row.innerText))")
            picture(tab, "steering")
        with check(tab, "a link's page has its profile and its windows"):
            tab.value("location.hash = '#/link?port=leaf2:swp4'")
            tab.shows("Congestion of", "of its usual speed", "Predicted for the next")
            picture(tab, "steering-link")


def main(url: str, faultline: str, folder: str) -> None:
    system = System(faultline, folder)
    with console(url) as tab:
        read_advice(tab)
        stop_and_resume(tab, system)
        rule(tab, system)
        see_congestion(tab, system)


if __name__ == "__main__":
    main(*sys.argv[1:])

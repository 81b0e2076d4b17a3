"""The browser's part of console_test.sh, which gives it main()'s arguments."""

import json
import os
import signal
import socket
import struct
import subprocess
import sys
from typing import Callable
from urllib.parse import quote

from browser import Browser
from console_lib import check, console, picture

HOST, SWITCH, JOB = (os.environ[f"HOSTILE_{name}"] for name in ("HOST", "SWITCH", "JOB"))
SUMMARY = "leaf1:swp1 to spine0:swp3 drops every packet"
Lab = Callable[..., object]


def open_view(tab: Browser, view: str, *texts: str) -> None:
    tab.value(f"location.hash = {json.dumps('#/' + view)}")
    tab.shows(*texts)


def send_counters(second: int, crc_errors: int) -> None:
    """An sFlow sample of Ethernet counters from each end of the cable."""
    for switch, index, errors in ((2, 101, 0), (5, 103, crc_errors)):
        record = struct.pack("!15I", 2, 52, 0, errors, *[0] * 11)
        sample = struct.pack("!5I", 2, 12 + len(record), second, index, 1) + record
        head = struct.pack("!2I4B4I", 5, 1, 198, 18, 0, switch, 0, second, second * 1000, 1)
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            sender.sendto(head + sample, ("127.0.0.1", 6343))


def notice(tab: Browser, lab: Lab) -> None:
    with check(tab, "a healthy fabric says so, with its coverage and the age of its data"):
        tab.shows("Probes pass every link", "48 of 48 links seen", "8 of 8 NICs seen")
        tab.shows("Live ·", within=".pulse")
        picture(tab, "healthy")
        open_view(tab, f"job?name={quote(JOB)}", "stepping", "No sign of a fault")
        open_view(tab, "", "No open faults")
    with check(tab, "a new fault appears by itself, and takes neither focus, text nor scroll"):
        tab.resize(1280, 400)
        tab.press("/")
        tab.write("half-typ")
        tab.value("scrollTo(0, 300)")
        place = "Math.round($('.wiring').getBoundingClientRect().top)"
        before = tab.value(place)
        lab("break", "leaf1:swp1")
        tab.shows("1 open fault", SUMMARY, "Drain it")
        assert tab.value("document.activeElement.value") == "half-typ"
        assert abs(tab.value(place) - before) <= 1, (tab.value(place), before)
        assert any("/events?after=" in url for url in tab.requests)
        tab.wait("document.title == '(1) Faultline' && $('.bundle.faulty .sign')")
        tab.value("$('#search').value = ''")
        tab.press("Escape")
        tab.resize(1280, 800)
    with check(tab, "the focus stays on a fault while another joins it"):
        tab.press("j")
        lab("break", "gpu04:eth1")
        tab.shows("2 open faults", f"{HOST}:eth1")
        assert tab.value("document.activeElement.innerText") == SUMMARY
        picture(tab, "verdict")


def investigate(tab: Browser) -> None:
    with check(tab, "a fault's page has the hops, a sibling and the next step"):
        tab.press("Enter")
        tab.shows("Next step: Drain it", "A healthy sibling", "leaf1:swp2")
        tab.shows("lost here", "leaf1:swp1", within=".hops li.faulty")
    with check(tab, "and the counters at both ends, once they are sent"):
        tab.shows("Neither end has sent counters")
        send_counters(100, 0)
        send_counters(102, 50)
        tab.wait(r"/CRC errors\s+0\/s[^\t]*\t25\/s, rising/.test($('main').innerText)")
        picture(tab, "fault")
    with check(tab, "it is acknowledged from the keyboard, and a refresh leaves the form alone"):
        tab.tab_to("#acknowledge [name=by]")
        tab.write("<u>night shift")
        asked = len(tab.requests)
        tab.wait(lambda: tab.value("1") and any("counters" in url for url in tab.requests[asked:]))
        tab.press("Enter")
        tab.shows("Acknowledged by <u>night shift")
        tab.wait("document.activeElement.id == 'outcome'")
    with check(tab, "it is silenced, and the silence is listed and ended"):
        tab.tab_to("summary")
        tab.press("Enter")
        tab.tab_to("#silence [name=reason]")
        tab.write("new optic")
        tab.press("Enter")
        tab.shows("Silenced until", "new optic")
        tab.tab_to("a")
        tab.press("g", "s")
        tab.shows("1 silence in force", "leaf1:swp1")
        tab.tab_to("td button")
        tab.press("Enter")
        tab.shows("Nothing is silenced")
    with check(tab, "a refusal gives the localizer's reason", "400"):
        tab.click("#silence [name=place]")
        tab.write("leaf99")
        tab.tab_to("[name=reason]")
        tab.write("typo")
        tab.press("Enter")
        tab.shows('no switch or host "leaf99"', within="#outcome")


def look_around(tab: Browser) -> None:
    # The job's flows may avoid the broken link, but not the dead NIC.
    with check(tab, "a fault leads to its job, whose page plots the steps with the faults"):
        open_view(tab, f"history?device={quote(HOST)}", "1 fault")
        tab.click("tbody a")
        tab.shows("Traffic on it", JOB)
        tab.click("td a[href^='#/job']")
        tab.wait("/It is (the fabric|a host)/.test($('.headline').innerText)")
        tab.shows("stalled")
        tab.wait("Chart.getChart($('canvas')).data.datasets[0].data.length > 0")
        assert "unreachable" in tab.value("$('canvas').ariaLabel")
        picture(tab, "job")
    with check(tab, "the heat map's cursor starts on the dead NIC"):
        open_view(tab, "hosts", "Hosts by rail")
        tab.tab_to(".grid")
        tab.shows(f"{HOST}, rail 1: faulty", within="#tip")
        picture(tab, "hosts")
        tab.press("Enter")
        tab.shows(HOST, within="h1")
    with check(tab, "a host, a port, an address and a job are found from the keyboard"):
        for text, title in (("gpu02", "gpu02"), ("spine1:swp2", "spine1:swp2"),
                            ("10.0.0.18", "gpu03:eth0"), ("IT'S", JOB), ("<b>leaf", SWITCH)):
            tab.press("/")
            tab.write(text)
            tab.shows(title, within="#suggestions")
            tab.press("ArrowDown", "Enter")
            tab.shows(title, within="h1")
    with check(tab, "hostile names are text in every view, and each view has its own URL"):
        for view, name in ((f"device?name={quote(SWITCH)}", SWITCH), ("jobs", JOB), ("", JOB),
                           (f"link?port={quote(HOST)}:eth1", SWITCH), ("history", HOST),
                           ("search?q=%3C", HOST), ("group?id=1", SWITCH), ("map", SWITCH[-9:]),
                           ("coverage", "Services")):
            open_view(tab, view)
            tab.reload()
            tab.wait(f"$('main').textContent.includes({json.dumps(name)})")
            assert tab.value("$$('main :is(img, i, u, script), .name b').length") == 0, view
            picture(tab, view.split("?")[0] or "handled")
    with check(tab, "an address that names nothing says so", "404"):
        open_view(tab, "fault?id=999", "no fault 999")
        open_view(tab, "nowhere", "no view at this address")
    with check(tab, "without Chart.js a job's page says what to install", "ERR_BLOCKED"):
        tab.call("Network.setBlockedURLs", urls=["*/chart.js"])
        open_view(tab, f"job?name={quote(JOB)}", "Install libjs-chart.js", "The latest steps")


def recover(tab: Browser, lab: Lab) -> None:
    with check(tab, "a repaired link shows its past fault"):
        open_view(tab, "link?port=leaf1:swp1", SUMMARY)
        lab("repair")
        tab.shows("cleared")
    with check(tab, "the history is filtered, and Back undoes that"):
        open_view(tab, "history", SUMMARY, HOST)
        tab.click("#filters [name=device]")
        tab.write("spine0")
        tab.press("Enter")
        tab.wait(f"!$('table').innerText.includes({json.dumps(HOST)})")
        tab.shows(SUMMARY)
        assert tab.value("[location.hash, document.activeElement.name]") == [
            "#/history?device=spine0", "device"]
        tab.value("history.back()")
        tab.shows(HOST)
        assert tab.value("$('#filters [name=device]').value") == ""
    with check(tab, "the theme follows the system until it is chosen, and is then remembered"):
        dark = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 64"
        tab.prefer("dark")
        tab.wait(dark)
        tab.click("#theme")
        tab.reload()
        tab.wait(f"$('#theme') && !({dark})")


def lose_sight(tab: Browser, localizer: int, prober: int) -> None:
    with check(tab, "a stopped prober raises an alarm"):
        open_view(tab, "", "Closed lately")
        os.kill(prober, signal.SIGKILL)
        tab.shows("Not reporting: prober", within=".alarm")
        assert tab.value("!$('.headline.healthy')")
    with check(tab, "so does a dead localizer, and the verdict turns unknown", "net::ERR_"):
        os.kill(localizer, signal.SIGKILL)
        tab.shows("No contact with the localizer", within=".alarm")
        tab.shows("Unknown", within="h1")
        assert tab.value("document.title").startswith("(No contact)")
        picture(tab, "lost")
        tab.visit("about:blank")


def main(url: str, faultline: str, folder: str, localizer: str, prober: str) -> None:
    def lab(verb: str, *arguments: str) -> None:
        subprocess.run([faultline, "lab", verb, "--dir", folder, *arguments], check=True,
                       stdout=subprocess.DEVNULL)

    with console(url) as tab:
        notice(tab, lab)
        investigate(tab)
        look_around(tab)
        recover(tab, lab)
        lose_sight(tab, int(localizer), int(prober))


if __name__ == "__main__":
    main(*sys.argv[1:])

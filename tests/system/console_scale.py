"""The browser's part of console_scale_test.sh. Arguments: the console's URL, and the token."""

import sys

from browser import Browser
from console_lib import check, console, picture

ELEMENTS_MAX = 4000


def stays_small(tab: Browser) -> None:
    assert tab.value("$$('*').length") < ELEMENTS_MAX
    assert tab.value("document.documentElement.scrollWidth <= innerWidth")


def sign_in(tab: Browser, token: str) -> None:
    with check(tab, "the page asks for the token, and again for a wrong one", "401"):
        tab.shows("needs a token", within="#token")
        tab.write("wrong")
        tab.press("Enter")
        tab.shows("was refused", within="#token")
        tab.write(token)
        tab.press("Enter")
        tab.shows("0 of 131,072 NICs seen")
    with check(tab, "the token lasts a reload, and is in no URL"):
        tab.reload()
        tab.shows("0 of 524,288 links seen")
        assert not any(token in url for url in tab.requests)


def drill(tab: Browser) -> None:
    with check(tab, "without probes nothing is called healthy"):
        tab.shows("blind", within="h1")
        tab.shows("Not reporting: prober, collector", within=".alarm")
        assert tab.value("$$('.tile.unknown').length > 0 && !$('.tile.healthy')")
        picture(tab, "large-verdict")
    with check(tab, "it says that nobody is being told"):
        tab.shows("Pages are not reaching alertmanager", "No Kafka broker", within="#delivery")
    with check(tab, "the map has 32 pods and a core"):
        tab.press("g", "m")
        tab.wait("$$('.tile').length == 33")
        tab.shows("Pod 31", "leaf1984 – leaf2047", "4,096 unknown", "Core")
        stays_small(tab)
        picture(tab, "large-map")
    with check(tab, "a pod shows its 4,096 cables, each struck through as unknown"):
        tab.click(".tile[href$='id=5']")
        tab.shows("64 leaves and 64 spines")
        signs = "$('.grid .unknown .sign').getAttribute('d').split('M').length - 1"
        assert tab.value(signs) == 64 * 64 + 3 * 64
        stays_small(tab)
        picture(tab, "large-pod")
    with check(tab, "the keyboard leads from the pod to a switch and to a link"):
        tab.tab_to(".grid")
        tab.press("ArrowDown", "ArrowDown", "End")
        tab.shows("leaf322 – spine383: unknown", within="#tip")
        tab.press("Enter")
        tab.shows("1 cable to spine383")
        tab.press("j", "Enter")
        tab.shows("leaf322:swp64 ↔ spine383:swp3", "there is no sibling")
        tab.click(".trail a[href*=device]")
        tab.shows("128 cables")
        stays_small(tab)
    with check(tab, "the core is paged"):
        tab.value("location.hash = '#/group?id=32'")
        tab.shows("4,096 switches above 32 pods")
        tab.click("[aria-label='Next switches']")
        tab.shows("65–128 of 4,096 switches")
        tab.wait("$('.grid').textContent.includes('core127')")
    with check(tab, "the heat map leads from all 16,384 hosts to one"):
        tab.press("g", "n")
        tab.shows("16,384 hosts", "256 to a column")
        stays_small(tab)
        picture(tab, "large-hosts")
        tab.tab_to(".grid")
        tab.press("End", "Enter")
        tab.wait("$('.bands').textContent.includes('gpu16384')")
        tab.click(".bands .grid:last-child")
        tab.shows("8 cables", "rail 7")
    with check(tab, "an address is found among them"):
        tab.press("/")
        tab.write("10.7.255.254")
        tab.shows("gpu16384:eth7", within="#suggestions")


def main(url: str, token: str) -> None:
    with console(url) as tab:
        sign_in(tab, token)
        drill(tab)


if __name__ == "__main__":
    main(*sys.argv[1:])

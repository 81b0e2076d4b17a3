"""What the console's tests share. FAULTLINE_TEST_PICTURES names a folder for screenshots."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from browser import Browser


@contextmanager
def console(url: str) -> Iterator[Browser]:
    tab = Browser()
    try:
        tab.visit(url)
        yield tab
        with check(tab, "no request left the localizer's origin"):
            assert tab.requests and all(one.startswith(url) for one in tab.requests), tab.requests
    finally:
        tab.close()


@contextmanager
def check(tab: Browser, text: str, expected_error: str = "") -> Iterator[None]:
    """Passes if the block does, and the page logs no error meanwhile but the expected one."""
    try:
        yield
        tab.value("0")
        errors = [one for one in tab.errors if not expected_error or expected_error not in one]
        assert not errors, errors
    except AssertionError as failure:
        print(failure, tab.errors, tab.value("location.href + '\\n' + document.body.innerText"),
              f"not ok - {text}", sep="\n")
        sys.exit(1)
    tab.errors.clear()
    print(f"ok - {text}", flush=True)


def picture(tab: Browser, name: str) -> None:
    """Takes the whole page in both themes, if that is asked for."""
    folder = os.environ.get("FAULTLINE_TEST_PICTURES")
    if not folder:
        return
    tab.resize(1280, tab.value("document.documentElement.scrollHeight"))
    for scheme in ("dark", "light"):
        tab.prefer(scheme)
        tab.value("new Promise(done => setTimeout(done, 200))")
        tab.photograph(Path(folder) / f"{name}-{scheme}.png")
    tab.resize(1280, 800)

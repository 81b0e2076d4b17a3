"""Drives a headless Chromium through its DevTools protocol, over a pair of pipes."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable

PATIENCE_S = 60
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--disable-dev-shm-usage", "--hide-scrollbars", "--remote-debugging-pipe"]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "Home": 36, "ArrowLeft": 37,
             "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    """One tab. It notes every request that the page makes, and every error that it logs."""

    def __init__(self) -> None:
        self.requests: list[str] = []
        self.errors: list[str] = []
        self._profile = tempfile.mkdtemp()
        self._received = b""
        self._last_id = 0
        self._session: dict[str, str] = {}
        # Chromium reads descriptor 3 and writes to 4. It runs as root only without its sandbox.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh",
             os.environ.get("FAULTLINE_TEST_CHROMIUM", "chromium"), *FLAGS,
             *(["--no-sandbox"] if os.geteuid() == 0 else []), f"--user-data-dir={self._profile}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0)
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Log", "Network", "Page", "Runtime"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1280, 800)

    def close(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
        shutil.rmtree(self._profile, ignore_errors=True)

    def _read(self) -> Any:
        assert self._process.stdout
        while b"\0" not in self._received:
            ready = select.select([self._process.stdout], [], [], PATIENCE_S)[0]
            piece = os.read(self._process.stdout.fileno(), 1 << 20) if ready else b""
            if not piece:
                raise RuntimeError("Chromium has ended, or does not answer")
            self._received += piece
        message, self._received = self._received.split(b"\0", 1)
        return json.loads(message)

    def _note(self, method: str, event: Any) -> None:
        if method == "Network.requestWillBeSent":
            self.requests.append(event["request"]["url"])
        elif method == "Log.entryAdded" and event["entry"]["level"] in ("error", "warning"):
            self.errors.append(f"{event['entry']['text']} {event['entry'].get('url', '')}")
        elif method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled"):
            self.errors.append(json.dumps(event)[:1000])

    def call(self, method: str, **params: Any) -> Any:
        assert self._process.stdin
        self._last_id += 1
        request = {"id": self._last_id, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._read()).get("id") != self._last_id:
            self._note(message.get("method", ""), message.get("params"))
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def value(self, expression: str) -> Any:
        """Evaluates JavaScript, in which $ and $$ select. What throws is None."""
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True, includeCommandLineAPI=True)
        return None if "exceptionDetails" in answer else answer["result"].get("value")

    def wait(self, condition: str | Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not (self.value(f"!!({condition})") if isinstance(condition, str) else condition()):
            if time.monotonic() > deadline:
                raise AssertionError(f"never true: {condition}")
            time.sleep(0.05)

    def shows(self, *texts: str, within: str = "main") -> None:
        for text in texts:
            self.wait(f"$({json.dumps(within)}).innerText.includes({json.dumps(text)})")

    def visit(self, url: str) -> None:
        self.call("Page.navigate", url=url)

    def reload(self) -> None:
        self.value("window.former = true")
        self.call("Page.reload")
        self.wait("!window.former")

    def press(self, *keys: str) -> None:
        for key in keys:
            text = key if len(key) == 1 else "\r" if key == "Enter" else ""
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def write(self, text: str) -> None:
        self.call("Input.insertText", text=text)

    def tab_to(self, selector: str) -> None:
        for _ in range(200):
            if self.value(f"document.activeElement.matches({json.dumps(selector)})"):
                return
            self.press("Tab")
        raise AssertionError(f"the Tab key does not reach {selector}")

    def click(self, selector: str) -> None:
        """With the pointer, in the middle of the element."""
        self.wait(f"$({json.dumps(selector)})")
        self.value(f"$({json.dumps(selector)}).scrollIntoView({{block: 'center'}})")
        box = self.value(f"$({json.dumps(selector)}).getBoundingClientRect().toJSON()")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1,
                      x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2)

    def resize(self, width: int, height: int) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def prefer(self, scheme: str) -> None:
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])

    def photograph(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

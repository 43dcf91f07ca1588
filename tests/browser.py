"""Drives a headless Chromium through WebDriver."""

import base64
import json
import re
import subprocess
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from tests import harness

ENTER = "\ue007"
ELEMENT_KEY = "element-6066-11e4-a52e-4f735466cecf"

# Everything here is on loopback, whatever proxy the machine has.
open_url = urllib.request.build_opener(urllib.request.ProxyHandler({})).open

T = TypeVar("T")


def wait_for(condition: Callable[[], T]) -> T:
    deadline = time.monotonic() + harness.TIMEOUT_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the awaited condition never held")
        time.sleep(0.05)
    return result


class Browser:
    def __init__(self, home: Path) -> None:
        self.driver = subprocess.Popen(
            ["chromedriver", "--port=0"],
            env={"HOME": str(home), "PATH": "/usr/bin:/bin"},
            stdout=subprocess.PIPE,
            text=True,
        )
        ports = (re.search(r"successfully on port (\d+)", line) for line in self.driver.stdout)
        self.address = f"http://127.0.0.1:{next(filter(None, ports))[1]}/session"
        threading.Thread(target=self.driver.stdout.read, daemon=True).start()
        arguments = [
            "--headless",
            # Chromium's sandbox does not start as root, which is how containers run tests.
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--disable-gpu",
            "--hide-scrollbars",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={home / 'profile'}",
        ]
        wanted = {
            "goog:chromeOptions": {"args": arguments},
            "goog:loggingPrefs": {"browser": "ALL"},
        }
        self.address += "/" + self.call("", capabilities={"alwaysMatch": wanted})["sessionId"]
        self.resize(1280, 900)

    def close(self) -> None:
        try:
            self.call("", method="DELETE")
        finally:
            self.driver.terminate()
            self.driver.wait()

    def call(self, path: str, method: str = "POST", **body: object) -> Any:  # noqa: ANN401
        data = json.dumps(body).encode() if method == "POST" else None
        request = urllib.request.Request(self.address + path, data, method=method)
        try:
            with open_url(request, timeout=harness.TIMEOUT_SECONDS) as answer:
                return json.load(answer)["value"]
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{path} {body}: {json.load(error)['value']['message']}") from None

    def evaluate(self, expression: str, *arguments: object) -> Any:  # noqa: ANN401
        return self.call("/execute/sync", script=f"return {expression}", args=arguments)

    def devtools(self, command: str, **parameters: object) -> Any:  # noqa: ANN401
        return self.call("/goog/cdp/execute", cmd=command, params=parameters)

    def resize(self, width: int, height: int) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **size)

    def visit(self, url: str) -> None:
        self.call("/url", url=url)

    @property
    def url(self) -> str:
        return self.call("/url", method="GET")

    def texts(self, selector: str) -> list[str]:
        every = "[...document.querySelectorAll(arguments[0])]"
        return self.evaluate(f"{every}.map(each => each.innerText)", selector)

    def element(self, selector: str) -> str:
        return (
            "/element/" + self.call("/element", using="css selector", value=selector)[ELEMENT_KEY]
        )

    def click(self, selector: str) -> None:
        self.call(self.element(selector) + "/click")

    def type(self, selector: str, text: str) -> None:
        self.call(self.element(selector) + "/value", text=text)

    def press(self, keys: str) -> None:
        strokes = [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")]
        self.call("/actions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def leave_by(self, action: Callable[[], None]) -> None:
        """Does something that leads to another page, and waits for that to load."""
        self.evaluate("window.left = true")
        action()
        wait_for(lambda: self.evaluate("!window.left && document.readyState == 'complete'"))

    def follow(self, selector: str) -> None:
        self.leave_by(lambda: self.click(selector))

    def errors(self) -> list[str]:
        """What the console has shown since the last call: failed loads, scripts and policies."""
        entries = self.call("/se/log", type="browser")
        return [entry["message"] for entry in entries if entry["level"] == "SEVERE"]

    def screenshot(self, file: Path) -> None:
        size = self.devtools("Page.getLayoutMetrics")["cssContentSize"]
        options = {"clip": size | {"scale": 1}, "captureBeyondViewport": True}
        file.write_bytes(
            base64.b64decode(self.devtools("Page.captureScreenshot", **options)["data"])
        )

"""Headless Chromium, driven over the WebDriver protocol."""

import base64
import json
import os
import re
import shutil
import subprocess
import urllib.request

from harness import PATIENCE, wait_until

TAB, ENTER = "\ue004", "\ue007"
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --no-proxy-server --window-size=1360,1000""".split()


class Browser:
    def __init__(self):
        self.driver = subprocess.Popen(
            ["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True
        )
        port = next(
            filter(
                None,
                (re.search(r"successfully on port (\d+)", line) for line in self.driver.stdout),
            )
        )[1]
        self.url = f"http://127.0.0.1:{port}/session"
        options = {
            "binary": shutil.which("chromium"),
            "args": [
                *FLAGS,
                "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                *(["--no-sandbox"] if os.geteuid() == 0 else []),
            ],
        }
        wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "ALL"}}
        self.url += "/" + self.send("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def close(self):
        urllib.request.urlopen(urllib.request.Request(self.url, method="DELETE")).close()
        self.driver.terminate()
        self.driver.communicate()

    def send(self, path, /, **body):
        with urllib.request.urlopen(self.url + path, json.dumps(body).encode(), PATIENCE) as reply:
            return json.load(reply)["value"]

    def devtools(self, command, **parameters):
        return self.send("/goog/cdp/execute", cmd=command, params=parameters)

    def open(self, url):
        self.send("/url", url=url)

    def evaluate(self, expression, *arguments):
        return self.send("/execute/sync", script=f"return {expression}", args=arguments)

    def texts(self, selector):
        return self.evaluate(
            "[...document.querySelectorAll(arguments[0])].map(e => e.innerText)", selector
        )

    def wait_for(self, selector, text):
        """Until a visible element has this text in it."""
        script = "[...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        wait_until(
            lambda: self.evaluate(
                f"{script}.some(e => e.innerText.includes(arguments[1]))", selector, text
            )
        )

    def find(self, selector):
        (reference,) = self.send("/element", using="css selector", value=selector).values()
        return f"/element/{reference}"

    def click(self, selector):
        self.send(self.find(selector) + "/click")

    def type(self, selector, text):
        self.send(self.find(selector) + "/value", text=text)

    def press(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.send("/actions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def use_scheme(self, scheme):
        self.devtools(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": scheme}],
        )

    def complaints(self):
        """Script errors and breaches of the Content-Security-Policy, since the last call."""
        return [
            entry["message"]
            for entry in self.send("/se/log", type="browser")
            if entry["source"] != "network"
        ]

    def screenshot(self):
        return base64.b64decode(self.devtools("Page.captureScreenshot")["data"])

"""Headless Chromium and Firefox, driven over the WebDriver protocol."""

import base64
import json
import os
import shutil
import socket
import subprocess
import urllib.error
import urllib.request

from harness import PATIENCE, ROOT, free_port, wait_until

BACKSPACE, TAB, ENTER = "\ue003", "\ue004", "\ue007"
WIDTH, HEIGHT = 1360, 1000
ELEMENT = "element-6066-11e4-a52e-4f735466cecf"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Browser:
    def __init__(self, driver, capabilities):
        port = free_port()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.driver = subprocess.Popen([*driver, f"--port={port}"], **quiet)
        wait_until(lambda: is_listening(port) or self.driver.poll() is not None)
        self.url = f"http://127.0.0.1:{port}/session"
        self.url += "/" + self.send("", capabilities={"alwaysMatch": capabilities})["sessionId"]
        self.resize(WIDTH, HEIGHT)

    def close(self):
        urllib.request.urlopen(urllib.request.Request(self.url, method="DELETE")).close()
        self.driver.terminate()
        self.driver.wait()

    def exchange(self, path, body):
        request = urllib.request.Request(
            self.url + path, body, {"Content-Type": "application/json"}
        )
        try:
            with urllib.request.urlopen(request, timeout=PATIENCE) as reply:
                return json.load(reply)["value"]
        except urllib.error.HTTPError as error:
            raise AssertionError(json.load(error)["value"]["message"]) from None

    def send(self, path, /, **body):
        return self.exchange(path, json.dumps(body).encode())

    def open(self, url):
        self.send("/url", url=url)

    def resize(self, width, height):
        self.send("/window/rect", width=width, height=height)

    def evaluate(self, expression, *arguments):
        return self.send("/execute/sync", script=f"return {expression}", args=arguments)

    def texts(self, selector):
        """Of the visible elements."""
        script = "[...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return self.evaluate(
            f"{script}.map(e => e.options ? e.textContent : e.innerText)", selector
        )

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def wait_for(self, selector, text):
        """Until a visible element has this text in it."""
        try:
            wait_until(lambda: any(text in shown for shown in self.texts(selector)))
        except AssertionError:
            raise AssertionError(f"{selector} lacks {text!r}: {self.texts(selector)}") from None

    def is_in_view(self, selector):
        """Whether its middle is in the window, with nothing over it."""
        script = """(e => { const {x, y, width, height} = e.getClientRects()[0];
            return e.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        })(document.querySelector(arguments[0]))"""
        return self.evaluate(script, selector)

    def find(self, selector, text=""):
        """The first visible element that has this text in it, once there is one."""
        script = """[...document.querySelectorAll(arguments[0])]
            .find(e => e.checkVisibility() && e.innerText.includes(arguments[1]))"""
        return wait_until(lambda: self.evaluate(script, selector, text))

    def click(self, selector, text=""):
        found = self.find(selector, text)
        self.evaluate("arguments[0].scrollIntoView({block: 'center'})", found)
        self.send(f"/element/{found[ELEMENT]}/click")

    def choose(self, menu, value):
        script = (
            "[...document.querySelector(arguments[0]).options].find(e => e.value === arguments[1])"
        )
        option = wait_until(lambda: self.evaluate(script, menu, value))
        self.send(f"/element/{option[ELEMENT]}/click")

    def type(self, selector, text):
        field = self.send("/element", using="css selector", value=selector)
        self.send(f"/element/{field[ELEMENT]}/value", text=text)

    def retype(self, selector, text):
        self.send(f"/element/{self.find(selector)[ELEMENT]}/clear")
        self.type(selector, text)

    def press(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.send("/actions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def use_mouse(self, *actions):
        self.send("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": actions}])

    def hold(self, selector, text=""):
        """Presses the mouse's button on an element, until `release`."""
        move = {"type": "pointerMove", "origin": self.find(selector, text), "x": 0, "y": 0}
        self.use_mouse(move, {"type": "pointerDown", "button": 0})

    def release(self):
        self.use_mouse({"type": "pointerUp", "button": 0})

    def screenshot(self):
        return base64.b64decode(self.exchange("/screenshot", None))


class Chromium(Browser):
    FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --no-proxy-server
    --disable-background-networking --disable-component-update --disable-sync"""

    def __init__(self):
        flags = [
            *self.FLAGS.split(),
            "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]
        options = {"binary": shutil.which("chromium"), "args": flags}
        wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "ALL"}}
        super().__init__(["chromedriver"], wanted)

    def devtools(self, command, **parameters):
        return self.send("/goog/cdp/execute", cmd=command, params=parameters)

    def resize(self, width, height):
        """A window cannot be as narrow as a phone."""
        size = {"width": width, "height": height, "deviceScaleFactor": 1}
        self.devtools("Emulation.setDeviceMetricsOverride", mobile=False, **size)

    def clipboard(self):
        permissions = ["clipboardReadWrite", "clipboardSanitizedWrite"]
        self.devtools("Browser.grantPermissions", permissions=permissions)
        return self.evaluate("navigator.clipboard.readText()")

    def complaints(self):
        """Script errors and breaches of the Content-Security-Policy, since the last call."""
        entries = self.send("/se/log", type="browser")
        return [entry["message"] for entry in entries if entry["source"] != "network"]


class Firefox(Browser):
    """Its driver has no log, so complaints are heard only once a page has loaded."""

    LISTEN = """["error", "unhandledrejection", "securitypolicyviolation"].forEach(type =>
        addEventListener(type, e => document.documentElement.dataset.complaint =
            `${type}: ${e.message ?? e.reason ?? e.violatedDirective}`))"""

    def __init__(self):
        driver = shutil.which("geckodriver") or ROOT / "build/geckodriver/bin/geckodriver"
        settings = {
            "network.dns.disabled": True,
            "network.proxy.type": 0,
            "dom.events.testing.asyncClipboard": True,
        }
        options = {"binary": shutil.which("firefox-esr"), "args": ["-headless"], "prefs": settings}
        super().__init__([driver, "--websocket-port=0"], {"moz:firefoxOptions": options})

    def open(self, url):
        super().open(url)
        self.evaluate(self.LISTEN)

    def clipboard(self):
        return self.evaluate("navigator.clipboard.readText()")

    def complaints(self):
        complaint = self.evaluate("document.documentElement.dataset.complaint")
        return [complaint] if complaint else []

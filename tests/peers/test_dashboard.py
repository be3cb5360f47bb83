"""The dashboard in a real browser."""

import json

from browser import ENTER, TAB, Browser
from harness import DATA, Case, wait_until

MARKUP = "<img src=x onerror=alert(1)>'\"&amp; +#?"


class Dashboard(Case):
    @classmethod
    def setUpClass(cls):
        cls.page = Browser()
        cls.addClassCleanup(cls.page.close)

    def show(self, *flags, path="/"):
        self.server = self.serve(*flags)
        self.page.open(self.server.url + path)

    def tearDown(self):
        self.page.open("about:blank")
        self.assertEqual(self.page.complaints(), [])

    def open_task(self, task):
        self.page.type("#search", task)
        wait_until(lambda: self.page.texts("#tasks a") == [task])
        self.page.click("#tasks a")
        self.page.wait_for("#task-id", task)

    def test_it_shows_why_a_poller_failed_and_never_polls(self):
        self.show()
        self.page.wait_for("#findings", "None")
        self.server.poll("retry-after", times=2)
        self.page.wait_for("#findings", "ignored-retry-after")
        self.page.wait_for("#requests tr:nth-child(2)", "503")
        self.page.click("#findings a")
        self.page.wait_for("#steps [aria-current]", "Handled")
        self.page.click("#steps button")
        self.page.wait_for("#step", "Retry-After")
        self.assertEqual(self.server.control("tasks/retry-after")["Polls"], 2)
        self.assertEqual(len(self.server.control("requests")["Requests"]), 2)

    def test_the_waterfall_headers_and_cookies(self):
        self.show()
        timed = [
            {"DownloadTimeSec": 1, "ResponseHeaders": {"Set-Cookie": "sid=7; HttpOnly"}},
            {"WaitTimeSec": 2, "DownloadTimeSec": 1},
        ]
        self.server.seed({"Id": "timed", "State": 0, "Attempts": timed})
        self.open_task("timed")
        widths = self.page.evaluate(
            "[...document.querySelectorAll('.track span')].map(e => e.style.width)"
        )
        self.assertEqual(widths, ["0%", "0%", "25%", "25%", "50%", "25%"])
        self.page.click("details summary")
        self.page.wait_for("details td", "7; Domain=wdsmock.test; Path=/; HttpOnly")

    def test_filtering_and_paging_through_a_hundred_thousand_tasks(self):
        lines = "".join(f'{{"Id": "t{n:05}", "State": {10 + n % 2}}}\n' for n in range(100_000))
        self.show("--no-builtins", "--fixtures", self.write("many.jsonl", lines))
        self.page.wait_for("#total", "100,000")
        self.assertEqual(len(self.page.texts("#tasks tr")), 25)
        for button, first in ("#next", "t00025"), ("#next", "t00050"), ("#previous", "t00025"):
            self.page.click(button)
            self.page.wait_for("#tasks tr:first-child", first)
        self.page.type("#state", "InProgress")
        self.page.type("#search", "t9999")
        wait_until(lambda: self.page.texts("#tasks a") == [f"t9999{n}" for n in "13579"])

    def test_tenants_the_clock_and_reset(self):
        self.show(path="/t/first")
        self.server.seed(
            {"Id": "a-task", "Steps": [{"State": 11, "Seconds": 25}, 12]}, tenant="second"
        )
        self.server.control("clock", {"Frozen": True}, "second")
        self.server.poll("a-task", "second")
        self.page.wait_for("#tenant", "second")
        self.assertEqual(self.page.evaluate("document.getElementById('tenant').value"), "first")
        self.page.click("option[value=second]")
        self.page.wait_for("#tasks tr:first-child", "InProgress")
        self.page.click("#advance")
        self.page.wait_for("#tasks tr:first-child", "Deleted")
        self.page.click("#frozen")
        wait_until(lambda: not self.server.control("clock", tenant="second")["Frozen"])
        self.page.click("#reset")
        self.page.send("/alert/accept")
        self.page.wait_for("#message", "base set")
        self.assertEqual(self.server.poll("a-task", "second"), [404])

    def test_loading_files_by_dropping_and_by_choosing(self):
        self.show("--no-builtins")
        self.page.wait_for("#tasks", "No task")
        drop = """((name, text) => { const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], name));
            document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
        })(...arguments)"""
        self.page.evaluate(drop, "bad.json", '{"Stat": 0}')
        self.page.wait_for("#message", "bad.json: line 1: $.Stat: unknown key")
        self.page.evaluate(drop, "my shop.har", (DATA / "login.har").read_text())
        self.page.wait_for("#tasks", "my shop-1")
        self.page.type("#files", str(DATA / "wire/full.xml"))
        self.page.wait_for("#tasks", "full")

    def test_users_text_stays_text_and_is_copied_faithfully(self):
        self.show()
        attempt = {"ReasonPhrase": MARKUP, "Url": MARKUP, "ResponseHeaders": {MARKUP: MARKUP}}
        self.server.seed({"Id": MARKUP, "Description": MARKUP, "State": 12, "Attempts": [attempt]})
        self.server.poll(MARKUP + "!")
        self.open_task(MARKUP)
        self.page.wait_for("#findings", MARKUP)
        self.assertEqual(self.page.texts("img"), [])
        self.assertIn(
            "default-src 'none'", self.server.get("/_mock/").headers["Content-Security-Policy"]
        )

        self.page.devtools(
            "Browser.grantPermissions",
            permissions=["clipboardReadWrite", "clipboardSanitizedWrite"],
        )
        self.page.click("#copy-curl")
        command = wait_until(lambda: self.page.evaluate("navigator.clipboard.readText()"))
        self.assertEqual(json.loads(self.call("sh", "-c", command).stdout)["State"], "Deleted")
        self.page.evaluate("delete Navigator.prototype.clipboard")  # as on a remote http:// page
        self.page.click("#copy-fixture")
        self.page.wait_for("#message", "selected")
        fixture = json.loads(self.page.evaluate("document.getElementById('copied').value"))
        self.assertEqual([fixture], self.export(self.write("copied.json", fixture)))
        self.assertEqual(fixture["Id"], MARKUP)

    def test_by_keyboard_with_an_admin_token(self):
        self.show("--admin-token", "sésame")
        self.page.wait_for("#token-form", "admin token")
        self.page.press("wrong" + ENTER)
        self.page.wait_for("#problem", "not been accepted")
        self.page.press("\ue003" * 5 + "sésame" + ENTER)
        self.page.wait_for("#tasks", "lifecycle")
        focused = "document.activeElement.textContent"
        wait_until(lambda: self.page.press(TAB) or self.page.evaluate(focused) == "lifecycle")
        self.server.poll("lifecycle")
        self.page.wait_for("#requests", "lifecycle")
        self.page.press(ENTER)  # the focus has survived the refresh
        wait_until(lambda: self.page.evaluate("document.activeElement.id") == "task-id")
        self.page.press(TAB * 5 + ENTER)
        self.page.wait_for("#step", "200 OK")

    def test_light_and_dark(self):
        self.show()
        colours = set()
        for scheme in "dark", "light":
            self.page.use_scheme(scheme)
            colours.add(self.page.evaluate("getComputedStyle(document.body).backgroundColor"))
        self.assertEqual(len(colours), 2)

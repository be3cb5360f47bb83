"""What the dashboard's tests share. Each set of them runs in Chromium and in Firefox."""

from browser import HEIGHT, WIDTH
from harness import Case, wait_until

DROP = """(files => { const dataTransfer = new DataTransfer();
    for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
    const event = new Event("drop", {bubbles: true});
    document.body.dispatchEvent(Object.assign(event, {dataTransfer}));
})(arguments[0])"""


class DashboardCase(Case):
    BROWSER = None

    @classmethod
    def setUpClass(cls):
        cls.page = cls.BROWSER()
        cls.addClassCleanup(cls.page.close)

    def show(self, *flags, path="/"):
        self.server = self.serve(*flags)
        self.page.open(self.server.url + path)

    def tearDown(self):
        complaints = self.page.complaints()
        self.page.open("about:blank")
        self.page.resize(WIDTH, HEIGHT)
        self.assertEqual(complaints, [])

    def wait_for_texts(self, selector, texts):
        try:
            wait_until(lambda: self.page.texts(selector) == texts)
        except AssertionError:
            self.assertEqual(self.page.texts(selector), texts)

    def wait_for_refresh(self, tenant=None):
        """Until the page shows something that happened after this call."""
        now = self.server.control("clock", {"AdvanceSec": 86400}, tenant)["Now"]
        self.page.wait_for("#clock", now[:10])

    def wait_for_a_read(self):
        """Until the page has read the tasks again, whether or not it then shows them."""
        since = self.page.evaluate("performance.clearResourceTimings() ?? performance.now()")
        script = """performance.getEntriesByType("resource").some(e => e.name.includes("/tasks?") &&
            e.startTime > arguments[0] && performance.now() > e.responseEnd + 200)"""
        wait_until(lambda: self.page.evaluate(script, since))

    def open_task(self, task):
        self.page.retype("#search", task)
        self.wait_for_texts("#tasks a", [task])
        self.page.click("#tasks a")
        self.page.wait_for("#task-id", task)

    def drop(self, files):
        self.page.evaluate(DROP, list(files.items()))

    def reset_tenant(self):
        self.page.click("#reset")
        self.page.send("/alert/accept")
        self.page.wait_for("#message", "was reset")

    def colour(self, selector, text):
        return self.page.evaluate(
            "getComputedStyle(arguments[0]).color", self.page.find(selector, text)
        )

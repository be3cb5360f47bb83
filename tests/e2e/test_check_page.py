"""check-server --start checks crawl and scrape, and judges an error by the task's status."""

import re

from fake_server import fake_server, reply
from harness import STATES, WDSCLIENT, Case

URL = "https://h.test/"
CALLS = ["crawl", "scrape", "scrape-multiple"]
MODES = [["--api", api, *form] for api in ("v1", "v2", "v3") for form in ([], ["--xml"])]


def handled(code):
    result = {"Method": "GET", "Url": URL, "IsSuccess": code == 200, "HttpStatusCode": code}
    return reply({"State": "Handled", "Result": result})


def state(name):
    return reply({"State": name})


def results(*names, values=()):
    return reply([{"Name": name, "Values": values} for name in names])


def accepted(location):
    return reply("", 202, Location=location)


TASKS = reply([{"Id": "t", "Url": URL}])
SOUND = {
    "ready": reply("ok"),
    "start": TASKS,
    "status": handled(200),
    "crawl": TASKS,
    "scrape": reply(["A title"]),
    "scrape-multiple": results("Title", "Links", "Missing"),
}
SOUND_V3 = SOUND | {"start": reply(["t"]), "scrape": results("Data")}
SOUND_XML = SOUND | {
    "start": reply(
        f"<ArrayOfDownloadTask><DownloadTask><Id>t</Id><Url>{URL}</Url></DownloadTask>"
        "</ArrayOfDownloadTask>"
    ),
    "status": reply("<DownloadTaskStatus><State>Handled</State></DownloadTaskStatus>"),
    "crawl": reply("<ArrayOfDownloadTask />"),
    "scrape": reply("<ArrayOfString><string /></ArrayOfString>"),
    "scrape-multiple": reply("The page is not text.", 422),
}

# The flags, the sound replies, and for each broken one: its call, itself, and what must be said.
BROKEN = [
    (
        ["--api", "v1"],
        SOUND,
        [
            ("crawl", reply("Not yet.", 501), "HTTP 501"),
            ("crawl", reply([{"Id": "c"}]), "$[0].Url: is required"),
            ("crawl", reply([{"Id": "", "Url": URL}]), "$[0].Id: must not be empty"),
            ("crawl", reply([{"Id": "c", "Url": "/cart"}]), "$[0].Url: expected an absolute URL"),
            ("crawl", reply("", 204), "HTTP 204"),
            ("crawl", accepted("/scrape"), "makes the vendor's v1 and v2 clients hang"),
            ("crawl", reply("", 308, Location="/start"), "answered 303 or 308"),
            ("crawl", None, "Empty reply"),
            ("scrape", reply([None]), "$[0]: expected"),
            ("scrape", results("Data"), "$[0]: expected"),
            ("scrape", reply("", 422), "must be text, and not empty"),
            ("scrape", reply({}, 422, Content_Type="application/json"), "must be text"),
            ("scrape-multiple", results("Title", "Links"), "1 result named Missing, got 0"),
            ("scrape-multiple", results("Title", "Title"), "1 result named Title, got 2"),
            ("scrape-multiple", results("Title", values=None), "$[0].Values: is required"),
            ("scrape-multiple", results("Title", "Links", "Missing", values=["x"]), "has values"),
        ],
    ),
    (
        ["--api", "v3"],
        SOUND_V3,
        [
            ("crawl", reply(["c"]), "$[0]: expected an object"),
            ("crawl", reply("", 202), "no Location"),
            ("scrape", reply(["A title"]), "$[0]: expected an object"),
            ("scrape", results("data"), "1 result named Data, got 0"),
        ],
    ),
    (
        ["--api", "v2", "--xml"],
        SOUND_XML,
        [
            ("crawl", TASKS, "not XML"),
            ("crawl", reply("<ArrayOfString />"), "expected <ArrayOfDownloadTask>"),
            ("crawl", accepted("/scrape"), "makes the vendor's v1 and v2 clients hang"),
            ("scrape", reply("<ArrayOfString><string> </string></ArrayOfString>"), "white space"),
            ("scrape", reply("<ArrayOfString><string>a\rb</string></ArrayOfString>"), "raw CR"),
        ],
    ),
]

# A status, and the error codes that it explains on v1.
EXPLAINS = [
    (handled(200), {422}),
    (handled(500), {403}),
    (state("Handled"), {403, 422}),
    (state("AccessDeniedForRobots"), {403}),
    (state("AllRequestGatesExhausted"), {403}),
    (state("Deleted"), {404}),
    (state("InProgress"), {422}),
]


def call_of(request):
    last = request.path.split("/")[-1]
    if last in ("info", "download-status"):
        return "status"
    return "scrape-multiple" if b"Missing" in request.body else last


def failed_checks(done):
    return re.findall(r"(?m)^FAIL (\S+)", done.stdout)


class OtherServers(Case):
    def check(self, replies, *flags, code):
        """A reply that is a list is given item by item, and its last item for ever."""

        def reply_to(request):
            found = replies[call_of(request)]
            if not isinstance(found, list):
                return found
            return found.pop(0) if found[1:] else found[0]

        server = fake_server(self, reply_to)
        return self.client("check-server", server.wds, "--start", URL, *flags, code=code)

    def test_sound_replies_pass(self):
        for flags, sound, _ in BROKEN:
            self.assertIn("6 passed", self.check(sound, *flags, code=0).stdout)

    def test_each_broken_reply_fails_its_own_check(self):
        for flags, sound, table in BROKEN:
            for call, broken, message in table:
                with self.subTest(message=message):
                    done = self.check(sound | {call: broken}, *flags, code=1)
                    self.assertEqual(failed_checks(done), [call])
                    self.assertIn(message, done.stdout)

    def test_an_error_passes_only_if_the_status_explains_it(self):
        for status, lawful in EXPLAINS:
            for code in 400, 403, 404, 422, 500:
                with self.subTest(status=status, code=code):
                    replies = SOUND | {"status": status, "crawl": reply("No.", code)}
                    done = self.check(replies, "--api", "v1", code=int(code not in lawful))
                    self.assertEqual("does not explain" in done.stdout, code not in lawful)

    def test_where_202_is_allowed_an_unfinished_task_explains_no_error(self):
        replies = {"status": state("InProgress"), "crawl": reply("Not yet.", 422)}
        self.check(SOUND | replies, "--api", "v2", code=1)
        self.check(SOUND_V3 | replies, "--api", "v3", code=1)

    def test_an_error_is_judged_by_the_status_that_follows_it(self):
        replies = {"status": [state("Created"), handled(500)], "crawl": reply("No.", 422)}
        self.check(SOUND | replies, "--api", "v1", code=1)

    def test_202_for_ever_passes_only_while_the_task_is_unfinished(self):
        endless = SOUND_V3 | {"crawl": reply("", 202, Location="/crawl", Retry_After="3600")}
        self.assertEqual(failed_checks(self.check(endless, code=1)), ["crawl"])
        done = self.check(endless | {"status": state("InProgress")}, code=0)
        self.assert_has(done.stdout, "a task that is InProgress", "scrape is not tried")

    def test_a_failure_that_does_not_stay_is_shown_and_forgiven(self):
        done = self.check(SOUND_V3 | {"crawl": [reply("Busy.", 503), TASKS]}, code=0)
        self.assertIn("an earlier try failed: HTTP 503", done.stdout)

    def test_a_server_that_a_crawl_brings_down_fails(self):
        down = {call: [SOUND_V3[call], None] for call in ("ready", "status")}
        down |= dict.fromkeys(CALLS)
        self.assertEqual(failed_checks(self.check(SOUND_V3 | down, code=1)), CALLS)


class OurServer(Case):
    def check(self, server, url, *flags):
        return self.client("check-server", server.wds, "--start", url, *flags).stdout

    def test_a_page_is_checked_in_full(self):
        for server in self.serve(), self.serve("--json-case", "pascal"):
            for mode in MODES:
                printed = self.check(server, "https://shop.wdsmock.test/", *mode)
                self.assertIn("6 passed", printed)
                self.assertNotIn("     ", printed)

    def test_every_ending_passes(self):
        server = self.serve()
        server.seed({"Id": "failed", "State": "Handled", "Attempts": [500]})
        finished = [task for task in STATES if task not in ("created", "in-progress")]
        for task in *finished, "failed", "lifecycle", "ends-deleted":
            for mode in MODES:
                with self.subTest(task=task, mode=mode):
                    printed = self.check(server, f"https://wdsmock.test/{task}", *mode)
                    self.assert_has(
                        printed,
                        "6 passed",
                        "the server gave no page, as expected for a task that is",
                    )

    def test_a_task_that_never_finishes_passes(self):
        server = self.serve()
        for mode in ["--api", "v1"], ["--api", "v2", "--xml"], ["--api", "v3", "--timeout", "3"]:
            printed = self.check(server, "https://wdsmock.test/in-progress", *mode)
            self.assertIn("a task that is InProgress", printed)

    def test_a_scripted_failure_after_the_first_poll_passes(self):
        status = '{"State": "Handled"}'
        failures = [
            {"Http": 503, "Headers": {"Retry-After": "0"}},
            {"Http": 404},
            {"Http": 200, "Body": "<html>"},
            {"Http": 200, "Body": status},
            {"Drop": "reset"},
            {"State": "Handled", "CutAfterBytes": 1},
        ]
        end = {"State": "Handled", "Attempts": [200]}
        server = self.serve()
        for failure in failures:
            flapping = [failure, "InProgress"] * 4
            for rest in [failure], [failure, end], [failure | {"Polls": 5}, end], [*flapping, end]:
                server.seed({"Id": "t", "Steps": ["Created", *rest]})
                for api in "v1", "v3":
                    with self.subTest(steps=rest, api=api):
                        self.check(server, "https://wdsmock.test/t", "--api", api)

    def test_it_gives_no_finding(self):
        for task in "handled", "deleted", "access-denied-for-robots":
            script = f'"$0" check-server "$WDS_SERVER" --start https://wdsmock.test/{task}'
            self.mock("run", "--strict", "--", "sh", "-c", script, WDSCLIENT)

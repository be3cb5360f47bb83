"""Each request to the mocked service is one operation, and leaves one event."""

import contextlib
import http.client
import sqlite3

from harness import Case, raw_request, status_path, wait_until

PAGE = {"Id": "page", "Url": "https://a.test/", "State": "Handled", "Content": "<a href=b>x</a>"}
SCRAPE = "/api/v2/tasks/page/scrape?selector=css:a"
NAMED = [{"Name": "a", "Selector": "css:a"}, {"Name": "b", "Selector": "xpath://b"}]


class Operating(Case):
    def setUp(self):
        super().setUp()
        self.server = self.serve()
        self.server.seed(PAGE)

    def events(self, *keys):
        requests = self.server.control("requests")["Requests"]
        return [tuple(request[key] for key in keys) for request in requests]

    def rules(self):
        return list(self.server.control("report")["Counts"])


class Events(Operating):
    def test_an_event_has_its_operation_url_and_selectors(self):
        self.server.get("/ready")
        self.server.get("/health")
        self.server.start("https://b.test/")
        self.server.start("https://b.test/", "https://c.test/", job="two")
        self.server.poll("page")
        self.server.crawl("page", "css:a")
        self.server.request("POST", "/api/v3/tasks/page/scrape", NAMED)
        self.server.request("POST", "/api/v3/tasks/page/scrape", "{")
        self.server.poll("example-crawler.0")
        self.server.get("/smoothcrawler/node/example-crawler/task")
        item = self.server.control("tasks/example-crawler.0")["Fixture"]["Url"]
        expected = [
            ("ready", None, None, "200"),
            ("start", "https://b.test/", None, "200"),
            ("start", "https://b.test/", None, "200"),
            ("status", PAGE["Url"], None, "200 Handled"),
            ("crawl", PAGE["Url"], "css:a", "200 Handled"),
            ("scrape", PAGE["Url"], "css:a\nxpath://b", "200 Handled"),
            ("scrape", PAGE["Url"], None, "400"),
            ("status", item, None, "200 Created"),
            (None, None, None, "200"),
        ]
        self.assertEqual(self.events("Operation", "Url", "Selectors", "Reply"), expected)

    def test_a_poll_whose_step_cannot_be_read_is_journalled_as_it_ended(self):
        db = self.folder / "f.db"
        self.server = self.serve("--db", db)
        self.server.seed(PAGE)
        with contextlib.closing(sqlite3.connect(db)) as other:
            other.executescript("DROP TABLE packed_steps; DROP TABLE steps")
        reply = self.server.get(status_path("page"))
        self.assertGreaterEqual(reply.code, 500)
        self.assertEqual(
            self.events("Reply", "TraceId"), [(str(reply.code), reply.headers["X-Trace-Id"])]
        )

    def test_errors_that_are_not_the_clients_fault_give_no_warning(self):
        converting = [{"Name": "a", "Selector": "css:a", "Convert": "md"}]
        self.server.request("POST", "/api/v3/tasks/page/scrape", converting)
        self.server.get(status_path("page"), {"X-Large": "x" * 23_500})
        self.server.seed({"Id": "stays", "State": "Created"}, {"Id": "denied", "State": 1})
        for task in "stays", "denied", "deleted":
            self.server.ask("scrape", task, "css:a")
        self.assertEqual([code for (code,) in self.events("Code")], [501, 431, 422, 403, 404])
        self.assertEqual(self.rules(), [])

    def test_head_moves_and_notes_nothing(self):
        self.server.seed({"Route": "crawl", "Steps": ["Pass", {"Http": 503}]})
        self.server.seed(PAGE | {"Content": "<a href=b></a><a href=mailto:c></a>"})
        for selector in "css:a", "css:b":
            reply = self.server.request("HEAD", f"/api/v1/tasks/page/crawl?selector={selector}")
            self.assertEqual(reply.code, 200)
        self.assertEqual(self.server.control("tasks?q=a.test/b")["Total"], 0)
        self.assertEqual(self.rules(), [])

    def test_a_start_that_fails_leaves_no_warning_of_its_work(self):
        self.server.start("https://a.test/")
        config = {"StartUrls": ["https://a.test/", ""], "Restart": {"RestartMode": 1}, "Typo": 1}
        self.assertEqual(self.server.request("POST", "/api/v3/jobs/job/start", config).code, 400)
        self.assertEqual(self.rules(), ["never-polled", "bad-request"])

    def test_a_client_that_leaves_after_a_reset_does_not_excuse_the_next(self):
        slow = {"Http": 503, "Headers": {"Retry-After": "60"}}
        self.server.control("tasks?scope=base", {"Id": "t", "Steps": [slow | {"DelayMs": 1}, slow]})
        self.server.seed({"Route": "status", "Steps": [{"Pass": True, "DelayMs": 60_000}]})
        before = self.server.descriptors()
        with self.server.socket(raw_request("GET", status_path("t"))):
            wait_until(lambda: self.events("Code"))
            self.server.control("reset", {})
            self.server.poll("t")
        wait_until(lambda: self.server.descriptors() <= before)
        self.server.poll("t")
        self.assertEqual(self.rules(), ["ignored-retry-after"])


class RouteSteps(Operating):
    def script(self, route, *steps):
        self.server.seed({"Route": route, "Steps": steps})

    def test_a_request_takes_one_step_however_often_it_is_tried(self):
        self.script("status", "Pass", {"Http": 503}, "Pass")
        self.assertEqual(
            self.server.poll("example-crawler.0", times=3), ["Created", 503, "Created"]
        )
        self.script("scrape", "Pass", {"Http": 503})
        timed = [{"State": "InProgress", "Seconds": 0.06}, {"State": "Handled", "Content": "<a>x"}]
        self.server.seed({"Id": "timed", "Steps": timed})
        self.assertEqual(self.server.scrape("timed", "css:a"), ["x"])

    def test_a_step_comes_before_any_error_of_the_request(self):
        self.script("scrape", {"Http": 503}, {"Http": 502, "Pass": True, "Polls": 2}, "Pass")
        bad, unknown = "/api/v2/tasks/page/scrape", SCRAPE.replace("page", "nope")
        codes = [self.server.get(path).code for path in (bad, bad, unknown)]
        self.assertEqual((codes, self.rules()), ([503, 502, 502], ["unknown-task"]))
        self.assertEqual(self.server.get(bad).code, 400)
        self.assertEqual(self.events("RouteStep"), [(0,), (1,), (1,), (2,)])

    def test_a_cut_counts_only_if_it_shortens_the_body(self):
        length = len(self.server.get(SCRAPE).body)
        cuts = [{"Pass": True, "CutAfterBytes": size} for size in (length, length - 1, 0)]
        self.script("scrape", *cuts)
        self.assertEqual(self.server.get(SCRAPE).json, ["x"])
        for size in length - 1, 0:
            with self.assertRaises(http.client.IncompleteRead) as cut:
                self.server.get(SCRAPE)
            self.assertEqual(len(cut.exception.partial), size)
        replies = ["200 Handled"] * 2 + ["200 Handled, cut short"] * 2
        self.assertEqual([reply for (reply,) in self.events("Reply")], replies)

    def test_a_replaced_reply_has_nothing_of_the_tasks(self):
        step = {"Drop": "reset", "DelayMs": 60_000}
        self.server.seed({"Id": "t", "Steps": [step, {"State": 0, "CutAfterBytes": 1}]})
        self.script("status", {"Http": 500, "Body": "whole", "Pass": True})
        self.assertEqual([self.server.get(status_path("t")).text for _ in "ab"], ["whole"] * 2)
        self.assertEqual(self.events("Step", "Reply"), [(0, "500"), (1, "500")])

    def test_a_202_says_where_to_ask_again_if_a_get_can(self):
        self.script("scrape", {"Http": 202})
        self.assertEqual(self.server.get(SCRAPE).headers["Location"], self.server.url + SCRAPE)
        post = "POST", "/api/v3/tasks/page/scrape", NAMED
        self.assertNotIn("Location", self.server.request(*post).headers)
        self.script("scrape", "Pass")
        self.server.seed({"Id": "page", "Http": 202})
        self.assertIn("Selector=css%3Aa", self.server.request(*post).headers["Location"])

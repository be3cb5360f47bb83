"""Each warning, for a client that earns it and for ones that do not."""

import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

from harness import WDSCLIENT, Case, raw_request, read_reply, status_path, wait_until

START = "/api/v3/jobs/job/start"
URL = "https://wdsmock.test/t"
CONFIG = {"StartUrls": [URL]}
LOGIN = {"Authorization": "Basic YTpi"}
SLOW = {"Id": "t", "Steps": [{"State": "InProgress", "Polls": 1000}, "Handled"]}
BUSY = {"Http": 503, "Headers": {"Retry-After": "30"}}


class ReportCase(Case):
    flags = ()

    def setUp(self):
        super().setUp()
        self.server = self.serve(*self.flags)

    def report(self, kind="Warnings"):
        return self.server.control("report")[kind]

    def rules(self, kind="Warnings"):
        return [item["Rule"] for item in self.report(kind)]

    def poll_hotly(self, task):
        """Sends 50 polls at once, so that no slow machine can spread them out."""
        self.server.pipeline([raw_request("GET", status_path(task))] * 50)

    def try_to_start(self):
        with self.server.socket(raw_request("POST", START, CONFIG)) as connection:
            connection.recv(1000)


class HotLoop(ReportCase):
    def test_of_an_unfinished_task_even_by_a_frozen_clock(self):
        self.server.control("clock", {"Frozen": True})
        self.poll_hotly("handled")
        self.server.poll("created", times=20)
        self.assertEqual(self.rules(), [])
        self.poll_hotly("in-progress")
        self.assertEqual(
            [(w["Rule"], w["Task"]) for w in self.report()], [("hot-loop", "in-progress")]
        )

    def test_against_a_route_that_fails(self):
        self.server.seed({"Route": "status", "Http": 503})
        self.poll_hotly("handled")
        self.assertEqual(self.rules(), ["hot-loop"])

    def test_against_a_start_that_fails(self):
        self.server.seed({"Route": "start", "Http": 503})
        self.server.pipeline([raw_request("POST", START, CONFIG)] * 50)
        self.assertEqual(self.rules(), ["hot-loop"])

    def test_a_client_whose_sleep_moves_the_clock_is_spared(self):
        for _ in range(50):
            self.server.poll("in-progress")
            self.server.control("clock", {"AdvanceSec": 0.1})
        self.assertEqual(self.rules(), [])


class Jobs(ReportCase):
    def test_never_polled_until_any_task_is_asked_about(self):
        for ask in self.server.poll, lambda task: self.server.ask("scrape", task, "*"):
            _, second = self.server.start("https://a.test/1", "https://a.test/2?token=SECRET")
            (warning,) = self.report()
            self.assert_has(warning["Message"], "so far", '(job "job", https://a.test/1)')
            ask(second)
            self.assertEqual(self.rules(), [])
            self.assertNotIn("SECRET", json.dumps(self.report("Findings")))
            self.server.control("reset", {})

    def test_a_poll_that_a_route_failed_has_asked(self):
        self.server.seed({"Route": "status", "Http": 503})
        self.server.poll(*self.server.start("https://a.test/"))
        self.assertEqual(self.rules(), [])

    def test_restarted_job(self):
        scratch = {"Restart": {"RestartMode": "FromScratch"}}
        for steps, again, url, expected in [
            ([{"Http": 503}, "Handled"], scratch, URL, 1),
            ([{"Http": 503}, "Handled"], {}, URL, 0),
            (["Created", "Handled"], scratch, "https://other.test/", 1),
            (["Created", "Handled"], {}, "https://other.test/", 0),
            (["Created", "Handled"], {"Restart": {"RestartMode": "Continue"}}, URL, 0),
            (["Deleted"], scratch, URL, 0),
            ([{"Http": 404}], scratch, URL, 0),
        ]:
            self.server.control("reset", {})
            self.server.seed({"Id": "t", "Steps": steps})
            self.server.poll(*self.server.start(URL))
            self.server.start_with(again, url)
            self.assertEqual(self.rules().count("restarted-job"), expected, (steps, again))

    def test_continued_job(self):
        task = {"Id": "t", "Steps": ["Created", "Handled"]}
        for fixture, polls, again, expected in [
            (task, 2, {}, 1),
            (task, 2, {"Restart": {}}, 1),
            (task, 1, {}, 0),
            ({"Id": "t", "State": "Handled"}, 0, {}, 0),
            (task, 2, {"Restart": {"RestartMode": "Continue"}}, 0),
            (task, 2, {"Restart": {"RestartMode": "FromScratch"}}, 0),
            (task | {"Expect": {"Allow": ["continued-job"]}}, 2, {}, 0),
        ]:
            self.server.control("reset", {})
            self.server.seed(fixture)
            self.server.poll(*self.server.start(URL), times=polls)
            self.server.start_with(again, URL)
            self.assertEqual(self.rules().count("continued-job"), expected, (fixture, polls, again))

    def test_continued_job_after_a_restart_of_the_server(self):
        for expected in 0, 1:
            self.server = self.serve("--db", self.folder / "f.db")
            self.server.start("https://a.test/")
            self.assertEqual(self.rules().count("continued-job"), expected)
            self.server.stop()

    def test_a_task_that_is_given_again_may_be_polled_again(self):
        settings = {"Restart": {"RestartMode": "Continue"}}
        for polls in 3, *[1] * 5:
            (home,) = self.server.start_with(settings, "https://shop.wdsmock.test/")
            self.server.poll(home, times=polls)
            for link in self.server.crawl(home, "css: .categories a").values():
                self.server.poll(link, times=polls)
        self.assertEqual(self.rules("Findings"), [])
        self.server.poll(link, times=4)
        self.assertEqual(self.rules("Findings"), ["polled-after-terminal"])

    def test_a_client_that_retries_a_lost_start_is_spared(self):
        losses = [{"Drop": "reset"}, {"Drop": "close"}, {"Http": 502}, {"CutAfterBytes": 2}]
        steps = [loss | {"Pass": True} for loss in losses]
        self.server.seed(
            {"Id": "t", "Steps": [10, 0]}, {"Route": "start", "Steps": [*steps, "Pass"]}
        )
        for _ in losses:
            with contextlib.suppress(ConnectionResetError):
                self.try_to_start()
            self.assertEqual(self.rules(), [])
        self.server.poll(*self.server.start(URL), times=2)
        self.assertEqual(self.server.control("report")["Counts"], {})

    def test_a_client_that_timed_out_of_a_start_is_spared(self):
        late = {"Pass": True, "DelayMs": 3_600_000}
        self.server.seed(SLOW, {"Route": "start", "Steps": [late, "Pass"]})
        with self.server.socket(raw_request("POST", START, CONFIG)):
            wait_until(lambda: self.server.control("requests")["Requests"])
        self.server.poll(*self.server.start(URL))
        self.assertEqual(self.rules(), [])


class RetryAfter(ReportCase):
    def test_restarting_the_job_hides_nothing(self):
        self.server.seed({"Id": "t", "Steps": [BUSY, "Handled"]})
        for _ in range(10):
            self.server.poll(*self.server.start_anew(URL))
        finding = next(f for f in self.report("Findings") if f["Rule"] == "ignored-retry-after")
        self.assert_has(finding["Message"], "9 of the task's polls", f'(job "job", {URL})')
        self.assertIn("(9 times)", self.report()[0]["Message"])

    def test_a_source_that_is_seeded_anew_starts_afresh(self):
        for _ in range(2):
            self.server.seed({"Id": "t"} | BUSY)
            self.server.poll(*self.server.start_anew(URL))
        self.assertEqual(self.rules("Findings"), [])

    def test_a_routes_binds_only_the_request_that_got_it(self):
        self.server.seed(SLOW, {"Route": "start", "Steps": [BUSY | {"Polls": 3}, "Pass"]})
        self.try_to_start()
        self.server.request("POST", START, {"StartUrls": ["https://other.test/"]})
        self.server.control("clock", {"AdvanceSec": 30})
        self.try_to_start()
        self.assertEqual(self.rules("Findings"), [])
        self.try_to_start()
        self.assertEqual(self.rules("Findings"), ["ignored-retry-after"])

    def test_a_reply_that_a_route_lost_binds_nobody(self):
        lost = {"Route": "status", "Steps": [{"Http": 502, "Pass": True}, "Pass"]}
        self.server.seed({"Id": "t", "Steps": [BUSY, "Handled"]}, lost)
        self.assertEqual(self.server.poll("t", times=2), [502, "Handled"])
        self.assertEqual(self.rules("Findings"), [])

    def test_nor_does_one_whose_client_had_left(self):
        self.server.seed({"Id": "t", "Steps": [BUSY | {"DelayMs": 60_000}, "Handled"]})
        self.server.socket(raw_request("GET", status_path("t"))).close()
        wait_until(lambda: "had disconnected" in self.server.get("/_mock/requests").text)
        self.server.control("clock", {"AdvanceSec": 61})
        self.assertEqual(self.server.poll("t") + self.rules("Findings"), ["Handled"])


class Refusals(ReportCase):
    def test_retried_permanent_error(self):
        for code, expected in {400: 1, 401: 1, 403: 1, 404: 1, 410: 1, 409: 0, 500: 0}.items():
            self.server.control("reset", {})
            self.server.seed({"Id": "t", "Http": code})
            self.server.poll("t", times=4)
            self.assertEqual(self.rules(), [])
            self.server.get(status_path("t") + "?nocache=1")
            self.assertEqual(self.rules(), ["retried-permanent-error"] * expected, code)

    def test_it_outlasts_a_late_success_and_covers_unknown_tasks(self):
        self.server.seed({"Id": "t", "Steps": [{"Http": 404, "Polls": 4}, "Handled"]})
        self.server.poll("t", times=6)
        self.server.poll("nope", times=5)
        self.assertEqual([warning["Task"] for warning in self.report()], ["t", "nope"])

    def test_other_requests_and_later_tests_are_not_repeats(self):
        for n in range(10):
            self.server.ask("scrape", "access-denied-for-robots", f"css: p{n}")
        for _ in range(10):
            self.server.seed({"Id": "t", "Http": 404})
            self.server.poll("t")
        self.assertEqual(self.rules(), [])

    def test_bad_request(self):
        self.server.request("POST", START, {"StartUrls": URL})
        self.server.request("POST", START, b"x", {"Content-Encoding": "br"})
        self.server.request("POST", START, {"StartUrls": [URL] * 10_001})
        self.server.request("POST", "/_mock/tasks", "{")
        self.assertEqual(self.rules(), ["bad-request"] * 3)
        self.assert_has(
            self.report()[0]["Message"], f"POST {START} got 400: $.StartUrls: expected an array"
        )


class Credentials(ReportCase):
    flags = "--auth", "a:b"

    def test_none_and_wrong_ones(self):
        self.server.poll("created")
        self.server.get(status_path("handled"), {"Authorization": "Basic eDp5"})
        self.server.get(status_path("handled"), LOGIN)
        messages = {warning["Task"]: warning["Message"] for warning in self.report()}
        self.assertEqual(self.rules(), ["bad-request"] * 2)
        self.assertIn("no credentials", messages["created"])
        self.assertIn("is wrong", messages["handled"])

    def test_a_tenant_that_was_only_refused_has_its_report_but_is_not_live(self):
        for n in range(1002):
            self.server.poll("handled", f"t{n}")
        self.server.get(status_path("created", "t2"), LOGIN)
        self.assertEqual(self.server.control("tenants")["Tenants"], ["t2"])
        reports = [self.server.control("report", tenant=f"t{n}") for n in range(4)]
        self.assertEqual([len(report["Warnings"]) for report in reports], [0, 0, 1, 1])

    def test_a_client_that_waits_for_the_challenge_is_spared(self):
        self.server.seed({"Id": "gone", "Http": 404})
        for task in ["handled"] * 10 + ["gone"] * 3:
            self.assertEqual(self.server.poll(task), [401])
            self.server.get(status_path(task), LOGIN)
        self.assertEqual(self.rules(), [])


class Connections(ReportCase):
    def poll_on(self, connection, task="handled"):
        connection.sendall(raw_request("GET", status_path(task)))
        read_reply(connection)
        return connection

    def open_and_poll(self, task="handled"):
        return self.poll_on(self.enter(self.server.socket()), task)

    def test_a_leak_is_remembered_after_its_client_has_gone(self):
        before = self.server.descriptors()
        leaked = [self.open_and_poll() for _ in range(10)]
        self.assertEqual(self.rules(), [])
        for connection in [*leaked, self.open_and_poll()]:
            connection.close()
        wait_until(lambda: self.server.descriptors() <= before)
        self.assertEqual(
            [(w["Rule"], w["Task"]) for w in self.report()], [("leaked-connections", "handled")]
        )

    def test_one_for_each_task_and_closed_ones_are_no_leak(self):
        self.server.seed(*({"Id": str(n), "State": 0} for n in range(30)))
        for n in range(30):
            self.open_and_poll(str(n))
            self.server.poll("handled")
        self.assertEqual(self.rules(), [])

    def test_a_pool_that_takes_its_connections_in_turn(self):
        for connection in [self.open_and_poll() for _ in range(16)]:
            self.poll_on(connection)
        self.assertEqual(self.rules(), [])

    def test_a_burst_that_has_closed(self):
        burst = [self.server.socket() for _ in range(16)]
        self.server.get("/health")  # so all are accepted
        for connection in [self.poll_on(connection) for connection in burst]:
            connection.close()
        self.assertTrue(wait_until(lambda: self.rules() == []))


class Selectors(ReportCase):
    def test_one_page_that_matches_is_enough(self):
        self.server.seed(*({"Id": tag, "State": 0, "Content": f"<{tag}>x"} for tag in "abp"))
        for task in "abp":
            for selector in "css: b", "css: .typo":
                self.server.scrape(task, selector)
        self.server.crawl("a", "css: a")
        self.assertEqual(self.rules(), ["selector-matched-nothing"] * 2)
        typo, no_link = (warning["Message"] for warning in self.report())
        self.assertIn('"css: .typo"', typo)
        self.assertIn("attribute href", no_link)


class CorrectClients(ReportCase):
    def follow(self, url, job):
        with self.server.connect() as connection:

            def call(method, path, body=None):
                while True:
                    connection.request(method, path, body)
                    reply = connection.getresponse()
                    text = reply.read()
                    time.sleep(max(0.06, float(reply.getheader("Retry-After", 0))))
                    if reply.status == 200:
                        return json.loads(text)

            (task,) = call("POST", f"/api/v3/jobs/{job}/start", json.dumps({"StartUrls": [url]}))
            while (state := call("GET", status_path(task))["state"]) in ("Created", "InProgress"):
                pass
            return state

    def test_fifty_tasks_at_once_through_an_outage(self):
        outage = [
            {"Pass": True, "Polls": 10},
            {"Http": 503, "Headers": {"Retry-After": "1"}, "Polls": 20},
            "Pass",
        ]
        self.server.seed(*({"Route": route, "Steps": outage} for route in ("start", "status")))
        urls = [f"https://a.test/{n}" for n in range(50)]
        with ThreadPoolExecutor(50) as pool:
            states = set(pool.map(self.follow, urls, ["shared", *"abcd"] * 10))
        self.assertEqual(states, {"Handled"})
        self.assertEqual(self.server.control("report")["Counts"], {})


class Allow(ReportCase):
    def test_it_waives_rules_for_one_task_and_its_copies_after_a_restart(self):
        allowed = ["gave-up-early", "hot-loop", "restarted-job"]
        db = self.folder / "f.db"
        self.mock("seed", "--db", db, self.write("t.json", SLOW | {"Expect": {"Allow": allowed}}))
        self.assertEqual(self.export("--db", db)[0]["Expect"], {"Allow": allowed})
        self.server = self.serve("--db", db)
        self.server.seed(SLOW | {"Id": "other"})
        self.server.start(URL)
        for task in "t", *self.server.start(URL), "other":
            self.poll_hotly(task)
        self.assertEqual(
            [item["Task"] for item in self.report("Findings") + self.report()], ["other"] * 2
        )


class Run(Case):
    def run_start(self, *flags, code=0):
        script = '"$0" start "$WDS_SERVER/t/a" j https://a.test/; '
        script += 'curl -sSd "" "$WDS_URL/t/a/_mock/reset"'
        return self.mock("run", *flags, "--", "sh", "-c", script, WDSCLIENT, code=code)

    def test_warnings_are_printed_and_fail_only_if_denied(self):
        done = self.run_start("--strict", "--deny", "hot-loop")
        self.assert_has(
            done.stdout, "[a] never-polled (warning): ", "was ever polled, crawled or scraped"
        )
        self.assertIn("0 findings, 1 warning\n", done.stderr)
        self.run_start("--deny", "warnings", code=1)
        self.run_start("--deny", "warnings", "--allow", "never-polled")
        self.run_start("--deny", "never-polled", "--junit", "out.xml", code=1)
        failed = ElementTree.parse(self.folder / "out.xml").findall(".//testcase[failure]")
        self.assertEqual([case.get("name") for case in failed], ["never-polled"])
        self.assertIn("--deny takes", self.run_start("--deny", "typo", code=2).stderr)

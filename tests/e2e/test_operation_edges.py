"""What starts, crawls and scrapes do, and what is then reported, at the edge of each rule."""

import http.client
import socket

from harness import FROM_SCRATCH, Case, is_answered, raw_request, status_path, wait_until

DONE = {"State": "Handled", "Content": "<a href=b>x</a>"}
SCRAPE = "/api/v1/tasks/t/scrape?selector=css:a"
NODE = "/smoothcrawler/node/c/task"


def crawler(*paths):
    items = [{"task_id": n, "url": f"https://a.test/{path}"} for n, path in enumerate(paths)]
    return {"Crawler": "c", "Task": {"running_content": items}}


class Operating(Case):
    def setUp(self):
        super().setUp()
        self.server = self.serve()

    def rules(self, tenant=None):
        return list(self.server.control("report", tenant=tenant)["Counts"])

    def replies(self):
        return [request["Reply"] for request in self.server.control("requests")["Requests"]]


class Starts(Operating):
    def test_the_name_in_the_path_beats_that_of_the_config(self):
        for path, name in ("v1/jobs", "one"), ("v2/jobs/a%2Fb", "two"), ("v1/jobs", None):
            config = {"JobName": name, "StartUrls": ["https://a.test/"]}
            self.server.request("POST", f"/api/{path}/start", config)
        self.assertEqual(
            [j["Name"] for j in self.server.control("jobs")["Jobs"]], ["one", "a/b", ""]
        )
        self.assertEqual(self.server.control("inspect/job")["Tasks"], 1)

    def test_a_url_names_a_task_as_written_before_it_is_decoded(self):
        states = {"a%20b": "Created", "a b": "Deleted", "c d": "InProgress"}
        self.server.seed(*({"Id": name, "State": state} for name, state in states.items()))
        tasks = self.server.start("https://wdsmock.test/a%20b", "https://wdsmock.test/c%20d")
        self.assertEqual([self.server.poll(task) for task in tasks], [["Created"], ["InProgress"]])

    def test_a_url_that_xml_cannot_carry_is_refused_by_its_place(self):
        config = {"StartUrls": ["https://a.test/", "https://a.test/\x01"]}
        reply = self.server.request("POST", "/api/v1/jobs/start", config)
        self.assert_refused(reply, 400, "$.StartUrls[1]", "XML")

    def test_a_start_whose_reply_was_cut_has_told_of_no_task(self):
        self.server.seed({"Route": "start", "Steps": [{"Pass": True, "CutAfterBytes": 1}, "Pass"]})
        with self.assertRaises(http.client.IncompleteRead):
            self.server.start("https://a.test/")
        self.assertEqual(self.rules(), [])
        self.server.start_anew("https://a.test/")
        self.assertEqual(self.rules(), ["never-polled"])

    def test_from_scratch_removes_only_its_own_tasks_and_judges_each(self):
        urls = [f"https://wdsmock.test/deleted?{n}" for n in range(200)]
        self.server.seed({"Match": "*/deleted?*", "State": "Deleted"})
        (other,) = self.server.start("https://a.test/", job="other")
        *_, unfinished = self.server.start(*urls, "https://a.test/")
        self.server.start_with(FROM_SCRATCH, urls[0])
        warning = self.server.control("report")["Warnings"][0]
        self.assertEqual((warning["Rule"], warning["Task"]), ("restarted-job", unfinished))
        self.assertEqual(self.server.poll(other) + self.server.poll(unfinished), ["Created", 404])

    def test_the_count_of_starts_stops_at_its_largest(self):
        self.server.seed({"Job": "job", "Starts": 2**31 - 2, "Config": {}})
        for _ in range(2):
            self.server.start("https://a.test/")
            self.assertEqual(self.server.control("jobs/job")["Starts"], 2**31 - 1)

    def test_a_host_is_a_site_while_any_of_its_pages_shows(self):
        pages = [{"Page": f"https://a.test/{name}", "Content": ""} for name in "abc"]
        self.server.control("tasks?scope=base", pages)
        for name, code in ("a", 404), ("b", 404), ("c", 200):
            self.server.control(f"pages/https://a.test/{name}", method="DELETE")
            (task,) = self.server.start_anew("https://a.test/none")
            self.assertEqual(self.server.final_status(task)["Result"]["HttpStatusCode"], code)
        missing = self.server.request("DELETE", "/_mock/pages/https://a.test/none?scope=base")
        self.assert_refused(missing, 404, "seeded into the base set")


class Queries(Operating):
    def test_only_a_timed_step_that_leads_to_another_holds_a_call(self):
        self.server.control("clock", {"Frozen": True})
        timed = {"Seconds": 60}
        for method, steps, code in [
            ("GET", [{"State": "InProgress", **timed}], 422),
            ("GET", [{"State": "Deleted", **timed}, DONE], 404),
            ("GET", [{"Http": 503, **timed}, DONE], 503),
            ("GET", [DONE | timed, "Deleted"], 200),
            ("HEAD", [{"State": "Created", **timed}, DONE], 202),
        ]:
            self.server.seed({"Id": "t", "Steps": steps})
            self.assertEqual(self.server.request(method, SCRAPE).code, code, steps)

    def test_a_step_cuts_a_result_but_not_an_error(self):
        self.server.seed({"Id": "t", **DONE, "CutAfterBytes": 1})
        with self.assertRaises(http.client.IncompleteRead):
            self.server.get(SCRAPE)
        self.server.seed({"Id": "t", "State": "Deleted", "CutAfterBytes": 1})
        self.assert_refused(self.server.get(SCRAPE), 404, "ended as Deleted\n")
        self.assertEqual(self.replies(), ["200 Handled, cut short", "404"])

    def test_a_reason_is_quoted_only_if_no_response_came(self):
        for code, end in (0, "Exhausted: why\n"), (500, "Exhausted\n"):
            attempts = [503, {"HttpStatusCode": code, "ReasonPhrase": "why"}]
            self.server.seed({"Id": "t", "State": "AllRequestGatesExhausted", "Attempts": attempts})
            self.assert_refused(self.server.get(SCRAPE), 403, end)

    def test_a_scrape_may_have_64_mib_of_whole_pages(self):
        copies = [{"Name": str(n), "Selector": "*"} for n in range(64)]
        path = "/api/v3/tasks/t/scrape"
        self.server.seed({"Route": "scrape", "Http": 503, "Pass": True})  # spares the reply
        for size, is_refused in (2**20, False), (2**20 + 1, True):
            self.server.seed({"Id": "t", **DONE, "Content": "x" * size})
            tail = [{"Name": "last", "Selector": "css: q"}]
            self.server.request("POST", path, copies + tail)
            self.assertEqual("selector-matched-nothing" in self.rules(), not is_refused)
            self.server.control("reset", {})

    def test_head_leaves_no_remark_on_links(self):
        self.server.seed({"Match": "*", **DONE, "Content": "<a href=//b.test></a><a href=tel:1>"})
        (task,) = self.server.start_with({"CrossDomainAccess": "None"}, "https://a.test/")
        self.assertEqual(
            self.server.request("HEAD", f"/api/v1/tasks/{task}/crawl?selector=*").code, 200
        )
        tags = self.server.control("inspect/job?name=job")["Tags"]
        self.assertEqual([tag["Text"] for tag in tags], ["Not asked about"])


class Routes(Operating):
    def test_head_sees_the_next_step_and_leaves_it(self):
        self.server.seed({"Route": "ready", "Steps": [{"Http": 503}, {"Http": 502}, "Pass"]})
        methods = "HEAD", "GET", "HEAD", "HEAD", "GET", "GET"
        codes = [self.server.request(method, "/ready").code for method in methods]
        self.assertEqual(codes, [503, 503, 502, 502, 502, 200])

    def test_the_longest_delays_add_up_and_do_not_wrap(self):
        longest = {"DelayMs": 2**31 - 1}
        self.server.seed({"Id": "t", "State": 0, **longest})
        self.server.seed({"Route": "status", "Pass": True, **longest})
        with self.server.socket(raw_request("GET", status_path("t"))) as connection:
            wait_until(self.replies)
            self.assertFalse(is_answered(connection))
        wait_until(lambda: self.replies() == ["200 Handled, but the client had disconnected"])

    def test_a_retry_after_binds_though_the_reply_is_cut(self):
        busy = {"Http": 503, "Headers": {"Retry-After": "60"}, "Body": "busy", "CutAfterBytes": 1}
        self.server.seed({"Route": "ready", "Steps": [busy, "Pass"]})
        with self.assertRaises(http.client.IncompleteRead):
            self.server.get("/ready")
        self.server.get("/ready")
        self.assertEqual(self.rules(), ["ignored-retry-after"])

    def test_a_plain_status_that_is_replaced_is_journalled_so(self):
        self.server.poll("created")  # which caches its reply
        self.server.seed({"Route": "status", "Http": 503, "Pass": True})
        self.assertEqual(self.server.poll("created"), [503])
        self.assertEqual(self.replies(), ["200 Created", "503"])


class Repeats(Operating):
    def test_a_task_that_is_seeded_again_has_no_retry_after(self):
        for _ in range(2):
            self.server.seed({"Id": "t", "Http": 503, "Headers": {"Retry-After": "60"}})
            self.server.poll("t")
        self.assertEqual(self.rules(), [])

    def test_a_client_that_leaves_after_a_reset_makes_no_tenant(self):
        self.server.seed({"Id": "t", "State": 0, "DelayMs": 60_000})
        with self.server.socket(raw_request("GET", status_path("t"))) as connection:
            wait_until(self.replies)
            self.server.control("reset", {})
            connection.shutdown(socket.SHUT_WR)
            self.assertEqual(connection.recv(1), b"")
        self.assertEqual(self.server.control("tenants")["Tenants"], [])

    def test_only_a_change_that_takes_effect_excuses_a_repeat(self):
        task = {"Id": "other", "State": 0}
        for tenant, (method, path, body, is_excused) in enumerate(
            [
                ("POST", "tasks", task, True),
                ("POST", "tasks?scope=base", task, True),
                ("POST", "tasks", "{", False),
                ("POST", "reload", "", False),
                ("DELETE", "tasks/created", None, False),
            ],
            1,
        ):
            self.server.poll("nope", tenant, times=4)
            self.server.request(method, f"/t/{tenant}/_mock/{path}", body)
            self.server.poll("nope", tenant)
            self.assertEqual("retried-permanent-error" not in self.rules(tenant), is_excused, path)


class Crawlers(Operating):
    def states(self, tenant):
        return self.server.poll("c.0", tenant)

    def test_a_change_to_the_base_set_restarts_only_those_who_see_it(self):
        self.server.control("tasks?scope=base", crawler("base"))
        self.server.seed(crawler("own"), tenant="own")
        for tenant in "base", "own":
            self.server.get(f"/t/{tenant}{NODE}")
        for change, states in [
            ({"Id": "other", "State": 0}, ["InProgress", "InProgress"]),
            (crawler("new"), ["Created", "InProgress"]),
        ]:
            self.server.control("tasks?scope=base", change)
            self.assertEqual(self.states("base") + self.states("own"), states)

    def test_head_moves_no_runner(self):
        self.server.seed(crawler("a", "b"))
        for state in "Created", "InProgress":
            for _ in range(3):
                self.assertEqual(self.server.request("HEAD", NODE).code, 200)
            self.assertEqual(self.states(None), [state])
            self.server.get(NODE)
        self.assertEqual(self.server.request("HEAD", NODE.replace("/c/", "/d/")).code, 404)

    def test_an_item_keeps_the_outcome_that_it_had_when_it_finished(self):
        self.server.seed(crawler("a", "b"), {"Match": "*/a", "Steps": [10, 12, {"Http": 503}]})
        self.server.seed({"Match": "*/b", "Http": 503})
        for _ in range(6):
            self.server.get(NODE)
        self.server.seed({"Match": "*", "State": "AccessDeniedForRobots"})
        self.assertEqual(self.states(None) + self.server.poll("c.1"), ["Deleted", "Handled"])

    def test_each_item_is_listed_with_its_own_outcome(self):
        self.server.seed(crawler("a", "b"), {"Match": "*/a", "State": 0, "Attempts": [404]})
        for _ in range(6):
            self.server.get(NODE)
        items = self.server.control("tasks?q=//a.test/")["Tasks"]
        self.assertEqual([item["Outcome"] for item in items], ["Handled 404", "Handled 200"])

    def test_a_takeover_needs_the_name_of_another(self):
        self.server.seed(crawler("a"))
        self.server.get(NODE)
        for body in {"By": "c"}, {"By": []}, {"By": "b", "Typo": 1}, {}, "{":
            self.assertEqual(
                self.server.request("POST", "/_mock/crawlers/c/takeover", body).code, 400
            )
        self.assertEqual(self.server.get(NODE.replace("/c/", "/b/")).code, 404)

    def test_the_longest_name_has_items_too(self):
        self.server.seed(crawler("a") | {"Crawler": "c" * 1024})
        polls = [self.server.poll("c" * size + ".0") for size in (1024, 1025)]
        self.assertEqual(polls, [["Created"], [404]])

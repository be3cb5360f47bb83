"""The parameters, pages and counts of the control routes, at the edge of each rule."""

from datetime import datetime

from harness import Case, raw_request, status_path, tasks_as_lines

JOB = {"Job": "job", "Config": {}}
CRAWLER = {
    "Crawler": "c.d",
    "Task": {"running_content": [{"task_id": n, "url": f"https://a.test/{n}"} for n in (0, 1)]},
}


class Controlling(Case):
    def setUp(self):
        super().setUp()
        self.server = self.serve("--no-builtins")

    def ids(self, query=""):
        return [task["Id"] for task in self.server.control(f"tasks?{query}")["Tasks"]]


class Parameters(Controlling):
    def test_each_has_its_least_value_and_its_words(self):
        self.server.seed(JOB, {"Id": "t", "State": 0, "Content": "x"})
        for start, good, bad in [
            ("tasks?limit=", "1", "0"),
            ("tasks?limit=", "", "1x"),
            ("tasks?order=", "Natural", "newest"),
            ("tasks?q=", "%25", "%00"),
            ("requests?limit=", "1", "0"),
            ("requests?after=", "0", "-1"),
            ("requests?before=", "1", "0"),
            ("requests?order=", "Oldest", "natural"),
            ("report?limit=", "0", "-1"),
            ("inspect/job?name=job&offset=", "0", "-1"),
            ("inspect/job?name=job&limit=", "1", "0"),
            ("inspect/selector?id=t&selector=*&step=", "0", "-1"),
            ("inspect/selector?selector=*&id=", "t", ""),
        ]:
            codes = [self.server.get(f"/_mock/{start}{value}").code for value in (good, bad)]
            self.assertEqual(codes, [200, 400], start)
        for value, count in {"true": 1, "TRUE": 1, "1": 1, "false": 0, "0": 0, "": 0}.items():
            self.assertEqual(len(self.server.control(f"tenants?counts={value}")["Counts"]), count)

    def test_each_change_takes_a_scope(self):
        fixtures = {
            "tasks/t": {"Id": "t", "State": 0},
            "matches/*": {"Match": "*", "State": 0},
            "pages/https://a.test/": {"Page": "https://a.test/", "Content": ""},
            "routes/ready": {"Route": "ready", "Http": 503},
        }
        for path, fixture in fixtures.items():
            seen = []
            for method, target, body in [
                ("POST", "tasks?scope=Tenant", fixture),
                ("POST", "tasks?scope=BASE", fixture),
                ("DELETE", path, None),
                ("DELETE", f"{path}?scope=base", None),
            ]:
                self.server.control(target, body, "a", method)
                seen.append(self.server.get(f"/t/b/_mock/{path}").code)
            self.assertEqual(seen, [404, 200, 200, 404], path)
        self.server.control("tasks/put?scope=base", {"State": 12}, "a", "PUT")
        self.assertEqual(self.server.poll("put", "b"), ["Deleted"])

    def test_put_takes_just_the_task_in_its_url(self):
        for body, cause in (
            ([], "no task"),
            ({"Match": "t", "State": 0}, "but the URL names the task"),
        ):
            self.assert_refused(self.server.request("PUT", "/_mock/tasks/t", body), 400, cause)

    def test_the_clock_changes_only_what_is_given(self):
        def change(command):
            clock = self.server.control("clock", command)
            return datetime.strptime(clock["Now"][:19], "%Y-%m-%dT%H:%M:%S"), clock["Frozen"]

        began, _ = change('\ufeff{"Frozen": true}')
        for command, seconds in ({"AdvanceSec": 60}, 60), ({"Frozen": True, "AdvanceSec": 2}, 62):
            now, is_frozen = change(command)
            self.assertEqual(((now - began).total_seconds(), is_frozen), (seconds, True))
        for command, cause in [
            ({}, "or both"),
            ({"Frozen": False, "AdvanceSec": -1}, "$.AdvanceSec"),
            ({"Frozen": 0}, "$.Frozen"),
            ('{"Frozen": true, "Frozen": false}', "duplicate"),
        ]:
            self.assert_refused(self.server.request("POST", "/_mock/clock", command), 400, cause)
        self.assertEqual(change({"AdvanceSec": 0}), (now, True))
        self.assertFalse(change({"Frozen": False})[1])

    def test_the_description_has_the_case_of_keys_that_is_served(self):
        for case, key in ("camel", "isSuccess"), ("pascal", "IsSuccess"):
            server = self.serve("--json-case", case)
            schemas = server.control("openapi.json")["components"]["schemas"]
            attempt = schemas["DownloadInfo"]
            self.assertIn(key, attempt["required"])
            served = server.get(status_path("handled")).json
            self.assertEqual(
                set(attempt["properties"]), set(served.get("result") or served["Result"])
            )
            self.assertIn("$schema", server.control("fixture.schema.json"))


class Lists(Controlling):
    def test_a_page_has_100_tasks_or_up_to_10_000(self):
        self.server.control("tasks", tasks_as_lines(10_001, {"State": 12, "Job": "job"}))
        self.server.seed(JOB)
        self.assertEqual(self.ids(), sorted(f"t{n}" for n in range(10_001))[:100])
        page = self.server.control("tasks?limit=10001&order=natural")
        self.assertEqual((len(page["Tasks"]), page["Next"]), (10_000, "t9999"))
        self.assertEqual(len(self.server.control("inspect/job?name=job")["Rows"]), 100)

    def test_next_is_given_only_if_more_follow(self):
        self.server.seed(*({"Id": name, "State": 12} for name in "dbac"))
        for query, ids, following in [
            ("limit=1", "a", "a"),
            ("limit=2", "ab", "b"),
            ("limit=3", "abc", "c"),
            ("limit=4", "abcd", None),
            ("limit=2&after=b", "cd", None),
            ("limit=2&after=aa", "bc", "c"),
            ("after=d", "", None),
        ]:
            page = self.server.control(f"tasks?{query}")
            listed = "".join(task["Id"] for task in page["Tasks"])
            self.assertEqual((listed, page["Next"], page["Total"]), (ids, following, 4), query)

    def test_filters(self):
        self.server.seed(
            {"Id": "one", "Url": "https://a.test/two", "State": "Handled"},
            {"Id": "two", "Url": "https://b.test/", "Steps": [{"Http": 503}, "Handled"]},
            {"Match": "*", "State": "Created"},
        )
        for query, ids in {
            "q=two": ["one", "two"],
            "q=b.test": ["two"],
            "state=0": ["one"],
        }.items():
            self.assertEqual(self.ids(query), ids)
        self.assertEqual(self.ids("state=Deleted"), [])
        self.assertIsNone(self.server.control("tasks/two")["State"])
        self.server.poll("two")
        self.assertEqual(self.ids("state=Handled"), ["one", "two"])
        self.assertEqual(self.server.control("matches?state=Deleted")["Total"], 1)

    def test_an_item_has_one_spelling_and_a_stored_task_hides_it(self):
        self.server.seed(CRAWLER)
        for name in "c.d.00", "c.d.+1", "c.d.-0", "c.d.1x", "c.d.2", "c.d.", "c.d", "c.0":
            self.assertEqual(self.server.poll(name), [404], name)
        self.server.request("HEAD", status_path("c.d.1"))
        self.assertEqual(self.server.poll("c.d.1", times=2), ["Created"] * 2)
        self.server.seed({"Id": "c.d.0", "State": "Deleted"})
        listed = [(t["Id"], t["State"], t["Polls"]) for t in self.server.control("tasks")["Tasks"]]
        self.assertEqual(listed, [("c.d.0", "Deleted", 0), ("c.d.1", "Created", 2)])

    def test_only_a_redirect_to_another_url_is_named(self):
        def moved(code, url):
            return [{"HttpStatusCode": code}, {"HttpStatusCode": 200, "Url": url}]

        here, there = "https://a.test/", "https://a.test/b"
        for attempts, remark in [
            (moved(300, there), " after a redirect"),
            (moved(399, there), " after a redirect"),
            ([503, *moved(302, there)], " after a redirect"),
            (moved(299, there), ""),
            (moved(400, there), ""),
            (moved(302, here), ""),
        ]:
            self.server.seed({"Id": "t", "Url": here, "State": 0, "Attempts": attempts})
            (task,) = self.server.control("tasks")["Tasks"]
            self.assertEqual(task["Outcome"], "Handled 200" + remark, attempts)

    def test_a_jobs_tree_counts_all_children_and_rows_whatever_it_shows(self):
        parents = {"a": None, "b": "a", "c": "b", "d": "a"}
        self.server.seed(
            JOB,
            {"Id": "other", "State": 12, "Job": "other"},
            *(
                {"Id": name, "State": 12, "Job": "job"} | ({"Parent": parent} if parent else {})
                for name, parent in parents.items()
            ),
        )
        self.server.poll("c")
        for query, rows, total in [
            ("", [("a", 2), ("b", 1), ("c", 0), ("d", 0)], 4),
            ("offset=3&limit=1", [("d", 0)], 4),
            ("offset=4", [], 4),
            ("tag=Deleted&offset=1", [("b", 1), ("c", 0)], 3),
            ("tag=Delete", [], 0),
        ]:
            job = self.server.control(f"inspect/job?name=job&{query}")
            shown = [(row["Id"], row["Children"]) for row in job["Rows"]]
            self.assertEqual((shown, job["Total"], job["Tasks"]), (rows, total, 4), query)
        tags = [(tag["Text"], tag["Kind"], tag["Count"]) for tag in job["Tags"]]
        self.assertEqual(tags, [("Not asked about", "unfinished", 3), ("Deleted", "failed", 1)])


class Reports(Controlling):
    def test_a_page_of_the_journal_has_1000_requests(self):
        self.server.pipeline([raw_request("GET", "/ready")] * 1001)
        for query, count, following in [
            ("", 1000, 1000),
            ("after=1", 1000, None),
            ("after=998&limit=2", 2, 1000),
            ("order=newest&limit=2", 2, None),
            ("before=1", 0, None),
            ("task=t", 0, None),
        ]:
            page = self.server.control(f"requests?{query}")
            self.assertEqual((len(page["Requests"]), page["Next"]), (count, following), query)

    def test_the_limit_of_a_report_counts_what_is_pending_apart(self):
        expects = {"State": 12, "Expect": {"MaxPolls": 0}}, {"State": 12, "Expect": {"MinPolls": 2}}
        self.server.seed(*({"Id": str(n), **expects[n % 2]} for n in range(4)))
        self.server.pipeline([raw_request("GET", status_path(str(n))) for n in range(4)])
        for limit, listed in (0, []), (1, [("0", 1), ("1", 2)]):
            report = self.server.control(f"report?limit={limit}")
            self.assertEqual([(f["Task"], f["Request"]) for f in report["Findings"]], listed)
            self.assertEqual(report["Counts"], {"expectation": {"Total": 4, "Pending": 2}})

    def test_only_a_task_that_the_tenant_sees_can_miss_its_polls(self):
        def missed(tenant=None):
            return [f["Task"] for f in self.server.control("report", tenant=tenant)["Findings"]]

        task = {"Steps": [10, 11, 0], "Expect": {"MinPolls": 1}}
        names = "unused", "hidden", "replaced", "polled", "copied"
        self.server.control("tasks?scope=base", [{"Id": name, **task} for name in names])
        self.server.control("tasks/hidden", method="DELETE")
        self.server.seed({"Id": "replaced", "State": 0})
        self.server.start("https://wdsmock.test/copied", tenant="b")
        self.server.poll("polled", "a")
        self.assertEqual((missed(), missed("a")), (["unused"], ["polled"]))
        self.server.control("tasks?scope=base", {"Id": "polled", **task, "Expect": {}})
        self.assertEqual(missed("a"), [])
        shown = self.server.control("tasks/polled", tenant="a")
        self.assertEqual((shown["Step"], shown["Polls"]), (0, 0))

    def test_a_tenant_is_live_after_a_404_but_not_after_another_refusal(self):
        for tenant, path in {
            "task": "/api/v1/tasks/nope/scrape?selector=*",
            "route": "/nope",
            "bad": "/api/v1/tasks/nope/scrape",
            "unmocked": "/mcp",
            "probe": "/health",
            "late": "/mcp",
        }.items():
            self.server.get(f"/t/{tenant}{path}")
        self.server.get("/t/late/ready")
        self.assertEqual(self.server.control("tenants")["Tenants"], ["task", "route", "late"])
        self.assertEqual(self.server.control("report", tenant="late")["Requests"], 2)

    def test_the_url_and_the_selectors_of_an_event_are_masked(self):
        (task,) = self.server.start("https://u:SECRET@a.test/?token=SECRET")
        self.server.ask("scrape", task, "css: a[href='/?token=SECRET']")
        scrape = self.server.control("requests")["Requests"][1]
        self.assertEqual(
            (scrape["Url"], scrape["Selectors"]),
            ("https://u:redacted@a.test/?token=redacted", "css: a[href='/?token=redacted']"),
        )

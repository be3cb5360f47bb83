"""Faults on one call, by a Route's Url and Selector, and on one page, by a Page laid over it."""

import json
from urllib.parse import quote

from exploring import mirror_of_shop
from harness import Case, status_path
from shop import HOME

BRASS, DESK = HOME + "products/brass-lamp", HOME + "products/desk-lamp"


class Routes(Case):
    def codes(self, server, tasks, selector="css: .price"):
        return [server.ask("scrape", task, selector).code for task in tasks]

    def test_a_route_takes_only_its_url_and_selector(self):
        server = self.serve()
        tasks = server.start(BRASS, DESK)
        once = [{"Http": 503}, "Pass"]
        server.seed(
            {"Route": "scrape", "Url": "*/desk-lamp", "Selector": "CSS:.price", "Steps": once}
        )
        self.assertEqual(self.codes(server, tasks, "css: h1"), [200, 200])
        self.assertEqual(server.ask("crawl", tasks[1], "css: .price").code, 200)
        self.assertEqual(self.codes(server, tasks * 2), [200, 503, 200, 200])

    def test_the_selector_may_be_one_of_several(self):
        server = self.serve("--instant")
        server.seed({"Route": "scrape", "Selector": "css:\u00a0.price", "Http": 500})
        names = [{"Name": name, "Selector": f"css: {name}"} for name in ("h1", ".price", "a")]
        path = f"/api/v3/tasks/{server.start(DESK)[0]}/scrape"
        self.assertEqual([server.request("POST", path, names[:n]).code for n in (1, 3)], [200, 500])

    def test_a_status_goes_by_its_task_and_a_start_by_any_of_its_urls(self):
        server = self.serve()
        tasks = server.start(BRASS, DESK)
        server.seed(
            *({"Route": name, "Url": "*/desk-lamp", "Http": 500} for name in ("status", "start"))
        )
        self.assertEqual(
            [server.get(status_path(t)).code for t in [*tasks, "none"]], [200, 500, 404]
        )
        for urls, code in ([BRASS], 200), ([BRASS, DESK], 500):
            self.assertEqual(
                server.request("POST", "/api/v3/jobs/b/start", {"StartUrls": urls}).code, code
            )

    def test_the_last_loaded_that_fits_takes_a_request_also_after_a_restart(self):
        server = self.serve("--db", self.folder / "a.db")
        tasks = server.start(BRASS, DESK)
        narrow = {"Route": "scrape", "Url": "*/desk-lamp", "Selector": "css: .price", "Http": 502}
        server.seed(
            {"Route": "scrape", "Url": "*lamp", "Http": 500},
            {"Route": "scrape", "Http": 501},
            narrow,
        )
        server.stop()
        self.assertIn(narrow, self.export("--db", "a.db"))
        server = self.serve("--db", self.folder / "a.db")
        self.assertEqual(self.codes(server, tasks), [501, 502])
        listed = [each["Route"] for each in server.control("routes")["Routes"]]
        self.assertEqual(listed, ["scrape", "scrape */desk-lamp css: .price", "scrape *lamp"])
        self.assertEqual(server.control("routes/" + quote(listed[1]))["Fixture"], narrow)
        for name in listed[:2]:
            server.control("routes/" + quote(name), method="DELETE")
        self.assertEqual(self.codes(server, tasks), [500, 500])

    def test_a_reload_keeps_their_order_and_their_positions(self):
        first = {"Route": "scrape", "Url": "*", "Http": 500}
        last = {"Route": "scrape", "Url": "*/desk-lamp", "Steps": [{"Http": 503}, {"Http": 504}]}
        server = self.serve("--fixtures", self.write("r.json", [first, last]))
        tasks = server.start(BRASS, DESK)
        self.assertEqual(self.codes(server, tasks), [500, 503])
        self.write("r.json", [first | {"Http": 502}, last])
        self.assertEqual(server.control("reload", "")["Changed"], 1)
        self.assertEqual(self.codes(server, tasks), [502, 504])


class Pages(Case):
    RETRY = {"DownloadErrorHandling": {"Policy": "Retry", "RetryPolicyParams": {"RetriesLimit": 1}}}

    def read(self, server, url, tenant="default"):
        """The codes of its attempts, and its heading or else the scrape's code."""
        anew = {"Restart": {"RestartMode": "FromScratch"}}
        (task,) = server.start_with(self.RETRY | anew, url, tenant=tenant)
        reply = server.ask("scrape", task, "css: h1", tenant=tenant)
        status = server.status(task, tenant)
        attempts = [*status["IntermedResults"], status["Result"]]
        return [
            a["HttpStatusCode"] for a in attempts
        ], reply.json if reply.code == 200 else reply.code

    def test_one_line_changes_one_page_of_a_mirror(self):
        server = self.serve(*mirror_of_shop(self.folder / "site", 10))
        for change, expected in [
            ({"Responses": [503]}, ([503, 503], 403)),
            ({"Steps": [{"State": "InProgress", "Seconds": 0.05}]}, ([200], ["P1"])),
            ({"Responses": [503, 200]}, ([503, 200], ["P1"])),
            ({"Content": None}, ([200], 422)),
            ({"Content": ""}, ([200], [])),
        ]:
            server.seed({"Page": HOME + "p1", **change})
            self.assertEqual(self.read(server, HOME + "p1"), expected, change)
            self.assertEqual(self.read(server, HOME + "p2"), ([200], ["P2"]))
            self.assertEqual(self.read(server, HOME + "p1", "other"), ([200], ["P1"]))

    def test_steps_come_before_the_download_and_a_terminal_one_ends_the_task(self):
        server = self.serve()
        for steps, polls in [
            (
                [{"Http": 503}, {"State": "InProgress", "Polls": 2}],
                [503, "InProgress", "InProgress", "Handled"],
            ),
            ([], ["Handled"]),
            (["Created", "Deleted"], ["Created", "Deleted", "Deleted"]),
        ]:
            server.seed({"Page": DESK, "Steps": steps})
            self.assertEqual(server.poll(*server.start_anew(DESK), times=len(polls)), polls)

    def test_instant_changes_only_the_default(self):
        server = self.serve("--instant")
        server.seed({"Page": DESK, "Steps": ["Created"], "Expect": {"MinPolls": 2}})
        self.assertEqual(
            [server.poll(t) for t in server.start(BRASS, DESK)], [["Handled"], ["Created"]]
        )
        self.assertIn("expectation", server.control("report")["Counts"])

    def test_a_slow_page_keeps_its_redirect_and_its_need_for_a_cookie(self):
        server = self.serve()
        server.control("tasks?scope=base", {"Page": DESK, "NeedsCookie": "sid"})
        server.seed({"Page": HOME + "outcomes/moved", "Steps": []}, {"Page": DESK, "Steps": []})
        self.assertEqual(self.read(server, HOME + "outcomes/moved"), ([301, 200], ["Teapot"]))
        self.assertEqual(self.read(server, DESK), ([401, 401], 403))

    def test_the_steps_of_a_redirects_target_count(self):
        server = self.serve()
        server.seed({"Page": HOME + "products/teapot", "Steps": ["Deleted"]})
        self.assertEqual(server.poll(*server.start(HOME + "outcomes/moved")), ["Deleted"])

    def test_a_page_keeps_the_content_of_one_that_it_replaces(self):
        url, flaky = "https://a.test/", ([503, 200], ["A"])
        page, fault = {"Page": url, "Content": "<h1>A</h1>"}, {"Page": url, "Responses": [503, 200]}
        files = self.write("page.json", page), self.write("fault.json", fault)
        self.assertEqual(self.export(*files), [fault | page])

        server = self.serve("--fixtures", files[0], "--fixtures", files[1])
        self.assertEqual(self.read(server, url), flaky)
        self.write("page.json", page | {"Content": "<h1>B</h1>"})
        server.control("reload", "")
        self.assertEqual(self.read(server, url), ([503, 200], ["B"]))
        server.seed(page)
        server.seed(fault)
        self.assertEqual(self.read(server, url), flaky)

        for file in files:
            self.mock("seed", "--db", "a.db", file)
        self.assertEqual(
            self.read(self.serve("--db", self.folder / "a.db"), url), ([503, 200], ["B"])
        )

    def test_a_reload_can_add_the_fault_to_a_page_that_has_not_changed(self):
        page = self.write("page.json", {"Page": DESK, "Content": "<h1>A</h1>"})
        server = self.serve("--fixtures", page, "--fixtures", self.write("fault.json", []))
        self.write("fault.json", {"Page": DESK, "Responses": [503, 200]})
        server.control("reload", "")
        self.assertEqual(self.read(server, DESK), ([503, 200], ["A"]))

    def test_a_stored_task_and_its_export_have_the_content_without_the_mirror(self):
        server = self.serve(*mirror_of_shop(self.folder / "site", 10), "--db", self.folder / "a.db")
        server.seed({"Page": HOME + "p1", "Steps": []}, {"Page": HOME + "p2", "Content": None})
        (task,) = server.start(HOME + "p1")
        server.stop()
        exported = self.export("--db", "a.db")
        self.assertEqual(
            exported[:2],
            [{"Page": HOME + "p1", "Steps": []}, {"Page": HOME + "p2", "Content": None}],
        )
        self.assertIn("<h1>P1</h1>", json.dumps(exported[2]))
        self.assertEqual(self.serve("--db", self.folder / "a.db").scrape(task, "css: h1"), ["P1"])

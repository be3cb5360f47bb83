"""The control routes that the dashboard reads."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product
from urllib.parse import urlencode

from harness import Case, raw_request, read_reply, status_path, tasks_as_lines, wait_until

SHOP = "https://shop.wdsmock.test/"


class Inspecting(Case):
    def setUp(self):
        super().setUp()
        self.server = self.serve()

    def inspect(self, what, tenant=None, **query):
        return self.read(f"inspect/{what}", tenant, **query)

    def read(self, path, tenant=None, **query):
        return self.server.control(f"{path}?{urlencode(query)}", tenant=tenant)

    def tree(self, **query):
        return [
            (row["Depth"], row["Url"].removeprefix(SHOP), *(tag["Text"] for tag in row["Tags"]))
            for row in self.inspect("job", name="job", **query)["Rows"]
        ]


class Reports(Inspecting):
    def culprits(self):
        """By rule, the request that each finding leads to."""
        report = self.read("report")
        requests = {r["Number"]: r for r in self.server.control("requests")["Requests"]}
        found = report["Findings"] + report["Warnings"]
        return {
            rule: [requests.get(one["Request"]) for one in found if one["Rule"] == rule]
            for rule in report["Counts"]
        }

    def test_each_rule_leads_to_a_request_that_broke_it(self):
        self.server.seed({"Id": "ends", "Steps": [11, 0]}, {"Id": "stalls", "Steps": [11, 11, 0]})
        paths = [status_path("retry-after")] * 3 + [status_path("ends")] * 7
        paths += [status_path("stalls")] * 2 + [status_path("nope")] * 5 + ["/a", "/b", "/a"]
        with self.server.socket() as connection:
            for n, path in enumerate(paths):
                connection.sendall(raw_request("GET", f"{path}?{n}"))
                read_reply(connection)
                self.server.poll("handled", "other")
        places = {
            rule: [int(request["Query"]) for request in requests]
            for rule, requests in self.culprits().items()
        }
        expected = {
            "ignored-retry-after": [1],
            "polled-after-terminal": [9],
            "gave-up-early": [11],
            "unknown-task": [12],
            "retried-permanent-error": [16],
            "unknown-route": [17, 18],
        }
        self.assertEqual(places, expected)

    def test_a_hot_loop_leads_to_the_first_poll_too_many(self):
        path = status_path("in-progress")
        self.server.pipeline([raw_request("GET", f"{path}?{n}") for n in range(1, 30)])
        self.assertEqual(self.culprits()["hot-loop"][0]["Query"], "21")

    def test_requests_that_run_side_by_side_are_told_apart(self):
        (shop,) = self.server.start(SHOP)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda n: self.server.scrape(shop, f"css:x{n}"), range(40)))
        named = [one["Message"].split('"')[1] for one in self.read("report")["Warnings"]]
        asked = [request["Query"] for request in self.culprits()["selector-matched-nothing"]]
        self.assertEqual(asked, [urlencode({"selector": s, "attributeName": ""}) for s in named])
        self.assertEqual(len(asked), 40)

    def test_a_dropped_request_is_not_mistaken_for_a_later_one(self):
        with self.server.socket() as connection:
            for task in "nope", *["handled"] * 1100:
                connection.sendall(raw_request("GET", status_path(task), "x" * 65536))
                read_reply(connection)
        report = self.read("report")
        self.assertEqual(report["Requests"], 1101)
        self.assertIsNone(report["Findings"][0]["Request"])

    def test_a_rule_is_counted_in_full_and_sampled(self):
        for n in range(205):
            self.server.poll(f"nope-{n}")
        self.server.poll("lifecycle")
        report = self.read("report", limit=200)
        pending = [finding["Pending"] for finding in report["Findings"]]
        self.assertEqual(pending, [False] * 200 + [True])
        counts = {
            "unknown-task": {"Total": 205, "Pending": 0},
            "gave-up-early": {"Total": 1, "Pending": 1},
        }
        self.assertEqual(report["Counts"], counts)

    def test_each_tenants_counts_and_looking_makes_none(self):
        self.server.poll("nope", "a")
        self.server.poll("lifecycle", "b")
        self.server.request("POST", "/t/refused/api/v3/jobs/j/start", "{")
        known = [self.read("report", tenant)["IsKnown"] for tenant in ("a", "refused", "typo")]
        self.assertEqual(known, [True, True, False])
        counts = [
            tuple(tenant.values()) for tenant in self.read("tenants", counts="true")["Counts"]
        ]
        self.assertEqual(
            counts, [("a", 1, 0, 0, False), ("b", 0, 0, 1, False), ("refused", 0, 1, 0, False)]
        )
        self.assertEqual(self.read("tenants"), {"Tenants": ["a", "b"], "Counts": []})
        self.server.control("tenants", method="DELETE")
        self.assertEqual(self.read("tenants", counts="true"), {"Tenants": [], "Counts": []})

    def test_the_journal_can_be_read_backwards(self):
        self.server.poll("handled", times=5)

        def numbers(query):
            return [r["Number"] for r in self.server.control(f"requests?{query}")["Requests"]]

        self.assertEqual(numbers("order=newest&before=4&limit=2"), [3, 2])
        self.assertEqual(numbers("after=1&before=4"), [2, 3])
        self.assertEqual(numbers("after=4&before=2"), [])


class Tasks(Inspecting):
    def test_outcomes_in_natural_order_in_memory_and_in_a_database(self):
        tasks = {
            ("Handled 200", "downloaded"): {"State": 0, "Attempts": [200]},
            ("Handled 404", "failed"): {"State": 0, "Attempts": [404]},
            ("Handled, no Result", "unclear"): {"State": 0},
            ("Created, cut short", "fault"): {"State": 10, "CutAfterBytes": 1},
            ("Handled 200 after a redirect", "downloaded"): {
                "State": 0,
                "Attempts": [302, {"Url": "https://a.test/login", "HttpStatusCode": 200}],
            },
            ("Deleted", "failed"): {"State": 12},
            ("InProgress", "unfinished"): {"Steps": [11, 0]},
            ("HTTP 503", "fault"): {"Http": 503},
            ("Drop: hang", "fault"): {"Drop": "hang"},
        }
        for flags in [], ["--db", self.folder / "f.db"]:
            self.server = self.serve("--no-builtins", *flags)
            self.server.seed(*({"Id": f"t{n * 4}", **t} for n, t in enumerate(tasks.values())))
            first = self.read("tasks", order="natural", limit=3)
            listed = (
                first["Tasks"] + self.read("tasks", order="natural", after=first["Next"])["Tasks"]
            )
            self.assertEqual([(task["Outcome"], task["Kind"]) for task in listed], list(tasks))
            self.assertEqual(self.read("tasks", order="natural")["Tasks"], listed)

    def test_each_handled_step_has_its_own_outcome(self):
        self.server.seed({"Id": "t", "Steps": [{"State": 0, "Attempts": [c]} for c in (500, 200)]})
        for outcome in "Handled 500", "Handled 200":
            self.assertEqual(
                self.read("tasks", order="natural", q="test/t")["Tasks"][0]["Outcome"], outcome
            )
            self.server.poll("t")

    def test_the_time_that_a_step_has_left(self):
        self.server.seed({"Id": "t", "Steps": [{"State": 11, "Seconds": 10}, 0]})
        self.server.control("clock", {"Frozen": True})
        left = [self.read("tasks/-", task="t")["SecondsLeft"]]
        self.server.poll("t")
        for seconds in 2.5, 8:
            self.server.control("clock", {"AdvanceSec": seconds})
            left.append(self.read("tasks/-", task="t")["SecondsLeft"])
        self.assertEqual(left, [0, 7.5, 0])

    def test_trying_a_selector(self):
        self.server.seed({"Id": "t", "Steps": [11, {"State": 0, "Content": "<p>x" * 150}]})
        found = self.inspect("selector", id="t", step=1, selector="css: p")
        self.assertEqual(found, {"Values": ["x"] * 100, "Total": 150})
        self.assertEqual(self.inspect("selector", id="t", step=1, selector="css: b")["Total"], 0)
        for query, code, cause in [
            ("id=t&selector=*", 422, "step 0 is not Handled"),
            ("id=t&selector=*&step=2", 400, "no step 2"),
            ("id=t&selector=css:[&step=1", 400, "at character"),
            ("id=t", 400, "selector is required"),
            ("id=nope&selector=*", 404, "no task"),
        ]:
            self.assert_refused(self.server.get(f"/_mock/inspect/selector?{query}"), code, cause)
        self.assertEqual(self.server.control("report")["Counts"], {})
        self.assertEqual(self.server.poll("t"), ["InProgress"])

    def test_a_selector_gets_what_a_scrape_gets(self):
        page = {"State": 0, "Content": "<a href=x>y</a>"}
        self.server.seed(*(page | {"Id": str(code), "Attempts": [code]} for code in (200, 404)))
        codes = set()
        for task, selector, attribute in product(
            ("200", "404"), ("*", "css: a"), ("", "val", "href")
        ):
            query = urlencode({"id": task, "selector": selector, "attributeName": attribute})
            tried = self.server.get(f"/_mock/inspect/selector?{query}")
            scraped = self.server.ask("scrape", task, selector, attribute)
            expected = scraped.json if scraped.code == 200 else scraped.text.strip()
            self.assertEqual(tried.json.get("Values", tried.json.get("detail")), expected)
            codes.add((tried.code, scraped.code))
        self.assertEqual(codes, {(200, 200), (403, 403)})

    def test_a_task_that_made_no_attempt_says_why(self):
        rules = "# first\r\nUser-agent: *\r\n\r\nAllow: /p\rDisallow: /private # no\n"
        self.server.seed(
            {"Page": "https://a.test/robots.txt", "Content": rules},
            {
                "Page": "https://a.test/",
                "Responses": [
                    {"HttpStatusCode": 302, "ResponseHeaders": {"Location": "/private/x"}}
                ],
            },
            {"Page": "https://b.test/robots.txt", "Responses": [503]},
            {"Page": "https://c.test/robots.txt", "Responses": [0]},
        )
        tasks = self.server.start("https://a.test/", "https://u:SECRET@b.test/x", "https://c.test/")
        tasks += self.server.start_with({"Proxy": {"UseProxy": True}}, SHOP, job="other")
        a, b, c, shop = (self.read(f"tasks/{task}")["Fixture"]["Description"] for task in tasks)
        self.assertEqual(
            a,
            'Line 5 of https://a.test/robots.txt, "Disallow: /private", forbids https://a.test/private/x',
        )
        self.assert_has(b, "b.test/robots.txt answered 503", "b.test/x")
        self.assertNotIn("SECRET", b)
        self.assertIn("c.test/robots.txt gave no response", c)
        self.assertIn("UseProxy is on", shop)

    def test_the_list_has_filters_for_a_kind_and_a_crawler(self):
        def ids(**query):
            return [task["Id"] for task in self.read("tasks", **query)["Tasks"]]

        self.assertEqual(ids(kind="failed", q="handled"), ["handled-404", "handled-500"])
        self.assertIn("access-denied-for-robots", ids(kind="failed"))
        self.assert_refused(self.server.get("/_mock/tasks?kind=bad"), 400, "expected unfinished")
        batch = {"running_content": [{"task_id": 0, "url": "u"}]}
        self.server.seed({"Crawler": "crawler", "Task": batch}, {"Id": "crawler.7", "State": 0})
        self.assertEqual(ids(crawler="crawler"), ["crawler.0"])

    def test_a_folder_gets_the_verdict_of_validate(self):
        def post(files):
            for path, text in files.items():
                self.write(path, text)
            body = b"".join(b"%s\0%d\0%s" % (p.encode(), len(t), t) for p, t in files.items())
            return self.server.request("POST", "/_mock/folder", body)

        good = {
            "f/a.json": b'{"State": 0}',
            "f/a.yaml": b"State: 12",
            "f/b.json": b'\xef\xbb\xbf{"State": 0}',
            "f/compose.yaml": b"services: {}",
            "f/empty.yaml": b"",
        }
        reply = post(good)
        self.assertEqual((reply.json["Ids"], len(reply.json["Warnings"])), (["a", "b"], 2))
        self.assert_has(self.mock("validate", "f").stderr, *reply.json["Warnings"])
        self.server.control("reset", "")
        reply = post(good | {"f/x/a.json": b'{"State": 0}', "f/z.json": b'{"Stat": 0}'})
        said = self.mock("validate", "f", code=1).stderr.splitlines()[:-1]
        self.assertEqual([f"wdsmock: {line}" for line in reply.json["lines"]], said)
        self.assertEqual((reply.code, self.server.poll("a")), (400, [404]))
        for body in b"a", b"a\0", b"a\x001", b"a\x002\0x", b"a\0-1\0", b"a\0\0":
            self.assert_refused(self.server.request("POST", "/_mock/folder", body), 400, "a NUL")

    def test_a_crawlers_item_has_its_page(self):
        self.server.seed({"Match": "*", "State": 0, "Content": "<h1>Item</h1>"})
        for _ in range(9):
            self.server.get("/smoothcrawler/node/example-crawler/task")
        item = {"id": "example-crawler.0"}
        self.assertEqual(
            self.read("tasks/-", task=item["id"])["Fixture"]["Content"], "<h1>Item</h1>"
        )
        self.assertEqual(self.inspect("selector", selector="css: h1", **item)["Values"], ["Item"])


class Jobs(Inspecting):
    def test_the_tree_has_the_step_that_was_served_last(self):
        (shop,) = self.server.start(SHOP)
        links = self.server.crawl(shop, "css: nav a")
        brass, _ = self.server.crawl(links[SHOP + "lamps/"], "css: .product a").values()
        self.server.poll(brass, times=2)
        self.server.seed({"Route": "status", "Http": 503})
        self.server.poll(links[SHOP + "kitchen/"])
        tree = [
            (0, "", "Handled 200"),
            (1, "lamps/", "Handled 200"),
            (2, "products/brass-lamp", "InProgress"),
            (2, "products/desk-lamp", "Not asked about"),
            (1, "kitchen/", "Every request failed", "a poll got 503"),
        ]
        self.assertEqual(self.tree(), tree)
        self.assertEqual(self.tree(offset=1, limit=2), tree[1:3])
        self.assertEqual(self.tree(tag="InProgress"), tree[:3])
        job = self.inspect("job", name="job")
        self.assertEqual([row["End"] for row in job["Rows"]], [None] * 2 + ["Handled 200"] * 3)
        self.assertEqual([tag["Count"] for tag in job["Tags"]], [2, 1, 1, 1, 1])
        self.server.control(f"tasks/{job['Rows'][0]['Id']}", method="DELETE")
        self.server.start(SHOP)  # which makes the root younger than its children
        self.assertEqual(self.tree(), [(0, "", "Not asked about"), *tree[1:]])

    def test_what_a_crawl_missed_is_remarked_once(self):
        self.server.seed(
            {"Page": SHOP, "Content": "<a href=//elsewhere.test/></a><a href=javascript:go()>"}
        )
        (shop,) = self.server.start_with({"CrossDomainAccess": "None"}, SHOP)
        self.server.request("HEAD", f"/api/v1/tasks/{shop}/scrape?selector=css:b")
        for selector in "css: a", "css: p", "css: p":
            self.server.crawl(shop, selector)
        remarks = (
            "CrossDomainAccess left links out",
            "some links are not http",
            "no href found by css: p",
        )
        self.assertEqual(self.tree(), [(0, "", "Handled 200", *remarks)])
        for n in range(100):
            self.server.scrape(shop, f"css: x{n}")
        self.assert_has(self.tree()[0], "no match found by css: x1", "more remarks than are kept")
        self.assertLess(len(self.tree()[0]), 50)
        self.server.start_anew(SHOP)
        self.assertEqual(self.tree(), [(0, "", "Not asked about")])

    def coverage(self, name="job"):
        return [tuple(each.values())[1:] for each in self.inspect("job", name=name)["Coverage"]]

    def test_the_tree_and_the_coverage_are_of_the_latest_run(self):
        def run(links, price):
            (lamps,) = self.server.start(SHOP + "lamps/")
            self.server.start(SHOP + "kitchen/")  # a second start, in the same run
            brass, *_ = self.server.crawl(lamps, links).values()
            self.server.scrape(brass, price)

        run("css: .product a", "css: .prise")
        self.assertEqual(
            self.coverage(),
            [("css: .product a", "href", 1, 1, 2, 1), ("css: .prise", None, 1, 0, 0, 0)],
        )
        self.server.scrape(*self.server.start(SHOP, job="other"), "css: h1")
        self.server.start(SHOP + "lamps/")
        self.assertEqual((self.tree(), self.coverage()), ([(0, "lamps/", "Not asked about")], []))
        run("css: a[href*=brass]", "css: .price")
        tree = [
            (0, "lamps/", "Handled 200"),
            (1, "products/brass-lamp", "Handled 200"),
            (0, "kitchen/", "Not asked about"),
        ]
        self.assertEqual(self.tree(), tree)
        self.assertEqual(
            self.coverage(),
            [("css: a[href*=brass]", "href", 1, 1, 1, 1), ("css: .price", None, 1, 1, 0, 0)],
        )
        self.assertEqual(self.inspect("job", name="job")["OfEarlierRuns"], 1)
        self.server.start(SHOP + "products/brass-lamp")  # which only a crawl has given so far
        self.assertEqual(self.tree(), tree)
        self.server.start(SHOP + "products/brass-lamp")
        self.assertEqual(self.tree(), [(0, "products/brass-lamp", "Not asked about")])
        self.assertEqual(self.coverage("other"), [("css: h1", None, 1, 1, 0, 0)])

    def test_a_run_shows_the_old_tasks_that_it_is_given_or_asks_about(self):
        (lamps,) = self.server.start(SHOP + "lamps/")
        _, desk = self.server.crawl(lamps, "css: .product a").values()
        self.server.start(SHOP + "lamps/")
        self.server.crawl(lamps, "css: a[href*=brass]")
        self.server.poll(desk)
        self.assertEqual(
            [row[2] for row in self.tree()], ["Handled 200", "Not asked about", "Created"]
        )

    def test_long_selectors_are_told_apart_and_many_are_counted(self):
        (shop,) = self.server.start(SHOP)
        for length, name in product((145, 2000), "xy"):
            self.server.scrape(shop, f"css: .{'a' * length}, {name}, .{'b' * (length - 140)}")
        report = self.read("report")
        for texts in (
            self.tree()[0][3:],
            [w["Message"] for w in report["Warnings"]],
            self.coverage(),
        ):
            self.assertEqual(len(set(texts)), 4)
        self.assertRegex(self.tree()[0][-1], "aaa…bbb")
        for n in range(63):
            self.server.scrape(shop, f"css: x{n}")
        job = self.inspect("job", name="job")
        self.assertEqual((len(job["Coverage"]), job["UncountedSelectors"]), (64, 3))

    def test_a_request_that_failed_beside_the_script_is_remarked(self):
        self.server.seed({"Match": "*/slow", "State": 0, "Attempts": [200], "DelayMs": 60_000})
        urls = "outcomes/brochure.pdf", "lamps/", "kitchen/", "outcomes/missing", "slow"
        pdf, lamps, kitchen, missing, slow = self.server.start(*(SHOP + url for url in urls))
        self.server.ask("scrape", pdf, "css: h1")
        self.server.ask("scrape", missing, "css: h1")
        self.server.ask("crawl", lamps, "css: a[")
        self.server.final_status(lamps)
        with self.server.socket(raw_request("GET", status_path(slow))):
            wait_until(lambda: self.server.control(f"tasks/{slow}")["Polls"])
        self.server.seed({"Route": "scrape", "Http": 502, "Pass": True})
        self.server.ask("scrape", kitchen, "css: h1")
        wait_until(lambda: len(self.tree()[-1]) > 3)
        outcomes = [
            ("Handled 200", "a scrape got 422"),
            ("Handled 200", "a crawl got 400"),
            ("Handled 200", "a scrape got 502"),
            ("Handled 404",),
            ("Handled 200", "the client left before a reply"),
        ]
        self.assertEqual([row[2:] for row in self.tree()], outcomes)
        self.server.start_anew(SHOP + "slow")
        self.assertEqual(self.tree()[-1][2:], ("Not asked about",))

    def test_a_ring_an_orphan_and_a_long_chain(self):
        parents = {"a": "b", "b": "a", "self": "self", "orphan": "gone"}
        parents |= {f"t{n + 1}": f"t{n}" for n in range(50_000)}
        lines = tasks_as_lines(1, {"State": 12, "Job": "job"})
        for task, parent in parents.items():
            lines += f'{{"Id": "{task}", "State": 12, "Job": "job", "Parent": "{parent}"}}\n'
        self.server.control("tasks", lines)
        self.server.seed({"Job": "job", "Config": {}})
        job = self.inspect("job", name="job", offset=50_000)
        rows = [(row["Id"], row["Depth"]) for row in job["Rows"]]
        self.assertEqual(rows, [("t50000", 50_000), ("orphan", 0), ("a", 0), ("b", 1), ("self", 0)])
        self.assertEqual(job["Total"], job["Tasks"])
        self.assert_refused(self.server.get("/_mock/inspect/job?name=nope"), 404, "no job")

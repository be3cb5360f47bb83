"""What a client's selectors found, and the rules about crawls and scrapes that it left undone."""

import sys

from exploring import mirror_of_shop
from harness import ROOT, WDSCLIENT, Case
from shop import HOME


class Coverage(Case):
    def setUp(self):
        super().setUp()
        self.server = self.serve()

    def coverage(self):
        return [list(each.values()) for each in self.server.control("report")["Coverage"]]

    def broken(self):
        report = self.server.control("report")
        return [(f["Rule"], f["Pending"]) for f in report["Findings"] + report["Warnings"]]

    def v3(self, task, selector, action="crawl"):
        return self.server.get(f"/api/v3/tasks/{task}/{action}?selector={selector}").code

    def test_a_page_and_a_task_count_once_however_often_they_come(self):
        (lamps,) = self.server.start(HOME + "lamps/")
        for _ in range(2):
            brass, _ = self.server.crawl(lamps, "css:.product a").values()
            self.server.scrape(brass, "css:.price")
            self.server.scrape(lamps, "css:.price")
            self.server.crawl(brass, "css:a")
        expected = [
            ["crawl", "css:.product a", "href", 1, 1, 2, 1],
            ["scrape", "css:.price", None, 2, 1, 0, 0],
            ["crawl", "css:a", "href", 1, 1, 1, 1],
        ]
        self.assertEqual(self.coverage(), expected)
        self.assertEqual(self.broken(), [])
        self.assertEqual(self.server.control("report", tenant="other")["Coverage"], [])

    def test_selectors_past_the_64th_still_count_pages(self):
        (lamps,) = self.server.start(HOME + "lamps/")
        for number in range(65):
            self.server.scrape(lamps, f"xpath:{number}")
        self.server.crawl(lamps, "css:a")
        self.assertEqual(self.coverage()[-1], ["crawl", "css:a", "href", 1, 1, 0, 0])
        self.assertEqual(self.broken(), [])

    def test_run_shows_a_selector_that_matches_one_page_of_40(self):
        site = mirror_of_shop(self.folder / "site", 40, priced=lambda number: number == 7)
        text = (ROOT / "docs/examples/crawler.py").read_text()
        lax = self.write("lax.py", text.replace('need(result["values"], task)[0]', "0"))
        printed = self.mock("run", "--instant", *site, "--", sys.executable, lax).stderr
        self.assert_has(
            printed,
            'scrape "css: .price" matched on 1 of 40 pages\n',
            'crawl "css: .product a" matched on 8 of 8 pages; links followed: 40 of 40\n',
        )

    def test_run_adds_up_tenants_that_were_reset_too(self):
        script = f"""for tenant in a b; do wds=$WDS_SERVER/t/$tenant
            {WDSCLIENT} scrape $wds $({WDSCLIENT} start $wds j {HOME}) css:h1; done
            curl -sX POST $WDS_URL/t/a/_mock/reset"""
        self.assertIn("matched on 2 of 2 pages", self.mock("run", "--", "sh", "-c", script).stderr)

    def test_links_that_are_ignored(self):
        (lamps,) = self.server.start(HOME + "lamps/")
        brass, _ = self.server.crawl(lamps, "css:.product a").values()
        self.assertEqual(self.broken(), [("ignored-links", True)])
        self.server.final_status(brass)
        self.assertEqual(self.broken(), [])

    def test_but_not_if_the_reply_was_lost_or_the_rule_is_waived(self):
        page = {
            "State": "Handled",
            "Content": "<a href=/x>",
            "Expect": {"Allow": ["ignored-links"]},
        }
        self.server.seed(
            {"Id": "t", **page}, {"Route": "crawl", "Url": "*/", "Http": 500, "Pass": True}
        )
        self.assertEqual(len(self.server.crawl("t")), 1)
        self.assertEqual(self.server.ask("crawl", *self.server.start(HOME), "css:a").code, 500)
        self.assertEqual(self.broken(), [])

    def test_only_the_next_page_of_a_list_may_match_nothing(self):
        for page, selector, is_spared in [
            ("<a href=p>", "css:a[rel=next]", True),
            ("<li class='next disabled'><a href=x>", "css:.Pagination .on a", True),
            ("<a href=p>", "css:.prodcut a", False),
            ("<a rel=next href=2>", "css:.pagse a[rel=next]", False),
            ("<li class=next><a href=2>", "css:a.next", False),
        ]:
            self.server.control("reset", "")
            self.server.seed({"Id": "t", "State": "Handled", "Content": page})
            self.server.crawl("t", selector)
            self.assertEqual(
                self.broken(), [] if is_spared else [("selector-matched-nothing", False)], selector
            )

    def test_a_namespace_is_named_only_if_it_is_the_cause(self):
        (sitemap,) = self.server.start(HOME + "sitemap.xml")
        self.server.scrape(sitemap, "xpath://loc")
        self.server.scrape(sitemap, "xpath://lock")
        named, plain = (w["Message"] for w in self.server.control("report")["Warnings"])
        self.assert_has(named, "http://www.sitemaps.org/schemas/sitemap/0.9", "local-name()")
        self.assertNotIn("namespace", plain)

    def test_each_call_that_got_202_must_be_repeated(self):
        (task,) = self.server.start(HOME)
        self.assertEqual(
            [self.v3(task, "css:h1", "scrape"), self.v3(task, "css:title", "scrape")], [202, 202]
        )
        self.assertEqual(self.v3(task, "css:title", "scrape"), 200)
        self.assertEqual(self.broken(), [("gave-up-early", True)])
        self.v3(task, "css:h1", "scrape")
        self.assertEqual(self.broken(), [])

    def test_unless_the_task_is_seen_to_end_or_never_does(self):
        polled, failed = self.server.start(HOME, HOME + "outcomes/broken")
        self.v3(polled, "*")
        self.server.poll(polled, times=2)
        self.assertEqual([self.v3(failed, s) for s in ("css:a", "css:b", "css:b")], [202, 202, 403])
        self.assertEqual(self.v3("in-progress", "*"), 202)
        self.assertEqual(self.broken(), [])

    def test_leaving_a_crawl_at_202_fails_strict(self):
        task = f"$({WDSCLIENT} start $WDS_SERVER j {HOME})"
        script = f'curl -s "$WDS_URL/api/v3/tasks/{task}/crawl?selector=*"'
        route = self.write("r.json", {"Route": "crawl", "Steps": [{"Http": 202}, "Pass"]})
        for flags in (), ("--instant", "--fixtures", route):
            done = self.mock("run", "--strict", *flags, "--", "sh", "-c", script, code=1)
            self.assertRegex(done.stdout, "gave-up-early: .* got 202.* was never repeated")

    def test_repeating_one_with_no_pause_is_a_hot_loop(self):
        request = b"GET /api/v3/tasks/in-progress/crawl?selector=* HTTP/1.1\r\nHost: a\r\n\r\n"
        self.assertEqual(self.server.pipeline([request] * 300), {202: 300})
        self.assertEqual(self.broken(), [("hot-loop", False)])

"""What the dashboard shows, in real browsers."""

import json

import dashboard
import secret_job
from browser import ENTER, Chromium, Firefox
from harness import status_path, wait_until

MARKUP = "<img src=x onerror=alert(1)>'\"&amp; +#?"
SHOP = "https://shop.wdsmock.test/"


class Views:
    def test_it_shows_why_a_poller_failed_and_never_polls(self):
        self.show()
        self.page.wait_for("#findings", "No client has sent a request")
        self.server.poll("retry-after", times=2)
        self.page.wait_for("#findings", "ignored-retry-after")
        self.page.wait_for("#requests tr:nth-child(2)", "503")
        self.page.click("#findings a")
        self.page.wait_for("#steps [aria-current]", "Handled")
        self.page.click("#steps button")
        self.page.wait_for("#step", "Retry-After")
        self.assertEqual(self.server.control("tasks/retry-after")["Polls"], 2)
        self.assertEqual(len(self.server.control("requests")["Requests"]), 2)

    def test_it_shows_no_secret_of_a_job(self):
        self.show()
        secret_job.run(self.server)

        def assert_masked(place):
            self.page.wait_for(place, "redacted")
            self.assertNotIn("SECRET", self.page.evaluate("document.documentElement.outerHTML"))

        assert_masked("#tree")
        self.page.click("#tree a")
        self.page.wait_for("#steps [aria-current]", "Handled")
        assert_masked("#step")
        self.page.click("#copy-fixture")
        self.page.click("#requests tr:last-child a")
        assert_masked("body")

    def test_a_job_shows_why_there_were_too_few_products(self):
        self.show()
        self.page.wait_for("#job", "No job has been started")
        self.server.start("https://example.org/", job="earlier")
        self.server.seed({"Page": SHOP + "products/desk-lamp", "Responses": [500]})
        settings = {"Cookies": {"UseCookies": True}}
        lamps, _ = self.server.start_with(settings, SHOP + "lamps/", SHOP + "kitchen/")
        for task in self.server.crawl(lamps, "css: .product a").values():
            self.server.ask("scrape", task, "css: h1")
        self.server.crawl(lamps, "css: a.next")

        tree = [
            f"{SHOP}lamps/ Handled 200, no href found by css: a.next (links to 2 tasks)",
            "/products/brass-lamp Handled 200",
            "/products/desk-lamp Handled 500",
            f"{SHOP}kitchen/ Not asked about",
        ]
        self.wait_for_texts("#tree li", tree)
        counts = "2 Handled 200,1 Handled 500,1 Not asked about,1 no href found by css: a.next"
        self.assertEqual(self.page.texts("#outcomes button"), counts.split(","))
        self.page.wait_for("#config", '"UseCookies": true')
        self.page.click("#outcomes button", "500")
        self.wait_for_texts("#tree li", [tree[0], tree[2]])
        self.page.choose("#jobs", "earlier")
        self.wait_for_texts("#tree a", ["https://example.org/"])

    def test_a_job_shows_its_latest_run_with_its_coverage(self):
        self.show()
        for price, matched in (".prise", "0 of 1"), (".price", "1 of 1"):
            (lamps,) = self.server.start(SHOP + "lamps/")
            brass, _ = self.server.crawl(lamps, "css: .product a").values()
            self.server.request(
                "POST", f"/api/v3/tasks/{brass}/scrape", [{"name": "a", "selector": "css: b"}]
            )
            self.server.scrape(brass, f"css: {price}")
            self.page.wait_for("#coverage", f"scrape css: {price}\t{matched}")
            self.assertIn("crawl css: .product a\t1 of 1\t1 of 2", self.page.text("#coverage"))
            self.assertEqual(".prise" in self.page.text("#job"), price == ".prise")
        self.assertIn(f"scrape {SHOP}products/brass-lamp\ncss: b", self.page.text("#requests"))

    def test_a_link_to_another_host_keeps_its_host(self):
        self.show()
        links = "/own", "//b.test/1", "//b.test/2", "/last"
        page = "".join(f"<a href={link}></a>" for link in links)
        self.server.seed({"Page": "https://a.test/", "Content": page})
        self.server.crawl(*self.server.start("https://a.test/"))
        urls = "https://a.test/ /own https://b.test/1 https://b.test/2 https://a.test/last"
        self.wait_for_texts("#tree a", urls.split())

    def test_a_task_that_robots_txt_forbade_shows_the_line(self):
        self.show()
        self.server.start(SHOP + "outcomes/private")
        self.page.click("#tree a")
        self.page.wait_for(
            "#task-description", f'"Disallow: /outcomes/private", forbids {SHOP}outcomes/private'
        )

    def test_the_selector_box_is_refused_as_a_scrape_is(self):
        self.show()
        self.server.seed({"Id": "gone", "State": 0, "Attempts": [404], "Content": "<h1>No</h1>"})
        self.open_task("gone")
        self.page.retype("#selector", "css: h1" + ENTER)
        self.page.wait_for("#matches", "A scrape gets 403")

    def test_every_count_and_setting_of_a_large_job_can_be_reached(self):
        self.show()
        urls = [f"{SHOP}?{'x' * 50}{n}" for n in range(600)]
        (shop, *_) = self.server.start_with({"Cookies": {"UseCookies": True}}, SHOP, *urls)
        for n in range(25):
            self.server.scrape(shop, f"css: x{n}")
        self.page.click("#outcomes button", "Show all 27")
        self.page.click("#outcomes button", "css: x24")
        self.wait_for_texts("#tree a", [SHOP])
        self.assertRegex(self.page.text("#config pre"), r'(?s)^.{0,50}"UseCookies": true.*x599"')

    def test_a_copied_fixture_gives_the_same_reply(self):
        self.show()
        extra = '{"Big": 1234567890123456789, "One": 1.0, "2": 0, "1": 0}'
        self.server.control("tasks", f'{{"Id": "odd", "State": 10, "Extra": {extra}}}')
        self.open_task("odd")
        self.page.click("#copy-fixture")
        self.page.wait_for("#message", "Copied")
        self.server.control("tasks", self.page.clipboard(), "copy")
        original, copy = (self.server.get(status_path("odd", t)).text for t in (None, "copy"))
        self.assertEqual(copy, original)
        self.assertIn('1234567890123456789,"one":1.0', copy)

    def test_failed_downloads_can_be_listed_and_a_reload_keeps_the_page(self):
        self.show()
        tasks = [
            {"Id": f"t{n}", "State": 0, "Attempts": [200, 404][n % 2 :][:1]} for n in range(120)
        ]
        self.server.seed(*tasks)
        self.page.choose("#state", "failed")
        self.page.type("#search", "test/t")
        self.page.wait_for("#total", "60")
        for first in "t51", "t101":
            self.page.click("#tasks-pager button", "Next")
            self.page.wait_for("#tasks tr:first-child", first)
        self.page.click("#tasks a")
        self.page.wait_for("#task-id", "t101")
        self.page.send("/refresh")
        self.page.wait_for("#tasks tr:first-child", "t101")
        values = "['search', 'state'].map(id => document.getElementById(id).value)"
        self.assertEqual(self.page.evaluate(values), ["test/t", "failed"])
        self.page.click("#tasks-pager button", "Previous")
        self.page.wait_for("#tasks tr:first-child", "t51")

    def test_a_selector_is_tried_on_a_page_and_nothing_moves(self):
        self.show()
        (lamps,) = self.server.start(SHOP + "lamps/")
        before = [self.server.control(path) for path in ("tasks", "requests", "report")]
        self.page.click("#tree a")
        self.page.wait_for("#page-text", "<a rel='next'")
        for selector, result in ("css: a.next", "finds nothing"), ("css: a[", "at character"):
            self.page.retype("#selector", selector + ENTER)
            self.page.wait_for("#matches", result)
        self.page.type("#attribute", "href")
        self.page.retype("#selector", "css: a[rel=next]" + ENTER)
        self.wait_for_texts("#matches li", ["/lamps/?page=2"])
        after = [self.server.control(path) for path in ("tasks", "requests", "report")]
        self.assertEqual((after, self.server.poll(lamps)), (before, ["Created"]))

    def test_a_large_tree_has_pages(self):
        self.show()
        self.server.start(*(f"https://example.org/{n}" for n in range(45)))
        for first in 20, 40:
            self.page.click("#job button", "Next")
            self.page.wait_for("#tree li:first-child", f"example.org/{first}")
        self.page.wait_for("#job", "41 to 45 of 45")

    def test_a_warning_leads_to_its_requests_headers_body_and_gap(self):
        self.show()
        self.server.control("clock", {"Frozen": True})
        self.server.poll("handled")
        self.server.control("clock", {"AdvanceSec": 2.5})
        config = {"StartUrls": [SHOP], "Cookys": {}}
        self.server.request("POST", "/api/v3/jobs/j/start", config, {"X-Mine": "yes"})
        self.server.poll("handled")
        self.page.wait_for("#findings", "bad-job-config")
        self.page.click("#findings a", "Request")
        self.page.wait_for("#requests pre", json.dumps(config))
        self.assert_has(self.page.text("#requests .chosen"), "+2.5 s", "bad-job-config")
        self.assertIn("X-Mine\tyes", self.page.text("#requests .pairs"))

    def test_a_warning_about_a_task_leads_to_a_start_that_names_another(self):
        self.show()
        self.server.start(SHOP + "lamps/")
        self.server.start_anew(SHOP, SHOP + "lamps/")
        self.page.wait_for("#findings", "restarted-job")
        self.page.click("#findings a", "Request")
        self.page.wait_for("#requests pre", f'["{SHOP}", ')

    def test_crawlers(self):
        self.show()
        for _ in range(4):
            self.server.get("/smoothcrawler/node/example-crawler/task")
        (crawler,) = self.server.control("crawlers")["Crawlers"]
        self.page.wait_for("#crawlers", "1 succeeded, 1 failed")
        self.assert_has(self.page.text("#crawlers"), crawler["Status"], "alive")
        self.server.control("crawlers/example-crawler/die", "")
        self.page.wait_for("#crawlers .bad", "dead")
        self.server.control("crawlers/example-crawler/takeover", {"By": "backup"})
        for _ in range(5):
            self.server.get("/smoothcrawler/node/backup/task")
        self.page.wait_for("#crawlers [data-key=backup]", "2 failed\nwith earlier batches")
        self.assertIn("4 writes", self.page.text("#crawlers [data-key=example-crawler]"))
        self.page.click("#crawlers [data-key=example-crawler] a", "3 items")
        self.wait_for_texts("#tasks a", [f"example-crawler.{n}" for n in range(3)])
        self.assertEqual(
            self.page.texts("#tasks .label"), ["Handled 200", "Handled 404", "Created"]
        )
        self.page.click("#tasks-filter button")
        self.page.wait_for("#tasks", "accepted")

    def test_the_list_tells_outcomes_apart(self):
        self.show()
        for text in "Handled 404", "HTTP 503", "Drop: reset", "Handled, no Result":
            self.assertNotEqual(*(self.colour("#tasks span", t) for t in (text, "Handled 200")))

    def test_tenants_with_findings_come_first_and_a_mistyped_one_is_named(self):
        self.show(path="/t/tets-17")
        for n in range(30):
            self.server.poll("nope" if n == 17 else "handled", f"test-{n}")
        self.server.request("POST", "/t/refused/api/v3/jobs/j/start", "{")
        self.page.wait_for("#other-tenants", "test-17 (1 finding); refused (1 warning)")
        self.page.wait_for("#findings", 'Tenant "tets-17" is not in use')
        options = self.page.evaluate(
            "[...document.querySelectorAll('#tenant option')].map(e => e.text)"
        )
        self.assertEqual(options[2:14], [f"test-{n}" for n in range(12)])
        self.assertIn("tets-17 (not in use)", options)
        self.page.click("#other-tenants a")
        self.page.wait_for("#findings", "unknown-task")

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
        self.page.click("#step summary")
        self.wait_for_refresh()
        self.page.wait_for("#step td", "7; Domain=wdsmock.test; Path=/; HttpOnly")

    def test_filtering_and_paging_through_a_hundred_thousand_tasks(self):
        lines = "".join(f'{{"Id": "t{n:05}", "State": {10 + n % 2}}}\n' for n in range(100_000))
        self.show("--no-builtins", "--fixtures", self.write("many.jsonl", lines))
        self.page.wait_for("#total", "100,000")
        self.assertEqual(len(self.page.texts("#tasks tr")), 25)
        for button, first in ("Next", "t00025"), ("Next", "t00050"), ("Previous", "t00025"):
            self.page.click("#tasks-pager button", button)
            self.page.wait_for("#tasks tr:first-child", first)
        self.page.choose("#state", "InProgress")
        self.page.type("#search", "t9999")
        self.wait_for_texts("#tasks a", [f"t9999{n}" for n in "13579"])

    def test_tenants_the_clock_and_reset(self):
        self.show(path="/t/first")
        self.server.seed(
            {"Id": "a-task", "Steps": [{"State": 11, "Seconds": 25}, 12]}, tenant="second"
        )
        self.server.control("clock", {"Frozen": True}, "second")
        self.server.poll("a-task", "second")
        self.page.wait_for("#other-tenants", "second")
        self.assertEqual(self.page.evaluate("document.getElementById('tenant').value"), "first")
        self.page.choose("#tenant", "second")
        self.page.wait_for("#tasks tr:first-child", "InProgress")
        self.page.click("#advance")
        self.page.wait_for("#tasks tr:first-child", "Deleted")
        self.page.click("#frozen")
        wait_until(lambda: not self.server.control("clock", tenant="second")["Frozen"])
        self.reset_tenant()
        self.assertEqual(self.server.poll("a-task", "second"), [404])

    def test_users_text_stays_text_and_is_copied_faithfully(self):
        self.show()
        attempt = {"ReasonPhrase": MARKUP, "Url": MARKUP, "ResponseHeaders": {MARKUP: MARKUP}}
        texts = dict.fromkeys(["Id", "Description", "Content"], MARKUP)
        self.server.seed(texts | {"State": 0, "Attempts": [attempt]}, {"Job": MARKUP, "Config": {}})
        self.server.request("GET", status_path(MARKUP + "!"), MARKUP, {"X-Mine": MARKUP})
        self.page.click("#findings a", "Request")
        self.page.wait_for("#requests pre", MARKUP)
        self.open_task(MARKUP)
        for part in "#findings", "#jobs", "#page-text":
            self.page.wait_for(part, MARKUP)
        self.assertEqual(self.page.evaluate("document.images.length"), 0)
        self.assertIn(
            "default-src 'none'", self.server.get("/_mock/").headers["Content-Security-Policy"]
        )

        self.page.click("#copy-curl")
        self.page.wait_for("#message", "Copied")
        printed = self.call("sh", "-c", self.page.clipboard()).stdout
        self.assertEqual(json.loads(printed)["result"]["url"], MARKUP)
        hide = (
            "Object.assign(navigator.clipboard, {writeText: null})"  # as on a remote http:// page
        )
        self.page.evaluate(f"void {hide}")
        self.page.click("#copy-fixture")
        self.page.wait_for("#message", "selected")
        fixture = json.loads(self.page.evaluate("document.getElementById('copied').value"))
        self.assertEqual([fixture], self.export(self.write("copied.json", fixture)))
        self.assertEqual(fixture["Id"], MARKUP)


class InChromium(Views, dashboard.DashboardCase):
    BROWSER = Chromium

    def test_light_and_dark(self):
        self.show()
        colours = set()
        for scheme in "dark", "light":
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            self.page.devtools("Emulation.setEmulatedMedia", features=features)
            colours.add(self.page.evaluate("getComputedStyle(document.body).backgroundColor"))
        self.assertEqual(len(colours), 2)


class InFirefox(Views, dashboard.DashboardCase):
    BROWSER = Firefox

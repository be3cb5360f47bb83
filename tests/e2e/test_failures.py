"""What a failed test asks of the server: to keep its tenant, a summary, and its fixtures."""

import re

import secret_job
from harness import Case, count_rows

SHOP = "https://shop.wdsmock.test/"


class Summaries(Case):
    def summary(self, server):
        text = server.control("failure", "test_x: boom", "t")["Summary"]
        return re.sub(r"\d\d:\d\d:\d\d\.\d{3} ", "", text).splitlines()

    def test_it_names_pages_and_selectors(self):
        server = self.serve()
        lamps, missing = server.start(SHOP + "lamps/", SHOP + "nope", tenant="t")
        fields = [{"name": name, "selector": f"css: {name}"} for name in ("h1", ".prise")]
        server.scrape(lamps, "*", tenant="t")
        server.request("POST", f"/t/t/api/v3/tasks/{lamps}/scrape", fields)
        server.ask("crawl", missing, "css: a", tenant="t")
        server.poll("handled", "t", times=150)
        server.get("/t/t/api/v9")
        lines = self.summary(server)
        self.assertRegex(lines[1], r'^  selector-matched-nothing: the selector "css: .prise"')
        expected = f"""Coverage:
  scrape "css: h1" matched on 1 of 1 page
  scrape "css: .prise" matched on 0 of 1 page
Requests:
  start {SHOP}lamps/ -> 200
  scrape {SHOP}lamps/ "*" -> 200
  scrape {SHOP}lamps/ "css: h1", "css: .prise" -> 200, 1 selector found nothing
  crawl {SHOP}nope "css: a" -> 403: there is no page to read, because the site answered 404 \
Not Found for {SHOP}nope
  status handled -> 200, the task is Handled (150 times)
  GET /t/t/api/v9 -> 404: there is no route GET /t/t/api/v9"""
        self.assertEqual(lines[2:], expected.splitlines())

    def test_a_long_one_has_the_last_requests_and_the_first_warnings(self):
        server = self.serve()
        self.assertEqual(self.summary(server), ["No request reached this tenant."])
        for n in range(120):
            server.start(f"https://a.test/{n}", job=f"j{n}", tenant="t")
        lines = self.summary(server)
        heads = ["  and 100 more", "Requests, the last 100 of 120:"]
        self.assertEqual(lines[21:24], [*heads, "  start https://a.test/20 -> 200"])
        self.assertEqual(lines[-1], "  start https://a.test/119 -> 200")

    def test_it_has_no_secret_and_no_control_character(self):
        server = self.serve()
        task, *_ = server.start_with(secret_job.CONFIG, tenant="t")
        server.poll(task, "t")
        server.poll("a\x1b[2Jb", "t")
        text = server.control("failure", "cannot get https://u:SECRET@a.test/", "t")["Summary"]
        text += (
            server.control("report", tenant="t")["Failure"] + server.get("/t/t/_mock/fixtures").text
        )
        self.assertIn("redacted", text)
        self.assertNotRegex(text, "SECRET|\x1b")

    def test_only_the_server_of_run_is_temporary(self):
        self.assertFalse(self.serve().control("failure", "", "t")["IsTemporary"])
        done = self.mock("run", "--", "sh", "-c", "curl -s -d x $WDS_URL/t/t/_mock/failure")
        self.assertIn('"IsTemporary":true', done.stdout)


class KeptTenants(Case):
    def test_what_a_failed_test_left_undone_is_no_longer_pending(self):
        server = self.serve()
        server.poll("lifecycle", "t")
        report = server.control("report", tenant="t")
        self.assertEqual((report["Failure"], report["Findings"][0]["Pending"]), (None, True))
        server.control("failure", b"test_x: \xff" + b"x" * 5000 + b" the end", "t")
        report = server.control("report", tenant="t")
        self.assertRegex(report["Failure"], r"^test_x: \ufffdx{900,1000}…x+ the end")
        self.assertFalse(report["Findings"][0]["Pending"])
        self.assertTrue(server.control("tenants?counts=true")["Counts"][0]["HasFailed"])
        server.control("reset", "", "t")
        self.assertIsNone(server.control("report", tenant="t")["Failure"])

    def test_only_the_newest_hundred_are_kept_and_none_outlasts_the_server(self):
        db = self.folder / "f.db"
        server = self.serve("--db", db)
        for name in "busy", *(f"t{n}" for n in range(103)):
            server.seed({"Id": "a", "State": 0}, tenant=name)
        for n in reversed(range(103)):
            server.control("failure", "", f"t{n}")
        kept = ["busy", *(f"t{n}" for n in range(100))]
        self.assertEqual(server.control("tenants")["Tenants"], kept)
        self.assertEqual(count_rows(db, "tasks"), 101)
        self.assert_refused(server.request("POST", "/_mock/failure", ""), 400, "/t/NAME")
        server.stop()
        self.assertEqual(self.serve("--db", db).control("tenants")["Tenants"], ["busy"])


class SavedFixtures(Case):
    def outcomes(self, server, tenant):
        urls = [f"https://a.test/{path}" for path in ("", "slow", "own", "private", "old/")]
        urls += ["https://b.test/nope", "https://c.test/", SHOP + "lamps/"]
        tasks = server.start(*urls, tenant=tenant)
        scrapes = [server.ask("scrape", task, "css: h1", tenant=tenant).text for task in tasks * 2]
        statuses = [server.status(task, tenant) for task in tasks]
        return scrapes, statuses, server.poll("mine", tenant, 2), server.poll("shared", tenant)

    def test_they_give_the_same_answers_on_a_new_server(self):
        for name in "index.html", "slow.html", "old/index.html", "unused.html":
            self.write(f"site/a.test/{name}", f"<h1>{name}</h1>")
        self.write("site/a.test/robots.txt", "User-agent: *\nDisallow: /private")
        self.write("site/a.test/unused-large.html", "x" * 9_000_000)
        self.write("site/b.test/index.html", "<h1>b</h1>")
        own = self.write("f.json", {"Page": "https://a.test/own", "Content": "<h1>own</h1>"})
        server = self.serve("--site", self.folder / "site", "--fixtures", own)
        server.control("tasks?scope=base", {"Id": "shared", "State": "Deleted"})
        server.seed(
            {"Id": "mine", "Steps": ["Created", {"Http": 503}]},
            {"Match": "https://c.test/*", "State": "Handled", "Content": "<h1>c</h1>"},
            {"Route": "scrape", "Steps": [{"Http": 502}, "Pass"]},
            {"Page": "https://a.test/slow", "Steps": ["InProgress"]},
            {"Page": "https://a.test/own", "Steps": []},
            {"Page": SHOP + "lamps/", "Responses": [{"DownloadTimeSec": 3}]},
            tenant="t",
        )
        server.seed({"Id": "of-another-test", "State": 0}, tenant="other")
        first = self.outcomes(server, "t")
        saved = server.get("/t/t/_mock/fixtures").text
        self.assertNotRegex(saved, 'unused|of-another-test|"Job"|lifecycle')
        again = self.serve("--fixtures", self.write("saved.json", saved))
        self.assertEqual(self.outcomes(again, "default"), first)
        self.assert_has("".join(first[0]), "own", "Lamps", "slow.html", "404", "Robots")

    def test_a_small_mirror_is_saved_whole_so_that_a_fixed_program_can_go_further(self):
        for name in "a.html", "b.html":
            self.write(f"site/a.test/{name}", name)
        saved = self.serve("--site", self.folder / "site").control("fixtures")["Tasks"]
        self.assertEqual([page["Content"] for page in saved], ["a.html", "b.html"])

    def test_a_database_gives_a_tenants_own_but_not_its_whole_mirror(self):
        for name in "index.html", "unused.html":
            self.write(f"site/a.test/{name}", name)
        self.mock("seed", "--db", "f.db", "--site", "site")
        first = self.serve("--db", self.folder / "f.db")
        first.seed({"Id": "mine", "State": 0})
        first.start("https://example.com/")
        first.stop()
        saved = self.serve("--db", self.folder / "f.db").control("fixtures")
        self.assertEqual([fixture.get("Id") for fixture in saved.pop("Tasks")], ["mine"])
        self.assertEqual(saved, {})

    def test_a_tenant_with_none_gives_a_file_that_loads(self):
        saved = self.serve().get("/_mock/fixtures").text
        self.assertEqual(self.export(self.write("saved.json", saved)), [])

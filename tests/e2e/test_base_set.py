"""?scope=base changes what every tenant sees, and Matches, pages and Routes can be managed."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from harness import (
    Case,
    count_rows,
    is_answered,
    raw_request,
    read_reply,
    status_path,
    tasks_as_lines,
)

SCRIPT = {"Id": "t", "Steps": ["Created", "InProgress", "Handled"]}
OTHERS = {
    "matches": {"Match": "https://m.test/?/*", "State": "Deleted"},
    "pages": {"Page": "https://p.test/dir/", "Content": "<h1>page</h1>"},
    "routes": {"Route": "ready", "Http": 503},
}


def path_of(kind):
    return f"{kind}/{quote(next(iter(OTHERS[kind].values())), '')}"


class Seeding(Case):
    def test_every_tenant_sees_it_and_no_reset_removes_it(self):
        server = self.serve()
        server.seed({"Id": "t", "State": "Deleted"}, tenant="own")
        self.assertEqual(server.control("tasks?scope=base", SCRIPT, "any")["Ids"], ["t"])
        self.assertEqual(server.control("tenants")["Tenants"], ["own"])
        self.assertEqual(
            server.poll("t", "a", 2) + server.poll("t"), ["Created", "InProgress", "Created"]
        )
        self.assertEqual(server.poll("t", "own"), ["Deleted"])
        server.control("tasks/t?scope=base", SCRIPT, method="PUT")
        self.assertEqual(server.poll("t", "a"), ["Created"])
        server.control("tenants", method="DELETE")
        self.assertEqual(server.poll("t", "own"), ["Created"])

    def test_a_fault_or_another_scope_changes_nothing(self):
        server = self.serve()
        self.assert_refused(
            server.request("POST", "/_mock/tasks?scope=base", [SCRIPT, {}]), 400, "$[1]"
        )
        self.assert_refused(
            server.request("POST", "/_mock/tasks?scope=all", SCRIPT), 400, "base or tenant"
        )
        self.assertEqual(server.poll("t"), [404])

    def test_a_reload_says_that_it_hides_a_sites_page(self):
        server = self.serve("--site", self.write("site/h/a", "one").parents[1])
        server.control("tasks?scope=base", {"Page": "//h/a", "Content": "seeded"})
        self.write("site/h/a", "other")
        self.assertIn("overrides it", server.control("reload", "")["Warnings"][0])

    def test_it_hides_a_file_until_it_is_deleted(self):
        server = self.serve("--fixtures", self.write("f.json", {"Id": "t", "State": "Handled"}))
        self.assert_refused(
            server.request("DELETE", "/_mock/tasks/t?scope=base"), 404, "was seeded"
        )
        server.control("tasks?scope=base", SCRIPT)
        self.write("f.json", {"Id": "t", "State": "Deleted"})
        self.assertIn("overrides it", server.control("reload", "")["Warnings"][0])
        self.assertEqual(server.poll("t", "a"), ["Created"])
        server.control("tasks/t?scope=base", method="DELETE")
        self.assertEqual(server.poll("t", "a"), ["Deleted"])

    def test_a_report_misses_nothing_while_polls_restart_its_tasks(self):
        """A report first lets polls in after 128 tasks, so these begin with the next one."""
        count, server, is_done = 1000, self.serve(), threading.Event()

        def poll(numbers):
            with server.connect() as connection:
                for number in numbers:
                    connection.request("GET", status_path(f"t{number}", "a"))
                    connection.getresponse().read()

        def seed():
            task = {"State": "Created", "Expect": {"MaxPolls": 0, "Allow": ["hot-loop"]}}
            server.control("tasks?scope=base", tasks_as_lines(count, task))

        def report():
            while not is_done.is_set():
                findings = server.control("report", tenant="a")["Findings"]
                self.assertEqual(len({finding["Task"] for finding in findings}), count)

        seed()
        poll(range(count))
        seed()
        with ThreadPoolExecutor() as pool:
            reporting = pool.submit(report)
            try:
                poll(range(128, count))
            finally:
                is_done.set()
        reporting.result()

    def test_it_is_stored_and_exported(self):
        db = self.folder / "f.db"
        server = self.serve("--db", db)
        server.control("tasks?scope=base", [SCRIPT, SCRIPT | {"Id": "gone"}, *OTHERS.values()])
        (copy,) = server.start("https://wdsmock.test/t", tenant="a")
        server.control("tasks?scope=base", {"Id": "t", "State": "Deleted"})
        server.control("tasks/gone?scope=base", method="DELETE")
        server.stop(kill=True)
        expected = self.write("f.json", [*OTHERS.values(), {"Id": "t", "State": "Deleted"}])
        self.assertEqual(self.export("--db", db), self.export(expected))
        server = self.serve("--db", db)
        self.assertEqual(server.poll("t", "a") + server.poll(copy, "a"), ["Deleted", "Created"])
        server.control("reset", "", "a")
        self.assertEqual(count_rows(db, "fixtures"), 4)

    def test_a_failed_post_takes_no_started_tasks_source_with_it(self):
        db = self.folder / "f.db"
        sources = self.write("f.jsonl", tasks_as_lines(200, {"State": "Deleted"}, "s"))
        server = self.serve("--db", db, "--fixtures", sources)
        body = tasks_as_lines(60_000, {"State": 0, "Attempts": [200]}) + "{}"
        with server.socket(raw_request("POST", "/_mock/tasks?scope=base", body)) as post:
            started = [server.start(f"https://wdsmock.test/s{n}")[0] for n in range(200)]
            self.assertEqual(read_reply(post).code, 400)
        server.stop()
        server = self.serve("--db", db)
        self.assertEqual({server.poll(task)[0] for task in started}, {"Deleted"})

    def test_it_waits_for_work_under_way_and_holds_up_no_other(self):
        db = self.folder / "f.db"
        path = self.write("f.json", SCRIPT)
        server = self.serve("--db", db, "--fixtures", path)
        blocker = sqlite3.connect(db)
        self.addCleanup(blocker.close)
        blocker.execute("BEGIN IMMEDIATE")
        put = self.enter(server.socket(raw_request("PUT", "/t/a/_mock/tasks/u", {"State": 0})))
        server.control("tasks", tenant="b")
        path.write_text('{"Id": "t", "State": "Deleted"}')
        reload = self.enter(server.socket(raw_request("POST", "/_mock/reload")))
        for _ in range(20):
            self.assertEqual(server.poll("example-crawler.0", "b"), ["Created"])
            state = server.control("tasks/t", tenant="b")["State"]
            has_given_up = is_answered(put)  # after 2 s, which may pass on a slow machine
            self.assertTrue(state == "Created" or has_given_up)
        blocker.rollback()
        reply = read_reply(put)
        if has_given_up or reply.code != 200:
            self.assertIn("lock", reply.text)
        self.assertEqual(read_reply(reload).code, 200)
        self.assertEqual(server.poll("t", "b"), ["Deleted"])


class OtherKinds(Case):
    def effects(self, server, tenant):
        match, page = server.start_anew("https://m.test/a/b", "https://p.test/dir/", tenant=tenant)
        ready = server.get(f"/t/{tenant}/ready").code
        scraped = server.ask("scrape", page, "css: h1", tenant=tenant)
        return [
            *server.poll(match, tenant),
            scraped.json if scraped.code == 200 else scraped.code,
            ready,
        ]

    def test_a_post_counts_each_kind(self):
        reply = self.serve().control("tasks", [SCRIPT, *OTHERS.values(), {"Page": "http://a.test"}])
        counts = {"Tasks": 1, "Matches": 1, "Crawlers": 0, "Pages": 2, "Jobs": 0, "Routes": 1}
        self.assertEqual(reply, {"Ids": ["t"], "Counts": counts, "Warnings": []})

    def test_each_is_listed_read_and_deleted(self):
        path = self.write("f.json", list(OTHERS.values()))
        for number, flags in enumerate([[], ["--fixtures", path]]):
            flags += ["--no-builtins", "--db", self.folder / f"{number}.db"]
            server = self.serve(*flags)
            server.seed(*OTHERS.values(), tenant="a")
            self.assertEqual(self.effects(server, "a"), ["Deleted", ["page"], 503])
            for (kind, fixture), exported in zip(OTHERS.items(), self.export(path), strict=True):
                listed = [dict([next(iter(fixture.items()))])]
                self.assertEqual(
                    server.control(kind, tenant="a"),
                    {kind.title(): listed, "Next": None, "Total": 1},
                )
                self.assertEqual(server.control(path_of(kind), tenant="a"), {"Fixture": exported})
                server.control(path_of(kind), tenant="a", method="DELETE")
            for _ in "before a restart", "after it":
                self.assertEqual(self.effects(server, "a"), ["Created", 422, 200])
                for kind in OTHERS:
                    self.assertEqual(server.control(kind, tenant="a")["Total"], 0)
                    self.assert_refused(
                        server.get("/t/a/_mock/" + path_of(kind)), 404, "there is no"
                    )
                server.stop()
                server = self.serve(*flags)
        server.control("reset", "", "a")
        self.assertEqual(self.effects(server, "a"), ["Deleted", ["page"], 503])

    def test_ending_a_route_in_any_way_ends_its_retry_after(self):
        busy = {"Route": "start", "Http": 503, "Headers": {"Retry-After": 60}}
        for scope in "tenant", "base":
            server = self.serve()
            server.control(f"tasks?scope={scope}", busy)
            server.request("POST", "/api/v3/jobs/job/start", {"StartUrls": ["http://a.test/"]})
            server.control(f"routes/start?scope={scope}", method="DELETE")
            server.start("http://a.test/")
            self.assertEqual(server.control("report")["Findings"], [])

    def test_a_deleted_match_gives_way_to_the_next(self):
        many = [{"Match": f"*/{n}", "State": "Created"} for n in range(20)]
        for others in [], many:
            server = self.serve()
            server.control(
                "tasks?scope=base", [{"Match": "*", "State": "Handled"}, *others, OTHERS["matches"]]
            )
            server.control(path_of("matches"), method="DELETE")
            self.assertEqual(server.poll(server.start("https://m.test/a/b")[0]), ["Handled"])

    def test_pages_are_found_by_any_spelling_and_listed_in_parts(self):
        self.write("site/a.test/dir/index.html", "mirrored")
        server = self.serve("--no-builtins", "--site", self.folder / "site")
        server.seed(*({"Page": f"https://b.test/{n}/", "Content": str(n)} for n in range(5)))
        for url, content in ("HTTPS://B.test:443/3/", "3"), ("http://a.test/dir/", "mirrored"):
            for spelling in url, quote(url, ""):
                self.assertEqual(server.control(f"pages/{spelling}")["Fixture"]["Content"], content)
        part = server.control("pages?q=b.test&limit=2&after=https://b.test/0/")
        self.assertEqual(
            [page["Page"] for page in part["Pages"]], ["https://b.test/1/", part["Next"]]
        )
        self.assertEqual((part["Next"], part["Total"]), ("https://b.test/2/", 5))
        for page in server.control("pages?q=a.test")["Pages"]:
            server.control("pages/" + quote(page["Page"], ""), method="DELETE")
        self.assertEqual(server.control("pages")["Total"], 5)

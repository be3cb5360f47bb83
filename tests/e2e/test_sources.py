"""A started task shares its source's content, and keeps its meaning whatever becomes of that."""

from harness import Case, capped, count_rows

MOVED = {"HttpStatusCode": 301, "ResponseHeaders": {"Location": "new"}}
MATCH = {
    "Match": "https://a.test/*",
    "State": "Handled",
    "Attempts": [MOVED, 200],
    "Content": "old",
}
TASK = {"Id": "t", "State": "Handled", "Attempts": [503, 404], "Content": "old"}
URLS = ["https://a.test/x/y", "https://wdsmock.test/t"]


class Sources(Case):
    def setUp(self):
        super().setUp()
        self.db = self.folder / "f.db"

    def meanings(self, server, ids):
        return [(server.status(task), server.control(f"tasks/{task}")["Fixture"]) for task in ids]

    def test_a_large_match_is_held_once_however_many_urls_it_starts(self):
        urls = [f"https://a.test/{n}/page" for n in range(10_000)]
        for flags in [], ["--db", self.db]:
            server = self.serve(*flags, **capped(100))
            server.seed(MATCH | {"Content": "x" * 10**6})
            last = server.start(*urls)[-1]
            self.assertEqual(server.status(last)["Result"]["Url"], "https://a.test/9999/new")
            self.assertEqual(len(server.control(f"tasks/{last}")["Fixture"]["Content"]), 10**6)
            server.stop()
        self.assertLess(self.db.stat().st_size, 10 * 10**6)

    def test_a_copy_outlives_its_sources_replacement_and_removal(self):
        for flags in [], ["--db", self.db]:
            server = self.serve(*flags)
            server.seed(MATCH, TASK)
            ids = server.start(*URLS)
            ids += server.start(*(f"https://wdsmock.test/{task}" for task in ids))
            before = self.meanings(server, ids)
            self.assertEqual([fixture["Content"] for _, fixture in before], ["old"] * 4)
            self.assertEqual(before[2][0]["Result"]["Url"], "https://a.test/x/new")
            server.seed({"Match": MATCH["Match"], "State": "Deleted"})
            server.control("tasks/t", method="DELETE")
            self.assertEqual(self.meanings(server, ids), before)
            server.stop()
        self.assertEqual(self.meanings(self.serve("--db", self.db), ids), before)

    def test_a_copy_outlives_a_source_that_is_absent_after_a_restart(self):
        server = self.serve("--db", self.db, "--fixtures", self.write("f.json", [MATCH, TASK]))
        ids = server.start(*URLS, "https://wdsmock.test/redirect-chain")
        before = self.meanings(server, ids)
        server.stop(kill=True)
        server = self.serve("--db", self.db, "--no-builtins")
        self.assertEqual(self.meanings(server, ids), before)
        self.assertEqual(server.control("tasks")["Total"], len(ids))
        self.assertEqual(server.poll(server.start("https://a.test/z")[0]), ["Created"])

    def test_a_copy_outlives_a_source_that_seed_replaces(self):
        self.mock("seed", "--db", self.db, self.write("f.json", [MATCH, TASK]))
        server = self.serve("--db", self.db)
        ids = server.start(*URLS)
        before = self.meanings(server, ids)
        server.stop()
        newer = [{"Match": MATCH["Match"], "State": "Deleted"}, {"Id": "t", "State": "Deleted"}]
        self.mock("seed", "--db", self.db, self.write("f.json", newer))
        server = self.serve("--db", self.db)
        self.assertEqual(self.meanings(server, ids), before)
        self.assertEqual(server.poll("t"), ["Deleted"])

    def test_a_kept_source_leaves_the_file_with_its_last_copy(self):
        server = self.serve("--db", self.db)
        rows = "fixtures WHERE kind <> 'job'"
        for _ in range(2):
            copies = {t: server.start("https://wdsmock.test/handled", tenant=t)[0] for t in "ab"}
            self.assertEqual((count_rows(self.db, "tasks"), count_rows(self.db, rows)), (2, 3))
            server.control("reset", {}, "a")
            self.assertEqual(server.poll(copies["b"], "b"), ["Handled"])
            self.assertEqual(count_rows(self.db, rows), 2)
            server.control(f"tasks/{copies['b']}", tenant="b", method="DELETE")
            self.assertEqual((count_rows(self.db, rows), count_rows(self.db, "attempts")), (0, 0))

    def test_a_job_may_copy_a_task_that_it_also_restarts(self):
        for flags in [], ["--db", self.db]:
            server = self.serve(*flags)
            server.seed(MATCH)
            (task,) = server.start(URLS[0])
            history = server.status(task)["IntermedResults"]
            restarted, copy = server.start(URLS[0], f"https://wdsmock.test/{task}")
            self.assertEqual((restarted, len(history)), (task, 1))
            self.assertEqual(server.status(copy)["IntermedResults"], history)

    def test_a_start_is_refused_if_any_url_makes_its_task_too_large(self):
        server = self.serve()
        cookies = [f"c{n}={'v' * 3000}; Domain=a.test" for n in range(10)]
        server.seed(
            MATCH
            | {
                "Match": "*",
                "Attempts": [{"ResponseHeaders": {"Set-Cookie": cookies}}] + [200] * 900,
            }
        )
        job = {"StartUrls": ["https://longer.example/x", "https://a.test/"]}
        reply = server.request("POST", "/api/v3/jobs/j/start", job)
        self.assertEqual(reply.code, 413)
        self.assert_has(reply.text, "$.StartUrls[1]", "16 MiB", '(in "*")')
        self.assertEqual(server.poll(server.start(job["StartUrls"][0])[0]), ["Handled"])

    def test_a_refused_start_changes_no_finding(self):
        server = self.serve()
        server.seed({"Id": "e", "State": "Handled", "Expect": {"MinPolls": 1}})
        (finding,) = server.control("report")["Findings"]
        job = {"StartUrls": ["https://wdsmock.test/e", ""]}
        self.assertEqual(server.request("POST", "/api/v3/jobs/j/start", job).code, 400)
        self.assertEqual(server.control("report")["Findings"], [finding])

    def test_a_tenants_match_beats_one_of_the_base_set(self):
        server = self.serve("--fixtures", self.write("f.json", [MATCH]))
        server.seed({"Match": "*", "State": "Deleted"}, tenant="a")
        states = [server.poll(server.start(URLS[0], tenant=t)[0], t) for t in "ab"]
        self.assertEqual(states, [["Deleted"], ["Handled"]])

    def test_each_url_finds_its_own_among_thousands_of_matches(self):
        server, numbers = self.serve(), range(5000)
        server.seed(
            {"Match": "https://*", "State": "Deleted"},
            *(
                {"Match": f"https://*.test/{n}/*", "State": "Handled", "Content": str(n)}
                for n in numbers
            ),
            {"Match": "*/last", "State": "AccessDeniedForRobots"},
        )
        *ids, unmatched, last = server.start(
            *(f"https://a.test/{n}/" for n in numbers), "https://a.test/x/", "https://a.test/1/last"
        )
        for n in numbers[::97]:
            self.assertEqual(server.control(f"tasks/{ids[n]}")["Fixture"]["Content"], str(n))
        self.assertEqual(
            server.poll(unmatched) + server.poll(last), ["Deleted", "AccessDeniedForRobots"]
        )

"""What a server makes of the rows that it finds in a file: edited, left over, or hiding others."""

import contextlib
import re
import shutil
import sqlite3

from harness import Case, count_rows, status_path, tasks_as_lines

HANDLED = {"State": "Handled"}
COOKIE = {"ResponseHeaders": {"Set-Cookie": "a=1"}}
PAGE = {"Page": "http://a.test/", "Responses": [503, {"Content": "<p>second</p>"}], "Content": "x"}
RETRY = {
    "DownloadErrorHandling": {
        "Policy": "Retry",
        "RetryPolicyParams": {"RetriesLimit": 1, "RetryDelayMs": 0},
    }
}

# An edit that wdsmock would never make, and what it then says.
DAMAGE = [
    ("UPDATE fixtures SET kind = 'other'", "missing its kind, id or steps"),
    ("DELETE FROM steps", "missing its kind, id or steps"),
    ("UPDATE fixtures SET document = NULL WHERE kind = 'match'", "has no document"),
    ("UPDATE fixtures SET document = NULL WHERE kind = 'page'", "has no document"),
    ("UPDATE fixtures SET document = '{}' WHERE kind = 'page'", "the page http://a.test/"),
    ("UPDATE fixtures SET kind = 'route' WHERE kind = 'match'", "is not a Route"),
    ("UPDATE fixtures SET url = NULL WHERE source", "a started task has no url"),
    ("UPDATE fixtures SET source = 999 WHERE source", "its source is missing"),
    (
        "UPDATE fixtures SET source = (SELECT key FROM fixtures WHERE kind = 'page') WHERE source",
        "its source is missing",
    ),
    (
        "UPDATE fixtures SET source = (SELECT min(key) FROM fixtures WHERE source) WHERE url = 'http://c.test/m'",
        "its source is missing",
    ),
    ("UPDATE steps SET last_key = key - 1", "a key is out of range"),
    ("UPDATE steps SET state = NULL, http_code = 199", "no valid state"),
    ("UPDATE steps SET state = NULL, http_code = 600", "no valid state"),
    ("UPDATE attempts SET response_headers = 0", "more headers or cookies than its stored count"),
    ("UPDATE attempts SET response_headers = 99", "higher than the number of its rows"),
    ("UPDATE attempts SET request_date_utc = 'soon'", "a date cannot be read"),
    ("UPDATE attempts SET wait_time_sec = 9e999", "not a finite number"),
    ("UPDATE cookies SET owner = 999", "has no attempt"),
]


class Rows(Case):
    def setUp(self):
        super().setUp()
        self.db = self.folder / "f.db"

    def sql(self, script):
        with contextlib.closing(sqlite3.connect(self.db)) as db:
            db.executescript(script)

    def test_damage_is_named(self):
        server = self.serve("--db", self.db)
        server.seed(PAGE, {"Id": "t", "Attempts": [COOKIE]} | HANDLED, {"Match": "*/m"} | HANDLED)
        server.start("http://b.test/m", "http://c.test/m")
        server.stop()
        sound = shutil.copy(self.db, self.folder / "sound.db")
        for edit, message in DAMAGE:
            with self.subTest(edit):
                shutil.copy(sound, self.db)
                self.sql(edit)
                self.assert_has(
                    self.mock("export", "--db", self.db, code=1).stderr, "is damaged", message
                )

    def test_a_download_and_its_copy_keep_their_response_and_go_with_their_page(self):
        server = self.serve("--db", self.db, "--fixtures", self.write("page.json", PAGE))
        (download,) = server.start_with(RETRY, PAGE["Page"])
        (copy,) = server.start(f"https://wdsmock.test/{download}")
        server.control(f"tasks/{download}", method="DELETE")
        server.stop(kill=True)
        server = self.serve("--db", self.db)
        self.assertEqual(server.scrape(copy, "css: p"), ["second"])
        self.assertEqual(server.poll(download), [404])
        server.stop()
        self.assertEqual(count_rows(self.db, "fixtures WHERE retired"), 2)
        self.sql(f"UPDATE fixtures SET retired = 1 WHERE id = '{copy}'")
        self.serve("--db", self.db).stop()
        self.assertEqual(count_rows(self.db, "fixtures WHERE kind <> 'job'"), 0)

    def test_what_is_replaced_or_deleted_leaves_the_file(self):
        task = {"Id": "t", "Attempts": [COOKIE] * 300} | HANDLED
        for _ in range(2):
            self.mock("seed", "--db", self.db, self.write("t.json", task))
            self.assertEqual(count_rows(self.db, "attempts"), 300)
        server = self.serve("--db", self.db)
        for scope in "?scope=base", "", "":
            server.control("tasks" + scope, task)
        self.assertEqual(count_rows(self.db, "attempts"), 600)
        for scope in "?scope=base", "":
            server.control("tasks/t" + scope, method="DELETE")
        for table in "fixtures", "steps", "packed_steps", "attempts", "headers", "cookies":
            self.assertEqual(count_rows(self.db, table), 0, table)

    def test_seed_deletes_a_fixture_of_one_row_that_it_replaces(self):
        for _ in range(2):
            self.mock("seed", "--db", self.db, self.write("f.json", PAGE))
        self.assertEqual(count_rows(self.db, "fixtures"), 1)

    def test_no_key_of_a_hidden_range_is_used_again(self):
        self.mock("seed", "--db", self.db, self.write("t.json", HANDLED))
        self.sql("INSERT INTO hidden_ranges VALUES ('default', 0, 1000)")
        server = self.serve("--db", self.db)
        server.seed({"Id": "new"} | HANDLED)
        self.assertEqual(count_rows(self.db, "tasks"), 2)

    def test_headers_keep_their_values_in_order(self):
        headers = [{"Name": n, "Values": v} for n, v in (("A", ["1", "2"]), ("B", []), ("A", [""]))]
        task = {
            "Id": "t",
            "Attempts": [{"RequestHeaders": headers, "ResponseHeaders": headers[1:]}],
        } | HANDLED
        server = self.serve("--db", self.db)
        server.seed(task, {"Id": "next", "Http": 599, "Headers": {"A": ["1", "2"]}})
        result = server.control("tasks/t")["Fixture"]["Result"]
        self.assertEqual(
            (result["RequestHeaders"], result["ResponseHeaders"]), (headers, headers[1:])
        )
        server.stop()
        reply = self.serve("--db", self.db).get(status_path("next"))
        self.assertEqual((reply.code, reply.headers.get_all("A")), (599, ["1", "2"]))

    def test_the_first_ten_fixtures_that_the_file_hides_are_named(self):
        for count in 10, 11:
            path = self.write("f.jsonl", tasks_as_lines(count, HANDLED))
            self.mock("seed", "--db", self.db, path)
            server = self.serve("--db", self.db, "--fixtures", path)
            self.assertEqual(server.log().count("overrides the fixture with the same id from"), 10)
            self.assertEqual(re.findall(r"(\d+) more in", server.log()), ["1"] * (count - 10))
            path.write_text(tasks_as_lines(count, {"State": "Deleted"}))
            self.assertEqual(len(server.control("reload", "")["Warnings"]), 10)
            server.stop()

    def test_a_host_has_pages_until_the_tenant_has_deleted_them_all(self):
        pages = [{"Page": f"http://pages.test/{n}", "Content": "<p>"} for n in range(3)]
        server = self.serve("--fixtures", self.write("pages.json", pages))
        for page in pages:
            (task,) = server.start_anew("http://pages.test/other")
            self.assertEqual(server.final_status(task)["Result"]["HttpStatusCode"], 404)
            self.assertIn(
                "did you mean",
                server.ask("scrape", server.start("http://page.test/")[0], "css: p").text,
            )
            server.control("pages/" + page["Page"], method="DELETE")
        (task,) = server.start_anew("http://pages.test/other")
        self.assertEqual(server.final_status(task)["Result"]["HttpStatusCode"], 200)
        self.assertNotIn("did you mean", server.ask("scrape", task, "css: p").text)

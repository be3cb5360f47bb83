"""A client's secrets are in nothing that is made for people or for sharing."""

import itertools
import json
import sys
from urllib.parse import quote, urlencode

import secret_job
from harness import ROOT, Case

ROUTES = json.loads((ROOT / "server/http/openapi.json").read_text())["paths"]
BATCH = {
    "running_content": [{"task_id": 0, "url": "https://u:SECRET@a.test/"}],
    "cookie": {"sid": "SECRET"},
    "authorization": {"user": "SECRET"},
    "running_status": "processing",
}


class Secrets(Case):
    def setUp(self):
        super().setUp()
        self.db = self.folder / "f.db"

    def control_replies(self, server):
        """Of every control route that leaves the job in place, with each id and name there is."""
        ids = [task["Id"] for task in server.control("tasks")["Tasks"]]
        for (pattern, methods), name in itertools.product(ROUTES.items(), [*ids, "j", "c"]):
            if not pattern.startswith("/_mock/") or pattern == "/_mock/reset":
                continue
            path = pattern.format(id=quote(name, ""), name=quote(name, ""))
            query = urlencode({"id": name, "name": name, "selector": "css: a", "step": 2})
            for method in {"get", "post", "put"} & methods.keys():
                body = None if method == "get" else {"By": "backup"}
                yield pattern, server.request(method.upper(), f"{path}?{query}", body).text

    def everything_shown(self, *flags):
        server = self.serve("--db", self.db, "--verbose", *flags)
        status = secret_job.run(server)
        sent = {
            header["name"]: header["values"][0] for header in status["result"]["requestHeaders"]
        }
        self.assertEqual(sent, secret_job.HEADERS)
        self.assertEqual(status["url"], secret_job.CONFIG["StartUrls"][0])
        self.assertIn("SECRET", server.request("PUT", "/smoothcrawler/node/c/task", BATCH).text)
        server.get("/api/v3/tasks/https%3A%2F%2Fu%3ASECRET%40a.test/download-status")
        yield from self.control_replies(server)
        yield "log", server.stop()
        yield "export", self.mock("export", "--db", self.db, *flags).stdout
        command = sys.executable, secret_job.__file__
        done = self.mock("run", "--strict", "--junit", "j.xml", *flags, "--", *command, code=1)
        yield "run", done.stdout + done.stderr
        yield "junit", (self.folder / "j.xml").read_text()

    def test_only_the_client_itself_reads_them(self):
        self.assertEqual(
            {place for place, text in self.everything_shown() if "SECRET" in text}, set()
        )

    def test_they_are_there_if_asked_for(self):
        places = {
            place for place, text in self.everything_shown("--keep-secrets") if "SECRET" in text
        }
        routes = """tasks tasks/{id} jobs/{name} requests report crawlers/{name}/takeover
            inspect/job"""
        expected = {
            "log",
            "export",
            "run",
            "junit",
            *("/_mock/" + route for route in routes.split()),
        }
        self.assertEqual(expected - places, set())

    def test_a_graded_command_cannot_print_them_into_the_junit_file(self):
        script = "echo 'X-Api-Key: SECRET' >&2; echo 'cannot get http://u:SECRET@h/' >&2; exit 1"
        done = self.mock("check-client", "--junit", "j.xml", "--", "sh", "-c", script, code=1)
        for text in done.stdout, (self.folder / "j.xml").read_text():
            self.assertIn("X-Api-Key: redacted", text)
            self.assertNotIn("SECRET", text)

    def test_an_export_says_that_it_has_masked_and_can_be_loaded(self):
        server = self.serve("--db", self.db)
        page = '<a href="/b?token=written">b</a>'
        server.seed({"Page": "https://a.test/", "Content": page})
        (task,) = server.start("https://u:SECRET@a.test/")
        done = self.mock("export", "--db", self.db)
        self.assertIn("--keep-secrets", done.stderr)
        loaded = self.serve("--fixtures", self.write("e.json", done.stdout))
        self.assertEqual(loaded.scrape(task, "*"), [page])
        again = self.mock("export", "e.json")
        self.assertEqual((again.stdout, again.stderr), (done.stdout, ""))

    def test_a_fixture_stays_as_it_was_written(self):
        url = "https://u:SECRET@a.test/?token=SECRET"
        attempts = [{"RequestHeaders": {"Authorization": "SECRET"}}]
        fixtures = [
            {"Id": url, "Url": url, "State": "Handled", "Attempts": attempts},
            {"Match": url, "State": "Handled", "Attempts": attempts},
            {"Page": url, "Content": url},
            {"Crawler": "c", "Task": BATCH},
        ]
        done = self.mock("export", self.write("f.json", fixtures))
        server = self.serve("--no-builtins")
        self.assertEqual(server.seed(*fixtures)[0], url)
        shown = [done.stdout + done.stderr, server.get("/_mock/pages").text]
        for kind in "tasks", "matches", "pages":
            shown.append(json.dumps(server.control(f"{kind}/{quote(url, '')}")))
        for text in shown:
            self.assertEqual(("SECRET" in text, "redacted" in text), (True, False))

    def test_only_its_owner_can_read_a_new_database(self):
        self.serve("--db", self.db, umask=0).seed({"Id": "t", "State": 0})
        for name in "f.db", "f.db-wal", "f.db-shm":
            self.assertEqual((self.folder / name).stat().st_mode & 0o777, 0o600, name)

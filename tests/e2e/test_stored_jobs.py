"""Pages, jobs and their tasks in a database and in an export."""

import json

import jsonschema
from harness import ROOT, Case, count_rows

HOME = "http://h/"
SETTINGS = {
    "Cookies": {"UseCookies": True},
    "DownloadErrorHandling": {"Policy": "Retry", "RetryPolicyParams": {"RetriesLimit": 1}},
}
PAGES = [
    {
        "Page": HOME,
        "Responses": [{"ResponseHeaders": {"Set-Cookie": "a=1; Path=/c"}}],
        "Content": "<a href=b>B</a>",
    },
    {"Page": HOME + "b", "Responses": [503, {"Content": "<a href=c>C</a>"}], "Content": "busy"},
    {"Page": HOME + "c", "Description": "The end.", "Content": "<h1>End</h1>"},
]


class StoredJobs(Case):
    def setUp(self):
        super().setUp()
        self.db = self.folder / "f.db"

    def crawl_once(self):
        """Gives a server that has been killed and started again, and the task of page b."""
        server = self.serve("--db", self.db)
        server.seed(*PAGES)
        (task,) = server.crawl(server.start_with(SETTINGS, HOME)[0]).values()
        server.stop(kill=True)
        return self.serve("--db", self.db), task

    def test_a_job_goes_on_after_a_restart_with_its_settings_and_cookies(self):
        server, task = self.crawl_once()
        self.assertEqual(
            server.control("jobs"), {"Jobs": [{"Name": "job", "Starts": 1, "Tasks": 2}]}
        )
        (last,) = server.crawl(task).values()
        self.assertEqual(server.final_status(last)["Result"]["RequestCookies"][0]["Name"], "a")
        self.assertEqual(server.scrape(last, "css: h1"), ["End"])
        self.assertEqual(server.control(f"tasks/{last}")["Parent"], task)

    def test_from_scratch_lasts(self):
        server, task = self.crawl_once()
        server.start_with({"Restart": {"RestartMode": "FromScratch"}}, HOME)
        server.stop(kill=True)
        server = self.serve("--db", self.db)
        self.assertEqual(
            server.control("jobs"), {"Jobs": [{"Name": "job", "Starts": 2, "Tasks": 1}]}
        )
        self.assertEqual(server.poll(task), [404])

    def test_a_task_keeps_the_page_that_it_got(self):
        self.write("site/m/index.html", "<h1>Mirror</h1>")
        server = self.serve("--db", self.db, "--site", self.folder / "site")
        server.seed(PAGES[2])
        tasks = server.start("http://m/", HOME + "c")
        tasks += server.start(*[f"https://wdsmock.test/{task}" for task in tasks])
        server.seed(PAGES[2] | {"Content": "<h1>New</h1>"})
        for task in tasks[:2]:
            server.control(f"tasks/{task}", method="DELETE")
        server.stop(kill=True)
        server = self.serve("--db", self.db)
        self.assertEqual(
            [server.scrape(task, "css: h1") for task in tasks[2:]], [["Mirror"], ["End"]]
        )
        for task in tasks[2:]:
            server.control(f"tasks/{task}", method="DELETE")
        self.assertEqual(count_rows(self.db, "fixtures WHERE kind <> 'job'"), 1)

    def test_a_page_is_stored_once_and_goes_with_a_reset(self):
        server = self.serve("--db", self.db)
        for job in "abc":
            server.start("https://shop.wdsmock.test/", job=job)
        self.assertEqual(count_rows(self.db, "fixtures WHERE kind = 'page'"), 1)
        self.assertEqual(count_rows(self.db, "tasks"), 3)
        server.control("reset", {})
        self.assertEqual(count_rows(self.db, "fixtures"), 0)

    def test_seed_stores_a_site(self):
        self.write("site/m/a b/index.html", "<h1>Mirror</h1>")
        site = "--site", self.folder / "site"
        self.assertEqual(self.mock("seed", "--db", self.db, *site).stdout, "stored 2 fixtures\n")
        self.assertEqual(self.export("--db", self.db), self.export(*site))
        exported = self.write("export.json", self.export(*site))
        for server in self.serve("--db", self.db), self.serve("--fixtures", exported):
            self.assertEqual(
                server.scrape(server.start("https://m/a%20b")[0], "css: h1"), ["Mirror"]
            )

    def test_a_job_too_deep_to_load_again_is_refused(self):
        server = self.serve("--db", self.db)
        deepest = json.loads("[" * 126 + "]" * 126)
        server.start_with({"X": deepest}, HOME)
        config = {"StartUrls": [HOME], "X": [deepest]}
        reply = server.request("POST", "/api/v3/jobs/deeper/start", config)
        self.assertEqual(reply.code, 400, reply.text)
        self.assertIn("128 levels", reply.text)
        text = self.mock("export", "--db", self.db).stdout
        self.assertEqual(self.mock("export", self.write("export.json", text)).stdout, text)

    def test_an_export_loads_again_and_its_job_goes_on(self):
        server, task = self.crawl_once()
        text = self.mock("export", "--db", self.db).stdout
        exported = json.loads(text)
        jsonschema.validate(
            exported, json.loads((ROOT / "fixtures/fixture.schema.json").read_text())
        )
        self.assertEqual(
            exported["Jobs"],
            [{"Job": "job", "Starts": 1, "Config": {"StartUrls": [HOME]} | SETTINGS}],
        )
        path = self.write("export.json", text)
        self.assertEqual(self.mock("export", path).stdout, text)
        loaded = self.serve("--fixtures", path)
        self.assertEqual(loaded.crawl(task), server.crawl(task))
        self.assertEqual(loaded.control("jobs/job"), server.control("jobs/job"))
        loaded.start_with({"Restart": {"RestartMode": "FromScratch"}}, HOME)
        self.assertEqual(loaded.poll(task), [404])

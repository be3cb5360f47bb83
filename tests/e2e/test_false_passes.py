"""Programs that would fail against the real service fail here, and are told why."""

import json
import sys

from batches import batch
from harness import Case

SHOP = "https://shop.wdsmock.test/"
TEAPOT = SHOP + "products/teapot"
PROGRAM = """
import json, os, urllib.request

def call(path, body=None):
    data = body and json.dumps(body).encode()
    with urllib.request.urlopen(os.environ["WDS_URL"] + path, data) as reply:
        return json.load(reply)

def heading(*urls, **settings):
    task = call("/api/v1/jobs/start", {"JobName": "j", "StartUrls": urls, **settings})[-1]
    return call(f"/api/v1/tasks/{task['id']}/scrape?selector=css:h1")
"""
SITE = [
    {"Page": SHOP + "large", "Content": "<h1>Large</h1>" + " " * 2**20},
    {"Page": SHOP + "login", "Responses": [{"ResponseHeaders": {"Set-Cookie": "sid=1"}}]},
    {"Page": SHOP + "account", "NeedsCookie": "sid", "Content": "<h1>Ann</h1>"},
]


class Programs(Case):
    def assert_fails_until_mended(self, text, fault, mend, *causes):
        def run(text, code):
            flags = "--fixtures", self.write("site.json", SITE), "--strict", "--deny", "warnings"
            done = self.mock("run", *flags, "--", sys.executable, "-c", text, code=code)
            return done.stdout + done.stderr

        self.assertEqual((PROGRAM + text).count(fault), 1)
        self.assert_has(run(PROGRAM + text, 1), *causes)
        printed = run((PROGRAM + text).replace(fault, mend), 0)
        self.assertEqual(printed.splitlines()[-1], "wdsmock: 0 findings")

    def test_one_that_reads_pascal_case(self):
        text = 'call("/api/v2/tasks/handled/info")["State"]'
        self.assert_fails_until_mended(text, '"State"', '"state"', "JSON replies are camelCase")

    def test_one_that_got_no_camel_case_gets_no_hint(self):
        text = PROGRAM + 'call("/api/v2/tasks/handled/info")["state"]'
        done = self.mock("run", "--json-case", "pascal", "--", sys.executable, "-c", text, code=1)
        self.assertNotIn("hint", done.stderr)

    def test_one_with_a_mistyped_host(self):
        text = 'heading("https://shop.wsdmock.test/products/teapot")'
        causes = "no-such-site", "shop.wsdmock.test has no pages; did you mean shop.wdsmock.test?"
        self.assert_fails_until_mended(text, "wsd", "wds", *causes)

    def test_one_that_starts_again_to_download_again(self):
        text = f"""
heading({TEAPOT!r})
call("/_mock/tasks", {{"Page": {TEAPOT!r}, "Content": "<h1>New</h1>"}})
assert heading({TEAPOT!r}, Type="Internet") == ["New"]"""
        mend = 'Restart={"RestartMode": "FromScratch"}'
        causes = "AssertionError", "continued-job", "not downloaded again", "FromScratch"
        self.assert_fails_until_mended(text, 'Type="Internet"', mend, *causes)

    def test_one_that_needs_a_page_over_the_size_limit(self):
        text = f'assert heading("{SHOP}large", Type="Internet") == ["Large"]'
        mend = 'CrawlersProtectionBypass={"MaxResponseSizeKb": 2000}'
        self.assert_fails_until_mended(text, 'Type="Internet"', mend, "403", "MaxResponseSizeKb")

    def test_one_that_logs_in_with_cookies_off(self):
        text = f'assert heading("{SHOP}login", "{SHOP}account", Type="Internet") == ["Ann"]'
        mend = 'Cookies={"UseCookies": True}'
        self.assert_fails_until_mended(text, 'Type="Internet"', mend, "403", "UseCookies is off")


class NoSuchSite(Case):
    def findings(self, server):
        return [(f["Rule"], f["Task"]) for f in server.control("report")["Findings"]]

    def test_it_can_be_polled_but_not_read_also_after_a_redirect_a_restart_or_an_export(self):
        db = self.folder / "f.db"
        server = self.serve("--db", db)
        away = {"HttpStatusCode": 302, "ResponseHeaders": {"Location": "//typo.example/x"}}
        server.seed({"Page": SHOP + "out", "Responses": [away]})
        tasks = server.start("https://typo.example/", SHOP + "out")
        server.stop()
        exported = self.write("export.json", self.mock("export", "--db", db).stdout)
        for server in self.serve("--db", db), self.serve("--fixtures", exported):
            for task in tasks:
                self.assertEqual(server.final_status(task)["Result"]["HttpStatusCode"], 200)
                server.request("HEAD", f"/api/v1/tasks/{task}/crawl?selector=*")
                server.get(f"/_mock/inspect/selector?id={task}&step=2&selector=*")
            self.assertEqual(self.findings(server), [])
            for task in tasks:
                for action, selector in ("crawl", "*"), ("scrape", "*"), ("scrape", "css: a"):
                    reply = server.ask(action, task, selector)
                    self.assert_refused(reply, 422, "the host typo.example has no pages; give it")
            self.assertEqual(self.findings(server), [("no-such-site", task) for task in tasks])

    def test_it_names_a_near_host_that_the_tenant_sees(self):
        server = self.serve()
        server.seed({"Page": "https://www.lamps.example/"}, {"Page": "https://gone.example/"})
        server.control("pages/https://gone.example/", method="DELETE")
        for url, cause in [
            ("https://lamps.example/", "did you mean www.lamps.example?"),
            ("https://u:p@SHOP.wdsmock.com:8443/", "did you mean shop.wdsmock.test?"),
            ("https://gome.example/", "give it some with --site"),
            ("shop.wdsmock.test/lamps/", "is not an absolute http or https URL"),
        ]:
            self.assert_refused(server.ask("crawl", *server.start(url), "*"), 422, cause)
        (task,) = server.start("https://late.example/")
        server.seed({"Page": "https://late.example/", "Content": "<a></a>"})
        self.assert_refused(server.ask("crawl", task, "*"), 422, "had no pages when", "FromScratch")

    def test_a_fixtures_own_page_may_be_empty_or_missing(self):
        server = self.serve()
        done = {"State": "Handled", "Attempts": [200]}
        server.seed({"Match": "*/empty", "Content": ""} | done, {"Match": "*/none"} | done)
        empty, none = server.start("https://a.example/empty", "https://a.example/none")
        self.assertEqual(server.scrape(empty, "css: h1"), [])
        self.assert_refused(server.ask("scrape", none, "*"), 422, "no Content")
        self.assertEqual(self.findings(server), [])


class Dispatchers(Case):
    """Over HTTP; peers/test_zookeeper.py has the same on ZooKeeper."""

    def setUp(self):
        super().setUp()
        self.server = self.serve()

    def put(self, document):
        reply = self.server.request("PUT", "/smoothcrawler/node/c/task", document)
        self.assertEqual(reply.code, 200, reply.text)

    def write(self, name="c"):
        return self.server.get(f"/smoothcrawler/node/{name}/task").json

    def outcome(self, name="c"):
        """The items that are run, and the findings. It then resets the tenant."""
        while (task := self.write(name))["running_content"]:
            pass
        found = [f"{f['Rule']}: {f['Message']}" for f in self.server.control("report")["Findings"]]
        self.server.control("reset", {})
        return [detail["task_id"] for detail in task["result_detail"]], "\n".join(found)

    def test_a_batch_starts_at_the_list_index(self):
        for count in 1, 3:
            for start in range(-4, 5):
                self.put(batch(*range(count), start=str(start)))
                run, found = self.outcome()
                self.assertEqual(run, list(range(count))[start:])
                lost = f'lost-items: "c" skips {count - len(run)} of its {count} items'
                self.assertEqual(found[: len(lost)], lost if len(run) < count else "")

    def test_only_a_backup_is_taken_to_go_on_with_a_batch(self):
        task = batch(*"abc", start="2") | {"running_status": "processing"}
        self.put(task | {"result_detail": [{"task_id": n} for n in range(3)]})
        self.assertIn("skips 2 of its 3", self.outcome()[1])
        self.server.seed({"Crawler": "c", "Task": task})
        self.server.control("crawlers/c/takeover", {"By": "b"})
        self.assertEqual(self.outcome("b"), ([2], ""))

    def test_a_fixtures_batch_runs_whole_and_may_be_replaced(self):
        self.server.seed({"Crawler": "c", "Task": batch(*"abc", start="-1")})
        self.assertEqual(self.outcome(), ([0, 1, 2], ""))
        self.server.seed({"Crawler": "c", "Task": batch(*"abc")})
        self.put(batch("a"))
        self.assertEqual(self.outcome(), ([0], ""))

    def test_a_batch_sent_before_the_last_write_is_lost(self):
        for writes in range(1, 5):
            self.put(batch(*"ab"))
            for _ in range(writes):
                self.write()
            self.put(batch(*"abc"))
            run, found = self.outcome()
            self.assertEqual(run, [0, 1])
            self.assert_has(
                found,
                "lost-items",
                "a Task of 3 items, because that Task was written while a batch was running",
            )

    def test_a_waiting_batch_may_grow_but_not_be_overwritten(self):
        self.put(batch(*"ab"))
        self.put(batch(*"abc"))
        self.assertEqual(self.outcome(), ([0, 1, 2], ""))
        self.put(batch(*"ab"))
        self.put(batch("a"))
        self.assertIn("a Task of 2 items, because another Task overwrote it", self.outcome()[1])

    def test_a_backup_starts_at_the_list_index_too(self):
        for first_id, expected, lost in (0, [0, 1, 2], ""), (1, [1, 3], "skips 1 of its 3"):
            self.put(batch(*"abc", first_id=first_id))
            for _ in range(3):
                self.write()
            self.server.control("crawlers/c/takeover", {"By": "b"})
            run, found = self.outcome("b")
            self.assertEqual((run, lost in found, bool(found)), (expected, True, bool(lost)))

    def test_a_document_that_a_real_runner_cannot_run_is_a_finding(self):
        text = json.dumps(batch(*"ab"))
        for old, new, place in [
            ('"cookie"', '"cookies"', "$.cookie: is missing"),
            ('"in_progressing_id": "0", ', "", "$.in_progressing_id: is missing"),
            (', "fail_count": 0', "", "$.running_result.fail_count: is missing"),
            (', "body": null}]', "}]", "$.running_content[1].body: is missing"),
            ('"url"', '"Url"', "$.running_content[0].url: is missing or misspelled"),
            ('"GET"', '"PATCH"', "$.running_content[0].method: must be GET"),
        ]:
            self.put(text.replace(old, new))
            run, found = self.outcome()
            self.assertEqual(run, [0, 1])
            self.assertTrue(found.startswith(f"bad-task-document: {place}"), found)

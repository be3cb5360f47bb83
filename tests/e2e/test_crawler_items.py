"""A crawler's items among the tasks, and refusals that must leave a crawler as it was."""

from harness import Case

NODE = "/smoothcrawler/node/c/task"


def batch(count):
    return [{"task_id": n, "url": f"https://a.test/{n}"} for n in range(count)]


class CrawlerItems(Case):
    def test_a_page_of_tasks_reads_no_items_content(self):
        """Reading it for each item would take hours."""
        server = self.serve("--no-builtins")
        server.seed({"Match": "*", "State": "Handled", "Attempts": [200], "Content": "x" * 10**7})
        finished = {
            "running_content": batch(50_000),
            "in_progressing_id": "49999",
            "running_status": "processing",
        }
        server.seed({"Crawler": "c", "Task": finished})
        page = server.control("tasks?limit=25&state=Handled")
        self.assertEqual((len(page["Tasks"]), page["Total"]), (25, 49_999))

    def test_deleting_or_starting_an_item_says_what_it_is(self):
        server = self.serve()
        job = {"StartUrls": ["https://wdsmock.test/example-crawler.0"]}
        for reply in (
            server.request("DELETE", "/_mock/tasks/example-crawler.0"),
            server.request("POST", "/api/v3/jobs/j/start", job),
        ):
            self.assertEqual(reply.code, 404)
            self.assert_has(reply.text, "is an item of the crawler", "example-crawler")
        self.assertIn(
            "there is no task", server.request("DELETE", "/_mock/tasks/example-crawler.3").text
        )
        self.assertEqual(server.poll("example-crawler.0"), ["Created"])

    def assert_all_reads_back(self, server, db):
        """Returns what is stored."""
        self.assertEqual(server.request("HEAD", NODE).code, 200)
        self.assertEqual(server.control("tasks?q=c.0")["Total"], 1)
        stored = self.export("--db", db)
        self.mock("validate", self.write("export.json", stored))
        return stored

    def test_a_deep_document_is_either_readable_or_not_stored(self):
        db = self.folder / "f.db"
        server, codes = self.serve("--db", db), set()
        server.request("PUT", NODE, {"running_content": batch(1)})
        for depth in range(122, 130):
            before = self.assert_all_reads_back(server, db)
            cookie = 0
            for _ in range(depth):
                cookie = {"a": cookie}
            code = server.request("PUT", NODE, {"running_content": batch(1), "cookie": cookie}).code
            codes.add(code)
            self.assertEqual(self.assert_all_reads_back(server, db) == before, code == 400)
        self.assertEqual(codes, {200, 400})

    def test_a_takeover_past_the_largest_count_changes_nothing(self):
        db = self.folder / "f.db"
        server = self.serve("--db", db)
        counts = {"success_count": 2**31 - 1, "fail_count": 0}
        server.request("PUT", NODE, {"running_content": batch(3), "running_result": counts})
        moved = [server.get(NODE).json for _ in range(3)][-1]
        self.assertEqual(moved["running_result"]["success_count"], 2**31)
        before = self.assert_all_reads_back(server, db)
        reply = server.request("POST", "/_mock/crawlers/c/takeover", {"By": "backup"})
        self.assertEqual(reply.code, 400)
        self.assertIn("success_count", reply.text)
        self.assertEqual(self.assert_all_reads_back(server, db), before)
        self.assertEqual(server.poll("c.0") + server.poll("c.1"), ["Handled", "InProgress"])

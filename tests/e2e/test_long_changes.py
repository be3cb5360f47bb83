"""A change or a reset that takes many transactions is still all or nothing."""

from harness import Case, count_rows, raw_request, tasks_as_lines, wait_until

COUNT = 30_000


class LongChanges(Case):
    def setUp(self):
        super().setUp()
        self.db = self.folder / "f.db"
        self.server = self.serve("--db", self.db, "--no-builtins")
        self.server.seed({"Id": "t0", "State": "Created"}, tenant="a")

    def begin(self, path, body=""):
        """Returns once the change has committed some of its transactions."""
        connection = self.server.socket(raw_request("POST", f"/t/a/_mock/{path}", body))
        self.addCleanup(connection.close)
        wait_until(lambda: count_rows(self.db, "hidden_ranges"))

    def assert_after_a_restart(self, tasks_of_a):
        for tenant, tasks in ("a", tasks_of_a), ("b", [("t0", "Deleted")]):
            stored = self.export("--db", self.db, "--tenant", tenant)
            self.assertEqual([(task["Id"], task["State"]) for task in stored], tasks)
        server = self.serve("--db", self.db, "--no-builtins")
        self.assertEqual(server.control("tasks", tenant="a")["Total"], len(tasks_of_a))
        self.assertEqual(count_rows(self.db, "fixtures"), len(tasks_of_a) + 1)
        self.assertEqual(
            sum(count_rows(self.db, rows) for rows in ("attempts", "headers", "hidden_ranges")), 0
        )

    def many(self):
        return tasks_as_lines(COUNT, {"State": "Handled", "Attempts": [503, 503, 200]})

    def one_vast(self):
        attempt = {"ResponseHeaders": {f"H{n}": "v" for n in range(400)}}
        return {"Id": "t0", "State": "Handled", "Attempts": [attempt] * 1000}

    def stop_during_a_post(self, body, kill):
        self.begin("tasks", body)
        self.server.seed({"Id": "t0", "State": "Deleted"}, tenant="b")
        self.assertEqual(count_rows(self.db, "tasks"), 2)
        self.assertLess(count_rows(self.db, "headers"), 400 * 1000)
        self.server.stop(kill=kill)
        self.assert_after_a_restart([("t0", "Created")])

    def test_kill_9_during_a_post(self):
        self.stop_during_a_post(self.many(), kill=True)

    def test_kill_9_in_the_middle_of_one_task(self):
        self.stop_during_a_post(self.one_vast(), kill=True)

    def test_kill_9_while_a_replaced_task_is_deleted(self):
        self.server.seed({"Id": "t0", "State": "Deleted"}, tenant="b")
        self.server.seed(self.one_vast(), tenant="a")
        with self.server.socket(raw_request("PUT", "/t/a/_mock/tasks/t0", {"State": "Created"})):
            wait_until(lambda: count_rows(self.db, "fixtures WHERE retired"))
            self.server.stop(kill=True)
        self.assert_after_a_restart([("t0", "Created")])

    def test_a_bad_task_at_the_end_of_a_long_post_leaves_nothing(self):
        self.server.seed({"Id": "t0", "State": "Deleted"}, tenant="b")
        reply = self.server.request("POST", "/t/a/_mock/tasks", self.many() + '{"Id": "bad"}')
        self.assertEqual((reply.code, count_rows(self.db, "fixtures")), (400, 2))
        self.assertEqual(self.server.poll("t0", "a"), ["Created"])
        self.server.stop()
        self.assert_after_a_restart([("t0", "Created")])

    def test_a_stop_does_not_wait_for_a_post(self):
        self.stop_during_a_post(self.many(), kill=False)

    def test_kill_9_during_a_reset(self):
        self.server.seed({"Id": "t0", "State": "Deleted"}, tenant="b")
        self.server.control("tasks", self.many(), "a")
        self.begin("reset")
        self.server.stop(kill=True)
        self.assert_after_a_restart([])

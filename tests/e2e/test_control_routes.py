"""The routes under /_mock, and the tenants and layers that they act on."""

from harness import Case, status_path


def task(name, state="Created"):
    return {"Id": name, "State": state}


class Tasks(Case):
    def test_a_batch_with_one_bad_task_changes_nothing(self):
        server = self.serve()
        batch = [task("new"), task("handled"), {"Id": "bad", "Steps": ["Created", {"Http": 99}]}]
        reply = server.request("POST", "/_mock/tasks", batch)
        self.assertEqual(reply.code, 400)
        self.assertEqual(reply.headers["Content-Type"], "application/problem+json")
        self.assert_has(reply.json["detail"], "$[2].Steps[1].Http", "200 to 599", '"bad"')
        self.assertEqual(server.poll("new") + server.poll("handled"), [404, "Handled"])

    def test_seeding_again_restarts_the_script(self):
        server = self.serve()
        for _ in range(2):
            self.assertEqual(server.seed({"Id": "t", "Steps": ["Created", "Deleted"]}), ["t"])
            self.assertEqual(server.poll("t", times=2), ["Created", "Deleted"])

    def test_looking_is_not_a_poll(self):
        server = self.serve()
        server.poll("lifecycle")
        for _ in range(3):
            shown = server.control("tasks/lifecycle")
            self.assertEqual((shown["State"], shown["Step"], shown["Polls"]), ("InProgress", 1, 1))
        self.assertEqual(len(shown["Fixture"]["Steps"]), 3)

    def test_put_and_delete(self):
        server = self.serve()
        server.control("tasks/a%2Fb", {"State": "Deleted"}, method="PUT")
        self.assertEqual(server.poll("a/b"), ["Deleted"])
        self.assertEqual(server.request("PUT", "/_mock/tasks/x", task("y")).code, 400)
        for name in "a/b", "handled":
            self.assertEqual(server.request("DELETE", f"/_mock/tasks/{name}").code, 204)
            self.assertEqual(server.request("DELETE", f"/_mock/tasks/{name}").code, 404)
            self.assertEqual(server.poll(name), [404])
        self.assertEqual(server.poll("handled", "other"), ["Handled"])

    def test_listing_filters_and_pages(self):
        server = self.serve("--no-builtins")
        server.seed(*(task(f"t{n * 7 % 25:02}", 10 + n * 7 % 25 % 2) for n in range(25)))
        seen, after = [], ""
        while after is not None:
            page = server.control(f"tasks?state=inprogress&limit=5&after={after}")
            seen += [item["Id"] for item in page["Tasks"]]
            after = page["Next"]
        self.assertEqual(seen, [f"t{n:02}" for n in range(1, 25, 2)])
        self.assertEqual(server.control("tasks?q=T1")["Total"], 10)
        self.assertEqual(server.request("GET", "/_mock/tasks?state=x").code, 400)

    def test_the_journal_keeps_no_credentials(self):
        server = self.serve()
        server.get(status_path("retry-after") + "?token=secret", {"Authorization": "Basic secret"})
        server.poll("handled")
        server.poll("handled", "other")
        first, second = server.control("requests")["Requests"]
        self.assertEqual((first["Task"], first["Step"], first["Reply"]), ("retry-after", 0, "503"))
        self.assertNotIn("secret", server.get("/_mock/requests").text)
        self.assertEqual(server.control(f"requests?after={first['Number']}")["Requests"], [second])
        self.assertEqual(server.control("requests?task=handled")["Requests"], [second])


class Tenants(Case):
    def test_the_prefix_beats_the_header(self):
        server = self.serve()
        server.seed(task("t", "Created"), tenant="a")
        server.seed(task("t", "Deleted"), tenant="b")
        header = {"X-Tenant-Id": "a"}
        self.assertEqual(server.get(status_path("t"), header).json["state"], "Created")
        self.assertEqual(server.get(status_path("t", "b"), header).json["state"], "Deleted")
        self.assertEqual(server.poll("t"), [404])

    def test_reset_returns_one_tenant_to_the_base_set(self):
        server = self.serve()
        for tenant in "ab":
            server.seed(task("handled"), tenant=tenant)
            server.poll("lifecycle", tenant)
            server.control("clock", {"Frozen": True}, tenant)
        server.control("reset", {}, "a")
        self.assertEqual(server.control("requests", tenant="a")["Requests"], [])
        self.assertFalse(server.control("clock", tenant="a")["Frozen"])
        for tenant, states in {"a": ["Handled", "Created"], "b": ["Created", "InProgress"]}.items():
            self.assertEqual(
                server.poll("handled", tenant) + server.poll("lifecycle", tenant), states
            )

    def test_layers_and_what_survives_a_restart(self):
        db = self.folder / "f.db"
        low = self.write("low.json", [task(name, "Created") for name in ("handled", "b", "c", "d")])
        high = self.write("high.json", [task(name, "InProgress") for name in "bcd"])
        self.mock("seed", "--db", db, self.write("rows.json", [task(n, "Deleted") for n in "cd"]))
        flags = ["--db", db, "--fixtures", low, "--fixtures", high]
        server = self.serve(*flags)
        self.assertIn('"c" in', server.log())
        server.seed({"Id": "d", "Steps": ["Handled", "Created"]}, tenant="t")
        server.control("tasks/deleted", tenant="t", method="DELETE")

        def seen():
            return sum((server.poll(name, "t") for name in ["handled", *"bcd", "deleted"]), [])

        for _ in range(2):
            self.assertEqual(seen(), ["Created", "InProgress", "Deleted", "Handled", 404])
            server.stop()
            server = self.serve(*flags)
        server.control("reset", {}, "t")
        server.stop()
        server = self.serve("--db", db, "--no-builtins")
        self.assertEqual(seen(), [404, 404, "Deleted", "Deleted", 404])

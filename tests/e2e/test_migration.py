"""A file of format 1 with tenants and jobs, beside what the release that wrote it exported."""

import json
import os
import shutil

from harness import DATA, WDSMOCK, Case, status_path

EXPORTED = json.loads((DATA / "formats/1-jobs.json").read_text())


class Migration(Case):
    def setUp(self):
        super().setUp()
        self.db = self.folder / "f.db"
        shutil.copy(DATA / "formats/1-jobs.db", self.db)

    def sql(self, statement):
        return self.call("sqlite3", self.db, statement).stdout.strip()

    def assert_exports_whole(self):
        for tenant, fixtures in EXPORTED.items():
            self.assertEqual(self.export("--db", self.db, "--tenant", tenant), fixtures)

    def assert_serves_whole(self, server):
        for tenant, fixtures in EXPORTED.items():
            loaded = self.serve("--no-builtins", "--fixtures", self.write("f.json", fixtures))
            tasks = loaded.control("tasks")
            self.assertEqual(server.control("tasks", tenant=tenant), tasks)
            for task in tasks["Tasks"] * 3:
                got, expected = (s.get(status_path(task["Id"], tenant)) for s in (server, loaded))
                self.assertEqual((got.code, got.text), (expected.code, expected.text))

    def test_export_leaves_it_untouched(self):
        self.assert_exports_whole()
        self.assertEqual(self.db.read_bytes(), (DATA / "formats/1-jobs.db").read_bytes())

    def test_a_refused_seed_leaves_it_untouched(self):
        good = '{"Id": "new", "State": "Deleted"}\n'
        self.mock(
            "seed", "--db", self.db, self.write("bad.jsonl", good + '{"State": "No"}'), code=1
        )
        self.assertEqual(self.db.read_bytes(), (DATA / "formats/1-jobs.db").read_bytes())
        self.mock("seed", "--db", self.db, "-", input=good)
        self.assertEqual(self.sql("PRAGMA user_version"), "4")
        self.assertIn("new", [fixture.get("Id") for fixture in self.export("--db", self.db)])

    def test_serve_migrates_it_whole(self):
        rows = (
            "SELECT tasks.key, id, position FROM tasks JOIN steps ON task = tasks.key ORDER BY 1, 3"
        )
        before = self.sql(rows)
        server = self.serve("--db", self.db, "--no-builtins")
        self.assert_serves_whole(server)
        server.stop()
        self.assertEqual(self.sql("PRAGMA user_version; PRAGMA foreign_key_check"), "4")
        self.assertEqual(self.sql(rows), before)
        self.assert_exports_whole()

    def test_a_users_own_view_goes_on_working(self):
        self.sql("CREATE VIEW mine AS SELECT id FROM tasks")
        before = self.sql("SELECT * FROM mine ORDER BY id")
        self.serve("--db", self.db).stop()
        self.assertEqual(self.sql("SELECT * FROM mine ORDER BY id"), before)

    def test_its_tenants_go_on_working(self):
        server = self.serve("--db", self.db, "--no-builtins")
        started = next(f for f in EXPORTED["other"] if f.get("Url") == "https://base.example/a/b")
        (copy,) = server.start(f"https://wdsmock.test/{started['Id']}", tenant="other")
        restarted = server.start(started["Url"], job="first", tenant="other")
        self.assertEqual(restarted, [started["Id"]])
        server.control("reset", {}, "kept")
        server.stop(kill=True)
        server = self.serve("--db", self.db, "--no-builtins", "--keep-secrets")
        self.assertEqual(server.control("tenants")["Tenants"], ["other"])
        for task in copy, started["Id"]:
            fixture = server.control(f"tasks/{task}", tenant="other")["Fixture"]
            self.assertEqual(fixture["Steps"], started["Steps"])

    def test_a_read_only_file_is_served_whole(self):
        program = shutil.copy(WDSMOCK, self.folder)  # where another user can run it
        user = {"user": 65534} if os.geteuid() == 0 else {}
        self.db.chmod(0o444)
        self.folder.chmod(0o755)
        server = self.serve("--db", self.db, "--no-builtins", program=program, **user)
        self.assert_serves_whole(server)
        reply = server.request("POST", "/_mock/tasks", {"Id": "t", "State": 0})
        self.assertEqual((reply.code, "read-only" in reply.text), (507, True))
        self.assertEqual(self.sql("PRAGMA user_version"), "1")

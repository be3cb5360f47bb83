"""Nothing stored is lost, and no file that is not ours to change is changed."""

import contextlib
import http.client
import itertools
import json
import os
import resource
import shutil
import sqlite3
import subprocess
import threading

from harness import DATA, WDSMOCK, Case, status_path, wait_until

STATUS = json.loads((DATA / "wire/benchmark-status.json").read_text())


def lines(prefix, count):
    return "".join(json.dumps({"Id": f"{prefix}-{n}"} | STATUS) + "\n" for n in range(count))


def with_file_size_limit(size):
    """A write past it fails as on a full disk."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


class Durability(Case):
    def setUp(self):
        super().setUp()
        self.db = self.folder / "f.db"
        self.mock("seed", "--db", self.db, self.write("kept.json", STATUS))

    def ids(self):
        return [task["Id"] for task in self.export("--db", self.db)]

    def sql(self, script):
        with contextlib.closing(sqlite3.connect(self.db)) as db:
            db.executescript(script)

    def test_kill_9_during_a_seed(self):
        size = self.db.stat().st_size
        for reopen in (
            self.ids,
            lambda: [
                t["Id"]
                for t in self.serve("--db", self.db, "--no-builtins").control("tasks")["Tasks"]
            ],
        ):
            with subprocess.Popen(
                [WDSMOCK, "seed", "--db", self.db, "-"], stdin=subprocess.PIPE
            ) as seed:
                for batch in itertools.count():
                    seed.stdin.write(lines(batch, 200).encode())
                    seed.stdin.flush()
                    if self.db.stat().st_size > size:  # half of it is in the file
                        break
                seed.kill()
            self.assertEqual(reopen(), ["kept"])

    def test_kill_9_during_posts(self):
        acknowledged, batches = [], itertools.count()

        def post(server):
            with contextlib.suppress(OSError, http.client.HTTPException):
                for batch in batches:
                    server.control("tasks", lines(batch, 20))
                    acknowledged.append(batch)

        for goal in 3, 10, 30:
            server = self.serve("--db", self.db)
            poster = threading.Thread(target=post, args=[server])
            poster.start()
            wait_until(lambda goal=goal: len(acknowledged) >= goal)
            server.stop(kill=True)
            poster.join()
            stored = self.ids()[1:]
            stored_batches = {int(name.split("-")[0]) for name in stored}
            self.assertLessEqual(set(acknowledged), stored_batches)
            self.assertEqual(len(stored), 20 * len(stored_batches))

    def test_a_full_disk(self):
        full = with_file_size_limit(200_000)
        many = self.write("many.jsonl", lines("a", 2000))
        self.assertIn(
            "f.db: disk I/O error", self.mock("seed", "--db", self.db, many, code=1, **full).stderr
        )
        server = self.serve("--db", self.db, **full)
        reply = server.request("POST", "/_mock/tasks", many.read_text())
        self.assertEqual(reply.code, 507)
        self.assertIn("f.db", reply.json["detail"])
        self.assertEqual(server.poll("kept") + server.poll("a-0"), ["Handled", 404])
        server.seed({"Id": "small", "State": 0})
        self.assertEqual(self.ids(), ["kept", "small"])

    def test_a_read_only_file(self):
        program = shutil.copy(WDSMOCK, self.folder)  # where another user can run it
        user = {"user": 65534} if os.geteuid() == 0 else {}
        self.addCleanup(self.folder.chmod, 0o700)
        self.db.chmod(0o444)
        for mode in 0o777, 0o555:
            self.folder.chmod(mode)
            done = self.call(program, "seed", "--db", self.db, "kept.json", code=1, **user)
            self.assertIn("cannot write the database", done.stderr)
            server = self.serve("--db", self.db, program=program, **user)
            self.assertIn("read-only", server.log())
            reply = server.request("POST", "/_mock/tasks", {"Id": "t", "State": 0})
            self.assertEqual(reply.code, 507)
            self.assertIn("read-only", reply.json["detail"])
            self.assertEqual(server.poll("kept") + server.poll("t"), ["Handled", 404])
            server.stop()

    def assert_refused_untouched(self, cause, commands=("serve", "seed", "export")):
        before = {path.name: path.read_bytes() for path in self.folder.iterdir()}
        for command in commands:
            more = {"serve": ["--port", "0"], "seed": ["kept.json"], "export": []}[command]
            (line,) = self.mock(command, "--db", "f.db", *more, code=1).stderr.splitlines()
            self.assert_has(line, "f.db", cause)
        self.assertEqual({path.name: path.read_bytes() for path in self.folder.iterdir()}, before)

    def test_a_second_writer_is_refused(self):
        self.serve("--db", self.db)
        self.assert_refused_untouched("POST /_mock/tasks", ["serve", "seed"])

    def test_a_newer_format_is_refused(self):
        self.sql("PRAGMA user_version = 99")
        self.assert_refused_untouched("format 99")

    def test_someone_elses_database_is_refused(self):
        self.db.unlink()
        self.sql("PRAGMA journal_mode = WAL; CREATE TABLE tasks (name)")
        self.assert_refused_untouched("not a wdsmock database")

    def test_a_damaged_file_is_refused(self):
        whole = self.db.read_bytes()
        for damaged in whole[:-5000], whole[:8192] + b"\xff" * 4096 + whole[12288:], b"SQLite? No.":
            self.db.write_bytes(damaged)
            self.assert_refused_untouched("damaged")

    def test_the_rows_are_the_record(self):
        packed = self.serve("--fixtures", self.folder / "kept.json").status("kept")
        for script in (
            "UPDATE packed_steps SET attempts = x'0103'",
            "UPDATE headers SET value = 'edited'",
        ):
            self.sql(script)
            server = self.serve("--db", self.db)
            self.assertEqual(server.status("kept") == packed, "edited" not in script)
            server.stop()


class Formats(Case):
    def test_a_database_of_each_format_opens_whole(self):
        self.mock("seed", "--db", "new.db", self.write("t.json", STATUS))
        newest = int(self.call("sqlite3", "new.db", "PRAGMA user_version").stdout)
        for number in range(1, newest + 1):
            db = shutil.copy(DATA / f"formats/{number}.db", self.folder)
            expected = DATA / f"formats/{number}.json"
            self.assertEqual(self.export("--db", db, "--tenant", "kept"), self.export(expected))
            stored, loaded = (
                self.serve("--no-builtins", *flags)
                for flags in (["--db", db], ["--fixtures", expected])
            )
            tasks = stored.control("tasks", tenant="kept")
            self.assertEqual(tasks, loaded.control("tasks"))
            for task in tasks["Tasks"]:
                if task["State"] and task["Id"] not in ("slow-reply", "cut-body"):
                    path = status_path(task["Id"], "kept")
                    self.assertEqual(stored.get(path).text, loaded.get(path).text)

"""The database among other programs: they read it, delete it, mount it, or fill its disk."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
from pathlib import Path

from harness import DATA, WDSMOCK, Case, count_rows, tasks_as_lines

STATUS = json.loads((DATA / "wire/benchmark-status.json").read_text())


def post(server, name, tenant="default"):
    return server.request("POST", f"/t/{tenant}/_mock/tasks", {"Id": name} | STATUS)


class Files(Case):
    def setUp(self):
        super().setUp()
        self.data = self.folder / "da%ta?"
        self.data.mkdir()
        self.db = self.data / "f.db"
        self.mock("seed", "--db", self.db, self.write("kept.json", STATUS))

    def ids(self, db=None):
        return [task.get("Id") for task in self.export("--db", db or self.db)]

    def names(self):
        return sorted(path.name for path in self.data.iterdir())

    def open(self, sql):
        connection = self.enter(contextlib.closing(sqlite3.connect(self.db, isolation_level=None)))
        connection.executescript(sql)
        return connection

    def reader(self):
        return self.open("BEGIN; SELECT count(*) FROM fixtures")


class Deleted(Files):
    def test_the_first_server_refuses_changes_and_leaves_the_second_ones_files(self):
        first = self.serve("--db", self.db)
        for path in self.data.iterdir():
            path.unlink()
        second = self.serve("--db", self.db)
        self.assert_refused(post(first, "lost"), 507, "f.db was deleted, moved or replaced")
        self.assertEqual(first.poll("kept") + first.poll("lost"), ["Handled", 404])
        self.assertEqual(post(second, "new").code, 200)
        first.stop()
        self.assertEqual(self.names(), ["f.db", "f.db-lock", "f.db-shm", "f.db-wal"])
        second.stop(kill=True)
        self.assertEqual(self.ids(), ["new"])

    def test_a_side_file_alone(self):
        for suffix in "wal", "shm", "lock":
            server = self.serve("--db", self.db)
            self.assertEqual(post(server, suffix).code, 200)
            Path(f"{self.db}-{suffix}").unlink()
            self.assert_refused(post(server, "lost"), 507, f"f.db-{suffix} was deleted")
            server.stop()
        self.assertEqual(self.ids(), ["kept", "wal", "shm", "lock"])

    def remove_side_files(self):
        for path in self.data.glob("f.db-*"):
            path.unlink()

    def test_every_side_file(self):
        server = self.serve("--db", self.db)
        self.assertEqual(post(server, "new").code, 200)
        self.remove_side_files()
        self.assertEqual((server.stop(), self.ids()), ("", ["kept", "new"]))

    def test_what_a_second_server_has_written_since_is_not_overwritten(self):
        for kill in False, True:
            first = self.serve("--db", self.db)
            self.assertEqual(post(first, "lost").code, 200)
            self.remove_side_files()
            second = self.serve("--db", self.db)
            self.assertEqual(post(second, f"kill={kill}").code, 200)
            second.stop(kill=kill)
            if not kill:
                self.remove_side_files()
            self.assertIn("may lack the newest changes", first.stop())
        self.assertEqual(self.ids(), ["kept", "kill=False", "kill=True"])

    def test_a_file_that_is_copied_over_it_is_left_whole(self):
        self.mock("seed", "--db", "other.db", self.write("t.jsonl", tasks_as_lines(300, STATUS)))
        server = self.serve("--db", self.db)
        self.assertEqual(post(server, "old").code, 200)
        self.call("cp", "other.db", self.db)
        self.assert_refused(post(server, "lost"), 507, "f.db was deleted, moved or replaced")
        server.stop()
        self.assertEqual(self.names(), ["f.db"])
        self.assertEqual(self.db.read_bytes(), (self.folder / "other.db").read_bytes())

    def test_a_file_that_was_moved_away_gets_what_was_acknowledged(self):
        server = self.serve("--db", self.db)
        self.assertEqual(post(server, "new").code, 200)
        moved = self.db.rename(self.data / "moved.db")
        self.assertEqual(post(server, "lost").code, 507)
        server.stop()
        self.assertEqual(self.names(), ["moved.db"])
        self.assertEqual(self.ids(moved), ["kept", "new"])


class Readers(Files):
    def test_none_blocks_a_write_or_sees_it_early(self):
        early = self.reader()
        size = self.db.stat().st_size  # reading the file would drop this process's locks
        self.mock("seed", "--db", self.db, self.write("seeded.json", STATUS))
        server = self.serve("--db", self.db)
        server.control("tasks", tasks_as_lines(3000, STATUS))
        self.assertEqual(post(server, "a").code, 200)
        self.assertEqual(early.execute("SELECT id FROM tasks").fetchall(), [("kept",)])
        early.close()
        self.assertEqual(self.db.stat().st_size, size)
        later = self.reader()
        self.assertEqual(post(server, "b").code, 200)
        later.close()
        self.assertEqual(post(server, "c").code, 200)
        self.assertGreater(self.db.stat().st_size, size)
        server.stop()
        self.assertEqual((self.names(), count_rows(self.db, "tasks")), (["f.db"], 3005))

    def test_a_stop_beside_one_says_where_the_changes_are(self):
        server = self.serve("--db", self.db)
        self.reader()
        self.assertEqual(post(server, "new").code, 200)
        self.assert_has(server.stop(), "f.db-wal", "keep the -wal file with the database")
        self.assertEqual(self.ids(), ["kept", "new"])

    def test_a_seed_and_a_migration_beside_one(self):
        shutil.copy(DATA / "formats/1.db", self.db)
        self.open("BEGIN; SELECT count(*) FROM steps")
        done = self.mock("seed", "--db", self.db, self.write("new.json", STATUS))
        self.assertIn("f.db-wal; keep both files together", done.stderr)
        self.assertIn("new", self.ids())

    def test_a_writer_is_named(self):
        self.open("BEGIN IMMEDIATE")
        done = self.mock("seed", "--db", self.db, "kept.json", code=1)
        self.assertIn("another program has a transaction open", done.stderr)
        self.assertEqual(self.names(), ["f.db"])


class ReadOnlyFolder(Files):
    def setUp(self):
        super().setUp()
        self.program = shutil.copy(WDSMOCK, self.folder)  # where another user can run it
        self.user = {"user": 65534} if os.geteuid() == 0 else {}
        self.folder.chmod(0o755)
        self.addCleanup(self.data.chmod, 0o700)
        self.db.chmod(0o644)
        self.server = self.serve("--db", self.db)
        post(self.server, "new")

    def assert_opens_whole(self):
        self.data.chmod(0o555)
        server = self.serve("--db", self.db, program=self.program, **self.user)
        self.assertEqual(server.poll("new"), ["Handled"])
        self.assertIn(
            '"new"', self.call(self.program, "export", "--db", self.db, **self.user).stdout
        )
        server.stop()
        self.data.chmod(0o755)

    def test_after_a_stop_beside_an_idle_shell(self):
        shell = self.open("SELECT count(*) FROM fixtures")
        self.server.stop()
        self.call("cp", self.db, "alone.db")
        self.assertEqual(self.ids("alone.db"), ["kept", "new"])
        self.assert_opens_whole()
        shell.close()
        self.assertEqual(self.names(), ["f.db"])
        self.assert_opens_whole()

    def test_after_a_kill(self):
        self.server.stop(kill=True)
        Path(f"{self.db}-lock").unlink()
        self.assert_opens_whole()
        Path(f"{self.db}-shm").unlink()
        self.data.chmod(0o555)
        done = self.call(self.program, "export", "--db", self.db, code=1, **self.user)
        self.assertIn("f.db-wal may hold changes", done.stderr)


class FullDisk(Case):
    def setUp(self):
        super().setUp()
        disk = self.folder / "disk"
        disk.mkdir()
        unshare = "unshare --mount" + (" --map-root-user" if os.geteuid() else "")
        mount = f"mount -t tmpfs -o size=4m none {disk}"
        if subprocess.run(f"{unshare} {mount}", shell=True, capture_output=True).returncode:
            self.skipTest("this machine lets us mount no disk of our own")
        launcher = f"""#!/bin/sh\nexec {unshare} sh -c '{mount} && exec "$@"' - {WDSMOCK} "$@"\n"""
        program = self.write("launcher", launcher)
        program.chmod(0o755)
        self.server = self.serve("--db", disk / "f.db", program=program)
        self.disk = Path(f"/proc/{self.server.process.pid}/root{disk}")

    def fill(self, batch):
        """Posts until the disk is full, and gives the number of posts that were stored."""
        for count in range(10_000):
            reply = self.server.request(
                "POST", "/t/a/_mock/tasks", tasks_as_lines(batch, STATUS, f"{count}-")
            )
            if reply.code != 200:
                self.assert_refused(reply, 507, "f.db", "disk is full")
                return count
        self.fail("the disk never filled")

    def test_deleting_and_resetting_free_it(self):
        self.assertEqual(post(self.server, "kept", "b").code, 200)
        stored = []
        for batch in 300, 1, 300:
            stored.append(self.fill(batch))
            self.server.control("tasks/0-0", tenant="a", method="DELETE")
            self.server.control("reset", {}, "a")
            self.assertGreater(shutil.disk_usage(self.disk).free, 3 * 2**20)
        self.assertEqual(stored[2], stored[0])
        self.assertEqual(self.server.poll("kept", "b"), ["Handled"])

    def test_when_another_program_fills_it_the_message_says_what_will_help(self):
        post(self.server, "t")
        with contextlib.suppress(OSError):
            (self.disk / "other").write_bytes(bytes(4 * 2**20))
        self.assert_refused(
            self.server.request("POST", "/_mock/reset"), 507, "free some disk space"
        )
        (self.disk / "other").unlink()
        self.server.control("reset", {})

"""One tenant's long work holds up no other, keeps its order, and shows all at once."""

import contextlib
import json
import random
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait

from harness import (
    Case,
    is_answered,
    raw_request,
    read_reply,
    status_path,
    tasks_as_lines,
    wait_until,
)


class BlockedWriter(Case):
    """Another program holds the database's write lock, so a change waits until the test says."""

    def setUp(self):
        super().setUp()
        self.db = self.folder / "f.db"
        self.server = self.serve("--db", self.db)
        for tenant in "ab":
            self.server.seed({"Id": "t", "State": "Created"}, tenant=tenant)
        self.blocker = sqlite3.connect(self.db)
        self.addCleanup(self.blocker.close)
        self.blocker.execute("BEGIN IMMEDIATE")

    def send(self, method, path, body=""):
        connection = self.server.socket(raw_request(method, path, body))
        self.addCleanup(connection.close)
        self.server.get("/health")  # by its reply, the server has taken the request in
        return connection

    def test_everything_else_is_served_meanwhile(self):
        put = self.send("PUT", "/t/a/_mock/tasks/t", {"State": "Handled"})
        self.assertEqual(self.server.poll("t", "a") + self.server.poll("t", "b"), ["Created"] * 2)
        self.assertEqual(self.server.poll("example-crawler.0", "b"), ["Created"])
        self.assertEqual(self.server.control("tasks/t", tenant="b")["Polls"], 1)
        for path in "tasks?q=t", "report", "requests", "tenants":
            self.server.control(path, tenant="b")
        self.server.control("clock", {"AdvanceSec": 1}, "b")
        self.assertFalse(is_answered(put))
        self.blocker.rollback()
        self.assertEqual(read_reply(put).code, 200)
        self.assertEqual(self.server.poll("t", "a"), ["Handled"])

    def test_one_tenants_requests_keep_their_order(self):
        requests = [
            self.send("PUT", "/t/a/_mock/tasks/t", {"State": "InProgress"}),
            self.send("GET", "/t/a/_mock/tasks/t"),
            self.send("POST", "/t/a/_mock/reset"),
            self.send("DELETE", "/t/a/_mock/tasks/t"),
            self.send("PUT", "/t/a/_mock/tasks/t", {"State": "Deleted"}),
        ]
        self.blocker.rollback()
        replies = list(map(read_reply, requests))
        self.assertEqual([reply.code for reply in replies], [200, 200, 200, 404, 200])
        self.assertEqual(replies[1].json["State"], "InProgress")
        self.assertEqual(self.server.poll("t", "a"), ["Deleted"])

    def test_a_client_that_closes_its_sending_half_gets_the_reply(self):
        put = self.send("PUT", "/t/a/_mock/tasks/t", {"State": "Handled"})
        put.shutdown(socket.SHUT_WR)
        self.server.get("/health")
        self.blocker.rollback()
        self.assertEqual(read_reply(put).json["Ids"], ["t"])
        for _ in range(20):
            with self.server.socket(raw_request("GET", "/t/a/_mock/tasks/t")) as at_once:
                at_once.shutdown(socket.SHUT_WR)
                self.assertEqual(read_reply(at_once).code, 200)

    def test_bodies_that_queue_up_are_held_back_and_not_refused(self):
        for _ in range(100):  # each gives up after 2 s
            self.send("PUT", "/t/a/_mock/tasks/t", {"State": "Handled"})
        body = b'{"Id": "t", "State": 0}'.ljust(60 * 2**20)
        posts = [self.send("POST", "/t/a/_mock/tasks", body) for _ in range(5)]
        with ThreadPoolExecutor(1) as pool:
            wait_until(lambda: self.server.megabytes() > 5 * len(body) / 1e6)
            sending = pool.submit(self.send, "POST", "/t/a/_mock/tasks", body)
            self.assertFalse(wait([sending], timeout=1).done)
            self.server.control("clock", {"Frozen": True}, "b")
            self.blocker.rollback()
            posts.append(sending.result())
        self.assertEqual([read_reply(post).code for post in posts], [200] * 6)

    def test_a_start_whose_client_has_left_is_made_and_journalled(self):
        self.send("POST", "/t/a/api/v3/jobs/j/start", {"StartUrls": ["http://a.test/"]}).close()
        self.server.get("/health")
        self.blocker.rollback()
        (start,) = wait_until(lambda: self.server.control("requests", tenant="a")["Requests"])
        self.assertEqual(self.server.poll(start["Task"], "a"), ["Created"])

    def test_stopping_skips_the_work_that_is_waiting(self):
        self.send("PUT", "/t/a/_mock/tasks/t", {"State": "Handled"})
        self.send("POST", "/t/a/_mock/reset")
        self.server.process.terminate()
        wait_until(lambda: not self.answers())
        self.blocker.rollback()
        self.server.stop()
        self.assertEqual(
            [task["Id"] for task in self.export("--db", self.db, "--tenant", "a")], ["t"]
        )

    def answers(self):
        with (
            contextlib.suppress(OSError),
            self.server.socket(raw_request("GET", "/health")) as probe,
        ):
            probe.settimeout(0.2)
            return bool(probe.recv(1))
        return False


class SideBySide(Case):
    def servers(self):
        return self.serve(), self.serve("--db", self.folder / "f.db")

    def test_a_large_change_shows_all_at_once(self):
        count = 20_000
        for server in self.servers():
            server.control("tasks", tasks_as_lines(count, {"State": "Created"}))
            for path, body, before, after in [
                ("tasks", tasks_as_lines(count, {"State": "Deleted"}), "Created", "Deleted"),
                ("reset", "", "Deleted", 404),
            ]:
                seen = []
                with server.socket(raw_request("POST", f"/_mock/{path}", body)) as change:
                    while not is_answered(change):
                        seen += server.poll("t0") + server.poll(f"t{count - 1}")
                    self.assertEqual(read_reply(change).code, 200)
                seen += server.poll("t0") + server.poll(f"t{count - 1}")
                switch = seen.index(after)
                self.assertEqual(seen, [before] * switch + [after] * (len(seen) - switch))

    def act_as_one_test(self, server, tenant):
        """Makes random changes, and checks each against what it knows its tenant to hold."""
        pick, held = random.Random(tenant), {}
        for _ in range(60):
            state, name = pick.choice(["Created", "Handled", "Deleted"]), f"t{pick.randrange(5)}"
            action = pick.choice(["seed", "seed", "large", "start", "delete", "reset"])
            if action in ("seed", "large"):
                attempt = {"ReasonPhrase": "x" * (100_000 if action == "large" else 1)}
                server.seed({"Id": name, "State": state, "Attempts": [attempt]}, tenant=tenant)
                held[name] = state
            elif action == "start":
                source = name if name in held else "handled"
                (copy,) = server.start(f"https://wdsmock.test/{source}", tenant=tenant)
                held[copy] = held.get(source, "Handled")
            elif action == "delete" and held.pop(name, None):
                server.control(f"tasks/{name}", tenant=tenant, method="DELETE")
            elif action == "reset":
                server.control("reset", {}, tenant)
                held.clear()
            for task in {name, *held}:
                self.assertEqual(server.poll(task, tenant), [held.get(task, 404)])
            server.control(
                pick.choice(["tasks?state=Handled", "report", "requests"]), tenant=tenant
            )
        return held

    def test_tenants_that_change_and_poll_at_once_never_mix(self):
        tenants = [f"test-{n}" for n in range(6)]
        for server in self.servers():
            with ThreadPoolExecutor(len(tenants)) as pool:
                held = list(pool.map(self.act_as_one_test, [server] * len(tenants), tenants))
            server.stop()
        for tenant, tasks in zip(tenants, held, strict=True):
            stored = self.export("--db", self.folder / "f.db", "--tenant", tenant)
            self.assertEqual({task["Id"]: task["State"] for task in stored}, tasks)

    def test_polls_race_with_their_own_tenants_changes(self):
        def change(server):
            for n in range(100):
                attempt = {"ReasonPhrase": "x" * (n % 2 * 100_000)}
                server.seed({"Id": "handled", "State": "Handled", "Attempts": [attempt]})
                if n % 3 == 0:
                    server.control("reset", {})

        for server in self.servers():
            with ThreadPoolExecutor(1) as pool, server.connect() as connection:
                changing = pool.submit(change, server)
                while not changing.done():
                    connection.request("GET", status_path("handled"))
                    self.assertEqual(json.load(connection.getresponse())["state"], "Handled")
                changing.result()

"""A server that runs for long, and whose tests never clean up."""

import contextlib
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import Case, capped, count_rows, raw_request, read_reply, status_path, wait_until

LIMIT = 10_000
TASK = {"Id": "t", "State": "Deleted"}
CROWD = 'curl -s "$WDS_URL/t/first/nope" "$WDS_URL/t/[1-10000]/ready" >/dev/null'


def crowd(server, method, path, body=""):
    """Makes the request for as many tenants as may live, and gives the codes."""
    return set(server.pipeline([raw_request(method, f"/t/t{n}{path}", body) for n in range(LIMIT)]))


def live(server):
    return server.control("tenants")["Tenants"]


class AtTheLimit(Case):
    def test_the_longest_idle_tenant_without_changes_gives_way(self):
        server = self.serve(**capped())
        server.poll("lifecycle")
        server.seed(TASK, tenant="changed")
        self.assertEqual(crowd(server, "GET", status_path("lifecycle")), {200})
        self.assertEqual(live(server)[:3], ["default", "changed", "t1"])
        server.poll("lifecycle", "t1")
        server.control("report", tenant="t2")
        self.assertEqual(server.poll("lifecycle", "more"), ["Created"])
        self.assertEqual(live(server)[:5], ["default", "changed", "t1", "t2", "t4"])

    def test_a_tenant_whose_work_is_under_way_does_not_give_way(self):
        db = self.folder / "f.db"
        server = self.serve("--db", db)
        server.poll("lifecycle", "working")
        with contextlib.closing(sqlite3.connect(db)) as blocker:
            blocker.execute("BEGIN IMMEDIATE")
            put = self.enter(server.socket(raw_request("PUT", "/t/working/_mock/tasks/t", TASK)))
            self.assertEqual(crowd(server, "GET", "/ready"), {200})
            self.assertEqual(live(server)[:2], ["working", "t1"])
        read_reply(put)
        self.assertEqual(server.poll("lifecycle", "working"), ["InProgress"])

    def test_refused_tenants_give_way_only_to_each_other(self):
        server = self.serve()
        server.poll("lifecycle", "live")
        starts = [raw_request("POST", f"/t/r{n}/api/v1/jobs/start", "{") for n in range(1001)]
        self.assertEqual(set(server.pipeline(starts)), {400})
        names = [tenant["Name"] for tenant in server.control("tenants?counts=true")["Counts"]]
        self.assertEqual((names[:2], len(names)), (["live", "r1"], 1001))

    def test_when_all_have_changes_only_default_has_room(self):
        flags = "--db", self.folder / "f.db"
        server = self.serve(*flags, **capped())
        self.assertEqual(crowd(server, "POST", "/_mock/tasks", '{"Id": "t", "State": 0}'), {200})
        reply = server.get(status_path("created", "more"))
        self.assert_refused(reply, 507, "10000 live tenants", "DELETE /_mock/tenants")
        self.assertEqual(server.get("/t/more/ready").code, 200)
        server.seed(TASK)
        server.stop()
        server = self.serve(*flags)
        self.assertEqual(len(live(server)), LIMIT + 1)
        server.control("reset", {}, "t1")
        self.assertEqual(server.poll("created", "more"), ["Created"])

    def test_run_keeps_the_findings_of_a_tenant_that_gave_way(self):
        done = self.mock("run", "--strict", "sh", "-c", CROWD, code=1)
        self.assertIn("[first] unknown-route", done.stdout)

    def test_a_refused_request_makes_no_tenant(self):
        server = self.serve("--auth", "a:b")
        right = {"Authorization": "Basic YTpi"}
        self.assertEqual(server.poll("created", "a"), [401])
        self.assertEqual(server.request("POST", "/t/b/_mock/tasks", "{").code, 400)
        self.assertEqual(server.request("POST", "/t/c/api/v1/jobs/start", "{", right).code, 400)
        self.assertEqual(live(server), [])
        server.seed(TASK, tenant="a")
        server.poll("created")
        self.assertEqual(live(server), ["a", "default"])
        for tenant in "a", "default":
            (request,) = server.control("requests", tenant=tenant)["Requests"]
            self.assertEqual(request["Code"], 401)


class Resets(Case):
    def test_delete_resets_every_tenant(self):
        db = self.folder / "f.db"
        server = self.serve("--db", db)
        for tenant in "default", "a", "b":
            server.seed(TASK, tenant=tenant)
        server.poll("lifecycle", "c")
        self.assertEqual(server.request("DELETE", "/t/a/_mock/tenants").code, 204)
        self.assertEqual((live(server), count_rows(db, "fixtures")), ([], 0))
        self.assertEqual(server.poll("t", "b") + server.poll("lifecycle", "c"), [404, "Created"])

    def test_sweeps_run_beside_each_other_and_beside_work(self):
        server = self.serve("--tenant-ttl", "0.001", "--db", self.folder / "f.db")
        start = threading.Barrier(6)

        def work(n):
            start.wait()
            for _ in range(50):
                server.seed(TASK, tenant=f"t{n % 3}")
                server.control("tenants", tenant=f"t{n % 3}", method="DELETE")

        with ThreadPoolExecutor(6) as pool:
            list(pool.map(work, range(6)))
        self.assertEqual(live(server), [])

    def test_an_idle_tenant_is_reset_and_a_busy_one_is_not(self):
        db = self.folder / "f.db"
        server = self.serve("--tenant-ttl", "2", "--db", db)
        for tenant in "polled", "inspected", "probed", "idle":
            server.seed(TASK, tenant=tenant)

        def has_expired():
            self.assertEqual(server.poll("t", "polled"), ["Deleted"])
            self.assertEqual(server.get("/t/inspected/_mock/tasks/nope").code, 404)
            self.assertEqual(server.get("/t/probed/health").code, 200)
            return "idle" not in live(server)

        wait_until(has_expired)
        self.assertEqual(live(server), ["polled", "inspected", "probed"])
        wait_until(lambda: count_rows(db, "fixtures") == 0)

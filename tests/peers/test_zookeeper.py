"""Runners on a real ZooKeeper, as a dispatcher and a Backup see them."""

import fcntl
import json
import os
import re
import sys
import textwrap

from batches import batch
from cluster import ALIVE, DEAD, NEVER_MS, RUNNER, ClusterCase
from harness import ROOT, wait_until
from kazoo.security import make_acl
from zookeeper import ZooKeeper

GROUP = {
    "total_crawler": 2,
    "total_runner": 1,
    "total_backup": 1,
    "standby_id": "0",
    "current_crawler": ["crawler_1"],
    "current_runner": ["crawler_1"],
    "current_backup": [],
    "fail_crawler": [],
    "fail_runner": [],
    "fail_backup": [],
}
HEARTBEAT = {
    "heart_rhythm_time": ALIVE,
    "time_format": "%Y-%m-%d %H:%M:%S",
    "update_time": "0.5s",
    "update_timeout": "2s",
    "heart_rhythm_timeout": "3",
    "healthy_state": "Healthy",
    "task_state": "nothing",
}
MISSING = {"Match": "*/gone", "State": "Handled", "Attempts": [404]}


def listing(*names):
    return GROUP | {"current_crawler": list(names), "current_runner": list(names)}


class OnZooKeeper(ClusterCase):
    @classmethod
    def setUpClass(cls):
        cls.zookeeper = ZooKeeper()
        cls.addClassCleanup(cls.zookeeper.remove)
        cls.zookeeper.start()

    def setUp(self):
        super().setUp()
        self.connect()

    def create(self, node, document):
        self.kazoo.create(self.path(node), json.dumps(document).encode(), makepath=True)

    def rewrite_group(self, document):
        self.kazoo.set(self.path("group/shop/state"), json.dumps(document).encode())


class Batches(OnZooKeeper):
    def setUp(self):
        super().setUp()
        self.play()

    def test_a_dispatcher_sees_each_write_of_two_batches_in_order(self):
        self.join(RUNNER | {"WriteEveryMs": 250}, MISSING)
        seen = []
        watch = self.kazoo.DataWatch(self.path("node/crawler_1/task"))
        watch(lambda data, _: seen.append(data and json.loads(data)))
        expected = [self.read()]
        for pages in ("a", "gone"), ("c",):
            dispatched = batch(*pages, after=self.read())
            expected += [dispatched, *self.expected_writes(dispatched)[1:]]
            self.dispatch(dispatched)
            wait_until(lambda last=expected[-1]: seen[-1] == last)
        self.assertEqual(len(seen), 1 + (1 + 5) + (1 + 3))
        self.assertEqual(seen, expected)
        self.assertEqual(seen[-1]["running_result"], {"success_count": 2, "fail_count": 1})
        self.wait_for(Status="done", Items=1, SuccessCount=2, FailCount=1, Writes=8, Dead=False)
        self.assertEqual((self.reported(), self.server.log()), ([], ""))

    def test_two_tenants_die_at_each_possible_write_side_by_side(self):
        tenants = {"east": ("/t/east", "abc"), "we/st%": ("/t/we%2Fst%25", "xyz")}
        deaths = range(2 * 3 + 2)
        for tenant, (_, pages) in tenants.items():
            role = {"WriteEveryMs": 20, "Task": batch(*pages)}
            names = [{"Crawler": f"c_{n}", "Group": f"g{n}", "DieAfterWrites": n} for n in deaths]
            self.join(*(role | name for name in names), tenant=tenant)
        for tenant, (root, pages) in tenants.items():
            writes = self.expected_writes(batch(*pages))
            self.assertEqual(len(writes), len(deaths))
            for n in deaths:
                with self.subTest(tenant=tenant, writes=n):
                    self.assert_dies_as(writes[n], n, tenant, root)
        self.assertEqual(self.kazoo.get_children(self.chroot), ["t"])

    def assert_dies_as(self, task, n, tenant, root):
        name = f"c_{n}"
        wait_until(lambda: self.stamp(name, root) == DEAD)
        pulse = {"heart_rhythm_time": DEAD, "task_state": task["running_status"]}
        self.assertEqual(self.read(f"node/{name}/heartbeat", root), HEARTBEAT | pulse)
        self.assertEqual(
            self.read(f"node/{name}/state", root), {"group": f"g{n}", "role": "runner"}
        )
        self.assertEqual(self.read(f"group/g{n}/state", root), listing(name))
        self.assertEqual(self.read(f"node/{name}/task", root), task)
        self.assertEqual(self.kazoo.exists(self.path(f"node/{name}/task", root)).version, n)
        self.assertEqual(self.http_node(name, tenant), task)
        self.wait_for(name, tenant, Dead=True, Writes=n)

    def test_http_shows_the_same_moment_and_does_not_move_it(self):
        self.join(RUNNER | {"WriteEveryMs": NEVER_MS})
        self.dispatch(batch("a", "b"))
        self.wait_for(Items=2)
        waiting = self.expected_writes(batch("a", "b"))[0]
        self.assertEqual([self.http_node() for _ in range(3)], [waiting] * 3)
        self.assertEqual(self.server.poll("crawler_1.1", times=2), ["Created"] * 2)
        takeover = self.server.request("POST", "/_mock/crawlers/crawler_1/takeover", {"By": "b_2"})
        self.assert_refused(takeover, 409, "plays on ZooKeeper")

    def test_the_items_of_a_dispatched_batch_are_download_tasks(self):
        self.join(RUNNER | {"DieAfterWrites": 3}, MISSING)
        self.dispatch(batch("gone", "b", "c"))
        self.wait_for(Dead=True)
        statuses = [self.server.status(f"crawler_1.{n}") for n in range(3)]
        self.assertEqual([s["State"] for s in statuses], ["Handled", "InProgress", "Created"])
        self.assertEqual(statuses[0]["Result"]["HttpStatusCode"], 404)

    def test_it_dies_when_told_and_then_writes_nothing(self):
        self.join(RUNNER, RUNNER | {"Crawler": "crawler_2"})
        self.assertEqual(self.stamp(), ALIVE)
        self.assertTrue(self.server.control("crawlers/crawler_1/die", "")["Dead"])
        wait_until(lambda: self.stamp() == DEAD)
        for name in "crawler_1", "crawler_2":
            self.dispatch(batch("a"), name)
        self.wait_for("crawler_2", Status="done")
        self.wait_for(Items=1, Writes=0)
        self.assertEqual((self.read(), self.stamp("crawler_2")), (batch("a"), ALIVE))

    def test_a_batch_sent_in_mid_run_is_lost(self):
        self.join(RUNNER | {"WriteEveryMs": 300})
        self.dispatch(batch(*"abcd"))
        self.wait_for(Status="processing")
        self.dispatch(batch("x", "y"))
        self.wait_for(Status="done", Items=4, Writes=9)
        self.assertEqual(self.read(), self.expected_writes(batch(*"abcd"))[-1])
        [(rule, message)] = self.reported()
        self.assertEqual(
            (rule, "a Task of 2 items, since it was sent in mid-run" in message),
            ("lost-items", True),
        )

    def test_a_batch_starts_at_the_list_index(self):
        self.join(RUNNER)
        self.dispatch(batch(*"abc", start="-1"))
        self.wait_for(Status="done", Writes=3)
        self.assertEqual([detail["task_id"] for detail in self.read()["result_detail"]], [2])
        self.assertEqual(self.server.poll("crawler_1.0"), ["Created"])
        self.assertEqual([rule for rule, _ in self.reported()], ["lost-items"])

    def test_a_bad_document_is_a_finding_and_the_runner_goes_on(self):
        self.join(RUNNER)
        bad = {
            "": "invalid JSON",
            "{'running_content': []}": "task:1:",
            '{"running_content": [{"task_id": 0}]}': "$.running_content[0].url",
            '{"result_detail": [{"response": NaN}]}': "NaN",
            '{"running_content": [], "cookies_": 1}': "cookies_",
        }
        for count, (document, cause) in enumerate(bad.items(), 1):
            self.dispatch(document)
            wait_until(lambda count=count: len(self.reported()) == count)
            rule, message = self.reported()[-1]
            self.assertEqual(rule, "bad-task-document")
            self.assert_has(message, self.path("node/crawler_1/task"), cause)
            self.wait_for(Problem=message, Dead=False)
            wait_until(lambda message=message: message in self.server.log())
        self.dispatch(batch("a"))
        self.wait_for(Status="done", SuccessCount=1, Problem=None)

    def test_a_response_too_large_for_the_node_is_left_out(self):
        large = {
            "Match": "*/large",
            "State": "Handled",
            "Attempts": [200],
            "Content": "x" * 600_000,
        }
        self.join(large, RUNNER | {"Task": batch("large", "large", "small")})
        self.wait_for(Status="done", SuccessCount=3)
        details = self.read()["result_detail"]
        self.assertEqual([d["response"] for d in details], [large["Content"], None, ""])
        self.assertIn("too large", details[1]["error_msg"])
        [(rule, message)] = self.reported()
        self.assertEqual(rule, "bad-task-document")
        self.assert_has(message, "ZooKeeper has room for", "left out")

    def test_a_document_that_outgrows_the_node_ends_its_batch(self):
        self.join(RUNNER)
        room = 1_048_555 - 64 - len(self.path("node/crawler_1/task"))
        size = len(json.dumps(self.expected_writes(batch("a", "b"))[0], separators=(",", ":")))
        self.dispatch(batch("a", "b") | {"cookie": {"a": "x" * (room - size - 20)}})
        self.wait_for(Status="error", Writes=2)
        self.assertEqual(self.read()["running_content"], [])
        self.assertIn('ends with the status "error"', self.reported()[-1][1])
        self.dispatch(
            {
                "running_content": [
                    {"task_id": n, "url": f"https://example.com/{n}"} for n in range(14_000)
                ]
            }
        )
        wait_until(lambda: "with all its keys" in self.reported()[-1][1])
        self.dispatch(batch("a"))
        self.wait_for(Status="done", Problem=None)
        self.assertNotIn("away", self.server.log())

    def test_a_misnumbered_batch_is_run_with_a_warning(self):
        self.join(RUNNER)
        self.dispatch({"running_content": [{"task_id": 1, "url": "https://example.com/"}]})
        self.wait_for(Status="done")
        self.assertEqual([rule for rule, _ in self.reported("Warnings")], ["misnumbered-batch"])


class Membership(OnZooKeeper):
    def test_the_base_set_has_joined_when_the_server_is_ready(self):
        self.play("--fixtures", self.write("f.json", RUNNER))
        self.assertEqual(self.read("group/shop/state"), GROUP)
        self.assertEqual(self.read("node/crawler_1/state"), {"group": "shop", "role": "runner"})
        self.assertEqual(self.read("node/crawler_1/heartbeat"), HEARTBEAT)
        self.assertEqual(self.read(), self.expected_writes({})[0])
        self.wait_for(Node=self.path("node/crawler_1/task"), Connection="joined")
        self.wait_for(tenant="other", Node=None, Connection=None)
        made = [self.kazoo.exists(self.path(f"node/crawler_1/{n}")) for n in ("task", "heartbeat")]
        group = self.kazoo.exists(self.path("group/shop/state"))
        self.assertLess(max(node.czxid for node in made), group.czxid)

    def test_it_waits_for_the_lock_and_adds_only_its_name(self):
        theirs = listing("crawler_7") | {"total_crawler": 9, "standby_id": "8"}
        self.create("group/shop/state", theirs)
        lock = self.kazoo.Lock(self.path("group/shop/state"))
        with lock:
            self.play().seed(RUNNER, RUNNER | {"Crawler": "free_1", "Group": "other"})
            self.wait_for("free_1", Connection="joined")
            self.assertEqual(len(lock.contenders()), 2)
            held = f"another client still holds the lock on {self.path('group/shop/state')}"
            self.wait_for(Connection="joining", Problem=held)
            self.assertEqual(self.read("group/shop/state"), theirs)
        self.wait_for(Connection="joined")
        both = {key: ["crawler_7", "crawler_1"] for key in ("current_crawler", "current_runner")}
        self.assertEqual((self.read("group/shop/state"), lock.contenders()), (theirs | both, []))
        self.server.stop()
        self.assertEqual(self.read("group/shop/state"), theirs)

    def test_it_stays_out_of_a_group_that_it_cannot_join_and_says_why(self):
        self.create("group/shop/state", listing("crawler-2"))
        self.create("group/junk/state", [])
        self.kazoo.ensure_path(self.path("node"))
        self.kazoo.create(self.path("node/denied_1"), acl=[make_acl("world", "anyone", read=True)])
        causes = {"crawler_1": "would crash", "junk_1": "current_crawler", "denied_1": "refused"}
        others = [{"Crawler": f"{name}_1", "Group": name} for name in ("junk", "denied")]
        self.play().seed(RUNNER, *others)
        for name, cause in causes.items():
            self.assertIn(cause, wait_until(lambda name=name: self.crawlers()[name]["Problem"]))
        self.assertEqual(self.read("group/shop/state"), listing("crawler-2"))
        self.kazoo.delete(self.path("group/shop/state"), recursive=True)
        self.wait_for(Connection="joined", Problem=None)
        self.assertEqual(len(self.server.log().splitlines()), len(causes))

    def test_a_reset_and_a_stop_remove_only_what_it_made(self):
        self.create("node/crawler_1/heartbeat", {})
        self.play()
        self.join(RUNNER)
        self.join(RUNNER, tenant="a")
        self.create("node/crawler_2/task", {})
        self.server.control("reset", "", "a")
        wait_until(lambda: self.kazoo.get_children(self.chroot) == ["smoothcrawler"])
        self.assertEqual((self.read("group/shop/state"), self.stamp()), (GROUP, ALIVE))
        self.server.stop()
        self.assertEqual(self.kazoo.get_children(self.path("")), ["node"])
        self.assertEqual(self.kazoo.get_children(self.path("node/crawler_1")), ["heartbeat"])
        self.assertEqual((self.stamp(), self.read("node/crawler_2/task")), (DEAD, {}))

    def test_a_reset_brings_the_base_set_back_to_life(self):
        self.play("--fixtures", self.write("f.json", RUNNER | {"DieAfterWrites": 1}))
        self.dispatch(batch("a"))
        wait_until(lambda: self.stamp() == DEAD)
        deposed = listing("crawler_2") | {"fail_crawler": ["crawler_1"], "total_backup": 0}
        self.rewrite_group(deposed)
        self.server.control("reset", "")
        self.wait_for(Connection="joined", Dead=False, Status="nothing")
        self.assertEqual((self.read("group/shop/state"), self.stamp()), (GROUP, ALIVE))
        self.assertEqual(self.read()["running_content"], [])

    def test_a_change_to_the_base_set_reaches_only_the_runners_that_differ(self):
        kept, own = RUNNER | {"Crawler": "crawler_2"}, RUNNER | {"Crawler": "crawler_3"}
        self.play("--fixtures", self.write("f.json", [RUNNER, kept, own]))
        self.join(own)
        for name in "crawler_2", "crawler_3":
            self.dispatch(batch("a"), name)
            self.wait_for(name, Status="done")
        self.write("f.json", [kept, own | {"DieAfterWrites": 0}])
        self.server.control("reload", "")
        wait_until(lambda: self.read() is None)
        self.server.control("tasks?scope=base", RUNNER | {"Task": batch("a", "b")}, "any")
        self.wait_for(Status="done", Connection="joined", SuccessCount=2)
        for name in "crawler_2", "crawler_3":
            self.wait_for(name, Status="done", Dead=False)
            self.assertEqual(self.read(f"node/{name}/task")["running_status"], "done")
        self.server.control("reset", "")
        self.wait_for(Status="done", Connection="joined")
        self.wait_for("crawler_3", Dead=True)

    def test_a_put_gives_a_live_runner_a_batch_without_leaving_its_group(self):
        self.play()
        self.join(RUNNER)
        before = self.kazoo.exists(self.path("group/shop/state"))
        self.server.request("PUT", "/smoothcrawler/node/crawler_1/task", batch("a"))
        self.wait_for(Status="done", Connection="joined")
        self.assertEqual(self.read(), self.expected_writes(batch("a"))[-1])
        self.assertEqual(self.kazoo.exists(self.path("group/shop/state")), before)
        self.server.seed({"Crawler": "crawler_1", "Task": {}})
        wait_until(lambda: not self.kazoo.exists(self.chroot))

    def test_nodes_that_a_test_deletes_come_back(self):
        self.play()
        self.join(RUNNER)
        for node in self.path("group"), self.chroot:
            with self.server.paused():
                self.kazoo.delete(node, recursive=True)
            wait_until(lambda: self.read("group/shop/state") == GROUP)
        self.dispatch(batch("a"))
        self.wait_for(Status="done")

    def test_a_stored_crawler_plays_again_after_a_restart(self):
        db = self.folder / "state.db"
        self.play("--db", db)
        self.join(RUNNER | {"Task": batch("a"), "DieAfterWrites": 2}, tenant="a")
        self.server.stop()
        self.assertIsNone(self.kazoo.exists(self.chroot))
        self.play("--db", db)
        self.wait_for(tenant="a", Dead=True)
        self.assertEqual(self.read(root="/t/a"), self.expected_writes(batch("a"))[2])

    def test_a_restart_takes_up_a_batch_after_any_write(self):
        """The first batch has left a detail with the id of the second's first item."""
        flags = "--db", self.folder / "state.db"
        self.play(*flags)
        earlier = self.expected_writes(batch("a"))[-1]
        writes = self.expected_writes(batch("b", "c", after=earlier))
        for count in range(len(writes)):
            self.join(RUNNER | {"DieAfterWrites": count}, tenant=f"t{count}")
            self.dispatch(writes[0], root=f"/t/t{count}")
            self.wait_for(tenant=f"t{count}", Writes=count, Items=2)
        self.server.stop(kill=True)
        self.play(*flags)
        for count in range(3, len(writes)):  # each may make as many writes again
            self.wait_for(tenant=f"t{count}", Status="done", Writes=len(writes) - 1 - count)
        for count in range(len(writes)):
            expected = writes[min(2 * count, len(writes) - 1)]
            wait_until(lambda n=count, e=expected: self.read(root=f"/t/t{n}") == e)
        self.server.control("reset", "", "t5")
        wait_until(lambda: self.read(root="/t/t5") is None)

    def test_after_a_kill_a_fixtures_batch_still_runs_whole(self):
        for pause_ms in NEVER_MS, 0:
            role = {"WriteEveryMs": pause_ms, "Task": batch(*"abc", start="-1")}
            self.play("--fixtures", self.write("f.json", RUNNER | role))
            self.wait_for(Connection="joined", SuccessCount=0 if pause_ms else 3)
            self.assertEqual(self.reported(), [])
            self.server.stop(kill=True)

    def test_a_stop_keeps_a_dispatchers_results_only_with_a_database(self):
        fixtures = "--fixtures", self.write("f.json", RUNNER)
        stored = *fixtures, "--db", self.folder / "state.db"
        for flags, is_killed, items in (
            (fixtures, False, 0),
            (fixtures, True, 1),
            (stored, False, 1),
        ):
            self.play(*flags)
            self.wait_for(Connection="joined")
            self.dispatch(batch("a"))
            self.wait_for(Status="done", Writes=3)
            self.server.stop(kill=is_killed)
            self.play(*flags)
            self.wait_for(Connection="joined", SuccessCount=items)
            self.assertEqual(len(self.read()["result_detail"]), items)
            self.server.stop()

    def test_an_idle_tenant_leaves_and_the_base_set_stays(self):
        self.play("--tenant-ttl", "1", "--fixtures", self.write("f.json", RUNNER))
        before = self.kazoo.exists(self.path("node/crawler_1/task"))
        for _ in range(2):
            self.join(RUNNER, tenant="a")
            wait_until(lambda: not self.kazoo.exists(f"{self.chroot}/t"))
        self.assertEqual(self.kazoo.exists(self.path("node/crawler_1/task")), before)

    def test_a_group_that_has_other_members_outlasts_a_reset_and_a_new_fixture(self):
        self.play()
        self.join(RUNNER)
        self.rewrite_group(listing("crawler_1", "crawler_2"))
        self.server.control("reset", "")
        wait_until(lambda: self.read() is None)
        self.assertEqual(self.read("group/shop/state"), listing("crawler_2"))
        self.join(RUNNER | {"DieAfterWrites": 0})
        self.rewrite_group(listing("crawler_2") | {"fail_crawler": ["crawler_1"]})
        self.join(RUNNER)
        self.assertEqual(
            self.read("group/shop/state")["current_runner"], ["crawler_2", "crawler_1"]
        )
        self.assertIn("has seen a takeover", wait_until(self.server.log))

    def test_a_second_server_with_the_same_crawler_says_so(self):
        fixtures = "--fixtures", self.write("f.json", RUNNER)
        first, second = self.play(*fixtures), self.play(*fixtures)
        self.assertIn("give each a chroot", wait_until(second.log))
        self.assertEqual(first.log(), "")

    def test_warnings_that_nobody_reads_stop_nothing(self):
        unread, stderr = (self.enter(open(end, "rb", 0)) for end in os.pipe())
        fcntl.fcntl(unread, fcntl.F_SETPIPE_SZ, 4096)
        self.play(preexec_fn=lambda: os.dup2(stderr.fileno(), 2))
        self.join(RUNNER)
        for count in range(1, 50):
            self.dispatch({f"unknown_{count}": 1})
            wait_until(lambda count=count: len(self.reported()) == count)
        self.server.stop()
        self.assertIn(b"wdsmock: warning: crawler", unread.read(100))

    def test_the_manuals_test_of_a_dispatcher_passes(self):
        example = ROOT / "docs/examples/smoothcrawler/test_cluster.py"
        variables = os.environ | {"WDSMOCK_ZOOKEEPER": self.zookeeper.address + self.chroot}
        test = sys.executable, example, "-k", "dispatcher"
        done = self.mock("run", "--strict", "--", *test, env=variables)
        self.assert_has(done.stderr, "Ran 1 test", "OK")
        careless = self.write(
            "careless.py", example.read_text().replace(', "in_progressing_id": "0"', "")
        )
        done = self.mock("run", "--", sys.executable, careless, *test[2:], env=variables, code=1)
        self.assert_has(done.stdout, "lost-items", "skips 1 of its 2 items")
        blocks = re.findall(
            r"```python\n(.*?)```", (ROOT / "docs/smoothcrawler.md").read_text(), re.S
        )
        self.assertEqual(len(blocks), 2)
        self.assert_has(example.read_text(), *(textwrap.indent(b, "    ") for b in blocks))

"""How a Runner joins and leaves its group on a real ZooKeeper."""

import fcntl
import os
import re
import sys
import textwrap

from batches import FRESH, batch
from cluster import ALIVE, DEAD, GROUP, HEARTBEAT, NEVER_MS, RUNNER, RunningZooKeeper, listing
from harness import ROOT, wait_until
from kazoo.security import make_acl


class Membership(RunningZooKeeper):
    def test_the_base_set_has_joined_when_the_server_is_ready(self):
        self.serve_cluster("--fixtures", self.write("f.json", RUNNER))
        self.assertEqual(self.read("group/shop/state"), GROUP)
        self.assertEqual(self.read("node/crawler_1/state"), {"group": "shop", "role": "runner"})
        self.assertEqual(self.read("node/crawler_1/heartbeat"), HEARTBEAT)
        self.assertEqual(self.read(), self.expected_writes({})[0])
        self.wait_for(Node=self.path("node/crawler_1/task"), Connection="joined")
        self.wait_for(tenant="other", Node=None, Connection=None)
        made = [self.zk.exists(self.path(f"node/crawler_1/{n}")) for n in ("task", "heartbeat")]
        group = self.zk.exists(self.path("group/shop/state"))
        self.assertLess(max(node.czxid for node in made), group.czxid)

    def test_it_waits_only_for_those_that_asked_for_the_lock_before_it(self):
        theirs = listing("crawler_7", "unnumbered") | {"total_crawler": 9}
        self.create("group/shop/state", theirs)
        self.create("group/shop/state/no-lock", {})
        group = self.path("group/shop/state")
        earlier = self.zk.create(f"{group}/z__lock__", sequence=True)
        self.serve_cluster().seed(RUNNER, RUNNER | {"Crawler": "free_1", "Group": "other"})
        self.wait_for("free_1", Connection="joined")
        wait_until(lambda: len(self.zk.get_children(group)) == 3)
        self.wait_for(Connection="joining")
        self.assertEqual(self.read("group/shop/state"), theirs)
        later = self.zk.create(f"{group}/a__lock__", sequence=True)
        self.zk.delete(earlier)
        self.wait_for(Connection="joined")
        both = listing("crawler_7", "unnumbered", "crawler_1") | {"total_crawler": 9}
        self.assertEqual(self.read("group/shop/state"), both)
        self.assertEqual(set(self.zk.get_children(group)), {"no-lock", later.split("/")[-1]})
        self.server.stop()
        self.assertEqual(self.read("group/shop/state"), theirs)

    def test_it_adds_its_name_only_to_the_lists_that_lack_it(self):
        groups = {
            "both": (listing("both_1"), 0),
            "crawlers": (listing("crawlers_1") | {"current_runner": []}, 1),
            "runners": (listing("runners_1") | {"current_crawler": []}, 1),
        }
        self.serve_cluster()
        for name, (document, writes) in groups.items():
            node = f"group/{name}/state"
            self.create(node, document)
            self.join({"Crawler": f"{name}_1", "Group": name})
            self.assertEqual(self.read(node), listing(f"{name}_1"))
            self.assertEqual(self.zk.exists(self.path(node)).version, writes)

    def test_a_runner_that_a_backup_has_replaced_does_not_join_again(self):
        self.serve_cluster()
        self.join(RUNNER)
        replaced = listing("crawler_2") | {"fail_crawler": ["crawler_1"]}
        self.rewrite_group(replaced)
        self.zk.delete(self.path("node/crawler_1/task"))
        wait_until(self.read)
        self.wait_for(Connection="joined", Problem=None)
        self.assertEqual(self.read("group/shop/state"), replaced)

    def test_only_a_server_that_starts_keeps_the_task_of_one_that_was_killed(self):
        left = FRESH | {"cookie": {"a": 1}}
        for name, time in ("killed_1", ALIVE), ("stopped_1", DEAD), ("seeded_1", ALIVE):
            self.create(f"node/{name}/heartbeat", HEARTBEAT | {"heart_rhythm_time": time})
            self.create(f"node/{name}/state", {})
            self.create(f"node/{name}/task", left)
        at_start = [RUNNER | {"Crawler": name} for name in ("killed_1", "stopped_1")]
        self.serve_cluster("--fixtures", self.write("f.json", at_start))
        self.join(RUNNER | {"Crawler": "seeded_1"})
        for name, task in ("killed_1", left), ("stopped_1", FRESH), ("seeded_1", FRESH):
            self.wait_for(name, Connection="joined")
            self.assertEqual(self.read(f"node/{name}/task"), task)
            self.assertEqual(self.read(f"node/{name}/state"), {"group": "shop", "role": "runner"})

    def test_it_stays_out_of_a_group_that_it_cannot_join_and_says_why(self):
        self.create("group/shop/state", listing("crawler-2"))
        self.create("group/junk/state", [])
        self.create("group/half/state", {"current_crawler": []})
        causes = {
            "crawler_1": "would crash",
            "junk_1": "current_crawler",
            "half_1": "current_runner",
        }
        others = [{"Crawler": f"{name}_1", "Group": name} for name in ("junk", "half")]
        self.serve_cluster().seed(RUNNER, *others)
        for name, cause in causes.items():
            self.assertIn(cause, wait_until(lambda name=name: self.crawlers()[name]["Problem"]))
        self.assertEqual(self.read("group/shop/state"), listing("crawler-2"))
        self.zk.delete(self.path("group/shop/state"), recursive=True)
        self.wait_for(Connection="joined", Problem=None)
        self.assertEqual(len(self.server.log().splitlines()), len(causes))

    def test_a_reset_and_a_stop_remove_only_what_it_made(self):
        self.create("node/crawler_1/heartbeat", {})
        self.serve_cluster()
        self.join(RUNNER)
        self.join(RUNNER, tenant="a")
        self.create("node/crawler_2/task", {})
        self.zk.delete(self.path("node/crawler_1/state"))
        self.create("node/crawler_1/state", {})
        self.server.control("reset", "", "a")
        wait_until(lambda: self.zk.get_children(self.chroot) == ["smoothcrawler"])
        self.assertEqual((self.read("group/shop/state"), self.heartbeat_time()), (GROUP, ALIVE))
        self.server.stop()
        self.assertEqual(self.zk.get_children(self.chroot + "/smoothcrawler"), ["node"])
        self.assertCountEqual(
            self.zk.get_children(self.path("node/crawler_1")), ["heartbeat", "state"]
        )
        self.assertEqual((self.heartbeat_time(), self.read("node/crawler_2/task")), (DEAD, {}))

    def test_a_reset_brings_the_base_set_back_to_life(self):
        self.serve_cluster("--fixtures", self.write("f.json", RUNNER | {"DieAfterWrites": 1}))
        self.dispatch(batch("a"))
        wait_until(lambda: self.heartbeat_time() == DEAD)
        deposed = listing("crawler_2") | {"fail_crawler": ["crawler_1"], "total_backup": 0}
        self.rewrite_group(deposed)
        self.server.control("reset", "")
        self.wait_for(Connection="joined", Dead=False, Status="nothing")
        self.assertEqual((self.read("group/shop/state"), self.heartbeat_time()), (GROUP, ALIVE))
        self.assertEqual(self.read()["running_content"], [])

    def test_a_change_to_the_base_set_reaches_only_the_runners_that_differ(self):
        kept, own = RUNNER | {"Crawler": "crawler_2"}, RUNNER | {"Crawler": "crawler_3"}
        self.serve_cluster("--fixtures", self.write("f.json", [RUNNER, kept, own]))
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
        self.serve_cluster()
        self.join(RUNNER)
        before = self.zk.exists(self.path("group/shop/state"))
        self.server.request("PUT", "/smoothcrawler/node/crawler_1/task", batch("a"))
        self.wait_for(Status="done", Connection="joined")
        self.assertEqual(self.read(), self.expected_writes(batch("a"))[-1])
        self.assertEqual(self.zk.exists(self.path("group/shop/state")), before)
        self.server.seed({"Crawler": "crawler_1", "Task": {}})
        wait_until(lambda: not self.zk.exists(self.chroot))

    def test_a_new_fixture_leaves_the_group_if_it_names_another_or_the_runner_is_dead(self):
        self.serve_cluster()
        self.join(RUNNER | {"Group": "first"})
        self.join(RUNNER | {"DieAfterWrites": 0})
        self.assertIsNone(self.read("group/first/state"))
        self.rewrite_group(listing("crawler_1", "crawler_2"))
        self.join(RUNNER)
        self.assertEqual(self.read("group/shop/state"), listing("crawler_2", "crawler_1"))

    def test_a_crawler_that_the_base_set_hides_stays_out_after_a_reset(self):
        self.serve_cluster("--fixtures", self.write("f.json", RUNNER))
        self.server.control("tasks?scope=base", {"Crawler": "crawler_1", "Task": {}})
        self.server.control("reset", "")
        self.assertIsNone(self.crawlers()["crawler_1"]["Node"])

    def test_nodes_that_a_test_deletes_come_back(self):
        self.serve_cluster()
        self.join(RUNNER)
        for node in self.path("group"), self.chroot:
            with self.server.paused():
                self.zk.delete(node, recursive=True)
            wait_until(lambda: self.read("group/shop/state") == GROUP)
        self.dispatch(batch("a"))
        self.wait_for(Status="done")

    def test_a_stored_crawler_joins_again_after_a_restart(self):
        db = self.folder / "state.db"
        self.serve_cluster("--db", db)
        self.join(RUNNER | {"Task": batch("a"), "DieAfterWrites": 2}, tenant="a")
        self.server.stop()
        self.assertIsNone(self.zk.exists(self.chroot))
        self.serve_cluster("--db", db)
        self.wait_for(tenant="a", Dead=True)
        self.assertEqual(self.read(root="/t/a"), self.expected_writes(batch("a"))[2])

    def test_a_restart_takes_up_a_batch_after_any_write(self):
        """The first batch has left a detail with the id of the second's first item."""
        flags = "--db", self.folder / "state.db"
        self.serve_cluster(*flags)
        earlier = self.expected_writes(batch("a"))[-1]
        writes = self.expected_writes(batch("b", "c", after=earlier))
        for count in range(len(writes)):
            self.join(RUNNER | {"DieAfterWrites": count}, tenant=f"t{count}")
            self.dispatch(writes[0], root=f"/t/t{count}")
            self.wait_for(tenant=f"t{count}", Writes=count, Items=2)
        self.server.stop(kill=True)
        self.serve_cluster(*flags)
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
            self.serve_cluster("--fixtures", self.write("f.json", RUNNER | role))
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
            self.serve_cluster(*flags)
            self.wait_for(Connection="joined")
            self.dispatch(batch("a"))
            self.wait_for(Status="done", Writes=3)
            self.server.stop(kill=is_killed)
            self.serve_cluster(*flags)
            self.wait_for(Connection="joined", SuccessCount=items)
            self.assertEqual(len(self.read()["result_detail"]), items)
            self.server.stop()

    def test_a_group_that_has_other_members_outlasts_a_reset_and_a_new_fixture(self):
        self.serve_cluster()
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
        self.assertIn("records an earlier takeover", wait_until(self.server.log))

    def test_a_second_server_with_the_same_crawler_says_so(self):
        fixtures = "--fixtures", self.write("f.json", RUNNER)
        first, second = self.serve_cluster(*fixtures), self.serve_cluster(*fixtures)
        self.assertIn("give each its own chroot", wait_until(second.log))
        self.assertEqual(first.log(), "")

    def test_it_says_that_a_node_is_refused(self):
        self.zk.ensure_path(self.path("node"))
        self.zk.create(self.path("node/crawler_1"), acl=[make_acl("world", "anyone", read=True)])
        self.serve_cluster().seed(RUNNER)
        self.assertIn("refused", wait_until(lambda: self.crawlers()["crawler_1"]["Problem"]))

    def test_it_waits_for_the_lock_and_adds_only_its_name(self):
        theirs = listing("crawler_7") | {"total_crawler": 9, "standby_id": "8"}
        self.create("group/shop/state", theirs)
        lock = self.zk.Lock(self.path("group/shop/state"))
        with lock:
            self.serve_cluster().seed(RUNNER, RUNNER | {"Crawler": "free_1", "Group": "other"})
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

    def test_an_idle_tenant_leaves_and_the_base_set_stays(self):
        self.serve_cluster("--tenant-ttl", "1", "--fixtures", self.write("f.json", RUNNER))
        before = self.zk.exists(self.path("node/crawler_1/task"))
        for _ in range(2):
            self.join(RUNNER, tenant="a")
            wait_until(lambda: not self.zk.exists(f"{self.chroot}/t"))
        self.assertEqual(self.zk.exists(self.path("node/crawler_1/task")), before)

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
            r"```python\n(.*?)```", (ROOT / "docs/how-to/test-smoothcrawler.md").read_text(), re.S
        )
        self.assertEqual(len(blocks), 2)
        self.assert_has(example.read_text(), *(textwrap.indent(b, "    ") for b in blocks))

    def test_warnings_that_nobody_reads_stop_nothing(self):
        unread, stderr = (self.enter(open(end, "rb", 0)) for end in os.pipe())
        fcntl.fcntl(unread, fcntl.F_SETPIPE_SZ, 4096)
        self.serve_cluster(preexec_fn=lambda: os.dup2(stderr.fileno(), 2))
        self.join(RUNNER)
        for count in range(1, 50):
            self.dispatch({f"unknown_{count}": 1})
            wait_until(lambda count=count: len(self.reported()) == count)
        self.server.stop()
        self.assertIn(b"wdsmock: warning: crawler", unread.read(100))

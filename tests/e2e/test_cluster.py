"""Runners on ZooKeeper, as a dispatcher and a Backup see them.

Here the ZooKeeper is a fake. tests/peers/test_zookeeper.py runs the same tests on a real one."""

import contextlib
import json
import socket
import threading

from batches import FRESH, batch
from cluster import ALIVE, DEAD, NEVER_MS, RUNNER, ClusterCase
from fake_zookeeper import FakeZooKeeper
from harness import BUILD, wait_until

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


def compact(document):
    return json.dumps(document, separators=(",", ":"))


def listing(*names):
    return GROUP | {"current_crawler": list(names), "current_runner": list(names)}


class RunningZooKeeper(ClusterCase):
    def start_zookeeper(self):
        self.zookeeper = FakeZooKeeper()
        self.addCleanup(self.zookeeper.remove)

    def setUp(self):
        if not (BUILD / "obj/has-zookeeper").read_text().strip():
            self.skipTest("this build has no ZooKeeper client")
        self.start_zookeeper()
        super().setUp()
        self.connect()

    def create(self, node, document):
        self.zk.create(self.path(node), json.dumps(document).encode(), makepath=True)

    def rewrite_group(self, document):
        self.zk.set(self.path("group/shop/state"), json.dumps(document).encode())


class Batches(RunningZooKeeper):
    def setUp(self):
        super().setUp()
        self.serve_cluster()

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
        self.assertEqual(self.zk.get_children(self.chroot), ["t"])

    def assert_dies_as(self, task, n, tenant, root):
        name = f"c_{n}"
        wait_until(lambda: self.heartbeat_time(name, root) == DEAD)
        changes = {"heart_rhythm_time": DEAD, "task_state": task["running_status"]}
        self.assertEqual(self.read(f"node/{name}/heartbeat", root), HEARTBEAT | changes)
        self.assertEqual(
            self.read(f"node/{name}/state", root), {"group": f"g{n}", "role": "runner"}
        )
        self.assertEqual(self.read(f"group/g{n}/state", root), listing(name))
        self.assertEqual(self.read(f"node/{name}/task", root), task)
        self.assertEqual(self.zk.exists(self.path(f"node/{name}/task", root)).version, n)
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
        self.assert_refused(takeover, 409, "on ZooKeeper")

    def test_the_items_of_a_dispatched_batch_are_download_tasks(self):
        self.join(RUNNER | {"DieAfterWrites": 3}, MISSING)
        self.dispatch(batch("gone", "b", "c"))
        self.wait_for(Dead=True)
        statuses = [self.server.status(f"crawler_1.{n}") for n in range(3)]
        self.assertEqual([s["State"] for s in statuses], ["Handled", "InProgress", "Created"])
        self.assertEqual(statuses[0]["Result"]["HttpStatusCode"], 404)

    def test_it_dies_when_told_and_then_writes_nothing(self):
        self.join(RUNNER, RUNNER | {"Crawler": "crawler_2"})
        self.assertEqual(self.heartbeat_time(), ALIVE)
        self.assertTrue(self.server.control("crawlers/crawler_1/die", "")["Dead"])
        wait_until(lambda: self.heartbeat_time() == DEAD)
        for name in "crawler_1", "crawler_2":
            self.dispatch(batch("a"), name)
        self.wait_for("crawler_2", Status="done")
        self.wait_for(Items=1, Writes=0)
        self.assertEqual((self.read(), self.heartbeat_time("crawler_2")), (batch("a"), ALIVE))

    def test_the_heartbeat_is_written_for_each_new_status_until_the_runner_dies(self):
        heartbeat = "node/crawler_1/heartbeat"
        self.join(RUNNER | {"Task": batch("a", "b")})
        wait_until(lambda: self.read(heartbeat) == HEARTBEAT | {"task_state": "done"})
        self.server.control("crawlers/crawler_1/die", "")
        wait_until(lambda: self.heartbeat_time() == DEAD)
        for pages in "a", "abc":
            self.dispatch(batch(*pages))
            self.wait_for(Items=len(pages))
        self.assertEqual(self.zk.exists(self.path(heartbeat)).version, 3)

    def test_a_batch_starts_at_the_list_index(self):
        self.join(RUNNER)
        self.dispatch(batch(*"abc", start="-1"))
        self.wait_for(Status="done", Writes=3)
        self.assertEqual([detail["task_id"] for detail in self.read()["result_detail"]], [2])
        self.assertEqual(self.server.poll("crawler_1.0"), ["Created"])
        self.assertEqual([rule for rule, _ in self.reported()], ["lost-items"])

    def test_a_dispatchers_status_processing_does_not_begin_an_item(self):
        self.join(RUNNER)
        self.dispatch(batch("a") | {"running_status": "processing"})
        self.wait_for(Status="done", Writes=3)

    def test_a_document_may_fill_the_node(self):
        def of_size(size, letter):
            empty = len(compact(FRESH | {"cookie": {"a": ""}}))
            return FRESH | {"cookie": {"a": letter * (size - empty)}}

        self.join(RUNNER)
        room = 1_048_491 - len(self.path("node/crawler_1/task"))
        for full in of_size(room, "x"), of_size(room, "y"):
            self.dispatch(compact(full))
            wait_until(lambda full=full: self.http_node() == full)
        self.dispatch(compact(of_size(room + 1, "z")))
        self.assertIn(f"has room for {room}", wait_until(self.reported)[0][1])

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
        size = len(compact(self.expected_writes(batch("a", "b"))[0]))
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
        self.assertIn("has seen a takeover", wait_until(self.server.log))

    def test_a_second_server_with_the_same_crawler_says_so(self):
        fixtures = "--fixtures", self.write("f.json", RUNNER)
        first, second = self.serve_cluster(*fixtures), self.serve_cluster(*fixtures)
        self.assertIn("give each a chroot", wait_until(second.log))
        self.assertEqual(first.log(), "")


class Relay:
    """Passes bytes to ZooKeeper, but calls `interfere` with the client's socket before it passes on
    the first request that has `mark`."""

    def __init__(self, port, mark, interfere):
        self.port, self.mark, self.interfere = port, mark, interfere
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self.port))
                for ends in (near, far), (far, near):
                    threading.Thread(target=self.copy, args=ends, daemon=True).start()

    def copy(self, source, sink):
        with contextlib.suppress(OSError), source:
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 20):
                if self.mark and self.mark in data:
                    self.mark = None
                    self.interfere(source)
                sink.sendall(data)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


class Interruptions(RunningZooKeeper):
    def serve_through_relay(self, mark, interfere):
        self.relay = self.enter(contextlib.closing(Relay(self.zookeeper.port, mark, interfere)))
        return self.serve_cluster(address=self.relay.address)

    def test_its_nodes_come_back_after_a_restart_without_data(self):
        self.serve_cluster()
        self.join(RUNNER | {"Task": batch("a")})
        self.wait_for(Status="done")
        self.zookeeper.kill(loses_data=True)
        self.zookeeper.start()
        self.connect()
        wait_until(lambda: self.read("group/shop/state"))
        self.assert_finishes("a")

    def test_a_write_whose_answer_is_lost_counts_once(self):
        self.serve_through_relay(b'"success_count":1', lambda peer: peer.shutdown(socket.SHUT_RDWR))
        self.server.seed(RUNNER | {"Task": batch("a", "b")})
        self.assert_finishes("ab")
        self.assertIsNone(self.relay.mark)
        self.assertEqual(self.zk.exists(self.path("node/crawler_1/task")).version, 5)

    def test_a_batch_that_comes_just_before_a_write_in_mid_run_is_lost(self):
        self.serve_through_relay(b'"success_count":1', lambda _: self.dispatch(batch(*"xyz")))
        self.server.seed(RUNNER | {"Task": batch("a")})
        self.wait_for(Status="done")
        self.assertEqual(self.read(), self.expected_writes(batch("a"))[-1])
        self.assertEqual([rule for rule, _ in self.reported()], ["lost-items"])

    def test_a_batch_that_comes_just_after_a_put_is_not_overwritten(self):
        self.serve_through_relay(b'"of_the_put"', lambda _: self.dispatch(batch("a")))
        self.join(RUNNER)
        self.dispatch(b"")  # once this is reported, the Runner has caught up with its node
        wait_until(self.reported)
        self.server.request(
            "PUT", "/smoothcrawler/node/crawler_1/task", {"cookie": {"of_the_put": 1}}
        )
        self.wait_for(Status="done", SuccessCount=1)

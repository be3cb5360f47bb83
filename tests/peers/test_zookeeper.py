"""A Runner's batches on a real ZooKeeper, as a dispatcher and a Backup see them."""

import contextlib
import json
import socket
import threading

from batches import FRESH, batch
from cluster import (
    ALIVE,
    DEAD,
    HEARTBEAT,
    MISSING,
    NEVER_MS,
    RUNNER,
    RunningZooKeeper,
    compact,
    listing,
)
from harness import wait_until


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

    def test_a_batch_sent_in_mid_run_is_lost(self):
        self.join(RUNNER | {"WriteEveryMs": 300})
        self.dispatch(batch(*"abcd"))
        self.wait_for(Status="processing")
        self.dispatch(batch("x", "y"))
        self.wait_for(Status="done", Items=4, Writes=9)
        self.assertEqual(self.read(), self.expected_writes(batch(*"abcd"))[-1])
        [(rule, message)] = self.reported()
        self.assertEqual(
            (
                rule,
                "a Task of 2 items, because that Task was written while a batch was running"
                in message,
            ),
            ("lost-items", True),
        )

    def test_a_dispatcher_sees_each_write_of_two_batches_in_order(self):
        self.join(RUNNER | {"WriteEveryMs": 250}, MISSING)
        seen = []
        watch = self.zk.DataWatch(self.path("node/crawler_1/task"))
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

"""A ZooKeeper that is late, frozen, killed or cut off."""

import contextlib
import socket
import threading

from batches import batch
from cluster import ALIVE, DEAD, RUNNER, ClusterCase
from harness import wait_until
from zookeeper import ZooKeeper

PAGES = range(12)
SLOW = RUNNER | {"WriteEveryMs": 100, "Task": batch(*PAGES)}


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
            while data := source.recv(1 << 20):
                if self.mark and self.mark in data:
                    self.mark = None
                    self.interfere(source)
                sink.sendall(data)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


class Outages(ClusterCase):
    def setUp(self):
        self.zookeeper = ZooKeeper()
        self.addCleanup(self.zookeeper.remove)
        super().setUp()

    def start_zookeeper(self):
        self.zookeeper.start()
        self.connect()

    def times_said_away(self):
        lines = self.server.log().splitlines()
        self.assertEqual([line for line in lines if "is away" not in line], [])
        return len(lines)

    def assert_finishes(self, pages):
        self.wait_for(Status="done", Connection="joined", Writes=2 * len(pages) + 1)
        self.assertEqual(self.read(), self.expected_writes(batch(*pages))[-1])
        self.assertEqual(self.read("group/shop/state")["current_runner"], ["crawler_1"])
        self.assertEqual((self.stamp(), self.reported()), (ALIVE, []))

    def test_it_is_killed_and_restarted_twice_in_mid_batch(self):
        self.start_zookeeper()
        self.play()
        self.join(SLOW, {"Crawler": "dead_1", "Group": "other", "DieAfterWrites": 0})
        writes = 0
        for outage, loses_data in enumerate((False, True), 1):
            wait_until(lambda writes=writes: self.crawlers()["crawler_1"]["Writes"] > writes + 2)
            self.zookeeper.kill(loses_data)
            self.wait_for(Connection="away", Status="processing")
            writes = self.crawlers()["crawler_1"]["Writes"]
            self.start_zookeeper()
            self.assertEqual(self.times_said_away(), outage)
        self.assert_finishes(PAGES)
        self.assertEqual(self.stamp("dead_1"), DEAD)
        self.dispatch(batch("more"))
        self.wait_for(Status="done", Items=1)

    def test_it_comes_after_the_server(self):
        self.play("--fixtures", self.write("f.json", RUNNER | {"Task": batch("a")}))
        self.wait_for(Connection="away", Writes=0)
        self.server.seed(RUNNER, tenant="short-lived")
        self.server.control("reset", "", "short-lived")
        self.start_zookeeper()
        self.assert_finishes("a")
        self.assertEqual(self.times_said_away(), 1)
        self.assertEqual(self.kazoo.get_children(self.chroot), ["smoothcrawler"])

    def test_http_goes_on_while_it_is_frozen(self):
        self.start_zookeeper()
        self.play()
        self.join(SLOW)
        self.join(RUNNER, tenant="a")
        with self.zookeeper.frozen():
            self.server.seed(
                {"Id": "t", "State": "Handled"}, RUNNER | {"Crawler": "new_1", "Group": "g"}
            )
            self.server.control("reset", "", "a")
            self.assertEqual(self.server.poll("t"), ["Handled"])
            self.wait_for(Connection="away")
        self.connect()
        self.assert_finishes(PAGES)
        self.wait_for("new_1", Connection="joined")
        self.assertEqual(self.kazoo.get_children(self.chroot), ["smoothcrawler"])

    def test_a_server_that_slept_through_its_session_lines_up_again(self):
        self.start_zookeeper()
        lock = self.kazoo.Lock(self.path("group/shop/state"))
        with lock:
            self.play().seed(RUNNER)
            wait_until(lambda: len(lock.contenders()) == 2)
            with self.server.paused():
                wait_until(lambda: len(lock.contenders()) == 1)
            wait_until(lambda: len(lock.contenders()) == 2)
        self.wait_for(Connection="joined")
        self.dispatch(batch("a"))
        self.assert_finishes("a")

    def test_a_stop_while_it_is_away_says_what_stays(self):
        self.start_zookeeper()
        self.play("--fixtures", self.write("f.json", RUNNER))
        self.wait_for(Connection="joined")
        with self.zookeeper.frozen():
            self.assertIn("its nodes stay behind", self.server.stop())

    def play_through_relay(self, mark, interfere):
        self.start_zookeeper()
        self.relay = self.enter(contextlib.closing(Relay(self.zookeeper.port, mark, interfere)))
        return self.play(address=self.relay.address)

    def test_a_write_whose_answer_is_lost_counts_once(self):
        self.play_through_relay(b'"success_count":1', lambda peer: peer.shutdown(socket.SHUT_RDWR))
        self.server.seed(RUNNER | {"Task": batch("a", "b")})
        self.assert_finishes("ab")
        self.assertIsNone(self.relay.mark)
        self.assertEqual(self.kazoo.exists(self.path("node/crawler_1/task")).version, 5)

    def test_a_batch_that_comes_just_before_a_write_in_mid_run_is_lost(self):
        self.play_through_relay(b'"success_count":1', lambda _: self.dispatch(batch(*"xyz")))
        self.server.seed(RUNNER | {"Task": batch("a")})
        self.wait_for(Status="done")
        self.assertEqual(self.read(), self.expected_writes(batch("a"))[-1])
        self.assertEqual([rule for rule, _ in self.reported()], ["lost-items"])

    def test_a_batch_that_comes_just_after_a_put_is_not_overwritten(self):
        self.play_through_relay(b'"of_the_put"', lambda _: self.dispatch(batch("a")))
        self.join(RUNNER)
        self.dispatch(b"")  # once this is reported, the Runner has caught up with its node
        wait_until(self.reported)
        self.server.request(
            "PUT", "/smoothcrawler/node/crawler_1/task", {"cookie": {"of_the_put": 1}}
        )
        self.wait_for(Status="done", SuccessCount=1)

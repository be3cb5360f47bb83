"""A ZooKeeper that is late, frozen or killed."""

from batches import batch
from cluster import DEAD, RUNNER, ClusterCase
from harness import suspended, wait_until
from zookeeper import ZooKeeper

PAGES = range(12)
SLOW = RUNNER | {"WriteEveryMs": 100, "Task": batch(*PAGES)}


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
        self.assertEqual([line for line in lines if "is unreachable" not in line], [])
        return len(lines)

    def test_it_is_killed_and_restarted_twice_in_mid_batch(self):
        self.start_zookeeper()
        self.serve_cluster()
        self.join(SLOW, {"Crawler": "dead_1", "Group": "other", "DieAfterWrites": 0})
        writes = 0
        for outage, loses_data in enumerate((False, True), 1):
            wait_until(lambda writes=writes: self.crawlers()["crawler_1"]["Writes"] > writes + 2)
            self.zookeeper.kill(loses_data)
            self.wait_for(Connection="away", Status="processing")
            writes = self.crawlers()["crawler_1"]["Writes"]
            with suspended(self.server.process):  # or the batch may end while this test connects
                self.start_zookeeper()
            self.assertEqual(self.times_said_away(), outage)
        self.assert_finishes(PAGES)
        self.assertEqual(self.heartbeat_time("dead_1"), DEAD)
        self.dispatch(batch("more"))
        self.wait_for(Status="done", Items=1)

    def test_it_comes_after_the_server(self):
        self.serve_cluster("--fixtures", self.write("f.json", RUNNER | {"Task": batch("a")}))
        self.wait_for(Connection="away", Writes=0)
        self.server.seed(RUNNER, tenant="short-lived")
        self.server.control("reset", "", "short-lived")
        self.start_zookeeper()
        self.assert_finishes("a")
        self.assertEqual(self.times_said_away(), 1)
        self.assertEqual(self.zk.get_children(self.chroot), ["smoothcrawler"])

    def test_http_goes_on_while_it_is_frozen(self):
        self.start_zookeeper()
        self.serve_cluster()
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
        self.assertEqual(self.zk.get_children(self.chroot), ["smoothcrawler"])

    def test_a_server_that_slept_through_its_session_asks_for_the_lock_again(self):
        self.start_zookeeper()
        lock = self.zk.Lock(self.path("group/shop/state"))
        with lock:
            self.serve_cluster().seed(RUNNER)
            wait_until(lambda: len(lock.contenders()) == 2)
            with self.server.paused():
                wait_until(lambda: len(lock.contenders()) == 1)
            wait_until(lambda: len(lock.contenders()) == 2)
        self.wait_for(Connection="joined")
        self.dispatch(batch("a"))
        self.assert_finishes("a")

    def test_a_stop_while_it_is_away_says_what_stays(self):
        self.start_zookeeper()
        self.serve_cluster("--fixtures", self.write("f.json", RUNNER))
        self.wait_for(Connection="joined")
        with self.zookeeper.frozen():
            self.assertIn("the crawler's nodes were not removed", self.server.stop())

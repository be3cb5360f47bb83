"""tests/e2e/test_cluster.py on a real ZooKeeper, and the tests that need one or are slow."""

import fcntl
import json
import os
import re
import sys
import textwrap

from batches import batch
from cluster import RUNNER
from harness import ROOT, wait_until
from kazoo.security import make_acl
from zookeeper import ZooKeeper

sys.path.append(str(ROOT / "tests/e2e"))
import test_cluster  # noqa: E402
from test_cluster import MISSING, listing  # noqa: E402


class OnRealZooKeeper:
    @classmethod
    def setUpClass(cls):
        cls.zookeeper = ZooKeeper()
        cls.addClassCleanup(cls.zookeeper.remove)
        cls.zookeeper.start()

    def start_zookeeper(self):
        """The class's is running already."""


class Interruptions(OnRealZooKeeper, test_cluster.Interruptions):
    pass


class Batches(OnRealZooKeeper, test_cluster.Batches):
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


class Membership(OnRealZooKeeper, test_cluster.Membership):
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
            r"```python\n(.*?)```", (ROOT / "docs/smoothcrawler.md").read_text(), re.S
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

"""A case whose server has Runners on a real ZooKeeper. `zk` is a client that looks on."""

import contextlib
import json
from urllib.parse import quote

from batches import batch
from harness import Case, as_bytes, wait_until
from kazoo.exceptions import NoNodeError
from zookeeper import ZooKeeper

RUNNER = {"Crawler": "crawler_1", "Group": "shop", "WriteEveryMs": 0}
ALIVE, DEAD = "2999-01-01 00:00:00", "2000-01-01 00:00:00"
NEVER_MS = 3_600_000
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


class ClusterCase(Case):
    """Set `zookeeper` first. Each test has a chroot of its own."""

    def setUp(self):
        super().setUp()
        self.chroot = f"/{self.folder.name}"
        self.clients = self.enter(contextlib.ExitStack())

    def connect(self):
        self.clients.close()
        self.zk = self.clients.enter_context(self.zookeeper.client())

    def serve_cluster(self, *flags, address=None, **popen):
        address = address or self.zookeeper.address
        self.server = self.serve(
            "--no-builtins", "--zookeeper", address + self.chroot, *flags, **popen
        )
        return self.server

    def crawlers(self, tenant=None):
        listed = self.server.control("crawlers", tenant=tenant and quote(tenant, ""))["Crawlers"]
        return {crawler["Name"]: crawler for crawler in listed}

    def wait_for(self, name="crawler_1", tenant=None, **wanted):
        """Until GET /_mock/crawlers says so."""
        try:
            wait_until(lambda: wanted.items() <= self.crawlers(tenant)[name].items())
        except AssertionError:
            self.fail(f"{self.crawlers(tenant)[name]} never had {wanted}")

    def join(self, *fixtures, tenant=None):
        self.server.seed(*fixtures, tenant=tenant and quote(tenant, ""))
        for fixture in fixtures:
            if "Group" in fixture:
                self.wait_for(fixture["Crawler"], tenant, Connection="joined")

    def path(self, node, root=""):
        return f"{self.chroot}{root}/smoothcrawler/{node}"

    def read(self, node="node/crawler_1/task", root=""):
        """None if it is not there."""
        try:
            return json.loads(self.zk.get(self.path(node, root))[0])
        except NoNodeError:
            return None

    def dispatch(self, document, name="crawler_1", root=""):
        self.zk.set(self.path(f"node/{name}/task", root), as_bytes(document))

    def heartbeat_time(self, name="crawler_1", root=""):
        return self.read(f"node/{name}/heartbeat", root)["heart_rhythm_time"]

    def http_node(self, name="crawler_1", tenant="default"):
        return self.server.get(f"/t/{quote(tenant, '')}/smoothcrawler/node/{name}/task").json

    def expected_writes(self, document):
        """The document and each write after it, by the Runner that a GET moves."""
        path = "/smoothcrawler/node/oracle/task"
        writes = [self.server.request("PUT", path, document).json]
        while writes[-1]["running_content"]:
            writes.append(self.server.get(path).json)
        return writes

    def reported(self, kind="Findings"):
        return [(one["Rule"], one["Message"]) for one in self.server.control("report")[kind]]

    def assert_finishes(self, pages):
        self.wait_for(Status="done", Connection="joined", Writes=2 * len(pages) + 1)
        self.assertEqual(self.read(), self.expected_writes(batch(*pages))[-1])
        self.assertEqual(self.read("group/shop/state")["current_runner"], ["crawler_1"])
        self.assertEqual((self.heartbeat_time(), self.reported()), (ALIVE, []))


class RunningZooKeeper(ClusterCase):
    @classmethod
    def setUpClass(cls):
        cls.zookeeper = ZooKeeper()
        cls.addClassCleanup(cls.zookeeper.remove)
        cls.zookeeper.start()

    def setUp(self):
        super().setUp()
        self.connect()

    def create(self, node, document):
        self.zk.create(self.path(node), json.dumps(document).encode(), makepath=True)

    def rewrite_group(self, document):
        self.zk.set(self.path("group/shop/state"), json.dumps(document).encode())

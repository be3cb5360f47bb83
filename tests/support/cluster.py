"""A case whose server plays on a real ZooKeeper, and a kazoo client that looks on."""

import json
import logging
from urllib.parse import quote

from harness import PATIENCE, Case, as_bytes, wait_until
from kazoo.client import KazooClient
from kazoo.exceptions import NoNodeError

logging.getLogger("kazoo").setLevel(logging.CRITICAL)

RUNNER = {"Crawler": "crawler_1", "Group": "shop", "WriteEveryMs": 0}
ALIVE, DEAD = "2999-01-01 00:00:00", "2000-01-01 00:00:00"
NEVER_MS = 3_600_000


class ClusterCase(Case):
    """Set `zookeeper` first. Each test has a chroot of its own."""

    def setUp(self):
        super().setUp()
        self.chroot = f"/{self.folder.name}"
        self.kazoo = None
        self.addCleanup(self.disconnect)

    def connect(self):
        self.disconnect()
        self.kazoo = KazooClient(self.zookeeper.address)
        self.kazoo.start(PATIENCE)

    def disconnect(self):
        if self.kazoo:
            self.kazoo.stop()
            self.kazoo.close()
        self.kazoo = None

    def play(self, *flags, address=None, **popen):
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
        wait_until(lambda: wanted.items() <= self.crawlers(tenant)[name].items())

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
            return json.loads(self.kazoo.get(self.path(node, root))[0])
        except NoNodeError:
            return None

    def dispatch(self, document, name="crawler_1", root=""):
        self.kazoo.set(self.path(f"node/{name}/task", root), as_bytes(document))

    def stamp(self, name="crawler_1", root=""):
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

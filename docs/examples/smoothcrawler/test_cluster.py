"""A dispatcher's test and a failover test. Both need kazoo, and the second SmoothCrawler-Cluster.

WDSMOCK_ZOOKEEPER=localhost:2181 wdsmock run --strict -- python3 test_cluster.py
"""

import json
import os
import subprocess
import sys
import time
import unittest
import uuid
from pathlib import Path
from urllib.request import urlopen

from kazoo.client import KazooClient


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.02)


class Cluster(unittest.TestCase):
    def setUp(self):
        tenant = f"/t/{uuid.uuid4().hex}"  # its own nodes, so tests can run side by side
        self.url = os.environ["WDS_URL"] + tenant
        self.hosts = os.environ["WDSMOCK_ZOOKEEPER"] + tenant
        self.addCleanup(self.control, "reset", b"")

    def control(self, route, body=None):
        with urlopen(f"{self.url}/_mock/{route}", body) as reply:
            return json.loads(reply.read() or "null")

    def have_joined(self):
        crawlers = self.control("crawlers")["Crawlers"]
        return all(crawler["Connection"] in (None, "joined") for crawler in crawlers)

    def play(self, *fixtures):
        self.control("tasks", json.dumps(fixtures).encode())
        wait_until(self.have_joined)
        self.zookeeper = KazooClient(self.hosts)
        self.zookeeper.start()
        self.addCleanup(self.zookeeper.close)
        self.addCleanup(self.zookeeper.stop)

    def task_of(self, crawler):
        path = f"/smoothcrawler/node/{crawler}/task"
        data = self.zookeeper.get(path)[0] if self.zookeeper.exists(path) else None
        return json.loads(data or "{}")

    def wait_until_done(self, crawler):
        wait_until(lambda: self.task_of(crawler).get("running_status") == "done")
        return self.task_of(crawler)

    def dispatch(self, crawler, *urls):
        """Put your dispatcher here. A Runner starts at the list index in_progressing_id."""
        request = {"method": "GET", "parameters": None, "header": None, "body": None}
        items = [{"task_id": n, "url": url, **request} for n, url in enumerate(urls)]
        task = {**self.task_of(crawler), "running_content": items, "in_progressing_id": "0"}
        self.zookeeper.set(f"/smoothcrawler/node/{crawler}/task", json.dumps(task).encode())

    def start_backup(self):
        """And your crawler here."""
        program = Path(__file__).with_name("backup.py")
        backup = subprocess.Popen([sys.executable, program, self.hosts])
        self.addCleanup(backup.wait)
        self.addCleanup(backup.kill)

    def test_the_dispatcher_gets_its_results(self):
        gone = {"Match": "*/gone", "State": "Handled", "Attempts": [404]}
        self.play({"Crawler": "crawler_1", "Group": "shop"}, gone)
        self.dispatch("crawler_1", "https://example.com/a", "https://example.com/gone")
        task = self.wait_until_done("crawler_1")
        self.assertEqual(task["running_result"], {"success_count": 1, "fail_count": 1})

    def test_the_backup_repeats_the_item_that_was_just_finished(self):
        self.play({"Crawler": "crawler_1", "Group": "shop", "DieAfterWrites": 2})
        self.start_backup()
        self.dispatch("crawler_1", "https://example.com/a", "https://example.com/b")
        task = self.wait_until_done("crawler_2")
        self.assertEqual([detail["task_id"] for detail in task["result_detail"]], [0, 0, 1])


if __name__ == "__main__":
    unittest.main()

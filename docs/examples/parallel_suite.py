"""Tests that run side by side against one server, each in a tenant of its own.

wdsmock run --strict -- python3 parallel_suite.py
"""

import json
import os
import sys
import time
import unittest
import urllib.error
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor


def call(url, body=None):
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(url, data, timeout=10) as reply:
        return json.load(reply)


def wait_for(base_url, task_id):
    """The code under test."""
    while True:
        try:
            state = call(f"{base_url}/api/v3/tasks/{task_id}/download-status")["state"]
            if state not in ("Created", "InProgress"):
                return state
            time.sleep(0.01)
        except urllib.error.HTTPError as error:
            if error.code != 503:
                raise
            time.sleep(int(error.headers.get("Retry-After", 1)))


class Poller(unittest.TestCase):
    def setUp(self):
        self.url = f"{os.environ['WDS_URL']}/t/{uuid.uuid4()}"
        self.addCleanup(call, f"{self.url}/_mock/reset", {})

    def script(self, *steps):
        call(f"{self.url}/_mock/tasks", {"Id": "t1", "Steps": steps})

    def test_it_waits_for_the_end(self):
        self.script("Created", {"State": "InProgress", "Polls": 3}, "Handled")
        self.assertEqual(wait_for(self.url, "t1"), "Handled")

    def test_it_stops_when_the_task_is_deleted(self):
        self.script("InProgress", "Deleted")
        self.assertEqual(wait_for(self.url, "t1"), "Deleted")

    def test_it_honours_retry_after(self):
        self.script({"Http": 503, "Headers": {"Retry-After": "1"}}, "Handled")
        wait_for(self.url, "t1")
        self.assertEqual(call(f"{self.url}/_mock/report")["Findings"], [])


if __name__ == "__main__":
    tests = unittest.defaultTestLoader.loadTestsFromTestCase(Poller)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda test: unittest.TextTestRunner().run(test), tests))
    sys.exit(not all(result.wasSuccessful() for result in results))

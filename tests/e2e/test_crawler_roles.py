"""Group, DieAfterWrites and the list of crawlers: all that needs no running ZooKeeper."""

import json
import os
import socket

import jsonschema
from harness import ROOT, Case, wait_until

ITEMS = [{"task_id": n, "url": f"https://example.com/{n}"} for n in range(2)]
RUNNER = {"Crawler": "crawler_1", "Group": "shop"}
NODE = "/smoothcrawler/node/crawler_1/task"


def crawler_of(server, tenant=None):
    [crawler] = server.control("crawlers", tenant=tenant)["Crawlers"]
    return crawler


class Fixtures(Case):
    def refusal(self, fixtures):
        return self.mock("validate", self.write("f.json", fixtures), code=1).stderr

    def test_the_keys_are_exported_as_given(self):
        given = RUNNER | {"DieAfterWrites": 0, "WriteEveryMs": 0}
        other = {"Crawler": "b-7", "Group": "other"}
        exported = self.export(self.write("f.json", [given, other]))
        self.assertEqual([one.pop("Task")["running_status"] for one in exported], ["nothing"] * 2)
        self.assertEqual(exported, [given, other])

    def test_what_would_crash_a_group_or_its_zookeeper_is_refused(self):
        cases = [
            (RUNNER | {"Crawler": "c1"}, "$.Crawler", "would crash the group's real members"),
            (RUNNER | {"Crawler": "crawler_"}, "$.Crawler", "must end in _ or - and a number"),
            (RUNNER | {"Crawler": "a/b_1"}, "$.Crawler", "cannot name a ZooKeeper node"),
            (RUNNER | {"Group": "\N{SPIDER}"}, "$.Group", "cannot name a ZooKeeper node"),
            (RUNNER | {"Group": ".."}, "$.Group", "cannot name a ZooKeeper node"),
            (RUNNER | {"Group": ""}, "$.Group", "cannot name a ZooKeeper node"),
            ([RUNNER, RUNNER | {"Crawler": "crawler-2"}], "$[1].Crawler", "the same _ or -"),
            (RUNNER | {"DieAfterWrites": -1}, "$.DieAfterWrites"),
            ({"Crawler": "c", "Task": {}, "WriteEveryMs": 5}, "$.WriteEveryMs", "needs a Group"),
            (RUNNER | {"Task": {"cookie": {"a": "x" * 10**6}}}, "must fit into a ZooKeeper node"),
        ]
        for fixtures, *parts in cases:
            with self.subTest(parts=parts):
                self.assert_has(self.refusal(fixtures), *parts)

    def test_the_schema_knows_the_keys(self):
        schema = json.loads((ROOT / "fixtures/fixture.schema.json").read_text())
        is_valid = jsonschema.Draft7Validator(schema).is_valid
        self.assertTrue(is_valid(RUNNER | {"DieAfterWrites": 3, "WriteEveryMs": 0}))
        self.assertFalse(is_valid(RUNNER | {"Crawler": "c1"}))
        self.assertFalse(is_valid({"Crawler": "c", "Task": {}, "WriteEveryMs": 5}))

    def test_what_only_python_writes_is_refused_with_its_cause(self):
        causes = {
            "NaN": "JSON has no NaN",
            "Infinity": "JSON has no NaN or Infinity",
            "-Infinity": "JSON has no -Infinity",
            r'"\ud83d"': "lone surrogate",
            r'"a\udc00"': "lone surrogate",
            str(2**64): "signed 64-bit range",
        }
        for value, cause in causes.items():
            with self.subTest(value=value):
                document = f'{{"result_detail": [{{"task_id": 0, "response": {value}}}]}}'
                self.assert_has(self.refusal(document), "f.json:1:", cause)

    def test_a_misnumbered_batch_gives_a_warning_at_load(self):
        for items, warns in (ITEMS, False), (ITEMS[1:], True), (ITEMS[::-1], True):
            path = self.write("f.json", RUNNER | {"Task": {"running_content": items}})
            self.assertEqual("skip or repeat items" in self.mock("validate", path).stderr, warns)


class OverHttp(Case):
    def setUp(self):
        super().setUp()
        self.server = self.serve("--no-builtins")

    def test_a_get_moves_it_until_it_has_made_its_last_write(self):
        self.server.seed(RUNNER | {"DieAfterWrites": 3, "Task": {"running_content": ITEMS}})
        self.assertEqual(crawler_of(self.server)["Writes"], 0)
        seen = [self.server.get(NODE).json for _ in range(5)]
        self.assertEqual([task["in_progressing_id"] for task in seen], list("00111"))
        self.assertEqual(seen[2], seen[4])
        counters = {"Items": 2, "SuccessCount": 1, "FailCount": 0, "Writes": 3, "Dead": True}
        rest = {"Name": "crawler_1", "Group": "shop", "Status": "processing"}
        unplayed = dict.fromkeys(["Node", "Connection", "Problem"])
        self.assertEqual(crawler_of(self.server), counters | rest | unplayed)

    def test_one_that_was_told_to_die_can_be_taken_over(self):
        self.server.seed({"Crawler": "crawler_1", "Task": {"running_content": ITEMS}})
        first = self.server.get(NODE).json
        self.assertTrue(self.server.control("crawlers/crawler_1/die", "")["Dead"])
        self.assertEqual(self.server.get(NODE).json, first)
        self.assertEqual(self.server.control("crawlers/crawler_1/takeover", {"By": "b"}), first)
        self.assert_refused(self.server.request("POST", "/_mock/crawlers/x/die"), 404, '\\"x\\"')

    def test_a_put_of_a_misnumbered_batch_is_reported(self):
        self.server.request("PUT", NODE, {"running_content": ITEMS[1:]})
        [warning] = self.server.control("report")["Warnings"]
        self.assertEqual(warning["Rule"], "misnumbered-batch")
        self.assert_has(warning["Message"], "crawler_1", "running_content[0] has the task_id 1")


class WithNoZooKeeperRunning(Case):
    def setUp(self):
        super().setUp()
        self.closed = self.enter(socket.socket())
        self.closed.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.closed.getsockname()[1]}"

    def test_without_the_flag_a_group_starts_no_thread(self):
        servers = self.serve(), self.serve("--fixtures", self.write("f.json", RUNNER))
        plain, grouped = (len(os.listdir(f"/proc/{s.process.pid}/task")) for s in servers)
        self.assertEqual(plain, grouped)
        self.assertEqual(servers[0].descriptors(), servers[1].descriptors())

    def test_it_says_so_once_and_serves(self):
        server = self.serve("--no-builtins", "--zookeeper", f"{self.address}/a/b/")
        server.seed(RUNNER | {"Task": {"running_content": ITEMS}}, tenant="x%2Fy")
        wait_until(server.log)
        self.assertEqual(server.get(f"/t/x%2Fy{NODE}").json["running_status"], "nothing")
        crawler = crawler_of(server, "x%2Fy")
        self.assertEqual((crawler["Connection"], crawler["Node"]), ("away", f"/a/b/t/x%2Fy{NODE}"))
        [line] = server.stop().splitlines()
        self.assertIn(f"the ZooKeeper at {self.address} is unreachable", line)

    def test_past_the_limit_nothing_changes_until_a_reset(self):
        server = self.serve("--no-builtins", "--zookeeper", self.address)
        many = [RUNNER | {"Crawler": f"c_{n}"} for n in range(1000)]
        server.seed(*many, tenant="a")
        server.seed(many[0], tenant="a")
        self.assert_refused(server.request("POST", "/_mock/tasks", RUNNER), 507, "1000 crawlers")
        self.assertEqual(server.control("crawlers")["Crawlers"], [])
        server.control("reset", "", "a")
        server.seed(RUNNER)
        self.assertEqual(crawler_of(server)["Connection"], "away")

    def test_a_bad_address_is_refused(self):
        for address in (
            "127.0.0.1:0",
            "127.0.0.1:x",
            "127.0.0.1:+1",
            "127.0.0.1:65536",
            "/root",
            "127.0.0.1:1,",
            "zk://127.0.0.1",
            "[::1",
        ):
            done = self.mock("serve", "--port", "0", "--zookeeper", address, code=1)
            self.assert_has(done.stderr, address, "HOST[:PORT]")
        done = self.mock("serve", "--port", "0", "--zookeeper", f"{self.address}/a//b", code=1)
        self.assertIn("in the ZooKeeper chroot", done.stderr)

"""The SmoothCrawler node, against what the real library wrote and decided."""

import json

from harness import DATA, Case

SAMPLES = DATA / "smoothcrawler"
CASES = json.loads((SAMPLES / "cases.json").read_text())["cases"]
FRESH = json.loads((SAMPLES / "task_initial.json").read_text())

# The cases in which our verdict differs on purpose; docs/reference/smoothcrawler.md lists them.
DIFFERENCES = {
    "in_progressing_id is a plain whole number": {11, 12, 19, 23, 24},
    "counters are whole and not negative": {56},
    "an item needs a url and a unique whole task_id": {64, 67, 69, 70, 71, 72, 85},
    "unknown and repeated keys are refused": {57, 66, 113, 114, 119},
    "cookies is read as cookie": {111},
    "missing keys take their fresh values": {118, *range(120, 127)},
}
# What the site in the samples answered. The library calls its 404 done, with code 200.
SITE = [
    {"Match": f"*/{page}", "State": "Handled", "Attempts": [200], "Content": f"café /{page}"}
    for page in ("ok", "a", "slow", "c", "p0", "p1", "p2")
] + [
    {"Match": "*/404", "State": "Handled", "Attempts": [200], "Content": "not found"},
    {"Match": "*/drop", "State": "AllRequestGatesExhausted"},
]


def node(name):
    return f"/smoothcrawler/node/{name}/task"


def without_wording(document):
    details = [
        detail | {"error_msg": bool(detail["error_msg"])} for detail in document["result_detail"]
    ]
    return document | {"result_detail": details}


def sample(name):
    return json.loads((SAMPLES / name).read_text())


class SmoothCrawler(Case):
    def setUp(self):
        super().setUp()
        self.server = self.serve("--db", self.folder / "f.db")
        self.server.seed(*SITE)

    def put(self, name, document):
        return self.server.request("PUT", node(name), document)

    def read(self, name, times=1):
        return [self.server.get(node(name)).json for _ in range(times)]

    def take_over(self, name):
        return self.server.request("POST", f"/_mock/crawlers/{name}/takeover", {"By": "backup"})

    def states(self, name):
        return sum((self.server.poll(f"{name}.{item}") for item in range(3)), [])

    def test_the_runner_writes_what_the_real_one_wrote(self):
        for name, writes in ("trace_mixed.jsonl", 7), ("trace_all_fail.jsonl", 3):
            trace = [json.loads(line) for line in (SAMPLES / name).read_text().splitlines()]
            self.put("c", trace[0] | {"running_status": "nothing"})
            self.assertEqual(
                list(map(without_wording, self.read("c", writes + 1))),
                list(map(without_wording, trace + trace[-1:])),
            )

    def test_verdicts_are_the_librarys_but_for_the_listed_differences(self):
        differing = set()
        for case in CASES:
            if case["layer"] in ("setter", "document"):
                is_setter = case["layer"] == "setter"
                reply = self.put(
                    "c", FRESH | {case["field"]: case["input"]} if is_setter else case["input"]
                )
                self.assertIn(reply.code, (200, 400))
                if (reply.code == 200) != (case["verdict"] == "accept"):
                    differing.add(case["id"])
                elif is_setter and reply.code == 200 and case["id"] not in (45, 55, 65, 96):
                    self.assertEqual(reply.json[case["field"]], case["stored"], case["id"])
        self.assertEqual(differing, set().union(*DIFFERENCES.values()))

    def test_the_manuals_example(self):
        verbatim, with_null = (case["input"] for case in CASES if case["id"] in (110, 111))
        self.assertRegex(self.put("c", verbatim).text, r"^line 7, column \d+: .*write null")
        stored = self.put("c", with_null).json
        self.assertEqual((list(stored), stored["running_status"]), (list(FRESH), "processing"))

    def test_batches_end_as_the_real_ones_did(self):
        for case in CASES:
            if case["id"] in (133, 136, 150, 152, 153):
                self.put("c", case["input"])
                self.assertEqual(
                    self.read("c", case["node_writes"])[-1], case["stored"], case["id"]
                )

    def test_the_backup_decides_as_the_real_one_did(self):
        for case in CASES:
            if case["layer"] == "handover" and case["field"] != "running":
                self.put("c", case["input"])
                reply = self.take_over("c")
                self.assertEqual(reply.code, 200 if case["verdict"] == "taken_over" else 409)
                if reply.code == 200:
                    self.assertEqual(reply.json, case["stored"])

    def test_a_takeover_in_the_middle_finishes_under_the_other_name(self):
        dead = sample("failover_dead_task.json")
        self.put("c", {"running_content": dead["running_content"]})
        self.assertEqual(self.read("c", 3)[-1], dead)
        self.assertEqual(self.take_over("c").code, 200)
        self.assertEqual(self.take_over("c").code, 409)
        self.server.stop()
        self.server = self.serve("--db", self.folder / "f.db")
        self.assertEqual(self.read("backup", 5)[-1], sample("failover_backup_task.json"))
        self.assertEqual(self.read("c", 2), [dead, dead])
        self.assertEqual(self.states("c"), ["Handled", "InProgress", "Created"])
        self.assertEqual(self.states("backup"), ["Handled"] * 3)

    def test_the_status_routes_show_the_same_moment(self):
        seen = ["".join(state[0] for state in self.states("example-crawler"))]
        for _ in range(7):
            self.server.request("HEAD", node("example-crawler"))
            (last,) = self.read("example-crawler")
            seen.append("".join(state[0] for state in self.states("example-crawler")))
        self.assertEqual(seen, ["CCC", "ICC", "HCC", "HIC", "HHC", "HHI", "HHH", "HHH"])
        details = [(detail["state"], detail["status_code"]) for detail in last["result_detail"]]
        self.assertEqual(details, [("done", 200), ("error", 500), ("done", 200)])
        self.assertEqual(self.server.status("example-crawler.1")["Result"]["HttpStatusCode"], 404)
        self.server.seed({"Match": "*", "State": "Deleted"})  # too late to change an outcome
        listed = self.server.control("tasks?q=example-crawler")["Tasks"]
        self.assertEqual([(task["State"], task["Polls"]) for task in listed][0], ("Handled", 8))
        self.assertEqual(self.server.poll("example-crawler.0", "another"), ["Created"])
        self.assertEqual(self.server.poll("example-crawler.3"), [404])

    def test_a_bare_document_is_named_for_its_file(self):
        server = self.serve("--fixtures", SAMPLES / "task_done.json")
        self.assertEqual(server.get(node("task_done") + "/").json, sample("task_done.json"))
        self.assertEqual(server.get(node("nobody")).code, 404)

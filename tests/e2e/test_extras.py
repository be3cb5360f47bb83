"""Fields that the contract lacks."""

import json
from xml.etree import ElementTree

from harness import Case, status_path

EXTRA = {
    "Priority": 3,
    "Share": 0.5,
    "Late": True,
    "Until": None,
    "$id": "<&>",
    "Queue": {"Name": "eu", "Tags": ["a", "b"]},
    "Extra": [1, {"A": "b"}],
}
TASK = {
    "Id": "t",
    "State": "Handled",
    "Extra": EXTRA,
    "Attempts": [{"HttpStatusCode": 301, "Extra": {"Bytes": 1}}, {"Extra": {"Bytes": 2}}],
}
XML = {"Accept": "application/xml"}


def extras_of(status):
    attempts = [*status["IntermedResults"], status["Result"]]
    return {key: status[key] for key in EXTRA}, [attempt["Bytes"] for attempt in attempts]


class Extras(Case):
    def serve_task(self, task, *flags):
        server = self.serve(*flags)
        server.seed(task)
        return server

    def test_they_are_served_from_memory_a_database_and_a_match(self):
        match = {"Match": "*"} | {key: value for key, value in TASK.items() if key != "Id"}
        for flags in [], ["--db", self.folder / "f.db"]:
            server = self.serve_task(TASK, *flags)
            server.seed(match)
            for task in "t", *server.start("https://a.test/"):
                self.assertEqual(extras_of(server.status(task)), (EXTRA, [1, 2]))
        self.assertEqual(self.export("--db", "f.db")[0], self.export(self.write("t.json", TASK))[0])

    def test_in_xml(self):
        root = ElementTree.fromstring(self.serve_task(TASK).get(status_path("t"), XML).body)
        texts = {
            "Priority": "3",
            "Share": "0.5",
            "Late": "true",
            "_x0024_id": "<&>",
            "Queue/Name": "eu",
            "Queue/Tags/string[2]": "b",
            "Extra/int": "1",
            "Extra/anyType/A": "b",
            "Result/Bytes": "2",
        }
        self.assertEqual({path: root.findtext(path) for path in texts}, texts)
        self.assertEqual(list(root.find("Until").attrib.values()), ["true"])

    def test_in_camel_case(self):
        status = self.serve_task(TASK).get(status_path("t")).json
        self.assertEqual((status["queue"]["name"], status["result"]["bytes"]), ("eu", 2))

    def test_a_recording_keeps_them(self):
        source = self.serve_task(TASK)
        (recorded,) = json.loads(self.client("record", source.wds, "t").stdout)["Tasks"]
        self.assertEqual(
            self.serve_task(recorded).get(status_path("t")).text, source.get(status_path("t")).text
        )

    def test_xml_keeps_them_whether_saved_or_recorded(self):
        extra = {key: value for key, value in EXTRA.items() if key != "Extra"}
        source = self.serve_task(TASK | {"Extra": extra | {"Route": "r"}})
        saved = source.get(status_path("t"), XML).text
        recorded = self.client("record", "--xml", source.wds, "t").stdout
        for file in self.write("t.xml", saved), self.write("r.json", recorded):
            self.assertEqual(self.serve("--fixtures", file).get(status_path("t"), XML).text, saved)

    def test_an_element_that_comes_twice_loses_nothing(self):
        fields = "<Tag>a</Tag><State>Created</State><Tag>b</Tag>"
        xml = f"<DownloadTaskStatus>{fields}</DownloadTaskStatus>"
        self.assertEqual(self.export(self.write("t.xml", xml))[0]["Extra"], {"Tag": ["a", "b"]})

    def test_one_that_always_changes_does_not_hurry_the_recorder(self):
        steps = [{"State": "InProgress", "Extra": {"Now": n}} for n in range(1000)]
        server = self.serve_task({"Id": "t", "Steps": steps})
        self.client("record", server.wds, "t", "--timeout", "1.5", code=1)
        self.assertEqual(server.control("report")["Warnings"], [])

    def test_a_recording_masks_their_secrets(self):
        secret = {"Extra": {"Proxy": {"Password": "SECRET"}}}
        server = self.serve_task({"Id": "t", "State": 0, "Attempts": [secret]} | secret)
        self.assertNotIn("SECRET", self.client("record", server.wds, "t").stdout)
        self.assertEqual(
            self.client("record", "--keep-secrets", server.wds, "t").stdout.count("SECRET"), 2
        )

    def test_the_client_prints_only_the_contracts_fields(self):
        printed = self.client("status", "--json", self.serve_task(TASK).wds, "t").stdout
        self.assertNotRegex(printed, "Extra|Priority|Bytes")

    def test_faults(self):
        deep = json.loads("[" * 40 + "]" * 40)
        for keys, fault in [
            ({"State": 0, "Extra": {"state": 1}}, "$.Extra.state: is a field of the contract"),
            ({"State": 0, "Extra": {"A": ["\x01"]}}, "$.Extra.A[0]: "),
            ({"State": 0, "Extra": {"Error": "x"}}, "$.Extra.Error: marks a failed call"),
            ({"State": 0, "Extra": {"A": deep}}, "limit of 32 levels"),
        ]:
            self.assertIn(fault, self.mock("validate", self.write("t.json", keys), code=1).stderr)

"""wdsclient record."""

import json

from harness import Case, status_path

SECRET = {
    "RequestHeaders": {"Authorization": "SECRET"},
    "ResponseHeaders": {"Set-Cookie": "a=SECRET"},
}


class Record(Case):
    def test_a_recording_replays_the_same_sequence(self):
        steps = [
            "Created",
            {"Http": 202},
            {"State": "InProgress", "Polls": 3},
            {"Http": 503, "Headers": {"Retry-After": "0"}, "Body": "Busy.", "Polls": 2},
            {"Http": 404},
            {"State": "InProgress", "Attempts": [301]},
            {"State": "Handled", "Attempts": [301, 200]},
        ]
        source = self.serve("--fixtures", self.write("t.json", {"Steps": steps}))
        for tenant, flags in ("json", []), ("xml", ["--xml"]):
            printed = self.client(
                "record", f"{source.wds}/t/{tenant}", "t", "ends-deleted", "t", *flags
            ).stdout
            replay = self.serve("--no-builtins", "--fixtures", self.write("recorded.json", printed))
            for task in ["t"] * 11 + ["ends-deleted"] * 4:
                again, first = (
                    server.get(status_path(task, "after-" + tenant)) for server in (replay, source)
                )
                self.assertEqual((again.code, again.body), (first.code, first.body))

    def test_failures_become_steps_and_secrets_are_redacted(self):
        server = self.serve()
        done = {"State": "Handled", "Attempts": [SECRET, 200]}
        steps = [
            "Created",
            {"Drop": "reset"},
            {"Drop": "close"},
            done | {"CutAfterBytes": 600},
            done,
        ]
        server.seed({"Id": "t", "Steps": steps})
        printed = self.client("record", server.wds, "t").stdout
        self.assertNotIn("SECRET", printed)
        self.assertIn("a=redacted", printed)
        (task,) = self.export(self.write("recorded.json", printed))
        self.assertEqual(task["Steps"][1:3], steps[1:3])
        self.assertIn("CutAfterBytes", task["Steps"][3])
        self.assertIn("a=SECRET", self.client("record", server.wds, "t", "--keep-secrets").stdout)

    def test_a_status_that_breaks_the_contract_is_recorded_as_an_http_step(self):
        server = self.serve()
        result = {
            "Method": "GET",
            "Url": "u",
            "WaitTimeSec": -1,
            "RequestCookies": [{"Name": "a", "Value": "SECRET"}],
        }
        server.seed({"Id": "t", "Http": 200, "Body": json.dumps({"State": 0, "Result": result})})
        server.control("tasks", self.client("record", server.wds, "t").stdout, "replay")
        replayed = server.status("t", "replay")["Result"]
        self.assertEqual(
            (replayed["WaitTimeSec"], replayed["RequestCookies"][0]["Value"]), (-1, "redacted")
        )

    def test_what_was_seen_is_printed_even_if_a_task_never_ends(self):
        done = self.client("record", self.serve().wds, "nope", "created", "--timeout", "3", code=1)
        (task,) = json.loads(done.stdout)["Tasks"]
        self.assertEqual(task["Steps"], [{"State": "Created"}])
        self.assertRegex(done.stderr, '"nope".*404.*\n.*"created".*timed out')

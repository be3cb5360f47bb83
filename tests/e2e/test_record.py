"""wdsclient record."""

import json
import subprocess

from harness import PATIENCE, WDSCLIENT, Case, status_path, wait_until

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

    def test_a_hung_task_holds_up_no_other_nor_an_interrupt(self):
        server = self.serve()
        server.seed({"Id": "t", "Steps": ["Created", {"Drop": "hang"}]})
        server.seed({"Id": "long", "Steps": ["Created", "InProgress"] * 10 + ["Deleted"]})
        command = [WDSCLIENT, "record", server.wds, "t", "long", "--timeout", "1000"]
        process = self.enter(subprocess.Popen(command, stdout=-1, stderr=-1, text=True))
        self.addCleanup(process.kill)
        wait_until(lambda: server.control("tasks/long")["Polls"] == 21)
        self.assertEqual(server.control("tasks/t")["Polls"], 2)
        process.terminate()
        printed, errors = process.communicate(timeout=PATIENCE)
        hung, long = json.loads(printed)["Tasks"]
        self.assertEqual(hung["Steps"], [{"State": "Created"}])
        self.assertGreaterEqual(len(long["Steps"]), 20)
        self.assertRegex(errors, '"t".*interrupted')

    def test_more_tasks_than_threads(self):
        server = self.serve()
        ids = server.seed(*({"Id": f"t{n}", "State": "Deleted"} for n in range(300)))
        recorded = json.loads(self.client("record", server.wds, *ids).stdout)["Tasks"]
        self.assertEqual([task["Id"] for task in recorded], ids)

    def test_a_task_that_never_gave_a_status(self):
        server = self.serve()
        for code, body, kept in [
            (200, '{"State":"Paused"}', '{"State":"Paused"}'),
            (200, '{"State":"Paused","Result":{"RequestCookies":["SECRET"]}}', "redacted"),
            (200, '{"State":"Paused","Token":"SECRET"}', "redacted"),
            (200, '{"State":"Paused","Url":"https://u:SECRET@a.test/"}', "redacted"),
            (200, *['{"Url":"https://a.test/a.html","State":"Paused","Result":null}'] * 2),
            (501, "No.", "No."),
            (501, "No http://a.test/?token=SECRET.", "No http://a.test/?token=redacted."),
        ]:
            server.seed({"Id": "t", "Http": code, "Body": body})
            (task,) = json.loads(self.client("record", server.wds, "t", code=1).stdout)["Tasks"]
            self.assertEqual([(s["Http"], s["Body"]) for s in task["Steps"]], [(code, kept)])

    def test_urls_and_headers_are_masked_and_a_repeated_token_is_warned_of(self):
        server = self.serve()
        url = "https://a.test/abc123?token=SECRET"
        attempt = {"RequestHeaders": {"X-Api-Key": "SECRET", "Authorization": "Bearer abc123"}}
        server.seed({"Id": "t", "Url": url, "State": 0, "Attempts": [attempt]})
        done = self.client("record", server.wds, "t")
        self.assertNotIn("SECRET", done.stdout + done.stderr)
        self.assertIn("Attempts[0]: the URL repeats the value of a cookie", done.stderr)

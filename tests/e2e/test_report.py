"""The conduct report, and `wdsmock run`."""

import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

from harness import ROOT, WDSCLIENT, WDSMOCK, Case, status_path, wait_until

BUSY = {"Id": "t", "Steps": [{"Http": 429, "Headers": {"Retry-After": "30"}}, "Handled"]}


class Rules(Case):
    def setUp(self):
        super().setUp()
        self.server = self.serve()

    def findings(self, tenant=None):
        return [
            (f["Rule"], f["Task"]) for f in self.server.control("report", tenant=tenant)["Findings"]
        ]

    def test_unknown_task(self):
        self.server.seed({"Id": "scripted", "Http": 404})
        self.assertEqual(self.server.poll("scripted") + self.findings(), [404])
        self.server.poll("nope", times=3)
        self.assertEqual(self.findings(), [("unknown-task", "nope")])
        self.assertIn("(3 times)", self.server.get("/_mock/report").text)
        self.assertEqual(self.findings("other"), [])

    def test_unknown_route(self):
        for path in "/ready", "/favicon.ico", "/_mock/nope", "/_mock/tasks/nope":
            self.server.get(path)
        self.assertEqual(self.findings(), [])
        self.server.get("/api/v3/tasks/handled/info")
        self.server.request("POST", status_path("handled"))
        self.assertEqual(self.findings(), [("unknown-route", None)] * 2)

    def test_ignored_retry_after(self):
        for tenant, seconds, expected in (
            ("hasty", 29.999, [("ignored-retry-after", "t")]),
            ("good", 30, []),
        ):
            self.server.seed(BUSY, tenant=tenant)
            self.server.control("clock", {"Frozen": True}, tenant)
            self.server.poll("t", tenant)
            self.server.control("clock", {"AdvanceSec": seconds}, tenant)
            self.server.poll("t", tenant)
            self.assertEqual(self.findings(tenant), expected)

    def test_retry_after_counts_from_when_a_delayed_reply_is_sent(self):
        self.server.seed(
            {"Id": "t", "Http": 503, "Headers": {"Retry-After": "30"}, "DelayMs": 60_000}
        )
        for polls, seconds, expected in (1, 0, 0), (2, 0, 0), (3, 61, 1):
            self.server.control("clock", {"AdvanceSec": seconds})
            self.enter(self.server.socket(f"GET {status_path('t')} HTTP/1.0\r\n\r\n"))
            wait_until(lambda polls=polls: self.server.control("tasks/t")["Polls"] == polls)
            self.assertEqual(len(self.findings()), expected)

    def test_the_copy_that_a_job_makes_answers_for_an_expectation(self):
        self.server.seed({"Id": "t", "State": 0, "Expect": {"MinPolls": 1}})
        copy = self.client("start", self.server.wds, "job", "https://wdsmock.test/t").stdout.strip()
        self.assertEqual(self.findings(), [("expectation", copy)])

    def test_polled_after_terminal(self):
        self.server.poll("handled", times=10)
        self.server.poll("ends-deleted", times=3 + 3)
        self.assertEqual(self.findings(), [])
        self.server.poll("ends-deleted")
        self.assertEqual(self.findings(), [("polled-after-terminal", "ends-deleted")])

    def test_gave_up_early(self):
        self.server.poll("lifecycle", times=3)
        self.assertEqual(self.findings(), [("gave-up-early", "lifecycle")])
        self.assertIn("to its end so far", self.server.get("/_mock/report").text)
        self.server.poll("lifecycle")
        self.assertEqual(self.findings(), [])

    def test_expectation(self):
        self.server.seed({"Id": "t", "State": "Created", "Expect": {"MinPolls": 2, "MaxPolls": 3}})
        seen = []
        for _ in range(5):
            seen.append(len(self.findings()))
            self.server.poll("t")
        self.assertEqual(seen, [1, 1, 0, 0, 1])

    def test_replacing_a_task_keeps_a_breach_and_forgives_a_shortfall(self):
        for polls, expected in (1, []), (2, [("ignored-retry-after", "t")]):
            self.server.seed(BUSY)
            self.server.poll("t", times=polls)
            self.server.seed(BUSY)
            self.assertEqual(self.findings(), expected)

    def test_findings_past_the_limit_are_still_counted(self):
        for n in range(1005):
            self.server.poll(f"nope-{n}")
        findings = self.server.control("report")["Findings"]
        self.assertEqual((len(findings), findings[-1]["Message"][:6]), (1001, "5 more"))

    def test_our_own_wait_triggers_nothing(self):
        self.server.seed({"Id": "then-deleted", "Steps": ["Created", "Handled", "Deleted"]})
        for task in "lifecycle", "ends-deleted", "retry-after", "accepted", "then-deleted":
            self.client("status", self.server.wds, task, "--wait")
        self.assertEqual(self.findings(), [])


class Run(Case):
    def run_shell(self, script, *flags, code=0):
        return self.mock("run", *flags, "--", "sh", "-c", script, WDSCLIENT, code=code)

    def test_it_exits_as_the_command_does(self):
        self.run_shell('"$0" ready "$WDS_SERVER" && "$0" ready "$WDS_URL"')
        self.run_shell("exit 7", "--strict", code=7)
        self.run_shell("kill -9 $$", code=137)
        self.assertIn("cannot run", self.mock("run", "--", "./no-such-command", code=127).stderr)

    def test_the_command_inherits_every_variable_but_the_addresses(self):
        stale = {"WDS_URL": "stale", "WDS_SERVER": "stale", "WDS_URL_2": "kept", "WDS": "kept"}
        lines = self.mock("run", "--", "env", env={**os.environ, **stale}).stdout.splitlines()
        seen = sorted(line.split(":")[0] for line in lines if line.split("=")[0] in stale)
        self.assertEqual(seen, ["WDS=kept", "WDS_SERVER=wds", "WDS_URL=http", "WDS_URL_2=kept"])

    def test_the_address_carries_tls_and_credentials(self):
        flags = [*self.certificate(), "--auth", "a@b:c/d"]
        self.run_shell('"$0" status "$WDS_SERVER" handled --cacert cert.pem', *flags)

    def test_strict_allow_and_a_reset_that_erases_nothing(self):
        script = '"$0" status "$WDS_SERVER/t/a" "<&\x1b>"; curl -sSd "" "$WDS_URL/t/a/_mock/reset"'
        self.assertIn("[a] unknown-task: <&\\x1B>", self.run_shell(script).stdout)
        self.run_shell(script, "--strict", "--allow", "unknown-task")
        self.run_shell(script, "--strict", "--allow", "expectation", "--junit", "out.xml", code=1)
        suite = ElementTree.parse(self.folder / "out.xml").find("testsuite")
        self.assertEqual((suite.get("tests"), suite.get("failures")), ("10", "1"))
        self.assertIn(
            "<&\\x1B>", suite.find("testcase[@name='unknown-task']/failure").get("message")
        )
        self.assertIn("gave-up-early", self.run_shell("", "--allow", "typo", code=2).stderr)

    def test_the_junit_file_agrees_with_the_exit_code(self):
        self.run_shell('"$0" status "$WDS_SERVER" nope; true', "--junit", "out.xml")
        suite = ElementTree.parse(self.folder / "out.xml").find("testsuite")
        self.assertEqual((suite.get("failures"), suite.findall(".//failure")), ("0", []))
        self.assertIn("nope", suite.findtext("testcase[@name='unknown-task']/system-out"))

    def test_a_base_task_that_nobody_polls_misses_its_expectation_once(self):
        flags = [
            "--strict",
            "--fixtures",
            self.write("t.json", {"State": 0, "Expect": {"MinPolls": 1}}),
        ]
        self.run_shell('"$0" status "$WDS_SERVER/t/a" t', *flags)
        done = self.run_shell('"$0" ready "$WDS_SERVER/t/a"', *flags, code=1)
        self.assertEqual(done.stdout.count("expectation"), 1)

    def test_signals_are_forwarded(self):
        script = "trap 'exit 42' TERM; echo up; while :; do sleep 0.05; done"
        with subprocess.Popen(
            [WDSMOCK, "run", "sh", "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            process.stdout.readline()
            process.send_signal(signal.SIGTERM)
            self.assertEqual(process.wait(60), 42)

    def test_the_parallel_example(self):
        done = self.mock(
            "run", "--strict", sys.executable, ROOT / "docs/examples/parallel_suite.py"
        )
        self.assertEqual(done.stderr.count("OK"), 3)

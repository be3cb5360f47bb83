"""wdsmock check-poller passes right pollers, and leads to the bug in wrong ones."""

import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

from harness import PATIENCE, ROOT, WDSCLIENT, WDSMOCK, Case, wait_until

EXAMPLE = ROOT / "docs/examples/poller.py"
CASES = [
    case["Name"] for case in json.loads((ROOT / "server/grading/poller_cases.json").read_text())
]
# These last until the poller's own deadline, so the tests give them a short one.
ENDLESS = ["outage", "hang", "never-ends"]
FINITE = [name for name in CASES if name not in ENDLESS]

START = '(task,) = client.call("POST", f"/api/v3/jobs/{job}/start", config)'
AGAIN = 'json.dumps(json.loads(config) | {"restart": {"restartMode": "FromScratch"}})'
RETRY = 'self.pause(seconds_in(reply.getheader("Retry-After", "0")))'
# Ends a hot loop after some hundred polls.
HURRY = "self.deadline -= 0.05"
# A bug: the example's text and what replaces it, a case that must fail, and what that must say.
BUGS = {
    "no back-off": ("time.sleep(seconds)", HURRY, "never-ends", "hot-loop: .* pause between"),
    "no back-off after an error": (
        RETRY,
        f"{HURRY}; time.monotonic() < self.deadline or self.pause()",
        "outage",
        "hot-loop",
    ),
    "Retry-After ignored": (
        RETRY,
        "self.pause()",
        "retry-after-seconds",
        "sooner than Retry-After",
    ),
    "its date ignored": (
        "return email.",
        "return 0 and email.",
        "retry-after-date",
        "sooner than Retry-After",
    ),
    "a crash on its date": (
        "retry_after.isdigit()",
        "True",
        "retry-after-date",
        "HTTP date, not a number.*ValueError",
    ),
    "no time-out": (
        ", timeout=REQUEST_TIMEOUT_SEC",
        "",
        "hang",
        "timed out.*Give every request a timeout",
    ),
    "no credentials": (
        "if self.address.username",
        "if False",
        "credentials",
        "bad-request.*had no credentials",
    ),
    "connections leaked": (
        "            try:\n",
        "            self.connection = self.connect()\n"
        "            sys.argv.append(self.connection)\n"
        "            try:\n",
        "long-lifecycle",
        "leaked-connections: more than 10",
    ),
    "404 retried": ("{202,", "{202, 404,", "not-found", "retried-permanent-error: GET .* got 404"),
    "an ill-typed JobConfig": (": [url]", ": url", "lifecycle", "StartUrls: expected an array"),
    "a misspelled setting": (
        "[url]}",
        '[url], "Cookie": {}}',
        "lifecycle",
        'did you mean "Cookies"',
    ),
    "another URL": (
        "[url]",
        '["https://a.test/"]',
        "lifecycle",
        "no job was started with https://",
    ),
    "a start never retried": (
        "not in WORTH_RETRYING:",
        'not in WORTH_RETRYING or method == "POST":',
        "start-fails-once",
        "start the job again",
    ),
    "a start from scratch after a failed poll": (
        RETRY,
        RETRY + '\n            self.call("POST", *self.start)',
        "too-many-requests",
        "restarted-job: .*retry the poll and do not restart the job",
    ),
    "a crash on an unknown field": (
        'result = status["result"]',
        "result = (lambda url, taskState, state, result, intermedResults: result)(**status)",
        "unknown-fields",
        "Ignore fields that you do not know.*priority",
    ),
    "a crash on a null Result": (
        " and result is not None",
        "",
        "handled-no-result",
        "Result is null.*TypeError",
    ),
    "Handled taken for success": (
        ' and result["isSuccess"]',
        "",
        "handled-404",
        "look at Result.IsSuccess",
    ),
    "Deleted taken for unfinished": (
        '{"Created",',
        '{"Deleted", "Created",',
        "deleted",
        "after the task was Deleted; that state is terminal, so stop polling",
    ),
}


def only(*names):
    return [flag for name in CASES if name not in names for flag in ("--skip", name)]


class CheckPoller(Case):
    def grade(self, *arguments, deadline=20, code=0):
        variables = os.environ | {"POLLER_DEADLINE_SEC": str(deadline)}
        return self.mock("check-poller", *arguments, env=variables, code=code).stdout

    def test_our_client_passes_in_every_generation_and_format(self):
        variants = [[], ["--xml", "--tenant", "z"], ["--api", "v1", "--xml"], ["--api", "v2"]]
        with ThreadPoolExecutor(2 * len(variants)) as pool:
            runs = [
                (cases, pool.submit(self.grade, *only(*cases), WDSCLIENT, "fetch", *flags, *limit))
                for flags in variants
                for cases, limit in ((FINITE, []), (ENDLESS, ["--timeout", "4"]))
            ]
        for cases, run in runs:
            self.assertIn(f"\n{len(cases)} passed, 0 failed", run.result())

    def test_the_python_example_passes(self):
        self.grade(*only(*ENDLESS), sys.executable, EXAMPLE, deadline=4)
        self.grade(*only(*FINITE), "--junit", "out.xml", sys.executable, EXAMPLE)
        cases = ElementTree.parse(self.folder / "out.xml").findall("testsuite/testcase")
        self.assertEqual([case.get("name") for case in cases], FINITE)

    def test_a_poller_that_reads_pascal_case_passes_only_with_that(self):
        text = re.sub(
            r'"(state|result|isSuccess|startUrls)',
            lambda key: key[0][:2].upper() + key[0][2:],
            EXAMPLE.read_text(),
        )
        poller = [
            *only("lifecycle", "unknown-state"),
            sys.executable,
            self.write("pascal.py", text),
        ]
        self.grade("--json-case", "pascal", *poller)
        done = self.mock("check-poller", *poller, code=1)
        self.assert_has(done.stdout, "KeyError: 'State'", "0 passed, 2 failed")
        self.assertIn("the keys of JSON replies are camelCase", done.stderr)

    def test_a_long_pause_does_not_stand_in_for_retry_after(self):
        def grade(case, retry, code):
            text = EXAMPLE.read_text().replace(RETRY, retry)
            poller = self.write(f"{case}{code}.py", text)
            return self.grade(*only(case), sys.executable, poller, deadline=28, code=code)

        careful = RETRY.replace("pause(", "pause(max(2, ") + ")"
        with ThreadPoolExecutor() as pool:
            runs = [
                (code, pool.submit(grade, case, retry, code))
                for case in ("retry-after-seconds", "retry-after-date")
                for retry, code in (("self.pause(2)", 1), (careful, 0))
            ]
        for code, run in runs:
            self.assertEqual("sooner than Retry-After" in run.result(), code == 1)

    def plant(self, bug):
        old, new, case, _ = BUGS[bug]
        text = EXAMPLE.read_text().replace(
            START, f'client.start = f"/api/v3/jobs/{{job}}/start", {AGAIN}; {START}'
        )
        self.assertEqual(text.count(old), 1, bug)
        poller = self.write(f"{bug}.py", text.replace(old, new))
        timeout = "2" if case == "hang" else "60"
        waits_for_its_deadline = case in ("not-found", "deleted", "too-many-requests")
        deadline = 4 if waits_for_its_deadline else 20
        return self.grade(
            *only(case), "--timeout", timeout, sys.executable, poller, deadline=deadline, code=1
        )

    def test_each_planted_bug_fails_with_a_message_that_leads_to_it(self):
        with ThreadPoolExecutor(4) as pool:
            for bug, printed in zip(BUGS, pool.map(self.plant, BUGS), strict=True):
                *_, case, message = BUGS[bug]
                self.assertRegex(printed, re.compile(f"^FAIL {case}\n.*{message}", re.S), bug)

    def test_a_long_timeline_shows_its_ends(self):
        printed = self.plant("no back-off")
        self.assertRegex(
            printed,
            r"\+0\.000 s POST \S+/start -> 200\n(.*GET.*\n){11} +\(requests not shown: \d+\)",
        )
        self.assertEqual(printed.count(" s GET "), 14)

    def test_all_cases_run_at_one_time(self):
        all_are_here = f"set -- *.here; [ $# -ge {len(CASES)} ]"
        barrier = f"touch $$.here; until {all_are_here}; do sleep 0.05; done; echo met"
        self.assertEqual(
            self.grade("sh", "-c", barrier, code=1).count("last line is: met"), len(CASES)
        )

    def test_a_command_that_only_prints_passes_nothing(self):
        for word in "downloaded", "failed", "gave-up":
            self.assert_has(
                self.grade("sh", "-c", f"echo {word}", code=1),
                "\n0 passed",
                "the command sent no request",
            )

    def test_only_the_last_line_counts(self):
        script = r'echo downloaded; printf "%s\r\n\n" "$("$0" fetch "$@")"; exit 3'
        self.grade(*only("deleted"), "sh", "-c", script, WDSCLIENT)

    def test_the_last_line_must_be_just_the_word(self):
        for line, code in ("\ufeff %s ", 0), ("%s!", 1), ("not %s", 1), ("FAILED%.0s", 1):
            script = f'printf "{line}" "$("$0" fetch "$@")"'
            printed = self.grade(*only("deleted"), "sh", "-c", script, WDSCLIENT, code=code)
            self.assertEqual("expected failed, but its last line is" in printed, code == 1)

    def test_bad_usage(self):
        self.assertIn(
            "never-ends", self.mock("check-poller", "--skip", "typo", "true", code=2).stderr
        )
        self.assertEqual(
            self.mock("check-poller", "./nothing", code=1).stderr.count("cannot run"), 1
        )

    def test_an_interruption_kills_every_command(self):
        command = [WDSMOCK, "check-poller", "sh", "-c", "touch $$.pid; exec sleep 600"]
        with subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as grader:
            wait_until(lambda: len(list(self.folder.glob("*.pid"))) == len(CASES))
            grader.send_signal(signal.SIGINT)
            self.assertEqual(grader.wait(PATIENCE), 1)
        self.assertEqual(
            [file for file in self.folder.glob("*.pid") if os.path.exists(f"/proc/{file.stem}")], []
        )


class Fetch(Case):
    def test_only_a_download_exits_with_0(self):
        server = self.serve()
        for task, code, word, cause in [
            ("lifecycle", 0, "downloaded", ""),
            ("handled-404", 1, "failed", "its download failed with HTTP 404"),
            ("nope", 1, "failed", "no task"),
            ("in-progress", 1, "gave-up", "timed out"),
        ]:
            timeout = "0.5" if word == "gave-up" else "60"
            done = self.client(
                "fetch", server.wds, f"https://wdsmock.test/{task}", "--timeout", timeout, code=code
            )
            self.assertEqual(done.stdout, word + "\n")
            self.assertIn(cause, done.stderr)

    def test_it_repeats_a_start_under_the_same_name_and_not_too_soon(self):
        server = self.serve()
        steps = [
            {"Http": 503, "Headers": {"Retry-After": "1"}},
            {"Http": 502, "Pass": True},
            "Pass",
        ]
        server.seed({"Route": "start", "Steps": steps})
        self.client("fetch", server.wds, "https://a.test/")
        self.assertEqual([job["Starts"] for job in server.control("jobs")["Jobs"]], [2])
        self.assertEqual(server.control("report")["Counts"], {})

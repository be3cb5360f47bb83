"""wdsmock check-client passes right clients, and leads to the bug in wrong ones."""

import json
import os
import re
import socket
import sys
from xml.etree import ElementTree

from harness import ROOT, WDSCLIENT, Case

EXAMPLES = ROOT / "docs/examples"
CASES = [
    task["Id"] for task in json.loads((ROOT / "server/grading/cases.json").read_text())["Tasks"]
]
# For each bug, a case that must fail, and what the failure must say.
BUGS = {
    "dropped-field": ("every-field", "$.Result.CrawlDelaySec: expected 7, got no such key"),
    "truncated-double": ("every-field", "$.Result.WaitTimeSec: expected 2.75, got 2\n"),
    "single-precision": ("numbers", "DownloadTimeSec: expected 0.30000000000000004, got 0.3\n"),
    "swapped-flags": (
        "every-field",
        "$.Result.RequestCookies[0].HttpOnly: expected true, got false",
    ),
    "swapped-headers": (
        "every-field",
        '$.Result.RequestHeaders[0].Name: expected "X-Zulu", got "Vary"',
    ),
    "first-value-only": (
        "every-field",
        "$.Result.RequestHeaders[0].Values: expected 3 items, got 1",
    ),
    "sorted-values": (
        "every-field",
        '$.Result.RequestHeaders[0].Values[0]: expected "z2", got "z1"',
    ),
    "computed-success": ("is-success-as-sent", "$.Result.IsSuccess: expected true"),
    "local-time": ("every-field", '$.Result.RequestDateUtc: expected "2025-05-13T18:21:40.125Z"'),
    "latin-1": ("text-unicode", '$.Result.ReasonPhrase: expected "Très'),
    "null-as-empty": ("null-history", "$.IntermedResults: expected null, got []"),
    "short-history": ("long-history", "$.IntermedResults: expected 299 items, got 255"),
    "state-by-index": ("state-created", '$.State: expected "Created", got 3'),
    "chatter": ("state-created", "as JSON and nothing else"),
    "hang": ("state-deleted", "the command timed out"),
    "crash": ("state-deleted", "the command crashed"),
    "error-as-handled": ("error-reset", "expected an error and a non-zero exit"),
}


def only(*names):
    return [flag for name in CASES if name not in names for flag in ("--skip", name)]


class CheckClient(Case):
    def test_our_client_passes_in_every_generation_and_format(self):
        for api in "v1", "v2", "v3":
            for form in [], ["--xml"]:
                self.mock("check-client", "--", WDSCLIENT, "status", "--json", "--api", api, *form)

    def test_any_tenant_will_do_and_only_one_case_needs_more_than_milliseconds(self):
        script = r""""$0" status --json --tenant z "$@" | sed -E 's/(:..\....)[0-9]+Z/\1Z/' """
        adapter = ["bash", "-o", "pipefail", "-c", script, WDSCLIENT]
        self.assertIn(" 1 failed", self.mock("check-client", *adapter, code=1).stdout)
        done = self.mock("check-client", "--skip", "date-ticks", "--skip", "typo", *adapter)
        self.assertEqual(done.stderr, 'wdsmock: warning: --skip: there is no case "typo"\n')

    def test_the_python_example_passes(self):
        done = self.mock(
            "check-client", "--junit", "out.xml", sys.executable, EXAMPLES / "adapter.py"
        )
        cases = ElementTree.parse(self.folder / "out.xml").findall("testsuite/testcase")
        self.assertIn(f"{len(cases)} passed, 0 failed", done.stdout)

    def test_the_keys_can_be_pascal_case(self):
        adapter = [
            "--",
            "sh",
            "-c",
            'curl -fsS "http${0#wds}/api/v3/tasks/$1/download-status" | grep TaskState',
        ]
        for case, verdict in ([], "FAIL"), (["--json-case", "pascal"], "ok  "):
            done = self.mock("check-client", *case, *adapter, code=1)
            self.assertIn(f"{verdict} state-created", done.stdout)
            self.assertEqual("camelCase" in done.stderr, not case)

    def test_values_are_compared_by_meaning(self):
        respell = (
            r's/"WaitTime/"wait_time_/; s/Z"/+00:00"/; s/"State": "Deleted"/"x": 1/; s/"Handled"/0/'
        )
        script = f'set -o pipefail; "$0" status --json "$@" | sed \'{respell}\''
        self.mock("check-client", "bash", "-c", script, WDSCLIENT)

    def test_each_broken_adapter_fails_with_a_message_that_leads_to_its_bug(self):
        variables = os.environ | {"PYTHONPATH": str(EXAMPLES)}
        for bug, (case, message) in BUGS.items():
            with self.subTest(bug):
                flags = *only(case), "--timeout", "0.5" if bug == "hang" else "60"
                adapter = sys.executable, "-S", ROOT / "tests/e2e/broken_adapter.py", bug
                done = self.mock("check-client", *flags, *adapter, env=variables, code=1)
                self.assert_has(done.stdout, f"FAIL {case}\n", message)

    def test_unknown_fields_only_warn_unless_warnings_are_denied(self):
        raw = 'curl -s "${1/wds/http}/api/v3/tasks/$2/download-status"'
        fussy = f'{raw} | grep -qE "priority|bodyBytes" && exit 1'
        adapter = [
            "bash",
            "-c",
            f'[[ $2 = unknown* ]] && {fussy}; "$0" status --json "$@"',
            WDSCLIENT,
        ]
        done = self.mock("check-client", "--junit", "out.xml", *adapter)
        self.assert_has(done.stdout, "warn unknown-fields\n", "\n2 warnings\n", " 0 failed")
        suite = ElementTree.parse(self.folder / "out.xml").find("testsuite")
        self.assertEqual(
            (len(suite.findall(".//system-out")), suite.findall(".//failure")), (2, [])
        )
        self.assertIn(
            " 2 failed", self.mock("check-client", "--deny", "warnings", *adapter, code=1).stdout
        )
        self.mock("check-client", "--deny", "hot-loop", *adapter, code=2)

    def test_the_port_can_be_fixed(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = str(taken.getsockname()[1])
            adapter = ["sh", "-c", f'"$0" status --json wds://127.0.0.1:{port} "$2"', WDSCLIENT]
            self.assertIn(port, self.mock("check-client", "--port", port, *adapter, code=1).stderr)
        self.mock("check-client", "--port", port, *only("state-created"), *adapter)

    def test_a_command_that_only_fails_passes_nothing(self):
        done = self.mock("check-client", "sh", "-c", "echo why >&2; exit 1", code=1)
        self.assertTrue(re.search(r"^0 passed", done.stdout, re.M))
        self.assert_has(done.stdout, "never requested", "stderr: why")
        self.assertEqual(
            self.mock("check-client", "./nothing", code=1).stderr.count("cannot run"), 1
        )

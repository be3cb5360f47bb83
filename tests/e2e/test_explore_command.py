"""explore as a command: its report, its flags, bad input, and what it leaves behind."""

import os
import pty
import re
import signal
import subprocess
import sys
from xml.etree import ElementTree

from exploring import ExploreCase, mirror_of_shop, only
from harness import PATIENCE, WDSCLIENT, WDSMOCK, read_proc, wait_until

CALL = f'{WDSCLIENT} fetch "$WDS_SERVER" https://shop.wdsmock.test/ >&2'
SWALLOWS = (
    'need(result["values"], task)[0] for result in results',
    'v for r in results for v in r["values"]',
)


def shell(script, *arguments):
    return "sh", "-c", script, *arguments


def is_alive(pid):
    return read_proc(f"{pid}/stat").rpartition(") ")[2][:1] not in ("", "Z")


class Report(ExploreCase):
    def test_the_command_and_the_saved_fixture_repeat_the_failure(self):
        site = mirror_of_shop(self.folder / "it's a site", 20)
        program = self.program("crawler.py", SWALLOWS)
        flags = *site, *only("blank"), "--save", "faults/new", "--junit", "junit.xml"
        report = self.explore(program, *flags, code=1).stdout
        self.assert_has(report, "Lost:     P0,0.50\n", "Saved:    faults/new/blank-p0.json\n")
        self.assertRegex(
            report,
            r"\nLOST +<- 20 similar pages, such as \S+/p0\n\n"
            r"(\"\w+\" passes: .*\n)*\"LOST\" fails: .*\n4 passed, 3 failed\n$",
        )
        (repeat,) = self.repeats(report)
        outputs = {self.call("sh", "-c", repeat).stdout for _ in range(10)}
        saved = "--fixtures", "faults/new/blank-p0.json"
        outputs.add(self.mock("run", "--instant", *site, *saved, "--", *program).stdout)
        (output,) = outputs
        self.assertEqual(set(output.split()), {f"P{n},{n}.50" for n in range(1, 20)})
        suite = ElementTree.parse(self.folder / "junit.xml").find("testsuite")
        self.assertEqual((suite.get("tests"), suite.get("failures")), ("7", "3"))
        self.assert_has(suite.find("*/failure").text, "P0,0.50", "Repeat:")

    def test_the_command_shows_the_files_of_out_and_keeps_arguments_whole(self):
        script = self.program("pipeline.sh", (" pipefail", " nounset"))[-1]
        command = shell(
            'test "$1$2" = "a\'b $" && bash "$0" "${3#to=}"', script, "a'b $", "", "to={out}/a b"
        )
        (repeat,) = self.repeats(self.explore(command, *only("cut"), code=1).stdout)
        printed = self.call("sh", "-c", repeat, env=self.env).stdout
        self.assertIn("Brass lamp;49.00\n", printed)
        self.assertNotIn("Teapot", printed)

    def test_a_site_of_fixtures_keeps_its_content_under_a_repeated_fault(self):
        site = mirror_of_shop(self.folder / "site", 10)
        self.write("site.json", self.mock("export", *site[1:]).stdout.replace('"//', '"https://'))
        text = (
            (self.folder / "site.json").read_text().replace("index.html", "").replace('.html"', '"')
        )
        bug = (
            "if reply.status == 200:",
            "if reply.status == 202:\n                    return []\n                else:",
        )
        flags = "--no-builtins", "--fixtures", self.write("site.json", text), *only("slow")
        (repeat,) = self.repeats(
            self.explore(self.program("crawler.py", bug), *flags, code=1).stdout
        )
        self.program("crawler.py")
        self.assertEqual(len(self.call("sh", "-c", repeat).stdout.split()), 10)

    def test_a_larger_site_needs_no_more_runs_unless_thorough(self):
        def runs(products, *flags):
            site = mirror_of_shop(self.folder / f"site{products}{len(flags)}", products)
            report = self.explore(
                self.program("crawler.py"), *site, *only("429", "deleted"), *flags
            )
            return int(re.search(r"(\d+) passed", report.stdout)[1])

        self.assertEqual([runs(15), runs(150)], [5 + 7] * 2)
        self.assertEqual(runs(10, "--thorough"), (1 + 1 + 2 + 2 + 10) + (1 + 2 + 10))

    def test_a_database_is_only_read(self):
        site = mirror_of_shop(self.folder / "site", 10)
        self.mock("seed", "--db", "shop.db", *site[1:])
        before = (self.folder / "shop.db").read_bytes()
        flags = "--no-builtins", "--db", "shop.db", *only("blank")
        (repeat,) = self.repeats(
            self.explore(self.program("crawler.py", SWALLOWS), *flags, code=1).stdout
        )
        self.assertEqual(len(self.call("bash", "-c", repeat).stdout.split()), 9)
        self.assertEqual((self.folder / "shop.db").read_bytes(), before)

    def test_secrets_are_masked_unless_kept(self):
        fetch = f'{WDSCLIENT} fetch "$WDS_SERVER" "$0" >/dev/null 2>&1 && echo "$0"; true'
        url = "https://shop.wdsmock.test/?token=hunter2"
        command = shell(fetch, url, "--password", "hunter3")
        flags = *only("blank", "page-503"), "--auth", "me:hunter4", "--save", ".", "--junit", "j"
        flags += "--fixtures", self.write("page.json", {"Page": url, "Content": ""})
        report = self.explore(command, *flags, code=1).stdout
        (saved,) = self.folder.glob("page-503*.json")
        self.assertNotIn("hunter", report + saved.read_text() + (self.folder / "j").read_text())
        self.assertIn("a secret in that command is masked", report)
        (repeat,) = self.repeats(self.explore(command, *flags, "--keep-secrets", code=1).stdout)
        self.assert_has(repeat, "hunter2", "hunter3", "hunter4")

    def test_a_run_may_print_its_own_address_and_folder_and_name_any_tenant(self):
        script = f'{CALL} --tenant mine && echo "$WDS_URL $0" >"$0/row"'
        self.assertEqual(
            self.verdicts(self.explore(shell(script, "{out}"), *only("page-503")).stdout),
            {"stopped"},
        )

    def test_a_terminal_gets_progress(self):
        terminal, end = pty.openpty()
        command = WDSMOCK, "explore", *only("deleted"), "--", *shell(f"{CALL} && echo row")
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=end, timeout=PATIENCE, check=True)
        self.assertIn(b"1 of 1 runs, 0 failed", os.read(terminal, 4096))
        os.close(terminal)
        os.close(end)


class BadInput(ExploreCase):
    def assert_refused_for(self, command, *causes, flags=()):
        done = self.explore(command, *flags, code=1)
        self.assertEqual(done.stdout, "")
        self.assert_has(done.stderr, *causes)

    def test_each_unusable_command_is_told_why(self):
        for command, *causes in [
            (["./absent"], "cannot run ./absent"),
            (shell("echo row"), "never called the server", "WDS_URL"),
            (shell(f"{CALL}; echo oops >&2; exit 3"), "exited with 3", "oops"),
            (shell(CALL), "no output", "{out}"),
            (shell(f"{CALL}; echo row", "{out}"), "no output"),
            (shell(f"{CALL}; echo run $$"), "differs from run to run", "One run:  run "),
            (shell(f"{CALL}; yes"), "over the limit of 64 MiB"),
            (shell(f"{CALL}; yes >$0/rows", "{out}"), "over the limit of 64 MiB"),
            (shell(f"{WDSCLIENT} status $WDS_SERVER typo; echo row"), "unknown-task", "--allow"),
        ]:
            with self.subTest(command=command):
                self.assert_refused_for(command, *causes)

    def test_output_that_changes_only_later_is_not_blamed_on_a_fault(self):
        clock = f"{CALL}; echo >>runs; test $(wc -l <runs) -le 2 && echo 12:00 || echo later"
        flags = "--jobs", "1", *only("deleted"), "--junit", "j"
        self.assert_refused_for(shell(clock), "differs from run to run", flags=flags)
        self.assertIn('failures="1"', (self.folder / "j").read_text())

    def test_bad_flags(self):
        good = shell(f"{CALL}; echo row")
        for flags, cause in [
            (("--skip", "504"), 'no fault "504"; --skip takes 503, 429,'),
            (("--allow", "loop"), 'no rule "loop"'),
            (("--jobs", "0"), "--jobs must be from 1 to 64"),
        ]:
            self.assertIn(cause, self.explore(good, *flags, code=2).stderr)
        self.assert_refused_for(good, "no fault to try", flags=only())
        self.assert_refused_for(good, "cannot be read again", flags=("--fixtures", "-"))
        self.assert_refused_for(good, "cannot save into", flags=("--save", self.write("file", "")))
        self.assert_refused_for(good, "absent.db", flags=("--db", "absent.db"))


class Leftovers(ExploreCase):
    """The command starts one process in its group, one in another group, and one as a daemon."""

    PROGRAM = """
import os, subprocess, tempfile, time
os.chmod(os.path.dirname(tempfile.mkstemp(dir=tempfile.mkdtemp())[1]), 0o500)
ways = {}, {"preexec_fn": os.setpgrp}, {"start_new_session": True}
pids = [subprocess.Popen(["sleep", "600"], **way).pid for way in ways]
with open("pids", "a") as file:
    print(*pids, os.getpid(), file=file)
time.sleep(600)
"""

    def pids(self):
        file = self.folder / "pids"
        return file.read_text().split() if file.exists() else []

    def test_a_timeout_leaves_nothing(self):
        done = self.explore((sys.executable, "-c", self.PROGRAM), "--timeout", "4", code=1)
        self.assertIn("still running after 4 s", done.stderr)
        self.assertEqual([is_alive(pid) for pid in self.pids()], [False] * 8)

    def test_nor_does_a_signal(self):
        command = WDSMOCK, "explore", "--", sys.executable, "-c", self.PROGRAM
        with subprocess.Popen(
            command, cwd=self.folder, env=self.env, stderr=subprocess.PIPE
        ) as explore:
            wait_until(lambda: len(self.pids()) == 8)
            explore.send_signal(signal.SIGINT)
            self.assertEqual(explore.communicate(timeout=PATIENCE)[1], b"wdsmock: interrupted\n")
        self.assertEqual(explore.returncode, 1)
        self.assertEqual([is_alive(pid) for pid in self.pids()], [False] * 8)
        self.assertEqual(list(self.temporary.iterdir()), [])

    def test_but_a_process_that_is_not_the_commands_stays(self):
        script = 'sleep 600 >/dev/null 2>&1 & echo $! >pids; exec "$0" explore -- true'
        self.call(*shell(script, WDSMOCK), code=1)
        self.assertTrue(is_alive(*self.pids()))
        os.kill(int(*self.pids()), signal.SIGKILL)

    def test_a_run_does_not_outlive_its_end(self):
        script = f"""{CALL}; echo row
            for pid in $(cat pids); do grep -q '^State:.[RS]' /proc/$pid/status && exit 9; done
            timeout 600 sleep 600 & echo $! >>pids; sleep 0.1"""
        report = self.explore(shell(script), *only("429"), "--jobs", "1").stdout
        self.assertEqual(self.verdicts(report), {"ok"})

"""Runs the manual. Each page gets a fresh server and folder, and its blocks run in order.

A `json` or `jsonl` block must be valid fixtures, as must one with a file name, where it is saved.
In a `console` block each `$` line is run and must print what follows it, where `...` is any text.
A command goes on after a backslash or a comma. `wdsmock serve ... &` replaces the page's server.
"""

import os
import re
import shlex
import subprocess
import sys

from harness import BUILD, PATIENCE, ROOT, Case

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
VARIABLES = {
    "PATH": f"{BUILD}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}",
    "POLLER_DEADLINE_SEC": "12",  # the example poller waits this long for a task that never ends
}
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*[\\,]\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)


def without_spacing(text):
    return "".join(text.split())


class Manual(Case):
    def run_command(self, command, expected):
        if started := re.fullmatch(r"wdsmock serve (.*) &", command):
            self.server.stop()
            self.server = self.serve(*shlex.split(started[1]), cwd=self.folder)
            return
        address = f"localhost:{self.server.port}"
        done = subprocess.run(
            [
                "bash",
                "-c",
                command.replace("localhost:2807", address).replace("curl ", "curl -sS "),
            ],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=self.folder,
            env=os.environ | VARIABLES,
            timeout=PATIENCE,
        )
        pattern = ".*".join(map(re.escape, without_spacing(expected).split("...")))
        printed = without_spacing(done.stdout.replace(address, "localhost:2807"))
        self.assertTrue(re.fullmatch(pattern, printed), f"$ {command}\n{done.stdout}")

    def run_page(self, page):
        self.setUp()
        (self.folder / "build").symlink_to(BUILD)
        (self.folder / "docs").symlink_to(ROOT / "docs")
        self.server = self.serve()
        commands = 0
        for language, name, text in BLOCK.findall(page.read_text()):
            if language in ("json", "jsonl") or name:
                self.mock("validate", self.write(name or f"example.{language}", text))
            for command, expected in COMMAND.findall(text) if language == "console" else []:
                self.run_command(command, expected)
                commands += 1
        return commands

    def test_the_readmes_examples_do_what_they_say(self):
        self.assertGreater(self.run_page(PAGES[0]), 0)

    def test_the_other_examples_do_what_they_say(self):
        commands = 0
        for page in PAGES[1:]:
            with self.subTest(page=page.name):
                commands += self.run_page(page)
        self.assertGreater(commands, 10)

    def test_the_image_is_published_on_loopback_only(self):
        files = [*PAGES, *(ROOT / "docs/examples").rglob("*.y*ml")]
        published = [
            found for file in files for found in re.findall(r"[\d.:]*2807:2807", file.read_text())
        ]
        self.assertEqual(set(published), {"127.0.0.1:2807:2807"})

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                path = page.parent / target if target else page
                self.assertTrue(path.exists(), f"{page.name}: {target}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
                    slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                    self.assertIn(anchor, slugs, f"{page.name}: {target}")

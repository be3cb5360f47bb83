"""Runs a page of the manual, with a fresh server and folder. Its blocks run in order.

A block with a file name is saved under that name. JSON, and YAML with a name, must be valid
fixtures. In a `console` block each `$` line is run and must print what follows it, where `...` is
any text. A command goes on after a backslash or a comma. `wdsmock serve ... &` replaces the server.
"""

import os
import re
import shlex
import subprocess
import sys

from harness import BUILD, PATIENCE, ROOT, Case

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
VARIABLES = {
    "PATH": f"{BUILD}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}",
    "POLLER_DEADLINE_SEC": "12",  # the example poller waits this long for a task that never ends
}
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*[\\,]\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)


def without_spacing(text):
    return "".join(text.split())


class ManualCase(Case):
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

    def run_page(self, page, subfolder=""):
        (self.folder / "build").symlink_to(BUILD)
        (self.folder / "docs").symlink_to(ROOT / "docs")
        self.folder /= subfolder
        self.folder.mkdir(exist_ok=True)
        self.server = self.serve()
        for language, name, text in BLOCK.findall(page.read_text()):
            path = self.write(name or "example", text)
            if language in ("json", "jsonl") or (language == "yaml" and name):
                self.mock("validate", path)
            for command, expected in COMMAND.findall(text) if language == "console" else []:
                self.run_command(command, expected)

"""What the two programs say about themselves."""

import re

from harness import ROOT, WDSCLIENT, WDSMOCK, Case

COMMANDS = {
    WDSMOCK: [
        "serve",
        "health",
        "validate",
        "seed",
        "export",
        "run",
        "explore",
        "check-client",
        "check-poller",
    ],
    WDSCLIENT: ["ready", "status", "start", "fetch", "crawl", "scrape", "record", "check-server"],
}


class Help(Case):
    def test_help_lists_every_command_with_a_description(self):
        for program, commands in COMMANDS.items():
            for spelling in ("--help", "-h", "help"):
                with self.subTest(program=program.name, spelling=spelling):
                    done = self.call(program, spelling)
                    self.assertIn(f"Usage: {program.name} COMMAND", done.stdout)
                    self.assertEqual(re.findall(r"(?m)^  (\S+) +\S", done.stdout), commands)
                    self.assertEqual(done.stderr, "")

    def test_every_command_has_its_own_help(self):
        for program, commands in COMMANDS.items():
            for command in commands:
                usage = f"Usage: {program.name} {command} [FLAG]..."
                self.assertIn(usage, self.call(program, command, "--help").stdout)

    def test_version_is_the_name_and_the_number(self):
        version = re.search(r"(?m)^VERSION := (\S+)", (ROOT / "Makefile").read_text())[1]
        for program in COMMANDS:
            self.assertEqual(self.call(program, "--version").stdout, f"{program.name} {version}\n")

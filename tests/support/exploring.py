"""What the tests of explore share: programs with a bug planted, and reading a report."""

import os
import re
import sys

from harness import ROOT, Case

FAULTS = "503 429 reset lost-reply cut cut-late hang 500".split()
FAULTS += "slow never-ends page-503 no-response blank deleted page-404 robots".split()
RUNNERS = {".py": [sys.executable, "-S"], ".sh": ["bash"], ".mjs": ["node"]}


def only(*faults):
    return [word for fault in FAULTS if fault not in faults for word in ("--skip", fault)]


def mirror_of_shop(folder, products, priced=lambda number: True):
    """A shop with the built-in one's host and markup: two categories, and five products a list."""
    host = folder / "shop.wdsmock.test"
    host.mkdir(parents=True)
    nav = "<nav class=categories><a href=list-0>A</a><a href=list-1>B</a></nav>"
    (host / "index.html").write_text(nav)
    for page, first in enumerate(range(0, products, 5)):
        items = "".join(f"<li class=product><a href=p{n}>p</a>" for n in range(first, first + 5))
        later = f"<a rel=next href=list-{page + 2}>On</a>" if first + 10 < products else ""
        (host / f"list-{page}.html").write_text(f"<ul>{items}</ul>{later}")
    for number in range(products):
        kind = "price" if priced(number) else "cost"
        (host / f"p{number}.html").write_text(f"<h1>P{number}</h1><p class={kind}>{number}.50</p>")
    return "--no-builtins", "--site", folder


class ExploreCase(Case):
    def setUp(self):
        super().setUp()
        self.temporary = self.folder / "tmp"
        self.temporary.mkdir()
        self.env = os.environ | {"TMPDIR": str(self.temporary)}

    def program(self, name, *edits):
        """The command for a copy of the program, with each (old, new) replaced."""
        source = ROOT / ("docs/examples" if name == "crawler.py" else "tests/programs") / name
        text = source.read_text()
        for old, new in edits:
            self.assertIn(old, text)
            text = text.replace(old, new)
        return *RUNNERS[source.suffix], self.write(name, text)

    def explore(self, command, *flags, code=0):
        done = self.mock("explore", *flags, "--", *command, code=code, env=self.env)
        self.assertEqual(list(self.temporary.iterdir()), [])
        return done

    def verdicts(self, report):
        """Those in the tables."""
        tables = re.findall(r"Faults on (?:calls|pages):\n.*?\n(.*?)\n\n", report, re.S)
        words = "ok|stopped|reported|LOST|WRONG|ABANDONED|HUNG|FINDING|-"
        return set(re.findall(rf"(?<!\S)({words})  ", "\n".join(tables)))

    def repeats(self, report):
        return re.findall(r"^  Repeat: +(.*)$", report, re.M)

"""Chromium gives the results that tests/cases expects of wdsmock's selectors."""

import re
import unittest

from browser import Chromium
from harness import ROOT
from test_selectors import OPEN, SELECT


def expanded(text):
    """As tests/support/cases.h describes."""
    text = re.sub(r"\$\((\d+)\*(.*?)\)", lambda found: found[2] * int(found[1]), text)
    return re.sub(r"\$\((\w+)\)", lambda found: bytes.fromhex(found[1]).decode(), text)


class SelectorCases(unittest.TestCase):
    def setUp(self):
        self.browser = Chromium()
        self.addCleanup(self.browser.close)
        self.browser.open("about:blank")

    def check_section(self, attribute, page, lines):
        self.browser.evaluate(OPEN, page, "application/xml" if "<?xml" in page else "text/html")
        cases = re.findall(r"^((?:css|xpath):.*) => (?!400 at |422: )(.*)", lines, re.M)
        for selector, expected in cases:
            with self.subTest(page=page, selector=selector):
                [values] = self.browser.evaluate(SELECT, [[expanded(selector), attribute or None]])
                self.assertEqual("|".join(values) if values else "(none)", expanded(expected))
        return len(cases)

    def test_each_case(self):
        section = re.compile(r"^\[select(?: (\S+))?\] (.*) \| \$\(\)\n((?:(?!\[).*\n)*)", re.M)
        for name in "css", "xpath", "html_and_xml":
            sections = section.findall((ROOT / f"tests/cases/{name}.txt").read_text())
            counts = [self.check_section(a, expanded(page), lines) for a, page, lines in sections]
            self.assertGreater(sum(counts), 50)

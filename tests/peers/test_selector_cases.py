"""Chromium gives the results that tests/data/selectors expects of wdsmock."""

import unittest

from browser import Chromium
from harness import DATA
from test_selectors import OPEN, SELECT

CONTROL_PICTURES = {0x2400 + code: code for code in range(32)}


class SelectorCases(unittest.TestCase):
    def setUp(self):
        self.browser = Chromium()
        self.addCleanup(self.browser.close)
        self.browser.open("about:blank")

    def check(self, line, attribute):
        selector, expected = line.split(" => ", 1)
        if selector.startswith(("css:", "xpath:")) and not expected.startswith(("400 ", "422: ")):
            with self.subTest(line):
                [values] = self.browser.evaluate(SELECT, [[selector, attribute]])
                self.assertEqual("|".join(values) if values else "(none)", expected)

    def test_each_case(self):
        for name in "css", "xpath", "pages":
            text = (DATA / f"selectors/{name}.txt").read_text().replace("\n  ", "")
            for written in text.splitlines():
                line = written.translate(CONTROL_PICTURES)
                key, _, value = line.partition(": ")
                if key == "page":
                    media_type = "application/xml" if "<?xml" in value else "text/html"
                    self.browser.evaluate(OPEN, value, media_type)
                    attribute, differs = None, False
                elif key == "attribute":
                    attribute = value
                elif key == "differs":
                    differs = True
                elif " => " in line and not differs:
                    self.check(line, attribute)

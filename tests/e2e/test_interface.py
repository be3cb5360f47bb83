"""What the libraries export and link, and that the manuals keep up with the programs."""

import re
import unittest

from harness import BUILD, DATA, ROOT, SANITIZED, Case


class Interface(Case):
    @unittest.skipIf(SANITIZED, "a sanitizer adds names of its own")
    def test_each_library_exports_its_list_and_nothing_else(self):
        for name in "wdsmock", "wdsclient":
            expected = (DATA / f"exports/{name}.txt").read_text().split()
            for table, suffix in ("-D", "so"), ("-g", "a"):
                listing = self.call(
                    "nm", table, "--defined-only", BUILD / f"lib{name}.{suffix}"
                ).stdout
                self.assertEqual(sorted(re.findall(r"^\w+ \w (\S+)", listing, re.M)), expected)

    def test_the_server_does_not_link_libcurl(self):
        for name in "wdsmock", "libwdsmock.so":
            self.assertNotIn("curl", self.call("ldd", BUILD / name).stdout)

    def test_the_man_pages_and_the_manual_have_every_command_and_flag(self):
        manual = "".join(page.read_text() for page in ROOT.glob("docs/**/*.md"))
        for name in "wdsmock", "wdsclient":
            page = (ROOT / f"docs/man/{name}.1").read_text().replace("\\-", "-")
            for command in re.findall(r"^  (\S+)", self.call(BUILD / name, "--help").stdout, re.M):
                flags = re.findall(
                    r"^  (--\S+)", self.call(BUILD / name, command, "--help").stdout, re.M
                )
                for text in page, manual:
                    self.assert_has(text, command, *flags)

"""Right programs pass explore with all of its faults, and a saved fault works under pytest."""

import shutil
import sys

from exploring import ExploreCase, only
from harness import BUILD, ROOT

REGRESSION_TEST = """
import os, subprocess, sys
from pathlib import Path
import pytest

@pytest.mark.parametrize("fault", list(Path("faults").iterdir()))
def test_it_stops(wds, fault):
    wds.seed(fault)
    assert subprocess.call([sys.executable, "crawler.py"], env=os.environ | {"WDS_URL": wds.url})
"""


class RightPrograms(ExploreCase):
    def assert_passes(self, name, *arguments, verdicts):
        report = self.explore((*self.program(name), *arguments)).stdout
        self.assertEqual(self.verdicts(report), {"ok", "stopped", *verdicts}, report)

    def test_python_with_threads(self):
        self.assert_passes("threads.py", "{out}", verdicts=["reported"])

    def test_node(self):
        self.assert_passes("promises.mjs", verdicts=["reported"])

    def test_shell(self):
        self.assert_passes("pipeline.sh", "{out}/rows", verdicts=[])

    def test_xml(self):
        for api in "v1", "v3":
            self.assert_passes("vendor_style.py", api, verdicts=[])


class SavedFaults(ExploreCase):
    def test_they_fail_the_bug_and_pass_the_mended_program(self):
        careless = self.program("crawler.py", ("raise TimeoutError(", "return [] # "))
        for fault in "500", "never-ends":
            self.explore(careless, *only(fault), "--save", "faults", code=1)
        shutil.copy(ROOT / "docs/examples/conftest.py", self.folder)
        self.write("test_faults.py", REGRESSION_TEST)
        env = self.env | {"PATH": f"{BUILD}:{self.env['PATH']}"}
        self.assertIn("2 failed", self.call(sys.executable, "-m", "pytest", env=env, code=1).stdout)
        self.program("crawler.py")
        self.assertIn("2 passed", self.call(sys.executable, "-m", "pytest", env=env).stdout)

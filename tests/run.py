"""Runs cmocka programs and Python suites, and ends with `N passed, N failed`."""

import argparse
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("BUILD", "build")).resolve()
CMOCKA_VARIABLES = {
    "CMOCKA_MESSAGE_OUTPUT": "TAP",
    "TEST_LOCALES": str(BUILD / "locales"),
    # malloc counts as in use both its cached blocks and the arenas that it adds for threads.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1",
}
CMOCKA_TEST_NAME = re.compile(r"\b(?:cmocka_unit_test\w*|[A-Z]+_TEST)\(\s*(\w+)")


def cmocka_filters(source, words):
    """The filter for each run of a program. cmocka takes only one, so each name gets a run."""
    path = str(source.relative_to(TESTS.parent))
    if not words or any(word in path for word in words):
        return ["*"]
    names = CMOCKA_TEST_NAME.findall(source.read_text())
    return [name for name in names if any(word in name for word in words)]


def run_cmocka(source, test_filter):
    program = BUILD / "tests" / source.parent.name / source.stem
    done = subprocess.run(
        [program],
        env=os.environ | CMOCKA_VARIABLES | {"TEST_FILTER": test_filter},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=900,
    )
    lines = [line for line in done.stdout.splitlines() if " # SKIP " not in line]
    passed = sum(line.startswith("ok ") for line in lines)
    failed = sum(line.startswith("not ok ") for line in lines) or int(
        done.returncode != 0 or passed == 0
    )
    label = str(program.relative_to(BUILD))
    if test_filter != "*":
        label += f" {test_filter}"
    print(done.stdout if failed else f"{label}: {passed} ok", flush=True)
    return passed, failed


def run_python(folders, words):
    sys.path.insert(0, str(TESTS / "support"))
    suite = unittest.TestSuite()
    for folder in folders:
        loader = unittest.TestLoader()
        loader.testNamePatterns = [f"*{word}*" for word in words] or None
        suite.addTest(loader.discover(TESTS / folder))
    result = unittest.TextTestRunner(sys.stdout).run(suite)
    bad = {getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors}
    return max(result.testsRun - len(bad) - len(result.skipped), 0), len(bad)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", required=True, help="a folder of tests/")
    parser.add_argument("words", nargs="*", help="run only tests with one in their name or file")
    arguments = parser.parse_args()
    folders = arguments.suite
    os.chdir(TESTS.parent)

    counts = [
        run_cmocka(source, test_filter)
        for folder in folders
        for source in sorted((TESTS / folder).glob("test_*.c"))
        for test_filter in cmocka_filters(source, arguments.words)
    ]
    counts.append(run_python(folders, arguments.words))
    passed, failed = map(sum, zip(*counts, strict=True))
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())

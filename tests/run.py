"""Runs cmocka programs and Python suites, and ends with `N passed, N failed`."""

import argparse
import os
import subprocess
import sys
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("BUILD", "build")).resolve()
CMOCKA_VARIABLES = {
    "CMOCKA_MESSAGE_OUTPUT": "TAP",
    "TEST_LOCALES": str(BUILD / "locales"),
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",  # malloc counts cached blocks as in use
}


def run_cmocka(source):
    program = BUILD / "tests" / source.parent.name / source.stem
    done = subprocess.run(
        [program],
        env=os.environ | CMOCKA_VARIABLES,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=900,
    )
    lines = done.stdout.splitlines()
    passed = sum(line.startswith("ok ") for line in lines)
    failed = sum(line.startswith("not ok ") for line in lines) or int(
        done.returncode != 0 or passed == 0
    )
    print(done.stdout if failed else f"{program.relative_to(BUILD)}: {passed} ok", flush=True)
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
    parser.add_argument("words", nargs="*", help="run only tests whose name has one of these")
    arguments = parser.parse_args()
    folders = arguments.suite
    os.chdir(TESTS.parent)

    counts = [
        run_cmocka(source)
        for folder in folders
        for source in sorted((TESTS / folder).glob("test_*.c"))
        if not arguments.words or any(word in str(source) for word in arguments.words)
    ]
    counts.append(run_python(folders, arguments.words))
    passed, failed = map(sum, zip(*counts, strict=True))
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())

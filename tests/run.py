"""Runs cmocka programs and Python tests side by side, and ends with `N passed, N failed`."""

import argparse
import collections
import io
import json
import multiprocessing
import os
import re
import subprocess
import sys
import time
import unittest
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

TESTS = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("BUILD", "build")).resolve()
# The seconds that each job took in the last whole run. The longest jobs start first.
DURATIONS = BUILD / "test-durations.json"
CMOCKA_VARIABLES = {
    "CMOCKA_MESSAGE_OUTPUT": "TAP",
    "TEST_LOCALES": str(BUILD / "locales"),
    # malloc counts as in use both its cached blocks and the arenas that it adds for threads.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1",
}
CMOCKA_TEST_NAME = re.compile(r"\b(?:cmocka_unit_test\w*|[A-Z]+_TEST)\(\s*(\w+)")
LONG_PROGRAMS = {"test_no_memory"}  # each of their tests is a job

# Workers inherit the jobs by fork, since not every test can be pickled. A job's `run` gives the
# numbers of tests that passed and failed, and its output. Jobs with one `label` share a total.
jobs = []


class CmockaJob:
    def __init__(self, program, test_filter="*"):
        self.program, self.test_filter = program, test_filter
        self.name = self.label = f"{program} {test_filter}".removesuffix(" *")

    def run(self):
        done = subprocess.run(
            [BUILD / self.program],
            env=os.environ | CMOCKA_VARIABLES | {"TEST_FILTER": self.test_filter},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=900,
        )
        lines = [line for line in done.stdout.splitlines() if " # SKIP " not in line]
        passed = sum(line.startswith("ok ") for line in lines)
        failed = sum(line.startswith("not ok ") for line in lines)
        return passed, failed or int(done.returncode != 0 or passed == 0), done.stdout


class PythonJob:
    def __init__(self, folder, name, tests):
        self.name, self.tests = name, tests
        self.label = f"tests/{folder}/{name.split('.')[0]}"

    def run(self):
        output = io.StringIO()
        result = unittest.TextTestRunner(output, verbosity=0).run(unittest.TestSuite(self.tests))
        bad = {getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors}
        return max(result.testsRun - len(bad) - len(result.skipped), 0), len(bad), output.getvalue()


def cmocka_jobs(folder, words):
    """A job for each program. cmocka takes only one filter, so each picked name gets a job."""
    for source in sorted((TESTS / folder).glob("test_*.c")):
        program = f"tests/{folder}/{source.stem}"
        is_picked = not words or any(word in f"{program}.c" for word in words)
        if is_picked and source.stem not in LONG_PROGRAMS:
            yield CmockaJob(program)
            continue
        for name in CMOCKA_TEST_NAME.findall(source.read_text()):
            if is_picked or any(word in name for word in words):
                yield CmockaJob(program, name)


def flattened(suite):
    for member in suite:
        yield from flattened(member) if isinstance(member, unittest.TestSuite) else [member]


def python_jobs(folder, words):
    """A job for each test, except that the tests of a class with a setUpClass stay together."""
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in words] or None
    groups = collections.defaultdict(list)
    for test in flattened(loader.discover(TESTS / folder)):
        shares_setup = test.setUpClass.__func__ is not unittest.TestCase.setUpClass.__func__
        groups[test.id().rsplit(".", 1)[0] if shares_setup else test.id()].append(test)
    return [PythonJob(folder, name, tests) for name, tests in groups.items()]


def run_job(index):
    start = time.monotonic()
    return *jobs[index].run(), round(time.monotonic() - start, 2)


def run_jobs(workers):
    """Gives each job as it ends, with its result and its seconds."""
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
        futures = {pool.submit(run_job, index): job for index, job in enumerate(jobs)}
        try:
            for future in as_completed(futures):
                yield futures[future], *future.result()
        finally:
            pool.shutdown(cancel_futures=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", required=True, help="a folder of tests/")
    # Many tests wait more than they compute.
    parser.add_argument("--workers", type=int, default=3 * len(os.sched_getaffinity(0)))
    parser.add_argument("words", nargs="*", help="run only tests with one in their name or file")
    arguments = parser.parse_args()
    os.chdir(TESTS.parent)
    sys.path.insert(0, str(TESTS / "support"))

    for folder in arguments.suite:
        jobs.extend([*cmocka_jobs(folder, arguments.words), *python_jobs(folder, arguments.words)])
    durations = json.loads(DURATIONS.read_text()) if DURATIONS.exists() else {}
    jobs.sort(key=lambda job: -durations.get(job.name, float("inf")))

    remaining = collections.Counter(job.label for job in jobs)
    passed, failed, failures = collections.Counter(), collections.Counter(), []
    for job, good, bad, output, seconds in run_jobs(arguments.workers):
        durations[job.name] = seconds
        passed[job.label] += good
        failed[job.label] += bad
        remaining[job.label] -= 1
        if bad:
            failures.append(job.name)
            print(f"\n{job.name} FAILED\n{output}", flush=True)
        if not remaining[job.label] and not failed[job.label]:
            print(f"{job.label}: {passed[job.label]} ok", flush=True)

    if BUILD.exists() and not arguments.words:
        DURATIONS.write_text(json.dumps(durations, indent=0))
    for name in sorted(failures):
        print(f"FAILED: {name}")
    print(f"{passed.total()} passed, {failed.total()} failed")
    return 1 if failures or not passed.total() else 0


if __name__ == "__main__":
    sys.exit(main())

"""How tests/run.py picks cmocka tests by the words of ONLY."""

import os
import sys

from harness import BUILD, ROOT, Case

PROGRAM = "tests/contract/test_retries"


class Runner(Case):
    def pick(self, *words, code=0):
        command = [sys.executable, ROOT / "tests/run.py", "--suite", "contract", *words]
        done = self.call(*command, code=code, env=os.environ | {"BUILD": str(BUILD)})
        return done.stdout.splitlines()

    def test_a_word_of_a_name_runs_only_that_test(self):
        lines = self.pick("other_code_ends")
        self.assertEqual(lines[0], f"{PROGRAM} any_other_code_ends_the_wait: 1 ok")
        self.assertEqual(lines[-1], "1 passed, 0 failed")

    def test_several_words_run_each_test_once(self):
        lines = self.pick("other_code_ends", "any_other_code", "a_temporary_error")
        self.assertEqual(lines[-1], "2 passed, 0 failed")

    def test_a_word_of_a_path_runs_the_whole_program(self):
        lines = self.pick("test_retries", "other_code_ends")
        self.assertEqual(lines[0], f"{PROGRAM}: 3 ok")
        self.assertEqual(lines[-1], "3 passed, 0 failed")

    def test_the_path_above_the_project_picks_nothing(self):
        self.assertEqual(self.pick(f"{ROOT}/", code=1)[-1], "0 passed, 0 failed")

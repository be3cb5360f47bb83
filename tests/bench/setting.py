"""What every measure shares: the builds under test, their input files, and the printed table."""

import atexit
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import DATA, WDSMOCK

PROGRAMS = [WDSMOCK, *filter(None, [os.environ.get("BASELINE")])]
STATUS = json.loads((DATA / "wire/benchmark-status.json").read_text())
FOLDER = Path(tempfile.mkdtemp(prefix="wdsmock-"))
atexit.register(shutil.rmtree, FOLDER)


def show(measure, figures):
    """Takes a figure for each program."""
    print(f"| {measure} | {' | '.join(figures)} |", flush=True)


def in_rounds(count, measure):
    """Measures the programs in turn, and gives a list of results for each."""
    rounds = [[measure(program) for program in PROGRAMS] for _ in range(count)]
    return list(zip(*rounds, strict=True))


def tasks_file(count, task=STATUS, name="tasks"):
    path = FOLDER / f"{name}-{count}.jsonl"
    if not path.exists():
        rest = json.dumps(task, separators=(",", ":"))[1:]
        with path.open("w") as file:
            file.writelines(f'{{"Id":"t{n + 1}",{rest}\n' for n in range(count))
    return path


def database(program, count):
    path = FOLDER / f"tasks-{count}-{PROGRAMS.index(program)}.db"
    if not path.exists():
        command = [program, "seed", "--db", path, tasks_file(count)]
        subprocess.run(command, check=True, capture_output=True)
    return path


def new_database():
    for path in FOLDER.glob("new.db*"):
        path.unlink()
    return FOLDER / "new.db"

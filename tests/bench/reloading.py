"""How soon an edit shows, and what a reload costs other tenants."""

import json
import time

from contenders import wdsmock
from harness import WDSMOCK, status_path, tasks_as_lines
from long_work import beside_others
from setting import FOLDER, STATUS, show

SMALL = {"State": "Handled", "Attempts": [200]}


def seconds_to_show(server, path, state):
    started = time.perf_counter()
    path.write_text(json.dumps({"State": state}))
    while state not in server.ask("GET", status_path(path.stem)):
        time.sleep(0.002)
    return time.perf_counter() - started


def measure_watching():
    edited, others = FOLDER / "edited.json", FOLDER / "others.jsonl"
    for count, task, name in (1000, STATUS, "2 kB"), (100_000, SMALL, "one line"):
        edited.write_text('{"State": "Created"}')
        others.write_text(tasks_as_lines(count, task))
        with wdsmock(WDSMOCK, "--watch", "--fixtures", others, "--fixtures", edited) as server:
            seconds = [seconds_to_show(server, edited, s) for s in ["Handled", "Deleted"] * 5]
        show(f"An edit beside {count:,} tasks of {name}", [f"at most {max(seconds):.2f} s"])


def measure_reloading():
    path = FOLDER / "reloaded.jsonl"
    path.write_text(tasks_as_lines(100_000, STATUS))
    with wdsmock(WDSMOCK, "--fixtures", path) as server:
        path.write_text(tasks_as_lines(100_000, STATUS | {"Description": "edited"}))
        for changed in "all", "none":
            figures = beside_others(server, "POST", "/_mock/reload")
            show(f"A reload of 100,000 tasks, {changed} changed", [figures])

"""How soon an edit shows, and what loading and reloading cost."""

import json
import time

from contenders import wdsmock
from crawling import site
from harness import WDSMOCK, status_path, tasks_as_lines
from long_work import beside_others
from setting import FOLDER, PROGRAMS, STATUS, show, tasks_file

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


def measure_loading():
    def figures(program, flags):
        with wdsmock(program, *flags) as server:
            first = server.seconds_to_first_reply
            room = f"{server.megabytes():.0f} MB resident, "
            room += f"{server.temporary_megabytes():.0f} MB in a temporary file"
            again = server.time("POST", "/_mock/reload")
        return f"{first:.2f} s; {room}; an unchanged reload {again / first:.3f} × that"

    for name, flags in (
        ("sqlite3-doc", ["--site", site(1)]),
        ("ten times sqlite3-doc", ["--site", site(10)]),
        ("100,000 tasks", ["--fixtures", tasks_file(100_000)]),
    ):
        time.sleep(0.1)  # a file that has only just been written is always read again
        show(f"Loading {name}", [figures(program, flags) for program in PROGRAMS])


def measure_room():
    host = FOLDER / "changing/a.test"
    host.mkdir(parents=True)

    def rooms(program):
        with wdsmock(program, "--site", host.parent) as server:
            for version in range(31):
                for n in range(50):
                    (host / f"{n}.html").write_text(str(version).ljust(100_000))
                server.time("POST", "/_mock/reload")
                if version in (3, 30):
                    yield f"{server.megabytes() + server.temporary_megabytes():.1f} MB"

    name = "Memory and temporary files after 3 and 30 reloads of a changed 5 MB site"
    show(name, [" and ".join(rooms(program)) for program in PROGRAMS])

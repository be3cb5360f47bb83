"""Starting, memory, seeding a file, and what a reset costs."""

import json
import os
import subprocess
import time
from statistics import median

from contenders import nginx, on_server_core, wdsmock
from harness import BUILD, status_path
from setting import FOLDER, PROGRAMS, STATUS, database, in_rounds, new_database, show, tasks_file


def medians(rounds):
    return map(median, zip(*rounds, strict=True))


def measure_start():
    def start(program):
        with wdsmock(program) as ours, nginx(FOLDER, "ok", "text/plain") as theirs:
            seconds = theirs.seconds_to_first_reply
            return ours.seconds_to_first_reply / seconds, seconds * 1000

    results = map(medians, in_rounds(51, start))
    show("Exec to first reply", [f"{ratio:.2f} × nginx's {ms:.1f} ms" for ratio, ms in results])


def measure_memory():
    def megabytes(program):
        with wdsmock(program) as server:
            yield server.megabytes()
        with wdsmock(program, "--fixtures", tasks_file(1000)) as server:
            polls = 0
            for goal in 1_000_000, 10_000_000:
                while polls < goal:
                    polls += server.load().replies
                yield server.megabytes()
            for size in range(100_000, 0, -5):
                server.ask("POST", "/api/v1/jobs/start", b" " * size)
            yield server.megabytes()

    moments = ["idle", "after 1,000,000 polls of 1,000 tasks", "after 10,000,000"]
    moments.append("after 20,000 more requests, with bodies of up to 100 kB")
    for moment, *sizes in zip(moments, *(list(megabytes(p)) for p in PROGRAMS), strict=True):
        show(f"Memory, {moment}", [f"{size:.1f} MB" for size in sizes])


def run_timed(command, **popen):
    started = time.perf_counter()
    process = on_server_core(command, stdout=subprocess.DEVNULL, **popen)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def measure_seeding():
    def seed(program):
        with tasks_file(100_000).open() as lines:
            bare, _ = run_timed([BUILD / "tests/bench/bare_parse"], stdin=lines)
        tenth, _ = run_timed([program, "seed", "--db", new_database(), tasks_file(10_000)])
        whole, megabytes = run_timed([program, "seed", "--db", new_database(), tasks_file(100_000)])
        return whole / bare, bare, megabytes, whole / tenth

    results = [list(medians(rounds)) for rounds in in_rounds(3, seed)]
    show(
        "Seeding 100,000 tasks into a file",
        [
            f"{ratio:.2f} × Jansson's bare {bare:.1f} s; {size:.0f} MB"
            for ratio, bare, size, _ in results
        ],
    )
    show("Seeding 100,000 against 10,000", [f"{growth:.1f} × the time" for *_, growth in results])


def measure_reset():
    def reset(server):
        server.ask("POST", "/t/a/_mock/tasks", json.dumps(STATUS))
        server.ask("GET", status_path("t1", "a"))
        return server.time("POST", "/t/a/_mock/reset")

    def compare(program):
        with (
            wdsmock(program, "--db", database(program, 1000)) as small,
            wdsmock(program, "--db", database(program, 100_000)) as large,
        ):
            return f"{median(reset(large) / reset(small) for _ in range(201)):.2f} × the time"

    show("Reset over 100,000 base tasks against 1,000", map(compare, PROGRAMS))

"""Measures wdsmock beside nginx and WireMock, in turn, and prints medians of their ratios."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from contenders import nginx, on_server_core, wdsmock, wiremock
from harness import BUILD, DATA, WDSMOCK, status_path

ROUNDS = 5
JSON, XML = "application/json", "application/xml"
STATUS = json.loads((DATA / "wire/benchmark-status.json").read_text())


def show(measure, figure):
    print(f"| {measure} | {figure} |", flush=True)


def tasks_file(count, task=STATUS, name="tasks"):
    path = folder / f"{name}-{count}.jsonl"
    if not path.exists():
        rest = json.dumps(task, separators=(",", ":"))[1:]
        with path.open("w") as file:
            file.writelines(f'{{"Id":"t{n + 1}",{rest}\n' for n in range(count))
    return path


def database(count):
    path = folder / f"tasks-{count}.db"
    if not path.exists():
        subprocess.run(
            [WDSMOCK, "seed", "--db", path, tasks_file(count)], check=True, capture_output=True
        )
    return path


def reply_of_ours(accept):
    with wdsmock("--fixtures", tasks_file(1)) as ours:
        return ours.ask("GET", status_path("t1"), accept=accept)


def against_nginx(measure, server, accept=JSON, warm_up=2, **load):
    body = reply_of_ours(accept)
    with server, nginx(folder, body, accept) as yardstick:
        assert yardstick.ask("GET", "/") == body
        server.load(accept=accept, **load | {"seconds": warm_up})
        pairs = [
            [each.load(accept=accept, **load) for each in (server, yardstick)]
            for _ in range(ROUNDS)
        ]
    rate = median(ours.rate / theirs.rate for ours, theirs in pairs)
    cpu = median(ours.cpu_per_reply / theirs.cpu_per_reply for ours, theirs in pairs)
    show(
        measure,
        f"{rate:.2f} × nginx's {median(theirs.rate for _, theirs in pairs):,.0f}/s; "
        f"CPU a reply {cpu:.2f} ×; "
        f"{sum(ours.errors for ours, _ in pairs):.0f} errors; "
        f"slowest {max(ours.slowest_ms for ours, _ in pairs):.0f} ms",
    )


def measure_statuses():
    for name, accept in ("JSON", JSON), ("XML", XML):
        against_nginx(
            f"1,000 tasks, {name}, in memory", wdsmock("--fixtures", tasks_file(1000)), accept
        )
        against_nginx(f"1,000 tasks, {name}, `--db`", wdsmock("--db", database(1000)), accept)


def measure_scripts():
    """Each step has the whole history, so that its reply is as long as nginx's."""
    steps = [
        STATUS | {"State": state, "Polls": 2} for state in ("Created", "InProgress", "Handled")
    ]
    server = wdsmock("--fixtures", tasks_file(1000, {"Steps": steps}, "scripts"))
    against_nginx("1,000 scripts, 100 tenants", server, tenants=100)


def measure_many():
    against_nginx(
        "100,000 tasks, JSON, in memory", wdsmock("--fixtures", tasks_file(100_000)), tasks=100_000
    )
    for name, accept in ("JSON", JSON), ("XML", XML):
        against_nginx(
            f"100,000 tasks, {name}, `--db`",
            wdsmock("--db", database(100_000)),
            accept,
            tasks=100_000,
        )


def measure_connections():
    for count in 128, 256, 2000:
        against_nginx(
            f"{count:,} connections", wdsmock("--fixtures", tasks_file(1000)), connections=count
        )


def measure_wiremock():
    server = wiremock(folder, reply_of_ours(JSON), JSON)
    seconds = server.seconds_to_first_reply
    against_nginx("WireMock, one static stub", server, warm_up=60)
    show("WireMock, exec to first reply", f"{seconds:.1f} s")


def measure_start():
    pairs = []
    for _ in range(51):
        with wdsmock() as ours, nginx(folder, "ok", JSON) as theirs:
            pairs.append((ours.seconds_to_first_reply, theirs.seconds_to_first_reply))
    ratio, seconds = median(a / b for a, b in pairs), median(b for _, b in pairs)
    show("Exec to first reply", f"{ratio:.2f} × nginx's {seconds * 1000:.1f} ms")


def measure_memory():
    with wdsmock() as server:
        show("Memory, idle", f"{server.megabytes():.1f} MB")
    with wdsmock("--fixtures", tasks_file(1000)) as server:
        polls = 0
        for goal in 1_000_000, 10_000_000:
            while polls < goal:
                polls += server.load().replies
            show(f"Memory after {goal:,} polls of 1,000 tasks", f"{server.megabytes():.1f} MB")


def run_timed(command, **popen):
    started = time.perf_counter()
    process = on_server_core(command, stdout=subprocess.DEVNULL, **popen)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def measure_seeding():
    def seed(count):
        (folder / "new.db").unlink(missing_ok=True)
        return run_timed([WDSMOCK, "seed", "--db", folder / "new.db", tasks_file(count)])

    rounds = []
    for _ in range(3):
        with tasks_file(100_000).open() as lines:
            bare, _ = run_timed([BUILD / "tests/bench/bare_parse"], stdin=lines)
        (tenth, _), (whole, megabytes) = seed(10_000), seed(100_000)
        rounds.append((whole / bare, bare, megabytes, whole / tenth))
    ratio, bare, megabytes, growth = map(median, zip(*rounds, strict=True))
    show(
        "Seeding 100,000 tasks into a file",
        f"{ratio:.2f} × Jansson's bare {bare:.1f} s; {megabytes:.0f} MB",
    )
    show("Seeding 100,000 against 10,000", f"{growth:.1f} × the time")


def measure_reset():
    def reset(server):
        server.ask("POST", "/t/a/_mock/tasks", json.dumps(STATUS))
        server.ask("GET", status_path("t1", "a"))
        started = time.perf_counter()
        server.ask("POST", "/t/a/_mock/reset")
        return time.perf_counter() - started

    with wdsmock("--db", database(1000)) as small, wdsmock("--db", database(100_000)) as large:
        ratio = median(reset(large) / reset(small) for _ in range(201))
    show("Reset over 100,000 base tasks against 1,000", f"{ratio:.2f} × the time")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for name, measure in list(globals().items()):
            if name.startswith("measure_") and name.removeprefix("measure_") in (
                sys.argv[1:] or name
            ):
                measure()

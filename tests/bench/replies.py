"""Replies a second, beside nginx."""

import contextlib
from statistics import median

from contenders import bare_http, nginx, wdsmock, wiremock
from harness import WDSMOCK, status_path
from setting import FOLDER, PROGRAMS, STATUS, database, show, tasks_file

ROUNDS = 15
JSON, XML = "application/json", "application/xml"


def reply_of_ours(accept):
    with wdsmock(WDSMOCK, "--fixtures", tasks_file(1)) as ours:
        return ours.ask("GET", status_path("t1"), accept=accept)


def private(path):
    return [wdsmock(program, "--fixtures", path) for program in PROGRAMS]


def with_db(count):
    return [wdsmock(program, "--db", database(program, count)) for program in PROGRAMS]


def cpu_ratio(loads, yardsticks):
    pairs = zip(loads, yardsticks, strict=True)
    return median(ours.cpu_per_reply / theirs.cpu_per_reply for ours, theirs in pairs)


def compare(loads, yardsticks):
    pairs = zip(loads, yardsticks, strict=True)
    rate = median(ours.rate / theirs.rate for ours, theirs in pairs)
    return (
        f"{rate:.2f} × nginx's {median(theirs.rate for theirs in yardsticks):,.0f}/s; "
        f"CPU a reply {cpu_ratio(loads, yardsticks):.2f} ×; "
        f"{sum(ours.errors for ours in loads):.0f} errors; "
        f"slowest {max(ours.slowest_ms for ours in loads):.0f} ms"
    )


def against_nginx(measure, servers, accept=JSON, warm_up=2, **load):
    body = reply_of_ours(accept)
    with contextlib.ExitStack() as running, nginx(FOLDER, body, accept) as yardstick:
        assert yardstick.ask("GET", "/") == body
        for server in servers:
            running.enter_context(server).load(accept=accept, **load | {"seconds": warm_up})
        rounds = [
            [each.load(accept=accept, **load) for each in (*servers, yardstick)]
            for _ in range(ROUNDS)
        ]
    *ours, theirs = zip(*rounds, strict=True)
    show(measure, [compare(loads, theirs) for loads in ours])


def measure_poll():
    """A poll's CPU, beside that of libmicrohttpd alone and of nginx."""
    body = reply_of_ours(JSON)
    servers = [*private(tasks_file(1000)), bare_http(body, JSON), nginx(FOLDER, body, JSON)]
    with contextlib.ExitStack() as running:
        for server in servers:
            assert running.enter_context(server).ask("GET", status_path("t1")) == body
            server.load()
        rounds = [[server.load() for server in servers] for _ in range(3 * ROUNDS)]
    *ours, bare, theirs = zip(*rounds, strict=True)
    for name, yardsticks in ("bare libmicrohttpd's", bare), ("nginx's", theirs):
        ratios = [f"{cpu_ratio(loads, yardsticks):.2f} × {name}" for loads in ours]
        show("A poll's CPU at 1,000 tasks", ratios)
    show("Bare libmicrohttpd's CPU", [f"{cpu_ratio(bare, theirs):.2f} × nginx's"])


def measure_statuses():
    for name, accept in ("JSON", JSON), ("XML", XML):
        against_nginx(f"1,000 tasks, {name}, private", private(tasks_file(1000)), accept)
        against_nginx(f"1,000 tasks, {name}, `--db`", with_db(1000), accept)


def measure_scripts():
    """Each step has the whole history, so that its reply is as long as nginx's."""
    steps = [
        STATUS | {"State": state, "Polls": 2} for state in ("Created", "InProgress", "Handled")
    ]
    servers = private(tasks_file(1000, {"Steps": steps}, "scripts"))
    against_nginx("1,000 scripts, 100 tenants", servers, tenants=100)


def measure_many():
    count = 100_000
    against_nginx("100,000 tasks, JSON, private", private(tasks_file(count)), tasks=count)
    for name, accept in ("JSON", JSON), ("XML", XML):
        against_nginx(f"100,000 tasks, {name}, `--db`", with_db(count), accept, tasks=count)


def measure_connections():
    for count in 128, 256, 2000:
        against_nginx(f"{count:,} connections", private(tasks_file(1000)), connections=count)


def measure_wiremock():
    server = wiremock(FOLDER, reply_of_ours(JSON), JSON)
    against_nginx("WireMock, one static stub", [server], warm_up=60)
    show("WireMock, exec to first reply", [f"{server.seconds_to_first_reply:.1f} s"])

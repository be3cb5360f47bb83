"""What one tenant's long work costs, and what it costs the others."""

import itertools
import json
import multiprocessing
import time
from statistics import median

from contenders import wdsmock
from harness import WDSMOCK, status_path, tasks_as_lines
from setting import PROGRAMS, STATUS, new_database, show

START = "/t/busy/api/v3/jobs/j/start"
SEED = "/t/busy/_mock/tasks"
STORES = {"private": lambda: [], "`--db`": lambda: ["--db", new_database()]}


def job(count):
    return json.dumps({"StartUrls": [f"https://shop.example/{n}/page" for n in range(count)]})


def har(size):
    headers = [{"name": f"X-Header-{n}", "value": "v" * 30} for n in range(10)]

    def entry(n):
        return {
            "startedDateTime": "2025-01-01T00:00:00Z",
            "time": 50,
            "request": {"method": "GET", "url": f"https://har.example/{n}", "headers": headers},
            "response": {"status": 200, "statusText": "OK", "headers": headers},
        }

    count = size // len(json.dumps(entry(10_000)))
    return json.dumps({"log": {"version": "1.2", "entries": list(map(entry, range(count)))}})


def keep_asking(server, request, pipe):
    """Asks every millisecond until the pipe says stop, and sends back the longest wait."""
    waits = []
    with server.connect() as connection:
        for n in itertools.count():
            started = time.perf_counter()
            connection.request(*request(n))
            reply = connection.getresponse()
            reply.read()
            waits.append(time.perf_counter() - started)
            assert reply.status == 200
            if n == 0:
                pipe.send("begun")
            if pipe.poll(0.001):
                return pipe.send(max(waits))


def poll_of_another(n):
    """The reply of an Http step is never cached, so every other poll reads the database."""
    return "GET", status_path(f"t{n % 1000}" if n % 2 else "uncached", "polling")


def change_of_another(n):
    return "PUT", f"/t/changing/_mock/tasks/t{n % 10}", '{"State": "Handled"}'


def beside_others(server, *request):
    """Each of the other tenants has a process, so that it does not wait for this one."""
    server.time("PUT", "/t/polling/_mock/tasks/uncached", '{"Http": 200, "Body": "x"}')
    forks, pipes = multiprocessing.get_context("fork"), []
    for other in poll_of_another, change_of_another:
        ours, theirs = forks.Pipe()
        forks.Process(target=keep_asking, args=(server, other, theirs)).start()
        theirs.close()
        ours.recv()
        pipes.append(ours)
    seconds = server.time(*request)
    for pipe in pipes:
        pipe.send("stop")
    poll_ms, change_ms = (pipe.recv() * 1000 for pipe in pipes)
    return f"{seconds * 1000:,.0f} ms; slowest poll {poll_ms:,.1f} ms, change {change_ms:,.1f} ms"


def measure_isolation():
    operations = {
        "A post of 60 MB": (
            SEED,
            tasks_as_lines(60 * 10**6 // len(json.dumps(STATUS)), STATUS).encode(),
        ),
        "A post of four tasks of 15 MB": (
            SEED,
            tasks_as_lines(4, {"State": "Handled", "Content": "x" * 15 * 10**6}).encode(),
        ),
        "A HAR file of 60 MB": (SEED, har(60 * 10**6).encode()),
        "A job of 10,000 URLs": (START, job(10_000).encode()),
    }
    small_task = {"Url": "https://shop.example/item", "State": "Handled", "Attempts": [200]}

    def figures(program, flags):
        with wdsmock(program, *flags) as server:
            server.time("POST", "/t/polling/_mock/tasks", tasks_as_lines(1000, STATUS))
            for path, body in operations.values():
                yield beside_others(server, "POST", path, body)
                server.time("POST", "/t/busy/_mock/reset")
            for part in "abcd":
                server.time("POST", SEED, tasks_as_lines(250_000, small_task, part))
            yield beside_others(server, "GET", SEED + "?q=item&state=Handled")
            yield beside_others(server, "POST", "/t/busy/_mock/reset")

    names = [*operations, "A search of 1,000,000 tasks", "A reset of 1,000,000 tasks"]
    for store, flags in STORES.items():
        columns = [list(figures(program, flags())) for program in PROGRAMS]
        for name, *row in zip(names, *columns, strict=True):
            show(f"{name}, {store}", row)


def start_job(flags, matches, urls):
    """The job's seconds, and the server's megabytes after it."""
    with wdsmock(WDSMOCK, *flags) as server:
        server.time("POST", SEED, json.dumps(matches))
        return server.time("POST", START, job(urls)), server.megabytes()


def measure_jobs():
    """There is no baseline here, since a build that copies each source needs 10 GB."""

    def match(glob, size=10):
        return {"Match": glob, "State": "Handled", "Attempts": [200], "Content": "x" * size}

    def ratios(larger, smaller):
        rounds = [(larger(), smaller()) for _ in range(9)]
        seconds, megabytes = (median(a[i] / b[i] for a, b in rounds) for i in (0, 1))
        return [f"{seconds:.2f} × the time, {megabytes:.2f} × the memory"]

    def with_a_match_each(count):
        return start_job([], [match(f"https://shop.example/{n}/*") for n in range(count)], count)

    for store, flags in STORES.items():
        show(
            f"A job of 10,000 URLs from a 1 MB Match against a tiny one, {store}",
            ratios(
                lambda flags=flags: start_job(flags(), match("*", 10**6), 10_000),
                lambda flags=flags: start_job(flags(), match("*"), 10_000),
            ),
        )
    show(
        "A job of 5,000 URLs with a Match each, against 500",
        ratios(lambda: with_a_match_each(5000), lambda: with_a_match_each(500)),
    )

"""The servers under measurement, each on one core, and wrk on another."""

import contextlib
import http.client
import itertools
import json
import os
import subprocess
import time
from collections import namedtuple
from pathlib import Path

from harness import BUILD, free_port, resident_megabytes, status_path, unlinked_megabytes

SERVER_CORE, *_, LOAD_CORE = sorted(os.sched_getaffinity(0))
Load = namedtuple("Load", "replies rate errors slowest_ms cpu_per_reply")
seeds = itertools.count()


def on_server_core(command, **popen):
    os.sched_setaffinity(0, {SERVER_CORE})
    try:
        return subprocess.Popen(command, **popen)
    finally:
        os.sched_setaffinity(0, {LOAD_CORE})


class Contender(contextlib.AbstractContextManager):
    def __init__(self, command_for_port):
        self.port = free_port()
        command = command_for_port(self.port)
        started = time.perf_counter()
        self.process = on_server_core(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while True:
            assert self.process.poll() is None, f"{command} ended"
            with contextlib.suppress(ConnectionError):
                self.ask("GET", status_path("t1"))
                break
            time.sleep(0.0001)
        self.seconds_to_first_reply = time.perf_counter() - started

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port))

    def ask(self, method, path, body=None, accept="*/*"):
        with self.connect() as connection:
            connection.request(method, path, body, {"Accept": accept})
            return connection.getresponse().read().decode()

    def time(self, method, path, body=None):
        """The seconds that a request takes. It must succeed."""
        started = time.perf_counter()
        with self.connect() as connection:
            connection.request(method, path, body)
            reply = connection.getresponse()
            text = reply.read()
        assert reply.status == 200, text
        return time.perf_counter() - started

    def megabytes(self):
        return resident_megabytes(self.process.pid)

    def temporary_megabytes(self):
        return unlinked_megabytes(self.process.pid)

    def cpu_seconds(self):
        """Of the threads that it has now, to the nanosecond."""
        files = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(file.read_text().split()[0]) for file in files) / 1e9

    def load(self, tasks=1000, tenants=1, accept="application/json", connections=64, seconds=1):
        script = Path(__file__).with_name("polls.lua")
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}", "-s", script]
        command += [
            f"http://127.0.0.1:{self.port}",
            "--",
            str(tasks),
            str(tenants),
            accept,
            str(next(seeds)),
        ]
        before = self.cpu_seconds()
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        replies, duration, errors, slowest = map(float, printed.splitlines()[-1].split())
        return Load(
            replies, replies / duration, errors, slowest, (self.cpu_seconds() - before) / replies
        )


def wdsmock(program, *flags):
    return Contender(lambda port: [program, "serve", "--port", str(port), *flags])


def bare_http(body, content_type):
    program = BUILD / "tests/bench/bare_http"
    return Contender(lambda port: [program, str(port), content_type, body])


def nginx(folder, body, content_type):
    """One process that returns `body` from its configuration, whose words hold 4,096 bytes."""
    pieces = [body[at : at + 4000] for at in range(0, len(body), 4000)]
    variables = "".join(f"geo $p{n} {{ default '{piece}'; }}" for n, piece in enumerate(pieces))
    text = body if len(pieces) == 1 else "".join(f"$p{n}" for n in range(len(pieces)))
    temporary = "".join(
        f"{kind}_temp_path tmp;" for kind in "client_body proxy fastcgi uwsgi scgi".split()
    )

    def command(port):
        (folder / "nginx.conf").write_text(
            f"""daemon off; master_process off; pid nginx.pid;
            events {{ worker_connections 10000; }}
            http {{ access_log off; keepalive_requests 1000000000; {temporary} {variables}
                    default_type {content_type};
                    server {{ listen 127.0.0.1:{port} backlog=4096; return 200 '{text}'; }} }}"""
        )
        return ["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]

    return Contender(command)


def wiremock(folder, body, content_type):
    (jar,) = (BUILD / "wiremock").rglob("wiremock-standalone*.jar")
    stub = {
        "request": {"urlPattern": ".*"},
        "response": {"body": body, "headers": {"Content-Type": content_type}},
    }
    (folder / "mappings").mkdir(exist_ok=True)
    (folder / "mappings/status.json").write_text(json.dumps(stub))
    flags = (
        "--bind-address 127.0.0.1 --no-request-journal --disable-request-logging --root-dir".split()
    )
    return Contender(lambda port: ["java", "-jar", jar, "--port", str(port), *flags, folder])

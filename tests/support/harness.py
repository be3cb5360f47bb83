"""What the Python suites share: running the two programs, and talking to a real server."""

import collections
import contextlib
import http.client
import json
import os
import re
import resource
import select
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from urllib.parse import quote, urlencode

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
BUILD = Path(os.environ.get("BUILD", ROOT / "build")).resolve()
WDSMOCK, WDSCLIENT = BUILD / "wdsmock", BUILD / "wdsclient"
SANITIZED = bool(os.environ.get("SANITIZE"))
PATIENCE = 120  # seconds; only a hang should ever reach it

FROM_SCRATCH = {"Restart": {"RestartMode": "FromScratch"}}
STATES = {
    "created": "Created",
    "in-progress": "InProgress",
    "handled": "Handled",
    "access-denied-for-robots": "AccessDeniedForRobots",
    "all-request-gates-exhausted": "AllRequestGatesExhausted",
    "deleted": "Deleted",
}

# A sanitizer's verdict must not look like our own "bad input".
for sanitizer in "ASAN", "UBSAN", "TSAN":
    os.environ[f"{sanitizer}_OPTIONS"] = "exitcode=99"
resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
os.environ["no_proxy"] = "127.0.0.1,localhost"
for variable in [name for name in os.environ if name.startswith("WDSMOCK_")]:
    del os.environ[variable]
# A make of our own must not inherit the options of the one that runs the tests.
CLEAN = {k: v for k, v in os.environ.items() if k in ("PATH", "HOME", "no_proxy")}


def status_path(task, tenant=None):
    return (f"/t/{tenant}" if tenant else "") + f"/api/v3/tasks/{quote(task, '')}/download-status"


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


def raw_request(method, path, body=""):
    body = as_bytes(body)
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def tasks_as_lines(count, task, prefix="t"):
    rest = json.dumps(task)[1:]
    return "".join(f'{{"Id": "{prefix}{n}", {rest}\n' for n in range(count))


def capped(megabytes=512, descriptors=None):
    """Options for Popen that limit the process's memory and stack."""

    def apply():
        if not SANITIZED:  # a sanitizer reserves terabytes
            resource.setrlimit(resource.RLIMIT_DATA, [megabytes * 2**20] * 2)
        if "thread" not in os.environ.get("SANITIZE", ""):  # its own data fills a small stack
            resource.setrlimit(resource.RLIMIT_STACK, [2**18] * 2)
        if descriptors:
            resource.setrlimit(resource.RLIMIT_NOFILE, [descriptors] * 2)

    return {"preexec_fn": apply}


def count_rows(db, rows):
    """`rows` is a table or view, with any WHERE clause."""
    with contextlib.closing(sqlite3.connect(db)) as connection:
        return connection.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]


def read_proc(path):
    """Empty if the process or thread has gone."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path("/proc", path).read_text()
    return ""


def resident_megabytes(pid):
    found = re.search(r"VmRSS:\s*(\d+)", read_proc(f"{pid}/status"))
    return int(found[1]) * 1024 / 1e6 if found else 0


def unlinked_megabytes(pid, folder=""):
    """In the open files that have lost their names in the folder."""
    blocks = 0
    for file in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # a connection has just closed
            if os.readlink(file).startswith(f"{folder}/") and not (about := file.stat()).st_nlink:
                blocks += about.st_blocks
    return blocks * 512 / 1e6


def children(pid):
    listings = [f"{pid}/task/{thread}/children" for thread in os.listdir(f"/proc/{pid}/task")]
    return [int(child) for listing in listings for child in read_proc(listing).split()]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result


@contextlib.contextmanager
def suspended(process):
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def capitalised(record):
    return {key[:1].upper() + key[1:]: value for key, value in record.items()}


class Reply:
    def __init__(self, response):
        self.code, self.headers, self.body = response.status, response.headers, response.read()

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def records(self):
        """A service route's JSON, with its keys spelled as in a fixture."""
        return json.loads(self.body, object_hook=capitalised)


class Server:
    """A `wdsmock serve` process on a free port."""

    def __init__(self, *flags, program=WDSMOCK, **popen):
        self.log_file = tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            [program, "serve", "--port", "0", *flags],
            stdout=subprocess.PIPE,
            stderr=self.log_file,
            text=True,
            **popen,
        )
        line = self.process.stdout.readline()
        assert line, self.log()
        self.url = line.split()[-1]
        self.port = int(self.url.rsplit(":", 1)[1])
        self.wds = f"wds://127.0.0.1:{self.port}"

    def log(self):
        return os.pread(self.log_file.fileno(), 1 << 24, 0).decode()

    def stop(self, kill=False):
        """Gives its log, unless it was stopped before."""
        if self.log_file.closed:
            return None
        self.process.kill() if kill else self.process.terminate()
        code, log = self.process.wait(PATIENCE), self.log()
        self.process.stdout.close()
        self.log_file.close()
        assert kill or code == 0, f"the server exited with {code}:\n{log}"
        return log

    def paused(self):
        """Whatever is sent meanwhile reaches the server all at once."""
        return suspended(self.process)

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE))

    def socket(self, send=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        connection.sendall(as_bytes(send))
        return connection

    def request(self, method, path, body=None, headers=None):
        with self.connect() as connection:
            connection.request(
                method, path, body if body is None else as_bytes(body), headers or {}
            )
            return Reply(connection.getresponse())

    def pipeline(self, requests):
        """Sends raw requests in batches on one connection, which is fast. Counts each code."""
        codes = collections.Counter()
        with self.socket() as connection, connection.makefile("rb") as replies:
            for start in range(0, len(requests), 100):
                batch = requests[start : start + 100]
                connection.sendall(b"".join(batch))
                for _ in batch:
                    codes[int(replies.readline().split()[1])] += 1
                    length = 0
                    while line := replies.readline().strip():
                        if line.startswith(b"Content-Length:"):
                            length = int(line.split()[1])
                    replies.read(length)
        return codes

    def replay(self, file, path=None):
        """Sends a saved request as the vendor's client does: any body waits for a 100."""
        head, body = file.read_bytes().split(b"\r\n\r\n", 1)
        if path:
            head = head.replace(head.split()[1], path.encode())
        with self.socket(head + b"\r\n\r\n") as connection:
            if body:
                assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
                connection.sendall(body)
            return read_reply(connection)

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def control(self, path, body=None, tenant=None, method=None):
        """Calls a control route that must succeed."""
        method = method or ("GET" if body is None else "POST")
        reply = self.request(method, (f"/t/{tenant}" if tenant else "") + "/_mock/" + path, body)
        assert reply.code < 300, reply.text
        return reply.json if reply.body else None

    def seed(self, *tasks, tenant=None):
        return self.control("tasks", list(tasks), tenant)["Ids"]

    def start(self, *urls, job="job", tenant="default"):
        return self.start_with({}, *urls, job=job, tenant=tenant)

    def start_anew(self, *urls, job="job", tenant="default"):
        return self.start_with(FROM_SCRATCH, *urls, job=job, tenant=tenant)

    def start_with(self, settings, *urls, job="job", tenant="default"):
        config = {"StartUrls": urls, **settings}
        reply = self.request("POST", f"/t/{tenant}/api/v3/jobs/{job}/start", config)
        assert reply.code == 200, reply.text
        return reply.json

    def ask(self, action, task, selector, attribute="", tenant="default"):
        """A crawl or a scrape through v1, which waits for the task."""
        query = urlencode({"selector": selector, "attributeName": attribute})
        return self.get(f"/t/{tenant}/api/v1/tasks/{quote(task, '')}/{action}?{query}")

    def crawl(self, task, selector="*", attribute="", tenant="default"):
        """The id of each link's task, by its URL."""
        reply = self.ask("crawl", task, selector, attribute, tenant)
        assert reply.code == 200, reply.text
        links = {link["Url"]: link["Id"] for link in reply.records}
        assert len(links) == len(reply.json), "a URL came twice"
        return links

    def scrape(self, task, selector, attribute="", tenant="default"):
        reply = self.ask("scrape", task, selector, attribute, tenant)
        assert reply.code == 200, reply.text
        return reply.json

    def final_status(self, task, tenant=None):
        """Of a task that goes through Created and InProgress."""
        self.poll(task, tenant, times=2)
        return self.status(task, tenant)

    def status(self, task, tenant=None):
        reply = self.get(status_path(task, tenant))
        assert reply.code == 200, reply.text
        return reply.records

    def poll(self, task, tenant=None, times=1):
        """What each poll got: a state, or else an HTTP code."""
        replies = [self.get(status_path(task, tenant)) for _ in range(times)]
        return [reply.records["State"] if reply.code == 200 else reply.code for reply in replies]

    def parsers(self):
        return children(self.process.pid)

    def megabytes(self):
        return resident_megabytes(self.process.pid)

    def megabytes_with_parsers(self):
        return self.megabytes() + sum(map(resident_megabytes, self.parsers()))

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))


def is_answered(connection):
    return bool(select.select([connection], [], [], 0)[0])


def read_reply(connection, method="GET"):
    response = http.client.HTTPResponse(connection, method=method)
    response.begin()
    return Reply(response)


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="wdsmock-"))
        self.addCleanup(shutil.rmtree, self.folder)

    def enter(self, context):
        """As enterContext, which Python 3.10 lacks."""
        entered = context.__enter__()
        self.addCleanup(context.__exit__, None, None, None)
        return entered

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(content))
        return path

    def serve(self, *flags, **popen):
        server = Server(*flags, **popen)
        self.addCleanup(server.stop)
        return server

    def call(self, *command, code=0, **popen):
        """Runs a command that must exit with `code`."""
        popen = {"timeout": PATIENCE, "cwd": self.folder, **popen}
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", **popen)
        self.assertEqual(done.returncode, code, (done.stdout + done.stderr)[-4000:])
        return done

    def mock(self, *arguments, **options):
        return self.call(WDSMOCK, *arguments, **options)

    def client(self, *arguments, **options):
        return self.call(WDSCLIENT, *arguments, **options)

    def export(self, *arguments):
        return json.loads(self.mock("export", *arguments).stdout)["Tasks"]

    def certificate(self):
        """The flags that serve TLS; the second is the certificate."""
        cert, key = self.folder / "cert.pem", self.folder / "key.pem"
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=wdsmock"
        names = ["-addext", "subjectAltName=IP:127.0.0.1"]
        self.call("openssl", *request.split(), *names, "-out", cert, "-keyout", key)
        return "--tls-cert", cert, "--tls-key", key

    def assert_has(self, text, *parts):
        for part in parts:
            self.assertIn(part, text)

    def assert_refused(self, reply, code, *causes):
        self.assertEqual(reply.code, code, reply.text)
        self.assert_has(reply.text, *causes)

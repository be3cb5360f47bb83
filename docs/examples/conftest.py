"""wdsmock for pytest 7 and later, and xdist. Copy this file beside your tests, and ask for `wds`.

It uses the server at WDS_URL, or else starts `wdsmock`, which reads its WDSMOCK_* variables.
A failed test prints its requests, keeps its tenant, and saves its fixtures in wdsmock-failures/.
"""

import json
import os
import re
import secrets
import shlex
import subprocess
import zlib
from collections.abc import Generator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import pytest


class Wds:
    """One test's tenant. Give `url` or `server` to the code under test."""

    def __init__(self, root: str, test: str, failures: Path) -> None:
        name = test.split("::", 1)[-1].encode()[:150].decode(errors="ignore")
        name = re.sub(r"\W+", "-", name).strip("-")
        self.tenant = f"{name}-{secrets.token_hex(4)}"  # two runs may share a server
        self.saved = failures / f"{name}-{zlib.crc32(test.encode()):08x}.json"
        self.url = f"{root.rstrip('/')}/t/{quote(self.tenant)}"
        scheme, address = self.url.split("://")
        self.server = f"wds://{address}" + ("?https=true" if scheme == "https" else "")
        self.allowed: set[str] = set()  # rules whose findings do not fail the test
        self.reported: set[tuple[str, str]] = set()
        self.has_run = self.has_failed = False

    def send(self, path: str, body: bytes | None = None, method: str | None = None) -> bytes:
        headers = {
            "Authorization": f"Bearer {os.environ.get('WDSMOCK_ADMIN_TOKEN', '')}",
            "Content-Type": "application/yaml",  # JSON is YAML too
        }
        request = Request(f"{self.url}/_mock/{path}", body, headers, method=method)
        try:
            with build_opener(ProxyHandler({})).open(request, timeout=60) as reply:
                return bytes(reply.read())
        except HTTPError as error:
            raise RuntimeError(f"wdsmock: {error.read().decode()}") from None

    def control(self, path: str, body: bytes | None = None, method: str | None = None) -> Any:
        return json.loads(self.send(path, body, method) or "null")

    def seed(self, fixtures: Any) -> Any:
        """Takes a dict, a list, JSON or YAML text, or a Path."""
        if isinstance(fixtures, Path):
            return self.control(f"tasks?name={quote(fixtures.stem)}", fixtures.read_bytes())
        text = fixtures if isinstance(fixtures, str) else json.dumps(fixtures)
        return self.control("tasks", text.encode())

    def clock(self, advance_sec: float = 0, frozen: bool | None = None) -> Any:
        change = {"AdvanceSec": advance_sec} | ({} if frozen is None else {"Frozen": frozen})
        return self.control("clock", json.dumps(change).encode())

    def requests(self) -> Any:
        return self.control("requests?limit=100000")["Requests"]

    def jobs(self) -> Any:
        names = [job["Name"] for job in self.control("jobs")["Jobs"]]
        return [self.control(f"jobs/{quote(name, '')}") for name in names]

    def new_findings(self) -> str:
        found = {(f["Rule"], f["Task"]): f["Message"] for f in self.control("report")["Findings"]}
        new = [key for key in found if key[0] not in self.allowed and key not in self.reported]
        self.reported.update(new)
        return "\n".join(f"{rule}: {task}: {found[rule, task]}" for rule, task in new)

    def keep(self, message: str) -> str:
        """Marks the tenant as failed, saves its fixtures, and gives the text to print."""
        kept = self.control("failure", message[:10000].encode(errors="replace"))
        try:
            self.saved.parent.mkdir(exist_ok=True)
            (self.saved.parent / ".gitignore").write_text("*\n")
            self.saved.write_bytes(self.send("fixtures"))
            path = shlex.quote(os.path.relpath(self.saved))
            saved = f"To serve this test's fixtures: wdsmock serve --fixtures {path}"
        except OSError as error:
            saved = f"Its fixtures were not saved: {error}"
        link = "For a dashboard link, start wdsmock yourself, and rerun this test with "
        link += "WDS_URL=http://localhost:2807"
        if os.environ.get("WDS_URL") and not kept["IsTemporary"]:
            link = f"Dashboard: {self.url}/"
        return f"{kept['Summary']}{saved}\n{link}"


@pytest.fixture(scope="session")
def wds_url(pytestconfig: pytest.Config) -> str:
    if os.environ.get("WDS_URL"):
        return os.environ["WDS_URL"]
    # A fixture's teardown would stop the server before the last test's report.
    stack = ExitStack()
    pytestconfig.add_cleanup(stack.close)
    command = ["wdsmock", "serve", "--port", "0"]
    server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    stack.callback(server.terminate)
    line = server.stdout and server.stdout.readline()
    assert line, "wdsmock did not start; its stderr says why"
    return line.split()[-1]


TENANT = pytest.StashKey[Wds]()


@pytest.fixture
def wds(wds_url: str, request: pytest.FixtureRequest) -> Wds:
    failures = request.config.rootpath / "wdsmock-failures"
    tenant = request.node.stash[TENANT] = Wds(wds_url, request.node.nodeid, failures)
    return tenant


def fail(report: Any, text: str) -> None:
    """Fails the report, with the text below any traceback, so that JUnit files have it too."""
    report.outcome = "failed"
    if hasattr(report.longrepr, "addsection"):
        report.longrepr.addsection("wdsmock", text)
    else:
        report.longrepr = f"{report.longrepr}\n{text}" if report.longrepr else text


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, Any, None]:
    """This runs after each test's setup, call and teardown."""
    report = (yield).get_result()
    wds = item.stash.get(TENANT, None)
    if not wds or report.skipped:
        return
    wds.has_run |= report.when == "call"
    try:
        findings = wds.new_findings() if wds.has_run else ""
        if findings:
            fail(report, findings)
        if report.failed:
            wds.has_failed = True
            cause = call.excinfo.exconly() if call.excinfo else findings
            fail(report, wds.keep(f"{item.nodeid}: {cause}"))
        elif report.when == "teardown" and not wds.has_failed:
            wds.control("reset", b"")
            with suppress(OSError):
                wds.saved.unlink()
    except (OSError, RuntimeError) as error:
        if not wds.has_failed or report.failed:
            fail(report, f"The request to {wds.url} failed: {error}")
        wds.has_failed = True

"""wdsmock for pytest 7 and later, and xdist. Copy this file beside your tests, and ask for `wds`.

It uses the server at WDS_URL, or else starts `wdsmock`, which reads its WDSMOCK_* variables.
A failed test prints its requests, keeps its tenant, and saves its fixtures in wdsmock-failures/.
"""

import contextlib
import json
import os
import re
import secrets
import shlex
import subprocess
import zlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import pytest


class Wds:
    """One test's tenant. Give `url` or `server` to the code under test."""

    def __init__(self, root: str, test: str, failures: Path) -> None:
        name = re.sub(r"[^A-Za-z0-9_]+", "-", test.split("::", 1)[-1])[:100].strip("-") or "test"
        self.tenant = f"{name}-{secrets.token_hex(4)}"  # two runs may share a server
        self.saved = failures / f"{name}-{zlib.crc32(test.encode()):08x}.json"
        self.url = f"{root.rstrip('/')}/t/{self.tenant}"
        scheme, address = self.url.split("://")
        self.server = f"wds://{address}" + ("?https=true" if scheme == "https" else "")
        self.allowed: set[str] = set()  # rules whose findings do not fail the test
        self.reported: set[tuple[str, str]] = set()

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
        self.saved.parent.mkdir(exist_ok=True)
        (self.saved.parent / ".gitignore").write_text("*\n")
        self.saved.write_bytes(self.send("fixtures"))
        repeat = f"To serve its fixtures: wdsmock serve --fixtures {shlex.quote(str(self.saved))}"
        if os.environ.get("WDS_URL") and not kept["IsTemporary"]:
            return f"{kept['Summary']}{repeat}\nDashboard: {self.url}/"
        hint = "To see it on the dashboard, run the test again with WDS_URL=http://localhost:2807"
        return f"{kept['Summary']}{repeat}\n{hint}"


@pytest.fixture(scope="session")
def wds_url() -> Iterator[str]:
    if os.environ.get("WDS_URL"):
        yield os.environ["WDS_URL"]
        return
    command = ["wdsmock", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        line = server.stdout and server.stdout.readline()
        assert line, "wdsmock did not start; its stderr says why"
        yield line.split()[-1]
        server.terminate()


TENANT = pytest.StashKey[Wds]()
HAS_RUN, HAS_FAILED = pytest.StashKey[bool](), pytest.StashKey[bool]()


@pytest.fixture
def wds(wds_url: str, request: pytest.FixtureRequest) -> Iterator[Wds]:
    test = request.node
    failures = request.config.rootpath / "wdsmock-failures"
    tenant = test.stash[TENANT] = Wds(wds_url, test.nodeid, failures)
    test.stash[HAS_RUN] = test.stash[HAS_FAILED] = False
    yield tenant
    findings = tenant.new_findings()  # from the teardown of other fixtures
    if findings and test.stash[HAS_RUN]:
        pytest.fail(f"{findings}\n{tenant.keep(f'{test.nodeid}: {findings}')}", pytrace=False)
    if not test.stash[HAS_FAILED]:
        tenant.control("reset", b"")
        tenant.saved.unlink(missing_ok=True)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.when == "teardown" or report.skipped or TENANT not in item.stash:
        return
    item.stash[HAS_RUN] = report.when == "call"
    with contextlib.suppress(OSError):  # the teardown reports a server that has gone
        findings = item.stash[TENANT].new_findings() if item.stash[HAS_RUN] else ""
        if findings and report.passed:
            report.outcome, report.longrepr = "failed", findings
        elif findings:
            report.sections.append(("wdsmock findings", findings))
        if report.failed:
            item.stash[HAS_FAILED] = True
            cause = call.excinfo.exconly() if call.excinfo else findings
            report.sections.append(("wdsmock", item.stash[TENANT].keep(f"{item.nodeid}: {cause}")))

"""wdsmock for pytest 7 and later, and xdist. Copy this file beside your tests, and ask for `wds`.

It uses the server at WDS_URL, or else starts `wdsmock`, which reads its WDSMOCK_* variables.
"""

import contextlib
import json
import os
import subprocess
import uuid
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import pytest


class Wds:
    """One test's tenant. Give `url` or `server` to the code under test."""

    def __init__(self, root: str) -> None:
        self.tenant = uuid.uuid4().hex
        self.url = f"{root.rstrip('/')}/t/{self.tenant}"
        scheme, address = self.url.split("://")
        self.server = f"wds://{address}" + ("?https=true" if scheme == "https" else "")
        self.allowed: set[str] = set()  # rules whose findings do not fail the test
        self.reported: set[tuple[str, str]] = set()

    def control(self, path: str, body: bytes | None = None, method: str | None = None) -> Any:
        headers = {
            "Authorization": f"Bearer {os.environ.get('WDSMOCK_ADMIN_TOKEN', '')}",
            "Content-Type": "application/yaml",  # JSON is YAML too
        }
        request = Request(f"{self.url}/_mock/{path}", body, headers, method=method)
        try:
            with build_opener(ProxyHandler({})).open(request, timeout=60) as reply:
                return json.loads(reply.read() or "null")
        except HTTPError as error:
            raise RuntimeError(f"wdsmock: {error.read().decode()}") from None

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

    def warnings(self) -> str:
        listed = self.control("report")["Warnings"]
        return "\n".join("{Rule}: {Task}: {Message}".format(**warning) for warning in listed)

    def new_findings(self) -> str:
        found = {(f["Rule"], f["Task"]): f["Message"] for f in self.control("report")["Findings"]}
        new = [key for key in found if key[0] not in self.allowed and key not in self.reported]
        self.reported.update(new)
        return "\n".join(f"{rule}: {task}: {found[rule, task]}" for rule, task in new)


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


TENANT, HAS_RUN = pytest.StashKey[Wds](), pytest.StashKey[bool]()


@pytest.fixture
def wds(wds_url: str, request: pytest.FixtureRequest) -> Iterator[Wds]:
    tenant = request.node.stash[TENANT] = Wds(wds_url)
    yield tenant
    findings = tenant.new_findings()  # from the teardown of other fixtures
    tenant.control("reset", b"")
    assert not findings or not request.node.stash.get(HAS_RUN, False), findings


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.when != "call" or report.skipped or TENANT not in item.stash:
        return
    item.stash[HAS_RUN] = True
    with contextlib.suppress(OSError):  # the teardown reports a server that has gone
        findings = item.stash[TENANT].new_findings()
        if findings and report.passed:
            report.outcome, report.longrepr = "failed", findings
        elif findings:
            report.sections.append(("wdsmock findings", findings))
        sent = item.stash[TENANT].requests()[-100:] if report.failed else []
        lines = ["{Time} {Method} {Path} -> {Reply}".format(**request) for request in sent]
        report.sections += [("wdsmock requests", "\n".join(lines))] if lines else []
        warnings = item.stash[TENANT].warnings() if report.failed else ""
        report.sections += [("wdsmock warnings", warnings)] if warnings else []

"""wdsmock for pytest, also with xdist. Copy this file beside your tests, and ask for `wds`.

It uses the server at WDS_URL, or else starts `wdsmock`, which reads its WDSMOCK_* variables.
"""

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

    def control(self, path: str, body: bytes | None = None) -> Any:
        token = os.environ.get("WDSMOCK_ADMIN_TOKEN", "")
        request = Request(f"{self.url}/_mock/{path}", body, {"Authorization": f"Bearer {token}"})
        try:
            with build_opener(ProxyHandler({})).open(request, timeout=60) as reply:
                return json.load(reply)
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


@pytest.fixture
def wds(wds_url: str) -> Iterator[Wds]:
    tenant = Wds(wds_url)
    yield tenant
    tenant.control("reset", b"")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    tenant = getattr(item, "funcargs", {}).get("wds")
    if report.when != "call" or report.skipped or not isinstance(tenant, Wds):
        return
    findings = [f for f in tenant.control("report")["Findings"] if f["Rule"] not in tenant.allowed]
    text = "\n".join("{Rule}: {Task}: {Message}".format(**finding) for finding in findings)
    if findings and report.passed:
        report.outcome, report.longrepr = "failed", text
    elif findings:
        report.sections.append(("wdsmock findings", text))
    if report.failed:
        lines = ["{Time} {Method} {Path} -> {Reply}".format(**r) for r in tenant.requests()[-100:]]
        report.sections.append(("wdsmock requests", "\n".join(lines)))

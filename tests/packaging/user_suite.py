"""A user's pytest suite, which has nothing beside it but docs/examples/conftest.py."""

import json
import subprocess
from urllib.request import urlopen

import pytest


def poll(wds, task):
    with urlopen(f"{wds.url}/api/v3/tasks/{task}/download-status") as reply:
        return json.load(reply)["state"]


@pytest.mark.parametrize("end", ["Handled", "Deleted", "AccessDeniedForRobots"] * 4)
def test_each_has_its_own_task_and_clock(wds, end):
    wds.seed({"Id": "t", "Steps": [{"State": "Created", "Seconds": 600}, end]})
    assert wds.clock(frozen=True)["Frozen"]
    assert poll(wds, "t") == "Created"
    assert wds.clock(600)["Frozen"]
    assert poll(wds, "t") == end
    assert [request["Step"] for request in wds.requests()] == [0, 1]


def test_a_whole_program_runs(wds, tmp_path):
    path = tmp_path / "from-file.yaml"
    path.write_text("{State: Deleted}")
    assert wds.seed(path)["Ids"] == ["from-file"]
    wds.control("tasks/from-file", method="DELETE")
    wds.seed("""
        Page: https://a.test/
        Content: <h1>A</h1>
    """)
    subprocess.run(["wdsclient", "fetch", wds.server, "https://a.test/"], check=True)
    assert [job["Config"]["StartUrls"] for job in wds.jobs()] == [["https://a.test/"]]


def test_a_rule_can_be_allowed(wds):
    wds.allowed.add("gave-up-early")
    assert poll(wds, "lifecycle") == "Created"

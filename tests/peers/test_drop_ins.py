"""The drop-in files under the real pytest and vitest, and the CI snippets replayed with them."""

import os
import re
import shutil
import sys

import yaml
from browser import Chromium
from harness import BUILD, ROOT, Case
from manual import TUTORIAL, ManualCase

EXAMPLES = ROOT / "docs/examples"
NODE_MODULES = ROOT / ".ci/node_modules"
PYTEST = sys.executable, "-m", "pytest", "-n", "2"
FAILING_PYTEST = """
from test_user import poll

def test_careless(request):
    poll(request.getfixturevalue("wds"), "lifecycle")

def test_wrong(wds):
    from urllib.request import urlopen
    urlopen(wds.url + "/api/v3/jobs/j/start", b'{"startUrls": ["http://a/"]}')
    assert poll(wds, "deleted") == "Handled"

def test_misspelt(wds):
    wds.seed({"Stat": 0})

def test_quiet(wds):
    poll(wds, "created")
"""
LATE_PYTEST = """
import pytest
from test_user import poll

@pytest.fixture
def client(wds):
    yield
    poll(wds, "lifecycle")

def test(client):
    pass
"""
SHARED_PYTEST = """
from test_user import poll

def test(wds):
    assert poll(wds, "shared") == "Deleted"
"""
VITEST = """
import { expect } from "vitest";
import { test, type Wds } from "./wds-test";

async function poll(wds: Wds, task: string) {
  const reply = await fetch(`${wds.url}/api/v3/tasks/${task}/download-status`);
  return ((await reply.json()) as { state: string }).state;
}
"""
PASSING_VITEST = """
test.concurrent.for(["Handled", "Deleted"])("own task and clock: %s", async (end, { wds }) => {
  await wds.seed({ Id: "t", Steps: [{ State: "Created", Seconds: 600 }, end] });
  await wds.clock(0, true);
  expect(await poll(wds, "t")).toBe("Created");
  expect((await wds.clock(600)).Frozen).toBe(true);
  expect(await poll(wds, "t")).toBe(end);
  expect(await wds.requests()).toHaveLength(2);
});

test("jobs and an allowed rule", async ({ wds }) => {
  wds.allowed.add("gave-up-early");
  await wds.seed("Id: t\\nSteps: [Created, Handled]");
  await poll(wds, "t");
  await wds.control("tasks/created", undefined, "DELETE");
  const body = '{"StartUrls": ["http://a/"]}';
  await fetch(`${wds.url}/api/v3/jobs/j/start`, { method: "POST", body });
  expect((await wds.jobs())[0].Config.StartUrls).toEqual(["http://a/"]);
});
"""
FAILING_VITEST = """
test("careless", async ({ wds }) => void (await poll(wds, "lifecycle")));
test("wrong", async ({ wds }) => {
  const body = '{"startUrls": ["http://a/"]}';
  await fetch(`${wds.url}/api/v3/jobs/j/start`, { method: "POST", body });
  expect(await poll(wds, "deleted")).toBe("Handled");
});
test("misspelt", async ({ wds }) => void (await wds.seed({ Stat: 0 })));
test("quiet", async ({ wds }) => void (await poll(wds, "created")));
"""
ONE_OF_FIVE_PYTEST = """
import subprocess
import pytest

@pytest.mark.parametrize("code", [200, 201, 503, 202, 203])
def test_lamp(wds, code):
    wds.seed({"Page": "https://shop.wdsmock.test/products/desk-lamp", "Responses": [code]})
    wds.seed({"Page": "https://shop.wdsmock.test/products/brass-lamp", "Content": f"<p>{code}"})
    done = subprocess.run(["sh", "lamps.sh", wds.server], capture_output=True, text=True)
    assert "Desk lamp" in done.stdout
"""
ONE_OF_FIVE_VITEST = """
import { spawnSync } from "node:child_process";
test.for([200, 201, 503, 202, 203])("test_lamp %i", async (code, { wds }) => {
  await wds.seed({ Page: "https://shop.wdsmock.test/products/desk-lamp", Responses: [code] });
  await wds.seed({ Page: "https://shop.wdsmock.test/products/brass-lamp", Content: `<p>${code}` });
  expect(String(spawnSync("sh", ["lamps.sh", wds.server]).stdout)).toContain("Desk lamp");
});
"""
ODD_PYTEST = """
import subprocess
import pytest

@pytest.fixture
def client(wds):
    yield
    raise ValueError("late")

def test_teardown(client):
    pass

@pytest.mark.xfail
def test_expected(wds):
    wds.seed({"Id": "t", "State": 0})
    assert False

class TestShop:
    def test_цена(self, wds):
        subprocess.run(["wdsclient", "status", wds.server, "nope"])
"""
ODD_VITEST = """
import { spawnSync } from "node:child_process";
import { describe } from "vitest";
const withClient = test.extend<{ client: Wds }>({
  client: async ({ wds }, use) => { await use(wds); throw new Error("late"); },
});
withClient("test_teardown", ({ client }) => void client);
test.fails("expected", async ({ wds }) => expect(await poll(wds, "deleted")).toBe(""));
let tries = 0;
test("flaky", { retry: 2 }, async ({ wds }) => {
  expect([await poll(wds, "created"), ++tries]).toContain(3);
});
test("skipped", async ({ wds, skip }) => { await poll(wds, "lifecycle"); skip(); });
describe("TestShop", () => {
  test("test_цена", ({ wds }) => void spawnSync("wdsclient", ["status", wds.server, "nope"]));
});
"""
LAMPS = """list=$(wdsclient start $1 lamps https://shop.wdsmock.test/lamps/)
for id in $(wdsclient crawl $1 $list 'css: .product a' | cut -f1); do
    wdsclient scrape $1 $id 'css: h1'
done
"""


class Project(Case):
    def setUp(self):
        super().setUp()
        self.variables = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}", "NO_COLOR": "1"}
        shutil.copy(EXAMPLES / "conftest.py", self.folder)
        shutil.copy(ROOT / "tests/packaging/user_suite.py", self.folder / "test_user.py")

    def run_tests(self, *command, code=0, **variables):
        done = self.call(*command, code=code, env=self.variables | variables)
        return done.stdout + done.stderr


class DropIns(Project):
    def check(self, passing, count, failing):
        self.assertIn(f"{count} passed", self.run_tests(*passing))

        server = self.serve("--admin-token", "secret", "--verbose")
        given = {"WDS_URL": server.url + "/", "WDSMOCK_ADMIN_TOKEN": "secret"}
        self.assertIn(f"{count} passed", self.run_tests(*passing, **given))
        self.assertEqual(len(set(re.findall(r"\[(\S+)\] GET", server.log()))), count)
        live = server.get("/_mock/tenants", {"Authorization": "Bearer secret"})
        self.assertEqual(live.json["Tenants"], [])

        printed = self.run_tests(*failing, code=1)
        self.assertRegex(printed, r"3 failed\W+1 passed")
        self.assert_has(printed, "gave-up-early: lifecycle: ", "did you mean", "never-polled: ")
        self.assert_has(
            printed,
            "status lifecycle -> 200, the task is Created",
            "status deleted -> 200, the task is Deleted",
        )
        self.assertNotRegex(printed, "status created|Dashboard: ")
        self.assertEqual(len(list(self.folder.glob("wdsmock-failures/*.json"))), 3)
        self.assertNotIn("Dashboard: ", self.run_tests("wdsmock", "run", "--", *failing, code=1))

        broken = self.run_tests(*passing, code=1, WDSMOCK_FIXTURES="missing.yaml")
        self.assert_has(broken, "did not start", "missing.yaml: cannot be read")

    def check_one_failure_of_five(self, command, source):
        self.write("lamps.sh", LAMPS)
        server = self.serve()
        printed = self.run_tests(*command, code=1, WDS_URL=server.url)
        self.assertRegex(printed, r"1 failed\W+4 passed")
        request = 'scrape https://shop.wdsmock.test/products/desk-lamp "css: h1" -> 403'
        self.assert_has(printed, request, "selector-matched-nothing: ")
        (tenant,) = server.control("tenants")["Tenants"]
        self.assertRegex(tenant, r"^test_lamp-503-\w{8}$")

        page = Chromium()
        self.addCleanup(page.close)
        page.open(server.url)
        page.wait_for("#other-tenants", f"{tenant} (test failed")
        page.open(re.search(r"Dashboard: (\S+)", printed)[1])
        page.wait_for("#failure", "Desk lamp")
        page.wait_for("#findings", "selector-matched-nothing")
        page.wait_for("#requests", "scrape https://shop.wdsmock.test/products/desk-lamp")
        page.wait_for("#tree", "/products/desk-lamp Handled 503")

        saved = self.folder / re.search(r"wdsmock serve --fixtures (\S+)", printed)[1]
        laptop = self.serve("--fixtures", saved)
        repeated = self.call("sh", "lamps.sh", laptop.wds, code=1, env=self.variables)
        self.assertRegex(repeated.stderr, "503 .*desk-lamp")
        source.write_text(source.read_text().replace("desk-lamp", "teapot"))
        self.run_tests(*command)
        self.assertFalse(saved.exists())

    def check_odd_failures(self, *command):
        """They run where the fixtures cannot be saved."""
        shutil.rmtree(self.folder / "wdsmock-failures")
        self.write("wdsmock-failures", "")
        server = self.serve()
        printed = self.run_tests(*command, code=1, WDS_URL=server.url)
        self.assert_has(printed, "status nope -> 404", "were not saved", "Dashboard: ")
        kept = server.control("tenants?counts=true")["Counts"]
        names = sorted((tenant["Name"][:-9], tenant["HasFailed"]) for tenant in kept)
        self.assertEqual(names, [("TestShop-test_цена", True), ("test_teardown", True)])
        locked = self.run_tests(*command, code=1, WDS_URL=self.serve("--admin-token", "t").url)
        self.assertIn("401", locked)

    def test_pytest(self):
        self.write("failing.py", FAILING_PYTEST)
        self.check(PYTEST, 14, [*PYTEST, "failing.py"])
        self.assertIn(
            "gave-up-early", self.run_tests(*PYTEST, self.write("late.py", LATE_PYTEST), code=1)
        )
        source = self.write("five.py", ONE_OF_FIVE_PYTEST)
        self.check_one_failure_of_five([*PYTEST, source], source)
        self.check_odd_failures(*PYTEST, self.write("odd.py", ODD_PYTEST))
        self.run_tests(*PYTEST, "--junitxml=j.xml", "failing.py", code=1)
        self.assertIn("status deleted -&gt; 200", (self.folder / "j.xml").read_text())

    def test_vitest(self):
        shutil.copy(EXAMPLES / "wds-test.ts", self.folder)
        (self.folder / "node_modules").mkdir()
        for name in "vitest", "@types":
            (self.folder / "node_modules" / name).symlink_to(NODE_MODULES / name)
        self.write("passing.test.ts", VITEST + PASSING_VITEST)
        self.write("failing.test.ts", VITEST + FAILING_VITEST)
        options = "--noEmit --strict --skipLibCheck --module preserve --target es2022".split()
        self.call(NODE_MODULES / ".bin/tsc", *options, "passing.test.ts")
        vitest = NODE_MODULES / ".bin/vitest", "run"
        self.check([*vitest, "passing"], 3, [*vitest, "failing"])
        source = self.write("five.test.ts", VITEST + ONE_OF_FIVE_VITEST)
        self.check_one_failure_of_five([*vitest, "five"], source)
        self.check_odd_failures(*vitest, self.write("odd.test.ts", VITEST + ODD_VITEST).name)


class Tutorial(ManualCase):
    def test_it_does_what_it_says(self):
        self.run_page(TUTORIAL, "my-crawler")


class Snippets(Project):
    """Each runs a suite that has one tenant a test, and needs the fixtures."""

    def setUp(self):
        super().setUp()
        for name in "fixtures.json", "fixtures/shared.json":
            self.write(name, {"Id": "shared", "State": "Deleted"})
        self.write("test_shared.py", SHARED_PYTEST)
        self.write("run-tests", f"#!/bin/sh\n{' '.join(PYTEST)} -k 'shared or allowed'").chmod(
            0o755
        )

    def replay(self, server, commands, variables):
        def local(text):
            return re.sub(r"(wds|localhost):2807", f"127.0.0.1:{server.port}", text)

        variables = {name: local(value) for name, value in variables.items()}
        script = local("\n".join(commands))
        self.assertIn("2 passed", self.run_tests("bash", "-ec", script, **variables))
        self.assertRegex(server.log(), r"\[test-\w{8}\] GET \S+/shared/\S+ -> 200")

    def read(self, name):
        return yaml.safe_load((EXAMPLES / name).read_text())

    def test_github_actions(self):
        steps = self.read("github-actions.yml")["jobs"]["test"]["steps"]
        commands = [step["run"] for step in steps if "run" in step]
        self.replay(self.serve("--verbose"), commands, steps[-2]["env"])

    def test_gitlab(self):
        job = self.read("gitlab-ci.yml")["test"]
        self.replay(self.serve("--verbose"), job["script"], job["variables"])

    def test_compose(self):
        services = self.read("compose.yaml")["services"]
        folder, mount, _ = services["wds"]["volumes"][0].split(":")
        self.assertIn(
            f"WDSMOCK_FIXTURES={mount} ",
            (EXAMPLES / services["wds"]["build"] / "Dockerfile").read_text(),
        )
        variables = os.environ | services["wds"]["environment"]
        server = self.serve("--verbose", "--fixtures", folder, env=variables, cwd=self.folder)
        self.replay(server, ["./run-tests"], services["tests"]["environment"])

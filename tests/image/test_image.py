"""The container image, under Docker or, where no engine runs, under buildah."""

import json
import os
import signal
import subprocess
import urllib.request
from pathlib import Path

from harness import Case, status_path, wait_until

DOCKER = os.environ.get("IMAGE_ENGINE") == "docker"


def descendants(pid):
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, listing.read_text().split()):
            yield child
            yield from descendants(child)


class Image(Case):
    def setUp(self):
        super().setUp()
        if DOCKER:
            (image,) = json.loads(self.call("docker", "image", "inspect", "wdsmock").stdout)
            self.config, self.size = image["Config"], image["Size"]
            return
        image = json.loads(self.call("buildah", "inspect", "--type", "image", "wdsmock").stdout)
        self.config = image["Docker"]["config"]
        self.container = self.call("buildah", "from", "localhost/wdsmock").stdout.strip()
        self.addCleanup(self.call, "buildah", "rm", self.container)
        root = Path(self.call("buildah", "mount", self.container).stdout.strip())
        self.size = sum(path.lstat().st_size for path in root.rglob("*"))

    def start(self, *flags):
        """Runs the image's own command. Returns the process, its URL and the server's pid."""
        mount = ["-v", f"{self.folder}:/fixtures:ro"]
        if DOCKER:
            self.container = f"wdsmock-test-{os.getpid()}"
            launch = ["docker", "run", "--rm", "--name", self.container, *mount]
            launch += ["-p", "127.0.0.1::2807", "wdsmock", *self.config["Cmd"], *flags]
        else:  # it shares this machine's network, so it must keep to loopback
            launch = ["buildah", "run", *mount, self.container, "--", *self.config["Entrypoint"]]
            launch += [*self.config["Cmd"], *flags, "--host", "127.0.0.1", "--port", "0"]
        process = self.enterContext(subprocess.Popen(launch, stdout=subprocess.PIPE, text=True))
        url = process.stdout.readline().split()[-1]
        if DOCKER:
            self.addCleanup(subprocess.run, ["docker", "rm", "-f", self.container])
            url = "http://" + self.call("docker", "port", self.container, "2807").stdout.strip()
            return process, url, None
        pid = list(descendants(process.pid))[-1]
        self.addCleanup(lambda: process.poll() is None and os.kill(pid, signal.SIGKILL))
        return process, url, pid

    def test_it_is_small_and_configured(self):
        print(f"the image holds {self.size / 1e6:.1f} MB")
        self.assertLessEqual(self.size, 18_000_000)
        self.assertEqual(self.config["User"], "65532:65532")
        self.assertEqual(self.config["Entrypoint"] + self.config["Cmd"], ["/wdsmock", "serve"])
        self.assertIn("WDSMOCK_HOST=0.0.0.0", self.config["Env"])
        self.assertIn("2807/tcp", self.config["ExposedPorts"])

    def test_it_serves_its_fixtures_is_healthy_and_stops(self):
        self.write("mounted.json", {"State": "Deleted"})
        self.folder.chmod(0o755)
        process, url, pid = self.start("--db", "/data/tasks.db")
        with urllib.request.urlopen(url + status_path("mounted")) as reply:
            self.assertEqual(json.load(reply)["State"], "Deleted")

        check = self.config["Healthcheck"]["Test"][1:]
        if DOCKER:
            self.call("docker", "exec", self.container, *check)
            self.call("docker", "kill", "--signal", "TERM", self.container)
        else:
            port = "WDSMOCK_PORT=" + url.rsplit(":", 1)[1]
            self.call("buildah", "run", "--env", port, self.container, "--", *check)
            self.assertRegex(Path(f"/proc/{pid}/status").read_text(), r"Uid:\s+65532\s")
            os.kill(pid, signal.SIGTERM)
        wait_until(lambda: process.poll() is not None)
        self.assertEqual(process.returncode, 0)

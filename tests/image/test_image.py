"""The container image, under Docker or, where no engine runs, under buildah."""

import json
import os
import signal
import subprocess
import unittest
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

import shop
from harness import PATIENCE, Case, children, status_path, wait_until
from zookeeper import ZooKeeper

DOCKER = os.environ.get("IMAGE_ENGINE") == "docker"

# A label that a page may declare, Python's name for that encoding, and text that needs it.
CHARSETS = [
    ("windows-1252", "cp1252", "Café – 5 €"),
    ("utf-16", "utf-16", "Café 𝄞"),
    ("windows-1250", "cp1250", "Žluťoučký"),
    ("windows-1251", "cp1251", "Лампа"),
    ("windows-1253", "cp1253", "Λάμπα"),
    ("windows-1254", "cp1254", "Işık"),
    ("windows-1255", "cp1255", "מנורה"),
    ("windows-1256", "cp1256", "مصباح"),
    ("windows-1257", "cp1257", "Šviesą"),
    ("windows-1258", "cp1258", "Đèn"),
    ("iso-8859-2", "iso8859-2", "Światło"),
    ("iso-8859-5", "iso8859-5", "Лампа"),
    ("iso-8859-15", "iso8859-15", "5 €"),
    ("koi8-r", "koi8-r", "Лампа"),
    ("koi8-u", "koi8-u", "Ліхтар"),
    ("windows-874", "cp874", "โคมไฟ"),
    ("Shift_JIS", "cp932", "真鍮のランプ①"),
    ("sjis", "shift_jis", "ランプ"),
    ("euc-jp", "euc-jp", "真鍮のランプ"),
    ("gb2312", "gbk", "黄铜灯"),
    ("gb18030", "gb18030", "黄铜灯 𝄞"),
    ("big5", "big5", "黃銅燈"),
    ("euc-kr", "cp949", "황동 램프"),
    ("iso-2022-jp", "iso2022_jp", "真鍮のランプ"),
    ("x-mac-cyrillic", "mac_cyrillic", "Лампа"),
]


class Service:
    """The JSON routes of v1, which hold a request until its task is finished."""

    def __init__(self, url):
        self.url = url + "/api/v1"

    def ask(self, path, body=None):
        with urllib.request.urlopen(self.url + path, body) as reply:
            return json.load(reply)

    def start(self, url):
        job = {"JobName": "image", "StartUrls": [url]}
        return self.ask("/jobs/start", json.dumps(job).encode())[0]

    def crawl(self, task, selector):
        return self.ask(f"/tasks/{task['id']}/crawl?" + urlencode({"selector": selector}))

    def scrape(self, task, selector):
        return self.ask(f"/tasks/{task['id']}/scrape?" + urlencode({"selector": selector}))


def descendants(pid):
    for child in children(pid):
        yield child
        yield from descendants(child)


def stop(process, pid):
    """Ends the server, if it still runs, and with it the buildah process around it."""
    if process.poll() is not None:
        return
    os.kill(pid, signal.SIGTERM)
    try:
        process.wait(PATIENCE)
    except subprocess.TimeoutExpired:
        os.kill(pid, signal.SIGKILL)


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

    def start(self, *flags, folder_at="/fixtures", read_only=False):
        """Runs the image's own command. Returns the process, its URL and the server's pid."""
        self.call("chmod", "-R", "a+rX", self.folder)
        mount = ["-v", f"{self.folder}:{folder_at}:ro"]
        if read_only:  # buildah has no such flag, but the user can write only to these two
            mount += (
                ["--read-only"] if DOCKER else [f"-v{self.folder}:/{f}:ro" for f in ("tmp", "data")]
            )
        if DOCKER:
            self.container = f"wdsmock-test-{os.getpid()}"
            launch = ["docker", "run", "--rm", "--name", self.container, *mount]
            launch += ["-p", "127.0.0.1::2807", "wdsmock", *self.config["Cmd"], *flags]
        else:  # it shares this machine's network, so it must keep to loopback
            launch = ["buildah", "run", *mount, self.container, "--", *self.config["Entrypoint"]]
            launch += [*self.config["Cmd"], *flags, "--host", "127.0.0.1", "--port", "0"]
        process = self.enter(subprocess.Popen(launch, stdout=subprocess.PIPE, text=True))
        url = process.stdout.readline().split()[-1]
        if DOCKER:
            self.addCleanup(subprocess.run, ["docker", "rm", "-f", self.container])
            url = "http://" + self.call("docker", "port", self.container, "2807").stdout.strip()
            return process, url, None
        pid = list(descendants(process.pid))[-1]
        self.addCleanup(stop, process, pid)
        return process, url, pid

    def test_it_is_small_and_configured(self):
        print(f"the image holds {self.size / 1e6:.1f} MB")
        self.assertLessEqual(self.size, 18_000_000)
        self.assertEqual(self.config["User"], "65532:65532")
        self.assertEqual(self.config["Entrypoint"] + self.config["Cmd"], ["/wdsmock", "serve"])
        self.assertIn("WDSMOCK_HOST=0.0.0.0", self.config["Env"])
        self.assertIn("WDSMOCK_SITE=/site", self.config["Env"])
        self.assertIn("2807/tcp", self.config["ExposedPorts"])

    def test_it_serves_its_fixtures_is_healthy_and_stops(self):
        self.write("mounted.json", {"State": "Deleted"})
        process, url, pid = self.start("--db", "/data/tasks.db")
        with urllib.request.urlopen(url + status_path("mounted")) as reply:
            self.assertEqual(json.load(reply)["state"], "Deleted")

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

    def test_it_needs_no_writable_folder(self):
        for n in range(8):
            self.write(f"large.test/{n}.html", f"<h1>{n}</h1>".ljust(3 * 10**6))
        _, url, _ = self.start(folder_at="/site", read_only=True)
        with urllib.request.urlopen(f"{url}/_mock/pages/https://large.test/7.html") as reply:
            self.assertEqual(json.load(reply)["Fixture"]["Content"].strip(), "<h1>7</h1>")
        service = Service(url)
        self.assertTrue(service.scrape(service.start(shop.HOME), "css: h1"))

    def test_it_watches_mounted_yaml(self):
        path = self.write("t.yaml", "State: Created")
        _, url, _ = self.start("--watch")
        path.write_text("State: Deleted")
        wait_until(lambda: b"Deleted" in urllib.request.urlopen(url + status_path("t")).read())

    @unittest.skipIf(DOCKER, "its loopback is not this machine's")
    def test_it_plays_on_a_zookeeper_that_it_finds_by_name(self):
        zookeeper = ZooKeeper()
        self.addCleanup(zookeeper.remove)
        self.write("runner.json", {"Crawler": "crawler_1", "Group": "shop"})
        _, url, _ = self.start("--zookeeper", f"localhost:{zookeeper.start().port}")
        wait_until(lambda: b'"joined"' in urllib.request.urlopen(f"{url}/_mock/crawlers").read())

    def test_a_whole_query_runs_on_the_built_in_shop(self):
        _, url, _ = self.start()
        service = Service(url)
        pages = service.crawl(service.start(shop.HOME), "css: .categories a")
        rows = []
        while pages:
            page = pages.pop()
            pages += service.crawl(page, "css: .pages a[rel=next]")
            for product in service.crawl(page, "css: .product a"):
                rows.append((product["url"], *service.scrape(product, "css: h1, .price")))
        self.assertCountEqual(rows, shop.PRODUCTS)

    def test_a_page_that_ends_the_parser_does_not_end_the_server(self):
        self.write("bad.json", {"State": "Handled", "Content": "<table><math><mi><![CDATA[1]]>2"})
        service = Service(self.start()[1])
        with self.assertRaisesRegex(urllib.error.HTTPError, "422"):
            service.scrape({"id": "bad"}, "css: p")
        self.assertTrue(service.scrape(service.start(shop.HOME), "css: h1"))

    def test_a_mounted_site_is_read_in_the_charsets_that_it_declares(self):
        for label, encoding, text in CHARSETS:
            page = f'<meta charset="{label}"><h1>{text}</h1>'
            self.write(f"mounted.test/{label}.html", page.encode(encoding))
        _, url, _ = self.start(folder_at="/site")
        service = Service(url)
        for label, _, text in CHARSETS:
            with self.subTest(label=label):
                task = service.start(f"https://mounted.test/{label}.html")
                self.assertEqual(service.scrape(task, "css: h1"), [text])

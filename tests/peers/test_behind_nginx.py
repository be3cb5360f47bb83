"""A real browser, a real proxy with few settings or none, and pages of other origins."""

import gzip
import shutil
import subprocess

from browser import Chromium
from fake_server import fake_server, reply
from harness import DATA, Case, free_port, status_path, wait_until

CONFIG = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off; client_body_temp_path .; proxy_temp_path .;
    fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen 127.0.0.1:PORT;
        location / { proxy_pass URL; }
        location /mock/ { proxy_pass URL/; }
        location /proto/ { proxy_pass URL/; proxy_set_header X-Forwarded-Proto https; }
        location /prefix/ { proxy_pass URL/; proxy_set_header X-Forwarded-Prefix /prefix; }
        location /both/ {
            proxy_pass URL/;
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-Prefix /both;
        }
    }
}
"""


class InABrowser(Case):
    @classmethod
    def setUpClass(cls):
        cls.page = Chromium()
        cls.addClassCleanup(cls.page.close)

    def setUp(self):
        super().setUp()
        self.server = self.serve()

    def start_nginx(self):
        port = free_port()
        config = self.write("c", CONFIG.replace("PORT", str(port)).replace("URL", self.server.url))
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        nginx = self.enter(
            subprocess.Popen([program, "-e", "stderr", "-p", self.folder, "-c", config])
        )
        self.addCleanup(nginx.kill)
        wait_until((self.folder / "nginx.pid").exists)
        return port

    def test_the_dashboard_behind_a_proxy(self):
        port = self.start_nginx()
        har = self.write("shop.har.gz", gzip.compress((DATA / "login.har").read_bytes()))
        # To a name, over plain HTTP, a browser sends no Sec-Fetch-Site.
        for path, tenant in {"/": "default", "/mock/t/a": "a", "/mock/t/b/_mock": "b"}.items():
            self.page.open(f"http://devbox.test:{port}{path}")
            self.page.wait_for("#tasks", "handled")
            self.page.type("#files", str(har))
            self.page.wait_for("#message", "(shop-1")
            self.assertEqual(self.server.control("tasks/shop-1", tenant=tenant)["Polls"], 0)
            asked = self.page.evaluate("performance.getEntriesByType('resource').map(e => e.name)")
            self.assertEqual({"/mock/" in url for url in asked}, {path != "/"})
        self.assertEqual(self.page.complaints(), [])

    def test_a_location_leads_back_through_the_proxy(self):
        port = self.start_nginx()
        for prefix in "mock", "proto", "prefix", "both":
            url = f"http://127.0.0.1:{port}/{prefix}/api/v3/tasks/in-progress/crawl?selector=%2A"
            self.assertIn(f"Location: {url}", self.call("curl", "-si", url).stdout)

    def fetch(self, url, **options):
        script = (
            "fetch(...arguments).then(r => [r.status, r.headers.get('Retry-After')], () => null)"
        )
        return self.page.evaluate(script, url, options)

    def test_a_page_of_another_origin(self):
        other = fake_server(self, lambda _: reply("<p>", Content_Type="text/html"))
        self.server.seed({"Id": "t", "Http": 503, "Headers": {"Retry-After": "1"}})
        status = self.server.url + status_path("t")
        options = {"credentials": "include", "headers": {"X-Tenant-Id": "default"}}
        for host, expected in {"127.0.0.1": [503, "1"], "stranger.test": None}.items():
            self.page.open(f"http://{host}:{other.server_port}/")
            self.assertEqual(self.fetch(status, **options), expected)
            for headers in {}, {"X-Requested-With": "wdsmock"}, {"Sec-Fetch-Site": "same-origin"}:
                self.fetch(self.server.url + "/_mock/reset", method="POST", headers=headers)
            self.assertEqual(self.fetch(status), expected)
        start = {"method": "POST", "mode": "no-cors", "body": '{"StartUrls": ["http://a.test/"]}'}
        self.fetch(self.server.url + "/api/v3/jobs/j/start", **start)
        self.fetch(status, mode="no-cors")
        self.assertEqual(self.server.control("jobs")["Jobs"], [])
        self.assertEqual(self.server.control("tasks/t")["Polls"], 2)
        self.page.complaints()

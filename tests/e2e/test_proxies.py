"""The server behind a proxy, and beside the pages of other sites."""

from urllib.parse import urljoin

from harness import Case, status_path

REBOUND = "rebound.example.org:2807"


class Rebinding(Case):
    def code(self, server, host, **headers):
        return server.get("/_mock/tasks", {"Host": host, **headers}).code

    def test_a_strangers_name_cannot_reach_the_control_routes(self):
        server = self.serve()
        headers = {"Host": REBOUND, "Origin": f"http://{REBOUND}"}
        reply = server.request("POST", "/_mock/tasks", {"Id": "t", "State": 0}, headers)
        self.assert_refused(reply, 403, "rebound.example.org", "--allowed-host")
        self.assertEqual(server.poll("t"), [404])
        for host in REBOUND, "127.0.0.1.example.org", "localhost.example.org.", "a.latest":
            self.assertEqual(self.code(server, host), 403, host)
        self.assertEqual(server.get(status_path("handled"), headers).code, 403)
        self.assertEqual(server.get(status_path("handled"), {"Host": REBOUND}).code, 200)

    def test_names_that_nobody_can_register_pass(self):
        server = self.serve()
        hosts = "10.1.2.3 [::1]:80 [::ffff:1.2.3.4] wds:2807 a.localhost A.TEST. b.internal c.local"
        for host in hosts.split():
            self.assertEqual(self.code(server, host, Origin=f"http://{host}"), 200, host)

    def test_an_allowed_host_passes(self):
        server = self.serve("--allowed-host", "Mock.example.org", "--allowed-host", ".example.net")
        for host in "mock.example.org:1", "example.net", "a.b.example.net":
            self.assertEqual(self.code(server, host), 200, host)
        for host in "a.mock.example.org", "anexample.net":
            self.assertEqual(self.code(server, host), 403, host)
        done = self.mock("serve", "--port", "0", "--allowed-host", "https://a.org/", code=1)
        self.assertIn("one name", done.stderr)

    def test_any_name_passes_with_a_token_but_not_beyond_loopback(self):
        guarded = self.serve("--admin-token", "t")
        self.assertEqual(self.code(guarded, REBOUND, Authorization="Bearer t"), 200)
        self.assertEqual(self.code(self.serve("--host", "0.0.0.0"), REBOUND), 403)
        rebound = {"Host": REBOUND, "Origin": f"http://{REBOUND}"}
        self.assertEqual(guarded.get(status_path("handled"), rebound).code, 403)


class BehindAProxy(Case):
    def test_the_own_page_is_known_though_the_proxy_changes_host(self):
        server = self.serve()
        for origin, code in {"devbox:8080": 200, REBOUND: 403}.items():
            for sign in (
                {"Sec-Fetch-Site": "same-origin"},
                {"X-Requested-With": "wdsmock"},
                {"X-Forwarded-Host": origin},
            ):
                headers = {"Origin": f"http://{origin}", **sign}
                self.assertEqual(server.request("POST", "/_mock/reset", "", headers).code, code)
        stranger = {"Origin": "http://devbox:8080", "Sec-Fetch-Site": "same-site"}
        for method in "POST", "OPTIONS":
            self.assertEqual(server.request(method, "/_mock/reset", "", stranger).code, 403)
        self.assertEqual(server.get("/_mock/assets/main.js", stranger).code, 200)

    def test_the_way_to_the_page_keeps_a_prefix(self):
        server = self.serve()
        for path, tenant, target in [
            ("/", "", "/_mock/"),
            ("/", "a b", "/t/a%20b/_mock/"),
            ("/t/a:b", "", "/t/a%3Ab/_mock/"),
            ("/t/a/", "", "/t/a/_mock/"),
        ]:
            location = server.get(path, {"X-Tenant-Id": tenant}).headers["Location"]
            self.assertEqual(urljoin(f"http://p/mock{path}", location), f"http://p/mock{target}")
        for path, link in {"/_mock/": "assets", "/_mock": "_mock/assets"}.items():
            self.assertIn(f'src="{link}/main.js"', server.get(path).text)

    def test_a_location_is_the_url_that_the_client_used(self):
        server = self.serve()
        server.seed({"Id": "t", "Http": 202})
        for forwarded, start in [
            ({"Proto": "https", "Host": "a.org, b", "Prefix": "/mock/"}, "https://a.org/mock"),
            ({"Host": "a.org", "Port": "8080"}, "http://a.org:8080"),
            ({"Host": "a.org:81", "Port": "8080"}, "http://a.org:81"),
            ({"Proto": "https", "Port": "443", "Prefix": "//x y"}, "https://inner/x%20y"),
            ({"Prefix": "/a?b"}, "http://inner"),
        ]:
            headers = {f"X-Forwarded-{name}": value for name, value in forwarded.items()}
            for path in status_path("t"), "/api/v3/tasks/in-progress/crawl?selector=%2A":
                location = server.get(path, {"Host": "inner", **headers}).headers["Location"]
                self.assertEqual(location.split("?")[0], start + path.split("?")[0])
        reply = server.get(status_path("t"), {"Forwarded": 'for=x;proto=https;host="a.org:1",by=y'})
        self.assertEqual(reply.headers["Location"], "https://a.org:1" + status_path("t"))


class Credentials(Case):
    def test_a_page_on_loopback_or_an_allowed_host_may_send_them(self):
        server = self.serve("--allowed-host", "app.example.org")
        server.seed({"Id": "t", "Http": 503, "Headers": {"Retry-After": "1"}})
        own = "http://localhost:3000 http://127.0.0.2 http://[::1]:1 https://app.example.org"
        others = "https://example.net null http://127.0.0.1.example.net"
        for origin in 2 * (own + " " + others).split():  # the second time, from the cache
            for method in "GET", "OPTIONS":
                headers = server.request(method, status_path("handled"), None, {"Origin": origin})
                allowed = [
                    headers.headers[f"Access-Control-Allow-{n}"] for n in ("Origin", "Credentials")
                ]
                self.assertEqual(
                    allowed, [origin, "true"] if origin in own.split() else [None, None]
                )
        reply = server.get(status_path("t"), {"Origin": "http://localhost"})
        self.assert_has(reply.headers["Access-Control-Expose-Headers"], "Retry-After", "X-Trace-Id")

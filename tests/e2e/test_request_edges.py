"""How a request is read, and what a reply's headers say, at the edge of each rule."""

from harness import Case, as_bytes, raw_request, read_reply, status_path

MIB = 2**20
PAGE = {"State": "Handled", "Content": "<a href=b>x</a>"}
ONE = "?selector=css:a"
BY_NAME = "?scrapeParams[0].Name=n&scrapeParams[0].Selector=css:a"
START = {"StartUrls": ["https://a.test/"]}


class Requests(Case):
    def setUp(self):
        super().setUp()
        self.server = self.serve()

    def raw(self, line, *headers):
        with self.server.socket("\r\n".join([line, *headers, "\r\n"])) as connection:
            return read_reply(connection)


class Formats(Requests):
    def test_the_best_quality_in_accept_wins(self):
        xml, js = "application/xml", "application/json"
        for accept, expected in [
            (f"{xml};q=0.5, {js};q=0.4", "xml"),
            (f"{xml};q=0.4, {js};q=0.5", "json"),
            (f"{xml}; charset=utf-8; q=0.1 , {js};q=0.5", "json"),
            (f"{xml};q=high, {js};q=0.9", "xml"),
            (f"{xml} ;q=1, {js};q=0.9", "xml"),
            (f"{xml}, text/xml;q=0.1, {js};q=0.5", "xml"),
            (f"{js}, text/json;q=0.1, {xml};q=0.5", "json"),
            (f"*/*, application/*;q=0.1, {xml};q=0.5", "json"),
            (f"{xml};q=0.5, application/*", "json"),
            (f"{xml};q=0.5, text/*", "xml"),
            (f"{xml};q=0, */*;q=0.1", "json"),
            (f"{js};q=0, */*;q=0.1", "xml"),
            (f"*/*, {xml}", "xml"),
            (f"*/*, {js}", "json"),
            ("TEXT/JSON", "json"),
            (f"{xml}, {js};q=1", None),
            (f"{xml};q=0", None),
            (f"{js};q=0", None),
            ("text/html, application/xhtml+xml", None),
        ]:
            for prefix, default in ("/api", "json"), ("/api/mssql", "xml"):
                reply = self.server.get(f"{prefix}/v2/tasks/created/info", {"Accept": accept})
                self.assertEqual(reply.headers.get_content_subtype(), expected or default, accept)
                self.assertEqual(reply.headers["Vary"], "Accept")

    def test_each_route_has_its_format_its_shape_and_its_way_to_wait(self):
        tasks, values, named = '[{"id":', '["x"]', '[{"name":"n","values":["x"]}]'
        older = [
            ("crawl" + ONE, None, tasks),
            ("scrape" + ONE, None, values),
            ("scrape-multiple" + BY_NAME, None, named),
        ]
        v3 = [
            ("crawl" + ONE, None, tasks),
            ("crawl", {"Selector": "css:a"}, tasks),
            ("scrape" + ONE, None, named.replace('"n"', '"Data"')),
            ("scrape" + BY_NAME + "&selector=css:b", None, named),
            ("scrape", [{"Name": "n", "Selector": "css:a"}], named),
        ]
        self.server.seed({"Id": "done", **PAGE}, {"Id": "stays", "State": "Created"})
        for prefix, calls, unfinished, started in [
            ("/api/v1", older, 422, tasks),
            ("/api/v2", older, 202, tasks),
            ("/api/mssql/v2", older, 422, tasks),
            ("/api/v3", v3, 202, '["'),
            ("/api/mssql/v3", v3, 202, '["'),
        ]:
            start = "jobs/start" if "v1" in prefix else "jobs/j/start"
            rows = [(f"tasks/done/{path}", body, shape) for path, body, shape in calls]
            for path, body, shape in [*rows, (start, START, started)]:
                asked = "POST" if body else "GET", f"{prefix}/{path}", body
                subtype = self.server.request(*asked).headers.get_content_subtype()
                self.assertEqual(subtype, "xml" if "mssql" in prefix else "json", asked)
                reply = self.server.request(*asked, {"Accept": "application/json"})
                self.assertEqual(reply.text[: len(shape)], shape, asked)
                if path != start:
                    waiting = self.server.request(asked[0], asked[1].replace("done", "stays"), body)
                    self.assertEqual(waiting.code, unfinished, asked)

    def test_a_cached_status_is_that_of_its_own_step_generation_and_format(self):
        self.server.seed({"Id": "t", "Steps": [{"State": s, "Polls": 8} for s in (10, 11)]})
        for state in "Created", "Created", "InProgress", "InProgress":
            for path in "v2/tasks/t/info", "v3/tasks/t/download-status":
                for prefix, start in ("/api/", "{"), ("/api/mssql/", "<"):
                    text = self.server.get(prefix + path).text
                    self.assertEqual((text[0], "wdsmock.test" in text), (start, "v3" in path))
                    self.assertIn(state, text)


class Paths(Requests):
    def test_how_a_path_may_be_spelled(self):
        for path, code in {
            "/API/V2/Tasks/created/INFO": 200,
            "/api/v2/tasks/created/info/": 200,
            "///api/v2/tasks/created/info": 200,
            "//T/a///ready/": 200,
            "/api/v2/tasks/CREATED/info": 404,
            "/api/v2/tasks/created/info//": 404,
            "/api/v2/tasks/created/infos": 404,
            "/read": 404,
            "/readyy": 404,
            "/api/retrieval": 404,
            "/t//ready": 400,
            "/t/a%0Ab/ready": 400,
            "/t/%FF/ready": 400,
            f"/t/{'a' * 256}/ready": 200,
            f"/t/{'a' * 257}/ready": 400,
            "https://localhost/ready": 200,
            "ftp://localhost/ready": 404,
        }.items():
            self.assertEqual(self.raw(f"GET {path} HTTP/1.0").code, code, path)
        self.assert_refused(self.server.get("/api/v2/tasks//info"), 404, "no route")

    def test_a_tenants_name_is_decoded_only_in_the_path(self):
        self.server.get("/t/a%20b/ready")
        for name in "c%20d", "":
            self.server.get("/ready", {"X-Tenant-Id": name})
        for second, code in ("e ", 200), ("ee", 400), ("E", 400):
            reply = self.raw("GET /ready HTTP/1.0", "X-Tenant-Id: e", f"x-tenant-id: {second}")
            self.assertEqual(reply.code, code, second)
        self.assertEqual(
            self.server.control("tenants")["Tenants"], ["a b", "c%20d", "default", "e"]
        )

    def test_allow_names_each_method_once(self):
        for path, allowed in {
            "/ready": "GET, HEAD, OPTIONS",
            "/api/v1/jobs/start": "POST, OPTIONS",
            "/api/v3/tasks/t/crawl": "POST, GET, HEAD, OPTIONS",
            "/_mock/tasks/t": "GET, HEAD, PUT, DELETE, OPTIONS",
        }.items():
            for method, code in ("PATCH", 405), ("OPTIONS", 204):
                reply = self.server.request(method, path)
                self.assertEqual((reply.code, reply.headers["Allow"]), (code, allowed))
        self.assertEqual(self.server.request("OPTIONS", "/nope").headers["Allow"], "OPTIONS")

    def test_only_a_url_keeps_its_last_slash_as_an_id(self):
        self.server.seed(
            *({"Page": f"https://a.test/{path}", "Content": path} for path in ("b", "b/")),
            {"Id": "a/b", "State": 0},
            {"Match": "x*", "State": 0},
        )
        for path in "b", "b/":
            page = self.server.control(f"pages/https://a.test/{path}")
            self.assertEqual(page["Fixture"]["Content"], path)
        self.assertEqual(self.server.control("tasks/a/b/")["Fixture"]["Id"], "a/b")
        self.assertEqual(self.server.control("matches/x*/")["Fixture"]["Match"], "x*")


class Locations(Requests):
    def setUp(self):
        super().setUp()
        self.server.seed({"Id": "t", "Http": 202})
        self.path = status_path("t")

    def test_what_a_proxy_says_is_used_only_if_it_is_sound(self):
        host, port, prefix = "X-Forwarded-Host: ", "X-Forwarded-Port: ", "X-Forwarded-Prefix: "
        https = "X-Forwarded-Proto: HTTPS , http"
        for headers, start in [
            ([port + "80"], "http://in"),
            ([port + "443"], "http://in:443"),
            ([port + "80, 1", https], "https://in:80"),
            ([port + "1"], "http://in:1"),
            ([port + "0"], "http://in"),
            ([port + "65536"], "http://in"),
            ([port + "81", host + "[::1]"], "http://[::1]:81"),
            ([port + "81", host + "[::1]:82"], "http://[::1]:82"),
            (["X-Forwarded-Proto: httpsx"], "http://in"),
            (["Forwarded: for=x; Host = a ; proto=http", host + "b", https], "http://a"),
            (["Forwarded: for=x, host=a", host + "b", https], "https://b"),
            ([prefix + "a//b/, /c"], "http://in/a/b"),
            *(([prefix + f"/a{sign}b"], "http://in") for sign in "?#\\"),
            *(([host + f"a{sign}b", port + "81"], "") for sign in "/?#@\\"),
        ]:
            reply = self.raw(f"GET {self.path} HTTP/1.1", "Host: in", *headers)
            self.assertEqual(reply.headers["Location"], start + self.path, headers)
        self.assertEqual(self.raw(f"GET {self.path} HTTP/1.0").headers["Location"], self.path)

    def test_it_is_left_for_nginx_to_rewrite_only_if_nginx_will(self):
        own = f"in:{self.server.port}"
        for version, headers, start in [
            ("1.0", [f"Host: {own}"], f"http://{own}"),
            ("1.1", [f"Host: {own}"], f"https://{own}/p"),
            ("1.0", ["Host: in:1"], "https://in:1/p"),
            ("1.0", [f"Host: {own}", "X-Forwarded-Host: out"], "https://out/p"),
        ]:
            forwarded = "X-Forwarded-Proto: https", "X-Forwarded-Prefix: /p"
            reply = self.raw(f"GET {self.path} HTTP/{version}", *headers, *forwarded)
            self.assertEqual(reply.headers["Location"], start + self.path, (version, headers))

    def test_it_keeps_the_query_and_gives_way_to_a_steps_own(self):
        query = "?a=%2F&flag&empty="
        location = self.server.get(self.path + query).headers["Location"]
        self.assertEqual(location, self.server.url + self.path + query)
        own = {"Location": "/else", "content-type": "a/b"}
        self.server.seed({"Id": "t", "Steps": [{"Http": 202, "Headers": own, "Body": "x"}, 0]})
        headers = self.server.get(self.path).headers
        self.assertEqual([headers.get_all(name) for name in own], [["/else"], ["a/b"]])
        self.server.seed({"Id": "t", "Http": 201})
        self.assertNotIn("Location", self.server.get(self.path).headers)

    def test_a_call_gets_202_if_its_location_has_up_to_4_kib(self):
        self.server.seed({"Id": "t", "State": "Created"})
        path = "/api/v3/tasks/t/crawl?selector=css%3A{}&attributeName=b"
        longest = "a" * (4096 - len(self.server.url + path.format("")))
        reply = self.server.get(path.format(longest))
        self.assertEqual(reply.headers["Location"], self.server.url + path.format(longest))
        self.assertEqual(self.server.get(path.format(longest + "a")).code, 422)


class Headers(Requests):
    def test_each_area_has_its_own(self):
        names = "Content-Type", "Cache-Control", "X-Content-Type-Options"
        text, problem = "text/plain; charset=utf-8", "application/problem+json"
        for path, expected in {
            "/nope": (text, None, "nosniff"),
            "/_mock/nope": (problem, "no-store", "nosniff"),
            "/_mock/assets/nope": (problem, "no-store", "nosniff"),
            "/_mock/assets/icon.svg": ("image/svg+xml", "no-store", "nosniff"),
        }.items():
            headers = self.server.get(path).headers
            self.assertEqual(tuple(headers[name] for name in names), expected, path)
        error = self.server.get("/_mock/nope").json
        self.assertEqual((error["title"], error["status"]), ("Not Found", 404))

    def test_a_trace_id_starts_at_400_and_leads_to_the_journal(self):
        self.server.seed({"Id": "t", "Steps": [{"Http": 399}, {"Http": 400}]})
        ids = [self.server.get(status_path("t")).headers["X-Trace-Id"] for _ in range(2)]
        self.assertEqual(ids, [None, self.server.control("requests")["Requests"][1]["TraceId"]])
        self.assertGreater(self.server.get("/_mock/nope").headers["X-Trace-Id"], ids[1])

    def test_a_page_may_read_all_that_a_reply_has(self):
        self.server.seed({"Id": "t", "Http": 200, "Headers": {"X-Mine": "1"}})
        usual = "*, Location, WWW-Authenticate, X-Trace-Id"
        self.server.poll("created")  # the reply that is cached has no CORS
        for task, exposed in {"created": None, "nope": usual, "t": usual + ", X-Mine"}.items():
            headers = self.server.get(status_path(task), {"Origin": "http://localhost"}).headers
            self.assertEqual(headers["Access-Control-Expose-Headers"], exposed)
            self.assertIn("Origin", headers.get_all("Vary"))
        self.assertEqual(
            self.server.get(status_path("created")).headers.get_all("Vary"), ["Accept"]
        )

    def test_a_preflight_echoes_only_what_is_short(self):
        def preflight(path, origin="http://localhost", asked=""):
            headers = {"Origin": origin, "Access-Control-Request-Headers": asked}
            return self.server.request("OPTIONS", path, None, headers)

        for size, is_echoed in (0, False), (2047, True), (2048, False):
            headers = preflight("/ready", asked="a" * size).headers
            allowed = "a" * size if is_echoed else "Authorization, *"
            self.assertEqual(headers["Access-Control-Allow-Headers"], allowed)
        self.assertEqual(headers["Access-Control-Allow-Methods"], "GET, HEAD, POST, PUT, OPTIONS")
        self.assertEqual(preflight("/ready", "http://\xff.localhost").code, 403)
        for size, code in (299, 204), (300, 403):
            origin = "http://" + "a" * (size - len("http://.localhost")) + ".localhost"
            self.assertEqual(preflight("/ready", origin).code, code)
        self.assertNotIn(
            "Access-Control-Allow-Methods", preflight("/_mock/tasks", self.server.url).headers
        )

    def test_who_may_call_each_area(self):
        self.server = self.serve("--allowed-host", "app.example.org")
        for headers, codes in [
            ({"Origin": "http://localhost:1"}, [200, 200, 403, 200]),
            ({"Origin": "http://app.example.org"}, [200, 200, 200, 200]),
            ({"Origin": "http://a.test"}, [403, 403, 403, 200]),
            ({"Origin": "http://a.test", "X-Requested-With": "other"}, [403, 403, 403, 200]),
            ({"Origin": "null", "Sec-Fetch-Site": "same-origin"}, [403, 403, 403, 200]),
            ({"Sec-Fetch-Site": "cross-site"}, [403, 403, 403, 200]),
            ({"Sec-Fetch-Site": "same-site"}, [200, 200, 200, 200]),
            ({"Host": "a.example.org"}, [200, 200, 403, 200]),
        ]:
            paths = status_path("created"), "/ready", "/_mock/clock", "/_mock/"
            replies = [self.server.get(path, headers) for path in paths]
            self.assertEqual([reply.code for reply in replies], codes, headers)
            self.assertNotIn("Access-Control-Allow-Origin", replies[2].headers)

    def test_credentials_are_asked_for_by_area(self):
        self.server = self.serve("--auth", "a:", "--admin-token", "t")
        for path, authorization, code, cause in [
            ("/smoothcrawler/node/example-crawler/task", "Bearer t", 401, "needs Basic"),
            ("/nope", "Basic YTpi", 401, "is wrong"),
            ("/nope", "Basic YTo=", 404, ""),
            ("/_mock/nope", "Basic YTo=", 401, "--admin-token"),
            ("/_mock/clock", "Bearer T", 401, "--admin-token"),
            ("/_mock/clock", "Bearert", 401, "--admin-token"),
            ("/_mock/clock", "bearer  t", 200, ""),
            ("/_mock/tasks/created", "Bearer t", 200, '"NeedsAuth":true'),
            *((f"/_mock/{n}", "", 200, "") for n in ("", "openapi.json", "fixture.schema.json")),
        ]:
            reply = self.server.get(path, {"Authorization": authorization})
            self.assert_refused(reply, code, cause)
        self.assertIn("Bearer", self.server.get("/_mock/clock").headers["WWW-Authenticate"])


class Bodies(Requests):
    def test_each_compression_that_cannot_be_read_gets_415(self):
        for encoding in "zstd", "compress", "x-compress", "identity , BR", "deflate,gzip":
            reply = self.server.request("POST", "/_mock/reset", "", {"Content-Encoding": encoding})
            self.assertEqual(reply.code, 415, encoding)
        empty = self.server.request("POST", "/_mock/reset", "", {"Content-Encoding": "gzip"})
        self.assertEqual(empty.code, 200)

    def test_a_body_that_is_too_large_is_refused_before_it_is_sent(self):
        waits = "Expect: 100-continue\r\n"
        for size, expect, code in (
            (64 * MIB, waits, b"100"),
            (64 * MIB + 1, waits, b"413"),
            (1024 * MIB + 1, "", b"413"),
        ):
            head = f"POST /api/v1/jobs/start HTTP/1.1\r\nHost: a\r\nContent-Length: {size}\r\n"
            with self.server.socket(f"{head}{expect}\r\n") as connection:
                self.assertEqual(connection.recv(100).split()[1], code, size)
        self.assertEqual(list(self.server.control("report")["Counts"]), ["bad-request"])

    def test_each_kind_of_body_may_fill_its_limit(self):
        self.server.seed({"Id": "t", **PAGE})
        for path, body, limit in [
            ("/api/v3/tasks/t/crawl", {"Selector": "*"}, MIB),
            ("/api/v1/jobs/start", START, 16 * MIB),
            ("/_mock/clock", {"Frozen": True}, 16 * MIB),
        ]:
            for size, code in (limit, 200), (limit + 1, 413):
                reply = self.server.request("POST", path, as_bytes(body).ljust(size))
                self.assertEqual(reply.code, code, (path, size))

    def test_each_list_may_fill_its_limit(self):
        self.server.seed({"Id": "t", **PAGE})
        named = [{"Name": str(n), "Selector": "*"} for n in range(1000)]
        self.assertEqual(
            len(self.server.request("POST", "/api/v3/tasks/t/scrape", named).json), 1000
        )
        self.server.start("https://a.test/")
        for count, code in (0, 400), (10_000, 200), (10_001, 413):
            config = {"StartUrls": START["StartUrls"] * count}
            self.assertEqual(
                self.server.request("POST", "/api/v3/jobs/job/start", config).code, code
            )

    def test_a_selection_in_a_query_names_its_fault(self):
        self.server.seed({"Id": "t", **PAGE})
        name = "scrape-multiple?scrapeParams"
        for query, code, cause in [
            (name + "[999].Name=a", 400, "$[0]: the selector is empty"),
            (name + "[1000].Name=a", 400, "below 1000"),
            (name + "[x].Name=a", 400, "below 1000"),
            (name + "[0]Name=a", 400, "below 1000"),
            (name + "[0].Name=&scrapeParams[0].Selector=*", 400, "Name: is required"),
            (name + "[0].NAME=a&SCRAPEPARAMS%5B0%5D.selector=css:a&other=1", 200, '["x"]'),
            ("scrape-multiple", 400, "nothing to scrape"),
            ("scrape?selector=+", 400, "is empty"),
            ("scrape?selector=CSS:+", 400, "is empty"),
            ("scrape?selector=xpath:", 400, "is empty"),
            ("scrape?selector=%00&a=b", 400, "%00"),
            ("scrape?selector=css:a&convert=", 200, '["x"]'),
            ("scrape?selector=css:a&convert=md", 501, "Convert"),
            ("scrape?selector=css:a&attributeName=VAL", 200, '["x"]'),
            ("scrape?selector=+*+", 200, "<a href=b>"),
            ("crawl?selector=css:a&attributeName=val", 200, 'test/x"'),
        ]:
            self.assert_refused(self.server.get(f"/api/v1/tasks/t/{query}"), code, cause)

    def test_the_journal_keeps_64_kib_of_whole_characters(self):
        for ascii_bytes in range(65_531, 65_538):
            body = ("a" * ascii_bytes + "😀").encode()
            self.server.pipeline([raw_request("POST", "/nope", body)])
            (request,) = self.server.control("requests?order=newest&limit=1")["Requests"]
            self.assertEqual(request["Body"][65_500:], body[65_500:65_536].decode(errors="ignore"))

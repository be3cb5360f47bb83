"""The mocked service's routes, seen by a client that shares no code with the server."""

import json
from xml.etree import ElementTree

from harness import DATA, STATES, Case, capitalised, read_reply, status_path

ROUTES = {
    "/api/v1/tasks/{}/info": "json",
    "/api/mssql/v2/tasks/{}/info": "xml",
    "/api/mssql/v3/tasks/{}/download-status": "xml",
    "/api/v2/tasks/{}/info": "json",
    "/api/v3/tasks/{}/download-status": "json",
}
XML = {"Accept": "application/xml"}


class ServiceRoutes(Case):
    def test_each_state_on_each_route_in_both_formats(self):
        server = self.serve()
        for route in ROUTES:
            for task, state in STATES.items():
                with self.subTest(route=route, task=task):
                    status = server.get(route.format(task), {"Accept": "application/json"}).json
                    self.assertEqual((status["state"], status["taskState"]), (state, state))
                    root = ElementTree.fromstring(server.get(route.format(task), XML).body)
                    self.assertEqual(root.findtext("State"), state)
                    self.assertEqual(root.find("Url") is not None, "v3" in route)

    def test_accept_decides_and_the_route_breaks_a_tie(self):
        server = self.serve()
        for route, default in ROUTES.items():
            for accept, expected in {
                "": default,
                "*/*": default,
                "text/xml": "xml",
                "application/json, text/plain, */*": "json",
                "application/json;q=0.5, application/xml": "xml",
            }.items():
                reply = server.get(route.format("created"), {"Accept": accept})
                self.assertEqual(reply.headers.get_content_subtype(), expected, (route, accept))

    def test_the_vendors_bytes_survive_the_database(self):
        values = json.loads((DATA / "wire/full.values.json").read_text())
        self.mock("seed", "--db", "f.db", self.write("t1.json", values))
        server = self.serve("--db", self.folder / "f.db")
        with server.socket((DATA / "wire/requests/status-v3.http").read_bytes()) as connection:
            self.assertEqual(read_reply(connection).body, (DATA / "wire/full.xml").read_bytes())
        reply = server.get("/api/v1/tasks/t1/info", XML)
        self.assertEqual(reply.body, (DATA / "wire/full-v1.xml").read_bytes())

    def test_probes(self):
        server = self.serve("--auth", "a:b")
        for path in "/ready", "/health", "/api/mssql/v2/status/ready", "/api/mssql/v3/status/ready":
            reply = server.get(path)
            self.assertEqual((reply.code, reply.text), (200, "Healthy"))

    def test_an_error_is_one_line_with_a_trace_id(self):
        server = self.serve()
        for method, path, code, cause in [
            ("GET", status_path("nope"), 404, 'no task "nope"'),
            ("GET", "/api/v9/tasks", 404, "no route"),
            ("DELETE", status_path("handled"), 405, "GET, HEAD"),
            ("GET", status_path("a\0b"), 400, "%00"),
            ("POST", "/api/v2/jobs/j/start", 400, "empty"),
            ("GET", "/api/mssql/v2/tasks/handled/crawl", 400, "selector"),
        ]:
            reply = server.request(method, path)
            self.assertEqual((reply.code, reply.text.count("\n")), (code, 1), path)
            self.assertIn(cause, reply.text)
            self.assertEqual(reply.headers.get_content_type(), "text/plain")
            self.assertRegex(reply.headers["X-Trace-Id"], "^[0-9a-f]{16}$")

    def test_keys_are_camel_case_unless_pascal_is_asked_for(self):
        status = self.serve().get(status_path("handled")).json
        self.assertEqual(list(status), ["url", "taskState", "state", "result", "intermedResults"])
        self.assertEqual(status["result"]["responseHeaders"][0]["name"], "Content-Type")
        pascal = self.serve("--json-case", "pascal").get(status_path("handled")).json
        self.assertEqual(pascal, json.loads(json.dumps(status), object_hook=capitalised))

    def test_the_routes_that_are_not_mocked_blame_no_client(self):
        server = self.serve()
        for method, path in [
            ("POST", "/mcp"),
            ("GET", "/t/default/MCP/"),
            ("GET", "/mcp/sse"),
            ("GET", "/api/retrieval/v1/job/query?q=lamp"),
        ]:
            self.assert_refused(server.request(method, path), 501, "not mocked")
        self.assertEqual(server.control("report")["Counts"], {})
        self.assertEqual(server.get("/mcpx").code, 404)

    def test_an_id_may_hold_a_slash_escaped_or_not(self):
        server = self.serve()
        server.seed({"Id": "a/b", "State": "Deleted"}, {"Id": "a%2Fb", "State": "Created"})
        for spelled, state in {"a%2Fb": "Deleted", "a/b": "Deleted", "a%252Fb": "Created"}.items():
            self.assertEqual(server.get(f"/api/v2/tasks/{spelled}/info").json["state"], state)

    def test_head_and_preflight_are_not_polls(self):
        server = self.serve()
        server.seed({"Id": "t", "Steps": [{"Http": 500}, "Handled"]})
        asked = {"Origin": "http://localhost:3000", "Access-Control-Request-Headers": "x-tenant-id"}
        reply = server.request("OPTIONS", status_path("t"), headers=asked)
        self.assertEqual(reply.code, 204)
        self.assertEqual(reply.headers["Access-Control-Allow-Origin"], asked["Origin"])
        self.assertEqual(reply.headers["Access-Control-Allow-Headers"], "x-tenant-id")
        self.assertEqual(server.request("HEAD", status_path("t")).code, 500)
        self.assertEqual(server.poll("t", times=2), [500, "Handled"])

    def test_an_h2c_upgrade_with_a_chunked_body_gets_an_ordinary_answer(self):
        body = '{"StartUrls": ["https://example.com/"]}'
        request = (
            "POST /api/v3/jobs/j/start HTTP/1.1\r\nHost: h\r\nUpgrade: h2c\r\n"
            "Connection: Upgrade, HTTP2-Settings\r\nHTTP2-Settings: AAMAAABk\r\n"
            f"Transfer-Encoding: chunked\r\n\r\n{len(body):x}\r\n{body}\r\n0\r\n\r\n"
        )
        with self.serve().socket(request) as connection:
            reply = read_reply(connection)
        self.assertEqual((reply.code, len(reply.json)), (200, 1))

"""Route fixtures, and what an Http step can say."""

import email.utils
from datetime import datetime, timedelta

from harness import Case, raw_request, status_path

START = "/api/v3/jobs/job/start"
URLS = {"StartUrls": ["https://a.test/"]}
PATHS = {
    "start": ["/api/v1/jobs/start", "/api/mssql/v2/jobs/j/start", START],
    "ready": ["/ready", "/api/mssql/v3/status/ready"],
    "status": ["/api/v1/tasks/handled/info", status_path("handled")],
    "crawl": [
        "/api/v1/tasks/handled/crawl?selector=*",
        "/api/mssql/v3/tasks/handled/crawl?selector=*",
    ],
    "scrape": ["/api/v2/tasks/handled/scrape?selector=*", "/api/v1/tasks/handled/scrape-multiple"],
}


def starts(server, tenant=None):
    return sum(job["Starts"] for job in server.control("jobs", tenant=tenant)["Jobs"])


class RouteScripts(Case):
    def test_each_scripts_its_own_routes_in_its_own_tenant(self):
        server = self.serve()
        for name in PATHS:
            server.seed({"Route": name.upper(), "Http": 418, "Body": name}, tenant=name)
        for tenant in [*PATHS, "other"]:
            for name, paths in [*PATHS.items(), ("health", ["/health"])]:
                for path in paths:
                    method, body = ("POST", URLS) if name == "start" else ("GET", None)
                    reply = server.request(method, f"/t/{tenant}{path}", body)
                    self.assertEqual(reply.code == 418, name == tenant, (tenant, path))

    def test_only_a_step_that_passes_does_the_work(self):
        server = self.serve()
        steps = [
            {"Http": 503},
            {"Drop": "close"},
            {"Http": 502, "Pass": True},
            {"Drop": "close", "Pass": True},
            {"Pass": True, "CutAfterBytes": 3},
            "pass",
        ]
        server.seed({"Route": "start", "Steps": steps})
        counts = []
        for _ in steps:
            with server.socket(raw_request("POST", START, URLS)) as connection:
                connection.recv(1000)
            counts.append(starts(server))
        self.assertEqual(counts, [0, 0, 1, 2, 3, 4])
        journal = server.control("requests")["Requests"]
        replies = ["503", "close", "502", "close", "200, cut short", "200"]
        self.assertEqual([(r["RouteStep"], r["Reply"]) for r in journal], list(enumerate(replies)))

    def test_a_tasks_script_moves_only_when_its_poll_passes(self):
        server = self.serve()
        self.assertEqual(server.poll("ends-deleted", "warm", times=3)[-1], "Deleted")
        steps = [{"Http": 503, "Polls": 2}, {"Http": 500, "Pass": True}, "Pass"]
        server.seed({"Route": "status", "Steps": steps})
        self.assertEqual(server.request("HEAD", status_path("ends-deleted")).code, 503)
        self.assertEqual(
            server.poll("ends-deleted", times=5), [503, 503, 500, "InProgress", "Deleted"]
        )
        self.assertEqual(server.control("tasks/ends-deleted")["Polls"], 3)

    def test_seconds_follow_the_clock_and_seeding_restarts(self):
        server = self.serve()
        outage = {"Route": "ready", "Steps": [{"Http": 503, "Seconds": 600}, "Pass"]}
        for _ in range(2):
            server.seed(outage)
            self.assertEqual([server.get("/ready").code for _ in range(3)], [503] * 3)
            server.control("clock", {"AdvanceSec": 600})
            self.assertEqual(server.get("/ready").text, "Healthy")

    def test_a_delay_holds_back_a_reply_that_passes(self):
        server = self.serve()
        server.poll("handled")  # so that its reply is cached
        server.seed({"Route": "status", "Pass": True, "DelayMs": 3_600_000})
        with server.socket(raw_request("GET", status_path("handled"))) as connection:
            connection.settimeout(0.2)
            self.assertRaises(TimeoutError, connection.recv, 1)

    def test_it_is_stored_exported_and_reset(self):
        script = {
            "Route": "ready",
            "Description": "d",
            "Steps": [{"Http": 503, "Body": "x"}, {"Pass": True}],
        }
        self.mock("seed", "--db", "f.db", self.write("r.json", script))
        server = self.serve("--db", self.folder / "f.db")
        server.seed({"Route": "ready", "Http": 418}, tenant="own")
        server.stop(kill=True)
        self.assertEqual(self.export("--db", "f.db"), [script])
        server = self.serve("--db", self.folder / "f.db")
        codes = [server.get(f"/t/{tenant}/ready").code for tenant in "a a b own".split()]
        server.control("reset", {}, "own")
        self.assertEqual([*codes, server.get("/t/own/ready").code], [503, 200, 503, 418, 503])

    def test_credentials_are_checked_first(self):
        server = self.serve("--auth", "a:b")
        server.seed({"Route": "status", "Steps": [{"Http": 503}, "Pass"]})
        self.assertEqual(server.poll("handled"), [401])
        self.assertEqual(
            server.get(status_path("handled"), {"Authorization": "Basic YTpi"}).code, 503
        )


class HttpSteps(Case):
    def test_a_date_is_counted_from_the_tenants_clock(self):
        server = self.serve()
        step = {"Http": 503, "Headers": {"Retry-After": "{now+90}", "X-Plain": "{nowhere}"}}
        server.seed({"Id": "t"} | step, {"Route": "ready"} | step)
        for days in 0, 31, 59, 200:
            now = server.control("clock", {"Frozen": True, "AdvanceSec": days * 86400})["Now"]
            later = datetime.fromisoformat(now[:19] + "+00:00") + timedelta(seconds=90)
            for path in status_path("t"), "/ready", "/api/v1/tasks/t/crawl?selector=*":
                headers = server.get(path).headers
                self.assertEqual(headers["Retry-After"], email.utils.format_datetime(later, True))
                self.assertEqual(headers["X-Plain"], "{nowhere}")

    def test_a_client_that_asks_for_xml_gets_the_xml_body(self):
        server = self.serve("--db", self.folder / "f.db")
        server.seed({"Id": "t", "Http": 200, "Body": "{}", "XmlBody": "<a/>"})
        for kind, body in ("application/json", "{}"), ("application/xml", "<a/>"):
            reply = server.get(status_path("t"), {"Accept": kind})
            self.assertEqual((reply.headers.get_content_type(), reply.text), (kind, body))

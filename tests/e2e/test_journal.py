"""What a client sent, as GET /_mock/requests gives it."""

import gzip
import json
from urllib.parse import urlencode

from harness import DATA, SANITIZED, Case, raw_request, read_reply, status_path

START = "/api/v3/jobs/job/start"
URLS = {"StartUrls": ["https://a.test/"]}


class JournalCase(Case):
    def requests(self, server, tenant=None):
        return server.control("requests", tenant=tenant)["Requests"]


class WhatWasSent(JournalCase):
    def test_headers_query_and_body_are_as_sent(self):
        server = self.serve()
        body = json.dumps(URLS | {"Cookies": {"UseCookies": True}, "JobName": "é"}, indent=1)
        head = f"POST {START}?a=b+c%20d&flag&e= HTTP/1.1\r\nHost: h\r\nuser-AGENT: shop/1.2\r\n"
        head += f'X-Twice: 1\r\nX-Empty:\r\nx-twice: "2"\r\nContent-Length: {len(body)}\r\n\r\n'
        with server.socket(head + body) as connection:
            self.assertEqual(read_reply(connection).code, 200)
        server.poll("handled")
        start, poll = self.requests(server)
        self.assertEqual(
            (start["Query"], start["Body"], start["BodyBytes"]),
            ("a=b+c%20d&flag&e=", body, len(body)),
        )
        self.assertEqual(
            start["Headers"],
            {
                "Host": "h",
                "user-AGENT": "shop/1.2",
                "X-Twice": '1, "2"',
                "X-Empty": "",
                "Content-Length": str(len(body)),
            },
        )
        self.assertEqual((poll["Query"], poll["Body"], poll["BodyBytes"]), (None, None, 0))

    def test_requests_of_one_connection_share_its_number(self):
        server = self.serve()
        with server.connect() as connection:
            for _ in range(2):
                connection.request("GET", "/ready")
                connection.getresponse().read()
        server.get("/ready")
        first, second, third = (request["Connection"] for request in self.requests(server))
        self.assertEqual(first, second)
        self.assertNotEqual(second, third)

    def test_a_body_is_unpacked_and_cut_between_characters(self):
        server = self.serve()
        body = json.dumps(URLS | {"JobName": "€" * 30_000}, ensure_ascii=False).encode()
        server.request("POST", START, gzip.compress(body), {"Content-Encoding": "gzip"})
        (request,) = self.requests(server)
        self.assertEqual(request["BodyBytes"], len(body))
        self.assertEqual(request["Body"], body[:65536].decode(errors="ignore"))
        self.assertNotEqual(len(request["Body"].encode()), 65536)

    def test_the_vendors_requests_lose_only_their_secrets(self):
        server = self.serve()
        files = sorted((DATA / "crawl/requests").glob("*.http"))
        for file in files:
            server.replay(file)
        for file, request in zip(files, self.requests(server), strict=True):
            head, body = file.read_bytes().decode().split("\r\n\r\n", 1)
            self.assertEqual(request["Query"] or "", head.split()[1].partition("?")[2])
            sent, shown = body.splitlines(), (request["Body"] or "").splitlines()
            changed = [b.strip() for a, b in zip(sent, shown, strict=True) if a != b]
            expected = ["<Password>redacted</Password>"] * body.count("<Password>")
            self.assertEqual(changed, expected, file.name)


HEADERS = {
    "Authorization": ("Basic SECRET", "Basic redacted"),
    "Proxy-Authorization": ("SECRET", "redacted"),
    "Cookie": ("a=SECRET; b=SECRET", "a=redacted; b=redacted"),
    **dict.fromkeys(
        "X-Api-Key X-App-Key X-APIKey X-Auth X-Session Authentication X-CSRFToken".split(),
        ("SECRET", "redacted"),
    ),
    "X-Author": ("ann", "ann"),
    "Link": (
        "<http://u:SECRET@h/?token=SECRET>; rel=a",
        "<http://u:redacted@h/?token=redacted>; rel=a",
    ),
    "Referer": (
        "http://u:SECRET@h/?page=2&token=SECRET",
        "http://u:redacted@h/?page=2&token=redacted",
    ),
}
BODIES = [
    '{"Proxy": {"Proxies": [{"Host": "u:SECRET@p.test", "UserName": "u", "password": "SECRET"}]}}',
    '{"DefaultRequestHeaders": [{"Name": "Accept", "Values": ["*/*"]}, '
    '{"Values": ["Bearer SECRET", "Basic SECRET"], "Name": "authorization"}]}',
    '{"Headers": {"Cookie": "sid=SECRET", "X-Auth-Token": ["SECRET"]}}',
    r'{"StartUrls": ["https:\/\/u:SECRET@a.test\/?a=1\u0026api_key=SECRET"]}',
    "{'Password': 'SECRET', 'UseProxy': True}",
    '{"Password": "SECRET',
    '{"StartUrls": ["ftp://u:SECRET@a.test/"], '
    '"Proxy": {"Proxies": ["http://u:SECRET@p", "u:SECRET@p"]}}',
    '{"StartUrls": ["http://a.test/"], "Headers": {"DefaultRequestHeaders": '
    '["Authorization: Bearer SECRET", {"Name": "X-Api-Key", "Values": "SECRET"}]}}',
    '{"StartUrls": "https://u:SECRET@a.test/"}',
    """["[name=keywords]", "css: a[href*='?token=']", "xpath: //a[@href='/?token=SECRET']/@id"]""",
    '{"Values": ["SECRET',
    '{"DefaultRequestHeaders": [["Accept", "*/*"], '
    '["X-Api-Key", "SECRET"], ["Cookie", ["a=SECRET"]]]}',
    '{"StartUrls": ["http://a.test/"], '
    '"Headers": {"DefaultRequestHeaders": ["X-Auth", "SECRET", "A", "b"]}}',
    '{"Headers": ["X-Auth:SECRET", "Name: X-Auth; Values: SECRET"]}',
    '{"Cookies": [{"Name": "a", "Value": "SECRET", "Path": "/"}], "Auth": {"a": ["SECRET"]}}',
    '{"StartUrls": ["https://u:SECRET@a.test/", "u:SECRET@a.test/", "//u:SECRET@a.test", "a@b.c"]}',
    '{"StartUrls": ["https://a.test/;jsessionid=SECRET?user%5Bpass%5D=SECRET&sort_key=price"]}',
    '{"StartUrls": ["https://a.test/?next=https%3A%2F%2Fu%3ASECRET%40h%2F%3Fsig%3DSECRET%26a%3D1"]}',
    '["xpath://m:a/@href", "mailto:a@b.c", "http://h:80/a@b?keyword=lampshade&code=US&monkey=banana"]',
    "<JobConfig><StartUrls><string>http://a.test/?a=1&amp;token=SECRET</string></StartUrls>",
    "JobName=a&Password=SECRET",
    '// a job\n{\n  "Password": "SECRET"\n}',
    json.dumps(json.dumps({"Password": "SECRET"}, indent=1)),
    urlencode({"config": json.dumps({"Password": "SECRET"})}),
    '"<Proxy><Password>SECRET</Password></Proxy>"',
    '["https://SECRET:@a.test/", "https://a.test:80x/", "https://a.test:*/", "http://[::1]:80/"]',
    '{"Proxies": ["p.test:80:u:SECRET"], "Headers": [{"Header": "X-Auth", "Value": "SECRET"}]}',
    "<JobConfig><Password xml:space='preserve'>SECRET</Password><Port>8</Port></JobConfig>",
    "<a><x:Password><![CDATA[SECRET]]></x:Password><Proxy Host='h' Password=\"SECRET\"/></a>",
    "<HttpHeader><Name>Accept</Name><Values><string>*/*</string></Values></HttpHeader>"
    "<HttpHeader><Values><string>a=SECRET</string></Values><Name>Cookie</Name></HttpHeader>",
]


class Secrets(JournalCase):
    def send_all(self, server):
        headers = {name: sent for name, (sent, _) in HEADERS.items()}
        server.get(status_path("handled") + "?a=1&access_token=SECRET", headers)
        for body in BODIES:
            server.request("POST", START, body)
        return self.requests(server)

    def test_they_are_masked_and_nothing_else_is(self):
        poll, *starts = self.send_all(self.serve())
        self.assertEqual(poll["Query"], "a=1&access_token=redacted")
        for name, (_, shown) in HEADERS.items():
            self.assertEqual(poll["Headers"][name], shown)
        masked = [body.replace("SECRET", "redacted") for body in BODIES]
        self.assertEqual([start["Body"] for start in starts], masked)

    def test_the_report_and_the_job_have_none(self):
        server = self.serve()
        for body in BODIES:
            server.request("POST", START, body)
            self.assertNotIn("SECRET", server.get("/_mock/jobs/job").text)
        report = server.get("/_mock/report").text
        self.assertNotIn("SECRET", report)
        self.assert_has(report, "ftp://u:redacted@a.test/", "Authorization: Bearer redacted")

    def test_what_is_malformed_is_masked_in_the_journal_the_report_and_the_log(self):
        server = self.serve("--verbose")
        for body in [
            '{"Password":SECRET}',
            '{"Password": "SECRET\\q"}',
            '{"Password": "a"SECRET"}',
            {"StartUrls": ["http://u:#SECRET@a.test/", 'http://u:a"SECRET@a.test/?token=a]SECRET']},
            {"StartUrls": ["https://" + "SECRET" * 4 + ":x-oauth-basic@a.test/"]},
            {"StartUrls": ["http://u:SECRET#SECRET/SECRET@a.test/"]},
            {"StartUrls": ["ftp://u:" + "SECRET" * 99 + "@a.test/"]},
            {"StartUrls": ["http://a.test/"], "Proxy": {"Proxies": [{"Password": ["SECRET"]}]}},
        ]:
            server.request("POST", START, body)
        server.get(status_path("https://u:SECRET@a.test/?token=SECRET"))
        for shown in (
            server.get("/_mock/requests").text,
            server.get("/_mock/report").text,
            server.log(),
        ):
            self.assertIn("redacted", shown)
            self.assertNotIn("SECRET", shown)

    def test_they_are_kept_if_asked_for(self):
        poll, *starts = self.send_all(self.serve("--keep-secrets"))
        self.assertNotIn("redacted", json.dumps(poll))
        self.assertEqual([start["Body"] for start in starts], BODIES)

    def test_a_document_in_a_string_and_a_number_are_masked(self):
        server = self.serve()
        server.request("POST", START, {"Proxy": '{"Password": "SECRET"}', "Password": 12345})
        body = json.loads(self.requests(server)[0]["Body"])
        self.assertEqual(body, {"Proxy": '{"Password": "redacted"}', "Password": "redacted"})


class Budget(JournalCase):
    def flood(self, server, tenant, count):
        server.pipeline([raw_request("POST", f"/t/{tenant}{START}", b" " * 100_000)] * count)

    def held(self, server, tenant, sent):
        return sent - server.control("requests?limit=1", tenant=tenant)["Dropped"]

    def test_busy_tenants_share_it_and_leave_a_quiet_one_alone(self):
        server = self.serve("--fixtures", self.write("r.json", {"Route": "start", "Http": 503}))
        server.poll("handled", "quiet", times=3)
        self.flood(server, "first", 2500)
        self.assertIn(self.held(server, "first", 2500), range(950, 977))
        self.flood(server, "second", 1500)
        shares = [self.held(server, "first", 2500), self.held(server, "second", 1500)]
        self.assertGreater(2 * min(shares), max(shares))
        self.assertEqual(len(self.requests(server, "quiet")), 3)
        if not SANITIZED:
            self.assertLess(server.megabytes(), 64 + 20)

        server.control("reset", {}, "first")
        self.flood(server, "second", 1000)
        self.assertIn(self.held(server, "second", 2500), range(950, 977))

"""HAR files, as loosely as tools write them."""

import copy
import json
import re

from harness import Case

HOST = "https://example.com"


def pairs(headers):
    return [{"name": name, "value": value} for name, value in headers]


def entry(path, status=200, at=0.0, headers=(), sent=(), **response):
    return {
        "startedDateTime": f"2025-03-01T13:00:{at:06.3f}+01:00",
        "time": 100,
        "request": {
            "method": "GET",
            "url": HOST + path if path[0] == "/" else path,
            "headers": pairs(sent),
        },
        "response": {"status": status, "statusText": "", "headers": pairs(headers), **response},
    }


def attempts(task):
    return task["IntermedResults"] + ([task["Result"]] if task["Result"] else [])


class HarCase(Case):
    def tasks(self, *entries, flags=()):
        har = {"_by": "test", "log": {"version": "1.2", "entries": entries, "pages": []}}
        done = self.mock("export", *flags, self.write("site.har", har))
        self.printed, self.warnings = done.stdout, done.stderr
        self.assertEqual(self.mock("export", "-", input=done.stdout).stdout, done.stdout)
        return json.loads(done.stdout)["Tasks"]


class Har(HarCase):
    def chains(self, *entries):
        return [
            [a["Url"].removeprefix(HOST) for a in attempts(task)] for task in self.tasks(*entries)
        ]

    def test_a_chain_is_one_task_with_real_timings(self):
        first, second = self.tasks(
            entry("/a", 301, 1, redirectURL=HOST + "/b"),
            entry("/other", 404, 1.1),
            entry("/b", at=1.25),
        )
        self.assertEqual(
            (first["Id"], first["Url"], first["State"]), ("site-1", HOST + "/a", "Handled")
        )
        self.assertEqual((second["Id"], second["Result"]["ReasonPhrase"]), ("site-2", "Not Found"))
        timings = [
            first["Result"][key] for key in ("RequestDateUtc", "DownloadTimeSec", "WaitTimeSec")
        ]
        self.assertEqual(timings, ["2025-03-01T12:00:01.25Z", 0.1, 0.15])

    def test_however_the_target_is_written(self):
        for written in [
            {"redirectURL": "b c"},
            {"redirectURL": "", "headers": [("location", "/b%20c#top")]},
            {"redirectURL": None, "headers": [("Location", " HTTPS://Example.com:443/x/../b%20c")]},
            {"redirectURL": "/wrong", "headers": [("Location", "//example.com/b%20c")]},
        ]:
            chains = self.chains(entry("/a", 302, **written), entry("/b%20c", at=1))
            self.assertEqual(chains, [["/a", "/b%20c"]], written)

    def test_only_a_redirect_leads_on(self):
        for code in 200, 201, 304, 404:
            chains = self.chains(entry("/a", code, headers=[("Location", "/b")]), entry("/b", at=1))
            self.assertEqual(chains, [["/a"], ["/b"]])

    def test_a_chain_that_returns_and_entries_out_of_order(self):
        entries = [
            entry("/a", 200, 9),
            entry("/a", 200, 3),
            entry("/login", 302, 2, redirectURL="/a"),
            entry("/a", 302, 1, redirectURL="/login"),
        ]
        self.assertEqual(self.chains(*entries), [["/a", "/login", "/a"], ["/a"]])

    def test_a_target_stamped_just_before_its_redirect(self):
        redirect = entry("/a", 302, 5, redirectURL="/b")
        self.assertEqual(self.chains(entry("/b", at=4.999), redirect), [["/a", "/b"]])
        self.assertEqual(self.chains(entry("/b", at=1), redirect), [["/b"], ["/a"]])

    def test_neither_a_preflight_nor_a_much_later_request_follows_a_redirect(self):
        redirect, preflight = entry("/a", 307, redirectURL="/b"), entry("/b", 204, 1)
        preflight["request"]["method"] = "OPTIONS"
        tasks = self.tasks(redirect, preflight, entry("/b", 201, 2))
        self.assertEqual([task["Result"]["HttpStatusCode"] for task in tasks], [201, 204])
        later = entry("/b") | {"startedDateTime": "2025-03-01T15:00:00Z"}
        self.assertEqual(self.chains(redirect, later), [["/a"], ["/b"]])

    def test_a_proxy_tunnel_does_not_follow_a_redirect(self):
        redirect = entry("http://example.com/", 301, redirectURL=HOST + "/")
        for url in HOST, HOST + ":443":
            tunnel = entry(url, 200, 1)
            tunnel["request"]["method"] = "CONNECT"
            tasks = self.tasks(redirect, tunnel, entry("/", 404, 2))
            codes = [[a["HttpStatusCode"] for a in attempts(task)] for task in tasks]
            self.assertEqual(codes, [[301, 404], [200]])

    def test_the_cookies_array_corrects_a_header_that_was_joined_with_commas(self):
        cookies = [{"name": "a", "path": "/", "secure": False}, {"name": "b", "secure": True}]
        (task,) = self.tasks(
            entry("/", headers=[("Set-Cookie", "a=1; Path=/, b=2; Secure")], cookies=cookies)
        )
        self.assertEqual([c["Secure"] for c in task["Result"]["ResponseCookies"]], [False, True])

    def test_every_entry_is_in_exactly_one_task(self):
        loop = [entry("/a", 302, redirectURL="/b"), entry("/b", 302, redirectURL="/a")]
        twins = [entry(f"/{n}", 302, n, redirectURL="/end") for n in (1, 2)]
        others = [
            entry("/end", at=3),
            entry("data:image/png;base64,AA"),
            entry("wss://example.com/"),
        ]
        self.assertEqual(
            self.chains(*loop, *twins, *others), [["/a", "/b"], ["/1", "/end"], ["/2"]]
        )

    def test_no_response_and_no_timings(self):
        timings = {"time": -1, "timings": {"blocked": -1, "connect": 20, "ssl": 15, "wait": 5.5}}
        for failed in entry("/a", 0), entry("/a", -1), entry("/a") | {"response": None}:
            (task,) = self.tasks(failed | timings)
            self.assertEqual((task["State"], task["Result"]), ("AllRequestGatesExhausted", None))
            (attempt,) = task["IntermedResults"]
            self.assertEqual((attempt["HttpStatusCode"], attempt["DownloadTimeSec"]), (0, 0.0255))

    def test_headers_are_merged_and_set_cookie_is_never_split_on_commas(self):
        dated = "a=1; Expires=Tue, 01 Jan 2030 00:00:00 GMT"
        headers = [
            (":status", "200"),
            ("Set-Cookie", dated),
            ("Age", 5),
            ("set-cookie", "b=2\nc=3"),
        ]
        (task,) = self.tasks(entry("/", headers=headers, cookies=[]), flags=["--keep-secrets"])
        self.assertEqual(
            task["Result"]["ResponseHeaders"],
            [
                {"Name": "Set-Cookie", "Values": [dated, "b=2", "c=3"]},
                {"Name": "Age", "Values": ["5"]},
            ],
        )
        cookies = [(c["Name"], c["Value"], c["Expires"]) for c in task["Result"]["ResponseCookies"]]
        self.assertEqual(
            cookies, [("a", "1", "2030-01-01T00:00:00Z"), ("b", "2", None), ("c", "3", None)]
        )

    def test_cookie_dates(self):
        dates = [
            "NaN-NaN-NaN",
            "1969-12-31T23:59:59.000Z",
            -1,
            None,
            "2030-01-01T00:00:00.000Z",
            1893456000,
        ]
        cookies = [{"name": f"c{n}", "value": "", "expires": date} for n, date in enumerate(dates)]
        (task,) = self.tasks(entry("/", cookies=cookies))
        expires = [cookie["Expires"] for cookie in task["Result"]["ResponseCookies"]]
        self.assertEqual(expires, [None] * 4 + ["2030-01-01T00:00:00Z"] * 2)
        (warning,) = self.warnings.splitlines()
        self.assert_has(warning, "warning", "$.log.entries[0]", "NaN-NaN-NaN")

    def test_secrets_are_redacted(self):
        sent = [
            ("cookie", "a=SECRET; SECRET"),
            ("Authorization", "Bearer SECRET"),
            ("Proxy-Authorization", "SECRET"),
        ]
        joined = [("Set-Cookie", "b=SECRET,SECRET; Path=/, c=SECRET; Secure")]
        (task,) = self.tasks(
            entry("/", sent=sent, headers=joined, cookies=[{"name": "d", "value": "SECRET"}])
        )
        self.assertNotIn("SECRET", self.printed)
        self.assertEqual(task["Result"]["RequestHeaders"][0]["Values"], ["a=redacted;redacted"])
        self.assertEqual(task["Result"]["RequestCookies"][0]["Name"], "a")

    def test_odd_bodies_and_text_do_not_stop_the_file(self):
        content = {"text": "\0\ud83d \\ud83d 🕷", "size": 2**70}
        (task,) = self.tasks(entry("/", "200", headers=[("X", "a\x01🕷")], content=content))
        self.assertEqual(task["Result"]["ResponseHeaders"][0]["Values"], ["a\ufffd🕷"])
        self.assertIn("XML cannot carry", self.warnings)

    def test_a_broken_file_names_its_fault(self):
        for har, message in [
            (
                {"log": {"entries": [entry("/"), {}]}},
                "$.log.entries[1]: a HAR entry needs a request",
            ),
            ({"log": {}}, "needs entries"),
            (json.dumps({"log": {"entries": [entry("/")]}})[:-20], "invalid JSON"),
        ]:
            self.assertIn(message, self.mock("validate", self.write("x.har", har), code=1).stderr)

    def test_posting_one(self):
        server = self.serve()
        har = {"log": {"entries": [entry("/", cookies=[{"name": "a", "expires": "soon"}])]}}
        reply = server.control("tasks?name=shop", har)
        self.assertEqual((reply["Ids"], len(reply["Warnings"])), (["shop-1"], 1))
        self.assertEqual(server.poll("shop-1"), ["Handled"])


class LooseValues(HarCase):
    def only(self, *entries):
        (task,) = self.tasks(*entries)
        return task["Result"]

    def test_a_header_may_have_several_values_or_be_one_of_an_object(self):
        first = entry("/a", 302, headers=[("location", ["/b"])])
        second = entry("/b", at=1, headers=[("vary", ["a", 1]), ("x-cached", True), ("x", None)])
        second["request"]["headers"] = {"Accept": ["a", "b"], ":path": "/b"}
        result = self.only(first, second)
        values = {
            h["Name"]: h["Values"] for h in result["ResponseHeaders"] + result["RequestHeaders"]
        }
        self.assertEqual(
            values, {"vary": ["a", "1"], "x-cached": ["true"], "x": [""], "Accept": ["a", "b"]}
        )
        self.assertEqual(self.warnings, "")

    def test_a_value_that_cannot_be_used_is_named_and_not_shown(self):
        odd = {"hidden": "SECRET"}
        cookie = {"name": "c", "value": "v", "path": "/", "secure": "true", "expires": None}
        sound = entry("/a", headers=[("a", "b")], cookies=[cookie]) | {"time": 0}
        sound["timings"] = {"wait": 1}
        self.assertTrue(self.only(sound)["ResponseCookies"][0]["Secure"])
        places = """time timings.wait response.status response.statusText response.headers[0]
            response.headers[0].name response.headers[0].value response.cookies
            response.cookies[0] response.cookies[0].value response.cookies[0].path
            response.cookies[0].secure response.cookies[0].expires request.method"""
        wrong = dict.fromkeys(places.split(), odd)
        wrong |= dict.fromkeys(["timings", "response", "request.headers"], "SECRET")
        for place, value in wrong.items():
            changed = parent = copy.deepcopy(sound)
            *path, last = [int(k) if k.isdigit() else k for k in re.findall(r"\w+", place)]
            for key in path:
                parent = parent[key]
            parent[last] = value
            self.only(changed)
            self.assertRegex(
                self.warnings, re.escape(f"entries[0].{place}: expected") + ".*left out"
            )
            self.assertNotIn("SECRET", self.warnings + self.printed)

    def cookies(self, header, listed=(), side="Response"):
        har = entry(
            "/a", headers=[("Set-Cookie", header)], sent=[("Cookie", header)], cookies=listed
        )
        (task,) = self.tasks(har, flags=["--keep-secrets"])
        return [f"{c['Name']}={c['Value']} {c['Path']}" for c in task["Result"][side + "Cookies"]]

    def test_cookies_that_were_joined_with_commas(self):
        joined = "a=1; Path=/,b=2; Expires=Wed, 01 Jan 2031 00:00:00 GMT; Path=/x"
        misread = [{"name": "a", "value": "1", "path": "/,b=2"}]
        for header, listed, expected in [
            (joined, [], ["a=1 /", "b=2 /x"]),
            (joined, misread, ["a=1 /", "b=2 /x"]),
            (
                "a=1; Expires=Wed,01-Jan-2031 00:00:00 GMT, b=2; Secure,c=",
                [],
                ["a=1 /", "b=2 /", "c= /"],
            ),
            ("a=1, b=2", [], ["a=1 /", "b=2 /"]),
            ("a=1,b=2", [{"name": "a"}, {"name": "b"}], ["a=1 /", "b=2 /"]),
            ("a=1, b=2", [{"name": "a"}], ["a=1, b=2 /"]),
            ('a="1,b=2"; Path=/y', [], ['a="1,b=2" /y']),
        ]:
            self.assertEqual(self.cookies(header, listed), expected, header)
            self.assertNotIn("response", self.warnings)
        self.assertEqual(self.cookies("a=1, b=2; c=3", side="Request")[1], "b=2 None")
        self.assertEqual(self.cookies("a=1,b=2"), ["a=1,b=2 /"])
        self.assertIn("response.headers[0].value: a cookie's value holds", self.warnings)


class Secrets(HarCase):
    def test_each_is_masked_or_else_warned_of_without_its_value(self):
        entries = [
            entry("/0?next=%2Fx%3Fs%3DCOOKIE%252F1"),
            entry("/1", sent=[("X-Api-Key", "SECRET"), ("Cookie", "s=COOKIE%252F1; t=COOKIE-2")]),
            entry("https://user:SECRET@example.com/2"),
            entry("/3", 302, headers=[("Location", "/4?access_token=SECRET#id_token=SECRET")]),
            entry("/4?access_token=SECRET"),
            entry("/5", sent=[("Authorization", "Bearer BEARER.3"), ("X-Note", "COOKIE-2")]),
            entry("/6/BEARER.3"),
        ]

        def places(warnings):
            self.assertNotRegex(warnings, "SECRET|COOKIE|BEARER")
            return re.findall(r"entries\[(\d)\]: the (?:\w+ header )?(\S+)", warnings)

        self.assertEqual(len(self.tasks(*entries)), 6)  # the redirect still finds its target
        self.assertNotIn("SECRET", self.printed)
        self.assertEqual(places(self.warnings), [("0", "URL"), ("5", "X-Note"), ("6", "URL")])
        as_site = self.mock("export", "--site", "site.har")
        self.assertIn("/4?access_token=SECRET", as_site.stdout)
        self.assertEqual([number for number, _ in places(as_site.stderr)], list("02346"))
        self.tasks(*entries, flags=["--keep-secrets"])
        self.assertEqual((self.warnings, "redacted" in self.printed), ("", False))

    def test_escapes_and_quotes_hide_none(self):
        for har in [
            entry("https://user:p%2Fw%230rd@example.com/"),
            entry("/?token=%23abcdefgh"),
            entry("/?user%5Bpassword%5D=a"),
            entry("/?authorization=Bearer%20a"),
            entry("/", headers=[("Location", "//user:pw@example.com/")]),
        ]:
            self.tasks(har)
            self.assertIn("redacted", self.printed, har)
        for har in [
            entry("/?x=abc123def456", sent=[("Cookie", 's="abc123def456"')]),
            entry("/?x=%2Fab%2B12cd", sent=[("Cookie", "s=/ab+12cd")]),
        ]:
            self.tasks(har)
            self.assertIn("is not redacted", self.warnings, har)

    def test_ordinary_traffic_gives_no_warning(self):
        sent = [
            ("Cookie", "lang=en; mode=public; site=example.com; t=1740830400"),
            ("Referer", HOST + "/a@b"),
        ]
        got = [("Access-Control-Allow-Credentials", "true"), ("Cache-Control", "public")]
        self.tasks(
            entry(
                "/?lang=en&code=US&token=&key=name&at=1740830400&to=a@b.c", sent=sent, headers=got
            )
        )
        self.assertEqual(self.warnings, "")
        self.assertIn("/?lang=en&code=US&token=&key=name&at=1740830400&to=a@b.c", self.printed)

    def test_past_a_hundred_places_it_says_that_there_are_more(self):
        self.tasks(*[entry("/abc123", sent=[("Cookie", "a=abc123")])] * 200)
        self.assertEqual(len(self.warnings.splitlines()), 101)

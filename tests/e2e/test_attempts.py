"""The short form, Attempts: the server works out a history as a downloader would."""

from harness import Case


def redirect(location=None, *cookies, **more):
    headers = {"Location": location} if location else {}
    if cookies:
        headers["Set-Cookie"] = list(cookies)
    return {"HttpStatusCode": 302, "ResponseHeaders": headers, **more}


def names(cookies):
    return [cookie["Name"] for cookie in cookies]


class Attempts(Case):
    def history(self, *attempts, url="http://www.example.com/a/b"):
        task = {"Url": url, "State": "InProgress", "Attempts": attempts}
        (task,) = self.export(self.write("t.json", task))
        self.assertIsNone(task["Result"])
        return task["IntermedResults"]

    def test_urls_follow_location_or_stay(self):
        history = self.history(redirect("../c?q"), 503, redirect("//example.org"), 200)
        self.assertEqual(
            [attempt["Url"] for attempt in history],
            [
                "http://www.example.com/a/b",
                *["http://www.example.com/c?q"] * 2,
                "http://example.org",
            ],
        )
        self.assertEqual([attempt["IsSuccess"] for attempt in history], [False] * 3 + [True])
        self.assertEqual(history[1]["ReasonPhrase"], "Service Unavailable")

    def test_dates_advance_by_wait_and_download_time(self):
        history = self.history({"DownloadTimeSec": 1.5}, {"WaitTimeSec": 60}, 200)
        self.assertEqual(
            [attempt["RequestDateUtc"] for attempt in history],
            ["2025-01-01T00:00:00Z", "2025-01-01T00:01:01.5Z", "2025-01-01T00:01:01.5Z"],
        )

    def test_a_comma_in_expires_splits_nothing(self):
        values = ["a=1; Expires=Tue, 01 Jan 2030 00:00:00 GMT", "b=2; HttpOnly"]
        (attempt,) = self.history(redirect(None, *values))
        self.assertEqual(attempt["ResponseHeaders"], [{"Name": "Set-Cookie", "Values": values}])
        self.assertEqual(
            [(c["Name"], c["Expires"], c["HttpOnly"]) for c in attempt["ResponseCookies"]],
            [("a", "2030-01-01T00:00:00Z", False), ("b", None, True)],
        )

    def test_cookies_match_by_domain_path_and_scheme(self):
        cookies = [
            "host=1; Path=/",
            "wide=1; Domain=.Example.com; Path=/",
            "folder=1",
            "secure=1; Secure; Path=/",
            "foreign=1; Domain=example.org; Path=/",
            "tld=1; Domain=com; Path=/",
        ]
        for url, sent in {
            "http://www.example.com/a/x": ["folder", "host", "wide"],
            "http://www.example.com/ab": ["host", "wide"],
            "https://www.example.com/": ["host", "wide", "secure"],
            "http://sub.www.example.com/": ["wide"],
            "http://notexample.com/": [],
            "http://example.org/": [],
        }.items():
            history = self.history(redirect(url, *cookies), 200)
            self.assertEqual(names(history[1]["RequestCookies"]), sent, url)

    def test_cookies_are_replaced_and_expire(self):
        history = self.history(
            redirect(None, "a=1", "b=1; Max-Age=10", "c=1"),
            redirect(None, "a=2", "c=; Max-Age=0"),
            {"WaitTimeSec": 9},
            {"WaitTimeSec": 1},
        )
        sent = [names(attempt["RequestCookies"]) for attempt in history]
        self.assertEqual(sent, [[], ["a", "b", "c"], ["a", "b"], ["a"]])
        self.assertEqual(history[3]["RequestCookies"][0]["Value"], "2")

    def test_only_one_dot_is_taken_off_a_domain(self):
        first, second = self.history(
            redirect("c", "a=1; domain=..example.com", "b=2; domain=.example.com"), 200
        )
        domains = [cookie["Domain"] for cookie in first["ResponseCookies"]]
        self.assertEqual(domains, [".example.com", "example.com"])
        self.assertEqual(names(second["RequestCookies"]), ["b"])

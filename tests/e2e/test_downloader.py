"""The reference downloader: a status follows from the site and the JobConfig."""

from harness import FROM_SCRATCH, Case

HOST = "https://site.example"
PROXY = {"Protocol": "http", "Host": "proxy.example", "Port": 3128}


def page(path, *responses, content="<p>text</p>"):
    return {"Page": HOST + path, "Content": content} | (
        {"Responses": responses} if responses else {}
    )


def moved(target, code=301, **headers):
    return {"HttpStatusCode": code, "ResponseHeaders": {"Location": target, **headers}}


def robots(text):
    return page("/robots.txt", content=text)


def proxies(count, **settings):
    return {"Proxy": {"UseProxy": True, "Proxies": [PROXY] * count, **settings}}


def retry(limit, delay_ms=0):
    parameters = {"RetriesLimit": limit, "RetryDelayMs": delay_ms}
    return {"DownloadErrorHandling": {"Policy": "Retry", "RetryPolicyParams": parameters}}


def headers(**values):
    listed = [{"Name": name.replace("_", "-"), "Values": [v]} for name, v in values.items()]
    return {"Headers": {"DefaultRequestHeaders": listed}}


def bypass(**settings):
    return {"CrawlersProtectionBypass": settings}


def attempts(status):
    return status["IntermedResults"] + ([status["Result"]] if status["Result"] else [])


def cookies_sent(attempt):
    return {cookie["Name"]: cookie["Value"] for cookie in attempt["RequestCookies"]}


class Downloader(Case):
    def setUp(self):
        super().setUp()
        self.server = self.serve()

    def download(self, url, settings=None):
        (task,) = self.server.start_with(
            FROM_SCRATCH | (settings or {}), url if "//" in url else HOST + url
        )
        return self.server.final_status(task)

    def assert_ends(self, url, settings, state, **fields):
        """Each keyword is a field, and its value in each attempt."""
        status = self.download(url, settings)
        got = {field: [attempt[field] for attempt in attempts(status)] for field in fields}
        self.assertEqual((status["State"], got), (state, fields))
        self.assertEqual(status["Result"] is not None, state == "Handled")

    def blocked(self):
        warnings = self.server.control("report")["Warnings"]
        return [
            warning["Message"] for warning in warnings if warning["Rule"] == "blocked-by-setting"
        ]

    def test_a_page_is_handled_and_a_missing_one_is_a_404(self):
        self.server.seed(page("/a"))
        (task,) = self.server.start(HOST + "/a")
        self.assertEqual(self.server.poll(task, times=3), ["Created", "InProgress", "Handled"])
        self.assert_ends(
            "/a", {}, "Handled", HttpStatusCode=[200], IsSuccess=[True], ViaProxy=[False]
        )
        self.assert_ends("/b", {}, "Handled", HttpStatusCode=[404], IsSuccess=[False])

    def test_every_spelling_of_a_url_finds_its_page(self):
        self.server.seed(page(""), page("/caf%c3%a9 x/~a?q=1"), page("/a/b"))
        for url, code in [
            ("HTTPS://Site.Example:443#top", 200),
            ("/", 200),
            ("/café%20x/./%7Ea?q=1", 200),
            ("/café%20x/~a?q=2", 404),
            ("/a%2Fb", 404),
            ("/A/b", 404),
            ("http://site.example/", 404),
            ("https://site.example:8443/", 404),
        ]:
            with self.subTest(url):
                self.assert_ends(url, {}, "Handled", HttpStatusCode=[code])

    def test_a_named_task_comes_before_a_match_and_that_before_the_site(self):
        self.server.seed(page("/a"), page("/b"), {"Match": "*/b", "State": "Deleted"})
        self.server.seed(
            {"Page": "https://wdsmock.test/created"}, {"Page": "https://wdsmock.test/p"}
        )
        urls = (
            HOST + "/b",
            "https://wdsmock.test/created",
            "https://wdsmock.test/p",
            "https://x.example",
        )
        states = [self.server.final_status(task)["State"] for task in self.server.start(*urls)]
        self.assertEqual(states, ["Deleted", "Created", "Handled", "Handled"])

    def test_robots_txt_forbids_a_url_or_the_target_of_a_redirect(self):
        self.server.seed(
            robots("User-agent: *\nDisallow: /no"), page("/no"), page("/r", moved("/no"))
        )
        self.assert_ends("/no", retry(3), "AccessDeniedForRobots", HttpStatusCode=[])
        self.assert_ends("/r", retry(3), "AccessDeniedForRobots", HttpStatusCode=[301])

    def test_robots_txt_is_read_for_the_jobs_user_agent(self):
        self.server.seed(
            robots("User-agent: *\nDisallow: /\n\nUser-agent: LampBot\nAllow: /"), page("/")
        )
        self.assert_ends("/", {}, "AccessDeniedForRobots")
        self.assert_ends("/", headers(User_Agent="other/1"), "AccessDeniedForRobots")
        self.assert_ends("/", headers(user_agent="Mozilla/5.0 (compatible; lampbot/2)"), "Handled")
        values = {"Name": "User-Agent", "Values": ["Mozilla/5.0", "LampBot/1.0"]}
        lines = [{"Name": "User-Agent", "Values": [value]} for value in values["Values"]]
        for listed in [values], lines:
            self.assert_ends("/", {"Headers": {"DefaultRequestHeaders": listed}}, "Handled")

    def test_a_robots_txt_that_is_unavailable_allows_all_and_an_unreachable_one_nothing(self):
        self.server.seed(page("/"), page("/rules", content="User-agent: *\nDisallow: /"))
        for response, state in [
            (404, "Handled"),
            (403, "Handled"),
            (moved("/robots.txt"), "Handled"),
            (moved("/rules"), "AccessDeniedForRobots"),
            (503, "AccessDeniedForRobots"),
            (0, "AccessDeniedForRobots"),
        ]:
            with self.subTest(response):
                self.server.seed(
                    page("/robots.txt", response, content="User-agent: *\nDisallow: /")
                )
                self.assert_ends("/", {}, state)

    def test_redirects_are_followed_up_to_the_limit(self):
        self.server.seed(page("/a/1", moved("2")), page("/a/2", moved("/3#x", 307)), page("/3"))
        urls = [HOST + path for path in ("/a/1", "/a/2", "/3")]
        self.assert_ends("/a/1", {}, "Handled", HttpStatusCode=[301, 307, 200], Url=urls)
        self.assert_ends("/a/1", bypass(MaxRedirectHops=1), "Handled", HttpStatusCode=[301, 307])
        self.assert_ends("/a/1", bypass(MaxRedirectHops=0), "Handled", HttpStatusCode=[301])

    def test_a_redirect_that_leads_nowhere_is_the_result(self):
        self.server.seed(
            page("/loop", moved("loop")), page("/bare", 302), page("/ftp", moved("ftp://x/"))
        )
        self.assert_ends("/loop", {}, "Handled", HttpStatusCode=[301] * 11)
        self.assert_ends("/bare", {}, "Handled", HttpStatusCode=[302])
        self.assert_ends("/ftp", {}, "Handled", HttpStatusCode=[301])

    def test_the_gates_are_the_proxies_and_then_perhaps_a_direct_request(self):
        self.server.seed(page("/", 0, 0, 200))
        overt = proxies(2, SendOvertRequestsOnProxiesFailure=True)
        self.assert_ends("/", proxies(3), "Handled", ViaProxy=[True] * 3)
        self.assert_ends("/", overt, "Handled", ViaProxy=[True, True, False])
        self.assert_ends("/", proxies(2), "AllRequestGatesExhausted", ViaProxy=[True] * 2)
        self.assert_ends(
            "/", proxies(0) | retry(2**31 - 1), "AllRequestGatesExhausted", ViaProxy=[]
        )
        self.assert_ends(
            "/", proxies(3, UseProxy=False), "AllRequestGatesExhausted", ViaProxy=[False]
        )

    def test_a_listed_code_moves_on_only_from_a_proxy(self):
        self.server.seed(page("/403", 403), page("/429", 429, 200))
        overt = proxies(1, SendOvertRequestsOnProxiesFailure=True)
        listed = proxies(2, IterateProxyResponseCodes="429, 500")
        self.assert_ends("/403", proxies(2), "AllRequestGatesExhausted", HttpStatusCode=[403, 403])
        self.assert_ends("/403", overt, "Handled", HttpStatusCode=[403, 403])
        self.assert_ends("/403", listed, "Handled", HttpStatusCode=[403])
        self.assert_ends("/429", proxies(2), "Handled", HttpStatusCode=[429])
        for codes in "429, 500", "500;429", "500|429", "500 & 429;":
            listed = proxies(2, IterateProxyResponseCodes=codes)
            self.assert_ends("/429", listed, "Handled", HttpStatusCode=[429, 200])

    def test_a_proxy_is_a_gate_only_for_its_available_hosts(self):
        def serving(*lists, **settings):
            return proxies(
                0, Proxies=[PROXY | {"AvailableHosts": hosts} for hosts in lists], **settings
            )

        self.server.seed(
            page("/", 0, 200),
            page("/out", moved("//b.example:8443/")),
            {"Page": "https://b.example:8443/"},
        )
        other, ours = ["b.example"], ["x.example", " Site.Example"]
        overt = serving(other, ours, SendOvertRequestsOnProxiesFailure=True)
        self.assert_ends("/", overt, "Handled", ViaProxy=[True, False])
        self.assert_ends("/", serving(other, [], ours), "Handled", ViaProxy=[True, True])
        self.assert_ends("/", serving(other, ours), "AllRequestGatesExhausted", ViaProxy=[True])
        for hosts in other, ["b.example:8443"]:
            self.assert_ends("/out", serving(hosts, ours), "Handled", ViaProxy=[True, True])
        self.assertEqual(self.blocked(), [])
        self.assert_ends("/out", serving(ours), "AllRequestGatesExhausted", HttpStatusCode=[301])
        self.assert_has(*self.blocked(), "https://b.example:8443/: ", "AvailableHosts")

    def test_a_page_over_the_size_gives_no_response(self):
        def sized(size):
            return {
                "ResponseHeaders": {"Set-Cookie": "a=1"},
                "IsSuccess": True,
                "Content": "é" * (size // 2) + "x" * (size % 2),
            }

        self.server.seed(
            page("/fits", sized(1_024_000)),
            page("/over", sized(1_024_001)),
            page("/busy", 503, content="x" * 2000),
        )
        self.assert_ends("/fits", {}, "Handled", HttpStatusCode=[200])
        self.assert_ends("/over", bypass(MaxResponseSizeKb=1001), "Handled", HttpStatusCode=[200])
        self.assert_ends("/busy", bypass(MaxResponseSizeKb=1), "Handled", HttpStatusCode=[503])
        self.assertEqual(self.blocked(), [])
        nothing = {
            "HttpStatusCode": [0, 0],
            "IsSuccess": [False] * 2,
            "ResponseHeaders": [[], []],
            "ResponseCookies": [[], []],
        }
        self.assert_ends("/over", retry(1), "AllRequestGatesExhausted", **nothing)
        self.assert_has(*self.blocked(), "1024001 bytes, over MaxResponseSizeKb, which is 1000")

    def test_a_response_over_the_time_gives_none(self):
        self.server.seed(
            page("/fits", {"DownloadTimeSec": 30}), page("/slow", {"DownloadTimeSec": 30.5}, 200)
        )
        self.assert_ends("/fits", {}, "Handled", HttpStatusCode=[200])
        self.assert_ends("/slow", bypass(RequestTimeoutSec=31), "Handled", DownloadTimeSec=[30.5])
        self.assertEqual(self.blocked(), [])
        self.assert_ends(
            "/slow", retry(1), "Handled", HttpStatusCode=[0, 200], DownloadTimeSec=[30, 0]
        )
        self.assert_has(*self.blocked(), "longer than RequestTimeoutSec, which is 30")

    def test_a_failed_download_is_retried(self):
        self.server.seed(page("/", 503, 0, 200))
        codes, waits = [503, 0, 200], [0, 0.25, 0.25]
        self.assert_ends("/", retry(5, 250), "Handled", HttpStatusCode=codes, WaitTimeSec=waits)
        self.assert_ends("/", retry(1), "AllRequestGatesExhausted", HttpStatusCode=[503, 0])
        self.server.seed(page("/old", moved("/new")), page("/new", 503, 200))
        self.assert_ends("/old", retry(1, 500), "Handled", WaitTimeSec=[0, 0, 0.5, 0])
        skip = retry(5)
        skip["DownloadErrorHandling"]["Policy"] = "Skip"
        self.assert_ends("/", skip, "Handled", HttpStatusCode=[503])

    def test_a_history_ends_at_the_limit_of_attempts(self):
        self.server.seed(page("/", 500), page("/loop", moved("loop")))
        self.assert_ends("/", retry(2**31 - 1), "Handled", HttpStatusCode=[500] * 1000)
        self.assert_ends(
            "/loop", bypass(MaxRedirectHops=10**9), "Handled", HttpStatusCode=[301] * 1000
        )

    def test_a_history_or_a_job_that_is_too_large_is_refused(self):
        self.server.seed(page("/", 500))
        large = headers(X_Large="x" * 2**20)
        for settings, count, limit in (large | retry(100), 1, "16 MiB"), (large, 300, "256 MiB"):
            config = settings | {"StartUrls": [f"{HOST}/?{n}" for n in range(count)]}
            reply = self.server.request("POST", "/api/v3/jobs/j/start", config)
            self.assertEqual((reply.code, limit in reply.text), (413, True), reply.text)
        self.assertEqual(self.server.control("jobs"), {"Jobs": []})

    def test_downloads_that_cost_too_much_are_refused(self):
        rules = "User-agent: *\n" + "".join(f"Disallow: /{n}\n" for n in range(25_000))
        links = "".join(f"<a href=/p{n}></a>" for n in range(3000))
        self.server.seed(robots(rules), page("/", content=links))
        reply = self.server.ask("crawl", self.server.start(HOST)[0], "*")
        self.assertEqual((reply.code, "limit of 60000000 steps" in reply.text), (422, True))
        self.assertEqual(self.server.control("jobs/job")["Tasks"], 1)

    def test_default_headers_are_sent_with_every_request(self):
        self.server.seed(page("/a", moved("/b")), page("/b"))
        sent = [{"Name": "Accept-Language", "Values": ["de"]}]
        self.assert_ends(
            "/a", headers(Accept_Language="de"), "Handled", RequestHeaders=[sent, sent]
        )
        self.assert_ends("/b", {}, "Handled", RequestHeaders=[[]])

    def test_cookies_are_sent_back_only_if_the_job_uses_them(self):
        self.server.seed(page("/a", moved("/b", **{"Set-Cookie": "id=1"})), page("/b"))
        for uses, sent in (True, {"id": "1"}), (False, {}):
            first, second = attempts(self.download("/a", {"Cookies": {"UseCookies": uses}}))
            self.assertEqual([c["Name"] for c in first["ResponseCookies"]], ["id"])
            self.assertEqual((cookies_sent(first), cookies_sent(second)), ({}, sent))

    def test_the_crawl_delay_is_the_jobs_or_else_that_of_robots_txt(self):
        self.server.seed(robots("User-agent: *\nCrawl-delay: 7"), page("/"))
        for host, delay, seconds in [
            ("Site.Example", "2", 2),
            ("site.example", "3-9", 3),
            ("site.example", "robots", 7),
            ("other.example", "2", 7),
        ]:
            settings = bypass(CrawlDelays=[{"Host": host, "Delay": delay}])
            self.assert_ends("/", settings, "Handled", CrawlDelaySec=[seconds])
        for host, seconds in ("site.example:8080", 2), ("site.example", 0):
            settings = bypass(CrawlDelays=[{"Host": host, "Delay": "2"}])
            self.assert_ends(
                "http://u@site.example:8080/", settings, "Handled", CrawlDelaySec=[seconds]
            )

    def test_a_response_may_have_its_own_content_and_fields(self):
        slow = {"Content": "second", "DownloadTimeSec": 2.5, "ReasonPhrase": "Fine"}
        self.server.seed(page("/", 500, slow, content="first"))
        self.assert_ends(
            "/", retry(1), "Handled", DownloadTimeSec=[0, 2.5], HttpStatusCode=[500, 200]
        )
        (task,) = self.server.start_with(retry(1), HOST, job="other")
        self.assertEqual(self.server.scrape(task, "*"), ["second"])

    def test_the_shop_ends_in_each_outcome_and_adds_no_task(self):
        self.assertEqual(self.server.control("tasks?q=shop.wdsmock")["Total"], 0)
        (task,) = self.server.start("https://shop.wdsmock.test/outcomes/")
        ends = {}
        for url, link in self.server.crawl(task).items():
            status = self.server.final_status(link)
            ends[url.split("/")[-1]] = (status["Result"] or {}).get(
                "HttpStatusCode", status["State"]
            )
        expected = {"moved": 200, "loop": 302, "missing": 404, "broken": 500, "flaky": 503}
        expected |= {"guarded": 403, "brochure.pdf": 200}
        expected |= {"dead": "AllRequestGatesExhausted", "private": "AccessDeniedForRobots"}
        self.assertEqual(ends, expected)

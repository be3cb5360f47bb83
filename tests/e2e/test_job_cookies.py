"""A job's one cookie jar, and pages that need a cookie."""

import json

import jsonschema
from harness import FROM_SCRATCH, ROOT, Case

HOST = "https://site.example"
COOKIES = {"Cookies": {"UseCookies": True}}


def page(path, *cookies, content=""):
    headers = {"Set-Cookie": cookies} if cookies else {}
    return {"Page": HOST + path, "Content": content, "Responses": [{"ResponseHeaders": headers}]}


LOGIN = page("/login", "sid=1")
ACCOUNT = {"Page": HOST + "/account", "NeedsCookie": "sid", "Content": "<h1>Ann</h1>"}


class JobCookies(Case):
    def setUp(self):
        super().setUp()
        self.db = self.folder / "f.db"
        self.server = self.serve("--db", self.db)
        self.server.seed(LOGIN, ACCOUNT)
        self.probes = 0

    def start(self, *paths, settings=COOKIES, **names):
        return self.server.start_with(settings, *(HOST + path for path in paths), **names)

    def code_of(self, task):
        return self.server.final_status(task)["Result"]["HttpStatusCode"]

    def cookies_of(self, task, tenant=None):
        sent = self.server.final_status(task, tenant)["Result"]["RequestCookies"]
        return {cookie["Name"]: cookie["Value"] for cookie in sent}

    def jar(self, settings=COOKIES, job="job", tenant="default"):
        """What the job sends with a new download."""
        self.probes += 1
        (task,) = self.start(f"/probe{self.probes}", settings=settings, job=job, tenant=tenant)
        return self.cookies_of(task, tenant)

    def blocked(self):
        warnings = self.server.control("report")["Warnings"]
        return [w["Message"] for w in warnings if w["Rule"] == "blocked-by-setting"]

    def test_a_page_gets_the_cookie_of_one_that_did_not_link_to_it(self):
        self.server.seed(page("/", content="<a id=in href=/login></a><a id=me href=/account></a>"))
        (home,) = self.start("/")
        self.server.crawl(home, "css: #in")
        (account,) = self.server.crawl(home, "css: #me").values()
        self.assertEqual(self.server.scrape(account, "css: h1"), ["Ann"])

    def test_without_the_cookie_a_page_answers_401(self):
        self.server.seed(page("/other", "SID=1", "sid=1; Path=/other"))
        _, task = self.start("/other", "/account", job="a")
        self.assert_refused(
            self.server.ask("scrape", task, "*"), 403, '401 Unauthorized without the cookie "sid"'
        )
        self.assertEqual(self.code_of(self.start("/login", "/account", job="b")[1]), 200)
        for job, value, code in ("c", "a=b; sid=7", 200), ("d", "xsid=7", 401):
            header = {"Headers": {"DefaultRequestHeaders": [{"Name": "cookie", "Values": [value]}]}}
            (task,) = self.start("/account", settings=header | COOKIES, job=job)
            self.assertEqual(self.code_of(task), code)
        self.assertEqual(self.blocked(), [])
        self.assertEqual(self.code_of(self.start("/login", "/account", settings={})[1]), 401)
        self.assert_has(*self.blocked(), 'needs the cookie "sid", and UseCookies is off')

    def test_a_jar_is_of_one_job_and_ends_with_from_scratch_or_cookies_off(self):
        self.start("/login")
        self.assertEqual(self.jar(), {"sid": "1"})
        self.assertEqual(self.jar(job="other"), {})
        self.server.seed(LOGIN, tenant="other")
        self.assertEqual(self.jar(tenant="other"), {})
        self.assertEqual([self.jar(COOKIES | FROM_SCRATCH), self.jar()], [{}, {}])
        self.start("/login", settings={})
        self.assertEqual([self.jar(), self.jar()], [{}, {}])

    def test_domains_paths_and_deletions_hold_across_downloads(self):
        first = "deep=1; Path=/deep", "host=1", "wide=1; Domain=site.example", "gone=1"
        deletion = {"Set-Cookie": ["gone=; Max-Age=0", "host=2"]}
        self.server.seed(
            page("/", *first, content="<a href=/deep/x></a><a href=//sub.site.example/></a>"),
            {
                "Page": HOST + "/next",
                "Responses": [{"ResponseHeaders": deletion, "WaitTimeSec": 5}],
            },
            {"Page": "https://sub.site.example/"},
        )
        home, _ = self.start("/", "/next")
        sent = [self.cookies_of(task) for task in self.server.crawl(home).values()]
        self.assertEqual(sent, [{"deep": "1", "host": "2", "wide": "1"}, {"wide": "1"}])

    def test_a_match_sets_cookies_too(self):
        attempt = {"HttpStatusCode": 200, "ResponseHeaders": {"Set-Cookie": "sid=2"}}
        self.server.seed({"Match": "*/sso", "Steps": [10, {"State": 0, "Attempts": [attempt]}]})
        self.assertEqual(self.code_of(self.start("/sso", "/account")[1]), 200)

    def test_it_has_a_browsers_caps(self):
        many = [f"c{n}=1" for n in range(180)]
        self.server.seed(page("/many", *many, "a=" + "x" * 4095, "b=" + "x" * 4096))
        self.start("/many")
        self.assertEqual(list(self.jar()), [f"c{n}" for n in range(1, 180)] + ["a"])

    def test_it_is_emptied_after_the_reinit_period(self):
        hourly = COOKIES | {"Host": {"ReinitPeriodSec": 3600}}
        self.server.control("clock", {"Frozen": True})
        for settings, period, job in (hourly, 3600, "a"), (COOKIES, 604800, "b"):
            self.start("/login", settings=settings, job=job)
            self.server.control("clock", {"AdvanceSec": period - 1})
            self.assertEqual(self.jar(settings, job), {"sid": "1"})
            self.server.control("clock", {"AdvanceSec": 1})
            self.assertEqual(self.jar(settings, job), {})

    def test_a_start_that_is_refused_leaves_it_as_it_was(self):
        self.start("/")
        config = COOKIES | {"StartUrls": [HOST + "/login", "https://wdsmock.test/nope"]}
        self.assertEqual(self.server.request("POST", "/api/v3/jobs/job/start", config).code, 404)
        self.assertEqual(self.jar(), {})

    def test_it_lasts_through_a_restart_and_an_export(self):
        self.server.seed(page("/renew", "sid=2"))
        self.start("/login", "/renew")
        self.server.stop(kill=True)
        exported = self.mock("export", "--db", self.db, "--keep-secrets").stdout
        schema = json.loads((ROOT / "fixtures/fixture.schema.json").read_text())
        jsonschema.validate(json.loads(exported), schema)
        for flags in ["--db", self.db], ["--fixtures", self.write("export.json", exported)]:
            self.server = self.serve(*flags)
            self.assertEqual(self.cookies_of(*self.start("/account")), {"sid": "2"})
            self.assertEqual(self.code_of(*self.start("/account", job="other")), 401)

    def test_needs_cookie_takes_a_name_alone(self):
        for value, cause in (
            ("sid=1", "only a cookie's name"),
            ("", "only a cookie's name"),
            (True, "expected text"),
        ):
            reply = self.server.request("POST", "/_mock/tasks", ACCOUNT | {"NeedsCookie": value})
            self.assert_refused(reply, 400, "NeedsCookie", cause)

"""What a job keeps of its JobConfig, and what a second start does."""

from harness import DATA, Case

SHOP = "https://shop.wdsmock.test/"


def restart(mode):
    return {"Restart": {"RestartMode": mode}}


class JobSettings(Case):
    def setUp(self):
        super().setUp()
        self.server = self.serve()

    def warnings(self):
        report = self.server.control("report")
        return [w["Message"] for w in report["Warnings"] if w["Rule"] == "bad-job-config"]

    def state(self, task):
        reply = self.server.get(f"/_mock/tasks/{task}")
        return reply.json["State"] if reply.code == 200 else None

    def test_each_restart_mode(self):
        for settings, states in [
            ({}, ["Handled", "Handled"]),
            (restart("Continue"), ["Handled", "Handled"]),
            (restart("FromScratch"), ["Created", None]),
            ({"jobRestart": {"jobRestartMode": 1}}, ["Created", None]),
            (restart("Sometimes"), ["Handled", "Handled"]),
        ]:
            with self.subTest(settings):
                self.server.control("reset", {})
                (first,) = self.server.start(SHOP)
                (other,) = self.server.start(SHOP, job="other")
                child = self.server.crawl(first)[SHOP + "lamps/"]
                self.server.scrape(child, "*")
                _, new = self.server.start_with(settings, SHOP, SHOP + "products/teapot")
                got = [self.state(task) for task in (first, child, new, other)]
                self.assertEqual(got, [*states, "Created", "Created"])

    def test_the_jobs_routes_count_starts_and_tasks(self):
        self.server.start(SHOP, job="a")
        self.server.start(SHOP, job="b%2Fc")
        (first,) = self.server.start(SHOP, job="a")
        child, *others = self.server.crawl(first).values()
        jobs = [
            {"Name": "b/c", "Starts": 1, "Tasks": 1},
            {"Name": "a", "Starts": 2, "Tasks": 2 + len(others)},
        ]
        self.assertEqual(self.server.control("jobs"), {"Jobs": jobs})
        self.assertEqual(self.server.control("jobs/a"), jobs[1] | {"Config": {"StartUrls": [SHOP]}})
        self.assertEqual(self.server.control("jobs", tenant="other"), {"Jobs": []})
        self.assertEqual(self.server.get("/_mock/jobs/nope").code, 404)
        listed = {task["Id"]: task for task in self.server.control("tasks")["Tasks"]}
        for task, parent in (first, None), (child, first):
            for view in listed[task], self.server.control(f"tasks/{task}"):
                self.assertEqual((view["Job"], view["Parent"]), ("a", parent))

    def test_a_config_reads_the_same_however_it_was_sent(self):
        body = (DATA / "crawl/requests/v3-start-every-setting.http").read_text().split("\n\n", 1)[1]
        self.assertEqual(self.server.request("POST", "/api/v3/jobs/xml/start", body).code, 200)
        config = self.server.control("jobs/xml")["Config"]
        self.assertEqual(config["Proxy"]["Proxies"][0]["Port"], 3128)
        self.assertEqual(config["Proxy"]["Proxies"][0]["AvailableHosts"], ["shop.example.test"])
        self.assertEqual(config["Cookies"], {"UseCookies": True})

        def camel(value):
            if isinstance(value, dict):
                return {key[0].lower() + key[1:]: camel(item) for key, item in value.items()}
            return [camel(item) for item in value] if isinstance(value, list) else value

        self.assertEqual(
            self.server.request("POST", "/api/v3/jobs/json/start", camel(config)).code, 200
        )
        self.assertEqual(self.server.control("jobs/json")["Config"], config)
        self.assertEqual(self.warnings(), [])

    def test_secrets_are_shown_only_if_asked_for(self):
        config = {
            "Proxy": {"Proxies": [{"Password": "secret1"}]},
            "Proxys": [{"password": "secret2"}],
            "Headers": {
                "DefaultRequestHeaders": [{"Name": "Authorization", "Values": ["secret3"]}]
            },
        }
        for server, count in (self.server, 0), (self.serve("--keep-secrets"), 3):
            (task,) = server.start_with(config, SHOP)
            self.assertEqual(server.get("/_mock/jobs/job").text.count("secret"), count)
            sent = server.final_status(task)["Result"]["RequestHeaders"]
            self.assertEqual(sent[0]["Values"], ["secret3"])

    def test_a_bad_setting_is_ignored_with_a_warning_that_names_it(self):
        delays = [{"Host": "shop.wdsmock.test", "Delay": "soon"}, {"Delay": "5"}]
        config = {
            "Cookies": {"UseCookie": True},
            "Proxy": {
                "UseProxy": "yes",
                "IterateProxyResponseCodes": "4xx",
                "Proxies": [{"Protocol": "socks4"}],
            },
            "DownloadErrorHandling": {"Policy": "Retry"},
            "Headers": {
                "DefaultRequestHeaders": [{"Name": "A", "Values": ["\x01"]}, {"Name": "B"}]
            },
            "Restart": "FromScratch",
            "CrawlersProtectionBypass": {"MaxRedirectHops": -1, "CrawlDelays": delays},
        }
        task, _ = self.server.start_with(config, SHOP + "outcomes/moved", "shop.wdsmock.test")
        result = self.server.final_status(task)["Result"]
        self.assertEqual((result["HttpStatusCode"], result["CrawlDelaySec"]), (200, 1))
        self.assertEqual(result["RequestHeaders"], [{"Name": "A", "Values": []}])
        warnings = self.warnings()
        self.assert_has(
            "\n".join(warnings),
            'job "job": $.Cookies.UseCookie: unknown key; did you mean "UseCookies"?',
            "$.Proxy.UseProxy: expected true or false",
            "$.Proxy.IterateProxyResponseCodes: expected status codes",
            "DefaultRequestHeaders[0].Values[0]: the text holds U+0001",
            "DefaultRequestHeaders[1].Values: is required",
            "Proxies[0].Protocol: expected http|https|socks5",
            "$.DownloadErrorHandling.RetryPolicyParams: is missing",
            "$.Restart: expected an object",
            "MaxRedirectHops: must not be negative",
            "CrawlDelays[0].Delay: expected seconds",
            "CrawlDelays[1].Host: is required",
            '$.StartUrls[1]: "shop.wdsmock.test" is not an absolute',
        )
        self.assertEqual(len(warnings), 12)
        self.assertEqual(self.server.control("report")["Findings"], [])
        shown = self.server.control("jobs/job")["Config"]
        self.assertEqual({key: shown[key] for key in config}, config)

    def test_cross_domain_access_decides_which_links_are_followed(self):
        hosts = "a.example", "www.a.example", "nota.example", "b.example"
        self.server.seed(
            {
                "Page": "https://a.example/",
                "Content": "".join(f"<a href=//{h}/x></a>" for h in hosts),
            }
        )
        for access, count in (
            ("None", 1),
            ({"Policy": "subdomains"}, 2),
            ("CrossDomains", 4),
            ({}, 4),
        ):
            (task,) = self.server.start_with({"CrossDomainAccess": access}, "https://a.example/")
            self.assertEqual(
                list(self.server.crawl(task)), [f"https://{h}/x" for h in hosts[:count]]
            )
        self.assertEqual(self.warnings(), [])

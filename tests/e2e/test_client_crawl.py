"""What wdsclient crawl and scrape send and print, against a server that is not ours."""

import json
from xml.etree import ElementTree

from fake_server import fake_server, reply
from harness import Case

AWKWARD = 'css: #a + b[c="d&e=%41"], .café <'
TASKS = [{"Id": "a", "Url": "https://h.test/?x=1&y=2"}, {"Id": "b", "Url": "https://h.test/b"}]
VALUES = ["Café", "two\nlines", ""]


class ClientCrawl(Case):
    def answering(self, *replies):
        """A server that gives these replies in turn, and then the last for ever."""
        left = list(replies)
        return fake_server(self, lambda request: left.pop(0) if left[1:] else left[0])

    def request_of(self, command, *flags):
        server = self.answering(reply([]))
        self.client(command, server.wds, "a/b", AWKWARD, *flags)
        (request,) = server.requests
        return request

    def test_v1_and_v2_send_an_escaped_query(self):
        prefixes = {
            "/api/v1": ["--api", "v1", "--xml"],
            "/api/v2": ["--api", "v2"],
            "/api/mssql/v2": ["--api", "v2", "--xml"],
        }
        for command in "crawl", "scrape":
            for prefix, flags in prefixes.items():
                request = self.request_of(command, *flags, "--attribute", "a&b")
                query = {"selector": AWKWARD, "attributeName": "a&b"}
                self.assertEqual(request, ("GET", f"{prefix}/tasks/a%2Fb/{command}", query, b""))

    def test_no_attribute_is_sent_unless_one_is_given(self):
        self.assertEqual(self.request_of("crawl", "--api", "v1").query, {"selector": AWKWARD})

    def test_v3_posts_json(self):
        params = {"Selector": AWKWARD, "AttributeName": "src"}
        crawl = self.request_of("crawl", "--attribute", "src")
        self.assertEqual(crawl[:2], ("POST", "/api/v3/tasks/a%2Fb/crawl"))
        self.assertEqual(json.loads(crawl.body), params)
        scrape = self.request_of("scrape", "--attribute", "src")
        self.assertEqual(scrape[:2], ("POST", "/api/v3/tasks/a%2Fb/scrape"))
        self.assertEqual(json.loads(scrape.body), [{"Name": "Data", **params, "Convert": None}])

    def test_v3_posts_xml(self):
        def elements(request):
            return [(e.tag, e.text.strip()) for e in ElementTree.fromstring(request.body).iter()]

        crawl = self.request_of("crawl", "--xml")
        self.assertEqual(crawl[:2], ("POST", "/api/mssql/v3/tasks/a%2Fb/crawl"))
        self.assertEqual(elements(crawl), [("CrawlParams", ""), ("Selector", AWKWARD)])
        self.assertEqual(
            elements(self.request_of("scrape", "--xml")),
            [
                ("ArrayOfScrapeParams", ""),
                ("ScrapeParams", ""),
                ("Name", "Data"),
                ("Selector", AWKWARD),
            ],
        )

    def test_crawl_prints_a_line_for_each_task(self):
        crawl = "crawl", self.answering(reply(TASKS)).wds, "t", "*"
        lines = "a\thttps://h.test/?x=1&y=2\nb\thttps://h.test/b\n"
        self.assertEqual(self.client(*crawl).stdout, lines)
        self.assertEqual(json.loads(self.client(*crawl, "--json").stdout), TASKS)

    def test_scrape_prints_a_line_for_each_value(self):
        results = [{"Name": "Other", "Values": ["no"]}, {"Name": "Data", "Values": VALUES}]
        for api, body in ("v1", VALUES), ("v3", results):
            scrape = "scrape", self.answering(reply(body)).wds, "t", "*", "--api", api
            self.assertEqual(self.client(*scrape).stdout, "Café\ntwo\\nlines\n\n")
            self.assertEqual(json.loads(self.client(*scrape, "--json").stdout), VALUES)

    def test_a_v3_reply_without_the_name_is_no_match(self):
        done = self.client("scrape", self.answering(reply([])).wds, "t", "*", "--json")
        self.assertEqual(json.loads(done.stdout), [])

    def test_an_error_is_never_printed_as_data(self):
        cases = [
            (reply("No such page.", 403), "HTTP 403 Forbidden: No such page."),
            (reply("", 202), "no Location"),
            (reply({"State": "Handled"}), "the reply breaks the contract"),
            (reply([{"Id": "a", "Name": "Data"}]), "is required"),
        ]
        for command in "crawl", "scrape":
            for bad, message in cases:
                done = self.client(command, self.answering(bad).wds, "t", "*", code=1)
                self.assertEqual(done.stdout, "")
                self.assertIn(message, done.stderr)

    def test_it_follows_more_202s_than_a_status_call_does(self):
        server = self.answering(*[reply("", 202, Location="/later")] * 22, reply(TASKS))
        self.assertIn("h.test", self.client("crawl", server.wds, "t", "*").stdout)
        self.assertEqual(server.requests[1:], [("GET", "/later", {}, b"")] * 22)

    def test_202_for_ever_times_out_without_a_hot_loop(self):
        server = self.answering(reply("", 202, Location="/later"))
        done = self.client("scrape", server.wds, "t", "*", "--timeout", "1", code=1)
        self.assertIn("timed out", done.stderr)
        self.assertLessEqual(len(server.requests), 20)

    def test_it_does_not_ask_again_sooner_than_retry_after(self):
        server = self.answering(reply("", 202, Location="/later", Retry_After="3600"))
        self.assertIn("timed out", self.client("crawl", server.wds, "t", "*", code=1).stderr)
        self.assertEqual(len(server.requests), 1)

"""Crawl and scrape: links, values, errors, and how they move a task's script."""

import select
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from harness import Case, raw_request, read_reply, wait_until

URL = "https://site.example/a/b?q"
DONE = {"State": "Handled", "Content": "<h1>Done</h1><a href=/next>Next</a>"}
SCRAPE = "/tasks/t/scrape?selector=css:h1"


class Queries(Case):
    def setUp(self):
        super().setUp()
        self.server = self.serve()

    def page(self, content, **fields):
        self.server.seed({"Id": "t", "Url": URL, "State": "Handled", "Content": content, **fields})
        return "t"

    def script(self, *steps, **fields):
        self.server.seed({"Id": "t", "Steps": steps, **fields})

    def codes(self, path, times):
        return [self.server.get(path).code for _ in range(times)]

    def test_links_are_made_absolute_and_given_once_in_document_order(self):
        links = {
            "c": "https://site.example/a/c",
            " ../d e\n?é#x": "https://site.example/d%20e?%C3%A9",
            "#top": URL,
            "HTTP://Other.Example:80": "http://other.example/",
            "\\f": "https://site.example/f",
            "//cdn.example/g?a=1&amp;b=2": "https://cdn.example/g?a=1&b=2",
        }
        ignored = ["c#again", "mailto:a@b.example", "javascript:void(0)", "ftp://x/", "http://"]
        ignored += ["http://a b/", "http://a:99999/", "http://other.example:080/"]
        anchors = "".join(f"<a href='{link}'></a>" for link in [*links, *ignored])
        self.assertEqual(
            list(self.server.crawl(self.page(anchors + "<a>none</a>"))), [*links.values()]
        )

    def test_links_start_from_the_base_or_else_the_final_url(self):
        moved = [{"HttpStatusCode": 301, "ResponseHeaders": {"Location": "/new/"}}, 200]
        for head, target in ("", "/new/x"), ("<base href=sub/>", "/new/sub/x"):
            task = self.page(head + "<a href=x></a>", Attempts=moved)
            self.assertEqual(list(self.server.crawl(task)), ["https://site.example" + target])

    def test_a_url_keeps_its_task_within_a_job(self):
        self.server.seed(
            {"Page": "https://site.example/", "Content": "<a href=/></a><a href=x></a>"}
        )
        (first,) = self.server.start("https://SITE.example")
        links = self.server.crawl(first)
        self.assertEqual(links["https://SITE.example"], first)
        child = links["https://site.example/x"]
        self.assertEqual(self.server.poll(child), ["Created"])
        self.assertEqual(self.server.crawl(first), links)
        self.assertEqual(self.server.poll(child), ["InProgress"])
        self.assertEqual(self.server.start("https://site.example/x"), [child])

    def test_values_are_text_or_attributes(self):
        task = self.page("<p title=' a '> one <b>two</b>\n</p><p></p>")
        self.assertEqual(self.server.scrape(task, "css: p"), ["one two", ""])
        self.assertEqual(self.server.scrape(task, "CSS:p", "val")[0], "one two")
        self.assertEqual(self.server.scrape(task, "css: p", "title"), [" a "])
        self.assertEqual(self.server.scrape(task, "XPath: //p/@title"), [" a "])

    def test_a_page_is_xml_by_its_type_its_name_or_its_start(self):
        xml = "<list><Item><![CDATA[a]]></Item></list>"
        typed = [{"ResponseHeaders": {"Content-Type": "text/xml"}}]
        self.server.seed(
            {"Page": "https://x.example/1", "Content": xml, "Responses": typed},
            {"Page": "https://x.example/2.xml", "Content": xml},
            {"Page": "https://x.example/3", "Content": "\ufeff\n<?xml version='1.0'?>" + xml},
            {"Page": "https://x.example/4", "Content": "<?xml version='1.0'?><html><item>b<br>"},
        )
        tasks = self.server.start(
            *[f"https://x.example/{name}" for name in ("1", "2.xml", "3", "4")]
        )
        self.assertEqual([self.server.scrape(t, "css: Item") for t in tasks], [["a"]] * 3 + [["b"]])

    def test_a_copy_has_its_originals_page(self):
        self.server.seed({"Match": "*/m", **DONE}, {"Id": "named", **DONE})
        urls = "https://x.example/m", "https://wdsmock.test/named"
        tasks = self.server.start(*urls)
        self.assertEqual([self.server.scrape(t, "css: h1") for t in tasks], [["Done"], ["Done"]])
        self.assertEqual(list(self.server.crawl(tasks[1])), ["https://wdsmock.test/next"])

    def test_a_replaced_page_is_not_served_from_the_cache(self):
        for word in "one", "two":
            self.assertEqual(self.server.scrape(self.page(word), "css: body"), [word])

    def test_each_step_has_its_own_page(self):
        self.script(*[{"State": "Handled", "Content": word} for word in ("one", "two")])
        self.assertEqual([self.server.scrape("t", "css: body") for _ in "12"], [["one"], ["two"]])

    def test_a_task_with_no_page_says_why(self):
        for task, code, cause in [
            ({"State": "AccessDeniedForRobots"}, 403, "AccessDeniedForRobots"),
            ({"State": "AllRequestGatesExhausted"}, 403, "AllRequestGatesExhausted"),
            ({**DONE, "Attempts": [500]}, 403, "500 Internal Server Error"),
            ({"State": "Deleted"}, 404, "Deleted"),
            ({"State": "Handled"}, 422, "no Content"),
            ({"State": "InProgress"}, 422, "stays InProgress"),
            ({"State": "Handled", "Content": "<?xml version='1.0'?><a>"}, 422, "XML"),
        ]:
            self.server.seed({"Id": "t", **task})
            for action in "crawl", "scrape":
                self.assert_refused(self.server.ask(action, "t", "css: a"), code, cause)
        self.assertEqual(self.server.control("report")["Findings"], [])
        self.assert_refused(self.server.ask("crawl", "nope", "*"), 404, 'no task "nope"')
        self.assertEqual(self.server.control("report")["Findings"][0]["Rule"], "unknown-task")

    def test_bad_parameters_are_refused_before_the_script_moves(self):
        self.script("Created", DONE)
        one = {"Name": "a", "Selector": "css: p"}
        for body, code, cause in [
            ([], 400, "nothing to scrape"),
            ([one, one], 400, '$[1].Name: "a" is used twice'),
            ([one, {"Name": "b", "Selector": "css: p >"}], 400, '(in "b")'),
            ([{"Name": "a", "Selector": "p"}], 400, "css:"),
            ([{"Name": "a"}], 400, "$[0].Selector"),
            ([{**one, "Name": str(n)} for n in range(1001)], 413, "limit of 1000"),
            ([{**one, "Name": "x" * 2**20}], 413, "1 MiB"),
        ]:
            self.assert_refused(
                self.server.request("POST", "/api/v3/tasks/t/scrape", body), code, cause
            )
        for query, cause in [
            ("scrapeParams[1].Name=a&scrapeParams[1].Selector=*", "$[0]"),
            ("scrapeParams[0].Selector=*", "$[0].Name"),
            ("scrapeParams[-1].Name=a", "index"),
        ]:
            self.assert_refused(
                self.server.get(f"/api/v2/tasks/t/scrape-multiple?{query}"), 400, cause
            )
        self.assertEqual(self.server.poll("t"), ["Created"])

    def test_results_that_are_too_large_get_422(self):
        long_base = f"<base href=/{'x' * 2**20}/>" + "<a href=y></a>" * 100
        self.assert_refused(self.server.ask("crawl", self.page(long_base), "*"), 422, "64 MiB")
        copies = [{"Name": str(n), "Selector": "*"} for n in range(100)]
        self.assert_refused(
            self.server.request("POST", "/api/v3/tasks/t/scrape", copies), 422, "64 MiB"
        )
        self.assert_refused(
            self.server.ask("scrape", self.page("x" * 13 * 2**20), "css: p"), 422, "12 MiB"
        )

    def test_only_v3_and_json_v2_get_202(self):
        for prefix, codes in [
            ("/api/v1", [200]),
            ("/api/mssql/v2", [200]),
            ("/api/v2", [202, 202, 202, 200]),
            ("/api/v3", [202, 202, 202, 200]),
            ("/api/mssql/v3", [202, 202, 202, 200]),
        ]:
            self.script("Created", {"State": "InProgress", "Polls": 2}, DONE)
            self.assertEqual(self.codes(prefix + SCRAPE, len(codes)), codes, prefix)
        self.script({"State": "Created", "Polls": 2**31 - 1}, DONE)
        self.assertEqual(self.codes("/api/v1" + SCRAPE, 1), [200])

    def test_the_location_repeats_the_call_in_its_tenant(self):
        asked = [{"Name": "a&b", "Selector": "css: h1 + a, #é", "AttributeName": "href"}]
        for first in "Created", {"Http": 202}:
            self.server.seed({"Id": "t/1", "Steps": [first, DONE]}, tenant="x")
            reply = self.server.request("POST", "/t/x/api/v3/tasks/t%2F1/scrape", asked)
            location = urlsplit(reply.headers["Location"])
            again = self.server.get(f"{location.path}?{location.query}")
            self.assertEqual(again.records, [{"Name": "a&b", "Values": ["/next"]}])

    def test_a_call_too_long_for_a_location_waits_instead(self):
        self.script("Created", DONE)
        asked = [{"Name": str(n), "Selector": "css: h1"} for n in range(500)]
        self.assertEqual(
            len(self.server.request("POST", "/api/v3/tasks/t/scrape", asked).json), 500
        )

    def test_http_and_drop_steps_answer_as_they_do_a_poll(self):
        busy = {"Http": 503, "Headers": {"Retry-After": "1"}, "Body": "busy"}
        self.script("Created", busy, {"Drop": "close"}, "InProgress", DONE)
        reply = self.server.get("/api/v1" + SCRAPE)
        self.assertEqual((reply.code, reply.text, reply.headers["Retry-After"]), (503, "busy", "1"))
        with self.assertRaises(ConnectionError):
            self.server.get("/api/v1" + SCRAPE)
        self.assertEqual(self.server.get("/api/v1" + SCRAPE).json, ["Done"])
        replies = [
            (r["Reply"], r["Step"]) for r in self.server.control("requests?task=t")["Requests"]
        ]
        self.assertEqual(replies, [("503", 1), ("close", 2), ("200 Handled", 4)])

    def test_a_call_is_not_counted_as_a_poll(self):
        self.script("Created", DONE, Expect={"MaxPolls": 4})
        self.assertEqual(self.codes("/api/v1" + SCRAPE, 10), [200] * 10)
        self.assertEqual(self.server.poll("t", times=4), ["Handled"] * 4)
        self.assertEqual(self.server.control("tasks/t")["Polls"], 4)
        self.assertEqual(self.server.control("report")["Findings"], [])

    def test_head_moves_nothing_and_makes_no_task(self):
        self.script("Created", DONE)
        path = "/api/v3/tasks/t/crawl?selector=*"
        self.assertEqual([self.server.request("HEAD", path).code for _ in range(2)], [202, 202])
        self.server.poll("t")
        self.assertEqual(self.server.request("HEAD", path).code, 200)
        self.assertEqual(self.server.control("tasks?q=/next")["Total"], 0)

    def hold(self):
        """A v1 call that has met a Seconds step."""
        self.server.control("clock", {"Frozen": True})
        self.script("Created", {"State": "InProgress", "Seconds": 60}, DONE)
        connection = self.server.socket(raw_request("GET", "/api/v1" + SCRAPE))
        wait_until(lambda: self.server.control("tasks/t")["Step"] == 1)
        return connection

    def test_seconds_hold_v1_until_the_clock_moves_and_v3_only_for_a_while(self):
        with self.hold() as held:
            self.assertEqual(self.codes("/api/v3" + SCRAPE, 1), [202])
            self.assertEqual(select.select([held], [], [], 0)[0], [])
            self.server.control("clock", {"AdvanceSec": 60})
            self.assertEqual(read_reply(held).json, ["Done"])

    def test_a_held_call_ends_with_its_client_its_task_or_the_server(self):
        self.hold().close()
        (entry,) = wait_until(lambda: self.server.control("requests")["Requests"])
        self.assertEqual(entry["Reply"], "the client disconnected while waiting")
        with self.hold() as held:
            self.server.control("reset", {})
            self.assertEqual(read_reply(held).code, 404)
        with self.hold():
            self.server.stop()

    def test_a_crawlers_finished_item_has_the_page_of_its_match(self):
        self.server.seed(
            {"Match": "*", **DONE},
            {"Crawler": "c", "Task": {"running_content": [{"task_id": 0, "url": URL}]}},
        )
        self.assertEqual(self.server.get("/api/v3/tasks/c.0/crawl?selector=*").code, 202)
        self.codes("/smoothcrawler/node/c/task", 3)
        self.assertEqual(list(self.server.crawl("c.0")), ["https://site.example/next"])

    def test_tenants_share_parsed_pages_side_by_side(self):
        def names(tenant):
            (task,) = self.server.start("https://shop.wdsmock.test/sitemap.xml", tenant=tenant)
            products = self.server.crawl(task, "xpath: //*[local-name()='loc']", "val", tenant)
            found = [self.server.scrape(t, "xpath: //h1", tenant=tenant) for t in products.values()]
            self.server.control("reset", {}, tenant)
            return found

        with ThreadPoolExecutor(8) as pool:
            first, *others = pool.map(names, [f"t{n}" for n in range(24)])
        self.assertEqual((len(first), others), (8, [first] * 23))

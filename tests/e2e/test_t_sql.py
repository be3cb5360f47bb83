"""The manual's T-SQL queries cannot be run, but their start URLs and selectors can."""

import json
import re

import shop
from harness import ROOT, Case

QUERIES = re.findall(
    r"^```sql\n(.*?)^```$", (ROOT / "docs/how-to/query-from-t-sql.md").read_text(), re.M | re.S
)


def calls_of(function, query):
    """The selector and the attribute of each call. NULL is read as an empty attribute."""
    return re.findall(rf"wds\.{function}\([\w.]+, '(.*?)', (?:NULL|'(\w+)')\)", query)


class TSql(Case):
    def setUp(self):
        super().setUp()
        self.server = self.serve()

    def ask(self, command, *operands):
        flags = "--api", "v1", "--xml", "--json"
        return json.loads(self.client(command, self.server.wds, *operands, *flags).stdout)

    def select(self, command, task, call):
        selector, attribute = call
        self.assertNotRegex(selector, "[#+&]", "the vendor's v1 client does not escape these")
        flags = ["--attribute", attribute] if attribute else []
        return self.ask(command, task["Id"], selector, *flags)

    def start(self, query):
        job, url = re.search(r"'JobName: (\S+); Server: \S+; StartUrls: (\S+)'", query).groups()
        return self.ask("start", job, url)

    def crawl(self, tasks, call):
        return [link for task in tasks for link in self.select("crawl", task, call)]

    def assert_are_the_products(self, tasks, query):
        calls = calls_of("ScrapeFirst", query)
        rows = [
            (task["Url"], *(self.select("scrape", task, call)[0] for call in calls))
            for task in tasks
        ]
        self.assertCountEqual(rows, shop.PRODUCTS)

    def test_the_paging_query_finds_every_product(self):
        query = QUERIES[0]
        to_categories, to_next_page, to_products = calls_of("Crawl", query)
        lists = []
        latest = self.crawl(self.start(query), to_categories)
        while latest:
            self.assertNotIn(latest[0], lists, "the loop would never end")
            lists += latest
            latest = self.crawl(latest, to_next_page)
        self.assert_are_the_products(self.crawl(lists, to_products), query)

    def test_the_sitemap_query_finds_every_product(self):
        query = QUERIES[1]
        (to_products,) = calls_of("Crawl", query)
        self.assert_are_the_products(self.crawl(self.start(query), to_products), query)

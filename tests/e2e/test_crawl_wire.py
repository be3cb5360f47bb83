"""The vendor's own crawl and scrape requests, replayed, and the XML that its serializer wrote."""

from urllib.parse import urlsplit
from xml.etree import ElementTree

from harness import DATA, Case

SAMPLES = DATA / "crawl"
SHOP = "https://shop.example.test/"
LINKS = [SHOP + "lamps/?page=2&sort=price", SHOP + "lamps/brass.html"]
VALUES = ["Brass lamp", "Salt &amp; pepper &lt;set&gt;", "Café table", ""]
LIST_PAGE = """<nav class=pages><a rel=prev href=/></a><a href='?page=2&amp;sort=price'></a>
    <a href=brass.html></a></nav>"""
FEED = """<?xml version='1.0'?><feed><entry>
    <link>?page=2&amp;sort=price</link><link> brass.html </link></entry></feed>"""
PHOTOS = "".join(f"<img class=photo src='{value}'>" for value in VALUES)
PRODUCT = """<h2 class=title> Brass lamp </h2><p data-k='a&amp;b%41é' id=price title=12>Next</p>
    <img class=photo src=/img/1.png><img class=photo src=/img/2.png>"""

# Request, the page of its task, and the sample that it must get.
SAMPLED = [
    *[(f"{v}-crawl", LIST_PAGE, "crawl") for v in ("v1", "v2", "v3")],
    *[(f"{v}-crawl", "", "crawl-no-match") for v in ("v1", "v2", "v3")],
    *[(f"{v}-crawl-attribute", FEED, "crawl") for v in ("v1", "v2", "v3")],
    *[(f"{v}-scrape-multiple", PRODUCT, "scrape-multiple") for v in ("v1", "v2", "v3")],
    *[(f"{v}-scrape", PHOTOS, "scrape-v1-v2") for v in ("v1", "v2")],
    *[(f"{v}-scrape", "", "scrape-v1-v2-no-match") for v in ("v1", "v2")],
    ("v3-scrape", PHOTOS, "scrape-v3"),
    ("v3-scrape", "", "scrape-v3-no-match"),
]
# Request, and the values that it must get from PRODUCT.
VALUED = [
    ("v1-scrape-whole-page", [PRODUCT]),
    ("v3-scrape-whole-page", [PRODUCT]),
    ("v3-selector-hash", ["12"]),
    ("v3-selector-plus-ampersand", ["Next"]),
]
REFUSED = [
    ("v1-selector-hash", 400, "cut a selector off at #"),
    ("v1-selector-plus-ampersand", 400, "at character"),
    ("v3-scrape-convert", 501, "Convert"),
]
STARTS = ["v1-start-every-setting", "v3-start-every-setting"]
DEFERRED = ["v3-crawl-202-1", "v3-crawl-202-2", "v3-crawl-202-3"]


class CrawlWire(Case):
    def setUp(self):
        super().setUp()
        self.server = self.serve()

    def replay(self, name, path=None):
        return self.server.replay(SAMPLES / f"requests/{name}.http", path)

    def seed(self, content, *steps):
        last = {"State": "Handled", "Content": content}
        self.server.seed({"Id": "t-1", "Url": SHOP + "lamps/", "Job": "j", "Steps": [*steps, last]})

    def assert_is_sample(self, reply, sample):
        expected = (SAMPLES / f"replies/{sample}.xml").read_bytes()
        for number, task in enumerate(self.server.start(*LINKS, job="j", tenant="other"), 1):
            expected = expected.replace(f">c-{number}<".encode(), f">{task}<".encode())
        self.assertEqual((reply.code, reply.body), (200, expected))

    def test_every_sample_is_used(self):
        requests = {row[0] for row in SAMPLED + VALUED + REFUSED} | {*STARTS, *DEFERRED}
        self.assertEqual(requests, {path.stem for path in SAMPLES.glob("requests/*")})
        self.assertEqual(
            {row[2] for row in SAMPLED}, {path.stem for path in SAMPLES.glob("replies/*")}
        )

    def test_replies_equal_the_samples_byte_for_byte(self):
        for request, content, sample in SAMPLED:
            with self.subTest(request=request, sample=sample):
                self.seed(content)
                self.assert_is_sample(self.replay(request), sample)

    def test_odd_selectors(self):
        self.seed(PRODUCT)
        for request, values in VALUED:
            got = ElementTree.fromstring(self.replay(request).body).iter("string")
            self.assertEqual([value.text for value in got], values, request)
        for request, code, cause in REFUSED:
            reply = self.replay(request)
            self.assertEqual((reply.code, cause in reply.text), (code, True), reply.text)

    def test_a_call_that_meets_two_202s(self):
        self.seed(LIST_PAGE.replace("<a rel=prev href=/></a>", ""), "Created", "InProgress")
        reply = self.replay(DEFERRED[0])
        for request in DEFERRED[1:]:
            self.assertEqual(reply.code, 202)
            location = urlsplit(reply.headers["Location"])
            reply = self.replay(request, f"{location.path}?{location.query}")
        self.assert_is_sample(reply, "crawl")

    def test_a_start_with_every_setting_is_obeyed(self):
        self.server.seed({"Page": SHOP, "Responses": [429, 500, 200]})
        for request in STARTS:
            self.assertEqual(self.replay(request).code, 200)
            (task,) = self.server.control("tasks?q=shop.example.test")["Tasks"]
            status = self.server.final_status(task["Id"])
            fields = "HttpStatusCode", "ViaProxy", "WaitTimeSec", "CrawlDelaySec"
            got = [[a[f] for f in fields] for a in [*status["IntermedResults"], status["Result"]]]
            self.assertEqual(got, [[429, True, 0, 1], [500, False, 0, 1], [200, True, 0.25, 1]])
            self.assertEqual(status["Result"]["RequestHeaders"][0]["Values"], ["lamp-bot/1.0"])
        self.assertEqual(self.server.control("report")["Counts"], {})

""".NET's own XmlSerializer reads our XML: the closest that we can get to the vendor's client."""

import json

import shop
from harness import ROOT, Case


class DotNet(Case):
    def setUp(self):
        super().setUp()
        self.call("mcs", "-warnaserror", "-out:Adapter.exe", ROOT / "docs/examples/Adapter.cs")

    def test_the_csharp_example_passes_check_client(self):
        done = self.mock(
            "check-client", "--deny", "warnings", "--timeout", "60", "mono", "Adapter.exe"
        )
        self.assertIn(" 0 failed", done.stdout)

    def test_text_that_it_would_misread_is_written_so_that_it_does_not(self):
        values = [" ", "\t\n", "\r", "a\r\nb", "]]>", "\x85"]
        server = self.serve()
        server.seed({"Id": "t", "State": 0, "Attempts": [{"ResponseHeaders": {"X": values}}]})
        status = json.loads(self.call("mono", "Adapter.exe", server.wds, "t").stdout)
        self.assertEqual(status["Result"]["ResponseHeaders"][0]["Values"], values)


class DotNetShop(Case):
    def test_paging_and_the_sitemap_give_the_same_products(self):
        self.call("mcs", "-warnaserror", "-out:Shop.exe", ROOT / "tests/peers/Shop.cs")
        server = self.serve()
        for api in "v1", "v2", "v3":
            for query in "paging", "sitemap":
                for scraping in "single", "multiple":
                    with self.subTest(api=api, query=query, scraping=scraping):
                        server.control("reset", method="POST")
                        done = self.call("mono", "Shop.exe", server.url, api, query, scraping)
                        rows = [tuple(line.split("\t")) for line in done.stdout.splitlines()]
                        self.assertCountEqual(rows, shop.PRODUCTS)

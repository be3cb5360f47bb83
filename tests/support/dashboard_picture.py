"""Makes docs/dashboard.png: a failed test, whose crawler has a misspelt selector."""

from browser import ENTER, Chromium
from harness import ROOT, Server

SHOP = "https://shop.wdsmock.test/"
TENANT = "test_prices-9be41f02"

server, page = Server("--instant"), Chromium()
try:
    server.seed({"Page": SHOP + "products/desk-lamp", "Responses": [503]}, tenant=TENANT)
    (home,) = server.start(SHOP, job="prices", tenant=TENANT)
    for category in server.crawl(home, "css: .categories a", tenant=TENANT).values():
        for product in server.crawl(category, "css: .product a", tenant=TENANT).values():
            server.ask("scrape", product, "css: .prise", tenant=TENANT)
    error = "test_shop.py::test_prices: AssertionError: assert [] == ['49.00', '14.00', '120.00']"
    server.control("failure", error, TENANT)
    page.resize(1360, 900)
    page.open(f"{server.url}/t/{TENANT}/")
    page.click("#tree a", "brass-lamp")
    page.retype("#selector", "css: .price" + ENTER)
    page.wait_for("#matches", "49.00")
    page.evaluate("scrollTo(0, 0)")
    (ROOT / "docs/dashboard.png").write_bytes(page.screenshot())
finally:
    page.close()
    server.stop()

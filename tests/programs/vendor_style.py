"""A right query on the XML routes, whose client gives errors as data, as the vendor's does.

It never retries, and stops at the first error. Usage: vendor_style.py v1|v3
"""

import http.client
import os
import sys
import time
import urllib.parse
from xml.etree import ElementTree

IS_V1 = sys.argv[1] == "v1"
ERROR = "REQUEST ERROR: "


def call(path, body=None):
    """The items of the reply, or a text that starts with ERROR."""
    address = urllib.parse.urlsplit(os.environ["WDS_SERVER"]).netloc
    headers = {"Accept": "application/xml", "X-Tenant-Id": "default"}
    path = ("/api/v1/" if IS_V1 else "/api/mssql/v3/") + path
    deadline = time.monotonic() + 3
    while time.monotonic() < deadline:
        connection = http.client.HTTPConnection(address, timeout=3)
        try:
            connection.request("POST" if body else "GET", path, body, headers)
            reply = connection.getresponse()
            text = reply.read()
        except (OSError, http.client.HTTPException) as error:
            return ERROR + repr(error)
        finally:
            connection.close()
        if reply.status != 202:
            return list(ElementTree.fromstring(text)) if reply.status == 200 else ERROR + str(text)
        path, body = reply.getheader("Location"), None
    return ERROR + "timeout"


def checked(items):
    if isinstance(items, str) or not items:
        sys.exit(items or "nothing was found")
    return items


def crawl(task, selector):
    if IS_V1:
        query = urllib.parse.urlencode({"selector": selector, "attributeName": "val"})
        return call(f"tasks/{task}/crawl?{query}")
    fields = f"<Selector>{selector}</Selector><AttributeName>val</AttributeName>"
    return call(f"tasks/{task}/crawl", f"<CrawlParams>{fields}</CrawlParams>")


def scrape_first(task, selector):
    if IS_V1:
        items = call(f"tasks/{task}/scrape?" + urllib.parse.urlencode({"selector": selector}))
    else:
        item = f"<ScrapeParams><Name>Data</Name><Selector>{selector}</Selector></ScrapeParams>"
        items = call(f"tasks/{task}/scrape", f"<ArrayOfScrapeParams>{item}</ArrayOfScrapeParams>")
    return (
        items if isinstance(items, str) else items and items[0].findtext(".//string", items[0].text)
    )


urls = "<StartUrls><string>https://shop.wdsmock.test/sitemap.xml</string></StartUrls>"
config = f"<JobConfig><JobName>query</JobName>{urls}</JobConfig>"
(started,) = checked(call("jobs/start" if IS_V1 else "jobs/query/start", config))
for link in checked(crawl(started.findtext("Id", started.text), "xpath: //*[local-name()='loc']")):
    price = scrape_first(link.findtext("Id"), "css: .price")
    if not price or not price.strip() or price.startswith(ERROR):
        sys.exit(price or "no price")
    print(link.findtext("Url"), price)

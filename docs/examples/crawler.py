"""A whole crawler that passes explore: it prints each product of a shop as a line of CSV.

wdsmock explore -- python3 crawler.py
"""

import csv
import http.client
import json
import os
import sys
import time
import urllib.error
import urllib.request
import uuid

SHOP = "https://shop.wdsmock.test/"
REQUEST_TIMEOUT_SEC, DEADLINE_SEC = 2, 4  # a real crawler would wait longer


def call(path, body):
    """Repeats the request until it gets a whole 200, and raises if that does not come."""
    url = f"{os.environ['WDS_URL']}/api/v3/{path}"
    request = urllib.request.Request(url, json.dumps(body).encode())
    request.add_header("Content-Type", "application/json")
    deadline = time.monotonic() + DEADLINE_SEC
    while time.monotonic() < deadline:
        pause = 0.2
        try:
            with urllib.request.urlopen(request, timeout=REQUEST_TIMEOUT_SEC) as reply:
                if reply.status == 200:  # a 202 means that the page is not downloaded yet
                    return json.loads(reply.read())
        except urllib.error.HTTPError as error:
            if error.code != 429 and error.code < 500:
                raise
            pause = float(error.headers.get("Retry-After", pause))
        except (OSError, http.client.HTTPException):
            pass  # a timeout, a reset or a cut reply
        time.sleep(pause)
    raise TimeoutError(f"no answer to {path}")


def crawl(task, selector):
    return [link["id"] for link in call(f"tasks/{task}/crawl", {"selector": selector})]


def scrape(task, *selectors):
    fields = [{"name": selector, "selector": selector} for selector in selectors]
    results = call(f"tasks/{task}/scrape", fields)
    return [need(result["values"], task)[0] for result in results]


def need(found, task):
    """Raises if nothing was found, so that a blank page is not mistaken for an empty list."""
    if not found:
        raise ValueError(f"the page of task {task} lacks what it should have")
    return found


def main():
    (home,) = call(f"jobs/shop-{uuid.uuid4()}/start", {"startUrls": [SHOP]})
    lists = need(crawl(home, "css: .categories a"), home)
    rows = csv.writer(sys.stdout, lineterminator="\n")
    for page in lists:  # which grows by each next page
        for product in need(crawl(page, "css: .product a"), page):
            rows.writerow(scrape(product, "css: h1", "css: .price"))
        lists += [task for task in crawl(page, "css: a[rel=next]") if task not in lists]


if __name__ == "__main__":
    main()

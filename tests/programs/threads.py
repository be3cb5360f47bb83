"""A right crawler: threads, polls before it reads, a file for each product, and a log with times.

It skips a page that it cannot get, and says so. Usage: threads.py FOLDER
"""

import http.client
import json
import logging
import os
import sys
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(threadName)s %(message)s")


class Failed(Exception):
    pass


class Gone(Exception):
    pass


def call(method, path, body=None):
    for _ in range(3):
        # As many a program does, it takes only the host and the port from the address.
        address = urllib.parse.urlsplit(os.environ["WDS_URL"]).netloc
        connection = http.client.HTTPConnection(address, timeout=2)
        pause = 0.1
        try:
            connection.request(method, f"/api/v3/{path}", body and json.dumps(body))
            reply = connection.getresponse()
            text = reply.read()
            if reply.status == 200:
                return json.loads(text)
            pause = float(reply.getheader("Retry-After", pause))
        except (OSError, http.client.HTTPException):
            pass
        finally:
            connection.close()
        time.sleep(pause)
    raise Failed("no answer")


def wait_for(task):
    for _ in range(10):
        status = call("GET", f"tasks/{task['id']}/download-status")
        code = status["result"] and status["result"]["httpStatusCode"]
        if status["state"] == "Handled" and code == 200:
            return
        if status["state"] == "AccessDeniedForRobots" or code == 404:
            raise Gone
        if status["state"] not in ("Created", "InProgress"):
            raise Failed(status["state"])
        time.sleep(0.1)
    raise Failed("too slow")


def crawl(task, selector):
    return call("POST", f"tasks/{task['id']}/crawl", {"selector": selector})


def read_home(task):
    if not (categories := crawl(task, "css: .categories a")):
        raise Failed("blank")
    return [(read_list, link) for link in categories]


def read_list(task):
    if not (products := crawl(task, "css: .product a")):
        raise Failed("blank")
    later = crawl(task, "css: a[rel=next]")
    return [(read_product, link) for link in products] + [(read_list, link) for link in later]


def read_product(task):
    fields = [{"name": name, "selector": f"css: {name}"} for name in ("h1", ".price")]
    name, price = (each["values"] for each in call("POST", f"tasks/{task['id']}/scrape", fields))
    if not name or not price:
        raise Failed("blank")
    file = Path(sys.argv[1], task["url"].rsplit("/", 1)[1] + ".json")
    file.write_text(json.dumps({"name": name[0], "price": price[0]}))
    return []


def visit(work):
    read, task = work
    try:
        wait_for(task)
        found = read(task)
        logging.info("read %s", task["url"])
        return found
    except Gone:
        return []
    except Failed:
        logging.info("skipped %s", task["url"])
        return []


home = "https://shop.wdsmock.test/"
(start,) = call("POST", "jobs/threads/start", {"startUrls": [home]})
waiting = [(read_home, {"id": start, "url": home})]
with ThreadPoolExecutor(4) as pool:
    while waiting:
        waiting = [work for found in pool.map(visit, waiting) for work in found]

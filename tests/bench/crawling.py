"""Crawling and scraping a real site, Debian's sqlite3-doc, through v3 and its 202s."""

import json
import os
import shutil
from pathlib import Path
from statistics import median
from urllib.parse import quote, urlsplit

from contenders import on_server_core, wdsmock
from harness import BUILD, WDSMOCK, children, read_proc, wait_until
from setting import FOLDER, new_database

DOCS = Path("/usr/share/doc/sqlite3")
PAGES = sorted(DOCS.rglob("*.html"))
HEADINGS = [{"Name": "Title", "Selector": "css: title"}, {"Name": "Parts", "Selector": "css: h2"}]
TABLES = [{"Name": "Cells", "Selector": "xpath: //table//tr/td[1]"}]


def site(copies):
    """The same pages under so many hosts."""
    folder = FOLDER / f"site-{copies}"
    for number in range(copies):
        if not (host := folder / f"docs{number}.example").exists():
            shutil.copytree(DOCS, host, ignore_dangling_symlinks=True)
    return folder


def post(connection, path, body):
    connection.request("POST", path, json.dumps(body))
    while (reply := connection.getresponse()).status == 202:
        reply.read()
        location = urlsplit(reply.headers["Location"])
        connection.request("GET", f"{location.path}?{location.query}")
    text = reply.read()
    assert reply.status == 200, text
    return json.loads(text)


def start(connection, host):
    urls = [f"https://docs{host}.example/{quote(str(page.relative_to(DOCS)))}" for page in PAGES]
    return post(
        connection,
        "/api/v3/jobs/docs/start",
        {"StartUrls": urls, "CrawlersProtectionBypass": {"MaxResponseSizeKb": 12_000}},
    )


def cpu_seconds(server):
    """With that of its parsers, which it counts once it has ended them."""
    wait_until(lambda: not children(server.process.pid))
    ticks = read_proc(f"{server.process.pid}/stat").rsplit(") ", 1)[1].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def crawl_all(copies, *flags):
    """The server's CPU from its start, and its memory before and after."""
    with wdsmock(WDSMOCK, "--site", site(copies), *flags) as server, server.connect() as connection:
        loaded = server.megabytes()
        for host in range(copies):
            for task in start(connection, host):
                post(connection, f"/api/v3/tasks/{task}/crawl", {"Selector": "*"})
                post(connection, f"/api/v3/tasks/{task}/scrape", HEADINGS)
        return cpu_seconds(server), loaded, server.megabytes()


def bare_parse_seconds():
    process = on_server_core([BUILD / "tests/bench/bare_html", *PAGES])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime


def further_scrape_share():
    with wdsmock(WDSMOCK, "--site", site(1)) as server, server.connect() as connection:
        tasks = start(connection, 0)
        seconds = [cpu_seconds(server)]
        for selectors in HEADINGS, TABLES:
            for task in tasks:
                post(connection, f"/api/v3/tasks/{task}/scrape", selectors)
            seconds.append(cpu_seconds(server))
    return (seconds[2] - seconds[1]) / (seconds[1] - seconds[0])


def measure_crawling():
    def one_round():
        bare = bare_parse_seconds()
        once, _, memory = crawl_all(1)
        stored, _, _ = crawl_all(1, "--db", new_database())
        tenfold, loaded, most_memory = crawl_all(10)
        share = further_scrape_share()
        return bare, once / bare, stored / bare, share, tenfold / once, memory, loaded, most_memory

    rounds = [one_round() for _ in range(3)]
    bare, once, stored, share, growth, *memory = map(median, zip(*rounds, strict=True))
    print(f"| Crawling and scraping {len(PAGES)} pages | {once:.2f} × Gumbo's bare {bare:.2f} s |")
    print(f"| The same with --db | {stored:.2f} × |")
    print(f"| A further scrape of a parsed page | {share:.2f} × the first |")
    print(f"| Ten times the site | {growth:.1f} × the time |")
    print(
        "| Memory: crawled; tenfold, loaded and crawled | {:.0f}; {:.0f} and {:.0f} MB |".format(
            *memory
        )
    )

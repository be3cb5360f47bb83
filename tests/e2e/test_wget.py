"""A whole crawl of a mirror that the real wget made reaches what a crawl of the site reaches."""

import gzip
import http.server
import os
import re
import threading
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urljoin
from urllib.request import ProxyHandler, build_opener

from harness import Case

LEAVES = [
    "/list/?page=2&sort=a%20z",
    "/list/",
    "/search?q=a/b%26c+d",
    "/caf%C3%A9.html",
    "/日本語/商品.html",
    "/a b/100%25.html",
    "/hash%23name",
    "/old.php?id=7",
    "/.well-known/about",
    "/twice//slashed",
    "/long?q=" + "x" * 300,
    "/wiki/File:X.png",
    "/wiki/Pom.xml",
    "/report.pdf?v=1",
    "/sitemap.xml.gz",
    "/about",
    "/chairs/1",
    "/desks/1",
]
REDIRECTS = {
    "/docs": "/docs/",
    "/both": "/both/",
    "/help/faq": "/help/faq/",
    "/desks/": "/desks",
    "/moved": "/shop/new",
    "/manual/": "/manual/en/",
    "/search": "/search/",
}
# The links of each page. wget follows them breadth first.
PAGES = dict.fromkeys(map(unquote, LEAVES), ()) | {
    "/": [
        *LEAVES,
        "/lamps",
        "/chairs",
        "/shop/",
        "/shop/new",
        "/both/",
        "/tea",
        *REDIRECTS,
        "/list.html",
        "/shop.html",
        "/de/start",
        "/de/self.html",
        "/blog/",
        "/news/",
    ],
    "/lamps": ["lamps/1", "?page=2", "about"],
    "/lamps?page=2": ["lamps/2"],
    "/lamps/1": ["2", "../about"],
    "/lamps/2": [],
    "/chairs": ["chairs/1", "chairs/2"],
    "/chairs/2": [],
    "/docs/": ["../about", "intro"],
    "/docs/intro": ["about"],  # a broken link, which must stay so
    "/both/": ["/about"],
    "/help/faq/": ["../contact"],
    "/help/contact": [],
    "/desks": ["desks/2"],
    "/desks/2": [],
    "/shop/": [],
    "/shop/new": ["item"],
    "/shop/item": [],
    "/manual/en/": ["guide", "/about", "api"],
    "/manual/en/api": [],
    "/manual/en/guide": [],
    "/search/": ["v?a=1&amp;b=2"],
    "/search/v?a=1&b=2": [],
    # Each of these has links that would work at another URL, but was not redirected.
    "/shop.html": ["item"],
    "/list.html": ["?p=2"],
    "/list.html?p=2": [],
    "/list/": ["?p=2"],
    "/list/?p=2": [],
    "/de/start": ["guide", "api"],
    "/de/self.html": ["./"],
    "/blog/": ["about"],
    "/news/": ["post", "news/post"],
    "/news/post": [],
    "/tea": ["q?w=чай"],
    "/q?w=чай": [],
}
CYRILLIC = "/tea"
WGET_CANNOT_WRITE, WGET_MET_404 = 3, 8


def name_of(target):
    """The site takes a query in either charset, as many do."""
    try:
        return unquote(target, errors="strict")
    except UnicodeDecodeError:
        return unquote(target, "cp1251")


class Origin(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        name = name_of(self.path)
        if name in REDIRECTS:
            self.send_response(301)
            self.send_header("Location", REDIRECTS[name])
            return self.end_headers()
        if name not in PAGES:
            return self.send_error(404)
        charset = "windows-1251" if name == CYRILLIC else "utf-8"
        links = "".join(f'<a href="{link}">x</a>' for link in PAGES[name])
        page = f"<meta charset={charset}><h1>{name} №</h1>{links}".encode(charset)
        is_packed = name.endswith(".gz")
        self.send_response(200)
        self.send_header(
            "Content-Type", "application/gzip" if is_packed else f"text/html; charset={charset}"
        )
        self.end_headers()
        self.wfile.write(gzip.compress(page) if is_packed else page)

    def log_message(self, *arguments):
        pass


def crawl_site(home):
    """For each URL that is linked to: its final URL and its heading, or else None."""
    found, waiting = {}, [home + "/"]
    while waiting:
        if (name := name_of((url := waiting.pop()).removeprefix(home))) in found:
            continue
        try:
            with build_opener(ProxyHandler({})).open(url) as reply:
                body = gzip.decompress(reply.read()) if name.endswith(".gz") else reply.read()
        except HTTPError:
            found[name] = None
            continue
        charset = reply.headers.get_content_charset("utf-8")
        text = body.decode(charset)
        found[name] = name_of(reply.url.removeprefix(home)), re.search("<h1>(.*)</h1>", text)[1]
        for link in re.findall('href="(.*?)"', text):
            escaped = quote(link.replace("&amp;", "&"), "/?=&%+:", charset)
            waiting.append(home + escaped if link[0] == "/" else urljoin(reply.url, escaped))
    return found


def crawl_mirror(server, home, start="/"):
    found, waiting = {}, [(home + start, *server.start(home + start))]
    while waiting:
        url, task = waiting.pop()
        if (name := name_of(url.removeprefix(home))) in found:
            continue
        result = server.final_status(task)["Result"]
        found[name] = None
        if result["IsSuccess"]:
            found[name] = name_of(result["Url"].removeprefix(home)), *server.scrape(task, "css: h1")
            waiting += server.crawl(task).items()
    return found


class Wget(Case):
    def setUp(self):
        super().setUp()
        origin = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Origin)
        threading.Thread(target=origin.serve_forever, daemon=True).start()
        self.addCleanup(origin.server_close)
        self.addCleanup(origin.shutdown)
        self.home = f"http://127.0.0.1:{origin.server_port}"
        self.expected = crawl_site(self.home)
        self.assertEqual({page[0] for page in self.expected.values() if page}, set(PAGES))
        self.maxDiff = None

    def mirror(self, *flags, code=WGET_MET_404):
        site = self.folder / "site"
        command = "wget", "--no-config", "--no-proxy", "-q", "--mirror", "-P", site, *flags
        self.call(*command, self.home, env=os.environ | {"LC_ALL": "C.UTF-8"}, code=code)
        self.server = self.serve("--site", site)
        return crawl_mirror(self.server, self.home)

    def test_with_extensions_every_page_and_redirect_is_as_on_the_site(self):
        self.assertEqual(self.mirror("-E"), self.expected)
        export = self.write("export.json", self.export("--site", self.folder / "site"))
        self.assertEqual(crawl_mirror(self.serve("--fixtures", export), self.home), self.expected)

    def test_a_page_with_a_base_is_not_moved_for_its_links(self):
        self.write("site/h/a.html", '<base target=_top href="/a/"><a href=b>')
        self.write("site/h/a/b.html", "<h1>B")
        found = crawl_mirror(self.serve("--site", self.folder / "site"), "http://h", "/a")
        self.assertEqual(found, {"/a": ("/a",), "/a/b": ("/a/b", "B")})

    def test_a_link_to_the_page_itself_or_to_its_own_query_mends_nothing(self):
        self.write("site/h/de/self.html", '<a href="./">')
        for name in "a.html", "a.html?p=2.html", "b.html", "b?p=2.html":
            self.write(f"site/h/{name}", '<a href="?p=2">')
        server = self.serve("--site", self.folder / "site")
        for url in "http://h/de/self", "http://h/a.html":
            self.assertEqual(server.final_status(*server.start(url))["Result"]["Url"], url)

    def test_the_names_of_windows_lose_only_a_query_in_a_legacy_charset(self):
        found = self.mirror("-E", "--restrict-file-names=windows,ascii")
        self.assertEqual(found, self.expected | {"/q?w=чай": None})

    def test_with_converted_links_the_urls_are_those_of_the_files(self):
        def headings(pages):
            return {page and page[1] for page in pages.values()}

        self.assertEqual(headings(self.mirror("-k", "-E", "-p")), headings(self.expected))

    def test_without_extensions_all_that_wget_keeps_is_as_on_the_site(self):
        """wget cannot have a file and a folder of one name, and keeps the folder."""
        found = self.mirror(code=WGET_CANNOT_WRITE)
        saved = b"".join(p.read_bytes() for p in (self.folder / "site").rglob("*") if p.is_file())
        lost = dict.fromkeys(["/lamps", "/chairs", "/docs", "/search"])
        for name in lost:
            self.assertNotIn(f"<h1>{self.expected[name][1]}".encode(), saved)
        reply = self.server.ask("scrape", *self.server.start(self.home + "/lamps"), "*")
        self.assert_refused(reply, 403, "404", "without -E")
        for start in "/lamps?page=2", "/lamps/1", "/docs/intro", "/search/v?a=1&b=2":
            found |= crawl_mirror(self.server, self.home, start)
        del self.expected["/chairs/2"]  # wget did not read the page that links to it
        self.assertEqual(found, self.expected | lost)

"""Where pages come from: Page fixtures, a folder that wget made, and a HAR file."""

import base64
import gzip
import json
import os
import zlib

from harness import FROM_SCRATCH, SANITIZED, Case

ANY_SIZE = {"CrawlersProtectionBypass": {"MaxResponseSizeKb": 2**31 - 1}}


def har(*entries):
    return {"log": {"entries": entries}}


def entry(url, status=200, method="GET", headers=(), second=0, **response):
    listed = [{"name": name, "value": value} for name, value in headers]
    return {
        "startedDateTime": f"2025-01-01T00:00:{second:02}Z",
        "request": {"method": method, "url": "https://h.example" + url},
        "response": {"status": status, "headers": listed, **response},
    }


class Sites(Case):
    def heading(self, server, url):
        """The page's h1, or else the code of the refusal."""
        reply = server.ask("scrape", server.start_with(ANY_SIZE | FROM_SCRATCH, url)[0], "css: h1")
        return "".join(reply.json) if reply.code == 200 else reply.code

    def mirror(self, files):
        for name, content in files.items():
            self.write(f"site/{name}", content)
        return self.serve("--site", self.folder / "site")

    def test_a_host_folder_serves_both_schemes_and_redirects_to_its_folders(self):
        server = self.mirror(
            {
                "playground/a/index.html": "<h1>A</h1>",
                "playground/b.html": "<h1>B</h1>",
                "playground/c/d.html": "<h1>D</h1>",
            }
        )
        for url, heading in [
            ("http://playground/a/", "A"),
            ("https://Playground:443/a/index.html#x", "A"),
            ("http://playground/b", "B"),
            ("http://playground/b?x", 403),
            ("http://playground/c/d.html", "D"),
            ("http://playground/", 403),
        ]:
            self.assertEqual(self.heading(server, url), heading, url)
        status = server.final_status(server.start("https://playground/a")[0])
        self.assertEqual(status["IntermedResults"][0]["HttpStatusCode"], 301)
        self.assertEqual(status["Result"]["Url"], "https://playground/a/")
        status = server.final_status(server.start("https://playground/c")[0])
        self.assertEqual(status["Result"]["Url"], "https://playground/c")

    def test_a_feed_that_wget_named_as_html_is_xml(self):
        server = self.mirror(
            {"h/feed/index.html": "<?xml version='1.0'?><rss><link>a</link></rss>"}
        )
        self.assertEqual(server.scrape(server.start("http://h/feed/")[0], "css: link"), ["a"])

    def test_folders_that_link_to_each_other_are_read_a_bounded_number_of_times(self):
        names = "abcdefghijkl"
        for name in names:
            folder = self.write(f"site/h/{name}/index.html", f"<h1>{name}</h1>").parent
            for other in names.replace(name, ""):
                (folder / other).symlink_to(f"../{other}")
        self.write("site/g/v2/docs/index.html", "<h1>docs</h1>")
        (self.folder / "site/g/latest").symlink_to("v2")
        (self.folder / "site/www.g").symlink_to("g")
        server = self.mirror({})
        self.assertLess(server.control("pages?q=//h/")["Total"], len(names) * 2 * 34)
        (warning,) = server.log().splitlines()
        self.assertIn("2 symbolic links to folders in one path", warning)
        for path, heading in {"h/l/": "l", "h/a/b/c/": "c", "www.g/latest/docs/": "docs"}.items():
            self.assertEqual(self.heading(server, f"http://{path}"), heading)

    def test_no_link_or_request_leads_out_of_the_folder(self):
        self.write("site-secret/index.html", "<h1>Secret</h1>")
        host = self.write("site/h/in.html", "<h1>In</h1>").parent
        for name, target in [
            ("out.html", "../../site-secret/index.html"),
            ("out", "../../site-secret"),
            ("../away", "../site-secret"),
            ("same.html", "in.html"),
            ("loop", "."),
            ("broken", "nothing"),
        ]:
            (host / name).symlink_to(target)
        os.mkfifo(host / "pipe")
        server = self.mirror({})
        self.write("site/h/late.html", "<h1>Late</h1>")
        for path in (
            "out.html",
            "out/",
            "../../site-secret/",
            "%2e%2e%2f%2e%2e%2fsite-secret/",
            "late.html",
        ):
            self.assertEqual(self.heading(server, f"http://h/{path}"), 403, path)
        self.assertEqual(self.heading(server, "http://away/"), 422)
        self.assertEqual(self.heading(server, "http://h/same.html"), "In")
        self.assertEqual(server.log().count("leads out of the site's folder"), 3)

    def test_a_page_is_utf8_unless_it_declares_a_charset(self):
        equiv = "<META http-equiv=Content-Type content='text/html; charset=ISO-8859-1'>"
        described = '<meta name=description content="On charset=koi8-u">'
        xml = "<?xml version='1.0' encoding='latin1'?>"
        script = f"<script>'<meta charset=big5>'{' ' * 9000}</script>"
        pages = {
            "plain": ("<h1>é€</h1>".encode(), "é€"),
            "bom": ("\ufeff<meta charset=latin1><h1>é</h1>".encode(), "é"),
            "wide": ("<h1>é€</h1>".encode("utf-16"), "é€"),
            "latin": (f"{equiv}<h1>é€</h1>".encode("cp1252"), "é€"),
            "japanese": ('<meta charset="Shift_JIS"><h1>商品</h1>'.encode("sjis"), "商品"),
            "feed": ("<?xml version='1.0' encoding='koi8-r'?><h1>да</h1>".encode("koi8-r"), "да"),
            "comment": ("<!-- <meta charset=koi8-r> --><h1>é</h1>".encode(), "é"),
            "undeclared": ("<h1>aéb</h1>".encode("cp1252"), "a\ufffdb"),
            "unknown": ("<meta charset=klingon><h1>é</h1>".encode(), 422),
            "described": (f"{described}<meta charset=utf-8><h1>é".encode(), "é"),
            "late": (f"{described}{script}<meta charset=koi8-r><h1>да".encode("koi8-r"), "да"),
            "quoting": ("<rss><![CDATA[><meta charset=koi8-r>]]><h1>é</h1></rss>".encode(), "é"),
            "not-wide": ("<meta charset=unicode><h1>é".encode(), "é"),
            "alias": ("<meta charset=x-gbk><h1>商品".encode("gbk"), "商品"),
            "hong-kong": (b"<meta charset=big5><h1>\x9d\xef\xfb\x48\xa1\x45\xa3\xe1", "嘅嘅‧€"),
            "circled": (b"<meta charset=euc-jp><h1>\xad\xa1\xa1\xc1\xfc\xe2", "①～髙"),
            "hebrew": ("<meta charset=windows-1255><h1>שלום".encode("cp1255"), "שלום"),
            "accent": (b"<meta charset=windows-1258><h1>a\xec", "a\u0301"),
            "after-nul": (b"<!--\0--><meta charset=koi8-r><h1>\xc4\xc1", "да"),
            "both": (
                f"{xml}<html><script charset=x></script><meta charset=utf-8><h1>é".encode(),
                "é",
            ),
            "nul": (b"<h1>a\0b</h1>", "ab"),
        }
        server = self.mirror({f"h/{name}": content for name, (content, _) in pages.items()})
        for name, (_, heading) in pages.items():
            self.assertEqual(self.heading(server, f"http://h/{name}"), heading, name)
        self.assert_has(
            server.log(), "undeclared: holds bytes", 'unknown: declares the charset "klingon"'
        )
        self.assertEqual(server.log().count("\n"), 2)
        reply = server.ask("scrape", server.start_anew("http://h/unknown")[0], "*")
        self.assert_refused(reply, 422, "klingon")

    def test_a_links_query_is_in_the_charset_of_its_page_also_under_an_overlay(self):
        page = '<meta charset=windows-1251><a href="q?w=чай">'
        server = self.mirror({"h/index.html": page.encode("cp1251")})
        untyped = [{"ResponseHeaders": {"Content-Type": "text/html"}}]
        for fixture, query in [
            ({"Page": "http://other/"}, "%F7%E0%E9"),
            ({"Page": "http://h/", "Responses": [200]}, "%F7%E0%E9"),
            ({"Page": "http://h/", "Content": page, "Responses": untyped}, "%F7%E0%E9"),
            ({"Page": "http://h/", "Content": page}, "%D1%87%D0%B0%D0%B9"),
        ]:
            server.seed(fixture)
            links = server.crawl(server.start_anew("http://h/")[0])
            self.assertEqual(list(links), [f"http://h/q?w={query}"], fixture)

    def test_a_gzipped_file_is_read(self):
        sitemap = b"<urlset><url><h1>a</h1><link>b</link></url></urlset>"
        packed = gzip.compress(sitemap[:9]) + gzip.compress(sitemap[9:])
        server = self.mirror(
            {
                "h/sitemap.xml.gz": packed,
                "h/cut.xml.gz": packed[:-9],
                "h/vast.gz": gzip.compress(b"x" * 40 * 2**20),
                "h/a.tar.gz": gzip.compress(b"a\0\0"),
            }
        )
        (task,) = server.start("http://h/sitemap.xml.gz")
        self.assertEqual(server.scrape(task, "css: link"), ["b"])
        for name, cause in ("cut.xml", "cut short"), ("vast", "12 MiB"), ("a.tar", "not text"):
            (task,) = server.start(f"http://h/{name}.gz")
            self.assert_refused(server.ask("scrape", task, "*"), 422, cause)

    def test_xhtml_is_xml_and_has_the_entities_of_html(self):
        doctype = '<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Strict//EN" "strict.dtd">'
        page = f"""{doctype}<html xmlns="http://www.w3.org/1999/xhtml"><head><title/></head>
            <h1 title="&euro;&percnt;"><![CDATA[<&eacute;>]]>&eacute;&lt;&LT;&no;</h1></html>"""
        server = self.mirror({"h/a.xhtml.html": page, "h/sloppy.xhtml": "<h1>a<br>b" + page})
        typed = [{"ResponseHeaders": {"Content-Type": "application/xhtml+xml"}}]
        server.seed({"Page": "http://h/b", "Content": page, "Responses": typed})
        for task in server.start("http://h/a.xhtml", "http://h/b"):
            self.assertEqual(server.scrape(task, "css: h1"), ["<&eacute;>é<<&no;"])
            self.assertEqual(server.scrape(task, "xpath: //h1", "title"), ["€%"])
        self.assertEqual(self.heading(server, "http://h/sloppy.xhtml")[:2], "ab")

    def test_a_host_beyond_ascii_has_one_robots_txt_jar_and_delay(self):
        server = self.mirror({"xn--bcher-kva.test/robots.txt": "User-agent: *\nDisallow: /x"})
        login = [{"ResponseHeaders": {"Set-Cookie": "sid=1"}}]
        server.seed(
            {"Page": "http://bücher.test/", "Content": "<a href=a><a href=x>", "Responses": login},
            {"Page": "http://bücher.test/a", "Responses": [500]},
            {"Page": "http://xn--bcher-kva.test/a", "Responses": [200], "NeedsCookie": "sid"},
        )
        settings = {
            "Cookies": {"UseCookies": True},
            "CrawlersProtectionBypass": {"CrawlDelays": [{"Host": "bücher.test", "Delay": "2"}]},
        }
        links = server.crawl(server.start_with(settings, "http://BÜCHER.test/")[0])
        allowed, forbidden = map(server.final_status, links.values())
        result = allowed["Result"]
        self.assertEqual((result["HttpStatusCode"], result["CrawlDelaySec"]), (200, 2))
        self.assertIsNone(forbidden["Result"])

    def test_a_database_may_have_a_page_under_a_host_beyond_ascii(self):
        db = self.folder / "old.db"
        pages = [{"Page": f"{s}//old.test/{s[:1]}", "Content": "<h1>Old"} for s in ("", "http:")]
        self.mock("seed", "--db", db, self.write("f.json", pages))
        renamed = "id = replace(id, 'old', 'ü'), document = replace(document, 'old', 'ü')"
        self.call("sqlite3", db, f"UPDATE fixtures SET {renamed}")
        server = self.serve("--db", db)
        for url in "http://ü.test/h", "http://xn--tda.test/h":
            self.assertEqual(self.heading(server, url), "Old")
        self.assertEqual(sum("Page" in each for each in self.export("--db", db)), 2)

    def test_a_file_that_is_not_text_or_too_large_has_no_content(self):
        server = self.mirror(
            {"h/a.html": b"\x89PNG\0", "h/b.pdf": "%PDF", "h/c.html": "x" * 13 * 2**20}
        )
        for name, cause in ("a.html", "not text"), ("b.pdf", "not text"), ("c.html", "12 MiB"):
            (task,) = server.start_with(ANY_SIZE, f"http://h/{name}")
            self.assertEqual(server.final_status(task)["Result"]["HttpStatusCode"], 200)
            reply = server.ask("scrape", task, "*")
            self.assert_refused(reply, 422, cause)
        (task,) = server.start_anew("http://h/c.html")
        self.assert_refused(
            server.ask("scrape", task, "*"), 403, f"{13 * 2**20} bytes, over MaxResponseSizeKb"
        )
        self.assertIn("c.html: is over the limit", server.log())

    def test_a_site_does_not_stay_in_memory(self):
        server = self.mirror({f"h/{n}": f"<h1>{n}</h1>" + "x" * 2**20 for n in range(64)})
        if not SANITIZED:  # it takes 30 MB on Debian 12, and 33 on Debian 13
            self.assertLess(server.megabytes(), 36)
        self.assertEqual(self.heading(server, "http://h/63"), "63")

    def test_a_path_that_is_no_site_says_so(self):
        pages = self.write("pages.json", {"Page": "http://h/"})
        self.assertIn(
            "pages.json: is not a site", self.mock("validate", "--site", pages, code=1).stderr
        )
        self.assertIn("nope: cannot be read", self.mock("serve", "--site", "nope", code=1).stderr)
        self.assertIn(
            "not inside a host's folder", self.mock("validate", "--site", self.folder).stderr
        )
        self.mock("validate", code=2)

    def test_a_site_cannot_bring_fixtures_after_its_har(self):
        task = '{"Id": "a", "State": "Created"}'
        for more in task, f"[{task}]", f'{{"Tasks": [{task}]}}':
            site = self.write("site.har", '{"log": {"entries": []}}\n' + more)
            for command in "validate", "serve":
                done = self.mock(command, "--site", site, code=1)
                self.assert_has(done.stderr, "site.har:2", "the end of the HAR file expected")

    def test_the_bodies_of_a_har_file_become_pages(self):
        def encoded(content):
            return {"text": base64.encodebytes(content).decode(), "encoding": "base64"}

        cyrillic = [("Content-Type", "text/html; charset=windows-1251")]
        recording = har(
            entry("/", content={"text": "<h1>Home</h1>"}, headers=[("Set-Cookie", "id=secret")]),
            entry("/", method="POST", content={"text": "<h1>Posted</h1>"}),
            entry("/ru", headers=cyrillic, content=encoded("<h1>да</h1>".encode("cp1251"))),
            entry("/image", content=encoded(b"GIF89a") | {"mimeType": "image/gif"}),
            entry("/old", 302, redirectURL="/"),
            entry("/cached", 304),
            entry("/cached", second=1, content={"text": "<h1>Cached</h1>"}),
            entry("/cancelled", 0),
            entry("/cancelled", second=1, content={"text": "<h1>Again</h1>"}),
            entry("/dead", 0),
            entry("/flaky", second=1, content={"text": "<h1>Later</h1>"}),
            entry("/flaky", 503),
        )
        path = self.write("site/visit.har", recording)
        expected = {"": "Home", "ru": "да", "image": 422, "old": "Home", "cached": "Cached"}
        expected |= {"cancelled": "Again", "dead": 403, "flaky": 403}
        for site in path, path.parent:
            server = self.serve("--site", site, "--no-builtins")
            self.assertEqual(server.control("tasks")["Total"], 0)
            self.assertEqual(
                {p: self.heading(server, f"https://h.example/{p}") for p in expected}, expected
            )
        pages = {page["Page"]: page for page in self.export("--site", path)}
        flaky = pages["https://h.example/flaky"]["Responses"]
        self.assertEqual([response["HttpStatusCode"] for response in flaky], [503, 200])
        self.assertNotIn("secret", str(pages))
        self.assertTrue(all("Id" in task for task in self.export(path)))

    def test_a_body_may_be_in_compressed_chunks_or_in_a_file_beside_the_har(self):
        def chunks(path, coding, packed, is_hex):
            pieces = packed[:7], packed[7:]
            texts = [p.hex() if is_hex else base64.b64encode(p).decode() for p in pieces]
            form = {"_isBinary": True} if is_hex else {"encoding": "base64"}
            content = form | {"text": json.dumps(texts)}
            return entry(path, headers=[("Content-Encoding", coding)], content=content)

        def attached(path, name):
            return entry(path, content={"_file": name, "mimeType": "text/html; charset=koi8-r"})

        page = "<h1>да</h1>"
        self.write("site/decoded.html", page)
        self.write("site/raw.html", page.encode("koi8-r"))
        self.write("site/.env", page)
        secret = self.write("secret.html", page)
        (self.folder / "site/link.html").symlink_to(secret)
        readable = [
            chunks("/hex", "gzip", gzip.compress(page.encode()), True),
            chunks("/base64", "gzip", gzip.compress(page.encode()), False),
            chunks("/deflate", "deflate", zlib.compress(page.encode()), True),
            entry("/binary", content={"_isBinary": True, "text": page.encode().hex()}),
            attached("/decoded", "decoded.html"),
            attached("/raw", "raw.html"),
        ]
        self.write("site/h/a.html", page)
        names = (
            "../secret.html",
            "h/../../secret.html",
            str(secret),
            "link.html",
            ".env",
            "absent.html",
        )
        refused = [attached(f"/{i}", name) for i, name in enumerate(names)]
        refused.append(chunks("/br", "br", b"12345678", False))
        array = entry("/json", headers=[("Content-Encoding", "gzip")], content={"text": '["1234"]'})
        path = self.write("site/visit.har", har(*readable, *refused, array))
        for site in path, path.parent:
            server = self.serve("--site", site)
            found = [self.heading(server, each["request"]["url"]) for each in readable + refused]
            self.assertEqual(found, ["да"] * len(readable) + [422] * len(refused))
            self.assertEqual(
                server.scrape(*server.start("https://h.example/json"), "*"), ['["1234"]']
            )
            self.assert_has(server.log(), '"absent.html", which is not', 'Content-Encoding "br"')
            self.assertNotIn("no host's folder", server.log())

    def test_a_har_page_has_its_recorded_type_and_is_never_a_range(self):
        def part(path, extent):
            headers = [("Content-Range", f"bytes {extent}")]
            return entry(path, 206, headers=headers, content={"text": "<h1>Part"})

        recording = har(
            entry("/x", content={"mimeType": "text/xml", "text": "<a><title/><h1>XML</h1></a>"}),
            part("/later", "0-7/20"),
            entry("/later", second=1, content={"text": "<h1>Whole"}),
            part("/only", "0-7/20"),
            part("/all", "0-7/8"),
        )
        server = self.serve("--site", self.write("visit.har", recording))
        expected = {"x": "XML", "later": "Whole", "only": 422, "all": "Part"}
        found = {path: self.heading(server, f"https://h.example/{path}") for path in expected}
        self.assertEqual(found, expected)
        status = server.final_status(server.start_anew("https://h.example/all")[0])
        self.assertEqual(status["Result"]["HttpStatusCode"], 200)

    def test_a_redirect_with_no_status_leads_on_however_it_names_its_target(self):
        location = [("Location", "/")]
        recording = har(
            entry("/", content={"text": "<h1>Home</h1>"}),
            entry("/url", 0, redirectURL="/"),
            entry("/header", 0, headers=location),
            entry("/both", 0, redirectURL="/", headers=location),
        )
        server = self.serve("--site", self.write("visit.har", recording))
        found = [self.heading(server, f"https://h.example/{p}") for p in ("url", "header", "both")]
        self.assertEqual(found, ["Home"] * 3)

    def test_a_fixture_replaces_a_sites_page_and_a_tenant_both(self):
        self.write("site/h/a", "<h1>Mirror</h1>")
        fixture = self.write("f.json", {"Page": "http://h/a", "Content": "<h1>Fixture</h1>"})
        server = self.serve(
            "--fixtures", fixture, env=os.environ | {"WDSMOCK_SITE": str(self.folder / "site")}
        )
        self.assertEqual(
            [self.heading(server, f"{s}://h/a") for s in ("http", "https")], ["Fixture", "Mirror"]
        )
        for word in "First", "Tenant":
            server.seed(
                {"Page": "http://H/a#x", "Content": f"<h1>{word}</h1>"}, {"Page": "http://own/a"}
            )
        self.assertEqual(
            [self.heading(server, f"http://{h}/a") for h in ("h", "own")], ["Tenant", 422]
        )
        self.assertEqual(self.heading(server, "http://own/b"), 403)
        server.control("reset", {})
        self.assertEqual(
            [self.heading(server, f"http://{h}/a") for h in ("h", "own")], ["Fixture", 422]
        )

    def test_any_host_has_its_pages_and_mirror_and_keeps_them_in_an_export(self):
        spellings = {
            "[2001:db8::a]:8080": "[2001:DB8::A]:8080",
            "bücher.example": "b%C3%BCcher.example",
            "o'hare.example": "%4F%27hare.example",
        }
        pages = [{"Page": f"http://{host}/a/%2e%2E/b", "Content": "<h1>B"} for host in spellings]
        for host in spellings:
            self.write(f"site/{host}/c", "<h1>C")
        given = "--fixtures", self.write("f.json", pages), "--site", self.folder / "site"
        exported = "--fixtures", self.write("export.json", self.export(*given[1:]))
        for flags in given, exported:
            server = self.serve(*flags)
            for host in [*spellings, *spellings.values()]:
                with self.subTest(flags=flags, host=host):
                    found = [self.heading(server, f"http://{host}/{path}") for path in "bcd"]
                    self.assertEqual(found, ["B", "C", 403])

    def test_a_start_url_is_read_as_a_browser_reads_it(self):
        server = self.mirror(
            {"h/a/b": '<a href="c">', "h/robots.txt": "User-agent: *\nDisallow: /x"}
        )
        for home in "http://h\\", "http://\th/", " http://h/":
            with self.subTest(home):
                self.assertEqual(
                    list(server.crawl(server.start(home + "a/b")[0])), ["http://h/a/c"]
                )
                missing, forbidden = server.start(home + "gone", home + "x")
                self.assertIn("404", server.ask("scrape", missing, "*").text)
                self.assertIn("robots", server.ask("scrape", forbidden, "*").text.lower())

    def test_a_bad_page_is_refused_with_its_place(self):
        page = {"Page": "http://h/"}
        for fixture, cause in [
            ({"Page": "/relative"}, "$.Page: expected an absolute http or https URL"),
            ({"Page": "http://a%2Fb/"}, "$.Page: expected an absolute http or https URL"),
            (page | {"Contents": ""}, '$.Contents: unknown key; did you mean "Content"?'),
            (page | {"Responses": []}, "$.Responses: needs at least one"),
            (
                page | {"Responses": [200, "OK"]},
                "$.Responses[1]: expected a status code or an object",
            ),
            (
                page | {"Responses": [{"HttpStatusCode": 1000}]},
                "[0].HttpStatusCode: must be from 0 to 999",
            ),
            (page | {"Responses": [{"Url": "http://x/"}]}, "$.Responses[0].Url"),
            ([page, {"Page": "HTTP://h:80"}], '$[1].Page: "http://h/" is used twice'),
            ({"Job": "j", "Config": []}, "$.Config: expected an object"),
            ({"Match": "*", "State": 0, "Job": "j"}, "a Match cannot have Job"),
        ]:
            self.assertIn(
                cause, self.mock("validate", self.write("f.json", fixture), code=1).stderr
            )

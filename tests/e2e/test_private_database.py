"""Without --db, and for what is loaded from files, the rows are in a database that has no name."""

import os
import re
import resource
import shutil
import time
from email.utils import parsedate_to_datetime

from harness import (
    SANITIZED,
    Case,
    count_rows,
    read_proc,
    status_path,
    tasks_as_lines,
    unlinked_megabytes,
    wait_until,
)

HANDLED = {"State": "Handled"}
ODD_TEXT = '<p a="b">\\ \t\r\n\x01\x7f\x85 é 𝄞 \\u0041 {"Content": 1}</p>'


def bytes_moved(server, direction):
    """By read and write calls, which leaves out sockets."""
    return int(re.search(rf"{direction}: (\d+)", read_proc(f"{server.process.pid}/io"))[1])


def temporary_megabytes(server, folder):
    return unlinked_megabytes(server.process.pid, folder)


class Room(Case):
    def serve_in(self, temporary, *flags, **popen):
        return self.serve(*flags, env=os.environ | {"TMPDIR": str(temporary)}, **popen)

    def fill(self, server):
        """Posts 24 MB, which is more than stays in memory, and reads it back."""
        for n in range(8):
            server.seed({"Id": f"t{n}", "Content": str(n) * 3 * 10**6} | HANDLED)
        for n in 0, 4, 7:
            content = server.control(f"tasks/t{n}")["Fixture"]["Content"]
            self.assertEqual(content, str(n) * 3 * 10**6)

    def test_a_large_one_uses_the_temporary_folder_and_leaves_nothing_there(self):
        server = self.serve_in(self.folder, cwd=self.folder)
        self.assertEqual(temporary_megabytes(server, self.folder), 0)
        self.fill(server)
        self.assertGreater(temporary_megabytes(server, self.folder), 10)
        server.control("reset", {})
        self.assertEqual(temporary_megabytes(server, self.folder), 0)
        self.fill(server)
        server.stop(kill=True)
        self.assertEqual(os.listdir(self.folder), [])

    def test_it_stays_in_memory_if_there_is_no_folder_or_no_room(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, [12 * 2**20] * 2)

        for folder, popen in ("/no/such/folder", {}), (self.folder, {"preexec_fn": limit_files}):
            server = self.serve_in(folder, **popen)
            self.fill(server)
            self.assertEqual(round(temporary_megabytes(server, folder)), 4 if popen else 0)

    def test_thirty_reloads_of_a_site_take_no_more_room_than_three(self):
        def write_pages(numbers, version):
            for n in numbers:
                self.write(f"site/a.test/{n}.html", f"<h1>{version:02}</h1>".ljust(100_000))

        write_pages(range(50), 0)
        server = self.serve_in(self.folder, "--site", self.folder / "site")
        rooms = []
        for version in range(1, 31):
            numbers = range(50) if version <= 3 else range(version % 5, 50, 5)
            write_pages(numbers, version)
            self.assertEqual(server.control("reload", "")["Changed"], len(numbers))
            rooms.append(server.megabytes() + temporary_megabytes(server, self.folder))
        self.assertEqual(server.scrape(server.start("http://a.test/0.html")[0], "css: h1"), ["30"])
        if not SANITIZED:  # a sanitizer keeps what is freed
            self.assertLess(rooms[-1], rooms[2] + 1)


class Contents(Case):
    def test_nothing_from_files_goes_into_the_users_database_and_a_poll_writes_nothing(self):
        db = self.folder / "f.db"
        self.write("site/a.test/index.html", "page")
        flags = "--fixtures", self.write("t.json", HANDLED), "--site", self.folder / "site"
        server = self.serve("--db", db, *flags)
        self.write("t.json", {"State": "Deleted"})
        server.control("reload", "")
        self.assertEqual(count_rows(db, "fixtures"), 0)
        server.seed({"Id": "posted", "Steps": ["Created", "Handled"]})
        written = bytes_moved(server, "wchar")
        self.assertEqual(
            server.poll("t") + server.poll("posted", times=2)[1:], ["Deleted", "Handled"]
        )
        self.assertLess(bytes_moved(server, "wchar") - written, 100)

    def test_a_pages_content_comes_back_as_it_was(self):
        pages = [
            {"Page": "http://a.test/odd", "Content": ODD_TEXT},
            {"Page": "http://a.test/empty", "Content": ""},
            {"Page": "http://a.test/number", "Content": "1"},
            {
                "Page": "http://a.test/none",
                "Responses": [{"HttpStatusCode": 404, "Content": "own"}],
            },
        ]
        path = self.write("pages.json", pages)
        self.mock("seed", "--db", "seeded.db", path)
        self.serve("--db", self.folder / "posted.db").seed(*pages)
        for source in [path], ["--db", "seeded.db"], ["--db", "posted.db"]:
            self.assertEqual(self.export(*source), pages)

    def test_a_routes_dates_are_filled_in_anew_for_each_request(self):
        server = self.serve()
        server.seed({"Route": "status", "Http": 503, "Headers": {"Expires": "{now}"}})
        dates = []
        for _ in range(2):
            server.control("clock", {"Frozen": True, "AdvanceSec": 100})
            dates.append(
                parsedate_to_datetime(server.get(status_path("handled")).headers["Expires"])
            )
        self.assertEqual((dates[1] - dates[0]).total_seconds(), 100)

    def test_a_file_of_exactly_the_limit_has_content(self):
        for name, size in ("fits", 12 * 2**20), ("over", 12 * 2**20 + 1):
            self.write(f"site/a.test/{name}", "x" * size)
        log = self.mock("validate", "--site", "site").stderr
        self.assertEqual(re.findall(r"a.test/(\w+): .*over the limit", log), ["over"])


class Reloading(Case):
    def reload(self, server):
        return list(server.control("reload", "").values())[:3]

    def reload_reads(self, server):
        read = bytes_moved(server, "rchar")
        self.assertEqual(self.reload(server), [0, 0, 0])
        return bytes_moved(server, "rchar") - read > 1000

    def settle(self, server):
        """Until then, the files are too new for their times to be trusted."""
        time.sleep(0.03)
        self.assertEqual(self.reload(server), [0, 0, 0])

    def test_only_the_sites_or_the_fixtures_are_read_and_only_if_a_file_has_changed(self):
        self.write("site/a.test/index.html", "x" * 100_000)
        path = self.write("f.jsonl", tasks_as_lines(1000, HANDLED))
        server = self.serve("--site", self.folder / "site", "--fixtures", path)
        self.settle(server)
        for _ in range(2):
            self.assertFalse(self.reload_reads(server))
        read = bytes_moved(server, "rchar")
        path.write_text(tasks_as_lines(1001, HANDLED))
        self.assertEqual(self.reload(server), [1, 0, 0])
        self.assertLess(bytes_moved(server, "rchar") - read, 100_000)
        self.settle(server)
        self.assertFalse(self.reload_reads(server))

    def test_a_file_that_was_read_as_soon_as_it_was_saved_is_read_again(self):
        """A second edit within one tick of the clock might have left its times as they were."""
        page = self.write("site/a.test/index.html", "x" * 2000)
        server = self.serve("--site", self.folder / "site")

        def is_read_again():
            page.touch()
            return self.reload_reads(server) and self.reload_reads(server)

        wait_until(is_read_again)

    def test_a_new_link_that_leads_nowhere_is_a_fault(self):
        server = self.serve("--fixtures", self.write("f/t.json", HANDLED).parent)
        self.settle(server)
        (self.folder / "f/u.json").symlink_to("nowhere")
        self.assert_refused(server.request("POST", "/_mock/reload"), 400, "u.json")

    def test_a_watcher_says_when_the_same_files_are_back(self):
        folder = self.write("f/t.json", HANDLED).parent
        server = self.serve("--watch", "--fixtures", folder)
        moved = folder.rename(self.folder / "away")
        wait_until(lambda: "not reloaded" in server.log())
        moved.rename(folder)
        wait_until(lambda: "reloaded: 0 added" in server.log())

    def test_a_crawler_goes_on_if_only_the_one_that_it_hides_has_changed(self):
        crawler = {"Crawler": "c", "Task": {"running_content": [{"task_id": 0, "url": "u"}]}}
        server = self.serve("--no-builtins", "--fixtures", self.write("f.json", crawler))
        server.control("tasks?scope=base", crawler)
        server.get("/smoothcrawler/node/c/task")
        self.write("f.json", crawler | {"Task": {}})
        self.assertEqual(self.reload(server), [0, 1, 0])
        self.assertEqual(server.control("crawlers")["Crawlers"][0]["Writes"], 1)

    def test_every_change_to_a_settled_site_is_seen(self):
        page, host = self.write("site/a.test/index.html", "old"), self.folder / "site/a.test"
        server = self.serve("--site", self.folder / "site")

        def edit_and_keep_its_times():
            before = page.stat()
            page.write_text("new")
            os.utime(page, ns=(before.st_atime_ns, before.st_mtime_ns))

        for change, counts in (
            (edit_and_keep_its_times, [0, 1, 0]),
            ((host / "empty").mkdir, [1, 0, 0]),
            (lambda: (host / "empty").rename(host / "moved"), [1, 0, 1]),
            (lambda: (host / "link.html").symlink_to("index.html"), [1, 0, 0]),
            (lambda: page.write_text(""), [0, 2, 0]),
            (lambda: page.write_bytes(b"\0"), [0, 2, 0]),
            (lambda: shutil.rmtree(host), [0, 0, 3]),
        ):
            self.settle(server)
            change()
            self.assertEqual(self.reload(server), counts)
        self.settle(server)
        (self.folder / "site").rmdir()
        self.assert_refused(server.request("POST", "/_mock/reload"), 400, "cannot be read")

    def test_no_content_differs_from_an_empty_one(self):
        server = self.serve("--fixtures", self.write("p.json", {"Page": "http://a.test/"}))
        self.write("p.json", {"Page": "http://a.test/", "Content": ""})
        self.assertEqual(self.reload(server), [0, 1, 0])

    def test_only_the_last_path_that_has_an_id_counts(self):
        paths = [self.write(f"{name}/t.json", HANDLED) for name in "ab"]
        server = self.serve("--fixtures", paths[0], "--fixtures", paths[1])
        for path, counts, state in (
            (paths[0], [0, 0, 0], "Handled"),
            (paths[1], [0, 1, 0], "Deleted"),
        ):
            path.write_text('{"State": "Deleted"}')
            self.assertEqual((self.reload(server), server.poll("t")), (counts, [state]))

    def test_a_failed_reload_does_not_keep_a_later_one_from_removing(self):
        kept, gone = {"Id": "kept"} | HANDLED, {"Id": "gone"} | HANDLED
        server = self.serve("--fixtures", self.write("f.json", [kept, gone]))
        self.write("f.json", [kept, gone, {"Id": "bad"}])
        time.sleep(0.03)
        for _ in range(2):
            self.assertEqual(server.request("POST", "/_mock/reload").code, 400)
        self.write("f.json", [kept])
        self.assertEqual(self.reload(server), [0, 0, 1])

    def test_matches_keep_the_order_of_their_files(self):
        wide, narrow = {"Match": "*", "State": "Deleted"}, {"Match": "*/a", "State": "Created"}
        server = self.serve("--fixtures", self.write("f.json", [narrow]))
        for matches, counts, state in (
            ([wide, narrow], [1, 0, 0], "Created"),
            ([narrow, wide], [0, 0, 0], "Deleted"),
            ([narrow], [0, 0, 1], "Created"),
            ([narrow, wide], [1, 0, 0], "Deleted"),
        ):
            self.write("f.json", matches)
            self.assertEqual(self.reload(server), counts)
            self.assertEqual(server.poll(server.start_anew("http://b.test/a")[0]), [state])

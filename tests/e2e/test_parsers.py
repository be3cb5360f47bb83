"""Pages are parsed in child processes, and nothing that happens there reaches the server."""

import contextlib
import itertools
import os
import re
import signal
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

from harness import SANITIZED, Case, read_proc, wait_until

ABORTS_GUMBO = "<table><math><mi><![CDATA[1]]>2"
# Each paragraph gets a copy of every <font>.
UNCLOSED = "<p>" + "".join(f"<font size={n}>" for n in range(900)) + "<p>x" * 3000
SLOW = "<span>" * 1000 + "</h1>" * 2_000_000


class Parsers(Case):
    def setUp(self):
        super().setUp()
        self.server = self.serve("--db", self.folder / "f.db")
        self.pool = self.enter(ThreadPoolExecutor(10))

    def scrape(self, page, selector="css: h1", tenant="default"):
        self.server.seed({"Id": "p", "State": "Handled", "Content": page}, tenant=tenant)
        return self.server.ask("scrape", "p", selector, tenant=tenant)

    def test_the_page_that_once_ended_the_server(self):
        page = "<h1>&#1;" + "&#2147483648;" * 3 + "x" * 123 + "</h1>"
        self.assertEqual(self.scrape(page).json, ["\x01" + "\ufffd" * 3 + "x" * 123])

    def test_an_abort_disturbs_no_other_tenant(self):
        rounds, is_done = [0] * 6, threading.Event()
        self.addCleanup(is_done.set)

        def poll_and_scrape(number):
            for count in itertools.takewhile(lambda _: not is_done.is_set(), itertools.count(1)):
                text = f"{number} {count}"
                self.assertEqual(self.scrape(f"<h1>{text}", tenant=str(number)).json, [text])
                self.assertEqual(self.server.poll("p", str(number)), ["Handled"])
                rounds[number] = count

        others = [self.pool.submit(poll_and_scrape, number) for number in range(len(rounds))]
        for _ in range(10):
            goal = min(rounds) + 1
            wait_until(lambda goal=goal: min(rounds) > goal or any(o.done() for o in others))
            self.assert_refused(self.scrape(ABORTS_GUMBO), 422, "the parser failed", "signal 6")
        is_done.set()
        for other in others:
            other.result()
        self.assertEqual(self.scrape("<h1>a").json, ["a"])
        self.assertEqual(self.server.log(), "")

    def begin_slow_parse(self):
        """The future reply, and the pid of the parser once that is at work."""
        reply = self.pool.submit(self.scrape, SLOW, tenant="slow")
        (parser,) = wait_until(self.server.parsers)
        wait_until(lambda: "wdsmock-parser" in read_proc(f"{parser}/comm"))
        return reply, parser

    def test_a_parser_that_is_killed_costs_at_most_its_own_page(self):
        reply, parser = self.begin_slow_parse()
        self.assertEqual(self.scrape("<h1>a").json, ["a"])
        os.kill(parser, signal.SIGSEGV)
        self.assert_refused(reply.result(), 422, "signal 11")
        for idle in self.server.parsers():
            with contextlib.suppress(ProcessLookupError):
                os.kill(idle, signal.SIGKILL)
            wait_until(lambda idle=idle: re.search(r"^$|\) Z ", read_proc(f"{idle}/stat")))
        self.assertEqual(self.scrape("<h1>b").json, ["b"])

    @unittest.skipIf(os.geteuid(), "only root may look into a parser")
    def test_a_parser_shares_no_file_or_memory_with_the_server(self):
        _, parser = self.begin_slow_parse()
        self.assertIn(" rw-s ", read_proc(f"{self.server.process.pid}/maps"))
        self.assertNotIn(" rw-s ", read_proc(f"{parser}/maps"))
        self.assertEqual(os.listdir(f"/proc/{parser}/fd"), ["0"])
        self.server.stop()

    def test_a_stop_ends_a_parser_that_hangs(self):
        _, parser = self.begin_slow_parse()
        os.kill(parser, signal.SIGSTOP)
        self.server.stop()
        self.assertEqual(read_proc(f"{parser}/status"), "")

    def test_an_idle_server_has_no_parser(self):
        self.scrape("<h1>a")
        wait_until(lambda: not self.server.parsers())
        self.assertEqual(self.scrape("<h1>b").json, ["b"])

    @unittest.skipIf(SANITIZED, "a sanitizer's own memory counts too")
    def test_all_parses_share_one_budget_and_give_it_back(self):
        tenants = [f"t{number}" for number in range(4)]  # one for each small parser
        for page, code in (UNCLOSED, 422), (UNCLOSED[:-9000], 200):
            replies = [self.pool.submit(self.scrape, page, tenant=tenant) for tenant in tenants]
            used = []

            def measure(replies=replies, used=used):
                used.append(self.server.megabytes_with_parsers())
                return all(reply.done() for reply in replies)

            wait_until(measure)
            self.assertEqual([reply.result().code for reply in replies], [code] * len(tenants))
            self.assertLess(max(used), 750)
            self.server.control("tenants", method="DELETE")
            self.assertLess(self.server.megabytes_with_parsers(), 150)

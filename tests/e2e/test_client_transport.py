"""The client against servers that redirect, or compress unasked."""

import gzip
import os

from fake_server import fake_server, reply
from harness import Case, free_port

STATUS = b'{"State": "Deleted"}'


class Transport(Case):
    def test_a_202s_location_is_relative_to_the_server_that_sent_it(self):
        replies = {"/jobs/1": reply("", 202, Location="done"), "/jobs/done": reply(STATUS)}
        second = fake_server(self, lambda request: replies[request.path])
        first = fake_server(self, lambda _: reply("", 307, Location=second.url + "/jobs/1"))
        for command in "status", "record":
            address = first.url.replace("//", "//ann:secret@")
            self.assertIn("Deleted", self.client(command, address, "t").stdout)
        self.assertEqual((len(first.requests), second.authorizations), (2, [None] * 4))

    def test_a_reply_that_is_gzipped_unasked(self):
        bodies = [gzip.compress(STATUS)]
        server = fake_server(self, lambda _: reply(bodies[-1], Content_Encoding="gzip"))
        self.assertEqual(self.client("status", server.wds, "t").stdout, "Deleted\n")
        self.assertIn("never asks for", self.client("check-server", server.wds, "t", code=1).stdout)
        bodies.append(gzip.compress(STATUS.ljust(129 * 2**20), 1))
        self.assertIn("128 MiB", self.client("status", server.wds, "t", code=1).stderr)

    def test_v2_repeats_a_request_whose_202_has_no_location(self):
        link = [{"id": "b", "url": "https://a.test/b"}]
        server = fake_server(
            self, lambda _: reply(link) if len(server.requests) == 3 else reply("", 202)
        )
        done = self.client("crawl", server.wds, "t", "css: a", "--api", "v2")
        self.assertEqual(done.stdout, "b\thttps://a.test/b\n")
        self.assertEqual(server.requests, server.requests[:1] * 3)
        self.assertIn("no Location", self.client("crawl", server.wds, "t", "css: a", code=1).stderr)

    def test_only_loopback_goes_around_a_proxy(self):
        proxy = fake_server(self, lambda _: reply("Healthy"))
        variables = {"PATH": os.environ["PATH"], "http_proxy": proxy.url}
        for host, code in (
            ("127.example.com", 0),
            ("app.localhost", 1),
            ("127.0.0.2", 1),
            ("[::1]", 1),
        ):
            self.client("ready", f"wds://{host}:{free_port()}", env=variables, code=code)
        self.assertEqual(len(proxy.requests), 1)

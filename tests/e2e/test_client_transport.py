"""The client against servers that redirect, or compress unasked."""

import gzip

from fake_server import fake_server, reply
from harness import Case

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

"""Where the client sends its credentials when it follows a 202's Location."""

import base64
import os

from fake_server import fake_server, reply
from harness import Case

CREDENTIALS = "Basic " + base64.b64encode(b"ann:secret").decode()


class Credentials(Case):
    def listen(self, *address):
        """A server that answers /result with a status, and all else with a 202 to its location."""

        def reply_to(request):
            if request.path == "/result":
                return reply({"State": "Deleted"})
            return reply("", 202, Location=server.location)

        server = fake_server(self, reply_to, *address)
        return server

    def follow(self, home, location):
        """Follows the 202 once with `status` and once with `record`, which has its own loop."""
        home.location = location
        address = home.url.replace("//", "//ann:secret@")
        direct = os.environ | {"no_proxy": "*"}
        for command in ("status", "record"):
            self.assertIn("Deleted", self.client(command, address, "t", env=direct).stdout)

    def test_they_follow_a_202_to_the_same_origin(self):
        home = self.listen()
        self.follow(home, "/result")
        self.follow(home, home.url + "/result")
        self.assertEqual(home.authorizations, [CREDENTIALS] * 8)

    def test_they_do_not_follow_a_202_to_another_port(self):
        home, other = self.listen(), self.listen()
        self.follow(home, other.url + "/result")
        self.assertEqual(home.authorizations, [CREDENTIALS] * 2)
        self.assertEqual(other.authorizations, [None] * 2)

    def test_they_do_not_follow_a_202_to_another_host(self):
        home = self.listen()
        other = self.listen("127.0.0.2", home.server_port)
        self.follow(home, other.url + "/result")
        self.assertEqual(home.authorizations, [CREDENTIALS] * 2)
        self.assertEqual(other.authorizations, [None] * 2)

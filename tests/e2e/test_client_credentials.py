"""Where the client sends its credentials when it follows a 202's Location."""

import base64
import http.server
import os
import threading

from harness import Case

CREDENTIALS = "Basic " + base64.b64encode(b"ann:secret").decode()


class Handler(http.server.BaseHTTPRequestHandler):
    """Answers /result with a status, and any other path with a 202 to the server's location."""

    def do_GET(self):
        self.server.authorizations.append(self.headers["Authorization"])
        if self.path == "/result":
            body = b'{"State": "Deleted"}'
            self.send_response(200)
        else:
            body = b""
            self.send_response(202)
            self.send_header("Location", self.server.location)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Credentials(Case):
    def listen(self, host="127.0.0.1", port=0):
        server = http.server.HTTPServer((host, port), Handler)
        server.authorizations = []
        server.url = f"http://{host}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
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

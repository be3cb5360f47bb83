"""A server that is not ours: it answers as a test's function says, and keeps each request."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from harness import as_bytes


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    body: bytes


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        target = urlsplit(self.path)
        query = dict(parse_qsl(target.query, keep_blank_values=True))
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = Request(self.command, target.path, query, body)
        self.server.requests.append(request)
        self.server.authorizations.append(self.headers["Authorization"])
        reply = self.server.reply_to(request)
        if reply is None:
            return
        code, content, headers = reply
        self.send_response(code)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(as_bytes(content))

    do_GET = do_POST = answer

    def log_message(self, *arguments):
        pass


def reply(content, code=200, **headers):
    return code, content, {name.replace("_", "-"): value for name, value in headers.items()}


def fake_server(case, reply_to, host="127.0.0.1", port=0):
    """`reply_to` takes a Request, and gives a `reply`, or None to close the connection."""
    server = ThreadingHTTPServer((host, port), Handler)
    server.reply_to = reply_to
    server.requests = []
    server.authorizations = []
    server.url = f"http://{host}:{server.server_port}"
    server.wds = f"wds://{host}:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    case.addCleanup(server.server_close)
    case.addCleanup(server.shutdown)
    return server

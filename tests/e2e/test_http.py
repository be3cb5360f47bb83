"""Clients that are unusual on the wire: they leave, pause, compress, or bring every cookie."""

import contextlib
import gzip
import json
import os
import select
import socket
import ssl
import subprocess
import time
import zlib
from pathlib import Path

from harness import (
    PATIENCE,
    WDSMOCK,
    Case,
    free_port,
    raw_request,
    read_reply,
    status_path,
    wait_until,
)

MIB = 2**20
TASK = b'{"Id": "t", "State": "Deleted"}'


def upload_head(size):
    return f"POST /_mock/tasks HTTP/1.1\r\nHost: a\r\nContent-Length: {size}\r\n\r\n".encode()


def replies_of(server):
    return [request["Reply"] for request in server.control("requests")["Requests"]]


class Leaving(Case):
    def test_a_close_that_arrives_with_the_last_bytes_is_noticed(self):
        server = self.serve()
        idle = server.descriptors()
        whole = raw_request("GET", "/ready")
        for sent in upload_head(MIB) + b" " * 100, b"GET /rea", whole:
            with server.paused():
                connection = self.enter(server.socket(sent))
                connection.shutdown(socket.SHUT_WR)
            self.assertEqual(b"Healthy" in connection.makefile("rb").read(), sent == whole)
        wait_until(lambda: server.descriptors() == idle)

    def test_aborted_uploads_lock_nobody_out(self):
        server = self.serve()
        idle = server.descriptors()
        for _ in range(14):
            with server.socket(upload_head(60 * MIB) + b" " * 20 * MIB) as connection:
                with server.paused():
                    with contextlib.suppress(BlockingIOError):
                        connection.setblocking(False)
                        connection.send(b" ")
                    connection.close()
        wait_until(lambda: server.descriptors() == idle)
        self.assertEqual(server.control("tasks", TASK.ljust(40 * MIB))["Ids"], ["t"])

    def test_stalled_uploads_give_way(self):
        server = self.serve()
        part = upload_head(60 * MIB) + b" " * (60 * MIB - 1)
        stalled = [self.enter(server.socket(part)) for _ in range(4)]
        large = TASK.ljust(50 * MIB)
        wait_until(lambda: server.request("POST", "/_mock/tasks", large).code == 200)
        for connection in stalled:
            connection.sendall(b" ")
        self.assertIn(408, [read_reply(connection).code for connection in stalled])

    def test_a_client_that_has_only_stopped_sending_gets_its_delayed_reply(self):
        server = self.serve()
        server.seed({"Id": "t", "State": "Deleted", "DelayMs": 200})
        with server.socket(raw_request("GET", status_path("t"))) as connection:
            connection.shutdown(socket.SHUT_WR)
            self.assertEqual(read_reply(connection).json["state"], "Deleted")
        self.assertEqual(replies_of(server), ["200 Deleted"])

    def test_it_gets_any_reply_while_other_clients_are_connected(self):
        server = self.serve()
        server.seed({"Id": "t", "State": "Deleted", "DelayMs": 50})
        self.enter(server.socket())
        start = raw_request("POST", "/api/v3/jobs/j/start", {"StartUrls": ["http://a.test/"]})
        for request in [start, raw_request("GET", status_path("t"))] * 5:
            with server.paused():
                connection = self.enter(server.socket(request))
                connection.shutdown(socket.SHUT_WR)
            self.assertEqual(read_reply(connection).code, 200)

    def test_a_reply_that_never_left_is_journalled_so(self):
        server = self.serve()
        server.seed({"Id": "t", "Http": 503, "DelayMs": 3_600_000})
        with server.socket(raw_request("GET", status_path("t"))):
            wait_until(lambda: replies_of(server) == ["503"])
        wait_until(lambda: replies_of(server) == ["503, but the client had disconnected"])


class Headers(Case):
    def test_every_projects_cookies(self):
        server = self.serve()
        for cookie in "; ".join(f"c{n}={'v' * 100}" for n in range(150)), "a=1;" * 4000:
            for path in status_path("handled"), "/_mock/", "/_mock/tasks":
                self.assertEqual(server.get(path, {"Cookie": cookie}).code, 200)
        self.assertEqual(
            server.control("requests")["Requests"][1]["Headers"]["Cookie"], "a=redacted;" * 4000
        )
        reply = server.get("/ready", {"Cookie": "a=" + "v" * 30_000})
        self.assertEqual((reply.code, "HTTP/1" in reply.text), (431, False))

    def test_a_query_of_any_length_is_answered(self):
        server = self.serve()
        for count in range(100, 700, 23):
            with server.socket(raw_request("GET", "/ready?" + "a&" * count)) as connection:
                self.assertIn(read_reply(connection).code, (200, 414, 431), count)
        named = (f"scrapeParams[{n}].Name={n}&scrapeParams[{n}].Selector=*" for n in range(200))
        reply = server.get("/api/v1/tasks/handled/scrape-multiple?" + "&".join(named))
        self.assertIn(reply.code, (414, 431))  # libmicrohttpd 1.0 says 431

    def test_space_around_a_value_does_not_count(self):
        server = self.serve()
        server.seed({"Id": "t", "State": "Deleted"}, tenant="abc")
        self.assertEqual(server.get(status_path("t"), {"X-Tenant-Id": "abc \t"}).code, 200)

    def test_two_lines_that_contradict_each_other_are_refused(self):
        server = self.serve()
        for name, values, code in [
            ("Content-Length", (len(TASK), 1), 400),
            ("X-Tenant-Id", "ab", 400),
            ("Content-Length", (len(TASK), len(TASK)), 200),
        ]:
            self.assertEqual(server.poll("t"), [404])
            lines = "".join(f"{name}: {value}\r\n" for value in values)
            head = f"POST /_mock/tasks HTTP/1.1\r\nHost: a\r\n{lines}\r\n"
            with server.socket(head.encode() + TASK) as connection:
                self.assertEqual(read_reply(connection).code, code)

    def test_a_poll_of_any_size_is_answered_or_not_counted(self):
        server = self.serve()
        large = {"Http": 202, "Headers": {"X-Large": "x" * 8000}}
        server.seed({"Id": "small", "State": 0}, {"Id": "large", **large})
        paddings = {
            "Cookie": lambda size: "a=" + "v" * size,
            "X-Padding": lambda size: "v" * size,
        }
        for task, code in {"small": 200, "large": 202}.items():
            codes = []
            for size in range(14_000, 26_000, 97):
                for name, pad in paddings.items():
                    with contextlib.suppress(ConnectionError):
                        codes.append(server.get(status_path(task), {name: pad(size)}).code)
            self.assertEqual(set(codes), {code, 431})
            self.assertEqual(server.control(f"tasks/{task}")["Polls"], codes.count(code))
            self.assertEqual(
                sum(reply.startswith(str(code)) for reply in replies_of(server)), codes.count(code)
            )

    def test_a_scrape_whose_reply_has_no_room_says_so(self):
        server = self.serve()
        server.seed({"Id": "t", "Http": 503, "Headers": {"X-Large": "x" * 8000}})
        reply = server.get("/api/v1/tasks/t/scrape?selector=*", {"X-Padding": "v" * 18_000})
        self.assert_refused(reply, 431, "24 KiB")

    def test_a_crawl_whose_reply_has_no_room_moves_no_script(self):
        server = self.serve()
        server.seed({"Id": "t", "Steps": ["Created", "InProgress", "Deleted"]})
        path = "/api/v3/tasks/t/crawl?selector=css:" + "a" * 3000
        self.assert_refused(server.get(path, {"X-Padding": "v" * 18_000}), 431, "24 KiB")
        codes = [server.get(path, {"X-Padding": "v" * 9000}).code for _ in range(3)]
        self.assertEqual(codes, [202, 202, 404])

    def test_a_whole_url_as_the_target(self):
        server = self.serve()
        server.seed({"Id": "t", "Http": 202}, tenant="a")
        url = "HTTP://wds.test:81" + status_path("t", "a") + "?x=1"
        reply = server.get(url, {"Host": "other"})
        self.assertEqual(reply.headers["Location"], url.replace("HTTP", "http"))
        self.assertEqual(server.get("http://wds.test").code, 302)
        self.assertEqual(server.get("http://a.example.org/_mock/tasks", {"Host": "a"}).code, 403)

    def test_a_list_may_come_in_several_lines(self):
        server = self.serve()
        head = f"{status_path('handled')} HTTP/1.0\r\n"
        accepts = "Accept: text/html\r\naccept: */*;q=0.1\r\nAccept: application/xml\r\n\r\n"
        with server.socket(f"GET {head}{accepts}") as connection:
            self.assertIn("<State>", read_reply(connection).text)
        asks = "".join(f"Access-Control-Request-Headers: {name}\r\n" for name in "ab")
        with server.socket(f"OPTIONS {head}{asks}\r\n") as connection:
            self.assertEqual(read_reply(connection).headers["Access-Control-Allow-Headers"], "a,b")


class Compression(Case):
    def post(self, body, encoding="gzip", path="/_mock/tasks"):
        return self.server.request("POST", path, body, {"Content-Encoding": encoding})

    def setUp(self):
        super().setUp()
        self.server = self.serve()

    def test_a_compressed_body_is_read(self):
        in_two = gzip.compress(TASK[:9]) + gzip.compress(TASK[9:])
        for encoding, body in [
            ("gzip", gzip.compress(TASK)),
            ("identity, X-GZip", in_two),
            ("deflate", zlib.compress(TASK)),
            ("utf-8", TASK),
        ]:
            self.assertEqual(self.post(body, encoding).json["Ids"], ["t"], encoding)
        job = gzip.compress(json.dumps({"StartUrls": ["https://example.com/"]}).encode())
        self.assertEqual(self.post(job, path="/api/v3/jobs/j/start").code, 200)

    def test_the_limit_is_on_what_it_expands_to(self):
        self.assertEqual(self.post(gzip.compress(TASK.ljust(64 * MIB), 1)).code, 200)
        self.assert_refused(self.post(gzip.compress(TASK.ljust(64 * MIB + 1), 1)), 413, "64 MiB")

    def test_what_cannot_be_read_is_named(self):
        whole = gzip.compress(TASK)
        for body in TASK, whole[:-1], whole + b"more":
            self.assert_refused(self.post(body), 400, "Content-Encoding")
        for encoding in "br", "gzip, gzip":
            self.assert_refused(self.post(whole, encoding), 415, "gzip or deflate")
        self.assertEqual(self.server.poll("t"), [404])


def waits_in_poll(server):
    """Whether every thread sleeps. One that spins is always ready to run."""
    threads = Path(f"/proc/{server.process.pid}/task").iterdir()
    return all((thread / "stat").read_text().rsplit(") ")[-1][0] == "S" for thread in threads)


class Pauses(Case):
    def pause_after_hello(self, server, certificate):
        connection = self.enter(server.socket())
        incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        context = ssl.create_default_context(cafile=certificate)
        tls = context.wrap_bio(incoming, outgoing, server_hostname="127.0.0.1")

        def finish(call):
            while True:
                try:
                    return call()
                except ssl.SSLWantReadError:
                    connection.sendall(outgoing.read())
                    incoming.write(connection.recv(65536))

        with self.assertRaises(ssl.SSLWantReadError):
            tls.do_handshake()
        connection.sendall(outgoing.read())
        select.select([connection], [], [], PATIENCE)
        return tls, finish

    def test_a_client_that_pauses_in_its_handshake_costs_nothing_and_can_go_on(self):
        flags = self.certificate()
        server = self.serve(*flags)
        tls, finish = self.pause_after_hello(server, flags[1])
        self.pause_after_hello(server, flags[1])  # this one is still there at the stop
        wait_until(lambda: all(waits_in_poll(server) or time.sleep(0.01) for _ in range(20)))
        finish(tls.do_handshake)
        tls.write(raw_request("GET", "/ready"))
        self.assertIn(b"200 OK", finish(tls.read))
        server.stop()

    def serve_verbosely(self, stderr):
        command = [WDSMOCK, "serve", "--port", "0", "--verbose"]
        process = self.enter(subprocess.Popen(command, stdout=-1, stderr=stderr))
        self.addCleanup(process.kill)
        address = "127.0.0.1", int(process.stdout.readline().rsplit(b":", 1)[1])
        connection = self.enter(socket.create_connection(address, PATIENCE))

        def ask(times):
            for _ in range(times):
                connection.sendall(raw_request("GET", status_path("handled")))
                self.assertEqual(read_reply(connection).code, 200)

        return process, ask

    def test_a_terminal_that_nobody_reads_stops_nothing(self):
        screen, terminal = (self.enter(open(end, "rb", 0)) for end in os.openpty())
        process, ask = self.serve_verbosely(terminal)
        ask(3000)
        self.assertIn(b"/download-status -> ", screen.read(1000))
        process.terminate()
        self.assertEqual(process.wait(PATIENCE), 0)

    def test_a_log_that_nobody_reads_stops_nothing(self):
        process, ask = self.serve_verbosely(subprocess.PIPE)
        ask(3000)
        printed = os.read(process.stderr.fileno(), MIB).count(b"\n")
        ask(1)
        self.assertIn(f"dropped {3000 - printed} lines".encode(), process.stderr.readline())
        ask(3000)
        process.terminate()
        self.assertEqual(process.wait(PATIENCE), 0)


class Ipv6(Case):
    def setUp(self):
        super().setUp()
        address = "::1", free_port()  # 127.0.0.1 must have it free too
        try:
            self.other = self.enter(socket.create_server(address, family=socket.AF_INET6))
        except OSError:
            self.skipTest("this machine has no IPv6")

    def test_localhost_answers_at_both_of_its_addresses(self):
        for host, code in {"": 0, "localhost": 0, "0.0.0.0": 0, "127.0.0.1": 1}.items():
            server = self.serve(*(["--host", host] if host else []))
            self.client("status", f"wds://[::1]:{server.port}", "handled", code=code)
            self.client("status", server.wds, "handled")

    def test_another_program_at_the_same_port_is_named(self):
        port = self.other.getsockname()[1]
        self.assertIn(
            f"another program is listening on [::1]:{port}", self.serve("--port", str(port)).log()
        )

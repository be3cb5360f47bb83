"""Each limit is refused by name under a cap on memory, and just below it all works."""

import fcntl
import json
import resource
from subprocess import PIPE, Popen

from harness import PATIENCE, WDSMOCK, Case, capped, read_reply, status_path, wait_until

MIB = 2**20


def padded_task(size):
    task = {"Id": "t", "Http": 200, "Body": ""}
    return json.dumps(task | {"Body": "x" * (size - len(json.dumps(task)))})


class Limits(Case):
    def test_the_limits_of_one_task(self):
        server = self.serve(**capped())
        for make, limit, name in [
            (lambda n: {"Id": "t", "State": 0, "Attempts": [200] * n}, 1000, "1000 attempts"),
            (lambda n: {"Id": "t", "Steps": ["Created"] * n}, 10_000, "10000 steps"),
            (lambda n: {"Id": "i" * n, "State": 0}, 1024, "1024 bytes"),
            (padded_task, 16 * MIB, "16 MiB"),
        ]:
            (task,) = server.control("tasks", make(limit))["Ids"]
            self.assertEqual(server.get(status_path(task)).code, 200)
            self.assert_refused(server.request("POST", "/_mock/tasks", make(limit + 1)), 413, name)
            for path in "t.json", "t.jsonl":
                done = self.mock("validate", self.write(path, make(limit + 1)), code=1, **capped())
                self.assertIn(name, done.stderr)

    def test_a_short_text_cannot_stand_for_a_vast_history(self):
        cookies = {"ResponseHeaders": {"Set-Cookie": [f"c{n}={'v' * 100}" for n in range(2000)]}}
        task = {"Id": "t", "Steps": [{"State": 0, "Attempts": [cookies] + [200] * 999}] * 20}
        self.assert_refused(
            self.serve(**capped()).request("POST", "/_mock/tasks", task), 413, "16 MiB"
        )

    def test_what_loads_also_loads_once_exported(self):
        def history(steps):
            return {"Id": "t", "Steps": [{"State": 0, "Attempts": [200] * 1000}] * steps}

        self.write("site/example.com/index.html", "\x01" * 3 * MIB)  # six times as long in JSON
        for source, is_marked in [
            ([self.write("30.json", history(30))], False),
            ([self.write("49.json", history(49) | {"Description": "x" * 9 * MIB})], True),
            (["--site", "site"], True),
        ]:
            printed = self.mock("export", *source).stdout
            self.assertEqual('{"Oversized":true,' in printed, is_marked)
            self.assertTrue(self.mock("export", self.write("out.json", printed)).stdout == printed)

    def test_the_request_body(self):
        server = self.serve(**capped())
        body = b'{"Id": "t", "State": 0}'.ljust(64 * MIB)
        self.assertEqual(server.control("tasks", body)["Ids"], ["t"])
        self.assert_refused(server.request("POST", "/_mock/tasks", body + b" "), 413, "64 MiB")
        with server.connect() as connection:
            connection.request("POST", "/api/v1/jobs/start", iter([body, b" "]))
            self.assertEqual(connection.getresponse().status, 413)
        for more in f"{64 * MIB + 1}\r\nExpect: 100-continue", f"{2**40}":
            with server.socket(
                f"POST /_mock/tasks HTTP/1.1\r\nHost: a\r\nContent-Length: {more}\r\n\r\n"
            ) as early:
                self.assert_refused(read_reply(early), 413, "64 MiB")

    def test_the_file(self):
        for name in "big.json", "big.xml", "big.har":
            with self.write(name, "").open("wb") as file:
                file.truncate(512 * MIB + 1)
            self.assertIn("512 MiB", self.mock("validate", name, code=1, **capped(64)).stderr)

    def test_a_long_stream_needs_little_memory_and_json_lines_or_an_export_has_no_limit(self):
        lines = '{"Id": "a", "State": 0}\n{"Id": "b", "State": 0}\n'
        for start, size, code in (
            ("[]", 512 * MIB, 0),
            ("[]", 512 * MIB + 1, 1),
            (lines, 520 * MIB, 0),
            (self.mock("export", self.write("t.jsonl", lines)).stdout, 520 * MIB, 0),
        ):
            with self.subTest(start=start[:9], size=size):
                command = [WDSMOCK, "validate", "-"]
                with Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, **capped(64)) as process:
                    fcntl.fcntl(process.stdin, fcntl.F_SETPIPE_SZ, MIB)
                    process.stdin.write(start.encode().ljust(MIB + size % MIB))
                    process.stdin.writelines([b" " * MIB] * (size // MIB - 1))
                    _, errors = process.communicate(timeout=PATIENCE)
                self.assertEqual((process.returncode, b"512 MiB" in errors), (code, bool(code)))

    def test_deep_nesting(self):
        server = self.serve(**capped())
        for text in (
            "[" * 10**6,
            '{"Tasks": [{"a":' * 10**5,
            "<a>" * 10**6,
            '{"log": {"entries": [' + "[" * 10**6,
        ):
            self.mock("validate", self.write("deep.json", text), code=1, **capped())
            for path in "/_mock/tasks", "/_mock/clock", "/api/v1/jobs/start":
                self.assertEqual(server.request("POST", path, text).code, 400)
        for depth, code in (120, 200), (130, 400):
            document = '{"cookie": ' + '{"a":' * depth + "0" + "}" * (depth + 1)
            reply = server.request("PUT", "/smoothcrawler/node/c/task", document)
            self.assertEqual((reply.code, "128 levels" in reply.text), (code, code == 400))

    def test_connections(self):
        if resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 10_500:
            self.skipTest("this machine allows too few descriptors")
        server = self.serve(**capped())
        server.seed({"Id": "t", "Drop": "hang"})
        hang = f"GET {status_path('t')} HTTP/1.0\r\n\r\n"
        held = [self.enter(server.socket(hang)) for _ in range(9_999)]
        wait_until(lambda: '"Polls":9999' in server.get("/_mock/tasks/t").text)

        def is_full_with_one_more():
            held.append(self.enter(server.socket(hang)))
            reply = server.get("/ready")
            return reply.code == 503 and "10000 connections" in reply.text

        wait_until(is_full_with_one_more)
        held[0].close()
        wait_until(lambda: server.get("/ready").code == 200)

    def test_idle_and_slow_clients_cannot_starve_others(self):
        server = self.serve(**capped(descriptors=300))
        server.seed(json.loads(padded_task(8 * MIB)))
        stalls = ["", "GET /rea", "POST /_mock/tasks HTTP/1.0\r\nContent-Length: 99\r\n\r\n["]
        never_reads = self.enter(server.socket(f"GET {status_path('t')} HTTP/1.0\r\n\r\n"))
        self.assertEqual(server.poll("created"), ["Created"])
        for n in range(400):
            self.enter(server.socket(stalls[n % 3]))
        wait_until(lambda: server.get(status_path("created")).code == 200)
        never_reads.close()


class TextStaysText(Case):
    NASTY = "x\r\nX-Injected: 1\r\n\r\n</State>'\"; DROP TABLE tasks; --%s%n\x9b\u202e"

    def test_in_replies_logs_and_the_database(self):
        server = self.serve("--verbose", "--db", self.folder / "f.db")
        server.seed(
            {
                "Id": self.NASTY,
                "Steps": [{"Http": 202}, {"State": 0, "Attempts": [{"ReasonPhrase": self.NASTY}]}],
            }
        )
        for task in self.NASTY, self.NASTY + "\x1b[2J":
            reply = server.get(status_path(task))
            self.assertNotIn("X-Injected", reply.headers)
            self.assertTrue(reply.text.rstrip("\n").isprintable())
        self.assertEqual(server.get("/ready", {"X-Tenant-Id": "a\x1b"}).code, 400)
        self.assertEqual([line.isprintable() for line in server.log().split("\n")], [True] * 5)
        printed = self.client("status", server.wds, self.NASTY, "--xml", "--json").stdout
        self.assertEqual(json.loads(printed)["Result"]["ReasonPhrase"], self.NASTY)

    def test_on_the_terminal(self):
        server = self.serve()
        server.seed(
            {"Id": "a", "State": 0, "Attempts": [{"Url": self.NASTY}]},
            {"Id": "b", "Http": 500, "Body": "\x1b[2J\n."},
        )
        bad = self.write("\x1b.json", {self.NASTY: 1, "State": 0})
        for done, lines in [
            (self.client("status", server.wds, "a"), 2),
            (self.client("status", server.wds, "b", code=1), 1),
            (self.client("check-server", server.wds, self.NASTY, code=1), 5),
            (self.mock("validate", bad, code=1), 3),
        ]:
            printed = (done.stdout + done.stderr).split("\n")[:-1]
            self.assertEqual([line.isprintable() for line in printed], [True] * lines, printed)

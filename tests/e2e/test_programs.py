"""Starting, configuring and stopping the two programs."""

import json
import os
import socket

from harness import Case, status_path, wait_until

TASK = {"Id": "mine", "State": "Handled", "Attempts": [301, 200]}


class Serve(Case):
    def test_port_zero_is_printed_and_written(self):
        port_file = self.folder / "port"
        server = self.serve("--port-file", port_file)
        self.assertNotEqual(server.port, 0)
        self.assertEqual(int(port_file.read_text()), server.port)
        self.mock("health", "--port", "0", "--port-file", port_file)
        server.stop()
        self.mock("health", "--port", "0", "--port-file", port_file, code=1)

    def test_health_fails_where_nothing_listens(self):
        with socket.socket() as held:
            held.bind(("127.0.0.1", 0))
            done = self.mock("health", "--port", str(held.getsockname()[1]), code=1)
        self.assertIn("not ready", done.stderr)

    def test_the_environment_stands_in_for_flags(self):
        paths = [self.write(f"{name}.json", {"State": "Created"}) for name in "ab"]
        variables = {
            "WDSMOCK_FIXTURES": ":".join(map(str, paths)),
            "WDSMOCK_NO_BUILTINS": "true",
            "WDSMOCK_JSON_CASE": "camel",
        }
        server = self.serve("--json-case", "pascal", env=os.environ | variables)
        self.assertEqual(sum(map(server.poll, ["a", "b", "handled"]), []), ["Created"] * 2 + [404])
        self.assertIn("State", server.get("/api/v2/tasks/a/info").json)

    def test_a_kubernetes_service_variable_is_ignored(self):
        port_file = self.folder / "port"
        self.serve("--port-file", port_file)
        variables = {"WDSMOCK_PORT": "tcp://10.0.0.1:2807"}
        self.mock("health", "--port-file", port_file, env=os.environ | variables)

    def test_a_bad_fixture_stops_the_start(self):
        self.write("fixtures/a.json", TASK)
        self.write("fixtures/b.json", [TASK | {"Id": "b"}, {"Id": "c", "Stat": "Handled"}])
        flags = "--port 0 --port-file port --db f.db --fixtures fixtures".split()
        done = self.mock("serve", *flags, code=1)
        self.assert_has(done.stderr, "fixtures/b.json:1", "$[1].Stat", 'did you mean "State"')
        self.assertEqual((done.stdout, os.listdir(self.folder)), ("", ["fixtures"]))

    def test_a_busy_port_or_an_unwritable_database_gets_one_line(self):
        for flags, cause in [
            (["--port", str(self.serve().port)], "Address already in use"),
            (["--port", "0", "--db", "no/such/f.db"], "no/such/f.db: No such file"),
            (["--port", "0", "--db", "."], "not a file"),
        ]:
            (line,) = self.mock("serve", *flags, code=1).stderr.splitlines()
            self.assertIn(cause, line)

    def test_bad_usage_is_exit_2(self):
        for arguments in (
            [],
            ["sreve"],
            ["serve", "--prot", "1"],
            ["serve", "--port=x"],
            ["seed", "x"],
        ):
            self.assertIn("--help", self.mock(*arguments, code=2).stderr)
        self.assertIn("--admin-token", self.mock("serve", "--help").stdout)

    def test_sigterm_does_not_wait_for_held_replies(self):
        server = self.serve()
        server.seed({"Id": "a", "State": 0, "DelayMs": 3_600_000}, {"Id": "b", "Drop": "hang"})
        for task in "ab":
            self.enter(server.socket(f"GET {status_path(task)} HTTP/1.0\r\n\r\n"))
        wait_until(lambda: len(server.control("requests")["Requests"]) == 2)
        server.process.terminate()
        self.assertEqual(server.process.wait(30), 0)

    def test_verbose_logs_each_request(self):
        server = self.serve("--verbose")
        server.poll("lifecycle", "t1")
        self.assertRegex(server.log(), r"\[t1\] GET /t/t1/\S+ -> 200 Created, step 0")


class Seed(Case):
    def test_what_is_seeded_is_served_and_can_be_queried(self):
        self.mock("seed", "--db", "f.db", self.write("x.json", TASK))
        self.assertEqual(self.serve("--db", self.folder / "f.db").poll("mine"), ["Handled"])
        query = "SELECT id, http_status_code FROM tasks JOIN attempts ON task = tasks.key"
        self.assertEqual(self.call("sqlite3", "f.db", query).stdout, "mine|301\nmine|200\n")

    def test_all_or_nothing(self):
        good, bad = self.write("good.json", TASK), self.write("bad.json", {"State": "Nope"})
        self.mock("seed", "--db", "f.db", good, bad, code=1)
        self.assertFalse((self.folder / "f.db").exists())
        self.mock("seed", "--db", "f.db", self.write("first.json", {"State": 10}))
        self.mock("seed", "--db", "f.db", good, bad, code=1)
        self.assertEqual([task["Id"] for task in self.export("--db", "f.db")], ["first"])


class Client(Case):
    def test_status_for_people(self):
        server = self.serve()
        self.assertEqual(self.client("ready", server.wds).stdout, "ready\n")
        lines = self.client("status", server.wds, "redirect-chain", "--xml").stdout.splitlines()
        self.assertEqual((lines[0], len(lines)), ("Handled", 4))
        self.assertIn("GET http://example.com/account -> 301 Moved Permanently", lines[1])

    def test_status_as_json(self):
        server = self.serve()
        printed = self.client("status", server.url, "non-ascii", "--json", "--xml").stdout
        self.assertEqual(json.loads(printed), server.status("non-ascii"))

    def test_an_error_prints_no_status(self):
        done = self.client("status", self.serve().wds, "nope", code=1)
        self.assertEqual(done.stdout, "")
        self.assert_has(done.stderr, "404", 'no task "nope"', "trace id")

    def test_wait_shows_each_change(self):
        server = self.serve()
        lines = self.client("status", server.wds, "lifecycle", "--wait").stdout.splitlines()
        self.assertEqual(lines[:3], ["Created", "InProgress", "Handled"])
        done = self.client("status", server.wds, "created", "--wait", "--timeout", "0.5", code=1)
        self.assertIn("timed out", done.stderr)

    def test_start_prints_ids(self):
        server = self.serve()
        urls = ["https://wdsmock.test/deleted", "https://example.com/"]
        ids = self.client("start", server.wds, "job", *urls, "--tenant", "t").stdout.split()
        self.assertEqual([server.poll(task, "t") for task in ids], [["Deleted"], ["Created"]])

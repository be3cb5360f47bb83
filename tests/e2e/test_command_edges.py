"""The flags, messages and exit codes of wdsmock's commands, at the edge of each rule."""

import os
import signal
import socket
import subprocess
from xml.etree import ElementTree

from harness import PATIENCE, WDSCLIENT, WDSMOCK, Case, status_path
from test_check_client import only as only_client_cases
from test_check_poller import only as only_poller_cases

ADAPTER = f'"{WDSCLIENT}" status --json "$0" "$1"'


class Usage(Case):
    def test_flags_that_do_not_go_together(self):
        for arguments, cause in {
            "serve --port 0 --tls-cert c": "go together",
            "serve --port 0 --tls-key k": "go together",
            "run --auth user true": "USER:PASSWORD",
            "run --deny typo true": "and warnings",
            "health --port 0": "--port-file",
            "validate": "needs PATH",
            "seed --db f.db": "needs PATH",
            "export": "needs either",
            "export --db f.db a.json": "needs either",
            "export --db f.db --site s": "needs either",
            "export --tenant t a.json": "--tenant needs --db",
            "check-client --deny warnings --deny hot-loop true": "only the word warnings",
            "check-poller --skip hang --skip typo true": "typo",
        }.items():
            self.assertIn(cause, self.mock(*arguments.split(), code=2).stderr, arguments)

    def test_each_guard_can_be_set_by_its_variable(self):
        variables = {
            "WDSMOCK_AUTH": "a:b",
            "WDSMOCK_ADMIN_TOKEN": "t",
            "WDSMOCK_ALLOWED_HOST": "a.example.org:b.example.org",
            "WDSMOCK_VERBOSE": "1",
            "WDSMOCK_KEEP_SECRETS": "1",
        }
        server = self.serve(env=os.environ | variables)
        reply = server.get(status_path("token=SECRET"), {"Origin": "http://b.example.org"})
        self.assertEqual((reply.code, server.get("/_mock/clock").code), (401, 401))
        self.assertIn("token%3DSECRET", server.log())


class Serve(Case):
    def test_the_port_file_is_removed_unless_it_is_no_plain_file(self):
        plain, link = self.folder / "plain", self.folder / "link"
        link.symlink_to(self.write("target", ""))
        for path in plain, link:
            server = self.serve("--port-file", path)
            self.assertEqual(path.read_text(), f"{server.port}\n")
            server.process.send_signal(signal.SIGINT)
            self.assertEqual(server.process.wait(PATIENCE), 0)
        self.assertEqual(sorted(os.listdir(self.folder)), ["link", "target"])
        self.assertTrue(link.is_symlink())
        done = self.mock("serve", "--port", "0", "--port-file", "no/port", code=1)
        self.assertIn("cannot write the port file no/port: No such file", done.stderr)

    def test_each_host_has_its_url_its_warning_and_its_health(self):
        hosts = [("127.0.0.2", "127.0.0.2"), ("LocalHost", "127.0.0.1"), ("0.0.0.0", "127.0.0.1")]
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
            hosts += [(host, "[::1]") for host in ("::1", "[::1]", "::", "[::]")]
        except OSError:
            pass  # this machine has no IPv6
        for host, reached in hosts:
            server = self.serve("--host", host, "--no-builtins")
            self.assertEqual(server.url, f"http://{reached}:{server.port}")
            self.assertEqual("--admin-token" in server.log(), host in ("0.0.0.0", "::", "[::]"))
            self.mock("health", "--host", host, "--port", str(server.port))

    def test_a_signal_stops_it_while_it_loads(self):
        command = [WDSMOCK, "serve", "--port", "0", "--fixtures", "-"]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
            process.stdin.write(b" " * 2**20)  # more than the pipe holds, so it is being read
            process.terminate()
            self.assertEqual(process.wait(PATIENCE), 0)

    def test_watching_nothing_warns(self):
        self.assertIn("nothing to watch", self.serve("--watch").log())
        task = self.write("t.json", {"State": 0})
        self.assertEqual(self.serve("--watch", "--fixtures", task).log(), "")


class Health(Case):
    def test_the_port_file_counts_only_without_a_port(self):
        port = str(self.serve().port)
        for text in "", "0", "65536", "x":
            done = self.mock("health", "--port-file", self.write("port", text), code=1)
            self.assertIn("holds no port", done.stderr)
        self.mock("health", "--port", port, "--port-file", "port")
        self.mock("health", "--port-file", self.write("port", f" {port}\r\n"))

    def test_only_a_200_or_the_refusal_of_a_tls_server_is_ready(self):
        listener = self.enter(socket.create_server(("127.0.0.1", 0)))
        listener.settimeout(PATIENCE)
        command = [WDSMOCK, "health", "--port", str(listener.getsockname()[1])]
        for reply, plain_code, tls_code in [
            (b"HTTP/1.0 200 OK\r\n", 0, 1),
            (b"HTTP/1.1 503 Busy\r\n", 1, 1),
            (b"RTSP/1.0 200 OK\r\n", 1, 1),
            (b"\x15\x03\x03", 1, 0),
            (b"", 1, 0),
        ]:
            for flags, code in ([], plain_code), (["--tls-cert", "c"], tls_code):
                with subprocess.Popen(command + flags, stderr=subprocess.DEVNULL) as health:
                    with listener.accept()[0] as connection:
                        self.assertEqual(connection.recv(100)[:12], b"GET /health ")
                        connection.sendall(reply)
                self.assertEqual(health.returncode, code, (reply, flags))


class Run(Case):
    def test_which_flags_fail_on_a_finding_and_on_a_warning(self):
        finding = f'"{WDSCLIENT}" status $WDS_SERVER nope; '
        warning = f'"{WDSCLIENT}" start $WDS_SERVER job https://a.test/; '
        for script, flags, code, printed, counts in [
            (finding, "--deny warnings", 0, "unknown-task: nope: ", "1 finding\n"),
            (finding, "--deny unknown-task --deny hot-loop", 1, "unknown-task:", "1 finding\n"),
            (finding, "--deny unknown-task --allow unknown-task", 0, " (allowed)", "1 finding\n"),
            (finding, "--strict --allow warnings", 1, "unknown-task:", "1 finding\n"),
            (warning, "--strict", 0, "never-polled (warning)", "0 findings, 1 warning\n"),
            (warning, "--deny never-polled --allow warnings", 0, " (allowed)", "1 warning\n"),
        ]:
            done = self.mock("run", *flags.split(), "sh", "-c", script + "true", code=code)
            self.assertIn(printed, done.stdout)
            self.assertTrue(done.stderr.endswith(counts), done.stderr)

    def test_junit_has_a_warning_only_if_it_was_given_or_denied(self):
        script = f'"{WDSCLIENT}" start $WDS_SERVER job https://a.test/; exit 3'
        self.mock("run", "--deny", "hot-loop", "--junit", "out.xml", "sh", "-c", script, code=3)
        cases = ElementTree.parse(self.folder / "out.xml").findall("testsuite/testcase")
        failed = {case.get("name"): case.find("failure") is not None for case in cases}
        names = "command", "hot-loop", "never-polled", "bad-request"
        self.assertEqual([failed.get(name) for name in names], [True, False, False, None])

    def test_the_commands_own_failure_comes_first(self):
        self.mock("run", "--junit", "no/out.xml", "true", code=1)
        self.mock("run", "--junit", "no/out.xml", "sh", "-c", "exit 3", code=3)
        self.mock("run", self.write("plain", ""), code=126)

    def test_each_signal_is_forwarded(self):
        for name in "HUP", "INT", "QUIT", "USR1", "USR2":
            number = signal.Signals["SIG" + name]
            command = [WDSMOCK, "run", "sh", "-c", f"trap 'exit 42' {name}; echo; read line"]
            with subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                preexec_fn=lambda number=number: signal.signal(number, signal.SIG_DFL),
            ) as process:
                process.stdout.readline()
                process.send_signal(number)
                self.assertEqual(process.wait(PATIENCE), 42, name)


class Graders(Case):
    def check_client(self, script, *cases, flags=(), code=1):
        command = *only_client_cases(*cases), *flags, "sh", "-c", script
        return self.mock("check-client", *command, code=code, input="typed\n")

    def test_each_end_of_a_client_has_its_verdict(self):
        good, bad = "state-created", "error-reset"
        asks = f"{ADAPTER} >/dev/null 2>&1;"
        elsewhere = "| sed s,https://,other://,"
        for case, script, message in [
            (good, rf"printf '\357\273\277'; {ADAPTER}", ""),
            (good, f"read line || {ADAPTER}", ""),
            (good, f"{ADAPTER} --api v2 {elsewhere}", ""),
            (good, f"{ADAPTER} {elsewhere}", "$.Url: expected"),
            (good, f"{ADAPTER}; exit 1", "expected a status, but the command failed"),
            (good, f"{asks} true", "it printed nothing"),
            (good, f"{asks} echo []", "the status as an object"),
            (good, f"{ADAPTER} --tenant z; echo", ""),
            (good, f"{ADAPTER} --tenant z; false", "last request: [z] GET"),
            (good, "true", "last request: none"),
            (good, "head -c 67108865 /dev/zero >&2; exec sleep 600", "over the limit of 64 MiB"),
            (bad, f"{asks} ulimit -c 0; kill -ABRT $$", ""),
            (bad, f"{asks} kill -TERM $$", "the command crashed"),
        ]:
            done = self.check_client(script, case, code=1 if message else 0)
            self.assertIn(message, done.stdout)

    def test_the_end_of_stderr_is_shown(self):
        done = self.check_client(r"printf 'x%0595d\n\n b\n' 0 >&2", "state-created")
        shown = [line.strip() for line in done.stdout.splitlines() if "stderr:" in line]
        self.assertEqual(shown, ["stderr: " + "0" * 595, "stderr: b"])

    def test_a_case_shows_only_its_own_request(self):
        script = f"[ $1 = state-deleted ] || {ADAPTER}"
        done = self.check_client(script, "state-created", "state-deleted")
        self.assert_has(done.stdout, "last request: none", "1 passed, 1 failed")
        self.assertNotIn("camelCase", done.stderr)  # since no more failed than passed

    def test_a_junit_file_that_cannot_be_written_fails_the_run(self):
        done = self.check_client(ADAPTER, "state-created", flags=["--junit", "no/out.xml"])
        self.assertIn("no/out.xml", done.stderr)

    def test_a_timeline_of_over_15_requests_loses_its_middle(self):
        for count, omitted in (15, []), (16, ["(requests not shown: 1)"]):
            script = f'curl -s "http${{0#wds}}/t/[1-{count}]/ready" >/dev/null; exit 5'
            command = *only_poller_cases("outage"), "sh", "-c", script
            printed = self.mock("check-poller", *command, code=1).stdout
            lines = [line.strip() for line in printed.splitlines()]
            tenants = [int(line.split("/")[2]) for line in lines if line.startswith("+")]
            self.assertEqual(tenants, [*range(1, 13), count - 2, count - 1, count])
            self.assertEqual([line for line in lines if line.startswith("(requests")], omitted)
            self.assertRegex(printed, r"expected \S+ or \S+, but .* nothing and exited with 5")

    def test_only_a_retry_after_case_that_has_exited_is_run_again(self):
        for case, end, runs in [
            ("retry-after-seconds", "true", 2),
            ("retry-after-date", "false", 2),
            ("retry-after-seconds", "head -c 16777217 /dev/zero; exec sleep 600", 1),
            ("lifecycle", "true", 1),
        ]:
            log = self.write("runs", "")
            command = *only_poller_cases(case), "sh", "-c", f"echo >>runs; {end}"
            self.mock("check-poller", *command, code=1)
            self.assertEqual(log.read_text(), "\n" * runs, (case, end))

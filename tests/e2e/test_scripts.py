"""Scripts under concurrency, and the ways in which a step can fail."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from harness import Case, read_reply, status_path, wait_until


def raw_poll(task):
    return f"GET {status_path(task)} HTTP/1.1\r\nHost: h\r\n\r\n"


class Scripts(Case):
    def race(self, clients, work):
        start = Barrier(clients)
        with ThreadPoolExecutor(clients) as pool:
            return list(pool.map(lambda n: (start.wait(), work(n))[1], range(clients)))

    def test_sixteen_racing_clients_get_each_step_as_often_as_written(self):
        server = self.serve()
        steps = ["Created", {"State": 11, "Polls": 301}, {"Http": 503, "Polls": 17}, "Handled"]
        server.seed({"Id": "t", "Steps": steps})
        seen = Counter(sum(self.race(16, lambda _: server.poll("t", times=25)), []))
        self.assertEqual(seen, {"Created": 1, "InProgress": 301, 503: 17, "Handled": 81})
        self.assertEqual(server.control("tasks/t")["Polls"], 400)

    def test_two_hundred_tenants_each_see_the_whole_script(self):
        server = self.serve()
        seen = self.race(200, lambda n: server.poll("lifecycle", f"test-{n}", times=4))
        self.assertEqual(seen, [["Created", "InProgress", "InProgress", "Handled"]] * 200)

    def test_an_hour_passes_by_the_clock(self):
        server = self.serve()
        server.seed({"Id": "t", "Steps": [{"State": "InProgress", "Seconds": 3600}, "Handled"]})
        self.assertTrue(server.control("clock", {"Frozen": True})["Frozen"])
        seen = server.poll("t")
        for seconds in 3599, 1:
            server.control("clock", {"AdvanceSec": seconds})
            seen += server.poll("t")
        self.assertEqual(seen, ["InProgress", "InProgress", "Handled"])

    def test_an_http_step_is_served_as_written(self):
        server = self.serve()
        headers = {"Content-Type": "application/xml", "Set-Cookie": ["a=1", "b=2"]}
        server.seed({"Id": "t", "Http": 200, "Headers": headers, "Body": "<broken\x01"})
        reply = server.get(status_path("t"))
        self.assertEqual(reply.body, b"<broken\x01")
        self.assertEqual(reply.headers.get_all("Content-Type"), ["application/xml"])
        self.assertEqual(reply.headers.get_all("Set-Cookie"), ["a=1", "b=2"])

    def test_202_points_to_the_same_url(self):
        server = self.serve()
        path = status_path("accepted", "t1")
        reply = server.get(path)
        self.assertEqual((reply.code, reply.headers["Location"]), (202, server.url + path))

    def test_curl_sees_each_failure_with_and_without_tls(self):
        tasks = [{"Id": how, "Drop": how} for how in ("reset", "close", "hang")]
        tls = self.certificate()
        for flags in (), tls:
            server = self.serve("--fixtures", self.write("drops.json", tasks), *flags)
            for task, code in {"reset": 56, "close": 52, "cut-body": 18, "hang": 28}.items():
                with self.subTest(url=server.url, task=task):
                    patience = "1" if task == "hang" else "60"
                    url = server.url + status_path(task)
                    self.call("curl", "-sS", "-m", patience, "--cacert", tls[1], url, code=code)

    def test_a_thousand_held_replies_hold_up_nobody_and_are_reclaimed(self):
        server = self.serve()
        idle = server.descriptors()
        server.seed({"Id": "a", "State": 0, "DelayMs": 3_600_000}, {"Id": "b", "Drop": "hang"})
        for task in "ab":
            held = [server.socket(raw_poll(task)) for _ in range(1000)]
            wait_until(lambda task=task: server.control(f"tasks/{task}")["Polls"] == 1000)
            self.assertEqual(server.poll("handled"), ["Handled"])
            self.assertGreaterEqual(server.descriptors(), idle + 1000)
            for connection in held:
                connection.close()
            wait_until(lambda: server.descriptors() == idle)

    def test_a_delayed_reply_comes_after_a_later_prompt_one(self):
        server = self.serve()
        server.seed({"Id": "t", "Steps": [{"State": "Created", "DelayMs": 300}, "Deleted"]})
        with server.socket(raw_poll("t")) as slow:
            wait_until(lambda: server.control("tasks/t")["Polls"] == 1)
            self.assertEqual(server.poll("t"), ["Deleted"])
            server.control("reset", {})
            self.assertEqual(read_reply(slow).json["state"], "Created")

    def test_counts_stay_exact_after_the_journal_wraps(self):
        server = self.serve()
        server.poll("deleted", times=3)
        server.pipeline([raw_poll("created").encode()] * 100_100)
        journal = server.control("requests?task=deleted")
        self.assertEqual((journal["Requests"], journal["Dropped"]), ([], 103))
        self.assertEqual(server.control("tasks/created")["Polls"], 100_100)
        self.assertEqual(server.control("tasks/deleted")["Polls"], 3)

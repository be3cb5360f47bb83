"""Starting a job, which is how T-SQL gets a task."""

from xml.etree import ElementTree

from harness import DATA, Case

URLS = ["http://example.test/a", "http://example.test/b?x=1&y=2"]


class Jobs(Case):
    def start(self, server, *urls, job="job"):
        reply = server.request("POST", f"/api/v3/jobs/{job}/start", {"startUrls": urls, "Type": 1})
        self.assertEqual(reply.code, 200, reply.text)
        return reply.json

    def send_as_the_vendor(self, server, name):
        return server.replay(DATA / "wire/requests" / name).text

    def test_the_vendors_requests_get_the_vendors_replies(self):
        server = self.serve()
        ids = self.start(server, *URLS, job="job%201")
        for request, sample in ("start-v1", "start-reply-v1-v2"), ("start-v3", "start-reply-v3"):
            expected = (DATA / f"wire/{sample}.xml").read_bytes().decode()
            expected = expected.replace(">t1<", f">{ids[0]}<").replace(">t2<", f">{ids[1]}<")
            self.assertEqual(self.send_as_the_vendor(server, f"{request}.http"), expected)

    def test_v2_answers_with_tasks(self):
        server = self.serve()
        reply = server.request("POST", "/api/mssql/v2/jobs/j/start", {"StartUrls": URLS})
        self.assertEqual([url.text for url in ElementTree.fromstring(reply.body).iter("Url")], URLS)

    def test_ids_depend_only_on_job_and_url(self):
        hashed = 0x6C62272E07BB014262B821756295C58D
        for byte in f"job\0{URLS[0]}\0".encode():
            hashed = (hashed ^ byte) * (2**88 + 0x13B) % 2**128
        server = self.serve()
        self.assertEqual(self.start(server, *URLS)[0], f"{hashed:032x}")
        self.assertNotEqual(self.start(server, URLS[0], job="other"), [f"{hashed:032x}"])

    def test_a_url_with_no_match_goes_through_the_plain_lifecycle(self):
        server = self.serve()
        (task,) = self.start(server, URLS[0])
        self.assertEqual(server.poll(task, times=3), ["Created", "InProgress", "Handled"])
        result = server.status(task)["Result"]
        self.assertEqual((result["Url"], result["HttpStatusCode"]), (URLS[0], 200))

    def test_the_last_loaded_match_that_fits_is_copied(self):
        server = self.serve()
        moved = {"HttpStatusCode": 301, "ResponseHeaders": {"Location": "new"}}
        server.seed(
            {"Match": "https://example.com/*", "State": "Handled", "Attempts": [moved, 200]},
            {"Match": "*/private/*", "State": "AccessDeniedForRobots"},
        )
        public, private = self.start(
            server, "https://example.com/a/b", "https://example.com/private/"
        )
        self.assertEqual(server.status(public)["Result"]["Url"], "https://example.com/a/new")
        self.assertEqual(server.poll(private), ["AccessDeniedForRobots"])

    def test_a_fixture_url_copies_the_fixture_and_a_misspelled_one_starts_nothing(self):
        server = self.serve()
        (task,) = self.start(server, "https://wdsmock.test/retry-after")
        self.assertEqual(server.poll(task, times=3), [503, 503, "Handled"])
        self.assertEqual(server.control("tasks/retry-after")["Polls"], 0)
        before = server.control("tasks")["Total"]
        job = {"StartUrls": [URLS[0], "https://wdsmock.test/nope"]}
        reply = server.request("POST", "/api/v2/jobs/j/start", job)
        self.assertEqual((reply.code, server.control("tasks")["Total"]), (404, before))
        self.assertIn("$.StartUrls[1]", reply.text)

"""What the server no longer needs, it lets go of."""

import os

from harness import (
    SANITIZED,
    Case,
    capped,
    read_reply,
    status_path,
    tasks_as_lines,
    wait_until,
)

MIB = 2**20


class Memory(Case):
    def test_a_reset_frees_its_tasks(self):
        server = self.serve(env=os.environ | {"TMPDIR": "/no/such/folder"}, **capped(200))
        for part in "ab":
            task = {"State": "Handled", "Content": "x" * 50_000}
            server.control("tasks", tasks_as_lines(1000, task, part))
        self.assertGreater(server.megabytes(), 100)
        server.control("reset", {})
        self.assertEqual(server.poll("a0"), [404])
        if not SANITIZED:  # a sanitizer keeps what is freed
            self.assertLess(server.megabytes(), 35)

    def test_a_post_to_a_database_need_not_fit_in_memory(self):
        server = self.serve("--db", self.folder / "f.db", **capped(64))
        task = {"State": "Handled", "Url": "https://a.test/" + "u" * 2000, "Attempts": [200] * 300}
        self.assertEqual(len(server.control("tasks", tasks_as_lines(120, task))["Ids"]), 120)
        self.assertEqual(len(server.status("t0")["IntermedResults"]), 299)

    def test_a_body_counts_toward_the_limit_only_until_it_is_answered(self):
        server = self.serve()
        body = b'{"Id": "t", "State": 0}'.ljust(60 * MIB)
        head = f"POST /_mock/tasks HTTP/1.1\r\nHost: a\r\nContent-Length: {len(body) + 2}\r\n\r\n"

        def is_refused_beside_four_uploads():
            """False if one of the four lost the race for room, or stalled on a slow machine."""
            unfinished = [self.enter(server.socket(head.encode() + body)) for _ in range(4)]
            for connection in unfinished:
                connection.sendall(b" ")
            code = server.request("POST", "/_mock/tasks", body[: 20 * MIB]).code
            for connection in unfinished:
                connection.sendall(b" ")
                self.assertIn(read_reply(connection).code, (200, 408, 503))
            return code == 503

        wait_until(is_refused_beside_four_uploads)
        for _ in range(5):
            self.assertEqual(server.request("POST", "/_mock/nothing", body).code, 404)
            self.assertEqual(server.control("tasks", body)["Ids"], ["t"])

    def test_replies_stay_right_when_they_overflow_the_cache(self):
        server = self.serve()
        phrase = b"x" * 10**6
        server.seed({"Match": "*", "State": 0, "Attempts": [{"ReasonPhrase": phrase.decode()}]})
        urls = [f"https://a.test/{n}" for n in range(190)]
        tasks = list(zip(server.start(*urls), urls, strict=True))
        before = server.megabytes()
        for task, url in tasks + tasks[::10]:
            body = server.get(status_path(task)).body
            self.assertTrue(f'"{url}"'.encode() in body[:200] and phrase in body, url)
        if not SANITIZED:
            self.assertLess(server.megabytes() - before, 160)

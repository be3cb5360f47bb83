"""The journal joins the lines of a repeated header."""

from harness import Case, read_reply


class RepeatedHeaders(Case):
    def test_cookie_lines_are_joined_by_a_semicolon_and_others_by_a_comma(self):
        server = self.serve("--keep-secrets")
        lines = "cookie: a=1", "Accept: a/b", "Cookie: b=2", "accept: */*", "COOKIE: c=3"
        with server.socket("\r\n".join(["GET /ready HTTP/1.0", *lines, "", ""])) as connection:
            self.assertEqual(read_reply(connection).code, 200)
        [request] = server.control("requests")["Requests"]
        self.assertEqual(request["Headers"], {"cookie": "a=1; b=2; c=3", "Accept": "a/b, */*"})

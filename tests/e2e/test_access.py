"""TLS, credentials and origins."""

import base64

from harness import Case, status_path


class Access(Case):
    def test_the_client_verifies_tls(self):
        tls = self.certificate()
        server = self.serve(*tls)
        address = server.wds + "?https=true"
        self.assertEqual(
            self.client("status", address, "deleted", "--cacert", tls[1]).stdout, "Deleted\n"
        )
        self.assertIn("certificate", self.client("status", address, "deleted", code=1).stderr)
        self.mock("health", "--port", str(server.port), *tls)
        self.mock("health", "--port", str(server.port), code=1)

    def test_a_bad_key_gets_one_line(self):
        cert = self.certificate()[1]
        done = self.mock("serve", "--port", "0", "--tls-cert", cert, "--tls-key", cert, code=1)
        (line,) = done.stderr.splitlines()
        self.assertIn("TLS certificate and key", line)

    def test_auth_guards_the_service_routes(self):
        server = self.serve("--auth", "ann:p@ss:w")
        reply = server.get(status_path("lifecycle"))
        self.assertEqual(reply.code, 401)
        self.assertIn("Basic", reply.headers["WWW-Authenticate"])
        wrong, right = (server.wds.replace("//", f"//ann:{word}@") for word in ("p", "p%40ss:w"))
        self.assertIn("401", self.client("status", wrong, "lifecycle", code=1).stderr)
        self.assertEqual(self.client("status", right, "lifecycle").stdout, "Created\n")

    def test_auth_checks_the_user_as_well_as_the_password(self):
        server = self.serve("--auth", "ann:secret")
        for user, code in {"bob": 401, "": 401, "an": 401, "anna": 401, "ann": 200}.items():
            token = base64.b64encode(f"{user}:secret".encode()).decode()
            reply = server.get(status_path("handled"), {"Authorization": f"Basic {token}"})
            self.assertEqual(reply.code, code, user)

    def test_the_admin_token_guards_the_control_routes(self):
        server = self.serve("--admin-token", "s3cret")
        for token, code in {"": 401, "s3cre": 401, "s3crets3cret": 401, "s3cret": 200}.items():
            reply = server.get("/t/a/_mock/tasks", {"Authorization": f"Bearer {token}"})
            self.assertEqual(reply.code, code)
        self.assertEqual(server.poll("handled"), ["Handled"])

    def test_another_site_cannot_use_the_control_routes(self):
        server = self.serve()
        for origin, code in {"https://example.net": 403, "null": 403, server.url: 200}.items():
            reply = server.request("POST", "/_mock/reset", headers={"Origin": origin})
            self.assertEqual(reply.code, code)
            self.assertNotIn("Access-Control-Allow-Origin", reply.headers)

    def test_another_site_cannot_use_the_service_routes_and_leaves_no_trace(self):
        server = self.serve()
        (task,) = server.start("https://example.com/")
        server.seed({"Route": "start", "Steps": ["Pass", {"Http": 503}]})
        wipe = {"StartUrls": ["https://example.org/"], "Restart": {"RestartMode": "FromScratch"}}
        before = [server.control(route) for route in ("tasks", "requests", "tenants", "report")]
        signs = [{"Origin": o} for o in ("https://example.net", "null", "http://a.test")]
        for sign in [*signs, {"Sec-Fetch-Site": "cross-site"}]:
            for method, path, body in [
                ("POST", "/api/v3/jobs/job/start", wipe),
                ("GET", status_path(task), None),
                ("OPTIONS", status_path(task), None),
                ("GET", "/t/new/ready", None),
                ("GET", "/no/such/route", None),
            ]:
                reply = server.request(method, path, body, {"Content-Type": "text/plain", **sign})
                self.assert_refused(reply, 403, "--allowed-host")
                self.assertNotIn("Access-Control-Allow-Origin", reply.headers)
        after = [server.control(route) for route in ("tasks", "requests", "tenants", "report")]
        self.assertEqual(after, before)
        clicked = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-User": "?1"}
        for sign in {"Origin": server.url}, clicked:
            self.assertEqual(server.get(status_path(task), sign).code, 200)
        server.start("https://example.com/")  # the Route's first step is still to come

    def test_listening_beyond_loopback_without_a_token_warns(self):
        self.assertIn("--admin-token", self.serve("--host", "0.0.0.0").log())
        self.assertEqual(self.serve("--host", "0.0.0.0", "--admin-token", "t").log(), "")
        self.assertEqual(self.serve().log(), "")

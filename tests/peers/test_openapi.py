"""The OpenAPI document is valid, and real replies of every operation fit it."""

import jsonschema
from harness import ROOT, Case

JOB = {"StartUrls": ["https://example.com/"]}
# What an operation needs beyond the defaults, which are task `redirect-chain` and no body.
ARGUMENTS = {
    "putNode": ("c", {"running_content": [{"task_id": 0, "url": "u"}]}),
    "getNode": ("example-crawler", None),
    "takeOver": ("example-crawler", {"By": "backup"}),
    "killCrawler": ("example-crawler", None),
    "seedTasks": (None, {"Id": "new", "State": 0}),
    "putTask": ("new", {"State": 0}),
    "deleteTask": ("new", None),
    "setClock": (None, {"AdvanceSec": 1}),
    "getAsset": ("main.js", None),
    "getJob": ("redirect-chain", None),
}
# The same for crawl and scrape, by the end of the path.
BODIES = {"crawl": {"Selector": "*"}, "scrape": [{"Name": "a", "Selector": "css: a"}]}
QUERY = "?selector=*&scrapeParams[0].Name=a&scrapeParams[0].Selector=*"


class OpenApi(Case):
    def setUp(self):
        super().setUp()
        self.server = self.serve()
        self.document = self.server.control("openapi.json")
        self.resolver = jsonschema.RefResolver.from_schema(self.document)

    def assert_fits(self, value, schema):
        jsonschema.Draft202012Validator(schema, resolver=self.resolver).validate(value)

    def ask(self, method, path, name, body):
        """Checks one exchange against the document, and gives its code."""
        operation = self.document["paths"][path][method]
        url = path.replace("{id}", name or "").replace("{name}", name or "")
        url += QUERY if "Pages" in operation["tags"] and body is None else ""
        reply = self.server.request(method.upper(), url, body, {"Accept": "application/json"})
        keys = str(reply.code), f"{reply.code // 100}XX", "default"
        response = next(
            operation["responses"][key] for key in keys if key in operation["responses"]
        )
        response = self.resolver.resolve(response["$ref"])[1] if "$ref" in response else response
        content = response.get("content", {})
        if reply.body and "*/*" not in content:
            schema = content[reply.headers.get_content_type()]["schema"]
            self.assert_fits(
                reply.json if "json" in reply.headers.get_content_type() else reply.text, schema
            )
        if body is not None and reply.code < 400:
            self.assert_fits(
                body, operation["requestBody"]["content"]["application/json"]["schema"]
            )
        return reply.code

    def test_a_standard_validator_accepts_it(self):
        validator = ROOT / ".ci/node_modules/.bin/validate-api"
        self.assertIn(
            '"valid": true', self.call(validator, self.write("api.json", self.document)).stdout
        )
        self.call(validator, self.write("bad.json", self.document | {"info": {}}), code=1)

    def test_every_operation_answers_as_documented(self):
        self.server.poll("nope")  # so that the report and the journal are not empty
        self.server.start("no-url")
        self.server.seed({"Id": "page", "State": "Handled", "Content": "<a href=x>y</a>"})
        operations = [
            (m, p, o) for p, item in self.document["paths"].items() for m, o in item.items()
        ]
        for method, path, operation in sorted(
            operations, key=lambda each: each[2]["operationId"].startswith("reset")
        ):
            with self.subTest(operation["operationId"]):
                default = "redirect-chain", JOB if path.endswith("/start") else None
                if "Pages" in operation["tags"]:
                    default = "page", BODIES[path.split("/")[-1]] if method == "post" else None
                code = self.ask(method, path, *ARGUMENTS.get(operation["operationId"], default))
                self.assertIn(str(code), operation["responses"])
                self.assertLess(code, 400)
                if "requestBody" in operation:
                    self.assertEqual(self.ask(method, path, "x", "{"), 400)
                elif "{" in path:
                    self.assertEqual(self.ask(method, path, "nope", None), 404)

    def test_every_built_in_status_fits(self):
        tasks = self.server.control("tasks")["Tasks"]
        for task in tasks:
            if task["State"] and task["Id"] not in ("slow-reply", "cut-body"):
                self.assertEqual(
                    self.ask("get", "/api/v3/tasks/{id}/download-status", task["Id"], None), 200
                )
        with self.assertRaises(jsonschema.ValidationError):
            status = self.server.status("handled") | {"State": "Paused"}
            self.assert_fits(status, {"$ref": "#/components/schemas/DownloadTaskStatus"})

"""The OpenAPI document is valid, and real replies of every operation fit it."""

import json
import re
from xml.etree import ElementTree

import jsonschema
from harness import DATA, ROOT, Case, status_path

TOOLS = ROOT / ".ci/node_modules"
JOB = {"startUrls": ["https://example.com/"]}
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
    **dict.fromkeys(["getMatch", "deleteMatch"], ("glob*", None)),
    **dict.fromkeys(["getPage", "deletePage"], ("https://a.test/", None)),
    **dict.fromkeys(["getRoute", "deleteRoute"], ("ready", None)),
}
# The same for crawl and scrape, by the end of the path.
BODIES = {"crawl": {"selector": "*"}, "scrape": [{"name": "a", "selector": "css: a"}]}
QUERY = "?selector=*&scrapeParams[0].Name=a&scrapeParams[0].Selector=*"
INSPECTED = "?id=page&selector=css:a&name=job"


class OpenApi(Case):
    flags = ()

    def spelled(self, text):
        """A client's source or JSON, in the server's case of keys."""
        return text

    def setUp(self):
        super().setUp()
        self.server = self.serve(*self.flags)
        self.document = self.server.control("openapi.json")
        self.resolver = jsonschema.RefResolver.from_schema(self.document)

    def assert_fits(self, value, schema):
        jsonschema.Draft202012Validator(schema, resolver=self.resolver).validate(value)

    def ask(self, method, path, name, body):
        """Checks one exchange against the document, and gives its code."""
        operation = self.document["paths"][path][method]
        if path.startswith("/api/"):
            body = json.loads(self.spelled(json.dumps(body)))
        url = path.replace("{id}", name or "").replace("{name}", name or "")
        url += QUERY if "Pages" in operation["tags"] and body is None else ""
        url = url.replace("/_mock/failure", "/t/a/_mock/failure")
        url += INSPECTED if "/inspect/" in path else ""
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
        validator = TOOLS / ".bin/validate-api"
        self.assertIn(
            '"valid": true', self.call(validator, self.write("api.json", self.document)).stdout
        )
        self.call(validator, self.write("bad.json", self.document | {"info": {}}), code=1)

    def test_spectral_finds_no_error(self):
        self.write(".spectral.json", {"extends": ["spectral:oas"]})
        done = self.call(TOOLS / ".bin/spectral", "lint", self.write("api.json", self.document))
        self.assertIn("(0 errors", done.stdout)

    def test_a_generated_client_seeds_and_crawls_and_a_misspelt_key_does_not_compile(self):
        self.write("package.json", {"type": "module"})
        (self.folder / "node_modules").symlink_to(TOOLS)
        self.call(
            TOOLS / ".bin/openapi-typescript",
            self.write("api.json", self.document),
            "-o",
            "api.d.ts",
        )
        source = (ROOT / "tests/peers/generated_client.ts").read_text()
        good = self.write("good.ts", self.spelled(source))
        tsc = [TOOLS / ".bin/tsc", *"--strict --module nodenext --types node".split()]
        self.call(*tsc, good)
        printed = self.call("node", "good.js", self.server.url + "/t/a").stdout
        self.assertEqual(printed, "1 https://a.test/b Handled 200\n")

        keys = [
            "Page:",
            "Content:",
            "Attempts:",
            "HttpStatusCode:",
            "Http:",
            '"t", State:',
            self.spelled(" selector:"),
        ]
        bad = [f"bad{n}.ts" for n in range(len(keys))]
        for name, key in zip(bad, keys, strict=True):
            self.write(name, good.read_text().replace(key, key[:-2] + ":"))
        errors = self.call(*tsc, "--noEmit", *bad, code=2).stdout
        self.assertEqual(sorted(set(re.findall(r"^bad\d.ts", errors, re.M))), bad)

    def test_its_fixtures_are_those_of_the_fixture_schema(self):
        samples = [*ROOT.glob("fixtures/builtin/*.json"), *DATA.glob("wire/*.json")]
        samples += [DATA / "formats/4.json", ROOT / "server/grading/cases.json"]
        for path in *samples, DATA / "login.har":
            for value in json.loads(path.read_text()), self.export(path):
                self.assert_fits(value, {"$ref": "#/components/schemas/Fixtures"})

        def keys_in(value):
            if isinstance(value, list):
                return set().union(*map(keys_in, value))
            if not isinstance(value, dict):
                return set()
            return set(value.get("properties", ())) | keys_in(list(value.values()))

        schemas = self.document["components"]["schemas"]
        names = [*schemas][[*schemas].index("Fixtures") : [*schemas].index("FindingRule")]
        ours = keys_in([schemas[name] for name in (*names, "CrawlerTask")])
        self.assertEqual(ours - {"log"}, keys_in(self.server.control("fixture.schema.json")))

    def test_a_status_in_xml_has_all_that_is_required(self):
        schemas = self.document["components"]["schemas"]
        bare = {"Method": "GET", "Url": "u", "ReasonPhrase": None, "RequestHeaders": None}
        self.server.seed(
            {"Id": "t", "State": 0, "Result": bare | {"ResponseCookies": [{"Name": "a"}]}}
        )
        for task in "created", "t", "redirect-chain":
            xml = self.server.get(status_path(task), {"Accept": "application/xml"}).text
            for element in ElementTree.fromstring(xml).iter():
                name = "DownloadInfo" if element.tag == "Result" else element.tag
                schema = schemas.get(name, {})
                required = {
                    schema["properties"][key]["xml"]["name"]
                    for key in schema.get("required", ())
                    if "xml" in schema
                }
                self.assertLessEqual(required, {child.tag for child in element}, name)

    def test_every_operation_answers_as_documented(self):
        self.server.poll("nope")  # so that the report and the journal are not empty
        self.server.start("no-url")
        self.server.seed({"Id": "page", "State": "Handled", "Content": "<a href=x>y</a>"})
        self.server.seed(
            {"Match": "glob*", "State": 0},
            {"Page": "https://a.test/"},
            {"Route": "ready", "Pass": True},
        )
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
                if "requestBody" in operation and path != "/_mock/failure":  # any text will do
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
        status = self.server.get(status_path("created")).json
        other_case = {key[0].swapcase() + key[1:]: value for key, value in status.items()}
        for wrong in json.loads(json.dumps(status).replace("Created", "Paused")), other_case:
            with self.assertRaises(jsonschema.ValidationError):
                self.assert_fits(wrong, {"$ref": "#/components/schemas/DownloadTaskStatus"})


class InPascalCase(OpenApi):
    flags = "--json-case", "pascal"

    def spelled(self, text):
        keys = "startUrls|crawlersProtectionBypass|requestTimeoutSec|selector|httpStatusCode"
        pattern = rf'\b({keys})\b|(?<=\]\.)id|(?<=status\.)\w+|(?<=")name'
        return re.sub(pattern, lambda key: key[0][0].upper() + key[0][1:], text)

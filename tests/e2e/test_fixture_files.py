"""Fixture files as people save them, and as they get them wrong."""

import gzip
import io
import json
import os
import pty
import subprocess
import zipfile

import jsonschema
from harness import DATA, ROOT, WDSMOCK, Case, status_path

RESULT = {
    "Method": "GET",
    "Url": "http://e.test/é",
    "RequestDateUtc": "2019-10-23T09:11:12.969108Z",
}
TASK = {"Id": "t1", "State": "Handled", "Result": RESULT}
PRETTY = json.dumps(TASK, indent=2, ensure_ascii=False)
SCHEMA = json.loads((ROOT / "fixtures/fixture.schema.json").read_text())


def with_result(**fields):
    return TASK | {"Result": RESULT | fields}


# Each is refused by the loader, with this in its message, and by the schema.
BAD = [
    ({"Id": "a"}, "$.State: is required"),
    ({"State": "Done"}, '$.State: unknown state "Done"'),
    ({"State": 3}, "$.State: unknown state 3"),
    ({"Route": "health", "Http": 500}, "$.Route: expected start, ready, status, crawl or scrape"),
    ({"Route": "start"}, 'a step of a Route needs Http, Drop or "Pass": true'),
    ({"Route": "start", "Steps": ["Handled"]}, '$.Steps[0]: expected "Pass"'),
    (
        {"Route": "start", "Pass": True, "State": 0},
        "$.State: State and Pass cannot be used together",
    ),
    ({"Route": "start", "Pass": True, "Id": "t"}, "$.Id: Id and Route cannot be used together"),
    ({"Http": 500, "Pass": True}, "$.Pass: is only for a step of a Route"),
    ({"Http": 200, "XmlBody": "<a/>"}, "$.XmlBody: needs a Body"),
    ({"Http": 500, "Extra": {"A": 1}}, "$.Extra: Extra and Http cannot be used together"),
    (TASK | {"Extra": [1]}, "$.Extra: expected an object"),
    (TASK | {"Expect": {"Allow": ["hotloop"]}}, "$.Expect.Allow[0]: expected one of unknown-task"),
    (TASK | {"Resutl": None}, '$.Resutl: unknown key; did you mean "Result"'),
    (TASK | {"Id": 7}, "$.Id: expected text"),
    (TASK | {"Id": ""}, "$.Id: "),
    (TASK | {"Match": "*"}, "Match and Id cannot be used together"),
    (TASK | {"Attempts": [200]}, "Attempts and Result cannot be used together"),
    (TASK | {"Steps": ["Created"]}, "and Steps cannot be used together"),
    (TASK | {"Error": "boom"}, "$.Error: must be null"),
    (TASK | {"Expect": {"Polls": 1}}, "$.Expect.Polls: unknown key"),
    (TASK | {"Result": {"Url": "u"}}, "$.Result.Method: is required"),
    (with_result(HttpStatusCode="200"), "$.Result.HttpStatusCode: expected a whole number"),
    (with_result(HttpStatusCode=2**31), "$.Result.HttpStatusCode: must be from"),
    (with_result(WaitTimeSec=-1), "$.Result.WaitTimeSec: must not be negative"),
    (with_result(CrawlDelaySec=1.5), "$.Result.CrawlDelaySec: expected a whole number"),
    (with_result(ViaProxy="yes"), "$.Result.ViaProxy: expected true or false"),
    (with_result(RequestHeaders=[{"Name": "a"}]), "$.Result.RequestHeaders[0].Values"),
    (with_result(RequestCookies=[{"Value": "a"}]), "$.Result.RequestCookies[0].Name"),
    ({"Steps": []}, "$.Steps: needs at least one"),
    ({"Steps": [503]}, '{"Http": 503}'),
    (
        {"Steps": [{"State": 0, "Polls": 2, "Seconds": 1}]},
        "Polls and Seconds cannot be used together",
    ),
    ({"Steps": [{"State": 0, "Polls": 0}]}, "$.Steps[0].Polls"),
    ({"Steps": [{"State": 0, "Http": 500}]}, "State and Http cannot be used together"),
    ({"State": 0, "Body": "x"}, "this key needs Http"),
    ({"Drop": "explode"}, "reset, close or hang"),
    ({"Drop": "hang", "CutAfterBytes": 1}, "CutAfterBytes and Drop cannot be used together"),
    ({"Tasks": [TASK], "Version": 2}, "$.Version: unknown key"),
    ({"Tasks": TASK}, "$.Tasks: expected an array"),
    ({"Crawler": "c"}, "$.Task: is required"),
    ({"running_content": [{"task_id": 0}]}, "$.running_content[0].url: is required"),
    ({"Crawler": "c", "Task": {"in_progressing_id": "abc"}}, "$.Task.in_progressing_id"),
]
# These are beyond what a schema can say.
BAD_FOR_THE_LOADER = [
    (TASK | {"TaskState": "Created"}, "must be the same"),
    ([TASK, TASK], '$[1].Id: "t1" is used twice'),
    ([{"State": 0}, {"State": 0}], "$[0].Id: is required"),
    (with_result(ReasonPhrase="\x01"), "U+0001, which XML cannot carry"),
    (with_result(RequestDateUtc="01/02/2024"), "year first"),
    ({"Http": 200, "Headers": {"A": "b\r\nC: d"}}, "CR or LF"),
    ({"Http": 200, "Headers": {"Content-Length": 5}}, "set by the server"),
]


class SavedFiles(Case):
    def test_every_way_of_saving_gives_the_clean_result(self):
        clean = self.export(self.write("clean.json", TASK))
        line = json.dumps(TASK)
        for name, content in {
            "bom.json": "\ufeff" + PRETTY,
            "crlf.json": PRETTY.replace("\n", "\r\n") + "\r\n",
            "lower.json": PRETTY.replace("State", "state").replace("Handled", "HANDLED"),
            "number.json": TASK | {"State": 0},
            "alias.json": PRETTY.replace("State", "TaskState"),
            "no-zone.json": with_result(RequestDateUtc="2019-10-23T09:11:12.969108"),
            "offset.json": with_result(RequestDateUtc="2019-10-23 11:11:12.9691080+02:00"),
            "array.json": [TASK],
            "object.json": {"$schema": "x", "Tasks": [TASK], "Description": "y"},
            "blank.jsonl": f"\ufeff\r\n{line}\r\n\r\n \r\n",
            "pretty.ndjson": PRETTY,
            "UPPER.JSON": PRETTY,
            "packed.jsonl.GZ": gzip.compress(line.encode()),
            "t1.json.gz": gzip.compress(PRETTY.replace('"Id": "t1",', "").encode()),
            "t1.json": {"State": "Handled", "Result": RESULT, "Error": None},
        }.items():
            folder = self.write(f"only-{name}/{name}", content).parent
            printed = self.mock("export", folder, env=os.environ | {"TZ": "XXX-9"}).stdout
            self.assertEqual(json.loads(printed)["Tasks"], clean, name)

    def test_one_loader_serves_files_stdin_seed_and_post(self):
        server = self.serve()
        xml = (DATA / "wire/full.xml").read_text()
        camel = self.serve("--fixtures", DATA / "wire/full.xml")
        expected = self.export(
            self.write("stdin.json", (DATA / "wire/full.values.json").read_text())
        )
        for content in (
            xml,
            "\ufeff" + xml.replace("\n", "\r\n"),
            camel.get(status_path("full")).text,
        ):
            self.assertEqual(
                json.loads(self.mock("export", "-", input=content).stdout)["Tasks"], expected
            )
            self.mock("seed", "--db", "f.db", "-", input=content)
            self.assertEqual(self.export("--db", "f.db"), expected)
            server.control("tasks?name=stdin", content)
            self.assertEqual([server.control("tasks/stdin")["Fixture"]], expected)

    def test_xml_in_utf_16(self):
        xml = (DATA / "wire/full.xml").read_text()
        clean = self.export(self.write("t.xml", xml))
        for encoding in "utf-16-le", "utf-16-be":
            saved = ("\ufeff" + xml.replace("\n", "\r\n")).encode(encoding)
            self.assertEqual(self.export(self.write("t.xml", saved)), clean)

    def test_a_gzipped_copy_beside_its_original_is_not_read_again(self):
        self.write("both/t.json", TASK)
        self.write("both/t.json.gz", gzip.compress(PRETTY.encode()))
        self.assertEqual(len(self.export("both")), 1)

    def test_a_folder_whose_files_are_all_skipped_says_so(self):
        (self.folder / "none").mkdir()
        self.write("none/.gitkeep", "")
        self.assertEqual(self.mock("validate", "none").stderr, "")
        for name in ".t.json", "a.json.txt", *(f"more/{n}.txt" for n in range(5)):
            self.write(f"none/{name}", TASK)
        log = self.serve("--fixtures", "none", cwd=self.folder).log()
        for warning in log, self.mock("validate", "none").stderr:
            self.assert_has(warning, "warning: none: ", "none/.t.json, none/a.json.txt", "2 more")
        self.write("none/t.json", TASK)
        self.assertEqual(self.mock("validate", "none").stderr, "")

    def test_a_config_map_loads_once(self):
        self.write("map/..2025_01_01/t1.json", TASK)
        self.write("map/._t1.json", b"\0\5\x16\7")
        self.write("map/README.md", "# Fixtures")
        self.write("map/fixture.schema.json", SCHEMA)
        for link, target in {
            "..data": "..2025_01_01",
            "t1.json": "..data/t1.json",
            "self": ".",
        }.items():
            (self.folder / "map" / link).symlink_to(target)
        self.assertEqual([task["Id"] for task in self.export("map")], ["t1"])


class Faults(Case):
    def test_each_fault_has_its_place_and_cause(self):
        for content, message in BAD + BAD_FOR_THE_LOADER:
            with self.subTest(message):
                done = self.mock("validate", self.write("bad.json", content).name, code=1)
                self.assert_has(done.stderr, "bad.json:1: ", message)

    def test_what_is_not_json_or_not_utf8(self):
        for content, *parts in [
            (PRETTY[:-1], "bad.json:9:", "'}' expected near end of file"),
            (PRETTY.encode("latin-1"), "bad.json:6:27", "not UTF-8"),
            (PRETTY.encode("utf-16"), "bad.json:1:1", "not UTF-8"),
            ('{"State": 0,\n "Result": None}', "bad.json:2:", "write null"),
            ('{"State": 0, "State": 1}', "duplicate"),
            ('[{"State": 0},]', "comma"),
            ("", "is empty"),
            ("<DownloadTaskStatus>\n<State>", "bad.json:2:", "invalid XML"),
        ]:
            done = self.mock("validate", self.write("bad.json", content).name, code=1)
            self.assert_has(done.stderr, *parts)

    def test_a_file_of_another_kind_is_named(self):
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as writer:
            writer.writestr("har.har", "{}")
        packed = gzip.compress(PRETTY.encode())
        for content, cause in [
            (archive.getvalue(), "zip archive"),
            ("HTTP/2 200\r\ncontent-type: application/json\r\n\r\n" + PRETTY, "curl -i"),
            (packed[:-9], "gzip, but is cut short"),
            (packed[:-8] + bytes(8), "gzip, but is damaged"),
            ((DATA / "formats/1.db").read_bytes(), "--db"),
        ]:
            for flags in [], ["--site"]:
                done = self.mock("validate", *flags, self.write("a.har", content), code=1)
                self.assertIn(cause, done.stderr.splitlines()[0])
        reply = self.serve().request("POST", "/_mock/tasks", packed)
        self.assert_refused(reply, 400, "Content-Encoding: gzip")

    def test_a_fault_has_its_own_line(self):
        odd = {"Description": 'a "}]" \\', "ReasonPhrase": "", "RequestCookies": []}
        steps = [{"State": 0, "Attempts": [odd, 200]}] * 12
        steps.append({"State": 0, "attempts": [200, {"Urll": "u", "ViaProxy": 5}, {"Url": 7}]})
        text = json.dumps({"Tasks": [TASK, {"Id": "b", "Steps": [*steps, {"Polls": 2}]}]}, indent=1)
        xml = (DATA / "wire/full.xml").read_text()
        start, _, end = xml.rpartition("<ViaProxy>")
        for content, marks in [
            (text, ["Urll", '"ViaProxy": 5', '"Url": 7', '{\n     "Polls"']),
            (
                text.replace("\n", "\r\n"),
                ["Urll", '"ViaProxy": 5', '"Url": 7', '{\r\n     "Polls"'],
            ),
            (f"\n{start}<ViaProxy>no{end}", ["<ViaProxy>no"]),
            (xml.replace("<State>", "<Stat>").replace("</State>", "</Stat>"), ["<Stat>", "<Down"]),
        ]:
            faults = self.mock("validate", self.write("t", content).name, code=1).stderr
            lines = [int(fault.split(":")[2]) for fault in faults.splitlines()[:-1]]
            expected = [content[: content.index(mark)].count("\n") + 1 for mark in marks]
            self.assertEqual(lines, expected, faults)

    def test_only_a_key_that_is_close_is_suggested(self):
        for key, advice in {
            "Extends": "; a field that the contract lacks goes in Extra",
            "Priority": "; a field that the contract lacks goes in Extra",
            "Code": "; a field that the contract lacks goes in Extra",
            "_comment": "; a comment goes in Description",
            "Comment": "; a comment goes in Description",
            "Htpt": '; did you mean "Http"?',
            "Status": '; did you mean "State"?',
            "Delay": '; did you mean "DelayMs"?',
        }.items():
            done = self.mock("validate", self.write("t.json", TASK | {key: 1}), code=1)
            self.assertIn(f"$.{key}: unknown key{advice}\n", done.stderr)

    def test_validate_reports_every_fault_in_every_file(self):
        self.write("all/a.jsonl", '{"Id": "a", "State": 5, "Polls": 0}\n{"Id" "b"}\n{"Id": "c"}\n')
        self.write("all/b.json", {"Steps": ["Creatd", {"Http": 1}]})
        lines = self.mock("validate", "all", "missing.json", code=1).stderr.splitlines()
        places = [":".join(line.split()[1].split(":")[:2]) for line in lines[:-1]]
        expected = ["all/a.jsonl:1"] * 2 + ["all/a.jsonl:2", "all/a.jsonl:3"] + ["all/b.json:1"] * 2
        self.assertEqual(places, [*expected, "missing.json:"])

    def test_the_schema_agrees_with_the_loader(self):
        jsonschema.Draft7Validator.check_schema(SCHEMA)
        validator = jsonschema.Draft7Validator(SCHEMA)
        good = [*ROOT.glob("fixtures/builtin/*.json"), *DATA.glob("wire/*.json")]
        good += [DATA / "formats/4.json", ROOT / "server/grading/cases.json"]
        for path in good + [*DATA.glob("smoothcrawler/task_*.json")]:
            validator.validate(json.loads(path.read_text()))
            validator.validate(self.export(path))
        for content, message in BAD:
            self.assertFalse(validator.is_valid(content), message)
        self.assertEqual(self.serve().control("fixture.schema.json"), SCHEMA)

    def test_a_long_seed_shows_progress_only_on_a_terminal(self):
        path = self.write(
            "many.jsonl", "".join(f'{{"Id": "{n}", "State": 0}}\n' for n in range(4000))
        )
        self.assertEqual(self.mock("seed", "--db", "f.db", path).stderr, "")
        reader, terminal = pty.openpty()
        command = [WDSMOCK, "seed", "--db", self.folder / "f.db", path]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
        self.assertIn(b"2000 fixtures read", os.read(reader, 1000))
        os.close(reader)
        os.close(terminal)

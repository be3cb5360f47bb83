"""Fixtures as YAML mean what they do as JSON, and get the same messages, lines and limits."""

import gzip
import json

import yaml
from harness import DATA, ROOT, Case, capped
from test_fixture_files import BAD, BAD_FOR_THE_LOADER, TASK

YAML = {"Content-Type": "application/yaml"}
PLAIN = yaml.safe_dump(TASK, allow_unicode=True)
SHARED = """\
# What the tasks share.
x-busy: &busy {Http: 503, Headers: {Retry-After: 1}}
x-base: &base
  Url: https://base.test/
  State: Handled
x-other: &other {Url: https://other.test/, Description: other}
Tasks:
  - Id: own-key-first
    State: Deleted
    <<: *base
  - <<: [*other, *base]  # the earlier one wins
    Id: own-key-last
    Description: own
  - Id: script
    Steps: &steps [*busy, *busy, Handled]
  - {Id: again, Steps: *steps}
---
---
Page: https://base.test/
Content: |
  <h1>A: #1</h1>
...
---
- {Route: ready, Pass: true}
"""
BUSY = {"Http": 503, "Headers": {"Retry-After": 1}}
WRITTEN_OUT = [
    {"Id": "own-key-first", "State": "Deleted", "Url": "https://base.test/"},
    {"Id": "own-key-last", "State": "Handled", "Url": "https://other.test/", "Description": "own"},
    {"Id": "script", "Steps": [BUSY, BUSY, "Handled"]},
    {"Id": "again", "Steps": [BUSY, BUSY, "Handled"]},
    {"Page": "https://base.test/", "Content": "<h1>A: #1</h1>\n"},
    {"Route": "ready", "Pass": True},
]


def bomb(levels):
    lines = [f"x-{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(levels)]
    return "\n".join(["x-0: &a0 [lol]", *lines, "Tasks: []"])


class Meaning(Case):
    def test_every_sample_means_the_same_as_yaml(self):
        samples = [*ROOT.glob("fixtures/builtin/*.json"), *DATA.glob("wire/*.json")]
        for path in [*samples, DATA / "formats/4.json", *DATA.glob("smoothcrawler/task_*.json")]:
            for flow in False, True:
                text = yaml.safe_dump(
                    json.loads(path.read_text()), default_flow_style=flow, sort_keys=False
                )
                copy = self.write(f"{path.stem}.yaml", text)
                self.assertEqual(self.mock("export", copy).stdout, self.mock("export", path).stdout)

    def test_comments_anchors_merge_keys_and_documents(self):
        expected = self.export(self.write("t.json", WRITTEN_OUT))
        self.assertEqual(self.export(self.write("t.yaml", SHARED)), expected)

    def test_scalars_follow_the_core_schema(self):
        words = "no on y NaN 1_000 12:30 0b1 0o8 . + 1e 2025-01-01 a#b http://a/?b".split()
        meanings = {word: word for word in words} | {
            "~": None,
            "": None,
            "NULL": None,
            "True": True,
            "FALSE": False,
            "010": 10,
            "0o10": 8,
            "0x1F": 31,
            "-9223372036854775808": -(2**63),
            "+.5": 0.5,
            "1e3": 1000,
            "'1'": "1",
            "!!str true": "true",
            "! 1": "1",
            "!!int '7'": 7,
            "!!float 2": 2,
            "{200: a, '<<': b}": {"200": "a", "<<": "b"},
        }
        text = "State: 0\nExtra:\n All:\n" + "".join(f"  - {word}\n" for word in meanings)
        (task,) = self.export(self.write("t.yml", text))
        self.assertEqual(task["Extra"]["All"], list(meanings.values()))

    def test_every_way_of_saving_gives_the_clean_result(self):
        clean = self.export(self.write("clean.json", TASK))
        nameless = PLAIN.replace("Id: t1\n", "")
        indented = "".join(f"    {line}\n" for line in PLAIN.splitlines())
        for name, content in {
            "bom.yaml": "\ufeff" + PLAIN.replace("\n", "\r\n"),
            "cr.yaml": PLAIN.replace("\n", "\r"),
            "wide.yaml": PLAIN.encode("utf-16"),
            "UPPER.YML": f"%YAML 1.2\n---\n{PLAIN}...\n",
            "indented.yaml": "\n" + indented,
            "packed.yml.gz": gzip.compress(PLAIN.encode()),
            "commented.yaml": "# first\n" + json.dumps(TASK, indent="\t") + " # last",
            "misnamed.json": "# first\n\n" + PLAIN,
            "t1.yaml": f"---\n# nothing\n---\n{nameless}---\n",
            "t1.yml": "-\n" + indented.replace("    Id: t1\n", ""),
        }.items():
            self.assertEqual(self.export(self.write(f"in-{name}/{name}", content).parent), clean)

    def test_unicode_separators_are_ordinary_characters(self):
        # In UTF-16, the bytes of U+2028 also lie across two of the last three characters.
        short = "a\x85b \u2028 c\u2029\u2800\u0120\u2800"
        for word in short, "\x85\u2028\u2029a" * 30_000:
            text = f"""# {word}: [
State: 0
Extra:
  {short}: ['{word}', "{word}", {word}]
  Block: |
    {word}
"""
            for encoding in "utf-8", "utf-16-le", "utf-16-be":
                (task,) = self.export(self.write("t.yaml", f"\ufeff{text}".encode(encoding)))
                self.assertTrue(task["Extra"] == {short: [word] * 3, "Block": word + "\n"})
            path = self.write("t.yaml", text + "Sate: 0")
            self.assertIn(":7: $.Sate", self.mock("validate", path, code=1).stderr)

    def test_the_substitutes_for_separators_are_not_misread(self):
        text = 'State: 0\nDescription: "\u03a2\\uFDE8\\L"\n'
        (task,) = self.export(self.write("t.yaml", text))
        self.assertEqual(task["Description"], "\u03a2\ufde8\u2028")
        path = self.write("t.yaml", text + "Content: \u2028")
        self.assertIn("cannot be read together", self.mock("validate", path, code=1).stderr)

    def test_json_that_is_named_yaml_loads_as_before(self):
        lines = "".join(json.dumps({"Id": name, "State": 0}) + "\n" for name in ("𝄞", "b"))
        self.assertEqual(
            [task["Id"] for task in self.export(self.write("t.yaml", lines))], ["𝄞", "b"]
        )

    def test_stdin_a_post_and_the_database_take_it(self):
        expected = self.export(self.write("t.json", WRITTEN_OUT))
        self.assertEqual(
            json.loads(self.mock("export", "-", input=SHARED).stdout)["Tasks"], expected
        )
        self.mock("seed", "--db", "f.db", self.write("t.yaml", SHARED))
        self.assertEqual(self.export("--db", "f.db"), expected)
        server = self.serve()
        self.assertEqual(len(server.control("tasks", SHARED)["Ids"]), 4)
        flow = "{Id: flow, State: Deleted}"
        self.assert_refused(server.request("POST", "/_mock/tasks", flow), 400, "invalid JSON")
        for label in "application/yaml", "text/x-yaml; charset=utf-8":
            reply = server.request("PUT", "/_mock/tasks/flow", flow, {"Content-Type": label})
            self.assertEqual(reply.json["Ids"], ["flow"])
        flattened = server.request("POST", "/_mock/tasks", SHARED.replace("\n", ""), YAML)
        self.assert_refused(flattened, 400, "--data-binary")

    def test_another_tools_file_in_a_folder_is_left_out(self):
        self.write("f/t.json", TASK)
        self.write("f/off.yaml", "# - Id: later\n")
        self.write("f/empty.yaml", "")
        foreign = [
            "services:\n  wds: {image: wdsmock, ports: !reset []}",
            "version: 3\ntasks:\n  build: {cmds: [make]}",
            "on: push\njobs:\n  test:\n    steps: [{id: a}]",
            "- hosts: all\n  tasks: [{state: present}]",
            "interactions: [{body: !!binary AA==}]",
            "Resources: {A: !Ref B}\n---\n[state, id]",
            PLAIN,
        ]
        for number, text in enumerate(foreign):
            self.write("f/t.yaml" if text == PLAIN else f"f/{number}.yaml", text)
        done = self.mock("validate", "f")
        self.assertEqual(
            (done.stdout, done.stderr.count("left out")), ("1 valid fixture\n", len(foreign))
        )
        self.assertIn("$.version: unknown key", self.mock("validate", "f/1.yaml", code=1).stderr)
        for ours in (
            "Tasks: [{Sate: 0}]",
            "taks: [{id: a}]",
            "a: b\n---\nstate: 0",
            "a: [",
            "text",
            PLAIN,
        ):
            self.write("f/u.yaml", ours)
            self.assertIn("wdsmock: f/u.yaml:", self.mock("validate", "f", code=1).stderr)


class Faults(Case):
    def faults(self, text, name="t.yaml", **popen):
        return self.mock("validate", self.write(name, text).name, code=1, **popen).stderr

    def test_each_fault_has_the_message_and_line_that_it_has_in_json(self):
        for content, message in BAD + BAD_FOR_THE_LOADER:
            with self.subTest(message):
                text = json.dumps(content, indent=1)
                expected = self.faults(text, "t.json").replace("t.json", "t.yaml")
                self.assertEqual(self.faults(text + " # which makes it YAML"), expected)

    def test_a_fault_in_a_shared_piece_is_where_that_is_written(self):
        text = SHARED.replace("Http: 503", "Http: 5").replace("  State: Handled", "  State: Done")
        faults = self.faults(text.replace("Pass: true", "Pass: yes")).splitlines()[:-1]
        self.assertEqual([int(fault.split(":")[2]) for fault in faults], [5, 2, 2, 2, 2, 24, 24])
        self.assert_has(faults[0], '$.Tasks[1].State: unknown state "Done"', "own-key-last")

    def test_what_is_not_yaml_or_not_a_fixture(self):
        for text, *parts in [
            ("Id: a\n\tState: 0", ":2:1: ", "tab"),
            ("Id: a\n  State: 0", ":2:8: ", "indentation"),
            ("Id: a\nSteps: [Created,\n  Handled\nUrl: u", ":4:", "starts on line 2"),
            ("```yaml\nId: a\n```", ":1:1: ", "Markdown"),
            ("#\n" * 90_000 + "Id: a\nUrl:\xa0" + "u" * 40_000, ":90002:5: ", "no-break space"),
            ("Match: *.example.com/", ":1:", "quote text that starts with *"),
            ("State: 0\nExtra: &a {B: *a}", ":2:15: ", "*a does not refer to a complete anchor"),
            ("{Id: a, State: &s 0}\n---\n{Id: b, State: *s}", ":3:16: ", "in its document"),
            ("Id: a\nState: 0\nId: b", ":3:1: ", 'duplicate key "Id", first on line 1'),
            ("Id: a\n<<: base\nState: 0", ":2:1: ", "<< takes an alias"),
            ("State: 0\nContent: !include a.html", ":2:10: ", "!include"),
            ("State: !!int x", "!!int"),
            ("Steps: !!set []", "!!set"),
            ("Id: {{ name }}", ":1:6: ", "a key must be plain text"),
            ("State: 0\nSeconds: .inf", ":2:10: ", "not a finite number"),
            ("Id: 123456789012345678901", "in quotes"),
            ("Id: 7\nState: 0", ":1: $.Id: expected text"),
            ("base: &a {State: 0}\nTasks: []", ":1: $.base: unknown key", "start with x-"),
            ("State: 0\n---\nState: 0", ":1: $.Id: is required", ":3: $.Id: is required"),
            ("- State: 0\n---\n- {Id: b, State: 0}", ":1: $[0].Id: is required"),
            (("# é\n" * 9000).encode() + b"Id: \xe9 a", ":9001:", "not UTF-8"),
            ("Id: a\nUrl: \x07", ":2:6: ", "control characters"),
            (" \n", "is empty"),
        ]:
            with self.subTest(parts):
                self.assert_has(self.faults(text), *parts)

    def test_aliases_count_toward_the_limits(self):
        page = "x-page: &page " + "a" * 2**20 + "\nTasks:\n"
        steps = "- {Id: t%d, Steps: [%s]}\n"

        def tasks(count, size):
            script = "{State: 0, Content: *page}, " * size
            return page + "".join(steps % (n, script) for n in range(count))

        self.mock("validate", self.write("t.yaml", tasks(2, 15)))
        deep = "x-a: &a " + "[" * 100 + "]" * 100 + "\nTasks: [" + "[" * 50 + "*a" + "]" * 51
        server = self.serve()
        for text, code, cause in [
            (bomb(30), 413, "a task is over the limit of 16 MiB, with its aliases"),
            (tasks(1, 17), 413, "a task is over the limit of 16 MiB"),
            ("Content: " + "a" * 17 * 2**20, 413, "a task is over the limit of 16 MiB"),
            ("Steps: " + "[" * 100_000, 400, "deeper than the limit of 128"),
            (deep, 400, "deeper than the limit of 128"),
        ]:
            self.assertIn(cause, self.faults(text, **capped(64)))
            self.assert_refused(server.request("POST", "/_mock/tasks", text), code, cause)
        self.assertIn("over the limit of 512 MiB", self.faults(tasks(40, 15)))
        self.assert_refused(server.request("POST", "/_mock/tasks", tasks(5, 15)), 413, "64 MiB")
        self.assertEqual(server.poll("t0"), [404])
        wide = ", ".join(f"k{n}: 0" for n in range(1000))
        task = "- {<<: &a%d {Extra: {<<: *wide}}, Id: t%d, State: 0, Extra: {}}\n"
        many = f"x-wide: &wide {{{wide}}}\nTasks:\n" + "".join(task % (n, n) for n in range(4000))
        self.assertIn("limit of 4000000 values", self.faults(many))

    def test_a_long_list_is_read_one_task_at_a_time(self):
        task = "  - Id: t%d\n    State: Handled\n    Attempts: [" + "200, " * 40 + "]\n"
        path = self.write("t.yaml", "Tasks:\n" + "".join(task % n for n in range(30_000)))
        self.assertIn("30000 valid", self.mock("validate", path, **capped(32)).stdout)

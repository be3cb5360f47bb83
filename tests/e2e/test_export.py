"""Export is canonical: nothing is lost or changed on the way through the database or XML."""

import random

from harness import DATA, ROOT, STATES, Case, status_path

PIECES = ["a", "Z", " ", "\t", "\r", "\n", "<", "&", "]]>", '"', "'", "\\", "é", "\x85", "🕷", "%41"]


class Generator(random.Random):
    def text(self):
        return "".join(self.choices(PIECES, k=self.randrange(5)))

    def several(self, make):
        return [make() for _ in range(self.randrange(3))]

    def maybe(self, value):
        return self.choice([None, value, value])

    def seconds(self):
        return self.choice(
            [0, 7, round(self.random() * 9, 3), self.random() * 10.0 ** self.randint(-30, 30)]
        )

    def date(self):
        day = f"{self.randint(1, 9999):04}-{self.randint(1, 12):02}-{self.randint(1, 28):02}"
        return f"{day}T23:59:59.{self.randrange(10**6):06}{self.randint(1, 9)}Z"

    def header(self):
        return {"Name": "h" + self.text(), "Values": self.several(self.text)}

    def cookie(self):
        texts = {key: self.maybe(self.text()) for key in ("Value", "Domain", "Path")}
        flags = {key: self.random() < 0.5 for key in ("HttpOnly", "Secure")}
        return {"Name": "c" + self.text(), **texts, **flags, "Expires": self.maybe(self.date())}

    def attempt(self):
        return {
            "Method": "M" + self.text(),
            "Url": self.text() + "u",
            "IsSuccess": self.random() < 0.5,
            "HttpStatusCode": self.randint(-(2**31), 2**31 - 1),
            "ReasonPhrase": self.maybe(self.text()),
            "RequestHeaders": self.maybe(self.several(self.header)),
            "ResponseHeaders": self.maybe(self.several(self.header)),
            "RequestCookies": self.maybe(self.several(self.cookie)),
            "ResponseCookies": self.maybe(self.several(self.cookie)),
            "RequestDateUtc": self.date(),
            "DownloadTimeSec": self.seconds(),
            "ViaProxy": self.random() < 0.5,
            "WaitTimeSec": self.seconds(),
            "CrawlDelaySec": self.randrange(2**31),
        }

    def status(self):
        return {
            "State": self.choice(list(STATES.values())),
            "Result": self.maybe(self.attempt()),
            "IntermedResults": self.maybe(self.several(self.attempt)),
        }

    def step(self):
        http = {"Http": 503, "Headers": [{"Name": "A", "Values": ["b", "c"]}], "Body": self.text()}
        reply = self.choice([self.status(), http, {"Drop": "hang"}])
        return reply | self.choice([{}, {"Polls": 2}, {"Seconds": self.seconds()}, {"DelayMs": 5}])


class Export(Case):
    def assert_round_trip(self, path):
        first = self.mock("export", path).stdout
        (self.folder / "f.db").unlink(missing_ok=True)
        self.mock("seed", "--db", "f.db", self.write("exported.json", first))
        self.assertEqual(self.mock("export", "--db", "f.db").stdout, first, path)

    def test_built_ins_and_samples(self):
        samples = [
            *DATA.glob("wire/*.json"),
            *DATA.glob("wire/full*.xml"),
            *DATA.glob("wire/state-*.xml"),
        ]
        samples += [path for path in DATA.glob("smoothcrawler/*.json") if path.stem != "cases"]
        self.assertEqual(len(samples), 15)
        for path in [ROOT / "fixtures/builtin", ROOT / "fixtures/default-match.json", *samples]:
            self.assert_round_trip(path)

    def test_random_scripts(self):
        make = Generator(1)
        tasks = [
            {
                "Id": f"{n}{make.text()}.",
                "Url": "u",
                "Steps": [make.step(), *make.several(make.step)],
            }
            for n in range(200)
        ]
        self.assertEqual(self.export(self.write("random.json", tasks)), tasks)
        self.assert_round_trip("random.json")

    def test_random_statuses_through_xml(self):
        make = Generator(2)
        tasks = [{"Id": f"{n:03}", "Url": "u" + make.text(), **make.status()} for n in range(200)]
        server = self.serve("--fixtures", self.write("random.json", tasks))
        for task in tasks:
            reply = server.get(status_path(task["Id"]), {"Accept": "application/xml"})
            self.write(f"xml/{task['Id']}.xml", reply.body)
        self.assertEqual(self.export("xml"), tasks)
        self.assertEqual(
            self.mock("export", "xml").stdout, self.mock("export", "random.json").stdout
        )

    def test_a_database_is_exported_by_tenant_while_it_is_served(self):
        self.mock("seed", "--db", "f.db", self.write("base.json", {"State": 0}))
        self.serve("--db", self.folder / "f.db").seed({"Id": "own", "State": 0}, tenant="t")
        self.assertIn('tenant "t"', self.mock("export", "--db", "f.db").stderr)
        tasks = self.export("--db", "f.db", "--tenant", "t")
        self.assertEqual([task["Id"] for task in tasks], ["base", "own"])

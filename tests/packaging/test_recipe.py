"""Follows architecture.md's recipe for adding a field, in a copy of the source."""

import json
import os
import re
import shutil

from harness import CLEAN, DATA, ROOT, Case, status_path

# The struct, its table in contract/fields.c, and its table in the database.
RECORDS = [
    ("wds_status", "status_fields", "steps"),
    ("wds_download_info", "attempt_fields", "attempts"),
    ("wds_cookie", "cookie_fields", "cookies"),
]
TASK = {
    "Id": "t",
    "State": "Handled",
    "Rank": 7,
    "Result": {
        "Method": "GET",
        "Url": "http://a.test/",
        "Rank": 8,
        "ResponseCookies": [{"Name": "a", "Rank": 9}],
    },
}


def ranks(status):
    return [
        status["Rank"],
        status["Result"]["Rank"],
        status["Result"]["ResponseCookies"][0]["Rank"],
    ]


class Recipe(Case):
    def edit(self, name, pattern, replacement):
        path = self.folder / name
        text, count = re.subn(pattern, replacement, path.read_text(), count=1, flags=re.S)
        self.assertEqual(count, 1, f"{name}: {pattern}")
        path.write_text(text)

    def build_with_rank(self):
        for name in "util", "contract", "db", "server", "client", "fixtures", "tests":
            shutil.copytree(ROOT / name, self.folder / name)
        for name in "Makefile", "install.mk":
            shutil.copy(ROOT / name, self.folder)
        migration = "DELETE FROM packed_steps;"
        for struct, fields, table in RECORDS:
            self.edit("contract/wdscontract.h", rf"}} {struct};", r"int32_t rank;\g<0>")
            row = f'FIELD({struct}, "Rank", rank, FIELD_INT, 0, NULL),'
            self.edit("contract/fields.c", rf"({fields}\[\] = .*?)\n}};", rf"\1{row}}};")
            migration += f"ALTER TABLE {table} ADD rank INTEGER NOT NULL DEFAULT 0;"
        self.write("db/migrations/rank.sql", migration)
        embed = 'EMBED(rank, "db/migrations/rank.sql");'
        self.edit(
            "db/migrate.c", r"(static const char \*const scripts.*?)};", rf"{embed}\1, rank}};"
        )
        jobs = f"-j{os.cpu_count()}"
        self.call("make", jobs, "CFLAGS=-O0", "build/wdsmock", env=CLEAN, timeout=900)
        return self.folder / "build/wdsmock"

    def test_a_new_field_is_loaded_stored_served_and_exported(self):
        program = self.build_with_rank()
        fixture = self.write("t.json", TASK)
        db = shutil.copy(DATA / "formats/1.db", self.folder)
        self.call(program, "seed", "--db", db, fixture)
        for source in [fixture], ["--db", db]:
            exported = json.loads(self.call(program, "export", *source).stdout)["Tasks"]
            self.assertEqual(ranks(exported[-1]), [7, 8, 9])
        for flags in ["--fixtures", fixture], ["--db", db]:
            server = self.serve(*flags, program=program)
            server.seed({"Match": "*"} | {key: TASK[key] for key in ("State", "Rank", "Result")})
            for task in "t", *server.start("https://wdsmock.test/t", "http://a.test/"):
                self.assertEqual(ranks(server.status(task)), [7, 8, 9])
            xml = server.get(status_path("t"), {"Accept": "application/xml"}).text
            self.assertEqual(sorted(re.findall(r"<Rank>(\d)<", xml)), ["7", "8", "9"])
        older = server.status("redirect-chain", "kept")
        self.assertEqual((older["Rank"], len(older["IntermedResults"])), (0, 2))

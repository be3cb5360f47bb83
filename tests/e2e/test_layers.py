"""Dependencies point one way, and a global's name says where it is. Read from the object files."""

import graphlib
import re
import subprocess
import unittest
from collections import defaultdict

from harness import BUILD, ROOT

PURE = {"util", "contract", "server/rules"}
MODELS = PURE | {"server/smoothcrawler", "server/web"}
FRONT = PURE | {"server/conduct", "server/fixtures", "server/service"}
# What each folder may use besides itself. docs/internals/architecture.md has the picture.
MAY_USE = {
    "util": set(),
    "contract": {"util"},
    "db": {"util", "contract"},
    "client": {"util", "contract"},
    "server/rules": PURE,
    "server/smoothcrawler": PURE,
    "server/web": PURE,
    "server/fixtures": MODELS,
    "server/conduct": MODELS,
    "server/state": MODELS | {"db", "server/conduct", "server/fixtures"},
    "server/service": MODELS | {"db", "server/conduct", "server/fixtures", "server/state"},
    "server/http": FRONT,
    "server/library": FRONT | {"server/http"},
    "server/grading": FRONT | {"server/http", "server/library"},
    "server/cli": FRONT | {"server/http", "server/library", "server/grading"},
}
PUBLIC_PREFIXES = "wds_", "wdsmock_"


def folder_of(path):
    return next((folder for folder in MAY_USE if path.startswith(folder + "/")), None)


def files(suffix):
    tops = {folder.split("/")[0] for folder in MAY_USE}
    return sorted(
        str(path.relative_to(ROOT)) for top in tops for path in (ROOT / top).rglob(suffix)
    )


def symbols(*flags):
    """The names that nm lists for each source."""
    sources = {source.removesuffix(".c") + ".o": source for source in files("*.c")}
    listed = subprocess.check_output(["nm", "-AP", *flags, *sources], cwd=BUILD / "obj", text=True)
    names = {source: set() for source in sources.values()}
    for path, name in re.findall(r"^(\S+): (\S+)", listed, re.M):
        if name != "main" and not name.startswith("_"):
            names[sources[path]].add(name)
    return names


def included_by(path):
    names = re.findall(r'^#include "(.*)"', (ROOT / path).read_text(), re.M)
    return {name for name in names if "/" in name}


def find_ring(uses):
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as ring:
        return ring.args[1]
    return None


class Layers(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.defined = symbols("-g", "--defined-only")
        cls.undefined = symbols("-u")
        homes = defaultdict(set)
        for source, names in cls.defined.items():
            for name in names:
                homes[name].add(source)
        cls.calls = {
            source: {home for name in cls.undefined[source] for home in homes[name]}
            for source in cls.defined
        }
        cls.includes = {path: included_by(path) for path in files("*.[ch]")}

    def test_no_files_call_or_include_each_other_in_a_ring(self):
        self.assertIn("db/change.c", self.calls["server/service/changes.c"])
        self.assertIsNone(find_ring(self.calls))
        self.assertIsNone(find_ring(self.includes))

    def test_a_folder_uses_only_those_below_it(self):
        self.assertEqual([source for source in self.defined if not folder_of(source)], [])
        wrong = [
            f"{user} uses {used}"
            for uses in (self.calls, self.includes)
            for user in filter(folder_of, uses)
            for used in filter(folder_of, uses[user])
            if folder_of(used) not in MAY_USE[folder_of(user)] | {folder_of(user)}
        ]
        self.assertEqual(wrong, [])

    def test_nothing_changes_the_environment(self):
        """Other threads read it at any time, as within getaddrinfo."""
        changers = {"setenv", "unsetenv", "putenv", "clearenv"}
        self.assertEqual([s for s in self.defined if self.undefined[s] & changers], [])

    def reached_from(self, path):
        """The headers that it includes, directly or not."""
        direct = self.includes.get(path, set())
        return direct.union(*map(self.reached_from, direct))

    def test_the_service_lets_no_header_of_the_state_through(self):
        fronts = [
            path for path in self.includes if "server/service" in MAY_USE.get(folder_of(path), ())
        ]
        self.assertIn("server/http/handlers/operations.c", fronts)
        for path in fronts:
            inner = {h for h in self.reached_from(path) if folder_of(h) in ("db", "server/state")}
            self.assertEqual(inner, set(), path)

    def test_a_global_starts_with_a_word_of_its_files_or_its_headers_path(self):
        headers = {header: (ROOT / header).read_text() for header in files("*.h")}

        def says_where_it_is(name, source):
            paths = [source] + [
                header
                for header in self.reached_from(source)
                if re.search(rf"\b{name}\b", headers[header])
            ]
            words = {word.rstrip("s") for path in paths for word in re.split(r"[/_.]", path)}
            return name.split("_")[0].rstrip("s") in words

        vague = [
            f"{name} in {source}"
            for source, names in self.defined.items()
            for name in names
            if not name.startswith(PUBLIC_PREFIXES) and not says_where_it_is(name, source)
        ]
        self.assertEqual(vague, [])

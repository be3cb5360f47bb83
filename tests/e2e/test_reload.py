"""POST /_mock/reload and --watch read --fixtures and --site again."""

import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import Case, status_path, tasks_as_lines, wait_until

STEPS = ["Created", "InProgress", "Handled"]
KEPT, EDITED = {"Id": "kept", "Steps": STEPS}, {"Id": "edited", "Steps": STEPS}
NODE = "/smoothcrawler/node/%s/task"


def crawler(name, url):
    return {"Crawler": name, "Task": {"running_content": [{"task_id": 0, "url": url}]}}


class Reload(Case):
    def serve_file(self, fixtures, *flags):
        self.server = self.serve("--fixtures", self.write("f.json", fixtures), *flags)
        return self.server

    def reload(self, fixtures):
        self.write("f.json", fixtures)
        return list(self.server.control("reload", "").values())[:3]

    def test_only_what_has_changed_restarts(self):
        gone, over = {"Id": "gone", "Steps": STEPS}, {"Id": "created", "State": "Deleted"}
        server = self.serve_file([KEPT, EDITED, gone, over])
        server.seed(EDITED, tenant="own")
        for tenant in "a", "own":
            for task in "kept", "edited", "gone":
                server.poll(task, tenant)
        edit = EDITED | {"Steps": ["Created", "Deleted"]}
        self.assertEqual(self.reload([{"Id": "new", "State": 0}, edit, KEPT]), [1, 1, 2])
        self.assertEqual(server.control("tasks/edited", tenant="a")["Polls"], 0)
        self.assertEqual(
            [f["Task"] for f in server.control("report", tenant="a")["Findings"]], ["kept"]
        )
        tasks = "kept", "edited", "gone", "new", "created"
        self.assertEqual(
            [server.poll(task, "a")[0] for task in tasks],
            ["InProgress", "Created", 404, "Handled", "Created"],
        )
        self.assertEqual(server.poll("edited", "own"), ["InProgress"])

    def test_any_difference_counts(self):
        step = {"Http": 503, "Body": "abc"}
        task = {"Id": "t", "Steps": [step, {"Drop": "reset"}, {"State": 0, "Seconds": 1}]}
        self.serve_file(task)
        others = [{"Url": "u"}, {"Job": "j"}, {"Parent": "p"}, {"Description": "d"}]
        others += [
            {"Expect": e} for e in ({"MinPolls": 1}, {"MaxPolls": 1}, {"Allow": ["hot-loop"]})
        ]
        firsts = {"Http": 500}, {"Body": "abd"}, {"Polls": 2}, {"DelayMs": 1}, {"CutAfterBytes": 1}
        others += [{"Steps": [step | first, *task["Steps"][1:]]} for first in firsts]
        for old, new in ("reset", "close"), ('"Seconds": 1', '"Seconds": 2'), ('e": 0', 'e": 1'):
            others.append(json.loads(json.dumps(task).replace(old, new)))
        for other in others:
            self.assertEqual(self.reload(task | other), [0, 1, 0], other)
            self.assertEqual(self.reload(task), [0, 1, 0], other)
        self.assertEqual(self.reload(json.dumps(task, indent=3, sort_keys=True)), [0, 0, 0])
        for same_step in {"State": 0}, {"Steps": [{"State": 0}]}:
            self.assertEqual(self.reload({"Id": "t"} | same_step), [0, 1, 0])
        self.reload({"Route": "ready", "Steps": [step]})
        passing = {"Route": "ready", "Steps": [step | {"Pass": True}]}
        self.assertEqual(self.reload(passing), [0, 1, 0])

    def test_a_fault_anywhere_changes_nothing(self):
        page = self.write("site/a.test/index.html", "<h1>old</h1>")
        server = self.serve_file(KEPT, "--site", self.folder / "site")
        page.write_text("<h1>new</h1>")
        self.write("f.json", '[{"Id": "new", "State": 0},\n{"Id": "kept", "Stat": 0}]')
        self.assert_refused(server.request("POST", "/_mock/reload"), 400, "f.json:2: $[1].Stat")
        self.assertIn("f.json:2: $[1].Stat", server.log())
        self.assertEqual(server.poll("new") + server.poll("kept"), [404, "Created"])
        (before,) = server.start("https://a.test/", job="before")
        self.assertEqual(self.reload(KEPT), [0, 1, 0])
        (after,) = server.start("https://a.test/", job="after")
        self.assertEqual([server.scrape(t, "css: h1") for t in (before, after)], [["old"], ["new"]])

    def test_matches_routes_and_crawlers_follow(self):
        wide, narrow = {"Match": "*", "State": "Deleted"}, {"Match": "*/a", "State": "Created"}
        routes = [{"Route": name, "Steps": [{"Http": 503}, "Pass"]} for name in ("ready", "status")]
        crawlers = [crawler("same", "u"), crawler("other", "u")]
        server = self.serve_file([wide, narrow, *routes, *crawlers, crawler("gone", "u")])
        self.assertEqual([server.get("/ready").code, *server.poll("handled")], [503, 503])
        for name in "same", "other", "gone":
            server.get(NODE % name)
        routes[0]["Description"] = "edited"
        self.assertEqual(
            self.reload([narrow, wide, *routes, crawlers[0], crawler("other", "v")]), [0, 2, 1]
        )
        self.assertEqual([server.get("/ready").code, *server.poll("handled")], [503, "Handled"])
        self.assertEqual(server.poll(server.start("http://b.test/a")[0]), ["Deleted"])
        listed = {c["Name"]: c["Writes"] for c in server.control("crawlers")["Crawlers"]}
        self.assertEqual(listed, {"example-crawler": 0, "same": 1, "other": 0})

    def test_a_started_task_keeps_its_source_in_the_database(self):
        db = self.folder / "f.db"
        server = self.serve_file({"Match": "*", "State": "Deleted"}, "--db", db)
        tasks = server.start("http://a.test/", job="before")
        self.reload({"Match": "*", "State": "Created"})
        tasks += server.start("http://a.test/", job="after")
        server.stop()
        server = self.serve("--db", db)
        self.assertEqual([server.poll(task)[0] for task in tasks], ["Deleted", "Created"])

    def test_what_cannot_be_read_again_is_refused(self):
        with self.write("f.json", KEPT).open() as file:
            server = self.serve("--fixtures", "-", stdin=file)
        self.assert_refused(server.request("POST", "/_mock/reload"), 409, "stdin")
        self.assertEqual(server.poll("kept"), ["Created"])
        os.mkfifo(self.folder / "pipe")
        done = self.mock("serve", "--port", "0", "--watch", "--fixtures", "pipe", code=1)
        self.assertIn("pipe, which cannot be read again", done.stderr)

    def test_a_poll_sees_all_of_a_reload_or_none(self):
        count, states = 5000, ["Created", "InProgress", "Handled", "Deleted"]
        server = self.serve_file(tasks_as_lines(count, {"State": states[0]}))
        is_done = threading.Event()

        def poll():
            seen = []
            with server.connect() as connection:
                while not is_done.is_set():
                    connection.request("GET", status_path(f"t{len(seen) % 2 * (count - 1)}", "a"))
                    seen.append(states.index(json.load(connection.getresponse())["state"]))
            return seen

        def list_tasks():
            while not is_done.is_set():
                self.assertIn(
                    server.control("tasks?q=t&state=InProgress", tenant="b")["Total"],
                    (1, count + 1),
                )

        with ThreadPoolExecutor() as pool:
            polling, listing = pool.submit(poll), pool.submit(list_tasks)
            try:
                for state in states[1:]:
                    self.assertEqual(
                        self.reload(tasks_as_lines(count, {"State": state})), [0, count, 0]
                    )
            finally:
                is_done.set()
        listing.result()
        self.assertEqual(polling.result(), sorted(polling.result()))
        self.assertGreater(len(set(polling.result())), 1)


class Watch(Case):
    def watch(self, *flags):
        self.server = self.serve("--watch", *flags, cwd=self.folder)

    def wait_for(self, state, task="t"):
        wait_until(lambda: self.server.poll(task, "looking") == [state])

    def test_it_follows_every_way_of_saving(self):
        path = self.write("f/t.yaml", "State: Created")
        self.write("f/kept.json", KEPT)
        self.watch("--fixtures", "f")
        self.server.poll("kept")
        before = path.stat()
        path.write_text("State: Handled")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.wait_for("Handled")
        self.write("f/.t.yaml.tmp", "State: Deleted").replace(path)
        self.wait_for("Deleted")
        path.rename(self.folder / "f/t.yaml~")
        path.write_text("State: InProgress")
        self.wait_for("InProgress")
        self.write("f/new/folder/u.json", {"State": "Deleted"})
        self.wait_for("Deleted", "u")
        shutil.rmtree(self.folder / "f/new")
        self.wait_for(404, "u")
        self.assertEqual(self.server.poll("kept"), ["InProgress"])
        self.assertIn("wdsmock: reloaded: 0 added, 1 changed, 0 removed", self.server.log())

    def test_it_follows_a_config_maps_swap(self):
        self.write("map/..1/t.yaml", "State: Created")
        (self.folder / "map/..data").symlink_to("..1")
        (self.folder / "map/t.yaml").symlink_to("..data/t.yaml")
        for number, (path, state) in enumerate([("map", "Handled"), ("map/t.yaml", "Deleted")], 2):
            self.watch("--fixtures", path)
            self.write(f"map/..{number}/t.yaml", f"State: {state}")
            (self.folder / "map/..data_tmp").symlink_to(f"..{number}")
            (self.folder / "map/..data_tmp").replace(self.folder / "map/..data")
            shutil.rmtree(self.folder / f"map/..{number - 1}")
            self.wait_for(state)

    def test_it_notices_what_came_and_went_around_a_reload(self):
        self.write("f/kept.json", KEPT)
        self.watch("--fixtures", "f")
        path = self.write("f/t.yaml", "State: Created")
        self.server.control("reload", "")
        path.unlink()
        self.wait_for(404)

    def test_a_broken_edit_is_reported_once_and_the_old_set_stays(self):
        path = self.write("t.yaml", "State: Created")
        page = self.write("site/a.test/index.html", "old")
        self.watch("--fixtures", "t.yaml", "--site", "site")
        for text, message in (
            ("\nState: Done", "t.yaml:2: $.State"),
            ("", "is empty"),
            (None, "cannot be read"),
        ):
            path.unlink() if text is None else path.write_text(text)
            wait_until(lambda message=message: message in self.server.log())
            self.assertEqual(self.server.poll("t"), ["Created"])
        page.write_text("new")
        wait_until(lambda: self.server.log().count("cannot be read") > 1)
        path.write_text("State: Deleted")
        self.wait_for("Deleted")
        self.assertEqual(self.server.control("pages/https://a.test/")["Fixture"]["Content"], "new")
        self.assertEqual(self.server.log().count("the last good fixtures stay"), 4)

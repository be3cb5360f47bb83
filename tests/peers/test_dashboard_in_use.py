"""The dashboard while things go wrong around it, and under a user's hands."""

import gzip
import json
import os

import dashboard
from browser import ENTER, TAB, Chromium, Firefox
from harness import DATA, free_port, raw_request, read_reply, status_path, wait_until

FOCUSED = "document.activeElement.id || document.activeElement.innerText"


class Truth:
    def test_a_failure_for_want_of_the_server_clears_when_that_is_back(self):
        port = str(free_port())
        self.show("--port", port)
        self.page.find("#advance")
        self.server.stop()
        self.page.click("#advance")
        for notice in "#message", "#problem":
            self.page.wait_for(notice, "does not answer")
        self.serve("--port", port).poll("nope")
        self.page.wait_for("#findings", "unknown-task")
        self.assertNotIn("does not answer", self.page.text("body"))

    def test_a_frozen_server_is_noticed(self):
        self.show()
        self.page.wait_for("#tasks", "handled")
        with self.server.paused():
            self.page.wait_for("#problem", "may be busy or stopped. What you see is from")
            self.assertTrue(self.page.is_in_view("#problem"))
        wait_until(lambda: not self.page.text("#problem"))

    def test_a_busy_tenant_does_not_hold_up_the_view_of_another(self):
        self.show(path="/#tenant=busy")
        self.server.seed({"Id": "big", "State": 0, "Content": "<p>" * 30_000}, tenant="busy")
        self.page.wait_for("#tasks", "big")
        slow = "/t/busy/api/v1/tasks/big/scrape?selector=xpath://p[count(following::p)=1]"
        for _ in range(200):
            self.enter(self.server.socket(raw_request("GET", slow)))
        self.page.wait_for("#problem", "may be busy")
        self.server.poll("nope")
        self.page.choose("#tenant", "default")
        self.page.wait_for("#findings", "unknown-task")
        self.page.wait_for("#other-tenants", "cannot be counted")
        self.assertNotIn("not in use", self.page.text("#tenant"))
        self.server.stop(kill=True)

    def test_each_token_gets_a_verdict_once_it_is_sent(self):
        self.show("--admin-token", "sésame")
        self.page.wait_for("#token-form", "admin token")
        for verdict in "not accepted.", "not accepted (try 2)":
            self.page.press("wrong" + ENTER)
            self.page.wait_for("#message", verdict)
        self.page.press("sés")
        self.wait_for_a_read()
        self.assertNotIn("accepted", self.page.text("body"))
        self.page.press("ame" + ENTER)
        self.page.wait_for("#message", "token was accepted")
        self.page.wait_for("#tasks", "lifecycle")
        self.server.poll("nope", "private-name")
        self.page.wait_for("#tenant", "private-name")
        self.server.stop()
        self.serve("--port", str(self.server.port), "--admin-token", "other")
        self.page.wait_for("#token-form", "admin token")
        whole_page = self.page.evaluate("document.documentElement.outerHTML")
        self.assertNotRegex(whole_page, "accepted|private-name|lifecycle")

    def test_it_says_that_the_server_has_restarted(self):
        for flags in [], ["--db", self.folder / "f.db"]:
            self.show(*flags, path="/t/mine/")
            (lamps,) = self.server.start("https://shop.wdsmock.test/lamps/", tenant="mine")
            self.server.crawl(lamps, "css: .product a", tenant="mine")
            self.page.wait_for("#tree", "Handled 200")
            self.assertNotIn("restarted", self.page.text("body"))
            self.server.stop()
            self.server = self.serve("--port", str(self.server.port), *flags)
            self.page.wait_for("#findings", "The server restarted at")
        self.page.evaluate("sessionStorage.clear()")
        self.page.send("/refresh")
        self.page.wait_for("#findings", "The server restarted at")
        self.wait_for_texts("#outcomes button", ["3 From before the server restarted"])

    def test_the_requests_go_on_after_one_is_closed_and_after_a_reset(self):
        self.show()
        self.server.poll("handled")
        self.page.click("#requests button")
        self.page.wait_for("#requests-pager", "Paused")
        self.page.click("#requests button")
        self.server.poll("created")
        self.page.wait_for("#requests > tr:first-child", "created")
        self.page.click("#requests button")
        self.page.wait_for("#requests-pager", "Paused")
        self.server.control("reset", "")
        self.server.poll("deleted", times=2)
        self.wait_for_texts("#requests a", ["deleted"] * 2)

    def test_a_refusal_stays_beside_a_load_that_ends_later(self):
        self.show()
        self.page.wait_for("#tasks", "handled")
        with self.server.paused():
            self.drop({"large.json": '{"State": 0}'})
            self.page.wait_for("#message", "Loading large.json")
            self.drop({"bad.json": '{"Stat": 0}'})
            self.page.wait_for("#message", "Loading bad.json")
        self.page.wait_for("#message", "large.json: loaded")
        self.page.wait_for("#message", "bad.json: not loaded")
        self.drop({"next.json": "[]"})
        self.wait_for_texts("#message li", ["next.json: holds no fixture"])

    def test_requests_have_pages_and_a_finding_leads_to_its_own(self):
        self.show()
        self.server.poll("retry-after", times=2)
        for n in range(2, 73):
            self.server.start(f"https://a.test/poll-{n}")
        self.page.wait_for("#requests-total", "73")
        for button, first in ("Older", 52), ("Older", 32), ("Newer", 52), ("Newest", 72):
            self.page.click("#requests-pager button", button)
            self.page.wait_for("#requests > tr:first-child", f"poll-{first}")
        self.page.click("#findings li[title=ignored-retry-after] a", "Request")
        self.wait_for_texts("#requests a", ["retry-after"] * 2)
        self.assertIn("ignored-retry-after", self.page.text("#requests .chosen"))
        self.assertTrue(self.page.is_in_view("#requests .chosen"))

    def test_requests_that_the_journal_dropped_are_counted(self):
        self.server = self.serve()
        with self.server.socket() as connection:
            for path in status_path("nope"), *[status_path("handled")] * 1100:
                connection.sendall(raw_request("GET", path, "x" * 65536))
                read_reply(connection)
        dropped = self.server.control("requests?limit=1")["Dropped"]
        self.page.open(self.server.url + "/#task=nope")
        self.page.wait_for("#dropped", f"oldest {dropped} requests")
        self.assertEqual(self.page.texts("#findings a"), ["nope"])
        self.assertEqual(self.page.text("#requests"), "None is left.")

    def test_a_message_is_in_view_wherever_the_page_is_scrolled(self):
        self.page.resize(1200, 500)
        self.show()
        self.page.wait_for("#tasks", "handled")
        for place in 0, 400, 10000:
            self.page.evaluate("scrollTo(0, arguments[0])", place)
            self.drop({f"{place}.json": '{"Stat": 0}'})
            self.page.wait_for("#message", f"{place}.json: not loaded: line 1: $.Stat: unknown key")
            self.assertTrue(self.page.is_in_view("#message li"))

    def test_paging_starts_again_after_a_reset_or_in_another_tenant(self):
        self.show()
        self.server.seed({"Id": "zzz", "State": 0}, tenant="b")
        for leave in (
            self.reset_tenant,
            lambda: self.server.control("reset", {}),
            lambda: self.page.choose("#tenant", "b"),
        ):
            self.server.seed(*({"Id": f"z{n}", "State": 0} for n in range(30)))
            self.wait_for_refresh()
            self.page.click("#tasks-pager button", "Next")
            self.page.wait_for("#tasks", "z5")
            leave()
            self.page.wait_for("#tasks tr:first-child", "accepted")

    def test_nothing_of_one_tenant_shows_under_anothers_name(self):
        self.show(path="/#tenant=a")
        self.server.poll("only-in-a", "a")
        self.server.poll("handled", "b")
        self.page.choose("#tenant", "b")
        self.page.wait_for("#requests", "handled")
        self.reset_tenant()
        self.page.send("/back")
        self.page.wait_for("#findings", "only-in-a")
        self.assertEqual(self.page.text("#message"), "")
        self.server.stop()
        self.page.choose("#tenant", "default")
        self.page.wait_for("#problem", "does not answer")
        self.assertNotIn("only-in-a", self.page.text("body"))

    def test_a_late_answer_is_not_shown_in_another_tenant(self):
        self.show(path="/#tenant=a")
        self.page.wait_for("#tasks", "handled")
        with self.server.paused():
            self.drop({"late.json": '{"State": 0}'})
            self.page.wait_for("#message", "Loading late.json")
            self.page.choose("#tenant", "default")
        wait_until(lambda: self.server.get("/t/a/_mock/tasks/late").code == 200)
        self.wait_for_refresh()
        self.assertNotIn("late", self.page.text("#message"))
        self.page.send("/back")
        self.page.wait_for("#message", "late.json: loaded")

    def test_a_client_in_mid_script_is_not_accused(self):
        self.show()
        self.server.seed({"Id": "t", "Steps": [10, 11, 0], "Expect": {"MinPolls": 3}})
        self.server.start("https://example.org/")
        self.server.poll("t")
        self.page.wait_for("#findings", "to its end so far")
        self.page.wait_for("#tenant", "default (3 unfinished)")
        self.assertEqual(self.page.texts("#findings .bad, #findings .busy"), [])
        self.assertNotIn("gave-up", self.page.text("#findings"))
        self.page.wait_for("#findings", "None so far")

    def test_each_file_gets_its_own_verdict(self):
        self.show("--no-builtins")
        self.page.wait_for("#tasks", "No task")
        files = {
            "match.json": '{"Match": "*", "State": 0}',
            "bad.json": '{"Stat": 0}',
            "none.json": "[]",
            "my shop.har": (DATA / "login.har").read_text(),
        }
        self.drop(files)
        self.page.wait_for("#message", "my shop.har: loaded")
        bad, *rest = self.page.texts("#message li")
        self.assertIn("bad.json: not loaded", bad)
        self.assertEqual(rest[:2], ["match.json: loaded 1 Match", "none.json: holds no fixture"])
        self.open_task("my shop-1")
        self.assertIn(bad, self.page.texts("#message li"))
        huge = self.write("huge.json", "")
        os.truncate(huge, 65 * 2**20)
        self.page.type("#files", f"{huge}\n{DATA / 'wire/full.xml'}")
        self.page.wait_for("#message", "full.xml: loaded 1 task (full)")
        self.page.wait_for("#message", "huge.json: not loaded: it is over the limit of 64 MiB")


class Hands:
    def test_no_click_is_lost_while_a_client_polls(self):
        self.show("--no-builtins")
        self.server.seed({"Id": "b", "State": 11}, {"Id": "c", "State": 11})
        self.page.wait_for("#tasks", "c")
        link = self.page.find("#tasks a", "c")
        self.server.poll("c")
        self.wait_for_refresh()
        self.assertEqual(self.page.find("#tasks a", "c"), link)

        self.page.hold("#tasks a", "c")
        self.server.seed({"Id": "a", "State": 11})  # which would move the row
        self.wait_for_a_read()
        self.page.release()
        self.page.wait_for("#task-id", "c")

    def test_a_long_script_opens_at_its_arrow_with_the_time_left(self):
        self.show()
        steps = [11] * 20 + [{"State": 11, "Seconds": 100}] + [11] * 8 + [0]
        self.server.seed({"Id": "long", "Steps": steps})
        self.server.control("clock", {"Frozen": True})
        self.server.poll("long", times=20)
        self.open_task("long")
        self.page.wait_for("#steps [aria-current][value='20']", "its time starts then")
        self.assertTrue(self.page.is_in_view("#steps strong"))
        self.server.poll("long")
        self.page.click("#advance")
        self.page.wait_for("#steps [aria-current]", "70 s left")
        self.page.click("#steps button", "16 more steps")
        self.page.wait_for("#step", "Step 8")

    def test_copied_curl_has_a_place_for_the_credentials(self):
        self.show("--auth", "me:secret", path="/#task=deleted")
        self.page.click("#copy-curl")
        self.page.wait_for("#message", "USER:PASSWORD")
        command = self.page.clipboard().replace("USER:PASSWORD", "me:secret")
        self.assertEqual(json.loads(self.call("sh", "-c", command).stdout)["state"], "Deleted")

    def test_what_matters_comes_first(self):
        self.server = self.serve()
        for n in range(150):
            self.server.poll(f"nope-{n}")
        self.server.poll("retry-after", times=2)
        for width in 1360, 860, 390:
            self.page.resize(width, 800)
            self.page.open("about:blank")
            self.page.open(self.server.url)
            self.page.wait_for("#findings", "Show 149 more")
            self.assertTrue(self.page.is_in_view("#findings [title=ignored-retry-after] strong"))
            self.assertTrue(self.page.is_in_view("#requests-title"))
            overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
            self.assertEqual(self.page.evaluate(overflow), 0)
            self.page.press(TAB * 2)
            self.assertEqual(self.page.evaluate(FOCUSED), "nope-0")
            self.open_task("lifecycle")
            self.assertTrue(self.page.is_in_view("#steps strong"))
        self.page.click("#findings button", "149")
        self.page.wait_for("#findings", "nope-149")

    def test_the_keyboard_alone_opens_a_task(self):
        self.show()
        self.page.wait_for("#tasks", "lifecycle")
        self.page.press(TAB * 5 + ENTER + "lifecycle")
        self.wait_for_texts("#tasks a", ["lifecycle"])
        self.page.press(TAB * 2)
        self.server.poll("lifecycle")
        self.page.wait_for("#requests", "lifecycle")
        self.page.press(ENTER)  # the focus has survived the refresh
        wait_until(lambda: self.page.evaluate(FOCUSED) == "task-id")
        self.page.press(TAB * 6 + ENTER)
        self.page.wait_for("#step", "200 OK")

    def test_searching_ordering_and_names_that_are_dots(self):
        self.show("--no-builtins")
        self.server.seed(*({"Id": name, "Url": "u", "State": 12} for name in "10 2 1 . ..".split()))
        self.wait_for_texts("#tasks a", [".", "..", "1", "2", "10"])
        for dots in "..", ".":
            self.page.click(f"#tasks [data-key='{dots}'] a")
            self.wait_for_texts("#task-id", [dots])
            self.page.click("#copy-curl")
            self.page.wait_for("#message", "Copied")
            self.page.click("#message button")
            self.call("sh", "-c", self.page.clipboard())
            self.assertEqual(self.server.control(f"tasks/{dots}")["Polls"], 1)
        self.page.type("#search", " 10 ")
        self.wait_for_texts("#tasks a", ["10"])
        self.server.start("https://example.org/dots", job="..", tenant="..")
        self.page.choose("#tenant", "..")
        self.page.wait_for("#tree", "example.org/dots")


class InChromium(Truth, Hands, dashboard.DashboardCase):
    BROWSER = Chromium

    def test_a_dropped_folder(self):
        """Firefox's driver cannot drop one."""
        self.show()
        self.page.wait_for("#tasks", "handled")

        def drop():
            data = {"items": [], "files": [str(self.folder / "mine")], "dragOperationsMask": 1}
            for kind in "dragEnter", "dragOver", "drop":
                self.page.devtools("Input.dispatchDragEvent", type=kind, x=200, y=200, data=data)

        def validate(code):
            said = self.mock("validate", "mine", code=code).stderr
            return [line.removeprefix("wdsmock: ") for line in said.splitlines()]

        for name in "a.json", "a.json.gz", "deep/b.yaml", "notes.txt", ".git/c.json":
            self.write(f"mine/{name}", {"State": 0})
        self.write("mine/z.yaml.gz", gzip.compress(b"State: 0"))
        self.write("mine/compose.yaml", "services: {}")
        drop()
        skipped = "mine/notes.txt: skipped, as its extension is not that of a fixture file"
        warning = validate(0)[0]
        self.wait_for_texts("#message li", ["mine: loaded 3 tasks (a, b, z)", warning, skipped])
        for name in "a/trace.har", "b/trace.har":
            self.write(f"mine/{name}", (DATA / "login.har").read_text())
        drop()
        self.page.wait_for("#message", "used twice")
        shown = [line.removeprefix("mine: not loaded: ") for line in self.page.texts("#message li")]
        self.assertEqual(shown, validate(1)[:-1])
        self.assertEqual(self.server.poll("trace-1"), [404])


class InFirefox(Truth, Hands, dashboard.DashboardCase):
    BROWSER = Firefox

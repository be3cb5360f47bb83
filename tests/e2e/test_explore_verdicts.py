"""explore in both directions: right programs pass, and each kind of bug gets its verdict.

Each search here has few faults, to be quick. tests/peers/test_explore_programs.py tries them all.
"""

from exploring import ExploreCase, mirror_of_shop, only

SKIP = 'logging.info("skipped %s", task["url"])'
ROW = 'rows.writerow(scrape(product, "css: h1", "css: .price"))'
UNIQUE = "print(*set(sys.stdout.getvalue().split()), sep=chr(10), file=sys.__stdout__)"
IMPATIENT = ("= 2, 4", "= 2, 0.7")


def guarded(handler):
    return ROW, f"try: {ROW}\n            except Exception: {handler}"


class Verdicts(ExploreCase):
    def assert_gets(self, verdict, command, *faults, flags=()):
        fails = verdict.isupper()
        report = self.explore(command, *only(*faults), *flags, code=int(fails)).stdout
        verdicts = self.verdicts(report)
        self.assertIn(verdict, verdicts, report)
        self.assertEqual(
            {v for v in verdicts if v.isupper()}, {verdict} if fails else set(), report
        )
        self.assertNotIn("-", verdicts)
        return report

    def threads(self, *edits):
        return *self.program("threads.py", *edits), "{out}"

    def test_a_skipped_page_that_the_log_names_is_reported(self):
        # The log names each page once in every run, so only the words differ.
        self.assert_gets("reported", self.threads(), "500", "blank")

    def test_one_that_it_does_not_name_is_lost(self):
        for log in "pass", 'logging.info("read %s", task["url"])', SKIP.replace("%s", "%sx"):
            self.assert_gets("LOST", self.threads((SKIP, log)), "deleted")

    def test_a_task_id_or_a_path_names_a_page_too(self):
        for name in (
            '"/tasks/" + task["id"] + "/crawl"',
            'task["url"].replace("https://shop.wdsmock.test/p", "/p")',
        ):
            self.assert_gets("reported", self.threads((SKIP, f"print('no', {name})")), "deleted")

    def test_a_file_of_failures_and_a_log_file_are_not_data(self):
        for file, note in ("failed.txt", ""), ("a.log", "skipped"):
            write = f'print(task["url"], {note!r}, file=open(sys.argv[1] + "/{file}", "a"))'
            noisy = (
                "\nhome =",
                '\nPath(sys.argv[1], "a.log").write_text(f"{time.time()}\\n")\nhome =',
            )
            self.assert_gets("reported", self.threads((SKIP, write), noisy), "blank")

    def test_a_page_that_is_gone_may_be_left_out_in_silence(self):
        self.assert_gets("ok", self.threads(), "page-404", "robots")

    def test_an_outage_may_not(self):
        report = self.assert_gets("LOST", self.threads(("== 404", "!= 200")), "page-503")
        self.assertIn("answers 503", report)

    def test_leaving_other_pages_out_is_abandoning_them(self):
        for fault, handler in (
            ("page-404", "return"),
            ("blank", "return print(product, file=sys.stderr)"),
        ):
            report = self.assert_gets(
                "ABANDONED", self.program("crawler.py", guarded(handler)), fault
            )
            self.assertRegex(report, r"Left out: https://shop.wdsmock.test/\S+")

    def test_so_is_dropping_their_data_unless_their_list_is_reported(self):
        def all_or_nothing(named):
            loop = f'for product in need(crawl(page, "css: .product a"), page):\n            {ROW}'
            together = f"""products, found = need(crawl(page, "css: .product a"), page), {{}}
        for product in products:
            try: found[product] = scrape(product, "css: h1", "css: .price")
            except Exception: print("cannot read", {named}, file=sys.stderr)
        rows.writerows(found.values() if len(found) == len(products) else [])"""
            return self.program("crawler.py", (loop, together))

        report = self.assert_gets("ABANDONED", all_or_nothing("product"), "blank")
        self.assertIn("Left out: https://shop.wdsmock.test/products/desk-lamp\n", report)
        self.assert_gets("reported", all_or_nothing("product, page"), "blank")

    def test_a_page_that_is_gone_may_get_a_row_but_not_the_data_of_another(self):
        self.assert_gets(
            "ok", self.program("crawler.py", guarded("print(product, 'gone')")), "robots"
        )
        keep = "rows.writerow(scrape(", "rows.writerow(last := scrape("
        stale = self.program("crawler.py", guarded("print(product, *last)"), keep)
        self.assert_gets("WRONG", stale, "robots")

    def test_a_product_may_be_reported_in_place_of_a_page_below_it(self):
        def with_reviews(named):
            review = 'scrape(*crawl(product, "css: a"), "css: p")'
            row = f"""try: print(*scrape(product, "css: h1"), *{review})
            except Exception: print("skipping", {named}, file=sys.stderr)"""
            return self.program("crawler.py", (ROW, row))

        site = mirror_of_shop(self.folder / "site", 10)
        for page in (self.folder / "site").glob("*/p*.html"):
            page.write_text(f"<h1>Lamp {page.stem}</h1><a href={page.stem}-reviews>")
            page.with_name(f"{page.stem}-reviews.html").write_text("<p>Good")
        self.assert_gets("reported", with_reviews("product"), "deleted", flags=site)
        self.assert_gets("LOST", with_reviews("page"), "deleted", flags=site)

    def test_a_fault_goes_where_the_output_would_miss_something(self):
        swallow = "raise TimeoutError(", 'if "scrape" in path: return []\n    raise TimeoutError('
        only_one = (
            ROW,
            ROW.replace("writerow(", "writerows(r for r in [")[:-1] + '] if "Teapot" in r)',
        )
        self.assert_gets("LOST", self.program("crawler.py", swallow, only_one, IMPATIENT), "500")

        site = mirror_of_shop(self.folder / "site", 20)
        host = self.folder / "site/shop.wdsmock.test"
        for page in 1, 2, 3:
            (host / f"list-{page}.html").write_text("<li class=product><a href=p0>")
        edits = [
            (swallow[0], swallow[1].replace('"scrape" in path', '"product" in str(body)')),
            ('need(crawl(page, "css: .product a"), page)', 'crawl(page, "css: .product a")'),
            ("    main()", "    sys.stdout = io.StringIO(); main()\n    " + UNIQUE),
            ("import json", "import io, json"),
        ]
        self.assert_gets("LOST", self.program("crawler.py", *edits, IMPATIENT), "500", flags=site)

    def test_a_retry_that_adds_to_a_cut_reply(self):
        appends = self.program("pipeline.sh", ("-fsS", "-fsS --retry 1 --retry-all-errors"))
        report = self.explore((*appends, "{out}/rows"), *only("cut-late"), code=1).stdout
        self.assertRegex(report, "Gained: +Reading light\n +19.00")

    def test_a_report_does_not_excuse_an_answer_that_was_thrown_away(self):
        edits = (
            ("for _ in range(3)", "for n in range(3)"),
            ("== 200:\n                r", "== 200 and not n:\n                r"),
        )
        report = self.assert_gets("LOST", self.threads(*edits), "429")
        self.assertIn("even though its retry succeeded", report)
        self.assertRegex(report, r"Logged: .* skipped https://\S+\n  Similar")

    def test_a_202_taken_for_an_empty_page(self):
        bug = (
            "if reply.status == 200:",
            "if reply.status == 202:\n                    return []\n                else:",
        )
        report = self.explore(self.program("crawler.py", bug), *only("slow"), code=1).stdout
        self.assertEqual(self.verdicts(report), {"LOST", "FINDING"})
        self.assert_has(report, "lost 1 line", "-> 202", "gave-up-early", "Similar:  2 more runs")

    def test_stopping_at_a_202_does_not_pass(self):
        bug = "if reply.status == 200:", "if True:"
        self.assert_gets("FINDING", self.program("crawler.py", bug), "slow")

    def test_paging_that_ends_at_an_error(self):
        bug = (
            "raise TimeoutError(f",
            'if "next" in str(body):\n        return []\n    raise TimeoutError(f',
        )
        report = self.assert_gets("LOST", self.program("crawler.py", bug, IMPATIENT), "500")
        self.assertRegex(report, r"Lost: +Reading light,19.00\n")

    def test_rows_that_are_doubled_by_a_retry(self):
        edits = [
            ("except (OSError, http.client.HTTPException):", "except TimeoutError:"),
            ("    main()\n", "    try: main()\n    except Exception: main()\n"),
        ]
        report = self.assert_gets("WRONG", self.program("crawler.py", *edits), "cut")
        self.assertRegex(report, r"Doubled: +Brass lamp,49.00\n")

    def test_a_row_with_no_values_is_named_as_such(self):
        bug = 'need(result["values"], task)[0]', '"".join(result["values"])'
        report = self.assert_gets("WRONG", self.program("crawler.py", bug), "blank")
        self.assertRegex(report, r"Gained: +\(a row whose fields are all empty\)\n")

    def test_an_error_as_data_on_the_xml_routes(self):
        for api in "v1", "v3":
            self.assert_gets("stopped", (*self.program("vendor_style.py"), api), "503", "page-503")
            careless = self.program("vendor_style.py", (" or price.startswith(ERROR)", ""))
            report = self.assert_gets("WRONG", (*careless, api), "503", "page-503")
            self.assertRegex(report, r"Gained: .* REQUEST ERROR")
            self.assertEqual(len(self.repeats(report)), 1, report)
            self.assertIn(
                "3 more runs failed in a similar way",
                report,
            )

    def test_a_pipeline_that_hides_an_exit_code(self):
        self.assert_gets("stopped", (*self.program("pipeline.sh"), "{out}/rows"), "cut", "500")
        careless = self.program("pipeline.sh", (" pipefail", " nounset"))
        self.assert_gets("LOST", (*careless, "{out}/rows"), "cut")

    def test_no_timeout(self):
        endless = *self.program("pipeline.sh", ("--max-time 3", "")), "{out}/rows"
        report = self.assert_gets("HUNG", endless, "hang", flags=("--timeout", "5", "--jobs", "3"))
        self.assertEqual(len(self.repeats(report)), 1, report)
        self.assert_has(report, "still running after 5 s", "| timeout 5 ")

    def test_two_bugs_are_told_apart(self):
        paging = "raise TimeoutError(", 'if "next" in str(body): return []\n    raise TimeoutError('
        blank = 'need(result["values"], task)[0]', '"".join(result["values"])'
        program = self.program("crawler.py", paging, blank, IMPATIENT)
        report = self.explore(program, *only("500", "blank"), code=1).stdout
        self.assertEqual(len(self.repeats(report)), 2, report)

    def test_a_rule_can_be_allowed(self):
        hasty = self.program("crawler.py", ('"Retry-After"', '"Later"'))
        report = self.assert_gets("FINDING", hasty, "503")
        (repeat,) = self.repeats(report)
        self.assertIn("ignored-retry-after", self.call("sh", "-c", repeat, code=1).stdout)
        self.assert_gets("ok", hasty, "503", flags=("--allow", "ignored-retry-after"))

    def test_a_total_may_change_but_a_price_may_not(self):
        skip = guarded("print(product, file=sys.stderr)")
        total = ROW, ROW + "; seen.append(1)"
        end = "    main()\n", "    seen = []\n    main()\n    print(len(seen), 'products')\n"
        self.assert_gets("reported", self.program("crawler.py", skip, total, end), "blank")
        money = end[0], end[1].replace("len(seen)", "len(seen) * 1.0")
        self.assert_gets("WRONG", self.program("crawler.py", skip, total, money), "blank")

    def test_a_json_document_is_compared_value_by_value(self):
        def document(handler, layout):
            rows = 'rows = csv.writer(sys.stdout, lineterminator="\\n")', "pass"
            keep = "rows.writerow(", "found.append("
            whole = "{'rows': found, 'meta': {'skipped': failed, 'complete': not failed}}"
            dump = f"print(json.dumps({whole}, indent={layout}))"
            end = "    main()\n", f"    found, failed = [], []\n    main()\n    {dump}\n"
            return self.program("crawler.py", guarded(handler), rows, keep, end)

        self.assert_gets("reported", document("failed.append(product)", None), "blank")
        self.assert_gets("WRONG", document("found.append([product])", 2), "blank")

    def test_faults_that_are_never_reached_do_not_pass(self):
        count = "echo >>runs; test $(wc -l <runs) -gt 2 || bash $0 /dev/null >&2; echo row"
        command = "sh", "-c", count, self.program("pipeline.sh")[-1]
        done = self.explore(command, *only("429"), "--jobs", "1", code=1)
        self.assertEqual(self.verdicts(done.stdout), {"-"})
        self.assertIn("keep no cache", done.stderr)

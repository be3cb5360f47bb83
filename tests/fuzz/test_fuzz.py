"""Runs each libFuzzer target: a short, seeded pass, or for FUZZ_SECONDS."""

import contextlib
import os
import sqlite3

from harness import BUILD, DATA, ROOT, Case

SECONDS = os.environ.get("FUZZ_SECONDS")
# Hints from comparisons hold memory addresses, and reloads go by the clock: neither would repeat.
SEEDED = ["-seed=1", "-runs=20000", "-use_cmp=0", "-reload=0"]
TEXTS = [
    "2025-05-13T18:21:40.1234567+02:00",
    "/Date(1000+0100)/",
    "a=1; Expires=Tue, 01 Jan 2030 00:00:00 GMT; Max-Age=5; Domain=.b.c; Path=/d\nhttps://a.b.c/d/e",
    "wds://u:p%40@[::1]:2807/t/a?https=true&x=1",
    "Name: a; Values: b,,c;",
    "/t/a%20b/api/mssql/v3/tasks/a%2Fb/download-status/",
    "../g/./h?q#f\nhttp://a/b/c/d;p?q",
    "//u@[::1]:81/a/%2e%2E/b\nhttp://b%C3%BCcher.example/",
    "application/xml;q=0.5, */*\n*/x?l*",
]
SELECTORS = [
    "css: ul > li:nth-child(2n+1 of .a) ~ li:not([id^='x' i], :has(+ b)), *|a:lang(en)::before",
    "css: :is(#\\31 , :checked, :disabled):only-of-type /* c */ + :empty:link",
    "xpath: //li[position() < last()][@id = 'x' or . != 2]/following::text() | id('x')/../@*",
    "xpath: concat(substring(name(//m:*), 2, 1 div 3), translate(/, 'é', ''), -sum(//b) mod 2)",
    "css: *\n<table><svg><td><desc><![CDATA[a]]>b<select></table><x-a a a b><form></form></x-a >",
    "xpath: //node()\n<?xml version='1.0'?><!DOCTYPE a SYSTEM 'b'><a xmlns:m='c'><m:b/>&d;</a>",
]
PAGE_WORDS = """&# &#x &amp; &notit; &#0; &#1; &#x80; &#xD800; &#x10FFFF; &#2147483648; &#xFFFFFFFF;
&#xD83DDE00; <!-- --> <![CDATA[ ]]> <!DOCTYPE <svg> </svg> <math> <mi> <table> <td> <select>
<template> <form> </form> <script> </script> <title> <textarea> <x-a> <x-b/> </x-a> <b> </b> <p>"""
YAML = [
    "x-a: &a {State: 0, Extra: {B: [~, 0x1f, -.5e1, !!str 1]}}\nJobs: []\nTasks:\n- <<: [*a]",
    "%YAML 1.2\n---\nPage: //a/ # b\nContent: |\n  c\n...\n---\n- {Id: 'd', Steps: [&e 0, *e]}",
    "x-a: &a [{Route: ready, Pass: true}]\nTasks: *a\nDescription: b",
]


def contents(*patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(ROOT.glob(pattern))]


class Fuzz(Case):
    def fuzz(self, target, seeds, longest=8192, words=()):
        for number, seed in enumerate(seeds):
            self.write(f"corpus/{number}", seed)
        length = [f"-max_total_time={SECONDS}"] if SECONDS else SEEDED
        limits = [f"-max_len={longest}", "-timeout=20", f"-artifact_prefix={BUILD}/fuzz/"]
        if words:
            limits.append("-dict=" + str(self.write("words", "".join(f'"{w}"\n' for w in words))))
        done = self.call(
            BUILD / "fuzz/tests/fuzz" / target, *length, *limits, "corpus", timeout=None
        )
        self.assertRegex(done.stderr, r"Done \d+ runs")
        print(self.id(), done.stderr.splitlines()[-1])

    def test_fixtures(self):
        forms = "fixtures/**/[!f]*.json", "tests/data/wire/*.*", "tests/data/smoothcrawler/t*"
        self.fuzz("fixtures", contents(*forms, "tests/data/formats/4.json"))

    def test_yaml(self):
        self.fuzz("fixtures", YAML, 1000)

    def test_har(self):
        self.fuzz("fixtures", contents("tests/data/*.har"))

    def test_replies(self):
        self.fuzz("replies", contents("tests/data/wire/*.*"))

    def test_texts(self):
        bodies = [
            '{"Name": "Cookie", "Values": ["a=b"], "Host": "u:p@h", "U": "a://u:p@h?token=1"}',
            "<a b='c'><Password><![CDATA[d]]></Password><Values><string>e</string></Values></a>",
        ]
        self.fuzz("texts", [*TEXTS, *bodies], 300)

    def test_robots(self):
        rules = (
            "User-agent: *\nUser-agent: a/1\nAllow: /a*b$ #\r\nDisallow: /%2A?%e3\nCrawl-delay: 1"
        )
        self.fuzz("robots", [f"/a/b?%2F\na/1 (b)\n{rules}"], 600)

    def test_job_configs(self):
        starts = contents("tests/data/crawl/requests/*start*")
        in_json = '{"StartUrls": ["http://a/"], "Proxy": {"UseProxy": true, "Proxies": [{}]}}'
        secrets = r'{"Cookie": "a=\"b\"", "Token": 1, "Host": "u:\\@h", "U": "a://u:p@h?token=\n"}'
        bodies = [start.split(b"\r\n\r\n")[1] for start in starts]
        self.fuzz("job_configs", [*bodies, in_json, secrets])

    def test_selectors(self):
        self.fuzz("selectors", SELECTORS, 400)

    def test_pages(self):
        pages = [
            "<h1 a='&#65;'>&#1;&#2147483648;x</h1>",
            "<form><x-a><x-b/>1</x-a></form><svg></svg >",
        ]
        self.fuzz("selectors", [f"css: *\n{page}" for page in pages], 600, PAGE_WORDS.split())

    def test_packed(self):
        with contextlib.closing(
            sqlite3.connect(f"file:{DATA}/formats/4.db?immutable=1", uri=True)
        ) as db:
            self.fuzz("packed", [row[0] for row in db.execute("SELECT attempts FROM packed_steps")])

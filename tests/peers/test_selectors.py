"""Scraping gives what Chromium's querySelectorAll and document.evaluate give."""

import random
from pathlib import Path

from browser import Chromium
from harness import Case

MANUAL = Path("/usr/share/doc/sqlite3")
REAL_PAGES = ["index", "about", "datatype3", "c3ref/open", "download", "limits", "docs"]

# DOMParser runs no scripts and loads nothing, as a crawler does.
OPEN = "void (window.page = new DOMParser().parseFromString(arguments[0], arguments[1]))"
WORDS = """[...page.querySelectorAll('*')].map(e => ({
    name: e.localName,
    text: e.textContent.trim().slice(0, 6),
    attributes: [...e.attributes].map(a => [a.name, a.value]),
}))"""
SELECT = r"""arguments[0].map(([selector, attribute]) => {
    const trim = text => text.replace(/^[ \t\r\n]+|[ \t\r\n]+$/g, '');
    const valueOf = node => {
        if (node.nodeType === Node.ATTRIBUTE_NODE) return node.value;
        if (node.nodeType === Node.DOCUMENT_TYPE_NODE) return null;
        if (node === page) return attribute ? null : valueOf(page.documentElement);
        if (attribute && node.nodeType === Node.ELEMENT_NODE) return node.getAttribute(attribute);
        return trim(node.textContent);
    };
    const xpath = text => {
        const run = type => page.evaluate(text, page, page.documentElement, type);
        const any = run(XPathResult.ANY_TYPE);
        if (any.resultType === XPathResult.NUMBER_TYPE) return [String(any.numberValue)];
        if (any.resultType === XPathResult.STRING_TYPE) return [any.stringValue];
        if (any.resultType === XPathResult.BOOLEAN_TYPE) return [String(any.booleanValue)];
        const nodes = run(XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
        return Array.from({length: nodes.snapshotLength}, (_, i) => valueOf(nodes.snapshotItem(i)));
    };
    const css = text => [...page.querySelectorAll(text)].map(valueOf);
    const values = selector.startsWith('css:') ? css(selector.slice(4)) : xpath(selector.slice(6));
    return values.filter(value => value !== null);
})"""

MISNESTED = """<title>a &amp; <b></title><BODY Class="Main wide" lang=en-GB>
<p id=First>one<b>two<i>three</b>four</i><p class="a b">five<!-- note -->six &copy &notit; &#x41;
<table border=1>lost<tr><td>1<td align=LEFT>2<tr><th>3</table></p>
<ul><li>a<li class=A>b<ul><li>c<li></ul><li lang=de>größe<li><a href=" x y ">d<a HREF='#e'>e</ul>
<dl><dt>t<dd>d<dt>u</dl><h1>open<h2>closed</h1><a name=n><div>moved</a>on</div><br/><img alt="">
<pre>\n\r\nkept </pre><font color=red><p>x<p>y</font>z</body></html><span data-N=7>after"""
UNUSUAL = """<!DOCTYPE html><html lang=fr><head><base href=/b><noscript><link rel=X></noscript>
<style>p > a {}</style><script>if (a<b) c("</p><![CDATA[ ]]>")</script></head><!-- between -->
<template id=t><p class=a>hidden</p></template><noscript><p class=A>no script</p></noscript>
<My-Card Data-Id=1 title="a]]>b"><my-line>one</my-line><x:y>two</x:y></My-Card><p></p><p> </p>
<svg viewbox="0 0 1 1" xml:lang=en><a xlink:href=#u><text>s<![CDATA[<t>]]></text></a>
<lineargradient id=g /><foreignObject><p id="1 2" class="é a:b">html</p></foreignObject></svg>
<math><mi>x</mi><mo>=</mo></math><textarea>\n<p></textarea><p><!-- only --></p><a>none</a>"""
FORMS = """<!DOCTYPE html><form id=f><input id=1 type=CheckBox checked><input id=2 checked>
<input id=3 type=radio name=r checked><input id=4 type=radio name=r checked disabled>
<fieldset id=5 disabled><legend><input id=6></legend><legend><input id=7></legend>
<fieldset id=8><button id=9>b</button></fieldset></fieldset>
<select id=a><option disabled>1<option>2<option>3</select>
<select id=b><optgroup disabled label=g><option selected>4</optgroup><option selected>5</select>
<select id=c multiple><option selected>6<option selected>7<option>8</select>
<select id=d size=3><option>9</select><textarea id=e disabled></textarea></form>
<input id=g type=radio name=r checked><a id=h href disabled>a</a><map><area id=i href=x></map>"""
OLD = """<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN">
<p class=A>in<table><td>p</table><form>last text</form>after
<x-card><x-icon/>1</X-Card>2<x-list>3</x-stray>4<b>5</x-list>6</b>
<x-a><x-b></x-b>1 < 2</x-a>3<svg><g></g\n>4</svg >5<a>6</a\n>7
<input checked checked ID=twice><script>document.write("<x-y></x-y></form>")</script>
<p title="a>&#xFFFFFFFF;" b=c</x-y>>&#xD83DDE00;&#2147483648;<svg><desc><![CDATA[a]]>b</desc>"""
FEED = """<?xml version="1.0"?><?style a="b"?><feed xmlns="urn:f" xmlns:m="urn:m" xml:lang="en-US">
<entry id="1" Type="A"><Title>one &amp; two</Title><m:image m:size="3" size="4"/></entry><!-- c -->
<entry id="2" class="x Y"><title>2.5</title><plain xmlns=""><title type="B">7</title></plain>
</entry></feed>"""

CHOSEN_CSS = r"""
* | :root | :empty | :link | :checked | :disabled | :enabled | :lang(en) | :lang(de) | :lang(FR)
.a | .A | #first | #First | .\e9 | .é | .a\:b | #\31 \ 2 | x\:y | MY-CARD | [DATA-ID] | [data-n='7']
[type=checkbox] | [align=left] | [rel=x] | [class=a i] | [class~=''] | [href^=''] | [lang|=en]
svg a | svg [href] | [*|href] | linearGradient | lineargradient | [viewBox] | [viewbox] | *|mi
template p | template:empty | noscript > * | a:hover, p::before, b:after | li:nth-child( -n + 2 )
:nth-last-child(2 of li, p) | p/**/>/**/b | :is(ul, dl) > :not(:first-child, .A) | :has(+ p, > i)
"""
CHOSEN_XPATH = """
//P | //p/@CLASS | //svg | //svg//* | //*[name()='svg']/@viewBox | //*[name()='svg']/@viewbox
//*[local-name()='a']/@* | //*[name()='x:y'] | name(//body/*) | //comment() | //text() | //@*
//template/node() | count(//p/text()) | namespace-uri((//*)[last()]) | id('First t g') | /
//*[lang('en')] | //*[@id][last()] | //@id/.. | //@id/ancestor::*[2] | //li[. = 'b' or not(node())]
substring('12345', 1.5, 2.6) | substring('12345', 0 div 0) | substring('12345', -42, 1 div 0)
translate('größe', 'öße', 'os') | normalize-space(' a  b ') | round(-2.5) | 5 mod -2 | - - 1 div 3
'2' < '10' | 1 = true() | //td = 2 | //td != //th | //td < //th | sum(//td) | number(' -.5 ')
//nothing = false() | concat(1, true(), 'a', 0.5) | substring-after('a=b=c', '=') | 2*3-1 | 1>2>-1
"""
CHOSEN_FOR_XML = """
//m:image/@m:size | //m:* | //title | //entry | //*[local-name()='entry']/@* | /*/@* | //@xml:lang
//processing-instruction('style') | name(//m:image) | sum(//*[local-name()='title'])
"""


def chosen(language, table):
    rows = table.strip().splitlines()
    return [f"{language}: {selector}" for row in rows for selector in row.split(" | ")]


class Inventor(random.Random):
    """Makes selectors from the names and values of a page, so that many of them match."""

    def __init__(self, seed, elements):
        super().__init__(seed)
        self.elements = [e for e in elements if e["name"].isalnum()]

    def attribute(self, element):
        usable = [(n, v) for n, v in element["attributes"] if n.isalpha() and self.is_plain(v)]
        return self.choice(usable or [("id", "none")])

    @staticmethod
    def is_plain(text):
        return text.isprintable() and not set(text) & set("'\\")

    def css_test(self, element, depth):
        name, value = self.attribute(element)
        place = self.choice(["1", "2", "odd", "even", "3n+1", "-n+3", "n+2", "2n-1"])
        tests = [
            f"[{name}]",
            f"[{name}{self.choice(['=', '~=', '|='])}'{value}']",
            f"[{name}{self.choice(['^=', '*='])}'{value[:3]}']",
            f"[{name}$='{value[-3:].upper()}'{self.choice(['', ' i'])}]",
            f":nth-{self.choice(['child', 'last-child', 'of-type', 'last-of-type'])}({place})",
            f":{self.choice(['first', 'last', 'only'])}-{self.choice(['child', 'of-type'])}",
        ]
        if name in ("class", "id") and value.isalpha():
            tests += [("." if name == "class" else "#") + value] * 4
        if depth < 2:
            tests += [f":{word}({self.css_list(depth + 1)})" for word in ("not", "is", "where")]
        if depth == 0:
            tests += [f":has({start}{self.css(2)})" for start in ("", "> ", "+ ", "~ ")]
        return self.choice(tests)

    def css(self, depth):
        text = ""
        for _ in range(self.choice([1, 1, 2, 2, 3])):
            element = self.choice(self.elements)
            text += self.choice([" ", " ", " > ", " + ", " ~ "]) if text else ""
            text += self.choice([element["name"], element["name"].upper(), "*", "*"])
            text += self.css_test(element, depth) if self.random() < 0.6 else ""
        return text

    def css_list(self, depth=0):
        return ", ".join(self.css(depth) for _ in range(self.choice([1, 1, 2])))

    def predicate(self, element, depth):
        name, value = self.attribute(element)
        text = element["text"] if self.is_plain(element["text"]) else "e"
        predicates = [
            *("1", "2", "last()", "last() - 1", "position() mod 2 = 0", "position() < 3"),
            *("position() > last() - 2", "position() > 1 and position() <= 3", "count(../*) = 2"),
            *("text()", "not(*)", "count(*) > 1", "string-length(normalize-space()) < 9", ". > 1"),
            *(f"@{name}", f"@{name} = '{value}'", f"@* != '{value}'", f"contains(., '{text}')"),
            f"starts-with(normalize-space(.), '{text}') or local-name() = '{element['name']}'",
            f"@{name} = //{element['name']}/@{name}",
            f"substring(@{name}, 2, 2) = '{value[1:3]}'",
        ]
        if depth == 0:
            predicates += [self.step(1), f"not({self.step(1)})", f"count({self.step(1)}) = 1"] * 2
        return f"[{self.choice(predicates)}]"

    def step(self, depth, axis=None):
        element = self.choice(self.elements)
        if axis is None:
            axes = """ancestor ancestor-or-self child descendant descendant-or-self following
                following-sibling parent preceding preceding-sibling self"""
            axis = self.choice(axes.split()) + "::"
        test = self.choice([element["name"], element["name"], "*", "*", "text()"])
        count = self.choice([0, 1, 1, 1, 2]) if depth == 0 else self.choice([0, 1])
        return axis + test + "".join(self.predicate(element, depth) for _ in range(count))

    def path(self):
        # Not @*, since XPath leaves the order of an element's attributes open.
        name, _ = self.attribute(self.choice(self.elements))
        ends = ["", "/..", f"/@{name}", "//" + self.step(0, ""), *["/" + self.step(0)] * 2]
        return "//" + self.step(0, "") + self.choice(ends)

    def xpath(self):
        forms = ["{}", "{}", "{}", "{} | {}", "({})[2]", "({} | {})[last()]", "count({})"]
        return self.choice(forms).format(self.path(), self.path())


class Selectors(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = Chromium()
        cls.addClassCleanup(cls.browser.close)
        cls.browser.open("about:blank")

    def setUp(self):
        super().setUp()
        self.server = self.serve()

    def show(self, page, media_type="text/html"):
        self.browser.evaluate(OPEN, page, media_type)
        self.server.seed({"Id": "p", "State": "Handled", "Content": page})

    def scrape(self, queries):
        items = [
            {"Name": str(number), "Selector": selector, "AttributeName": attribute}
            for number, (selector, attribute) in enumerate(queries)
        ]
        reply = self.server.request("POST", "/api/v3/tasks/p/scrape", items)
        self.assertEqual(reply.code, 200, reply.text)
        return [item["values"] for item in reply.json]

    def compare(self, queries):
        """Gives the share of the queries that found something."""
        found = 0
        for start in range(0, len(queries), 20):
            batch = queries[start : start + 20]
            expected = self.browser.evaluate(SELECT, batch)
            for query, ours, theirs in zip(batch, self.scrape(batch), expected, strict=True):
                with self.subTest(query=query):
                    self.assertTrue(ours == theirs, f"{ours!r:.300} is not {theirs!r:.300}")
                found += theirs not in ([], ["0"])
        return found / len(queries)

    def compare_invented(self, seed, count):
        inventor = Inventor(seed, self.browser.evaluate(WORDS))
        for language, invent in ("css", inventor.css_list), ("xpath", inventor.xpath):
            attributes = inventor.choices([None, None, None, None, "href", "CLASS"], k=count)
            queries = [(f"{language}: {invent()}", attribute) for attribute in attributes]
            self.assertGreater(self.compare(queries), 0.2, (seed, language))

    def compare_chosen(self, *more):
        selectors = [*chosen("css", CHOSEN_CSS), *chosen("xpath", CHOSEN_XPATH), *more]
        self.compare([(selector, name) for selector in selectors for name in (None, "id")])

    def test_real_pages(self):
        for name in REAL_PAGES:
            self.show((MANUAL / f"{name}.html").read_text())
            self.compare([("xpath: /*//node()", None), ("xpath: //@*", None)])
            self.compare_invented(name, 60)

    def test_badly_formed_and_unusual_pages(self):
        for seed, page in enumerate([MISNESTED, UNUSUAL, FORMS, OLD]):
            self.show(page)
            self.compare_chosen()
            self.compare_invented(seed, 150)

    def test_xml(self):
        self.show(FEED, "application/xml")
        self.compare_chosen(*chosen("xpath", CHOSEN_FOR_XML), "css: [type=b]", "css: image[size]")
        self.compare_invented("xml", 150)

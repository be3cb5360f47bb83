"""Under every label, a page has the text that Chromium's TextDecoder gives."""

import base64
import re
import unicodedata

from browser import Chromium
from harness import ROOT, Case

TABLE = (ROOT / "server/web/encoding.c").read_text().split("encodings[] = {")[1].split("\n};")[0]
LABELS = [
    "".join(re.findall('"(.*?)"', row)).split()
    for row in re.findall(r'\{"[^"]+",((?:\s*"[^"]*")+)', TABLE)
]
# What is no character in the encoding gives null.
DECODE = """arguments[1].map(bytes => {
    try {
        const text = new TextDecoder(arguments[0], {fatal: true}).decode(Uint8Array.from(bytes));
        return text.isWellFormed() ? text : null;
    } catch { return null; }
})"""


def sequences(name):
    pairs = [bytes([lead, trail]) for lead in range(0x81, 0xFF) for trail in range(0x40, 0xFF)]
    singles = [bytes([byte]) for byte in range(0x20, 0x100)]
    if name.startswith("utf"):
        return [text.encode(name) for text in ("a", "é", "商", "😀")]
    if name == "iso-2022-jp":
        codes = [bytes([row, cell]) for row in range(0x21, 0x7F) for cell in range(0x21, 0x7F)]
        return [b"\x1b$B" + code + b"\x1b(B" for code in codes] + [b"\x1b(I1\x1b(B"]
    if name == "euc-jp":
        return singles + pairs + [b"\x8f" + pair for pair in pairs if min(pair) > 0xA0]
    if name in ("gbk", "gb18030"):
        return [*singles, *pairs, b"\x81\x30\x89\x38", b"\x94\x39\xfc\x36"]
    if name in ("big5", "shift_jis", "euc-kr"):
        return singles + pairs
    return singles + [b"a" + byte for byte in singles] + [b"\xe1" + byte for byte in singles]


def is_ordinary(text):
    """No private use, control, or picture of a control."""
    return not any(unicodedata.category(c) in ("Co", "Cc") or "␀" <= c <= "␡" for c in text)


class Encodings(Case):
    def test_every_label_gives_the_text_of_chromium(self):
        browser = Chromium()
        self.addCleanup(browser.close)
        entries, expected = [], {}
        for labels in LABELS:
            for label in labels:
                name = browser.evaluate("new TextDecoder(arguments[0]).encoding", label)
                tried = sequences(name)[:: 1 if label == labels[0] else 7]
                texts = browser.evaluate(DECODE, label, [list(each) for each in tried])
                pairs = [(b, t) for b, t in zip(tried, texts, strict=True) if t and is_ordinary(t)]
                start, newline = (
                    ("<".encode(name), "\n".encode(name)) if "16" in name[:6] else (b"<", b"\n")
                )
                body = newline.join([start, *(each for each, _ in pairs)])
                content = {"text": base64.b64encode(body).decode(), "encoding": "base64"}
                content["mimeType"] = f"text/plain; charset={label}"
                url = f"http://h/{len(entries)}"
                entries.append(
                    {"request": {"url": url}, "response": {"status": 200, "content": content}}
                )
                expected[label] = url, pairs
        server = self.serve("--site", self.write("labels.har", {"log": {"entries": entries}}))
        self.assertGreater(len(expected), 200)
        for label, (url, pairs) in expected.items():
            (page,) = server.scrape(*server.start(url), "*")
            lines = zip(pairs, page.split("\n")[1:], strict=True)
            with self.subTest(label):
                self.assertEqual([(b.hex(), t, ours) for (b, t), ours in lines if t != ours], [])

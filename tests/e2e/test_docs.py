"""The manual's examples, links and layout. The tutorial needs pytest, so test_drop_ins runs it."""

import re

from harness import ROOT, Case
from manual import PAGES, TUTORIAL, ManualCase


class Examples(ManualCase):
    """It has a test for each page that has something to run."""


for each in PAGES:
    if each != TUTORIAL and re.search(r"^```(console|json)", each.read_text(), re.M):
        name = re.sub(r"\W", "_", f"test_{each.relative_to(ROOT)}")
        setattr(Examples, name, lambda self, page=each: self.run_page(page))


class Layout(Case):
    def test_each_page_begins_with_an_example_and_the_readme_leads_to_it(self):
        for page in PAGES[2:]:
            self.assertRegex("\n".join(page.read_text().splitlines()[:10]), r"```|!\[", page.name)
            self.assertIn(f"]({page.relative_to(ROOT)})", PAGES[0].read_text())

    def test_each_table_has_its_heading(self):
        for page in PAGES:
            self.assertEqual(re.findall(r"\n\n(\|.*)\n(?!\|---)", page.read_text()), [], page.name)

    def test_the_image_is_published_on_loopback_only(self):
        files = [*PAGES, *(ROOT / "docs/examples").rglob("*.y*ml")]
        published = [
            found for file in files for found in re.findall(r"[\d.:]*2807:2807", file.read_text())
        ]
        self.assertEqual(set(published), {"127.0.0.1:2807:2807"})

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                path = page.parent / target if target else page
                self.assertTrue(path.exists(), f"{page.name}: {target}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
                    slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                    self.assertIn(anchor, slugs, f"{page.name}: {target}")

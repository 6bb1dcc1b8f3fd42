"""The links of the README and the manual."""

import re

import pytest
from harness import ROOT

PAGES = sorted((ROOT / "docs").glob("*.md"))


def links(page):
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    return [link.partition("#")[::2] for link in re.findall(r"\]\(([^)]+)\)", text) if "://" not in link]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *PAGES], ids=lambda page: page.name
)
def test_each_link_leads_somewhere(page):
    for file, anchor in links(page):
        target = page.parent / file if file else page
        assert target.is_file() and (not anchor or anchor in anchors(target)), (file, anchor)


def test_the_readme_leads_to_every_page():
    assert set(PAGES) <= {ROOT / file for file, _ in links(ROOT / "README.md")}

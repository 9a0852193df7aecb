"""Every link between the pages leads somewhere, and every page can be found."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", prose(page))
    return [target for target in targets if "://" not in target]


def anchors(page):
    """As GitHub makes them: lower case, without punctuation, and with dashes for spaces."""
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_and_anchor_resolves(page):
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links(PAGES[0])}
    assert set(PAGES[1:]) - linked == set()


def test_the_pages_that_the_source_names_exist():
    packages = (ROOT / name for name in ("after_tf", "components", "pipelines"))
    source = "".join(path.read_text() for each in packages for path in each.rglob("*.py"))
    assert [
        name for name in re.findall(r"docs/[\w-]+\.md", source) if not (ROOT / name).exists()
    ] == []

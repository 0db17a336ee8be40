"""Every reference to a page of the manual leads somewhere."""

import re
import subprocess

from support.needs import ROOT


def tracked(*patterns):
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def relative_links(page):
    """Each link as written, with the file that it names and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if not re.match(r"\w+:", link):
            path, _, anchor = link.partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


def test_every_relative_link_and_anchor_resolves():
    links = [(page, *link) for page in tracked("*.md") for link in relative_links(page)]
    broken = [
        f"{page.relative_to(ROOT)}: {link}"
        for page, link, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert links and broken == []


def test_the_readme_links_to_every_page():
    linked = {target for _, target, _ in relative_links(ROOT / "README.md")}
    assert set(tracked("docs/*.md")) - linked == set()


def test_every_page_that_the_source_names_exists():
    missing = [
        f"{file.relative_to(ROOT)}: {name}"
        for file in tracked()
        for name in re.findall(r"\bdocs/[\w/-]+\.md\b", file.read_text(errors="replace"))
        if not (ROOT / name).exists()
    ]
    assert missing == []

"""What the pages say, against the code and each other."""

import re
import tomllib
from dataclasses import fields
from itertools import pairwise
from urllib.parse import urlsplit

import pytest

from docs.generate import REFERENCE, pages
from seedcrawl.cli.arguments import given_settings
from seedcrawl.cli.main import build_parser, commands_of, parse
from seedcrawl.core.config.catalogue import SETTINGS, check_settings
from seedcrawl.core.errors import EXTRAS
from seedcrawl.output.search.contract import Hit
from seedcrawl.storage.explain import Explanation
from seedcrawl.storage.pages import PageRecord
from seedcrawl.storage.status import CrawlStatus, Estimates
from tests.docs.manual import PAGES, anchors, blocks, inline, lines_of, words_of
from tests.support.project import ROOT

COMMANDS = commands_of(build_parser())
FLAGS = {name: set(parser._option_string_actions) for name, parser in COMMANDS.items()}


def code_in(page):
    return [span.content for span in inline(page, "code_inline")]


def links_of(page):
    """Each as a path from the root, and an anchor."""
    targets = [link.attrs["href"] for link in inline(page, "link_open")]
    targets += [image.attrs["src"] for image in inline(page, "image")]
    for scheme, _, path, _, anchor in map(urlsplit, targets):
        if not scheme:
            file = ((ROOT / page).parent / path).resolve() if path else ROOT / page
            yield str(file.relative_to(ROOT)), anchor


def commands_in_blocks(program):
    start = re.compile(rf"(?:^|[|*] +|bin/)({program} .*)")
    lines = ((page, line) for page in PAGES for block in blocks(page) for line in lines_of(block))
    found = [(page, words_of(match[1])[0]) for page, line in lines if (match := start.search(line))]
    assert found
    return found


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page}: {file}#{anchor}"
        for page in PAGES
        for file, anchor in links_of(page)
        if not (ROOT / file).exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert set(PAGES) - {file for file, _ in links_of("README.md")} == {"README.md"}


def test_every_command_in_a_block_parses_and_its_settings_are_valid():
    for page, words in commands_in_blocks("seedcrawl"):
        try:
            args = parse(words[1:])
        except SystemExit:
            pytest.fail(f"{page}: {' '.join(words)}")
        assert check_settings(given_settings(args) if "set" in args else {})
    for _, words in commands_in_blocks("scrapy crawl"):
        assert check_settings(dict(b.split("=", 1) for a, b in pairwise(words) if a == "-s"))


def test_every_command_named_in_a_sentence_exists_and_has_those_flags():
    wrong = []
    for page in PAGES:
        for code in code_in(page):
            if named := re.match(r"seedcrawl ([a-z]+)", code):
                flags = set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", code))
                if named[1] not in FLAGS or flags - FLAGS[named[1]]:
                    wrong.append(f"{page}: {code}")
    assert wrong == []


def test_every_setting_named_anywhere_exists():
    texts = ((ROOT / page).read_text() for page in PAGES)
    named = {name for text in texts for name in re.findall(r"\bSEEDCRAWL_\w*[A-Z]\b", text)}
    from_the_environment = {"SEEDCRAWL_TOKEN", "SEEDCRAWL_TEST_OPENSEARCH", "SEEDCRAWL_TEST_PYWB"}
    assert named - set(SETTINGS) - from_the_environment == set()


def test_the_reference_is_what_the_code_gives():
    written = {path.name: path.read_text(encoding="utf-8") for path in REFERENCE.glob("*.md")}
    assert written == pages(), "Run: make docs"


def names_of(*classes):
    return {field.name for each in classes for field in fields(each)}


@pytest.mark.parametrize(
    ("page", "heading", "printed"),
    [
        ("reference/fields", "# Page fields", set(PageRecord.__annotations__)),
        ("output", "## Why", names_of(Explanation)),
        ("output", "## Status", names_of(CrawlStatus) - {"sharing"}),
        ("output", "## Freshness estimates", names_of(Estimates)),
        ("output", "## Search hits", names_of(Hit)),
    ],
)
def test_every_printed_field_is_explained(page, heading, printed):
    text = (ROOT / f"docs/{page}.md").read_text().split(f"{heading}\n")[1].split("\n## ")[0]
    assert printed - set(re.findall(r"`(\w+)`", text)) == set()


def test_every_extra_is_listed():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    assert set(extras) - set(code_in("README.md")) == {"dev"}
    for_users = extras.keys() - {"dev", "train"}
    assert {name: [it] for name, it in EXTRAS.items()} == {it: extras[it] for it in for_users}


def test_no_page_installs_a_package_of_our_name_from_an_index():
    for page in PAGES:
        text = (ROOT / page).read_text()
        assert not re.search(r'pip install "?seedcrawl(?!(\[[\w,]+\])? @)', text), page

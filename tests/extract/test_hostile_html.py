"""HTML that would cost a parser minutes or gigabytes keeps its text and links."""

import re
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from seedcrawl.core.config.catalogue import ReadLimits
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.crawl.reading import is_challenge
from seedcrawl.extract.main_text.blocks import blocks_of
from seedcrawl.extract.main_text.thorough import (
    check_thorough_extractor,
    thorough_text,
    with_second_opinion,
)
from seedcrawl.extract.parsing import flatten
from seedcrawl.extract.reader import PageReader
from seedcrawl.extract.safe_reader import SafeReader
from tests.extract.samples import ENGLISH, GERMAN, fetched, urls
from tests.extract.samples import read_safely as read

END = 'deep <a href="/out">down</a>'


def numbered(pattern, count):
    return "".join(pattern.format(number) for number in range(count))


SHAPES = {
    "formatting": "<b>" * 100_000,
    "tables": "<table><td>" * 50_000,
    "svg": "<svg>" + "<g>" * 100_000,
    "false ends": "<div></span>" * 100_000,
    "many elements": "<p></p>" * 60_000,
    "tiny elements": "<br>" * 1_000_000,
    "attributes": "<p " + numbered("a{} ", 100_000) + ">",
    "attributes in a script that is none": "<svg><script><p " + numbered("a{} ", 90_000) + ">",
    "attributes of the body": numbered("<body a{0} b{0} c{0} d{0} e{0} f{0} g{0} h{0}>", 6000),
    "copied formatting": "<p>" + numbered("<b a={}>", 1400) + "<p> " * 5000,
    "copied link": '<p><a title="' + "x" * 500_000 + '">' + "<p> " * 5000,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_costly_page_is_read_without_its_structure(shape):
    page = read(f"<title>Kept</title>{SHAPES[shape]}</script>{END}", max_seconds=2)
    assert (page.status, page.title, page.text) == ("kept", "Kept", "deep down")
    assert urls(page) == ["http://a.test/out"]
    assert "without its structure" in page.reason


def test_the_nesting_limit_is_on_the_tree_and_not_on_unclosed_tags():
    page = "<nav>Menu</nav>" + "<div>" * 98 + ENGLISH
    assert read(page, max_nesting=100).text == ENGLISH
    assert "SEEDCRAWL_MAX_NESTING" in read(page, max_nesting=99).reason
    assert "SEEDCRAWL_MAX_NESTING" in read("<div></x>" * 2000 + END).reason
    assert read("<svg>" + "<path/>" * 9000 + f"</svg><p>{ENGLISH}").reason is None


def test_long_text_under_many_divs_is_not_read_once_for_each():
    page = read("<div>" * 1400 + "word " * 190_000, max_seconds=2)
    assert page.text.count("word") == 190_000
    assert page.reason is None


def test_a_template_in_a_formula_is_no_shadow_root():
    page = read(f"<p>{ENGLISH} <math><template shadowrootmode=open>x</template>")
    assert page.text == f"{ENGLISH} x"


def test_a_flattened_page_still_has_its_say():
    head = '<html lang=de><base href="/b/"><script>"<a href=no>"</script><!-- <a href=no> -->'
    body = "<div>" * 2000 + "1 < 2 &amp;\n3<p><a rel=ugc href='x\"y'>x</a>"
    page = read(head + body)
    assert (page.text, page.language) == ("1 < 2 & 3\nx", "de")
    assert page.links == [("http://a.test/b/x%22y", "x", "ugc")]
    assert "noindex" in read(body + "<META NAME=robots CONTENT=noindex>").reason


def test_a_large_ordinary_page_keeps_its_structure_and_its_first_links():
    links = numbered('<li><a href="/{0}">Entry {0}</a></li>', 20_000)
    page = read(f"<nav><ul>{links}</ul></nav><p>{ENGLISH}")
    assert (page.text, page.reason, len(page.links)) == (ENGLISH, None, 10_000)


def test_a_refusal_that_is_built_to_fill_the_memory_is_no_challenge():
    title = "<title>Just a moment...</title>"
    bomb = "<p>" + numbered("<b a={}>", 800) + "<p> " * 2000
    reader = SafeReader(PageReader())
    assert reader.call(is_challenge, fetched(title))
    assert not reader.call(is_challenge, fetched(title + bomb))


PIECES = ["<", ">", "</", "<a ", "<b ", "<!--", "<title>", "<script>", "href=", '"', "'", " ", "x"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_flattening_lets_no_other_tag_through(markup):
    written = rb'<(/?(body|title|a)|a( href="[^"]*")+)>'
    assert b"<" not in re.sub(written, b"", flatten(markup.encode(), 100))


def test_the_thorough_extractor_has_its_say_and_gives_way_when_out_of_time():
    page = f"<div><p>Sign up for offers</p></div><article><p>{ENGLISH}<p>{GERMAN}</article>"
    assert read(page, thorough=True).text == f"{ENGLISH}\n\n{GERMAN}"
    blocks = blocks_of(LexborHTMLParser(page))
    opinion = thorough_text(page.encode(), ReadLimits())
    offer, english, german = with_second_opinion(np.full(3, 0.5), blocks, opinion)
    assert offer < 0.5 < english == german
    # The kernel samples CPU time, so on a busy machine a short call may escape its timer.
    long_page = page + numbered("<p>Line {}", 6500)
    assert read(long_page, thorough=True, max_seconds=0.001).text == read(long_page).text


def test_a_missing_extractor_names_its_install_command(monkeypatch):
    check_thorough_extractor()
    monkeypatch.setitem(sys.modules, "trafilatura", None)
    with pytest.raises(SeedcrawlError, match='pip install "trafilatura'):
        check_thorough_extractor()


def test_highlighted_code_keeps_its_text_and_links_and_its_tags_count_for_nothing():
    line = '<span class="k">if</span> <span class="n">a</span><span class="o">&lt;</span>1\n'
    page = read(f'<p>{ENGLISH}<pre>{line * 45_000}<a href="/out">x</a></pre>')
    assert (page.reason, urls(page)) == (None, ["http://a.test/out"])
    assert page.text.count("if a<1\n") == 45_000

"""What a body is read as, whatever its type says."""

import gzip
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seedcrawl.analysis.weighting import ScopeScreen
from seedcrawl.core.config.config import read_config
from seedcrawl.extract.decoding import refusal_by_type
from tests.extract.samples import (
    CHINESE,
    ENGLISH,
    JAPANESE,
    RUSSIAN,
    endless_pdf,
    linked_pdf,
    read,
    read_safely,
    urls,
)
from tests.seeds.drafting.material import pdf

PAGE = f"<!-- by hand -->\n<!DOCTYPE html><p>{ENGLISH}"
PDF = linked_pdf(ENGLISH)
SITEMAP = "<urlset><url><loc>http://a.test/1</loc></url>{}</urlset>"
VAGUE_TYPES = ["", "text/html", "text/plain", "application/octet-stream", "application/pdf"]


@pytest.mark.parametrize("content_type", VAGUE_TYPES)
def test_the_body_decides_when_it_is_plain_what_it_is(content_type):
    for body, name in ((PAGE, "html"), (PAGE.encode("utf-16"), "html"), (PDF, "pdf")):
        page = read(body, content_type)
        assert (page.format, page.text, page.status) == (name, ENGLISH, "kept")


@pytest.mark.parametrize("content_type", VAGUE_TYPES[:4])
@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"\x89PNG\r\n\x1a\n" + b"a" * 99, "an image"),
        (b"PK\x03\x04" + b"a" * 99, "an archive"),
        (gzip.compress(b"just words"), "an archive"),
        (random.Random(1).randbytes(3000), "binary"),
        (b' {"html": "<p>Hello</p>"}', "JSON"),
        (b'[{"id": 1}]', "JSON"),
        (b"[1, 2, 3]", "JSON"),
        (b"/* v2 */\n!function(a){return a<1}()", "a script"),
        (b"body, .wide { margin: 0; }", "a style sheet"),
        (b'<?xml version="1.0"?><svg><text>Logo</text></svg>', "XML"),
    ],
)
def test_what_is_no_page_is_refused_under_any_type(body, reason, content_type):
    page = read(body, content_type)
    assert page.status == "refused"
    assert reason in page.reason


@pytest.mark.parametrize(
    ("body", "content_type", "name"),
    [
        ("[1] A note in brackets", "text/plain", "text"),
        ("ID3 tags, and GIF8 too", "", "text"),
        ('<p align="center">Logo</p>\n\n# A readme', "text/plain", "text"),
        ("Write <html> and then <meta charset=koi8-r>", "text/plain", "text"),
        ("<h1>Ferries</h1>\n<p>At seven</p>", "text/plain", "html"),
        ("Bare words", "text/html", "html"),
        ("<html><pre>\n%PDF-1.4 starts one</pre>", "text/html", "html"),
        ('<?xml version="1.0"?><html xmlns="x"><p>Words</p></html>', "application/xml", "html"),
    ],
)
def test_lookalikes(body, content_type, name):
    page = read(body, content_type)
    assert (page.format, page.status) == (name, "kept")


def test_only_types_that_cannot_be_read_are_cut_off_at_the_headers():
    readable = """text/xml application/rss+xml application/atom+xml application/x-gzip
        application/gzip binary/octet-stream application/x-pdf TEXT/HTML;charset=x html"""
    assert not any(map(refusal_by_type, [*readable.split(), *VAGUE_TYPES]))
    others = "image/svg+xml video/mp4 application/json text/css text/javascript application/zip"
    assert all(name in refusal_by_type(name) for name in others.split())


@pytest.mark.parametrize("content_type", ["text/html", "text/plain"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [(JAPANESE, "shift_jis"), (JAPANESE, "euc_jp"), (CHINESE, "gbk"), (RUSSIAN, "cp1251")],
    ids=lambda value: value if value.isascii() else "",
)
def test_an_encoding_that_is_not_declared_is_detected(text, encoding, content_type):
    assert read(text.encode(encoding), content_type).text == text


@pytest.mark.parametrize(
    ("start", "label"),
    [
        ("", "; charset=cskoi8r"),
        ("<meta charset=utf-8>", "; charset=koi8-r"),
        ("<meta http-equiv=Content-Type content='text/html;charset=koi8'>", "; charset=bogus"),
        ('<?xml version="1.0" encoding="KOI8-R"?>', ""),
    ],
)
def test_a_declared_encoding_holds(start, label):
    assert read(f"{start}<p>Юг".encode("koi8-r"), f"text/html{label}").text == "Юг"


def test_detection_finds_the_text_of_a_long_page():
    start = f"<!--{' ' * 300_000}--><p>"
    for encoding in ("cp1251", "utf-8"):
        assert read((start + RUSSIAN * 2000).encode(encoding)).text == RUSSIAN * 2000


def test_plain_text_has_a_title_and_links():
    text = "# Ferries\r\n\r\nSee <http://b.test/a>, (http://b.test/B_(c)) or http://b.test/d.\0"
    page = read(text, "text/plain")
    assert page.title == "Ferries"
    assert page.text == text[:-1].replace("\r", "")
    assert urls(page) == ["http://b.test/a", "http://b.test/B_(c)", "http://b.test/d"]


def test_a_pdf_has_a_title_a_date_a_language_and_links():
    links = ["http://b.test/a#top", "next.pdf", "mailto:me@b.test", "http://b.test/" + "x" * 3000]
    page = read(linked_pdf(ENGLISH, links, "/Title (Ferries) /CreationDate (D:20190304101500Z)"))
    assert (page.title, page.published, page.language) == ("Ferries", "2019-03-04", "en")
    assert urls(page) == ["http://b.test/a", "http://a.test/folder/next.pdf"]
    assert read(pdf([["Ferries", "Times"]], title="Microsoft Word - a.doc")).title == "Ferries"


def test_a_pdf_that_cannot_be_read_says_why_and_costs_the_next_nothing():
    for body, limits, status, reason in [
        (pdf([["Secret"]], encrypted=True), {}, "refused", "encrypted"),
        (pdf([[]]), {}, "refused", "scan"),
        (PDF[:30], {}, "failed", "damaged"),
        (endless_pdf(), {"max_seconds": 0.05}, "failed", "SEEDCRAWL_MAX_READ_SECONDS"),
    ]:
        page = read_safely(body, **limits)
        assert page.status == status
        assert reason in page.reason
        assert read_safely(PDF).kept


def test_limits_cut_the_text_and_say_so():
    page = read(pdf([["One"], ["Two"], ["Three"]]), max_pdf_pages=2)
    assert (page.status, page.text) == ("kept", "One\n\nTwo")
    assert "SEEDCRAWL_MAX_PDF_PAGES" in page.reason
    for body in (PAGE, PDF, ENGLISH):
        page = read(body, "", max_text=9)
        assert (page.status, page.text) == ("kept", "The ferry")
        assert "SEEDCRAWL_MAX_TEXT" in page.reason
        assert read(body, "", max_text=len(ENGLISH)).reason is None


@pytest.mark.parametrize(
    "body",
    [linked_pdf(ENGLISH, ["http://b.test/"]), b"See http://b.test/ now"],
)
def test_the_robots_header_applies_to_every_format(body):
    hidden = read(body, "", {"X-Robots-Tag": "noindex"})
    assert (hidden.status, hidden.text, hidden.fetch.body) == ("refused", "", b"")
    assert hidden.followable()
    assert not read(body, "", {"X-Robots-Tag": "nofollow"}).followable()


def test_a_listing_is_read_for_its_links_up_to_its_own_size():
    body = gzip.compress(SITEMAP.format(" " * 9000).encode())
    for headers in ({}, {"Content-Encoding": "gzip"}):
        page = read(body, "application/xml", headers, max_size=5000)
        assert (page.format, page.counted, urls(page)) == ("sitemap", False, ["http://a.test/1"])
        assert (page.status, page.reason) == ("refused", "a sitemap, read for its links")
    feed = "<rss><channel><item><link>http://a.test/2</link></item></channel></rss>"
    assert read(feed).reason == "a feed, read for its links"
    assert not read(feed, headers={"X-Robots-Tag": "nofollow"}).followable()


def test_scope_weighs_the_format_that_was_read_and_not_the_type():
    screen = ScopeScreen(read_config({"SEEDCRAWL_FORMATS": "pdf=0.7,html"}).scope, 0.5)
    assert [screen(read(body, "text/plain")).weight for body in (PDF, PAGE, ENGLISH)] == [0.7, 1, 0]


STARTS = [b"", PDF, PDF[:200], b"\xff\xfe", b"\x1f\x8b", b"<?xml ", b"<rss>", b"http://", b"<p>"]
HEADERS = ["Link", "Refresh", "Content-Language", "X-Robots-Tag"]
LATIN = st.text(st.characters(max_codepoint=255), max_size=20)
LABELS = ["utf-16", "iso-2022-kr", "iso-2022-jp", "x-user-defined", "big5"]


@given(
    st.builds(bytes.__add__, st.sampled_from(STARTS), st.binary()),
    st.sampled_from(VAGUE_TYPES + [f"text/plain; charset={label}" for label in LABELS]) | LATIN,
    st.dictionaries(st.sampled_from(HEADERS), LATIN.map("0;<{}>;rel=canonical".format) | LATIN),
)
def test_any_response_gives_a_storable_page_or_a_reason(body, content_type, headers):
    page = read(body, content_type, headers)
    assert page.text if page.kept else page.reason
    f"{page.title}{page.text}{page.reason}{page.links}".encode()

import gzip
import zlib

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seedcrawl.analysis.spam.cloaking import doorway_reason
from seedcrawl.core.config.catalogue import ReadLimits
from seedcrawl.core.page import Fetch, Outlink, Page
from seedcrawl.core.zstd import zstd
from seedcrawl.extract.reader import PageReader
from tests.extract.samples import read_safely

URL = "http://a.test/folder/page"
COMPRESSORS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": brotli.compress,
    "zstd": zstd.compress,
    "gzip, br": lambda data: brotli.compress(gzip.compress(data)),
}


def read(body, content_type="text/html", coding="", max_links=100):
    fetch = Fetch(
        url=URL,
        fetched_at=0,
        status=200,
        headers=[("Content-Type", content_type), ("Content-Encoding", coding)],
        body=body.encode() if isinstance(body, str) else body,
        request_headers=[],
    )
    reader = PageReader(
        limits=ReadLimits(max_size=2_000_000, max_links=max_links, max_url_length=100),
        doorway_reason=doorway_reason,
    )
    return reader.read(Page(url=URL, job_id=1, fetch=fetch), fetch)


def test_the_text_leaves_out_the_template_and_the_links_do_not():
    page = read(
        '<html lang="de-AT"><title> Ein\n Titel </title><script>var x</script>'
        '<nav><a href="/menu">Menu</a></nav><p>Kurzer Artikel</p><footer>Imprint</footer>'
    )
    assert (page.title, page.text, page.language) == ("Ein Titel", "Kurzer Artikel", "de")
    assert page.links == [Outlink("http://a.test/menu", "Menu")]


def test_links_are_resolved_merged_and_bounded():
    html = (
        '<base href="/base/"><a href="x#1" rel="NoFollow,ugc"><img></a><a href="x" rel=ugc>X</a>'
        f'<a href="http://[oops/">bad</a><a href="mailto:a@b.test">m</a><a href="{"y" * 99}">y</a>'
        '<a href>empty</a><a href="//me:secret@b.test/z" rel="sponsored">z</a>'
    )
    assert read(html).links == [
        Outlink("http://a.test/base/x", "X", "ugc"),
        Outlink("http://a.test/base/", "empty"),
        Outlink("http://b.test/z", "z", "sponsored"),
    ]
    assert len(read(html, max_links=1).links) == 1


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ("<p>Crème brûlée".encode(), "text/html"),
        ("<p>Crème brûlée".encode("cp1252"), "text/html; charset=ISO-8859-1"),
        ('<meta charset="latin1"><p>Crème brûlée'.encode("cp1252"), ""),
        ("<p>Crème brûlée".encode("utf-16"), "text/html; charset=latin1"),
    ],
)
def test_encodings(body, content_type):
    assert read(body, content_type).text == "Crème brûlée"


@pytest.mark.parametrize("coding", COMPRESSORS)
def test_content_codings_are_undone_up_to_the_limit(coding):
    compress = COMPRESSORS[coding]
    assert read(compress(b"<p>" + b"word " * 90_000), coding=coding).text.count("word") == 90_000
    assert "DOWNLOAD_MAXSIZE" in read(compress(b" " * 3_000_000), coding=coding).reason
    assert read(b"\xff<p>not compressed at all", coding=coding).status == "failed"


@pytest.mark.parametrize("tag", ["div", "span", "x-y"])
def test_a_page_nested_without_end_keeps_its_text_and_links(tag):
    body = f"<{tag}>" * 100_000 + 'deep <a href="/out">down</a>' + f"</{tag}>" * 100_000
    page = read_safely(body)
    assert (page.text, page.links) == ("deep down", [Outlink("http://a.test/out", "down")])


PIECES = [
    b"<a href=",
    b"<base href=",
    b"<meta name=",
    b"<title>",
    b"<svg>",
    b"<meta charset=",
    b">",
]


@given(
    st.lists(st.sampled_from(PIECES) | st.binary(max_size=12)).map(b"".join),
    st.sampled_from(["", "text/html; charset=utf-7", "text/html; charset=hex", "x"]),
    st.sampled_from(["", *COMPRESSORS]),
)
def test_any_bytes_give_storable_text_or_a_reason(body, content_type, coding):
    page = read(body, content_type, coding)
    assert page.reason or page.text.encode()

import pytest

from seedcrawl.core.page import Fetch, Need
from seedcrawl.extract.assets import needs_of
from seedcrawl.extract.reader import PageReader

FOLDER = "http://site.test/a/"


def needs(body, content_type="text/html", *, is_document=True):
    headers = [("Content-Type", content_type)]
    body = body if isinstance(body, bytes) else body.encode()
    url = f"{FOLDER}page"
    fetch = Fetch(url=url, fetched_at=0, status=200, headers=headers, body=body, request_headers=[])
    return needs_of(PageReader(), fetch, is_document)


def names(*arguments, **options):
    return " ".join(need.url.removeprefix(FOLDER) for need in needs(*arguments, **options))


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<img srcset='c 2x' src=b><link rel='Alternate Stylesheet' href=a>", "a b c"),
        ("<link rel='shortcut icon' href=a><link rel=apple-touch-icon href=b>", "a b"),
        ("<link rel=preload as=font href=a><link rel=preload as=video href=b>", "a"),
        ("<link rel=next href=a><link rel=prefetch href=b><link rel=preconnect href=/>", ""),
        ("<img srcset='w_1,h_2/a 1x,b, c 100w , data:x,y 3x'>", "w_1,h_2/a b c"),
        ("<picture><source data-srcset='b.avif 2x'><img data-lazy-src=a.png>", "a.png b.avif"),
        ("<div data-bg='url(a)' data-background=#fff data-src='{{x.png}}' data-lazy=true>", "a"),
        ("<noscript><img src=a></noscript><p style=\"background:url('b')\">", "a b"),
        ("<video poster=a src=b data-src=b.x/y><source src=c></video><embed src=d.mp4>", "a"),
        ("<svg><use href='a#x'/><use href='#y'/><image xlink:href=b /></svg>", "a b"),
        ("<img src=''><img src='data:image/gif,x'><img src=page><img src='//['>", ""),
        ("<img src=a.gif width=1 height=1><img src=o/1 width=1px height=1px>", "a.gif"),
        ("<img src=a?1 style='display: none'><img src=b.png?1 style='display: none'>", "b.png?1"),
        ("<template shadowrootmode=open><img src=a></template><template><img src=b>", "a"),
        ("<base href=/b/><img src=a>", "http://site.test/b/a"),
        ("<script src=//www.googletagmanager.com/a></script><img src=?n width=1 height=1>", ""),
        ("<script type=module>import a from './a'; import('./b')</script>", "a"),
        (
            "<link rel=stylesheet href=a><script src=b></script>" + "<i>" * 5000 + "<img src=c>",
            "a b c",
        ),
    ],
    ids=lambda value: value[:40],
)
def test_what_a_page_needs(markup, expected):
    assert names(markup) == expected


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        (
            "@import 'a'; @import URL(b) print; @IMPORT url( \"c\" ) supports(content: 'x');",
            "a b c",
        ),
        ("@font-face {src: local('x'), url(a?#y) format('woff2'), url('b\\2e c')}", "a? b.c"),
        (
            "@media print {p {--x: url(a); b: image-set('b' type('image/avif'), url(c) 2x)}}",
            "a b c",
        ),
        ("/* url(a) */ p {content: 'url(b)'; fill: url(#c); b: url(data:x;base64,AA/=)}", ""),
        ("@namespace url(a); @supports (b: url(b)) {p {b: url(c)}}", "c"),
        ("p{" * 5000 + "b: url(a)", "a"),
    ],
    ids=lambda value: value[:40],
)
def test_what_a_style_sheet_needs(css, expected):
    assert names(css, "text/css", is_document=False) == expected


def test_a_module_needs_its_static_imports():
    code = 'import{a as b}from"./a";import"./b";export*from\n"./c";import("./d");import e from"e"'
    assert names(code, "text/javascript", is_document=False) == "a b c"


def test_only_the_frames_of_the_own_site_are_needed():
    markup = "<iframe src=//www.site.test/></iframe><iframe src=//video.test/></iframe>"
    assert needs(markup) == [Need("http://www.site.test/", is_frame=True)]


def test_a_page_that_comes_in_place_of_an_image_needs_nothing():
    assert needs("<img src=a>", is_document=False) == []


def test_a_query_keeps_the_encoding_of_its_page():
    assert names(b"<img src='\xe9?\xe9'>", "text/html; charset=latin-1") == "%C3%A9?%E9"


@pytest.mark.parametrize(
    ("body", "media_type"),
    [(b"\xff<img src='a\xff'>", "text/html"), (b"/*\xff*/p {b: url(a\xff)}", "text/css")],
)
def test_invalid_bytes_in_utf8_are_replaced(body, media_type):
    is_document = media_type == "text/html"
    assert names(body, f"{media_type}; charset=utf-8", is_document=is_document) == "a%EF%BF%BD"

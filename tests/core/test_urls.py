import pytest
from ada_url import URL
from hypothesis import given
from hypothesis import strategies as st
from w3lib.url import canonicalize_url

from seedcrawl.core.urls import host_of, names_a_file, origin_of, site_of, url_id, url_key, web_url


@pytest.mark.parametrize(
    ("host", "site"),
    [
        ("www.bbc.co.uk", "bbc.co.uk"),
        ("me.github.io", "me.github.io"),
        ("x.a.test", "a.test"),
        ("10.0.0.1", "10.0.0.1"),
        ("intranet", "intranet"),
    ],
)
def test_a_site_is_a_registrable_domain(host, site):
    assert site_of(host) == site


def test_a_host_is_the_same_on_every_port_and_an_origin_is_not():
    url = web_url("HTTPS://me:secret@Bücher.test.:8443/a b#part")
    assert url == "https://xn--bcher-kva.test.:8443/a%20b"
    assert host_of(url) == "xn--bcher-kva.test"
    assert origin_of(url) == "https://xn--bcher-kva.test.:8443"
    assert host_of(web_url("http://[::1]:81")) == "[::1]"


def test_keys_join_spellings_and_keep_meanings_apart():
    assert url_key("http://a.test/%7Eb?z=1&fbclid=2&a=3") == url_key("http://a.test/~b?a=3&z=1")
    different = ["/a%2Fb", "/a/b", "/a/b/", "/a/B", "/a/b?flag", "/a%2541", "/aA"]
    assert len({url_key(f"http://a.test{path}") for path in different}) == len(different)


def test_ids_never_change_since_collections_store_them():
    assert url_id("http://a.test/") == 392543177127010321
    assert url_id("http://a.test/%7Eb c?z=é&flag") == 5134228263868776089


def test_files_are_told_from_pages_by_their_path():
    assert names_a_file("http://a.test/b.PNG?size=2")
    assert not names_a_file("http://a.test/paper.pdf")
    assert not any(
        map(
            names_a_file, ["http://a.zip/", "http://a.test/?b.png", "http://a.test/wiki/File:b.png"]
        )
    )


@given(st.text() | st.text(".:/@[]%#?ab1\\ "), st.sampled_from(["", "http://", "//", "https://a"]))
def test_any_reference_is_refused_or_gives_a_stable_web_url(text, prefix):
    if url := web_url(prefix + text, "http://a.test/b"):
        assert url_id(url) == url_id(web_url(url))
        assert url.startswith(f"{origin_of(url)}/")
        assert site_of(host_of(url)) in host_of(url)


PIECES = ["/", "/", "/", ".", "..", "%2e", "%2E", "a", "B", "0x1", "xn--", "-", "?", "'", ":", "^"]


@given(
    st.sampled_from(["", "a", "../", "../../../", "/", "http://", "https://a.test/", "http://a."]),
    st.lists(st.sampled_from(PIECES), max_size=5).map("".join),
    st.sampled_from(["", "/", ".test/", "#"]),
)
def test_the_shortcut_for_plain_links_agrees_with_the_parser(start, middle, end):
    reference, base = start + middle + end, "https://b.test:8443/c/d?e"
    expected = URL(reference, base).href if URL.can_parse(reference, base) else None
    is_web = expected and expected.startswith("http")
    assert web_url(reference, base) == (expected.partition("#")[0] if is_web else None)


@given(st.text(), st.sampled_from(["cp1252", "cp932", "gb18030", "iso2022_jp", "utf-16-le"]))
def test_any_query_in_any_encoding_gives_an_ascii_url(query, encoding):
    assert web_url(f"/?{query}", "http://a.test/", encoding).isascii()


WORDS = st.text("aB1._~-", max_size=3)


@given(st.text("aB./~-", max_size=6), st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=4))
def test_a_plain_query_gets_the_key_that_the_parser_would_give_it(path, pairs):
    url = web_url(f"http://a.test/{path}?{'&'.join(map('='.join, pairs))}")
    assert url_key(url) == canonicalize_url(url)

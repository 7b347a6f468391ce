"""Each signal, by the rules and examples of its own specification."""

import json
from dataclasses import replace

import pytest

from seedcrawl.core.opt_outs import opt_outs_of, robots_rules, tdmrep_rules
from seedcrawl.core.page import Page
from seedcrawl.core.robots import RobotsRules
from seedcrawl.extract.reader import PageReader
from seedcrawl.extract.terms_of_use import terms_in
from tests.support.stored import page_at
from tests.support.web import html, prose

AI = ["ai-train", "ai-input"]
CC_BY = "https://creativecommons.org/licenses/by/4.0/"
OTHER = "https://licences.test/other"


def read(path="/", *, headers=(), head="", text=""):
    url = f"http://a.test{path}"
    fetch = page_at(url, body=html(f"{prose(1)}</p>{text}<p>", head=head)).fetch
    fetch = replace(fetch, headers=[*fetch.headers, *headers])
    page = PageReader().read(Page(url=url, job_id=1, fetch=fetch), fetch)
    # A page that was stored without its terms gets the same.
    stored = terms_in(fetch)
    assert (set(stored.signals), stored.license) == (set(page.signals), page.license)
    return page


def asked(path="/", *, robots="", tdmrep=(), **response):
    page = read(path, **response)
    rules = robots_rules(RobotsRules.parse(robots.encode()).lines)
    return opt_outs_of(page.url, page.signals, rules, tdmrep_rules(json.dumps(tdmrep).encode()))


def meta(name, content):
    return f'<meta name="{name}" content="{content}">'


def reserve(location, value=1):
    return {"location": location, "tdm-reservation": value}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("search=yes, ai-train=no", ["ai-train"]),
        ("ai-train=no,search=no,ai-input=no", [*AI, "search"]),
        ("AI-Input = No", ["ai-input"]),
        ("search=yes", []),
        ("ai-train=maybe, research=no, search=nothing", []),
        ("ai-train=no, ai-train=yes", ["ai-train"]),
    ],
)
def test_content_signal_refuses_only_what_it_says_no_to(value, expected):
    assert asked(headers=[("Content-Signal", value)]) == expected
    assert asked(robots=f"User-Agent: *\nContent-Signal: {value}\nAllow: /") == expected


def test_content_signal_goes_by_path_and_a_silent_rule_lifts_nothing():
    robots = """# Content-Signal: search=no
        User-Agent: *
        Content-Signal: ai-train=no
        Content-Signal: /about ai-train=yes, search=yes
        Allow: /about

        User-Agent: *
        Content-Signal: /blog/ ai-input=no # search=no"""
    found = [asked(path, robots=robots) for path in ("/", "/about", "/blog/1")]
    assert found == [["ai-train"], [], AI]


def test_content_signal_holds_for_its_own_group_and_changes_no_access_rule():
    robots = (
        "User-agent: *\nContent-Signal: ai-train=no\n"
        "User-agent: OtherBot\nContent-Signal: search=no\nDisallow: /private"
    )
    assert asked(robots=robots) == ["ai-train"]
    assert not RobotsRules.parse(robots.encode()).allows("http://a.test/private")
    ours = f"{robots}\nUser-agent: SeedCrawl\nContent-Signal: ai-input=no"
    assert asked(robots=ours) == ["ai-input"]
    assert asked(robots="Content-Signal: search=no\nUser-agent: *\nAllow: /") == []


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("train-ai=n", ["ai-train"]),
        ("train-ai=y, search=n", ["search"]),
        ("ai-use=n", ["ai-input"]),
        ("train-ai=n, train-ai=y", []),
        ("train-ai=y,train-ai=n", ["ai-train"]),
        ('train-ai=n, train-ai, search=n, search="n"', []),
        ("train-ai;allow=n, train-ai=y", []),
        ('train-ai=n;why="a, search=n", later=(a "b");c, other=?1', ["ai-train"]),
        ("train-ai=no, search=N", []),
        ("search=n, Train-AI=n", []),
        ("search=n,", []),
    ],
)
def test_content_usage_is_a_structured_dictionary(value, expected):
    assert asked(headers=[("Content-Usage", value)]) == expected
    assert asked(robots=f"User-Agent: *\n content-usage\t: {value} # a note") == expected


def test_content_usage_in_robots_txt_goes_by_group_and_longest_path():
    robots = """User-Agent: *
        Allow: /
        Content-Usage: /ai-ok/ train-ai=y
        Content-Usage: train-ai=n
        Content-Usage: /both/ train-ai=y, search=n
        Content-Usage: /both/\ttrain-ai=n, search=y
        Content-Usage: /silent/ search=y
        Content-Usage: /*.txt$ ai-use=n
        Content-Usage: /caf%c3%a9 search=n

        User-Agent: ExampleBot
        Content-Usage: train-ai=y"""
    expected = {
        "/test": ["ai-train"],
        "/ai-ok/test": [],
        "/both/": ["ai-train", "search"],
        "/silent/": [],
        "/a.txt": ["ai-input"],
        "/a.txt?b": ["ai-train"],
        "/caf%C3%A9": ["search"],
    }
    assert {path: asked(path, robots=robots) for path in expected} == expected
    assert asked("/test", robots=robots.replace("ExampleBot", "seedcrawl")) == []


def test_a_content_usage_rule_ends_a_list_of_crawlers_as_any_rule_does():
    robots = b"User-agent: *\nContent-Usage: train-ai=n\nUser-agent: OtherBot\nDisallow: /"
    assert RobotsRules.parse(robots).allows("http://a.test/")


def test_among_separate_statements_the_most_restrictive_wins():
    allowing = [("Content-Usage", "train-ai=y"), ("tdm-reservation", "0")]
    assert asked(robots="User-agent: *\nContent-Usage: train-ai=n", headers=allowing) == AI[:1]
    robots = "User-agent: *\nContent-Usage: search=y\nContent-Signal: search=yes"
    assert asked(robots=robots, headers=[("Content-Usage", "search=n")]) == ["search"]
    assert asked(headers=allowing, head=meta("robots", "noai")) == AI


def test_tdmrep_json_goes_by_its_first_match():
    rules = [
        reserve("/b/images/*.jpg", 0),
        reserve("/b/"),
        reserve("/b/open/", 0),
        reserve("/exactly$"),
        reserve("/foo-%24"),
        reserve("/~ida"),
        reserve("/c%2Fd"),
        reserve("/wrong", 2),
    ]
    reserved = ["/b/", "/b/open/1", "/b/images/a.png", "/exactly", "/foo-$", "/%7Eida", "/c%2fd"]
    free = ["/", "/B/", "/b/images/x/a.jpg", "/exactly/not", "/c/d", "/wrong"]
    assert [path for path in reserved + free if asked(path, tdmrep=rules) == AI] == reserved


@pytest.mark.parametrize("body", [b"", b"<html>", b"\xff", b"[" * 100_000, b'[1, {"location": 1}]'])
def test_what_is_no_tdmrep_json_has_no_rules(body):
    assert tdmrep_rules(body) == []


@pytest.mark.parametrize(
    ("file", "header", "tag", "expected"),
    [
        (1, "", "", AI),
        (1, "0", "", []),
        (0, "1", "", AI),
        (1, "1", "0", []),
        (0, "0", "1", AI),
        (1, "yes", "2", AI),
        (0, "true", "", []),
    ],
)
def test_tdmrep_meta_overrides_the_header_and_that_the_file(file, header, tag, expected):
    response = {"headers": [("TDM-Reservation", header)], "head": meta("tdm-reservation", tag)}
    assert asked(tdmrep=[reserve("/", file)], **response) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("noai, noimageai", AI),
        ("noimageai", []),
        ("index, NOARCHIVE", ["archive"]),
        ("nocache", ["archive"]),
        ("nosnippet noarchive", ["snippet", "archive"]),
        ("max-snippet:0", ["snippet"]),
        ("max-image-preview:large, max-snippet: 0", ["snippet"]),
        ("max-snippet:-1, max-video-preview:0", []),
        ("max-snippet:50, nosnippet", ["snippet"]),
        ("max-snippet:05", []),
    ],
)
def test_robots_directives_count_in_tags_and_headers_that_address_us(value, expected):
    for name in ("robots", "SeedCrawl"):
        assert asked(head=meta(name, value) + meta("robots", "all")) == expected
    for prefix in ("", "seedcrawl: "):
        headers = [("X-Robots-Tag", "otherbot: nofollow"), ("X-Robots-Tag", prefix + value)]
        assert asked(headers=headers) == expected
    for_others = {"head": meta("otherbot", value), "headers": [("X-Robots-Tag", f"a: {value}")]}
    assert asked(**for_others) == []


def test_data_nosnippet_counts_only_on_the_main_text():
    assert asked(text=f"<p>{prose(2)} <span data-nosnippet>{prose(3, 5)}</span></p>") == ["snippet"]
    assert asked(text=f'<p data-nosnippet="true">{prose(2)}</p>') == []
    notice = f'</main><div class="cookie-banner" data-nosnippet>{prose(2, 9)}</div>'
    assert asked(text=notice) == []


def json_ld(kind, declared):
    thing = json.dumps({"@type": kind, "license": declared})
    return f'<script type="application/ld+json">{thing}</script>'


def link(url):
    return f'<a rel="noopener license" href="{url}">CC</a>'


@pytest.mark.parametrize(
    "response",
    [
        {"head": f'<link rel="license" href="{CC_BY}">', "text": link(OTHER)},
        {"headers": [("Link", f'</next>; rel=next, <{CC_BY}>; rel="license"')]},
        {"head": json_ld("ImageObject", OTHER) + json_ld("NewsArticle", CC_BY)},
        {"head": json_ld(["WebPage"], {"@type": "CreativeWork", "url": CC_BY})},
        {"head": meta("DC.Rights", CC_BY)},
        {"head": meta("dcterms.license", CC_BY)},
        {"text": f"<footer>Text and images are under {link(CC_BY)}</footer>"},
        {"text": f"<figure>{link(OTHER)}</figure><footer>This work: {link(CC_BY)}</footer>"},
    ],
)
def test_a_declared_licence_is_recorded(response):
    assert read(**response).license == CC_BY


@pytest.mark.parametrize(
    "response",
    [
        {"text": f'<a href="{CC_BY}">The license that we write about</a>'},
        {"text": f"<p>Photo by Ida, <b>{link(CC_BY)}</b></p>"},
        {"text": f'<div class="wp-caption"><p>A harbour. {link(CC_BY)}</p></div>'},
        {"text": f"<footer>Theme by Ida, under {link(CC_BY)}</footer>"},
        {"text": f"<p>{link(CC_BY)}</p><p>{link(OTHER)}</p>"},
        {"text": link("javascript:show()") + link("#terms")},
        {"head": json_ld("SoftwareApplication", CC_BY) + json_ld("Article", "All rights kept")},
        {"head": meta("DC.Rights", "Copyright Ida")},
        {"headers": [("Link", f'<{CC_BY}>; rel=license; anchor="/logo.png"')]},
    ],
)
def test_the_licence_of_another_work_is_not_the_pages(response):
    assert read(**response).license is None

"""What a query's text finds, and what is shown of it."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.page import Status
from seedcrawl.output.search.contract import RANKINGS, Query
from seedcrawl.output.search.query import parse_query
from seedcrawl.output.search.snippets import snippet_of
from tests.output.search.library import Library, copy_of, marked, page, urls_of

TEXTS = {
    "zero": "A zero-day flaw was patched in the open.",
    "apart": "The day began at zero degrees.",
    "cpp": "Templates in C++ are checked late, even in C++20.",
    "sharp": "Generics in C# are checked early.",
    "c": "Macros in C are not checked.",
    "node": "Node.js runs one loop.",
    "french": "Le CAFÉ près de la Straße à Łódź.",
    "decomposed": "Un e\u0301le\u0300ve sur le trot\u00adtoir.",
    "chinese": "我们明天去北京旅游，然后吃饭。",
    "scattered": "京都在北方。",
    "japanese": "東京タワーでｶﾞｲﾄﾞに会う。",
    "thai": "ฉันชอบกินข้าวผัดมาก",
    "korean": "서울은 큰 도시입니다",
    "hindi": "यह किताब अच्छी है",
    "russian": "Маяк стоит на СКАЛЕ.",
    "arabic": "هذا كِتَاب جديد",
    "stem": "The keepers were running.",
    "long": "Filler about tides. " * 900 + "A puffin  nests\nhere. " + "More filler. " * 50,
}
A, B, C = "http://a.test/", "http://www.b.test/", "http://docs.b.test/"


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    library = Library(tmp_path_factory.mktemp("queries")).add(
        *(page(f"http://texts.test/{name}", text=text) for name, text in TEXTS.items()),
        page(
            A, "Gulls", "gull", language="en", subtopics=("Birds", "coast"), published="2019-03-02"
        ),
        page(B, "Mouette", "gull", language="fr", subtopics=("Birds",), published="2021-12-31"),
        page(C, "Manual", "gull", language="en"),
        copy_of(A, "http://mirror.test/", "Gulls", "gull"),
        page("http://spam.test/", "Gull", "gull", status=Status.SPAM),
        page("http://other.test/", "Gull", "gull", status=Status.OFF_TOPIC),
    )
    with library.open() as searcher:
        yield lambda text, **options: searcher.search(Query(text, **options))


@pytest.mark.parametrize("ranking", RANKINGS)
@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("zero-day", {"zero": ["zero-day"]}),
        ('"zero day"', {"zero": ["zero-day"]}),
        ("zero day", {"zero": ["zero", "day"], "apart": ["day", "zero"]}),
        ("zero -flaw", {"apart": ["zero"]}),
        ('day -"zero degrees"', {"zero": ["day"]}),
        ('"open', {"zero": ["open"]}),
        ("c++", {"cpp": ["C++", "C++"]}),
        ("C#", {"sharp": ["C#"]}),
        ("c", {"c": ["C"]}),
        ("node.js", {"node": ["Node.js"]}),
        ("cafe strasse lodz", {"french": ["CAFÉ", "Straße", "Łódź"]}),
        ("élève trottoir", {"decomposed": ["élève", "trot\u00adtoir"]}),
        ("北京", {"chinese": ["北京"]}),
        ("タワー ガイド", {"japanese": ["タワー", "ｶﾞｲﾄﾞ"]}),
        ("ข้าวผัด", {"thai": ["ข้าวผัด"]}),
        ("서울", {"korean": ["서울"]}),
        ("किताब", {"hindi": ["किताब"]}),
        ("कातिब", {}),
        ("скале", {"russian": ["СКАЛЕ"]}),
        ("كتاب", {"arabic": ["كِتَاب"]}),
        ("keeper runs", {"stem": ["keepers", "running"]}),
        ('"puffin nests here"', {"long": ["puffin nests here"]}),
        ("\x00(puffin)^\x1b\udcff*", {"long": ["puffin"]}),
        ("puffin " * 1500, {"long": ["puffin"]}),
        ('?!* -- ""', {}),
    ],
    ids=lambda value: ascii(value[:20]) if isinstance(value, str) else "",
)
def test_a_query_finds_and_marks_its_words(search, text, found, ranking):
    results = search(text, ranking=ranking)
    assert {hit.url.rpartition("/")[2]: marked(hit) for hit in results.hits} == found
    assert (results.total, results.partial) == (len(found), False)


_PIECES = [
    '"',
    "-",
    "+",
    " ",
    "AND",
    "OR",
    "title:",
    "[",
    "*",
    "\\",
    "zero",
    "北",
    "\ud800",
    "\u0301",
]


@given(st.lists(st.sampled_from(_PIECES) | st.text(max_size=5)).map("".join), st.text(max_size=5))
def test_no_text_is_an_error(search, text, value):
    for filters in ({}, {"site": value + "\ud800", "language": value, "subtopic": value}):
        results = search(text, with_facets=True, **filters)
        assert len(results.hits) == min(10, results.total)
        assert sum(results.facets["site"].values()) == results.total


def test_ten_kilobytes_of_different_words_are_searched(search):
    assert search("puffin " + " ".join(f"w{n}" for n in range(2000))).total == 1


def test_some_words_do_only_when_no_page_has_them_all(search):
    results = search("puffin generics")
    assert (results.total, results.partial) == (2, True)
    assert urls_of(search("北京的饭店")) == ["http://texts.test/chinese"]
    assert search('"puffin generics"').total == search('puffin loop "no such"').total == 0
    assert search("gull mouette", language="en").total == 0


@pytest.mark.parametrize(
    ("filters", "urls"),
    [
        ({}, {A, B, C}),
        ({"subtopic": "birds"}, {A, B}),
        ({"subtopic": "coast"}, {A}),
        ({"site": "B.test"}, {B, C}),
        ({"site": "https://docs.b.test/x"}, {C}),
        ({"site": "ocs.b.test"}, set()),
        ({"language": "EN-gb"}, {A, C}),
        ({"since": date(2021, 12, 31)}, {B, C}),
        ({"until": date(2021, 12, 31), "language": "fr"}, {B}),
        ({"since": date(2025, 6, 15), "until": date(2025, 6, 15)}, {C}),
        ({"since": date(2030, 1, 1), "until": date(2020, 1, 1)}, set()),
    ],
)
def test_filters_narrow_the_kept_pages(search, filters, urls):
    assert set(urls_of(search("gull", **filters))) == urls


def test_facets_count_all_matches(search):
    results = search("gull", limit=0, with_facets=True)
    assert (results.total, results.hits) == (3, ())
    assert results.facets == {
        "subtopic": {"Birds": 2, "coast": 1},
        "first_subtopic": {"Birds": 2},
        "site": {"b.test": 2, "a.test": 1},
        "language": {"en": 2, "fr": 1},
        "year": {"2019": 1, "2021": 1, "2025": 1},
    }


def test_a_hit_describes_its_page(search):
    [hit] = search("gull", site="a.test").hits
    assert (hit.title, hit.site, hit.language, hit.duplicates) == ("Gulls", "a.test", "en", 1)
    assert (hit.date, hit.subtopics) == (date(2019, 3, 2), ("Birds", "coast"))


def test_blank_text_matches_every_page_that_is_not_excluded(search):
    assert search(" ", limit=10**15).total == len(TEXTS) + 3
    assert search("-gull").total == len(TEXTS)
    assert search("", offset=10**15).hits == ()


def test_a_query_that_makes_no_sense_says_so():
    with pytest.raises(SeedcrawlError, match="0 or more"):
        Query("gull", offset=-1)
    with pytest.raises(SeedcrawlError, match="bm25 or tfidf"):
        Query("gull", ranking="best")
    with pytest.raises(TypeError, match="can't filter by min_relevance"):
        Query("gull", min_relevance=0.5)


def test_a_snippet_is_the_passage_with_most_of_the_query():
    text = "A tern. " + "Filler here. " * 400 + "The tern met a skua. " + "Filler. " * 99
    snippet = snippet_of(text, parse_query("skua tern").wanted)
    assert "The tern met a skua." in snippet.text
    assert snippet.text[0] == snippet.text[-1] == "…"
    assert set(snippet.text.split()) <= {*text.split(), "…"}
    assert len(snippet.text) < 230


@given(st.text("ab 北é\n.", max_size=600), st.text('ab 北"', max_size=8))
def test_highlights_are_in_order_and_inside_the_snippet(text, query):
    snippet = snippet_of(text, parse_query(query).wanted)
    edges = [edge for highlight in snippet.highlights for edge in highlight]
    assert edges == sorted(set(edges))
    assert all(0 <= edge <= len(snippet.text) for edge in edges)

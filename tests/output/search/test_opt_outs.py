"""Search leaves out the pages that opted out of it, and the snippets that pages refuse."""

from contextlib import closing

import pytest

from seedcrawl import open_collection
from seedcrawl.api.search import Search
from seedcrawl.cli.main import main
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.output.search.contract import Query
from tests.output.search.library import Library, copy_of, page, urls_of
from tests.support.project import records

OPEN, TERSE, NO_AI, HIDDEN = (f"http://{name}.test/" for name in ("a", "b", "c", "hidden"))
OPTING_OUT = [
    page(OPEN, "Ferry times", "The night ferry sails.", signals=()),
    page(TERSE, "Ferry fares", "The night ferry costs.", signals=("meta:snippet",)),
    page(NO_AI, "Ferry cabins", "The night ferry sleeps.", signals=("header:ai-input",)),
    page(HIDDEN, "Ferry zeppelins", "The night ferry flies.", signals=("header:search",)),
]


def assert_honoured(search):
    results = search.search(Query("ferry", with_facets=True))
    snippets = {hit.url: bool(hit.snippet or hit.highlights) for hit in results.hits}
    assert snippets == {OPEN: True, TERSE: False, NO_AI: True}
    assert results.total == len(results.facets["site"]) == 3
    assert search.suggest("ferry z", 5) == search.suggest("zepp", 5) == []
    assert search.search(Query("zepelins")).corrected is None
    assert {hit.url: bool(hit.snippet) for hit in search.similar(OPEN, 5)} == {
        TERSE: False,
        NO_AI: True,
    }
    assert search.similar(HIDDEN, 5) == []
    for_ai = search.search(Query("ferry", purposes=("ai-input",), with_facets=True))
    assert set(urls_of(for_ai)) == {OPEN, TERSE}
    assert for_ai.total == len(for_ai.facets["site"]) == 2


@pytest.fixture
def directory(tmp_path):
    return Library(tmp_path / "collection").add(*OPTING_OUT).directory


def test_only_the_flag_finds_what_opted_out_and_it_leaves_no_trace(directory, capsys):
    assert main(["search", str(directory), "ferry", "--ignore-opt-outs"]) == 0
    assert [bool(hit["snippet"]) for hit in records(capsys.readouterr().out)] == [True] * 4
    with open_collection(directory) as collection:
        assert urls_of(collection.search("zeppelins", ignore_opt_outs=True)) == [HIDDEN]
        assert collection.search("zeppelins").total == 0
    with closing(Search(directory)) as search:
        assert_honoured(search)
        with pytest.raises(SeedcrawlError, match="no purpose 'ads'"):
            search.search(Query("ferry", purposes=("ads",)))
    with pytest.raises(SeedcrawlError, match="leave out --opensearch"):
        Search(directory, "http://search.test", ignore_opt_outs=True).search(Query(""))


def test_a_page_that_is_stored_during_a_search_has_its_way_too(directory):
    def store_once(*_):
        if late:
            Library(directory).add(late.pop())

    late = [page("http://late.test/", "Ferry bars", "The ferry.", signals=("meta:ai-input",))]
    with closing(Search(directory, on_progress=store_once)) as search:
        results = search.search(Query("ferry", purposes=("ai-input",)))
        assert (set(urls_of(results)), results.total) == ({OPEN, TERSE}, 2)
    assert not late


def test_a_promoted_duplicate_has_its_own_opt_outs(directory):
    mirror = "http://mirror.test/"
    Library(directory).add(copy_of(OPEN, mirror, "Ferry", "It sails.", signals=("header:search",)))
    assert main(["forget", str(directory), OPEN]) == 0
    with open_collection(directory) as collection:
        promoted = collection.page(mirror)
        assert (promoted.status, promoted.opt_outs) == ("kept", ("search",))
        assert collection.search("sails", ranking="bm25").total == 0

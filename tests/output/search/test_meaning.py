"""Hybrid search with the real model, and the life of the passages' vectors."""

import random
import shutil
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seedcrawl
from seedcrawl.analysis.topics.model_files import DEFAULT_MODEL
from seedcrawl.api.search import BackgroundSearch, update_index
from seedcrawl.cli.main import main
from seedcrawl.core.page import Status
from seedcrawl.core.urls import url_id
from seedcrawl.output.search.contract import Query
from seedcrawl.output.search.meaning import fusion, neighbours
from seedcrawl.output.search.meaning.reading import Closeness
from seedcrawl.output.search.passages import MOST_PASSAGES, passages_of
from seedcrawl.storage.passage_vectors import PassageStore, graph_files, store_file
from tests.output.search.library import Library, page
from tests.support.project import records
from tests.support.web import prose

pytestmark = pytest.mark.xdist_group("meaning")

BURIED = (
    "When the lamp failed, the keeper rowed to the mainland and bought paraffin from a grocer. "
    "He carried the fuel up the tower, and the light was burning again by midnight."
)
MINUTES = "The council met on Monday and approved the accounts for the parish hall. " * 7
PAGES = {
    "malaria": ("Malaria", "Malaria is spread by mosquitoes. Doctors cure it with quinine."),
    "flu": ("Influenza", "Influenza is a fever caused by a virus. It is treated with rest."),
    "migration": ("Bird migration", "Birds fly south each autumn because food becomes scarce."),
    "swallows": ("Swallows", "Swallows leave Europe in autumn and winter in Africa."),
    "injection": ("SQL injection", "Bound parameters stop attackers from altering a statement."),
    "cars": ("Automobiles", "An automobile has four wheels, an engine and a steering wheel."),
    "elephant": ("Elephant", "An elephant has a trunk and tusks."),
    "piazza": ("Town squares", "The piazza is paved with stone."),
    "annals": ("Village annals", f"{MINUTES}\n" * 5 + f"{BURIED}\n" + f"{MINUTES}\n" * 2),
}
ABOUT_THE_LAMP = "where did the lighthouse man get oil for his lantern"


def url(name):
    return f"http://{name}.test/page"


def names(results):
    return [hit.url[7:].partition(".")[0] for hit in results.hits]


def stored_rows(library):
    with closing(PassageStore(store_file(library.directory))) as store:
        return {row.id: row for row in store.rows_after(0, 1000)}


def filled(directory):
    return Library(directory, None).add(
        *(page(url(name), *texts, language="en") for name, texts in PAGES.items()),
        *(
            page(url(f"de{n}"), text=f"Die {word} der Stelle.", language="de")
            for n, word in enumerate(["Zertifikat", "Zertifikate", "Zertifikaten", "Urkunden"])
        ),
    )


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    library = filled(tmp_path_factory.mktemp("meaning"))
    with seedcrawl.open_collection(library.directory) as collection:
        collection.index()
        yield collection


@pytest.fixture
def copy(indexed, tmp_path):
    return Library(shutil.copytree(indexed.directory, tmp_path / "copy"), None)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("how is malaria treated", "malaria"),
        ("why do birds migrate", "migration"),
        ("How do I prevent SQL injection?", "injection"),
        ("malria treatment", "malaria"),
        ("elefant", "elephant"),
        ("cars", "cars"),
        ("protecting a database from hackers", "injection"),
    ],
)
def test_a_question_finds_its_page_even_in_other_words(indexed, text, first):
    results = indexed.search(text)
    assert (names(results)[0], results.pages_without_vectors) == (first, 0)
    assert "piazza" not in names(results)


def test_a_long_page_is_found_by_its_best_passage_which_is_the_snippet(indexed):
    assert indexed.search(ABOUT_THE_LAMP, ranking="bm25").total == 0
    hit = indexed.search(ABOUT_THE_LAMP).hits[0]
    assert hit.url == url("annals")
    assert BURIED in hit.snippet


def test_quotes_exclusions_titles_and_filters_hold(indexed):
    text = "birds that travel to warm countries"
    assert names(indexed.search(text)) == ["migration", "swallows"]
    for narrowed in (f"{text} -scarce", f'{text} "in Africa"', f"{text} site:swallows.test"):
        assert names(indexed.search(narrowed)) == ["swallows"]
    assert names(indexed.search(text, site="swallows.test")) == ["swallows"]
    assert indexed.search(f'{text} "no such phrase"').total == 0
    assert indexed.search("bird migration").hits[0].score >= 2


def test_a_page_with_all_of_a_questions_words_does_not_hide_those_with_some():
    by_chance = fusion.Candidate(1, 1.0, tier=1, is_quoted=False, is_hub=False)
    answer = fusion.Candidate(2, 2.0, tier=0, is_quoted=False, is_hub=False)
    fused = fusion.fuse([by_chance, answer], {}, is_question=True)
    assert [each.id for each in fused.pages] == [2, 1]
    assert [each.id for each in fusion.fuse([by_chance, answer], {}).pages] == [1]


@pytest.mark.parametrize(("passage", "order"), [(0, [1, 3, 2]), (None, [1, 2, 3])])
def test_likeness_to_the_leader_counts_for_a_question_once_pages_are_read_in_full(passage, order):
    pages = {1: (1.0, [1.0, 0.0]), 2: (0.6, [0.0, 1.0]), 3: (0.5, [1.0, 0.0])}
    candidates = [fusion.Candidate(key, it[0], 1, False, False) for key, it in pages.items()]
    near = {key: Closeness(0.5, passage, np.array(it[1]), 0.5) for key, it in pages.items()}
    assert [each.id for each in fusion.fuse(candidates, near, is_question=True).pages] == order


def test_a_page_that_opens_with_the_answer_beats_one_that_mentions_it_in_passing():
    candidates = [fusion.Candidate(key, 1.0, 1, False, False) for key in (1, 2)]
    near = {1: Closeness(0.7, 9, np.ones(1), 0.2), 2: Closeness(0.65, 0, np.ones(1), 0.65)}
    assert [each.id for each in fusion.fuse(candidates, near, is_question=True).pages] == [2, 1]
    assert [each.id for each in fusion.fuse(candidates, near).pages] == [1, 2]


def test_a_filter_gives_what_its_facet_counted_or_else_searches_its_own_pages(copy):
    for name in ("swallows", "elephant"):
        copy.add(page(f"http://zoo.test/{name}", *PAGES[name], language="en"))
    copy.add(page("http://zoo.test/geese", "Geese", "Geese honk and graze.", language="en"))
    update_index(copy.directory)
    text = "birds that travel to warm countries"
    counts = copy.search(text, with_facets=True).facets["site"]
    assert "zoo.test" in counts
    assert {site: copy.search(text, site=site).total for site in counts} == counts
    assert "flu" not in names(copy.search("malaria disease"))
    assert names(copy.search("malaria disease", site="flu.test")) == ["flu"]


def test_a_middling_hit_is_weak_only_among_many_pages():
    found = [fusion.Candidate(1, 1.0, 1, False, False)], {1: Closeness(0.38, 0, np.ones(1), 0.38)}
    assert [fusion.fuse(*found, size=size).weak for size in (40, 4_000)] == [False, True]


def test_scattered_words_find_their_page_but_a_question_goes_by_meaning(copy):
    text = f"{MINUTES} A doctor spoke of mosquitoes. {MINUTES} No illness was caused. {MINUTES}"
    copy.add(page(url("minutes"), "Minutes", text, language="en"))
    update_index(copy.directory)
    assert names(copy.search("parish mosquitoes illness"))[0] == "minutes"
    assert "malaria" in names(copy.search("which illness is caused by mosquitoes"))[:2]


def test_the_forms_of_a_word_have_the_same_hits(indexed):
    found = [names(indexed.search(word)) for word in ("Zertifikat", "Zertifikate", "Zertifikaten")]
    assert sorted(found[0]) == ["de0", "de1", "de2"]
    assert found[0] == found[1] == found[2]


def test_what_the_collection_lacks_gets_no_hits_or_weak_ones(indexed):
    assert indexed.search("quantum chromodynamics").total == 0
    assert indexed.search("who sang with the rolling stones").weak
    assert not indexed.search("how is malaria treated").weak


def test_a_real_word_that_no_page_has_is_not_taken_for_a_typo(indexed):
    results = indexed.search("pizza")
    assert (results.corrected, results.suggested) == (None, "piazza")


def test_similar_pages_are_near_in_meaning(indexed):
    assert [hit.url for hit in indexed.similar(url("malaria"), limit=1)] == [url("flu")]


def test_paging_totals_and_facets_agree_past_the_fused_pages(copy, monkeypatch):
    monkeypatch.setattr(fusion, "NOMINEES", 3)
    copy.add(*(page(url(f"n{n}"), text="Birds in autumn. " + prose(n, 5 * n)) for n in range(12)))
    update_index(copy.directory)
    with copy.open() as searcher:
        whole = searcher.search(Query("autumn birds", limit=99, with_facets=True))
        parts = [searcher.search(Query("autumn birds", limit=4, offset=n)) for n in range(0, 20, 4)]
    assert whole.total == len(set(names(whole))) == sum(whole.facets["site"].values()) >= 13
    assert [name for part in parts for name in names(part)] == names(whole)
    scores = [hit.score for hit in whole.hits]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("ranking", ["hybrid", "bm25"])
def test_a_table_of_contents_ranks_below_the_page_that_it_lists(copy, ranking):
    contents = "Why birds fly south. Birds in autumn. Birds fly south."
    links = " ".join(f"[Why birds fly south]({url(name)})" for name in PAGES)
    copy.add(page(url("contents"), "Birds", contents, markdown=links, language="en"))
    update_index(copy.directory)
    assert names(copy.search("birds fly south", ranking=ranking))[:2] == ["migration", "contents"]


def test_a_search_says_what_lacks_vectors_and_a_server_completes_them(copy, web, capsys):
    copy.add(page(url("bees"), "Bees", "Bees make honey from nectar."))
    assert main(["search", str(copy.directory), "how do bees make honey"]) == 0
    printed = capsys.readouterr()
    assert records(printed.out)[0]["url"] == url("bees")
    assert "incomplete for 1 page" in printed.err
    assert url_id(url("bees")) not in stored_rows(copy)
    with closing(BackgroundSearch(copy.directory)) as search:
        search.start()
        web.wait_for(lambda: not search.search(Query("honey")).pages_without_vectors)
        assert names(search.search(Query("insects that produce sweet syrup")))[0] == "bees"


def test_beside_a_crawl_a_server_embeds_only_once_someone_searches(copy, web, monkeypatch):
    copy.add(page(url("bees"), "Bees", "Bees make honey."))
    looks = []
    monkeypatch.setattr("seedcrawl.api.search._SECONDS_BETWEEN_EMBEDDINGS", 0)
    monkeypatch.setattr("seedcrawl.api.search.is_locked", lambda it: looks.append(it) or True)
    with closing(BackgroundSearch(copy.directory)) as search:
        search.start()
        web.wait_for(lambda: len(looks) > 2)
        assert url_id(url("bees")) not in stored_rows(copy)
        web.wait_for(lambda: not search.search(Query("honey")).pages_without_vectors)


def test_vectors_outlive_a_rebuild_and_follow_the_text(copy):
    before = stored_rows(copy)
    copy.add(
        page(url("flu"), *PAGES["flu"]),
        page(url("cars"), "Bread", "Knead the dough and bake it."),
        page(url("piazza"), status=Status.OFF_TOPIC),
    )
    assert copy.search("motor vehicles").total == 0
    update_index(copy.directory, rebuild=True)
    after = stored_rows(copy)
    moved = {key for key in before if before[key] != after.get(key)}
    assert moved == {url_id(url("cars")), url_id(url("piazza"))}
    assert names(copy.search("making a loaf in the oven"))[0] == "cars"


def test_many_passages_get_a_graph_that_keeps_filters_exact_and_forgets(copy, monkeypatch):
    monkeypatch.setattr(neighbours, "PASSAGES_FOR_A_GRAPH", 10)
    file = store_file(copy.directory)
    update_index(copy.directory)
    [graph] = graph_files(file)
    copy.add(page(url("bees"), "Bees", "Bees make honey from nectar."))
    update_index(copy.directory)
    assert graph_files(file) == [graph]
    assert names(copy.search(ABOUT_THE_LAMP))[0] == "annals"
    assert names(copy.search("insects that produce sweet syrup"))[0] == "bees"
    monkeypatch.setattr(fusion, "_FEW_PAGES", 1)
    assert "annals" not in names(copy.search(f"{ABOUT_THE_LAMP} -paraffin"))

    before = stored_rows(copy)
    forgotten = before.pop(url_id(url("malaria"))).packed
    assert forgotten[:50] in file.read_bytes() or forgotten[-50:] in file.read_bytes()
    assert main(["forget", str(copy.directory), url("malaria")]) == 0
    assert (stored_rows(copy), graph_files(file)) == (before, [])
    assert forgotten[:50] not in file.read_bytes() and forgotten[-50:] not in file.read_bytes()
    assert names(copy.search(ABOUT_THE_LAMP))[0] == "annals"


def test_damaged_vectors_leave_keywords_and_are_made_again(copy):
    file = store_file(copy.directory)
    whole = file.read_bytes()
    file.write_bytes(whole[:4096] + random.Random(0).randbytes(len(whole) - 4096))
    results = copy.search("malaria mosquitoes")
    assert (names(results), results.pages_without_vectors) == (["malaria"], 13)
    update_index(copy.directory)
    assert names(copy.search(ABOUT_THE_LAMP))[0] == "annals"


def test_the_model_can_be_turned_off_and_a_mistyped_one_costs_nothing(copy, capsys):
    before = stored_rows(copy)
    assert main(["index", str(copy.directory), "--model", "/no/such/model"]) != 0
    assert "does not exist" in capsys.readouterr().err
    assert main(["index", str(copy.directory), "--model", "keywords"]) == 0
    results = copy.search(ABOUT_THE_LAMP)
    assert (results.total, results.pages_without_vectors) == (0, 0)
    update_index(copy.directory, model=DEFAULT_MODEL)
    assert stored_rows(copy) == before


def test_a_search_downloads_no_model(copy, project, web):
    nowhere = {
        "HF_HOME": str(project.folder / "hub"),
        "XDG_CACHE_HOME": str(project.folder / "cache"),
    }
    project.env |= nowhere | {
        "HOME": str(project.folder),
        "https_proxy": web.url,
        "HF_ENDPOINT": "http://hub.test",
    }
    done = project.seedcrawl("search", copy.directory, "malaria mosquitoes")
    assert records(done.stdout)[0]["url"] == url("malaria")
    assert "incomplete for 13 pages" in done.stderr
    assert not web.requested()


def test_a_crawl_with_a_topic_is_searched_by_meaning_at_once(project, web):
    web.page(url("swallows"), text="Swallows are birds that winter in Africa. " * 30)
    project.seed(url("swallows"))
    project.crawl(SEEDCRAWL_TOPIC="birds", SEEDCRAWL_MODEL=DEFAULT_MODEL)
    results = Library(project.directory).search("seasonal avian migration")
    assert (names(results), results.pages_without_vectors) == (["swallows"], 1)


@given(st.text("ab .\n北", max_size=60), st.integers(0, 3000))
def test_passages_cover_a_text_and_are_bounded(piece, times):
    spans = passages_of(text := piece * times)
    assert "".join(text[start:end] for start, end in spans) == text
    assert len(spans) <= MOST_PASSAGES

"""Against a real OpenSearch. They are one xdist group, so that only one is ever started."""

import json
import os
import random
import shutil
import signal
import socket
import statistics
import time
from base64 import b64encode
from contextlib import closing
from dataclasses import replace
from datetime import date

import pytest

from benchmarks.search_answers import ndcg
from seedcrawl.api.search import BackgroundSearch, Search, update_index
from seedcrawl.cli.main import main
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.page import Status
from seedcrawl.core.urls import url_id
from seedcrawl.output.search.backends import open_searcher
from seedcrawl.output.search.contract import Query
from seedcrawl.output.search.meaning import fusion
from seedcrawl.output.search.opensearch import cells, client, index, shards, updating
from seedcrawl.output.search.opensearch.partition import route_of
from seedcrawl.output.search.opensearch.updating import index_into
from tests.output.search.judged import JUDGED, QUESTIONS
from tests.output.search.library import Library, copy_of, marked, page, urls_of
from tests.output.search.rankings import CASES
from tests.output.search.test_meaning import ABOUT_THE_LAMP, BURIED, filled, names, url
from tests.output.search.test_opt_outs import OPTING_OUT, assert_honoured
from tests.support.opensearch_server import Gateway, OpenSearchServer
from tests.support.project import records
from tests.support.web import prose
from tests.web.served import Served

pytestmark = pytest.mark.xdist_group("opensearch")

INDEX = "seedcrawl-collection"
PARTITIONS = ("document", "term")
WORDS = prose("vocabulary", 300).split()
FERRY, TIMES = "http://boats.test/ferry", "http://www.boats.test/times"
NAMED = [
    page(FERRY, "Night ferry", f"A slow boat. {prose(1)}", published="2021-03-04", language="en"),
    page(TIMES, "Night ferry times", "The night ferry, night ferry.", subtopics=("Sea", "Rail")),
    page("http://hidden.test/", "Crossings", "It sails after dark.", genre="forum"),
    page("http://code.test/", "Bugs <b>", 'A zero-day in c++ and node.js, "open" AND shut.'),
    page("http://ja.test/", "東京の夜行列車", "京都から東京まで夜行列車で行く。", language="ja"),
    page("http://ru.test/", "Ночной поезд", "Поезд идёт в Zürich. قطار الليل रात", language="ru"),
    page("http://empty.test/"),
    page("http://long.test/", "ﷺ" * 600, "ﷺ" * 600 + " \0 " + "x" * 40_000),
    copy_of(FERRY, "http://mirror.test/ferry"),
    *(
        page(
            f"http://fan{n}.test/",
            "Fan",
            prose(n),
            links=[("http://hidden.test/", "night ferry", "")],
        )
        for n in range(5)
    ),
]
QUERIES = [
    *map(Query, ["night ferry", '"night ferry" -times', "ferries", "night unheard", "-ferry", ""]),
    *map(Query, ["zero-day", "c++", "node.js", '"open', "AND", "title:*", "(\\", "?", "\ud800"]),
    *map(Query, ["東京", "夜行列車に乗る", "ПОЕЗД zurich", "قطار", "रात", "ﷺ" * 600, "x" * 40_000]),
    *map(Query, ['"a zero-day in"', '"the night ferry night"', '"slow boat night"', "fery"]),
    *map(Query, ['ferry -"the night ferry"', 'ferry -"ferry night ferry times"', "the slow boats"]),
    *map(Query, ["поезда", "ferry site:www.boats.test", "night -site:boats.test"]),
    Query("night ferry", site="WWW.boats.test"),
    Query("night ferry", site="boats.test", subtopic="sea"),
    Query("night ferry", language="ja"),
    Query("", genre="Forum"),
    Query("", min_words=4, max_words=6),
    Query("", language="en-GB", since=date(2021, 3, 4), until=date(2021, 3, 4)),
    Query("", until=date(2021, 3, 3), site="\ud800"),
]
# They come near OpenSearch's limit on clauses, where one request has all the words.
LONGEST = [
    Query(" ".join(WORDS)),
    Query(" ".join(f"w{n}" for n in range(198)) + " ferry -times", site="boats.test"),
]


@pytest.fixture(scope="module")
def running():
    with OpenSearchServer() as server:
        yield server


@pytest.fixture
def server(running):
    yield running
    running.ask("DELETE", "/*")


@pytest.fixture
def gateway(server):
    with Gateway(server.port) as gateway:
        yield gateway


@pytest.fixture
def stopped():
    """The URL of a node that is down."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


def numbered(count):
    return [page(f"http://site{n % 7}.test/{n}", f"Page {n}", prose(n, 12)) for n in range(count)]


def linked(count):
    """Words and links with skewed frequencies, so that idf, anchors and PageRank all matter."""
    rng = random.Random(7)
    urls = [f"http://site{n % 60}.test/{n}" for n in range(count)]

    def some(things, most):
        weights = [1 / (place + 2) for place in range(len(things))]
        return rng.choices(things, weights, k=rng.randint(1, most))

    def words(most):
        return " ".join(some(WORDS, most))

    return [
        page(url, words(4), words(39), links=[(to, words(2), "") for to in some(urls, 6)])
        for url in urls
    ]


def opened(library, url):
    return closing(open_searcher(library.directory, opensearch=url))


def held(server, index=INDEX):
    server.ask("POST", f"/{index}/_refresh")
    first_slices = {"bool": {"must_not": {"range": {"slice": {"gt": 0}}}}}
    found = server.ask(
        "POST",
        f"/{index}/_search",
        {"size": 5000, "_source": ["url"], "query": first_slices},
    )
    return sorted(hit["_source"]["url"] for hit in found["hits"]["hits"])


def urls(pages):
    return sorted(each.url for each in pages)


def position(server):
    return server.ask("GET", f"/{INDEX}")[INDEX]["mappings"]["_meta"]["seedcrawl"]["position"]


def unranked(results):
    hits = sorted((replace(hit, score=0) for hit in results.hits), key=lambda hit: hit.url)
    return replace(results, hits=tuple(hits))


def error_of(status, kind):
    return {"status": status, "error": {"type": kind, "reason": "as the test wished"}}


@pytest.mark.parametrize("partition", PARTITIONS)
def test_changed_pages_are_sent_again_and_withdrawn_ones_leave_with_their_anchors(
    library, server, partition
):
    fans = [each.url for each in NAMED if each.links]
    library.add(*NAMED)
    index_into(library.directory, server.url, partition=partition)
    library.add(
        page(TIMES, "Timetable", "Only by daylight."),
        *(page(url, status=Status.GONE) for url in fans[:3]),
        *(replace(page(url, status=Status.REFUSED), fetch=None) for url in fans[3:]),
    )
    index_into(library.directory, server.url)
    assert held(server) == urls(each for each in NAMED if each.kept and each.url not in fans)
    with opened(library, server.url) as searcher:
        assert urls_of(searcher.search(Query("night ferry"))) == [FERRY]
        assert urls_of(searcher.search(Query("daylight"))) == [TIMES]


@pytest.mark.parametrize("partition", PARTITIONS)
def test_three_shards_answer_as_the_built_in_index_does(library, server, monkeypatch, partition):
    library.add(*NAMED, *linked(150))
    assert index_into(library.directory, server.url, shards=3, partition=partition) == (163, 163)
    listed = server.ask("GET", f"/_cat/shards/{INDEX}?format=json")
    assert [int(shard["docs"]) > 30 for shard in listed] == [True] * 3

    with opened(library, server.url) as theirs, library.open() as ours:
        for query in QUERIES + LONGEST * (partition == "document"):
            query = replace(query, limit=200, with_facets=True)
            if partition == "term" and query.text == '"night ferry" -times':
                # There, links alone do not give a page a phrase.
                assert urls_of(theirs.search(query)) == [FERRY]
                continue
            assert unranked(theirs.search(query)) == unranked(ours.search(query)), query.text[:40]

        ferries = theirs.search(Query("night ferry"))
        assert urls_of(ferries) == [FERRY, TIMES, "http://hidden.test/"]
        assert [int(hit.score) for hit in ferries.hits] == [2, 1, 0]
        assert ferries.hits[0].duplicates == 1
        assert marked(theirs.search(Query("東京")).hits[0]) == ["東京"]

        for text in ("nig", "night f", "slow bo", "ночн", "zür", "c+"):
            assert set(theirs.suggest(text, 8)) == set(ours.suggest(text, 8)), text
        assert TIMES in [hit.url for hit in theirs.similar(url_id(FERRY), 200)]

        for text in [*WORDS[:12], *(f"{WORDS[n]} {WORDS[n + 1]}" for n in range(4))]:
            best = urls_of(ours.search(Query(text, limit=10)))
            found = urls_of(theirs.search(Query(text, limit=10)))
            assert found[0] in best[:2] and len({*best} - {*found}) <= 1, text

        whole = urls_of(theirs.search(Query(WORDS[0], limit=200)))
        assert urls_of(theirs.search(Query(WORDS[0], offset=7, limit=5))) == whole[7:12]
        assert theirs.search(Query(WORDS[0], offset=10**12)).hits == ()
        server.ask("PUT", f"/{INDEX}/_settings", {"max_result_window": 20})
        monkeypatch.setattr(shards, "MOST_HITS", 20)
        monkeypatch.setattr(shards, "_TEXTS_PER_REQUEST", 15)
        assert len(whole) > 70
        assert urls_of(theirs.search(Query(WORDS[0], offset=45, limit=10**9))) == whole[45:]

        with pytest.raises(SeedcrawlError, match="leave out --opensearch"):
            theirs.search(Query("ferry", ranking="tfidf"))


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("partition", PARTITIONS)
def test_opensearch_ranks(library, server, case, partition):
    def indexed():
        index_into(library.directory, server.url, partition=partition)
        return opened(library, server.url)

    case(library, indexed)


def test_pagerank_settles_a_tie(library, server):
    twins = [page(f"http://twin{n}.test/", "Twin", "the same words") for n in range(6)]
    fans = [page(f"http://fan{n}.test/", links=[twins[3].url]) for n in range(9)]
    index_into(library.add(*twins, *fans).directory, server.url, shards=2)
    with opened(library, server.url) as searcher:
        first, *others = searcher.search(Query("same")).hits
    assert first.url == twins[3].url
    assert first.score > others[0].score == others[-1].score


def test_the_commands_carry_over_every_kind_of_removal(project, server):
    library = Library(project.directory).add(*(pages := numbered(6)))
    there = ("--opensearch", server.url)

    def index(*flags):
        return json.loads(project.seedcrawl("index", library.directory, *there, *flags).stdout)

    missing = project.seedcrawl("search", library.directory, "page", *there, expect=1)
    assert f"has no index {INDEX}. Make it with seedcrawl index" in missing.stderr
    assert index("--shards", 2) == {"pages": 6, "changed": 6}

    library.add(copy_of(pages[5].url, pages[0].url), page(pages[1].url, status=Status.OFF_TOPIC))
    assert index() == {"pages": 4, "changed": 3}
    project.seedcrawl("forget", library.directory, pages[2].url)
    assert held(server) == urls(pages[3:])
    assert index() == {"pages": 3, "changed": 0}

    library.add(page(FERRY, "Night ferry"))
    [hit] = records(project.seedcrawl("search", library.directory, "ferry", *there).stdout)
    assert hit["url"] == FERRY
    refused = project.seedcrawl("search", library.directory, "a", "--subtopic=x", *there, expect=1)
    assert "no sub-topic 'x'" in refused.stderr

    with pytest.raises(SeedcrawlError, match=r"--shards 2\. Add --rebuild"):
        index_into(library.directory, server.url, shards=1)
    assert index("--rebuild") == {"pages": 4, "changed": 4}
    assert len(server.ask("GET", f"/_cat/shards/{INDEX}?format=json")) == 2


def test_a_page_that_forget_cannot_remove_is_named_and_never_shown(
    project, server, gateway, tmp_path
):
    logins = []

    def writable_by_ann(request):
        logins.append(login := request.headers["Authorization"])
        if "_bulk" in request.path and login != f"Basic {b64encode(b'ann:pw').decode()}":
            return 403, json.dumps(error_of(403, "security_exception")).encode()
        return gateway.forward(request)

    def forget(directory, url):
        done = project.seedcrawl("forget", directory, url)
        return json.loads(done.stdout)["indexes_left"], done.stderr

    gateway.answer = writable_by_ann
    library = Library(project.directory).add(*(pages := numbered(4)))
    index_into(library.directory, f"http://ann:pw@{gateway.address}")
    index = f"{gateway.url}/{INDEX}"
    with opened(library, gateway.url) as searcher:
        logins.clear()
        project.env |= {"OPENSEARCH_USERNAME": "bob", "OPENSEARCH_PASSWORD": "elsewhere"}
        left, said = forget(library.directory, pages[0].url)
        assert left == [index] and f"--opensearch {index}" in said and set(logins) == {None}
        found = searcher.search(Query("page", with_facets=True))
        assert sorted(urls_of(found)) == urls(pages[1:])
        assert found.total == sum(found.facets["site"].values()) == 3
    library.add(page(pages[0].url, "Another title"))
    with opened(library, gateway.url) as searcher:
        assert searcher.search(Query("page")).total == 3
    assert held(server) == urls(pages)

    logins.clear()
    copy = shutil.copytree(library.directory, tmp_path / "copy")
    assert forget(copy, pages[2].url)[0] == [index] and not logins

    project.env |= {"OPENSEARCH_USERNAME": "ann", "OPENSEARCH_PASSWORD": "pw"}
    assert forget(library.directory, pages[0].url)[0] == []
    assert held(server) == urls(pages[1:])


def test_an_open_searcher_follows_the_collection(library, server):
    index_into(library.directory, server.url)
    with opened(library, server.url) as searcher:
        assert searcher.search(Query("ferry")).total == 0
        library.add(page(FERRY, "Night ferry"))
        # A search waits only briefly for the update that it begins.
        assert any(searcher.search(Query("ferry")).total for _ in range(2_000))
        shutil.rmtree(library.directory)
        with pytest.raises(SeedcrawlError, match="There is no collection"):
            for _ in range(2_000):
                searcher.search(Query("ferry"))


def test_a_killed_run_resumes_with_just_what_is_missing(project, server, gateway, monkeypatch):
    library = Library(project.directory).add(*(pages := numbered(520)))
    positions = []

    def kill_at_the_second_batch(request):
        if request.path.endswith("_bulk"):
            positions.append(position(server))
            if len(positions) == 2:
                os.kill(process.pid, signal.SIGKILL)
                return 500, b""
        return gateway.forward(request)

    gateway.answer = kill_at_the_second_batch
    process = project.spawn("seedcrawl", "index", library.directory, "--opensearch", gateway.url)
    project.finish(process, -signal.SIGKILL)
    stored = held(server)
    assert len(stored) == 500
    assert position(server) == positions[0]

    # The index state never heard that this page was sent.
    library.sql("DELETE FROM pages WHERE url = ?", stored[0])
    monkeypatch.setattr(index, "MOST_HITS", 150)
    assert index_into(library.directory, server.url) == (519, 21)
    assert held(server) == urls(each for each in pages if each.url != stored[0])
    assert position(server) != positions[0]


def test_a_busy_or_narrow_server_gets_every_page(library, server, gateway):
    library.add(*(pages := numbered(12)))
    troubles = ["one item", "the request"]

    def grudging(request):
        if not request.path.endswith("_bulk"):
            return gateway.forward(request)
        lines = request.body.splitlines(keepends=True)
        if len(lines) > 12:
            return 413, b""
        if not troubles:
            return gateway.forward(request)
        if troubles.pop() == "the request":
            return 429, json.dumps(error_of(429, "circuit_breaking_exception")).encode()
        request.body = b"".join(lines[2:])
        answer = json.loads(gateway.forward(request)[1])
        answer["items"].insert(0, {"index": error_of(429, "rejected_execution_exception")})
        return 200, json.dumps(answer).encode()

    gateway.answer = grudging
    assert index_into(library.directory, gateway.url) == (12, 12)
    assert held(server) == urls(pages) and not troubles


def test_a_busy_shard_is_asked_again_and_a_failing_one_is_reported(library, server, gateway):
    def troubled(request):
        status, body = gateway.forward(request)
        if "_search" in request.path and troubles:
            failures = [{"shard": 0, "reason": {"type": troubles.pop(), "reason": "as wished"}}]
            shards = {"total": 2, "successful": 1, "failed": 1, "failures": failures}
            body = json.dumps(json.loads(body) | {"_shards": shards}).encode()
        return status, body

    index_into(library.add(page(FERRY, "Night ferry")).directory, server.url)
    troubles, gateway.answer = [], troubled
    with opened(library, gateway.url) as searcher:
        for kind, missing in (("rejected_execution", 0), ("node_disconnected", 1)):
            troubles.append(f"{kind}_exception")
            found = searcher.search(Query("ferry"))
            assert (urls_of(found), found.missing_shards) == ([FERRY], missing)
        troubles.append("script_exception")
        with pytest.raises(SeedcrawlError, match="failed: script_exception"):
            searcher.search(Query("ferry"))


def test_a_refused_page_stops_the_run_and_is_sent_by_the_next(library, server, monkeypatch, capsys):
    monkeypatch.setattr(client, "_PAUSES", (0,))
    index_into(library.add(page(TIMES, "Ferry times")).directory, server.url)
    library.add(page(FERRY, "Night ferry"))
    before = position(server)
    # A full disk gives 429, for as long as it is full.
    for block in ("read_only_allow_delete", "write"):
        server.ask("PUT", f"/{INDEX}/_settings", {f"index.blocks.{block}": True})
        with pytest.raises(SeedcrawlError, match=f"refused {FERRY} .*blocked.*Nothing is skipped"):
            index_into(library.directory, server.url)
        with opened(library, server.url) as searcher:
            assert urls_of(searcher.search(Query("ferry"))) == [TIMES]
        assert "may be out of date" in capsys.readouterr().err
        server.ask("PUT", f"/{INDEX}/_settings", {f"index.blocks.{block}": None})
    assert position(server) == before
    assert index_into(library.directory, server.url) == (2, 1)


def test_no_collection_changes_the_index_of_another_unasked(library, server, tmp_path, capsys):
    index_into(library.add(*(pages := numbered(3))).directory, server.url)
    namesake = Library(tmp_path / "other" / "collection").add(page(FERRY, "Night ferry"))
    copy = Library(shutil.copytree(library.directory, tmp_path / "copy" / "collection"))
    for other in (namesake, copy):
        with pytest.raises(SeedcrawlError, match=f"collection in {library.directory}.*--take-over"):
            index_into(other.directory, server.url, rebuild=True)
    with pytest.raises(SeedcrawlError, match=f"end the URL with /{INDEX}"):
        opened(namesake, server.url)
    with opened(namesake, f"{server.url}/{INDEX}") as searcher:
        assert searcher.search(Query("")).total == 3
    assert "searched as it is" in capsys.readouterr().err
    assert held(server) == urls(pages)

    assert index_into(namesake.directory, server.url, take_over=True) == (1, 4)
    assert held(server) == [FERRY]
    with pytest.raises(SeedcrawlError, match="belongs to"):
        index_into(library.directory, server.url)

    server.ask("PUT", "/invoices/_doc/1", {"url": "theirs"})
    with pytest.raises(SeedcrawlError, match="did not make"):
        index_into(library.directory, f"{server.url}/invoices", rebuild=True, take_over=True)
    assert held(server, "invoices") == ["theirs"]


def test_whatever_is_replaced_or_damaged_is_noticed(project, server, tmp_path, monkeypatch):
    library = Library(project.directory).add(*(pages := numbered(4)))
    directory = library.directory
    index_into(directory, server.url)
    backup = shutil.copytree(directory, tmp_path / "backup")

    other = Library(tmp_path / "other").add(page(FERRY, "Night ferry"))
    project.seedcrawl("merge", other.directory, "--into", directory)
    assert index_into(directory, server.url) == (5, 1)

    [hit] = server.ask("GET", f"/{INDEX}/_search?size=1")["hits"]["hits"]
    server.ask("DELETE", f"/{INDEX}/_doc/{hit['_id']}?refresh=true")
    assert index_into(directory, server.url) == (5, 1)

    (directory / f"search-index/opensearch-{INDEX}/ledger.sqlite3").write_text("damaged" * 99)
    assert index_into(directory, server.url) == (5, 0)

    for file in directory.glob("*.sqlite3*"):
        file.unlink()
    library.add(page(TIMES, "Ferry times"))
    assert index_into(directory, server.url) == (1, 6)

    shutil.rmtree(directory)
    backup.rename(directory)
    with pytest.raises(SeedcrawlError, match=r"was replaced.*--take-over"):
        index_into(directory, server.url)
    assert index_into(directory, server.url, take_over=True) == (4, 5)
    assert held(server) == urls(pages)

    monkeypatch.setattr(updating, "FORMAT", "a later one")
    assert index_into(directory, server.url) == (4, 4)


def test_a_login_is_sent_and_never_stored(library, server, gateway, monkeypatch):
    password = "s3cr@t/#ü"
    expected = f"Basic {b64encode(f'ann:{password}'.encode()).decode()}"

    def guarded(request):
        if request.headers["Authorization"] != expected:
            return 401, b"Unauthorized"
        request.path = request.path.removeprefix("/behind")
        return gateway.forward(request)

    gateway.answer = guarded
    library.add(page(FERRY, "Night ferry"))
    index_into(library.directory, f"http://ann:{password}@{gateway.address}/behind/boats")
    monkeypatch.setenv("OPENSEARCH_USERNAME", "ann")
    monkeypatch.setenv("OPENSEARCH_PASSWORD", password)
    with opened(library, f"{gateway.url}/behind/boats") as searcher:
        assert urls_of(searcher.search(Query("ferry"))) == [FERRY]
    files = [path.read_bytes() for path in library.directory.rglob("*") if path.is_file()]
    assert b"s3cr" not in b"".join(files)
    assert "s3cr" not in str(server.ask("GET", "/boats"))


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    """A collection with all its vectors, and its own index."""
    library = filled(tmp_path_factory.mktemp("judged") / "collection").add(*JUDGED)
    update_index(library.directory)
    return library


@pytest.fixture
def judged(embedded, tmp_path):
    return Library(shutil.copytree(embedded.directory, tmp_path / "judged" / "collection"), None)


def quality(searcher, ranking):
    return statistics.mean(
        ndcg(urls_of(searcher.search(Query(text, ranking=ranking))), relevant)
        for text, relevant in QUESTIONS.items()
    )


def searches_by_shard(server):
    shards = server.ask("GET", f"/{INDEX}/_stats/search?level=shards")["indices"][INDEX]["shards"]
    return {number: copy["search"]["query_total"] for number, (copy,) in shards.items()}


def test_both_layouts_rank_as_well_as_the_built_in_index(judged, server):
    index_into(judged.directory, server.url, shards=3)
    index_into(judged.directory, f"{server.url}/terms", partition="term")
    with (
        judged.open() as ours,
        opened(judged, server.url) as by_document,
        opened(judged, f"{server.url}/terms") as by_term,
    ):
        hybrid, bm25 = quality(ours, "hybrid"), quality(ours, "bm25")
        assert hybrid > bm25 + 0.1 > 0.4
        assert quality(by_document, "hybrid") == pytest.approx(hybrid, abs=0.02)
        assert quality(by_document, "bm25") == pytest.approx(bm25, abs=0.02)
        assert quality(by_term, "bm25") == pytest.approx(bm25, abs=0.02)
        assert by_term.search(Query("cars")) == by_term.search(Query("cars", ranking="bm25"))

        birds = "birds that travel to warm countries"
        narrowed = (f"{birds} -scarce", f'{birds} "in Africa"', f"{birds} site:swallows.test")
        others = (
            ABOUT_THE_LAMP,
            "malria treatment",
            "Zertifikats",
            "Bird migration",
            "tax on yachts",
        )
        for query in (
            *(Query(text, with_facets=True) for text in (birds, *narrowed, *others)),
            Query(birds, site="swallows.test"),
            Query("keeping bees healthy", offset=1, limit=2),
        ):
            assert unranked(by_document.search(query)) == unranked(ours.search(query)), query.text
        snippets = {hit.url: hit.snippet for hit in by_document.search(Query(ABOUT_THE_LAMP)).hits}
        assert BURIED in snippets[url("annals")]
        alike = [
            [hit.url for hit in it.similar(url_id(url("swallows")), 3)]
            for it in (ours, by_document)
        ]
        assert alike[0] == alike[1] and alike[0][0] == url("migration")


def test_a_large_index_compares_a_query_with_its_nearest_cells(
    judged, server, gateway, monkeypatch
):
    def near(text):
        """Returns the hits, and how many pages the last search by vector compared."""
        with opened(judged, gateway.url) as searcher:
            found = searcher.search(Query(text))
        counted = server.ask("POST", f"/{INDEX}/_count", {"query": compared.pop()})
        return names(found), counted["count"]

    def noting(request):
        if b"script_score" in request.body:
            compared.append(json.loads(request.body)["query"]["script_score"]["query"])
        return gateway.forward(request)

    compared, gateway.answer = [], noting
    monkeypatch.setattr(fusion, "NOMINEES", 2)
    pages, _ = index_into(judged.directory, server.url, shards=2)
    assert near("protecting a database from hackers") == (["injection"], pages)

    monkeypatch.setattr(cells, "PASSAGES_FOR_CELLS", 10)
    monkeypatch.setattr(cells, "_PROBES", 2)
    assert index_into(judged.directory, server.url) == (pages, pages)
    found, count = near("protecting a database from hackers")
    assert found == ["injection"] and count < pages * 0.7

    assert main(["forget", str(judged.directory), url("injection")]) == 0
    assert index_into(judged.directory, server.url) == (pages - 1, 0)
    assert "injection" not in near("protecting a database from hackers")[0]


def test_a_search_says_what_lacks_vectors_and_a_server_completes_them(judged, server):
    index_into(judged.directory, server.url)
    judged.add(page(FERRY, "Night ferry", "A ship takes passengers over the sea while they sleep."))
    query = Query("overnight boat crossing")
    with opened(judged, server.url) as searcher:
        found = searcher.search(query)
    assert found.pages_without_vectors == 1 and FERRY not in urls_of(found)
    with closing(BackgroundSearch(judged.directory, server.url)) as search:
        search.start()
        deadline = time.monotonic() + 120
        while (found := search.search(query)).pages_without_vectors:
            assert time.monotonic() < deadline
            time.sleep(0.2)
    assert urls_of(found)[0] == FERRY

    index_into(judged.directory, server.url, model="keywords")
    with opened(judged, server.url) as searcher:
        assert searcher.search(query) == searcher.search(replace(query, ranking="bm25"))


def test_by_term_a_query_asks_only_the_shards_of_its_words(library, server, capsys):
    def asked(text):
        before = searches_by_shard(server)
        assert main(["search", directory, text, *there]) == 0
        assert FERRY in capsys.readouterr().out
        return {
            shard for shard, count in searches_by_shard(server).items() if count > before[shard]
        }

    def holding(term):
        body = {"query": {"term": {"body": term}}, "explain": True}
        hits = server.ask("POST", f"/{INDEX}/_search", body)["hits"]["hits"]
        return {hit["_shard"].rpartition("[")[2][:-1] for hit in hits}

    directory, there = str(library.directory), ("--opensearch", server.url)
    library.add(page(FERRY, "Night ferry", "A slow boat."), *(pages := numbered(8)))
    library.add(*(page(each.url, "Boat", "By night.") for each in pages))
    assert main(["index", directory, *there, "--partition", "term", "--shards", "5"]) == 0
    assert len(holding("night")) == len(holding("boat")) == 1
    assert asked("boats") == holding("boat")
    assert asked("slow night boat") == holding("slow") | holding("night") | holding("boat")

    for flags, advice in (
        (["--partition=document"], "Add --rebuild"),
        (["--model=x"], "no vectors"),
    ):
        assert main(["index", directory, *there, *flags]) == 1
        assert advice in capsys.readouterr().err

    # A page that lacks a slice, as after a crash, is sent again.
    server.ask("DELETE", f"/{INDEX}/_doc/{url_id(FERRY)}?routing=0&refresh=true")
    assert index_into(library.directory, server.url) == (9, 1)
    assert main(["forget", directory, FERRY]) == 0
    assert server.ask("GET", f"/{INDEX}/_count")["count"] == 8 * 5 and not holding("slow")


def test_without_a_shard_a_search_gives_what_is_left_and_says_so(judged, server, stopped, capsys):
    pages, _ = index_into(judged.directory, server.url, shards=3)
    [lost] = [
        it for it in server.ask("GET", f"/_cat/shards/{INDEX}?format=json") if it["shard"] == "1"
    ]
    nodes = f"{stopped},{server.url}"
    with opened(judged, nodes) as searcher:
        whole = searcher.search(Query("", limit=100))
        assert (whole.total, whole.missing_shards) == (pages, 0)
        server.lose_shard(INDEX, 1)
        left = searcher.search(Query("", limit=100))
        assert (left.total, left.missing_shards) == (pages - int(lost["docs"]), 1)
        found = searcher.search(Query("looking after honeybees"))
        assert found.missing_shards == 1 and {*urls_of(left)} >= {*urls_of(found)} != set()

    assert main(["search", str(judged.directory), "bees", "--opensearch", nodes]) == 0
    assert "These results are partial: 1 shard " in capsys.readouterr().err
    assert main(["index", str(judged.directory), "--opensearch", server.url]) == 1
    assert "Start the nodes that are down" in capsys.readouterr().err


def test_by_term_a_lost_shard_costs_only_its_words_and_exclusions_hold(project, server, stopped):
    library = Library(project.directory)
    boats = [
        page(f"{FERRY}{n}", "Boat", "A slow one." if n % 2 else "A fast one.") for n in range(12)
    ]
    index_into(library.add(*boats).directory, server.url, partition="term", shards=4)
    routes = server.ask("GET", f"/{INDEX}")[INDEX]["mappings"]["_meta"]["seedcrawl"][
        "routes"
    ].split()
    assert route_of("slow", routes) != route_of("boat", routes)
    server.lose_shard(INDEX, routes.index(route_of("slow", routes)))
    with opened(library, f"{server.url},{stopped}") as searcher:
        found = searcher.search(Query("slow boat", limit=20))
        assert (sorted(urls_of(found)), found.missing_shards) == (urls(boats), 1)
        found = searcher.search(Query("boat -slow"))
        assert found.missing_shards == 1 and {*urls(boats[::2])} >= {*urls_of(found)} != set()
        found = searcher.search(Query('"slow one"'))
        assert (found.total, found.missing_shards) == (0, 1)

    served = Served(project, "--opensearch", server.url)
    assert served.api("search", q="slow boat")["missing_shards"] == 1
    assert "These results are partial: 1 shard " in served.get("/", q="slow boat").text


def test_an_index_of_an_earlier_version_is_made_anew_by_a_search(library, server):
    index_into(library.add(page(FERRY, "Night ferry")).directory, server.url, shards=2)
    label = server.ask("GET", f"/{INDEX}")[INDEX]["mappings"]["_meta"]["seedcrawl"]
    label = {name: label[name] for name in ("id", "folder", "position")}
    server.ask("PUT", f"/{INDEX}/_mapping", {"_meta": {"seedcrawl": label | {"format": "99.1"}}})
    with pytest.raises(SeedcrawlError, match="another version"):
        opened(library, server.url)
    server.ask("PUT", f"/{INDEX}/_mapping", {"_meta": {"seedcrawl": label | {"format": "1.3"}}})
    with opened(library, server.url) as searcher:
        assert urls_of(searcher.search(Query("fery"))) == [FERRY]
    assert len(searches_by_shard(server)) == 2


@pytest.mark.parametrize("partition", PARTITIONS)
def test_a_page_that_opted_out_of_search_leaves_the_cluster(tmp_path, server, partition):
    library = Library(tmp_path / "collection").add(*OPTING_OUT[:-1])
    library.add(replace(OPTING_OUT[-1], signals=()))
    assert index_into(library.directory, server.url, partition=partition).pages == 4
    library.add(OPTING_OUT[-1])
    with closing(Search(library.directory, server.url)) as search:
        assert_honoured(search)
    assert held(server) == urls(OPTING_OUT[:-1])

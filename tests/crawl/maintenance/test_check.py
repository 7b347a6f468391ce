import pytest

from seedcrawl.core.urls import url_id
from tests.crawl.maintenance.conftest import Copy
from tests.crawl.maintenance.sample import BRANCH, COPIES, HOME, MISSING, OLD, ONLY_LEAD, SECRET
from tests.support.web import Reply, html, prose, redirect

PAGE = url_id(BRANCH)
DERIVED = {
    "signature changed": (
        "signatures",
        f"UPDATE signatures SET minhash = x'00' WHERE page = {PAGE}",
    ),
    "signature lost": ("signatures", f"DELETE FROM signatures WHERE page = {PAGE}"),
    "stray signature": ("signatures", f"INSERT INTO signatures VALUES ({url_id(MISSING)}, x'00')"),
    "bands lost": ("signatures", f"DELETE FROM bands WHERE page = {PAGE}"),
    "stray band": ("signatures", "INSERT INTO bands VALUES (1, 2)"),
    "original lost": ("duplicates", "UPDATE pages SET duplicate_of = 7 WHERE duplicate_of"),
    "page count": ("counters", "UPDATE page_counts SET pages = 99 WHERE status = 'kept'"),
    "job count": ("counters", "DELETE FROM job_counts WHERE state = 3"),
    "places spent": ("counters", "UPDATE frontier SET spent = spent + 1"),
    "sums": ("dispersion", "UPDATE snapshots SET state = x'00' WHERE name = 'dispersion'"),
    "learnt": (
        "strategy",
        "UPDATE snapshots SET state = substr(state, 1, 900) WHERE name != 'dispersion'",
    ),
    "figures": ("dispersion", "UPDATE meta SET value = '[1, 1]' WHERE key = 'dispersion'"),
    "job lost": ("unfinished_pages", f"DELETE FROM jobs WHERE id = {PAGE}"),
    "job undone": ("unfinished_pages", f"UPDATE jobs SET state = 0 WHERE id = {url_id(OLD)}"),
    "job's id": ("jobs", f"UPDATE jobs SET id = 5 WHERE id = {url_id(ONLY_LEAD)}"),
    "job's URL": ("jobs", f"UPDATE jobs SET url = 'x' WHERE id = {PAGE}"),
    "host lost": ("jobs", "DELETE FROM hosts WHERE host = 'lonely.test'"),
    "stray fetch": (
        "fetches",
        "INSERT INTO fetches SELECT 999, 1, url, 0, 200, '', '', 0, '[]', '[]', text, links, body "
        "FROM fetches LIMIT 1",
    ),
    "index lost": ("indexes", "DROP INDEX jobs_queued"),
    "trigger lost": ("indexes", "DROP TRIGGER page_added"),
    "scrub owed": ("forgotten_text", "INSERT INTO meta VALUES ('scrub owed', 'true')"),
}
DAMAGED = {
    "body": ("pages", f"UPDATE fetches SET body = substr(body, 1, 30) WHERE page = {PAGE}"),
    "text": ("pages", f"UPDATE fetches SET text = x'0102' WHERE page = {PAGE}"),
    "empty text": ("pages", f"UPDATE fetches SET text = x'' WHERE page = {PAGE}"),
    "links": ("pages", f"UPDATE fetches SET links = 7 WHERE page = {PAGE}"),
    "headers": ("pages", f"UPDATE fetches SET headers = '[[' WHERE page = {PAGE}"),
    "title": ("pages", f"UPDATE pages SET title = CAST(x'ff' AS TEXT) WHERE id = {PAGE}"),
    "URL": ("pages", f"UPDATE pages SET url = url || 'x' WHERE id = {PAGE}"),
    "status": ("pages", f"UPDATE pages SET status = 'kep' WHERE id = {PAGE}"),
    "fetch lost": ("pages", f"DELETE FROM fetches WHERE page = {PAGE}"),
    "another's fetch": ("pages", f"UPDATE pages SET fetch = fetch - 1 WHERE id = {PAGE}"),
    "page lost": ("lost_pages", f"DELETE FROM pages WHERE id = {PAGE}"),
}


def found_by_check(copy):
    return {problem["check"]: problem for problem in copy.json("check", expect=1)["problems"]}


def test_a_sound_collection_passes_and_is_not_changed(copy):
    pages = copy.pages()
    statuses = {page["status"] for page in pages.values()}
    assert statuses == {"kept", "duplicate", "off_topic", "refused", "failed"}
    before = (copy.directory / "collection.sqlite3").read_bytes()
    assert copy.json("check") == {"sound": True, "pages": len(pages), "problems": []}
    assert (copy.directory / "collection.sqlite3").read_bytes() == before


@pytest.mark.parametrize("damage", DERIVED)
def test_what_is_derived_is_checked_and_rebuilt(copy, damage):
    flaw, statement = DERIVED[damage]
    pages, status = copy.pages(), copy.json("status")
    copy.sql(statement)
    assert found_by_check(copy)[flaw]["mend"] == f"seedcrawl check {copy.directory} --repair"
    report = copy.json("check", "--repair")
    assert (flaw in report["repaired"], report["queued"], report["sound"]) == (True, 0, True)
    assert (copy.pages(), copy.json("status")) == (pages, status)


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_page_is_named_and_queued_again(copy, damage):
    flaw, statement = DAMAGED[damage]
    pages = copy.pages()
    copy.sql(statement)
    assert found_by_check(copy)[flaw]["examples"][0].startswith(BRANCH)
    assert copy.json("check", "--repair")["queued"] == 1
    assert copy.json("why", BRANCH)["status"] == "queued"
    assert copy.pages() == {url: page for url, page in pages.items() if url != BRANCH}


def test_a_duplicate_stands_in_for_a_damaged_original(copy, on_a_terminal):
    copy.sql("UPDATE fetches SET body = x'00' WHERE page = ?", url_id(SECRET))
    assert SECRET in copy.run("check", expect=1)
    assert "--repair" in copy.errors
    assert "Queued 1 URL again" in copy.run("check", "--repair")
    pages = copy.pages()
    assert sorted(pages[url]["status"] for url in COPIES) == ["duplicate", "kept"]
    assert "is sound" in copy.run("check")


def test_an_index_that_disagrees_with_its_table_is_rebuilt(copy):
    [(root,)] = copy.sql("SELECT rootpage FROM sqlite_schema WHERE name = 'hosts_by_site'")
    path = copy.directory / "collection.sqlite3"
    data = path.read_bytes()
    start = data.index(b"lonely.test", (root - 1) * 4096)
    path.write_bytes(data[:start] + b"lonelz" + data[start + 6 :])
    assert list(found_by_check(copy)) == ["indexes"]
    assert copy.json("check", "--repair")["repaired"] == ["indexes"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: data[:100],
        lambda data: b"not a database " * 999,
    ],
    ids=["empty", "header", "garbage"],
)
def test_a_file_with_no_row_left_gives_a_message_and_is_left_as_it_is(copy, spoil):
    path = copy.directory / "collection.sqlite3"
    path.write_bytes(ruined := spoil(path.read_bytes()))
    for command in (["check"], ["check", "--repair"], ["export"], ["retry"], ["forget", HOME]):
        copy.run(*command, expect=1)
        assert "Error: " in copy.errors
    assert path.read_bytes() == ruined


def test_a_missing_collection_is_not_created(tmp_path, capsys):
    nowhere = Copy(tmp_path / "nowhere", capsys)
    for command in (["check", "--repair"], ["retry"], ["forget", HOME, "--block"]):
        nowhere.run(*command, expect=1)
        assert "There is no collection" in nowhere.errors
    assert not nowhere.directory.exists()


def test_a_running_crawl_and_a_killed_one_are_sound_and_only_readers_get_in(project, web, capsys):
    def endless(hit):
        number = int(hit.url.rpartition("/")[2].replace("robots.txt", "3"))
        links = [f"http://s{n % 40}.test/{n}" for n in range(number * 3, number * 3 + 6)]
        if number % 11 == 3:
            return Reply(status=404)
        if number % 11 == 4:
            return redirect(links[0])
        return Reply(html(prose(number // 2), links), delay=0.2)

    web.fallback = endless
    project.seed("http://s1.test/1", "http://s2.test/2")
    crawl, live = project.start(CONCURRENT_REQUESTS=4), Copy(project.directory, capsys)
    for requests in range(30, 90, 15):
        web.wait_for(lambda: len(web.hits) > requests)  # noqa: B023
        live.assert_sound()
    for command in (["forget", "--site", "s1.test"], ["check", "--repair"]):
        live.run(*command, expect=1)
        assert "A crawl or another command is using" in live.errors
    assert live.json("retry", "--dry-run")["queued"]
    retried = live.json("retry")
    assert retried["queued"] and retried["next"] is None, "the crawl itself queues them"
    web.wait_for(lambda: live.json("retry", "--dry-run")["queued"])
    assert crawl.poll() is None
    project.stop_all()
    live.assert_sound()
    assert live.json("retry")["queued"]
    live.assert_sound()
    assert live.json("forget", "--site", "s1.test", "--site", "s2.test")["pages"]
    live.assert_sound()
    limit = live.json("status")["fetched"] + 8
    project.crawl(SEEDCRAWL_MAX_PAGES=limit)
    assert live.json("status")["fetched"] == limit
    live.assert_sound()

"""What sites ask is learnt politely, survives crashes and upkeep, and follows a refresh."""

import json
import shutil
import threading
import zlib
from collections import Counter

from seedcrawl import open_collection
from seedcrawl.cli.main import main
from seedcrawl.core.filters import AI_USES, Filters
from seedcrawl.core.opt_outs import TDMREP_PATH
from seedcrawl.core.zstd import zstd
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.filters import FilteredPages, LeftOut
from tests.crawl.refresh.sites import query, refresh
from tests.promises.stored import unpack_folder
from tests.support.project import records
from tests.support.web import Reply, html, prose, redirect, robots

AI = list(AI_USES)
CC_BY = "https://creativecommons.org/licenses/by/4.0/"


def tdmrep(location="/"):
    return Reply(json.dumps([{"location": location, "tdm-reservation": 1}]), content_type=None)


def opt_outs(directory):
    with open_collection(directory) as collection:
        return {page.url: list(page.opt_outs) for page in collection.pages()}


def found(directory):
    with open_collection(directory) as collection:
        return {hit.url: bool(hit.snippet) for hit in collection.search("", limit=50).hits}


def left_out(directory, *purposes):
    with Collection(directory) as collection:
        return FilteredPages(collection, Filters(purposes=purposes)).left_out()


def test_each_site_with_a_page_is_asked_once_and_politely(web, project, crawl):
    expected = {web.page(f"http://a.test/{'ab'[n % 2]}/{n}"): AI * (n % 2) for n in range(4)}
    web[f"http://a.test{TDMREP_PATH}"] = redirect("/rights.json")
    web["http://a.test/rights.json"] = tdmrep("/b/")
    web["http://b.test/robots.txt"] = robots(
        "User-agent: *\nContent-Signal: search=no\nDisallow: /.well-known/"
    )
    expected[web.page("http://b.test/a/1")] = ["search"]
    expected[web.page("http://c.test/a/1")] = []
    project.seed(*expected, "http://dead.test/a/1")

    crawl(DOWNLOAD_DELAY=0.1, SEEDCRAWL_MAX_PAGES=7, SEEDCRAWL_ALLOW_URLS="*/a/*,*/b/*")

    assert opt_outs(project.directory) == expected
    assert [hit.host for hit in web.asked_for_tdmrep] == ["c.test"]
    assert set(Counter(web.requested()).values()) == {1}
    assert len(web.requested("a.test")) == 6
    assert min(web.gaps("a.test")) >= 0.1
    assert query(project, "SELECT count(*), sum(counted) FROM pages") == [(7, 7)]


def test_no_page_is_free_before_its_site_has_been_asked(web, project, capsys):
    free, reserved, broken = (web.page(f"http://{name}.test/") for name in ("a", "b", "c"))
    killed = threading.Event()
    web[f"http://a.test{TDMREP_PATH}"] = lambda _: killed.wait(60) and Reply(status=404)
    web[f"http://b.test{TDMREP_PATH}"] = lambda _: killed.wait(60) and tdmrep()
    web[f"http://c.test{TDMREP_PATH}"] = lambda _: killed.wait(60) and Reply(status=500)
    project.seed(free, reserved, broken)
    process = project.start()
    web.wait_for(lambda: len(web.requested()) == 6)
    process.kill()
    process.communicate()
    killed.set()
    assert opt_outs(project.directory) == {free: AI, reserved: AI, broken: AI}
    assert left_out(project.directory, "ai-train") == LeftOut(3, {}, 3, 0)
    assert main(["export", str(project.directory)]) == 0
    assert "or may have, are included: 3 on sites whose tdmrep" in capsys.readouterr().err

    project.crawl()
    assert opt_outs(project.directory) == {free: [], reserved: AI, broken: []}
    assert Counter(web.requested())[f"http://b.test{TDMREP_PATH}"] == 2

    web[f"http://b.test{TDMREP_PATH}"] = Reply(hang_up=True)
    web[f"http://c.test{TDMREP_PATH}"] = tdmrep()
    refresh(project, "--all")
    assert opt_outs(project.directory) == {free: [], reserved: AI, broken: AI}


def test_the_versions_of_a_page_that_refused_archives_stay_out_of_them(web, project, capsys):
    urls = gone, moved, lifted, free = [f"http://{name}.test/" for name in "abcd"]
    tag = '<meta name="robots" content="noarchive">'
    for url in urls:
        web.page(url, head=tag * (url in (moved, lifted)))
    project.seed(*urls)
    project.crawl()
    web.page(gone, head=tag)
    refresh(project, "--all")
    web[gone], web[moved] = Reply(status=410), redirect(free, 301)
    web.page(lifted, text=prose("lifted"))
    web.page(free, text=prose("free"))
    refresh(project, "--all")

    def archived(*flags):
        file = project.folder / "all.warc"
        assert main(["export", str(project.directory), "--versions", "-o", str(file), *flags]) == 0
        return {it for it in (*urls, "lifted", "free") if prose(it) in file.read_text()}

    assert archived("--all") == {free, "free", "lifted"}
    assert "Left out 2 earlier versions that opted out." in capsys.readouterr().err
    assert archived("--all", "--ignore-opt-outs") == {*urls, "free", "lifted"}


def serve(web, url, *, head="", headers=None, repeats_headers=True):
    """A page that answers 304 for as long as its body is the same."""
    body, headers = html(prose(url), head=head), headers or {}
    tag = {"ETag": f'"{zlib.crc32(body.encode())}"'}

    def reply(hit):
        if hit.headers.get("If-None-Match") == tag["ETag"]:
            return Reply(status=304, headers=tag | (headers if repeats_headers else {}))
        return Reply(body, headers=tag | headers)

    web[url] = reply


def test_a_refresh_follows_each_source_both_ways_and_upkeep_keeps_them(web, project, tmp_path):
    names = ("header", "terse", "tag", "robots", "file")
    urls = header, terse, tag, in_robots, in_file = [f"http://{name}.test/" for name in names]

    def publish(*, opts_out):
        serve(web, header, headers={"Content-Usage": "search=n"} if opts_out else {})
        serve(web, terse, headers={"X-Robots-Tag": "noarchive"}, repeats_headers=False)
        tags = f'<meta name="robots" content="nosnippet"><link rel="license" href="{CC_BY}">'
        serve(web, tag, head=tags * opts_out)
        rule = "Content-Signal: search=no, ai-train=no" * opts_out
        web[f"{in_robots}robots.txt"] = robots(f"User-agent: *\n{rule}")
        web[f"http://file.test{TDMREP_PATH}"] = tdmrep() if opts_out else Reply(status=404)

    def assert_state(directory, *, opts_out):
        asked = {header: ["search"], tag: ["snippet"], in_robots: ["ai-train", "search"]}
        expected = {url: uses * opts_out for url, uses in (asked | {in_file: AI}).items()}
        assert opt_outs(directory) == expected | {terse: ["archive"]}
        shown = {terse: True, tag: False, in_file: True} if opts_out else dict.fromkeys(urls, True)
        assert found(directory) == shown
        with open_collection(directory) as collection:
            assert collection.page(tag).license == (CC_BY if opts_out else None)

    serve(web, in_robots)
    serve(web, in_file)
    publish(opts_out=True)
    project.seed(*urls)
    project.crawl("-o", "feed.jsonl")
    assert_state(project.directory, opts_out=True)
    feed = records((project.folder / "feed.jsonl").read_text())
    assert {item["url"]: item["opt_outs"] for item in feed} == opt_outs(project.directory)

    publish(opts_out=False)
    refresh(project, "--all")
    assert_state(project.directory, opts_out=False)
    earlier = shutil.copytree(project.directory, tmp_path / "earlier")

    publish(opts_out=True)
    web.hits.clear()
    refresh(project, "--all")
    assert web.requested("header.test") == [header]
    assert query(project, "SELECT count(*) FROM fetches") == [(5,)]
    assert_state(project.directory, opts_out=True)

    assert main(["reclassify", str(project.directory)]) == 0
    assert main(["merge", str(earlier), str(project.directory)]) == 0
    assert_state(earlier, opts_out=True)

    # The first block names the tables, so its loss takes a salvage.
    with (earlier / "collection.sqlite3").open("r+b") as file:
        file.write(bytes(100))
    main(["check", str(earlier), "--repair"])
    assert_state(earlier, opts_out=True)

    assert main(["forget", str(project.directory), "--site", "file.test"]) == 0
    assert not query(project, "SELECT 1 FROM site_rules WHERE host = 'file.test'")


def test_a_collection_of_the_release_has_what_its_responses_say(project):
    unpack_folder("format_3.tar.zst", project.directory)
    hidden, tagged, *others = opt_outs(project.directory)
    headers = json.dumps([["Content-Signal", "search=no"], ["Link", f"<{CC_BY}>; rel=license"]])
    query(project, "UPDATE fetches SET headers = ? WHERE url = ?", headers, hidden)
    body = html(prose(1), head='<meta name="robots" content="noai, nosnippet">')
    query(
        project, "UPDATE fetches SET body = ? WHERE url = ?", zstd.compress(body.encode()), tagged
    )
    expected = {hidden: ["search"], tagged: [*AI, "snippet"]} | {url: [] for url in others}

    for is_upgraded in (False, True):
        if is_upgraded:
            Collection(project.directory, writable=True).close()
        assert opt_outs(project.directory) == expected
        assert found(project.directory) == {tagged: False} | dict.fromkeys(others, True)
        with Collection(project.directory) as collection:
            chosen = FilteredPages(collection, Filters(purposes=("ai-train",)))
            assert [page["license"] for page in chosen.records()].count(CC_BY) == 1
            note = chosen.note_on_opt_outs()
        assert note.startswith(f"Left out 1 page: 1 opted out of ai-train. For {len(others) + 1} ")

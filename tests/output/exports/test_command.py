"""Filters, files and the graph."""

import os
import pty
import resource
import subprocess
import sys
import tracemalloc
from pathlib import Path

import networkx as nx
import pytest

from seedcrawl.api.exports import export_pages
from seedcrawl.cli.main import main
from seedcrawl.core.filters import Filters
from seedcrawl.core.page import Fetch, Outlink, Page
from seedcrawl.core.urls import url_id
from seedcrawl.output.exports import graphml
from seedcrawl.output.exports.formats import FORMATS, ExportOptions, Sink
from seedcrawl.storage.collection import Collection
from tests.output.exports import sample
from tests.output.exports.sample import BEACH, CHUNKED, HOME, HOP, HOTEL, KEPT, NEAR, SHORT, TWIN
from tests.promises.stored import unpack_folder
from tests.support.project import ROOT, records


def run(*arguments):
    return main(["export", *map(str, arguments)])


def store(collection, numbers, text="Some text."):
    with collection.transaction():
        for number in numbers:
            url, links = f"http://a.test/{number}", [Outlink(f"http://a.test/{number + 1}")]
            fetch = Fetch(
                url=url,
                fetched_at=1e9,
                status=200,
                headers=[],
                request_headers=[],
                body=text.encode(),
            )
            collection.pages.put(
                Page(url=url, job_id=url_id(url), text=text, fetch=fetch, links=links)
            )


@pytest.mark.parametrize(
    ("flags", "urls"),
    [
        ("", KEPT),
        ("--status duplicate,failed", {TWIN, NEAR, sample.MISSING}),
        ("--subtopic Lodging", {HOTEL}),
        ("--all --site coast.test", {BEACH, CHUNKED}),
        ("--site www.coast.test", {BEACH}),
        ("--language DE", {HOTEL}),
        ("--all --min-relevance 0.5", KEPT | {TWIN, NEAR}),
        ("--since 2019-05-06 --until 2019-05-06", {BEACH}),
        ("--until 2019", {BEACH}),
        ("--since 2019-06", KEPT - {BEACH}),
    ],
)
def test_filters(crawled, capsys, flags, urls):
    assert run(crawled.directory, *flags.split()) == 0
    assert {page["url"] for page in records(capsys.readouterr().out)} == urls


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        ("--status good", "Use kept, duplicate"),
        ("--subtopic golf", "beaches, mountains"),
        ("--site a.test/path", "no port or path"),
        ("--language german", "ISO 639"),
        ("--since 2021 --until 2020", "Swap them"),
        ("-o pages.xlsx", "--format"),
        ("-o nowhere/pages.csv", "a folder that you can write to"),
        ("-o .", "Is a directory"),
        ("-o collection.sqlite3 --format csv", "collection's own file"),
        ("-o pages.parquet", 'pip install "pyarrow'),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(crawled, tmp_path, monkeypatch, capsys, flags, fix):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    monkeypatch.delitem(sys.modules, "seedcrawl.output.exports.parquet", raising=False)
    assert run(crawled.directory, "-o", "pages.csv", *flags.split()) == 1
    assert fix in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_networkx_reads_the_graph_whose_links_pass_through_redirects(crawled, tmp_path):
    assert run(crawled.directory, "-o", tmp_path / "g.graphml") == 0
    graph = nx.read_graphml(tmp_path / "g.graphml")
    assert type(graph) is nx.DiGraph
    assert set(graph) == KEPT
    assert set(graph.edges) == {(HOME, BEACH), (HOME, HOTEL), (HOME, CHUNKED), (HOTEL, BEACH)}
    assert graph.edges[HOME, BEACH]["anchor"].startswith("the beach &")
    assert graph.nodes[HOTEL]["title"] == "\ufffd[2J 東京 ]]> <b> \ufffd _x0041_"
    assert graph.nodes[BEACH]["site"] == "coast.test"
    assert graph.nodes[BEACH]["depth"] == 1
    assert run(crawled.directory, "-o", tmp_path / "g.graphml.gz", "--all") == 0
    whole = nx.read_graphml(tmp_path / "g.graphml.gz")
    assert nx.shortest_path(whole, HOME, HOTEL) == [HOME, SHORT, HOP, HOTEL]
    assert whole.nodes[TWIN]["duplicate_of"] == BEACH


@pytest.mark.parametrize("name", FORMATS)
def test_a_collection_of_format_3_is_exported_and_left_as_it_is(tmp_path, capsys, name):
    unpack_folder("format_3.tar.zst", tmp_path)
    stored = (tmp_path / "collection.sqlite3").read_bytes()
    before = records((ROOT / "tests/promises/format_3.jsonl").read_text())
    kept = sum(page["status"] == "kept" for page in before)
    flags = ["--status", "kept", "--since", "2000", "-o", tmp_path / f"p.{name}"]
    assert run(tmp_path, *flags) == 0
    redirects = (
        sum(bool(page["redirects_to"]) for page in before) if name in ("warc", "wacz") else 0
    )
    assert f"Wrote {kept + redirects} pages" in capsys.readouterr().err
    assert (tmp_path / "collection.sqlite3").read_bytes() == stored


def test_pages_that_are_stored_meanwhile_are_not_in_the_export(tmp_path, monkeypatch):
    write = graphml.write_graphml

    def while_crawling(choice, sink):
        def interleaved(data):
            if data.startswith(b"<node"):
                store(collection, [3])
            sink.write(data)

        return write(choice, Sink(interleaved))

    monkeypatch.setattr(graphml, "write_graphml", while_crawling)
    with Collection(tmp_path, writable=True) as collection:
        store(collection, range(3))
        assert run(tmp_path, "-o", tmp_path / "g.graphml") == 0
    graph = nx.read_graphml(tmp_path / "g.graphml")
    assert (len(graph), len(graph.edges)) == (3, 2)


@pytest.mark.parametrize("name", FORMATS)
def test_memory_does_not_grow_with_the_collection(tmp_path, monkeypatch, name):
    monkeypatch.setattr("seedcrawl.output.exports.parquet._CHARACTERS_PER_GROUP", 200_000)
    options = ExportOptions(format=name)
    with Collection(tmp_path, writable=True) as collection:
        store(collection, range(1))
        export_pages(tmp_path, Filters(), Path(os.devnull), options)
        store(collection, range(200), f"{'word ' * 200}end.\n\n" * 50)
    tracemalloc.start()
    try:
        assert export_pages(tmp_path, Filters(), Path(os.devnull), options).pages == 200
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["p.csv.gz", "p.parquet", "p.warc"])
def test_a_disk_that_fills_leaves_the_earlier_file(crawled, tmp_path, capsys, name):
    (tmp_path / name).write_text("earlier")
    with Collection(crawled.directory):  # Its shared memory file is there before the limit.
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
        try:
            code = run(crawled.directory, "-o", tmp_path / name)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert code == 1
    assert "Free some space" in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_full_disk_behind_standard_output_is_a_clear_error(crawled):
    command = [sys.executable, "-m", "seedcrawl", "export", crawled.directory, "--language", "de"]
    with Path("/dev/full").open("wb") as full:
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert ended.returncode == 1
    assert ended.stderr.endswith("Free some space, or write to another disk.\n")


@pytest.mark.parametrize("name", ["parquet", "warc"])
def test_a_binary_format_refuses_a_terminal(crawled, monkeypatch, capsys, name):
    ours, theirs = pty.openpty()
    with os.fdopen(ours), os.fdopen(theirs, "w") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", terminal)
        assert run(crawled.directory, "--format", name) == 1
    assert "Add -o pages." in capsys.readouterr().err

"""Markdown and metadata, in exports and from Python."""

import networkx as nx
import pandas as pd
import pytest

import seedcrawl
from examples.read_csv import read_pages
from seedcrawl.core.page import Format, Status
from tests.support.stored import page_at, store

HTML, PDF, MISSING = "http://a.test/", "http://a.test/a.pdf", "http://a.test/missing"
TEXT, MARKDOWN = "Fares\nAdult 12", "# Fares\n\n- [Adult](http://a.test/adult) 12"
EXPECTED = [MARKDOWN, "\\# of \\*seats\\*  \n1\\. \\<b>"]


@pytest.fixture(autouse=True)
def _collection(project):
    about = {"author": "=Ida", "description": "What it costs", "genre": "article"}
    store(
        project.directory,
        page_at(HTML, TEXT, markdown=MARKDOWN, **about),
        page_at(PDF, "# of *seats*\n1. <b>", format=Format.PDF),
        page_at(MISSING, status_code=404, format=None).reject(Status.FAILED, "HTTP 404"),
    )


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("p.jsonl", lambda path: pd.read_json(path, lines=True)),
        ("p.csv", read_pages),
        ("p.parquet", pd.read_parquet),
    ],
)
def test_every_format_with_text_gives_markdown(project, name, read):
    done = project.seedcrawl("export", project.directory, "--text", "markdown", "-o", name)
    assert "reclassify" not in done.stderr
    pages = read(project.folder / name)
    assert list(pages["text"]) == EXPECTED
    assert list(pages)[-6:] == ["description", "genre", "words", "license", "opt_outs", "extra"]
    assert list(pages.iloc[0])[-7:-3] == ["=Ida", "What it costs", "article", 3]


def test_text_is_plain_unless_asked_and_words_are_null_without_it(project):
    pages = project.pages()
    assert (pages[HTML]["text"], pages[MISSING]["words"]) == (TEXT, None)
    assert "plain" in project.seedcrawl("export", project.directory, "--text", "x", expect=2).stderr


def test_the_graph_has_the_metadata(project):
    project.seedcrawl("export", project.directory, "-o", "p.graphml")
    node = nx.read_graphml(project.folder / "p.graphml").nodes[HTML]
    assert (node["author"], node["genre"], node["words"]) == ("=Ida", "article", 3)


def test_python_gives_the_same(project, tmp_path):
    collection = seedcrawl.open_collection(project.directory)
    assert [page.text for page in collection.pages(text="markdown")] == EXPECTED
    assert (collection.page(HTML).text, collection.page(HTML).author) == (TEXT, "=Ida")
    assert collection.page(HTML, text="markdown").text == MARKDOWN
    assert collection.page("http://other.test/") is None
    assert collection.history(HTML, text="markdown").versions[0].text == MARKDOWN
    collection.export(tmp_path / "p.parquet", text="markdown")
    assert list(pd.read_parquet(tmp_path / "p.parquet")["text"]) == EXPECTED
    with pytest.raises(seedcrawl.SeedcrawlError, match='"plain" or "markdown"'):
        collection.pages(text="html")

"""Cutting Markdown into chunks, and exporting them."""

import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import seedcrawl
from seedcrawl.cli.main import main
from seedcrawl.core.page import Format
from seedcrawl.output.exports.chunking import chunks_of
from seedcrawl.storage.pages import PageRecord
from tests.support.project import records
from tests.support.stored import page_at, store

MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
HEADER = "| Name | Size |\n| --- | --- |"
ROWS = [f"| otter {n} | {n} cm |" for n in range(40)]
LINES = [f"    print({n})  # no heading" for n in range(40)]


def texts(markdown, size):
    found = [chunk.text for chunk in chunks_of(markdown, size)]
    assert all(0 < len(text) <= size for text in found)
    rest = iter("".join(found))
    assert all(character in rest for character in markdown if character.isalnum())
    return found


def kinds(markdown):
    return [it.type for it in MARKDOWN.parse(markdown) if it.level == 0 and it.nesting >= 0]


def test_each_section_is_a_chunk_under_its_headings():
    page = (
        "Intro.\n\n# A\n\n## [B](http://b.test/) \\*1\n\nb\n\n### C\n\nc\n\n## D\n\n```\n# d\n```"
    )
    assert list(chunks_of(f"{page}\n\n# E", 100)) == [
        ((), "Intro."),
        (("A", "B *1"), "# A\n\n## [B](http://b.test/) \\*1\n\nb"),
        (("A", "B *1", "C"), "### C\n\nc"),
        (("A", "D"), "## D\n\n```\n# d\n```"),
        (("E",), "# E"),
    ]


def test_a_heading_stays_with_the_start_of_a_long_paragraph():
    first, *rest = texts("# Otters\n\n" + "They hold hands. " * 20, 100)
    assert first.startswith("# Otters\n\nThey hold hands.")
    assert all(text.startswith("They") and text.endswith("hands.") for text in rest)


@pytest.mark.parametrize("block", ["\n".join([HEADER, *ROWS]), "\n".join(["```", *LINES, "```"])])
@pytest.mark.parametrize(("first", "rest"), [("", ""), ("> ", "> "), ("1. ", "   ")])
def test_a_table_or_listing_that_just_fits_is_whole(block, first, rest):
    nested = first + f"Words.\n\n{block}\n\nMore.".replace("\n", f"\n{rest}")
    assert block in texts(f"# Heading\n\n{nested}", len(block))


def test_a_long_table_is_cut_into_tables_with_its_header():
    found = texts("\n".join([HEADER, *ROWS]), 150)
    assert all(text.startswith(HEADER) and kinds(text) == ["table_open"] for text in found)
    assert [row for text in found for row in text.split("\n")[2:]] == ROWS


def test_a_row_that_is_too_long_becomes_labelled_lines():
    found = texts(f"{HEADER}\n| a | b |\n| otter | {'very ' * 15}long |", 100)
    assert found[0] == f"{HEADER}\n| a | b |"
    assert " ".join(found[1:]).split() == ["Name:", "otter", "Size:", *["very"] * 15, "long"]


def test_a_long_listing_is_cut_into_listings_of_its_language():
    lines = [*LINES, "```", "x" * 300]
    found = [MARKDOWN.parse(text) for text in texts("\n".join(["````py", *lines, "````"]), 150)]
    assert {(token.type, token.info) for [token] in found} == {("fence", "py")}
    assert "".join(token.content for [token] in found).startswith("\n".join(lines[:-1]))


def test_lists_and_quotations_stay_what_they_are():
    items = [f"{n}. Step {n}" for n in range(1, 30)]
    assert "\n".join(texts("\n".join(items), 60)).split("\n") == items
    assert {text[:2] for text in texts("> " + "So she said. " * 30, 60)} == {"> "}
    deep = "- a\n  - b\n    - " + "\n\n      ".join(["A paragraph of the item."] * 9)
    assert not any("code_block" in kinds(text) for text in texts(deep, 70))


def test_a_cut_spoils_no_link_and_starts_no_list():
    link = "[Mr. Otter, of the river](http://a.test/b.c)"
    assert sum(text.count(link) for text in texts(f"See {link} now. " * 9, 90)) == 9
    assert {tuple(kinds(text)) for text in texts("It was. - 1. # So it is. " * 30, 50)} == {
        ("paragraph_open",)
    }


@pytest.mark.parametrize("unit", ["水獺は川に住む。", "น้ำที่นี่", "e\u0301"])
def test_text_without_spaces_is_cut_between_sentences_or_letters(unit):
    found = texts(unit * 200, 64)
    assert "".join(found) == unit * 200
    assert not any(text[0] in "。\u0301\u0e49\u0e35\u0e48" for text in found)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(
        st.sampled_from(
            [
                *(
                    "\n",
                    "\n\n",
                    "# ",
                    "> ",
                    "- ",
                    "1. ",
                    "    ",
                    "```",
                    "~~~",
                    "|",
                    "\\",
                    "*",
                    "\r",
                ),
                *(HEADER, ROWS[0], "word ", "A sentence. ", "x" * 70, "語" * 30, "[a](http://b.c)"),
                *("> " * 40, " " * 70, "-" * 70, "`" * 60),
            ]
        ),
        max_size=40,
    ),
    st.sampled_from([50, 90]),
)
@example([" " * 70, "\n", "`" * 60], 50)
@example(["[r]: http://a.test/\n", "```", "x" * 70], 50)
def test_any_text_is_held_whole_and_within_the_size(parts, size):
    texts("".join(parts), size)


def exported(directory, capsys, *flags):
    assert main(["export", str(directory), "--format", "chunks", *flags]) == 0
    return records(capsys.readouterr().out)


def test_ids_survive_an_edit_elsewhere_even_without_headings(tmp_path, capsys):
    lines = [f"* Line {n} of the report says {n * n}." for n in range(300)]
    found = []
    for name, text in (("a", lines), ("b", ["A new opening, of some length.", *lines])):
        page = page_at("http://a.test/r.pdf", "\n".join(text), format=Format.PDF)
        found.append(exported(store(tmp_path / name, page), capsys, "--chunk-size", "300"))
    before, after = ({chunk["id"] for chunk in chunks} for chunks in found)
    assert len(before) > 30
    assert len(before - after) <= 2
    assert {kind for chunk in found[0] for kind in kinds(chunk["text"])} == {"paragraph_open"}


def test_chunks_have_their_source_and_ids_of_their_own(tmp_path, capsys):
    markdown = "# Same\n\nText.\n\n# Same\n\nText."
    pages = [page_at(f"http://{n}.test/", f"Text {n}", markdown=markdown, title=n) for n in "ab"]
    chunks = exported(store(tmp_path, *pages), capsys)
    assert [(it["url"], it["title"], it["index"], it["headings"]) for it in chunks] == [
        (f"http://{n}.test/", n, index, ["Same"]) for n in "ab" for index in (0, 1)
    ]
    assert len({chunk["id"] for chunk in chunks}) == 4
    assert set(chunks[0]) == {"id", "headings", "index", *PageRecord.__annotations__}
    with seedcrawl.open_collection(tmp_path) as collection:
        assert collection.export(tmp_path / "c.parquet", format="chunks", chunk_size=99) == 2
    assert pq.read_table(tmp_path / "c.parquet").to_pylist() == [
        chunk | {"extra": "{}"} for chunk in chunks
    ]

"""CSV and Parquet, and Scrapy's own feeds."""

import codecs
import csv
import json
import xml.etree.ElementTree as ET

import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from examples.read_csv import read_pages, unescape
from seedcrawl.cli.main import main
from seedcrawl.output.exports import parquet
from seedcrawl.output.exports.jsonl_csv import safe_cell
from tests.output.exports.sample import BEACH, FORMULA, HOTEL, KEPT
from tests.support.project import records

TRICKY = st.lists(
    st.sampled_from([*"'=-＠ \t\r\n\0\x1b\x1f\x85\u200b_a\",", "_x0041", "_x005F_", "x001B"])
).map("".join)


def export(crawled, path, *flags):
    assert main(["export", str(crawled.directory), "-o", str(path), *flags]) == 0
    return path


def plain(frame):
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return [row | {name: list(row[name]) for name in ("subtopics", "opt_outs")} for row in rows]


def test_pandas_reads_csv_and_parquet_back_equal_to_the_json_lines(crawled, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_CHARACTERS_PER_GROUP", 5_000)
    expected = crawled.export("--all")
    assert {"NA", "1984", FORMULA} < {page["title"] for page in expected}
    for name in ("p.csv", "p.csv.gz"):
        assert plain(read_pages(export(crawled, tmp_path / name, "--all"))) == expected
    table = export(crawled, tmp_path / "p.parquet", "--all")
    assert plain(pd.read_parquet(table)) == [page | {"extra": "{}"} for page in expected]
    assert pq.read_metadata(table).num_row_groups > 1


def test_a_csv_is_marked_as_utf8_and_holds_no_formula_or_control(crawled, tmp_path):
    written = export(crawled, tmp_path / "p.csv").read_bytes()
    assert written.startswith(codecs.BOM_UTF8 + b"url,status,")
    titles = dict(pd.read_csv(tmp_path / "p.csv")[["url", "title"]].values)
    assert titles[BEACH] == f"'{FORMULA}"
    assert titles[HOTEL].startswith("_x001B_[2J 東京")


def test_an_empty_export_has_the_same_columns(crawled, tmp_path):
    full = pq.read_table(export(crawled, tmp_path / "full.parquet"))
    empty = pq.read_table(export(crawled, tmp_path / "empty.parquet", "--status", "gone"))
    assert (empty.num_rows, empty.schema) == (0, full.schema)
    no_rows = read_pages(export(crawled, tmp_path / "empty.csv", "--status", "gone"))
    assert list(no_rows) == full.schema.names


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\t1", "\r1", "\u3000＝1", "\u200b＋1", "'=1"]
)
def test_what_could_be_a_formula_gets_an_apostrophe(text):
    assert safe_cell(text) == f"'{text}"


@pytest.mark.parametrize("text", ["", "'Tis", "a=b", "C:\\new", "x\n- y\tz", "a_x2024.png", " é"])
def test_an_ordinary_cell_is_unchanged(text):
    assert safe_cell(text) == text


@settings(max_examples=500)
@given(TRICKY | st.text())
def test_the_documented_way_back_restores_any_cell(text):
    cell = safe_cell(text)
    assert unescape(cell) == text
    assert not cell.lstrip().startswith(tuple("=+-@"))
    assert not {"\0", "\x1b", "\x85"} & set(cell)


def test_scrapys_feeds_hold_the_kept_pages(crawled):
    def by_url(pages):
        return {page["url"]: page for page in pages}

    expected, folder = by_url(crawled.export()), crawled.folder
    assert expected.keys() == KEPT
    assert by_url(json.loads((folder / "f.json").read_text())) == expected
    assert by_url(records((folder / "f.jsonl").read_text())) == expected
    with (folder / "f.csv").open(newline="", encoding="utf-8") as file:
        rows = by_url(csv.DictReader(file))
    assert rows[BEACH]["title"] == f"'{FORMULA}"
    assert "\x1b" not in rows[HOTEL]["title"]
    for url, page in expected.items():
        assert unescape(rows[url]["title"]) == page["title"]
        assert rows[url]["subtopics"] == ",".join(page["subtopics"])
    items = ET.parse(folder / "f.xml").getroot()
    texts = {item.findtext("url"): item.findtext("text") for item in items}
    assert texts == {url: page["text"] for url, page in expected.items()}

"""What forget, merge, check and exports do with the assets of one real crawl."""

import gzip
import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest
from warcio.archiveiterator import ArchiveIterator

from seedcrawl.cli.main import main
from seedcrawl.core.urls import url_id
from seedcrawl.extract.terms_of_use import Terms
from seedcrawl.storage.assets import AssetStore
from seedcrawl.storage.collection import Collection
from tests.crawl.assets.illustrated import (
    ASSETS,
    CDN,
    FRAME,
    HOME,
    OF_SECOND_ALONE,
    SECOND,
    SITE,
    archived,
    assets_in,
    build_site,
)
from tests.support.project import Project
from tests.support.web import Web

# The frame is a page as well, and is written as one.
FILES = ASSETS - {FRAME}
OWN = f"{SITE}/second/own.png"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with Web() as web:
        project = Project(tmp_path_factory.mktemp("assets"), web.url)
        project.seed(build_site(web))
        project.crawl(SEEDCRAWL_ASSETS=True)
    return project.directory


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def test_a_frame_that_comes_to_refuse_archives_takes_its_images_along(copy):
    before = assets_in(copy)
    with Collection(copy, writable=True) as collection:
        [image] = AssetStore(collection.db).needs_of_fetch(
            collection.pages.fetch_seq(url_id(FRAME))
        )
        collection.pages.opt_outs.put_terms(url_id(FRAME), Terms(("meta:archive",)))
    assert image.url in before
    assert assets_in(copy) == before - {image.url}


def run(*arguments):
    return main(list(map(str, arguments)))


def bytes_in(directory):
    return b"".join(path.read_bytes() for path in directory.glob("collection.sqlite3*"))


def unlisted(directory):
    with Collection(directory) as collection:
        return AssetStore(collection.db).count_unlisted()


def test_forgetting_a_page_removes_the_assets_that_no_other_needs(original, copy, capsys):
    assert run("forget", copy, SECOND, "--json") == 0
    assert json.loads(capsys.readouterr().out)["assets"] == len(OF_SECOND_ALONE)
    assert assets_in(copy) == FILES - OF_SECOND_ALONE
    assert OWN.encode() in bytes_in(original)
    assert OWN.encode() not in bytes_in(copy)
    assert run("check", copy) == 0


def test_what_is_forgotten_by_its_url_or_site_stays_out_of_a_merge(original, copy, tmp_path):
    assert run("forget", copy, OWN, "--site", "cdn.test") == 0
    left = {url for url in FILES - {OWN} if not url.startswith(CDN)}
    assert assets_in(copy) == left
    assert run("merge", copy, original) == 0
    assert assets_in(copy) == left
    assert b"cdn.test/robots.txt" not in bytes_in(copy)


def test_a_merge_brings_the_assets_and_robots_files(original, tmp_path):
    assert run("merge", merged := tmp_path / "merged", original) == 0
    assert archived(merged) == archived(original)
    assert unlisted(merged) == 0
    assert run("check", merged) == 0


def test_a_repair_removes_a_damaged_asset_and_has_it_asked_for_again(copy, capsys):
    with closing(sqlite3.connect(copy / "collection.sqlite3")) as db, db:
        db.execute("UPDATE assets SET response = substr(response, 9) WHERE id = ?", (url_id(OWN),))
    assert run("check", copy, "--json") != 0
    assert OWN in capsys.readouterr().out
    assert run("check", copy, "--repair") == run("check", copy) == 0
    assert assets_in(copy) == FILES - {OWN}
    assert unlisted(copy) == 3


def test_a_salvage_saves_the_assets(copy):
    with (copy / "collection.sqlite3").open("r+b") as file:
        file.write(bytes(100))
    assert run("check", copy, "--repair") == 0
    assert assets_in(copy) == FILES


def test_an_export_has_only_the_assets_of_its_pages(copy):
    with closing(sqlite3.connect(copy / "collection.sqlite3")) as db, db:
        db.execute("UPDATE pages SET status = 'off_topic' WHERE id = ?", (url_id(SECOND),))
    assert assets_in(copy) == FILES - OF_SECOND_ALONE


def test_a_wacz_has_an_index_of_every_response_and_bodies_that_need_only_gzip(original, tmp_path):
    assert run("export", original, "-o", tmp_path / "p.wacz") == 0
    with zipfile.ZipFile(tmp_path / "p.wacz") as file:
        assert file.getinfo("archive/data.warc.gz").compress_type == zipfile.ZIP_STORED
        warc, index = file.read("archive/data.warc.gz"), file.read("indexes/index.cdx.gz")
        _, *pages = map(json.loads, file.read("pages/pages.jsonl").splitlines())
    assert {page["url"] for page in pages} == {HOME, SECOND, FRAME}
    lines, codings = gzip.decompress(index).splitlines(), {}
    assert lines == sorted(lines)
    for entry in (json.loads(line.split(b" ", 2)[2]) for line in lines):
        member = warc[int(entry["offset"]) :][: int(entry["length"])]
        record = next(ArchiveIterator(io.BytesIO(member)))
        assert record.rec_headers["WARC-Target-URI"] == entry["url"]
        assert record.rec_headers["WARC-Payload-Digest"] == entry["digest"]
        codings[entry["url"]] = record.http_headers["Content-Encoding"]
        if entry["url"] == HOME:
            assert record.raw_stream.read().startswith(b"<!doctype")
    assert codings.keys() == archived(original).keys()
    assert {url for url in codings if codings[url]} == {f"{SITE}/part.js"}

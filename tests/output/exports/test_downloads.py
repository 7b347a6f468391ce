"""Exports as streams of bytes."""

import gzip
import io
import threading

import pytest
from warcio import ArchiveIterator

from seedcrawl.api.arguments import RequestError
from seedcrawl.api.exports import export_pages, stream_export
from seedcrawl.core.filters import Filters
from seedcrawl.core.zstd import zstd
from seedcrawl.output.exports.formats import ExportOptions
from seedcrawl.output.search.contract import Query
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.filters import FilterError
from tests.output.exports.sample import KEPT
from tests.support.project import records
from tests.support.stored import page_at, store


@pytest.mark.parametrize("name", ["jsonl", "csv", "parquet", "chunks", "graphml"])
def test_a_download_has_the_bytes_of_the_file(crawled, tmp_path, name):
    options = ExportOptions(format=name)
    download = stream_export(crawled.directory, Filters(), options)
    export_pages(crawled.directory, Filters(), tmp_path / download.file_name, options)
    assert b"".join(download.content) == (tmp_path / download.file_name).read_bytes()
    assert download.count().pages == len(KEPT)


def test_a_warc_download_is_compressed_by_record(crawled):
    download = stream_export(crawled.directory, Filters(), ExportOptions(format="warc"))
    content = b"".join(download.content)
    assert download.file_name == "tourism.warc.gz"
    assert gzip.decompress(content).startswith(b"WARC/1.1")
    found = {it.rec_headers["WARC-Target-URI"] for it in ArchiveIterator(io.BytesIO(content))}
    assert found >= KEPT


def test_a_mistake_is_raised_before_the_first_byte(crawled):
    with pytest.raises(FilterError, match="no genre"):
        stream_export(crawled.directory, Filters(genre="poem"), ExportOptions())
    with pytest.raises(RequestError, match="can't be masked"):
        stream_export(crawled.directory, Filters(), ExportOptions(format="warc", mask=True))


def test_all_the_hits_of_a_search_are_exported(tmp_path, monkeypatch):
    monkeypatch.setattr("seedcrawl.api.exports._HITS_AT_ONCE", 2)
    pages = [
        page_at(f"http://a.test/{n}", f"{'otter' if n % 2 else 'heron'} {f'word{n} ' * n}")
        for n in range(12)
    ]
    query = Query("otter", limit=1, ranking="bm25", min_words=3)
    download = stream_export(store(tmp_path, *pages), query, ExportOptions())
    found = [page["url"] for page in records(b"".join(download.content).decode())]
    assert found == [f"http://a.test/{n}" for n in (3, 5, 7, 9, 11)]


def test_the_writer_stops_with_its_reader_and_its_failure_reaches_the_reader(tmp_path):
    store(tmp_path, *(page_at(f"http://a.test/{n}", f"word{n} " * 20_000) for n in range(4)))
    content = stream_export(tmp_path, Filters(), ExportOptions()).content
    assert next(content).startswith(b'{"url"')
    [writer] = (each for each in threading.enumerate() if each.name == "export")
    content.close()
    writer.join(60)
    assert not writer.is_alive()

    with Collection(tmp_path, writable=True) as collection, collection.transaction():
        collection.db.execute("UPDATE fetches SET text = x'0102030405' WHERE seq = 3")
    with pytest.raises(zstd.ZstdError):
        list(stream_export(tmp_path, Filters(), ExportOptions()).content)

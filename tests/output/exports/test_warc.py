import gzip
import subprocess
import sys
from typing import NamedTuple

import pytest
from warcio.archiveiterator import ArchiveIterator

from seedcrawl.cli.main import main
from seedcrawl.core.page import Fetch
from seedcrawl.core.urls import origin_of
from seedcrawl.output.exports.warc import response_head, without_secrets
from tests.output.exports import sample
from tests.output.exports.sample import BEACH, CHUNKED, HOP, HOTEL, NEAR, SHORT, TO_BEACH, TWIN


class Record(NamedTuple):
    kind: str
    warc: object
    http: object
    payload: bytes


def archive(crawled, path, *flags):
    """The records of each URL: its response or revisit, its request and its metadata."""
    assert main(["export", str(crawled.directory), "-o", str(path), *flags]) == 0
    by_url = {}
    with path.open("rb") as file:
        for found in ArchiveIterator(file, check_digests="raise"):
            warc = found.rec_headers
            record = Record(found.rec_type, warc, found.http_headers, found.raw_stream.read())
            by_url.setdefault(warc["WARC-Target-URI"], []).append(record)
            assert warc.protocol == "WARC/1.1"
    assert [record.kind for record in by_url.pop(None)] == ["warcinfo"]
    return by_url


def test_warcio_check_passes_on_every_record(crawled, tmp_path):
    files = [tmp_path / "all.warc", tmp_path / "all.warc.gz"]
    urls, _ = (archive(crawled, file, "--all") for file in files)
    command = [sys.executable, "-m", "warcio.cli", "check", "-v", *files]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert report.count("not checked (revisit)") == 2
    assert report.count("digest pass") == 2 * 3 * len(urls)


def test_by_default_it_holds_kept_pages_their_duplicates_and_redirects_to_them(crawled, tmp_path):
    found = archive(crawled, tmp_path / "p.warc")
    pages = sample.KEPT | {TWIN, NEAR, SHORT, HOP, TO_BEACH}
    assert found.keys() == pages | {f"{origin_of(url)}/robots.txt" for url in pages}
    assert f"via: {BEACH}\r\n".encode() in found[NEAR][2].payload
    response, request, _ = found[SHORT]
    assert (response.http.get_statuscode(), response.http["Location"]) == ("301", HOP)
    assert (request.http.protocol, request.http.statusline) == ("GET", "/1 HTTP/1.1")
    assert request.http["Host"] == "short.test"
    assert request.http["User-Agent"].startswith("seedcrawl/")
    assert request.warc["WARC-Concurrent-To"] == response.warc["WARC-Record-ID"]


def test_a_chunked_gzipped_response_has_headers_that_match_its_bytes(crawled, tmp_path):
    response = archive(crawled, tmp_path / "p.warc.gz")[CHUNKED][0]
    assert response.payload == sample.GZIPPED
    assert response.http["Content-Encoding"] == "gzip"
    assert response.http["Content-Length"] == str(len(sample.GZIPPED))
    assert response.http["Transfer-Encoding"] is None


def test_only_an_identical_payload_whose_original_is_there_is_a_revisit(crawled, tmp_path):
    found = archive(crawled, tmp_path / "p.warc")
    original, twin, (near, _, about_near) = found[BEACH][0], found[TWIN][0], found[NEAR]
    assert (twin.kind, twin.payload) == ("revisit", b"")
    assert twin.warc["WARC-Refers-To"] == original.warc["WARC-Record-ID"]
    assert twin.warc["WARC-Refers-To-Date"] == original.warc["WARC-Date"]
    assert twin.warc["WARC-Payload-Digest"] == original.warc["WARC-Payload-Digest"]
    assert near.kind == "response"
    assert f"duplicate-of: {BEACH}\r\n".encode() in about_near.payload
    alone = archive(crawled, tmp_path / "p.warc", "--site", "twin.test")[TWIN][0]
    assert (alone.kind, alone.payload) == ("response", original.payload)


def test_bodies_that_were_not_stored_are_marked(crawled, tmp_path):
    found = archive(crawled, tmp_path / "p.warc", "--all")
    cut = {url for url, (response, *_) in found.items() if response.warc["WARC-Truncated"]}
    absent_robots = {url for url in found if url.endswith("/robots.txt")}
    assert cut == {sample.NOINDEX, sample.VIDEO, HOP} | absent_robots
    for response, *_ in found.values():
        if response.kind == "response":
            assert response.http["Content-Length"] == str(len(response.payload))
    assert found[sample.VIDEO][0].http["X-Crawler-Content-Length"] == "200000"


def test_no_credential_gets_out_and_other_headers_keep_their_bytes(crawled, tmp_path):
    found = archive(crawled, tmp_path / "p.warc.gz", "--all")
    written = gzip.decompress((tmp_path / "p.warc.gz").read_bytes())
    assert b"hunter2" not in written
    assert found[HOP][0].http["Location"] == HOTEL
    assert b"X-Place: Z\xfcrich\r\n" in written


@pytest.mark.parametrize(
    ("value", "clean"),
    [
        ("//u:p@a.test/", "//a.test/"),
        ("HTTPS://u:p w@d@a.test/", "HTTPS://a.test/"),
        ("http:\\\\u:p@a.test/", "http:\\\\a.test/"),
        ("https:u:p@a.test/", "https:a.test/"),
        ("0; url=ftp://u:p@a.test/", "0; url=ftp://a.test/"),
        ("<//u:p@a.test>; rel=a, <http://u@b.test>", "<//a.test>; rel=a, <http://b.test>"),
        ("https://a.test/@me?to=a@b.test", "https://a.test/@me?to=a@b.test"),
        ("a\r\nInjected: 1", "a Injected: 1"),
    ],
)
def test_a_login_is_taken_from_a_header_however_its_url_is_written(value, clean):
    fetch = Fetch(url=BEACH, fetched_at=0, status=200, headers=[("X", value)], request_headers=[])
    assert f"\r\nX: {clean}\r\n".encode() in response_head(without_secrets(fetch))

"""Starting and stopping, and collections in every state."""

import signal
import sqlite3
from contextlib import closing

import pytest

from seedcrawl.cli.main import main
from seedcrawl.output.search.embedded.updating import folder_of
from seedcrawl.storage.index_state import locked
from seedcrawl.storage.maintenance.repair import recount
from tests.promises import format_3_web
from tests.promises.stored import unpack_folder
from tests.web.sample import HOME, QUEUED
from tests.web.served import Served

PAGES = ("/", "/dashboard", "/pages", "/sites", "/seeds", "/failures", "/figures", "/report")


@pytest.fixture
def refused(capsys):
    def refused(*arguments):
        assert main(list(map(str, arguments))) == 1
        return capsys.readouterr().err

    return refused


def test_what_keeps_it_from_starting_is_named(served, dived, tmp_path, refused):
    port = served.host.partition(":")[2]
    assert f"Port {port} is in use" in refused("serve", dived.directory, "--port", port)
    assert "no collection" in refused("serve", tmp_path / "missing", "--port", 0)
    assert "needs a token" in refused("serve", dived.directory, "--allow-host", "crawl.test")
    assert "no collection" in refused("report", tmp_path / "missing")
    assert "with -o" in refused("report", dived.directory, "-o", tmp_path / "missing/report.html")
    database = dived.directory / "collection.sqlite3"
    assert "part of a collection" in refused("report", dived.directory, "-o", database)
    assert not list(tmp_path.iterdir())


def test_format_3_is_served_unchanged_and_ctrl_c_is_clean(project):
    unpack_folder("format_3.tar.zst", project.directory)
    stored = (database := project.directory / "collection.sqlite3").read_bytes()
    served = Served(project)
    assert served.url.startswith("http://127.0.0.1:")
    assert {served.get(path).status for path in PAGES} == {200}
    assert served.get("/page", url=format_3_web.HEIR).status == 200
    assert served.api("search")["total"] == served.api("status")["kept"] > 0
    served.process.send_signal(signal.SIGINT)
    assert "Interrupted" not in project.finish(served.process).stderr
    assert database.read_bytes() == stored


def test_all_but_search_works_while_the_index_is_being_made(copy):
    with locked(folder_of(copy.directory), seconds=None):
        served = Served(copy)
        kept = served.api("status")["kept"]
    assert served.api("search")["total"] == kept
    served.stop()


def test_opensearch_is_passed_on(dived, web, refused):
    """The web is no OpenSearch, which has to be said before any visitor comes."""
    assert "OpenSearch" in refused("serve", dived.directory, "--port", 0, "--opensearch", web.url)
    assert web.hits


def test_a_report_names_no_folder_of_this_machine(copy, capsys):
    with closing(sqlite3.connect(copy.directory / "collection.sqlite3")) as db, db:
        db.execute("""REPLACE INTO meta VALUES ('classifier', '"/home/ada/models/mini"')""")
        db.execute("UPDATE pages SET reason = 'no /home/ada/bin/chrome' WHERE status = 'failed'")
        recount(db)
    assert main(["report", str(copy.directory)]) == 0
    assert "report.html" in capsys.readouterr().err
    report = (copy.directory / "report.html").read_text()
    assert "<bdi>mini</bdi>" in report
    assert "no chrome" in report
    assert "/home/ada" not in report
    assert str(copy.folder) not in report


def test_a_worker_s_collection_says_what_only_redis_knows(copy, redis):
    copy.seedcrawl("load", copy.directory, "--redis", redis.url)
    served = Served(copy)
    status = served.api("status")
    assert (status["on_redis"], status["too_deep"]) == (True, 1)
    assert {site["budget"] for site in served.api("sites")["items"]} == {None}
    assert served.api("page", url=QUEUED)["status"] == "queued"
    assert {served.get(path).status for path in PAGES} == {200}
    report = copy.seedcrawl("report", copy.directory, "-o", "-").stdout
    assert "whole crawl on Redis" in report
    assert "redis://" not in report
    assert "unix:" not in report
    served.stop()


def test_a_collection_that_goes_missing_is_an_answer_and_is_not_made_again(copy):
    served = Served(copy)
    for file in copy.directory.glob("collection.sqlite3*"):
        file.unlink()
    for answer in (
        served.get("/api/status"),
        served.get("/dashboard"),
        served.post("/api/block", site="reef.test", blocked=True),
        served.post("/api/label", url=HOME, label="on"),
    ):
        assert (answer.status, "no collection" in answer.text) == (503, True)
    assert not (copy.directory / "collection.sqlite3").exists()
    served.stop()

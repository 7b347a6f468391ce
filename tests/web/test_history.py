"""A refreshed collection, as the commands, Python and the server show it."""

import json
import sys

import pytest

import seedcrawl
from seedcrawl.analysis.text_diff import GAP, differences
from seedcrawl.cli.main import main
from tests.support.project import Project, records
from tests.support.web import Reply, Web, prose, robots
from tests.web.served import Served

pytestmark = pytest.mark.xdist_group("history")

FARES, STEADY = "http://harbour-ferries.test/fares", "http://harbour-ferries.test/steady"
GONE, DOWN = "http://harbour-ferries.test/gone", "http://harbour-ferries.test/down"
CLOSED, NEVER = "http://closed.test/", "http://harbour-ferries.test/never"
OLD_FARE, NEW_FARE = "A ticket costs 12 euros.", "A ticket costs <b>14</b> \u202eeuros."


def fares(web, sentence):
    text = f"{prose(FARES, 60)} harbour. {sentence.replace('<', '&lt;')} Bicycles are free."
    web.page(FARES, text=text, title="Fares")


@pytest.fixture(scope="module")
def refreshed(tmp_path_factory):
    with Web() as web:
        project = Project(tmp_path_factory.mktemp("refreshed"), proxy=web.url)
        for url in (STEADY, GONE, DOWN, CLOSED):
            web.page(url)
        fares(web, OLD_FARE)
        web[NEVER] = Reply(status=404)
        project.seed(FARES, STEADY, GONE, DOWN, CLOSED, NEVER)
        project.crawl(RETRY_TIMES=0)
        project.first_status = project.status()
        fares(web, NEW_FARE)
        web[GONE], web[DOWN] = Reply(status=410), Reply(status=500)
        web[f"{CLOSED}robots.txt"] = robots("User-agent: *\nDisallow: /")
        project.seedcrawl(
            "refresh", project.directory, "--all", "--delay", 0, "-s", "RETRY_TIMES=0"
        )
        yield project
        project.stop_all()


@pytest.fixture
def run(refreshed, capsys, monkeypatch):
    def run(command, *arguments, terminal=False, expect=0):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
        assert main([command, str(refreshed.directory), *arguments]) == expect
        return capsys.readouterr()

    return run


def test_history_gives_each_version_with_its_edits(run):
    old, new = records(run("history", FARES).out)
    assert (old["current"], old["diff"], new["current"]) == (False, [], True)
    assert [line for line in new["diff"] if line[0] != " "] == [f"- {OLD_FARE}", f"+ {NEW_FARE}"]
    assert (new["visits"], new["changes"]) == (1, 1)
    assert run("history", FARES, "--text", "1").out == f"{old['text']}\n"
    [steady] = records(run("history", STEADY).out)
    assert steady["checked_at"] > steady["fetched_at"]


def test_crawled_text_stays_text_on_a_terminal(run):
    for flags in ((), ("--text", "2")):
        assert "<b>14</b> \\u202eeuros" in run("history", FARES, *flags, terminal=True).out


def test_pages_that_left_keep_their_versions_and_are_explained(run):
    for url, status, forbidden in ((GONE, "gone", False), (CLOSED, "refused", True)):
        [version] = records(run("history", url).out)
        assert (version["status"], version["forbidden"]) == (status, forbidden)
        assert version["text"]
        assert not version["current"]
        assert "has left search and exports" in run("why", url, terminal=True).out
    down = json.loads(run("why", DOWN).out)
    assert (down["status"], down["checked_at"]) == ("kept", down["fetched_at"])
    assert "500" in down["problem"]


def test_what_has_no_history_says_so(run):
    assert "no page at" in run("history", f"{FARES}x", expect=1).err
    assert "is not a URL" in run("history", "fares", expect=1).err
    assert "has 2 stored versions" in run("history", FARES, "--text", "3", expect=1).err
    never = run("history", NEVER)
    assert (never.out, "No version" in never.err) == ("", True)


def test_status_marks_its_estimates_and_counts_the_gone(refreshed, run):
    assert refreshed.first_status["estimates"]["assumed"]
    found = json.loads(run("status").out)
    assert found["statuses"]["gone"] == 1
    assert [found["estimates"][name] for name in ("assumed", "visits", "changes")] == [False, 2, 1]
    shown = run("status", terminal=True).out
    assert "(estimates)" in shown
    assert "2 revisits to 2 of 3 pages, which found 1 change." in shown
    assert "2 revisits to 2 of 3 pages" in run("report", "-o", "-").out


def test_a_dry_run_lists_the_due_pages_and_what_each_policy_buys(refreshed):
    done = refreshed.seedcrawl("refresh", refreshed.directory, "--all", "--dry-run", "--budget", 30)
    due = {page["url"]: page for page in records(done.stdout)}
    assert due[FARES]["changes_per_day"] > 0
    assert GONE not in due
    for words in ("30 visits a day", "estimates", "uniform", "proportional"):
        assert words in done.stderr


def test_python_gets_the_history(refreshed):
    with seedcrawl.open_collection(refreshed.directory) as collection:
        history = collection.history(FARES)
        with pytest.raises(seedcrawl.SeedcrawlError, match="http://"):
            collection.history(None)
    assert history.versions[0].fetched_at < history.versions[1].fetched_at == history.checked_at


def test_the_server_shows_versions_and_refuses_filters_that_match_nothing(refreshed):
    served = Served(refreshed)
    assert [it["current"] for it in served.api("page", url=FARES)["versions"]] == [False, True]
    assert "+ A ticket costs &lt;b&gt;14" in served.get("/page", url=FARES).text
    for path in ("/", "/api/search"):
        assert served.get(path, language="elvish").status == 400
        assert "no sub-topic" in served.get(path, subtopic="caves").text
    served.stop()


def test_a_diff_shows_edits_with_a_line_around_them():
    found = differences("a\nb\nc\nd\ne\nf\ng", "g\na\nb\nc\nd\ne\nf")
    assert found == ["+ g", "  a", GAP, "  f", "- g"]

"""A list of URLs that is too long to be queued before the crawl starts."""

import pytest

from seedcrawl.crawl.listed_seeds import AT_A_TIME
from seedcrawl.storage.control import keep_list, waiting_lists, waiting_seeds

FILLER = [f"http://full.test/{n}" for n in range(AT_A_TIME)]


def test_a_killed_crawl_queues_the_rest_of_its_list_ahead_of_any_link(project, web, crawl):
    web.page("http://first.test/", ["http://first.test/linked"])
    web.page("http://last.test/")
    project.seed("http://first.test/", *FILLER, "no URL", "http://last.test/")
    project.settings |= {"SEEDCRAWL_MAX_PAGES": 5, "SEEDCRAWL_SITE_BUDGET": 3}
    killed = project.start()
    web.wait_for(lambda: waiting_lists(project.directory))
    killed.kill()
    killed.communicate()
    project.settings.pop("SEEDCRAWL_URLS").unlink()

    said = crawl()

    assert f"Skipped 1 line with no HTTP or HTTPS URL: urls.txt line {AT_A_TIME + 2}." in said
    assert f"Read all of urls.txt: {AT_A_TIME + 2:,} URLs." in said
    assert project.status()["seeds"] == AT_A_TIME + 2
    assert {"http://first.test/", "http://last.test/"} <= project.pages().keys()
    assert "http://first.test/linked" not in web.requested()
    assert not waiting_lists(project.directory)


@pytest.fixture
def waiting(project, web):
    web.page("http://a.test/")
    project.seed("http://a.test/")
    project.crawl()

    def wait(content):
        (file := project.folder / "more.txt").write_bytes(content)
        with file.open("rb") as stream:
            keep_list(project.directory, file.name, stream)

    return wait


def test_merge_and_forget_know_of_a_waiting_list(project, waiting):
    waiting(b"http://b.test/\nhttp://c.test/\n")
    project.seedcrawl("merge", merged := project.folder / "merged", project.directory)
    assert waiting_seeds(merged) == ["http://b.test/", "http://c.test/"]
    project.seedcrawl("forget", project.directory, "http://b.test/", "--block")
    assert waiting_seeds(project.directory) == ["http://c.test/"]
    assert not waiting_lists(project.directory)


def test_a_fault_late_in_a_list_stops_only_the_run_that_finds_it(project, waiting):
    waiting("http://b.test/é\n".encode() * 9000 + b"http://c.test/\xe9\n")
    assert "another encoding from line 9,001" in project.crawl(expect=1).stderr
    project.crawl()

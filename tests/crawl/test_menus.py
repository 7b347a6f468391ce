"""Which sightings of a site's repeated links reach the frontier."""

import numpy as np
import pytest

from seedcrawl.core.page import Outlink
from seedcrawl.crawl import menus
from seedcrawl.crawl.menus import Menus

HOME = Outlink("http://a.test/", "Home")


def hears_of_home(memory, job_id, drawbacks=(1, 1), host="a.test"):
    links = [Outlink(f"http://a.test/{job_id}"), HOME]
    news = memory.news(job_id, host, links, np.array([drawbacks] * 2, np.int32))
    assert 0 in news
    return 1 in news


@pytest.fixture
def memory():
    """It would leave the menu out of the next three pages."""
    memory = Menus()
    for job_id in range(4):
        hears_of_home(memory, job_id)
    return memory


def test_a_menu_is_news_ever_more_rarely():
    memory = Menus()
    assert [page for page in range(1, 40) if hears_of_home(memory, page)] == [1, 2, 4, 8, 16, 32]


@pytest.mark.parametrize(
    ("drawbacks", "is_news"), [((1, 1), False), ((2, 1), False), ((0, 1), True), ((5, 0), True)]
)
def test_a_link_is_news_if_it_is_reached_better_in_any_way(memory, drawbacks, is_news):
    assert hears_of_home(memory, 10, drawbacks) == is_news


def test_a_link_is_news_on_another_host(memory):
    assert hears_of_home(memory, 10, host="b.test")
    assert not hears_of_home(memory, 11)


def test_an_ending_that_was_undone_gives_its_links_again(memory):
    assert hears_of_home(memory, 0)


def test_the_hosts_seen_longest_ago_are_forgotten(memory, monkeypatch):
    monkeypatch.setattr(menus, "_MOST_LINKS", 3)
    hears_of_home(memory, 10, host="b.test")
    assert hears_of_home(memory, 11)

"""The bound on the queue, in both stores."""

from contextlib import closing

import pytest

from seedcrawl.core.jobs import SEED_MERIT, Done, Link, Redirected, Retry
from seedcrawl.core.urls import url_id
from tests.storage.frontier.bench import SqliteBench

PAGE = 7


@pytest.fixture
def small(new_bench):
    with closing(new_bench(max_queue=10)) as bench:
        yield bench


def links(count, merit=0.0, source=PAGE, **more):
    return [
        Link(f"http://p{source}-{n}.test/", merit + n / 100, source=source, **more)
        for n in range(count)
    ]


def urls(links):
    return {link.url for link in links}


def aside(bench):
    return bench.settle(bench.leases.look_aside(None))


def test_the_worst_links_are_put_aside_and_their_page_brings_them_back(small):
    found = links(15, detour=2)
    small.frontier.add(found)
    assert aside(small).pages == [PAGE]
    best = small.drain()
    assert 9 <= len(best) <= 10
    assert set(best) == urls(found[-len(best) :])

    left = small.settle(small.leases.bring_back(PAGE, links(15)))

    jobs = small.frontier.lease(99)
    assert urls(jobs) == urls(found) - set(best)
    assert {job.detour for job in jobs} == {2}
    assert (left, aside(small)) == (len(jobs), ([], None, 0))


def test_links_that_can_not_be_fetched_go_before_worse_ones(small):
    small.frontier.add(near := links(5, source=8))
    small.frontier.add(links(30, merit=1, depth=99))
    assert set(small.drain()) == urls(near)


def test_seeds_retries_and_redirects_are_never_dropped(small):
    retried, redirected, target, seeded = found = links(4)
    small.frontier.add(found[:2])
    jobs = {job.url: job for job in small.frontier.lease(2)}
    small.frontier.add(found[2:])
    small.frontier.end(jobs[retried.url], Retry(0))
    small.frontier.end(jobs[redirected.url], Redirected(target.url))
    small.frontier.add([Link(seeded.url, SEED_MERIT)])
    small.restart()

    small.frontier.add(links(50, merit=1, source=8))

    assert aside(small).pages == [8]
    assert set(small.drain()) >= {retried.url, target.url, seeded.url}


def test_a_link_is_noted_under_the_page_that_keeps_it_within_the_limits(small):
    [link] = links(1, depth=99)
    small.frontier.add([link, link._replace(depth=1, source=8), link._replace(source=9)])
    small.frontier.add([Link("http://hub.test/", 1)])
    small.frontier.end(small.lease_one(), Done(links(10, merit=1, source=6)))
    assert set(aside(small).pages) - {6} == {8}


def test_a_link_comes_back_though_a_page_beyond_the_limits_has_linked_to_it_since(small):
    found = links(15)
    small.frontier.add(found)
    lost = urls(found) - set(small.drain())
    small.frontier.add([Link(url, depth=99, source=8) for url in lost])
    assert small.drain() == []

    small.settle(small.leases.bring_back(PAGE, found))

    assert set(small.drain()) == lost


def found_on_a_page(bench, links):
    bench.frontier.add([Link("http://hub.test/", SEED_MERIT)])
    [job] = bench.frontier.lease(1)
    bench.frontier.end(job, Done(links))


@pytest.fixture
def ample(tmp_path):
    """12,000 links on 100 hosts, ranked from 1 up, for a crawl with five pages to go."""
    with closing(SqliteBench(tmp_path, max_pages=5, site_budget=1000)) as bench:
        bench.frontier.add(
            [Link(f"http://h{n % 100}.test/{n}", 1 + n / 1e4, source=1) for n in range(12_000)]
        )
        yield bench


def test_links_far_behind_the_pages_left_are_not_queued_until_there_is_room(ample):
    good = [Link("http://h1.test/good", 5.0, source=PAGE)]
    poor = [Link(f"http://h1.test/poor{n}", 0.5, source=PAGE) for n in range(20)]
    found_on_a_page(ample, good + poor)
    assert aside(ample) == ([PAGE], None, 12_001)

    assert ample.settle(ample.leases.bring_back(PAGE, good + poor)) == 12_021
    assert aside(ample).pages == []


def test_a_poor_link_is_queued_for_an_idle_host_or_if_no_page_can_bring_it_back(ample):
    idle = [Link(f"http://idle.test/{n}", n / 10, source=PAGE) for n in range(3)]
    sourceless = Link("http://h1.test/feed", 0.1)
    found_on_a_page(ample, [*idle, sourceless])
    known = ample.frontier.recall([url_id(link.url) for link in (*idle, sourceless)])
    assert known.keys() == {url_id(idle[-1].url), url_id(sourceless.url)}


def test_links_beyond_their_sites_budgets_do_not_keep_others_out(tmp_path):
    with closing(SqliteBench(tmp_path, max_pages=5, site_budget=50)) as bench:
        bench.frontier.add([Link(f"http://big.test/{n}", 1, source=1) for n in range(12_000)])
        found_on_a_page(bench, [Link(f"http://small.test/{n}", source=PAGE) for n in range(9)])
        assert aside(bench) == ([], None, 12_009)
        assert bench.leases.links_wanted() > 1_000_000

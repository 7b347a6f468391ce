"""A crawl whose queue is far too small for the links that it finds."""

import json


def test_every_page_is_fetched_through_a_kill_and_a_higher_limit(project, web, crawl):
    deep = [f"http://deep.test/{name}" for name in "abcdefghijklmno"]
    hubs = [f"http://{name}.test/" for name in "abcdefghijkl"]
    leaves = {hub: [web.page(hub + name, deep) for name in "uvwx"] for hub in hubs}
    home = web.page("http://home.test/", [web.page(hub, leaves[hub]) for hub in hubs])
    near = {home, *hubs, *(leaf for each in leaves.values() for leaf in each)}
    project.seed(home)
    project.settings |= {"SEEDCRAWL_MAX_QUEUE": 10, "SEEDCRAWL_MAX_DEPTH": 2}
    killed = project.start(CONCURRENT_REQUESTS=1)
    web.wait_for(lambda: len(web.requested()) > 8)
    killed.kill()
    killed.communicate()

    said = crawl()

    # The queue is full of links that lie too deep, and those did not crowd the others out.
    assert set(web.requested()) == near
    status = project.status()
    assert (status["state"], status["fetched"]) == ("blocked", len(near))
    assert status["too_deep"] <= 10 < status["too_deep"] + status["put_aside"]
    assert "put aside in stored pages until the queue runs low" in said

    crawl(SEEDCRAWL_MAX_DEPTH=3)

    assert set(web.requested()) == near | set(deep)
    assert project.status().items() >= {"state": "finished", "put_aside": 0}.items()
    assert json.loads(project.seedcrawl("check", project.directory).stdout)["sound"]

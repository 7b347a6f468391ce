"""The processes that read and measure pages, in real crawls."""

import asyncio
import os
import pickle
import signal
import sys
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from seedcrawl.analysis.topics.classifier import load_classifier
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.core.config.config import read_config
from seedcrawl.core.urls import url_id
from seedcrawl.crawl import pool
from seedcrawl.crawl.measuring import Measurer
from seedcrawl.extract.reader import PageReader
from seedcrawl.storage.collection import Collection
from tests.extract.samples import ENGLISH, read
from tests.support.web import Reply, html, prose

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")


def children(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return [int(child) for task in tasks for child in (task / "children").read_text().split()]


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


@on_linux
def test_a_killed_reader_costs_no_page_and_a_killed_crawler_leaves_no_reader(web, project):
    urls, seen = [f"http://a.test/{n}" for n in range(6)], set()

    def page(number):
        def reply(_):
            [template] = children(crawler.pid)
            readers = children(template)
            seen.update([template, *readers])
            if number in (2, 3):
                for reader in readers:
                    os.kill(reader, signal.SIGKILL)
            if number == 5 and crawler.poll() is None:
                crawler.kill()
            return Reply(html(prose(number), urls[number + 1 : number + 2]))

        return reply

    for number, url in enumerate(urls):
        web[url] = page(number)
    project.seed(urls[0])
    crawler = project.start()
    crawler.communicate(timeout=120)
    for _ in range(300):
        if not any(map(is_running, seen)):
            break
        time.sleep(0.1)
    assert len(seen) >= 4 and not any(map(is_running, seen))
    pages = project.pages()
    assert [(pages[url]["status"], pages[url]["reason"]) for url in urls[:5]] == [
        ("kept", None)
    ] * 5
    assert max(Counter(web.requested()).values()) == 1


def test_measures_hold_until_a_pipeline_edits_the_page_and_a_copy_measures_alike():
    measurer = Measurer(load_classifier(Topic("ferries", ("ferry",), {}), None), 0.5)
    page, again = (read(f"<title>Ferry</title><p>{ENGLISH}") for _ in range(2))
    measurer.measure(page, frozenset())
    pickle.loads(pickle.dumps(measurer)).measure(again, frozenset())
    assert page.measured.signature == again.measured.signature is not None
    assert page.measured.examination.evidence == again.measured.examination.evidence
    page["text"] = "Something else"
    assert (page.measured.signature, page.measured.examination) == (None, None)


def test_workers_share_the_cores_out(monkeypatch):
    monkeypatch.setattr(pool, "usable_cores", lambda: 6)
    monkeypatch.setattr(pool, "_MOST_BY_DEFAULT", 4)
    alone, shared = read_config({}), read_config({"REDIS_URL": "redis://localhost"})
    assert [pool.pool_size(shared, workers) for workers in (None, 1, 2, 6, 9)] == [1, 4, 3, 1, 1]
    assert pool.pool_size(alone) == 4
    assert pool.pool_size(read_config({"SEEDCRAWL_PROCESSES": 0})) == 0


def test_a_crawl_stores_the_same_with_and_without_the_pool(web, project):
    urls = [f"http://a.test/{n}" for n in range(3)]
    for number, url in enumerate(urls):
        web.page(url, urls[number + 1 :])
    project.seed(urls[0])
    stored = []
    for processes in (0, 2):
        project.directory = project.settings["SEEDCRAWL_DIR"] = project.folder / str(processes)
        project.crawl(SEEDCRAWL_PROCESSES=processes)
        with Collection(project.directory) as collection:
            pages = collection.pages
            stored.append(
                [
                    (pages.fetch(n).body, pages.links(n), pages.record(n) | {"fetched_at": None})
                    for n in map(url_id, urls)
                ]
            )
    assert stored[0] == stored[1]
    assert all(body and record["status"] == "kept" for body, _, record in stored[0])


@pytest.mark.parametrize(("patience", "order"), [(60, "ab"), (0, "ba")])
def test_pages_leave_in_the_order_they_came_unless_one_is_slow(monkeypatch, patience, order):
    monkeypatch.setattr(pool, "_SECONDS_TO_KEEP_ORDER", patience)
    left, released = [], threading.Event()

    async def run(name, call):
        await readers.run(call)
        left.append(name)

    async def both():
        slow = asyncio.create_task(run("a", released.wait))
        quick = asyncio.create_task(run("b", list))
        await asyncio.wait([quick], timeout=0.2 if patience else None)
        released.set()
        await asyncio.gather(slow, quick)

    with closing(pool.Pool(PageReader(), Measurer(None, 0.5), 2)) as readers:
        asyncio.run(both())
    assert "".join(left) == order

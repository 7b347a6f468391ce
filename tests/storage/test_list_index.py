"""Lists give the same pages with their index as without it, and say when a count is cut short."""

import shutil

import pytest

from seedcrawl.api.reading import list_pages
from seedcrawl.core.filters import Filters
from seedcrawl.core.page import Status
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.index_state import drop_indexes
from seedcrawl.storage.list_index import extend_list_index, nominees
from tests.support.stored import page_at, store

TITLES = ("Blue WHALES", "Die Straße", "ΟΔΟΣ 100%", 'Işık "quoted"', "鯨の歌", "", "Kites")
WORDS = (
    "hale",
    "whales blue",
    "STRAßE",
    "οδος",
    "00%",
    "ışık",
    '"quo',
    "鯨の歌",
    "鯨",
    "café",
    "/2",
)
FILTERS = (
    *(Filters(title=words) for words in WORDS),
    Filters(language="de-AT"),
    Filters(language="de", statuses=("kept",)),
    Filters(genre=" Forum", title="a.test"),
)


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr("seedcrawl.storage.list_index._PAGES_A_BATCH", 4)


def pages(numbers, shift=0):
    for number in numbers:
        url = f"http://a.test/{number}{'/caf%C3%A9' * (number % 5 == 0)}"
        page = page_at(url, f"Text {number}", title=TITLES[(number + shift) % len(TITLES)])
        page.language, page.genre = ("de", "forum") if number % 3 else ("en", None)
        page.status = Status.KEPT if number % 2 else Status.OFF_TOPIC
        yield page


def lists(directory):
    return [list_pages(directory, filters, limit=3, order="title") for filters in FILTERS]


def whales(directory):
    with Collection(directory) as collection:
        return nominees(collection, ["whale"], None, None)


def assert_the_index_changes_no_list(directory):
    behind = lists(directory)
    list(extend_list_index(directory))
    indexed = lists(directory)
    assert whales(directory)
    (directory / "search-index").rename(directory / "aside")
    assert whales(directory) is None
    assert behind == indexed == lists(directory)
    assert all(found.items for found in indexed)
    (directory / "aside").rename(directory / "search-index")


def test_lists_are_the_same_as_pages_come_and_change_and_the_collection_is_replaced(tmp_path):
    directory = store(tmp_path / "one", *pages(range(30)))
    assert_the_index_changes_no_list(directory)
    assert whales(directory) == [1, 8, 15, 22, 29, 30]  # The last two are yet to be indexed.

    store(directory, *pages(range(20, 45), shift=2))
    assert_the_index_changes_no_list(directory)

    other = store(tmp_path / "other", *pages(range(70), shift=4))
    shutil.move(directory / "search-index", other)
    assert_the_index_changes_no_list(other)


def test_a_damaged_index_is_made_again_and_forgetting_deletes_it(tmp_path):
    list(extend_list_index(store(tmp_path, *pages(range(30)))))
    before = lists(tmp_path)
    [file] = tmp_path.glob("search-index/lists/*")
    file.write_bytes(b"damaged" * 1000)
    assert lists(tmp_path) == before
    list(extend_list_index(tmp_path))
    assert_the_index_changes_no_list(tmp_path)
    drop_indexes(tmp_path)
    assert not file.exists()


def test_a_count_that_stops_early_says_so_and_stays_ahead_of_the_list(tmp_path, monkeypatch):
    monkeypatch.setattr("seedcrawl.storage.filters._QUICKLY_READ", 20)
    monkeypatch.setattr("seedcrawl.api.reading._COUNTED_AHEAD", 10)
    store(tmp_path, *pages(range(30)))

    def total(offset, **filters):
        found = list_pages(tmp_path, Filters(**filters), limit=5, offset=offset)
        return found.total, found.is_more

    counts = [total(offset, title="a.test") for offset in (0, 5, 15, 25, 40)]
    assert counts == [(10, True), (20, True), (30, False), (30, False), (30, False)]
    assert total(0, site="a.test") == (30, False)
    assert total(0, language="de", statuses=("kept",)) == (10, False)
    list(extend_list_index(tmp_path))
    assert total(0, title="a.test") == (30, False)

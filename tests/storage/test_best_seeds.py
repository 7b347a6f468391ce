"""A part of the seed list is that part of the whole list."""

from itertools import product

import pytest

from seedcrawl.api.dashboard import list_seeds
from seedcrawl.core.page import Status
from seedcrawl.core.urls import url_id
from seedcrawl.seeds.seed import Seed
from seedcrawl.storage.collection import Collection
from tests.support.stored import page_at


@pytest.mark.parametrize("unstored", [(), (3, 4, 8, 9, 13, 14)])
def test_every_part_agrees_with_the_whole(tmp_path, monkeypatch, unstored):
    monkeypatch.setattr("seedcrawl.storage.dashboard._FEW_LEVEL_SEEDS", 2)
    with Collection(tmp_path, writable=True) as collection, collection.transaction():
        for number in range(20):
            url = f"http://s{number}.test/"
            for batch in ("first", "second") if number not in unstored else ():
                collection.seeds.add(Seed(url, (), 1.0, "Listed."), batch)
            for each in range(number % 5):
                page = page_at(f"{url}{each}", "Some words")
                page.seed, page.status = url_id(url), Status.SPAM if each % 2 else Status.KEPT
                collection.pages.put(page)
    for order, offset in product(("kept", "fetched", "waste"), range(0, 24, 3)):
        whole = list_seeds(tmp_path, limit=-1, order=order)
        part = list_seeds(tmp_path, limit=3, offset=offset, order=order)
        assert (part.total, part.items) == (whole.total, whole.items[offset : offset + 3])

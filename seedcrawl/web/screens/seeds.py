"""The list of seeds."""

from seedcrawl.api.dashboard import SeedList, list_seeds
from seedcrawl.web.context import Context
from seedcrawl.web.operations import PAGING, Operation
from seedcrawl.web.screen import Screen, showing
from seedcrawl.web.screens.sites import OF_YIELDS


def _seeds(context: Context, *, q: str | None, sort: str | None, **part: int) -> SeedList:
    return list_seeds(context.directory, text=q, order=sort, **part)


SEEDS = Operation("seeds", "List seeds and what each yielded", _seeds, (*OF_YIELDS, *PAGING))


SCREEN = Screen(title="Seeds", views=(showing("/seeds", SEEDS),), operations=(SEEDS,))

"""The list of seeds."""

from seedcrawl.api.dashboard import SeedList
from seedcrawl.web.context import Context
from seedcrawl.web.operations import PAGING, Operation
from seedcrawl.web.screen import Screen, showing


def _seeds(context: Context, **part: int) -> SeedList:
    return context.dashboard.latest().list_seeds(**part)


SEEDS = Operation("seeds", "List seeds and what each yielded", _seeds, PAGING)


SCREEN = Screen(title="Seeds", views=(showing("/seeds", SEEDS),), operations=(SEEDS,))

"""The list of sites, and blocking one."""

from seedcrawl.api import curation
from seedcrawl.api.dashboard import SiteList
from seedcrawl.web.context import Context
from seedcrawl.web.operations import PAGING, Operation
from seedcrawl.web.parameters import text, truth
from seedcrawl.web.screen import Form, Screen, Visit, blaming, showing


def _sites(context: Context, **part: int) -> SiteList:
    return context.dashboard.latest().list_sites(**part)


def _block(context: Context, *, site: str, blocked: bool) -> curation.Blocked:
    block = curation.set_block(context.directory, site, context.settings, blocked=blocked)
    context.dashboard.clear()
    return block


def _submit_block(visit: Visit, *, site: str, blocked: bool) -> str:
    with blaming("site"):
        block = _block(visit.context, site=site, blocked=blocked)
    return f"{block.site} is {'blocked' if blocked else 'no longer blocked'}."


SITES = Operation("sites", "List sites, their budgets and the blocks", _sites, PAGING)
BLOCK = Operation(
    "block",
    "Block or unblock a site",
    _block,
    (
        text("site", "A host name, which covers its subdomains", 300).required(),
        truth("blocked", "True blocks it, and false lifts the block").required(),
    ),
    "POST",
)


SCREEN = Screen(
    title="Sites",
    views=(showing("/sites", SITES),),
    forms=(Form("/block", _submit_block, BLOCK.parameters),),
    operations=(SITES, BLOCK),
)

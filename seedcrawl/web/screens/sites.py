"""The list of sites, and blocking one."""

from http import HTTPStatus

from seedcrawl.api import curation, dashboard
from seedcrawl.api.dashboard import SiteList
from seedcrawl.storage.dashboard import ORDERS
from seedcrawl.web.context import Context
from seedcrawl.web.operations import PAGING, Operation
from seedcrawl.web.parameters import FieldError, choice, text, truth
from seedcrawl.web.screen import Form, Screen, Visit, blaming, showing

OF_YIELDS = (
    text("q", "Only those whose name holds this", 300),
    choice("sort", "The order. Waste is the pages that were fetched and not kept", list(ORDERS)),
)
"""How the lists of sites, seeds and failures are searched and sorted."""


def _sites(context: Context, *, q: str | None, sort: str | None, **part: int) -> SiteList:
    return dashboard.list_sites(context.directory, context.settings, text=q, order=sort, **part)


def _block(context: Context, *, site: str, blocked: bool) -> curation.Blocked:
    block = curation.set_block(context.directory, site, context.settings, blocked=blocked)
    context.dashboard.clear()
    return block


def _submit_block(visit: Visit, *, site: str, blocked: bool, meant: str | None) -> str:
    with blaming("site"):
        is_unsure = blocked and site != meant
        if is_unsure and (doubt := curation.doubt_about_block(visit.context.directory, site)):
            raise FieldError("site", doubt, status=HTTPStatus.CONFLICT)
        block = _block(visit.context, site=site, blocked=blocked)
    return f"{block.site} is {'blocked' if blocked else 'no longer blocked'}."


SITES = Operation(
    "sites", "List sites, their budgets and the blocks", _sites, (*OF_YIELDS, *PAGING)
)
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
_MEANT = text("meant", "The site again, to block it despite any doubt", 300)

SCREEN = Screen(
    title="Sites",
    views=(showing("/sites", SITES),),
    forms=(Form("/block", _submit_block, (*BLOCK.parameters, _MEANT)),),
    operations=(SITES, BLOCK),
)

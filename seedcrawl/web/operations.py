"""An operation of the JSON API, from which both its route and its description are built."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

from seedcrawl.web.parameters import Parameter, number

PAGING = (
    number("limit", "The most items to give", default=50, least=1, most=1000),
    number("offset", "Items to skip", default=0, most=10**9),
)


@dataclass(frozen=True)
class Operation:
    """One route of the API. ``run`` takes the context and the parameters."""

    name: str
    summary: str
    run: Callable[..., Any]
    parameters: tuple[Parameter, ...] = ()
    method: str = "GET"
    returns: type | None = None
    """The reply's type, if ``run`` can't name it as its return type."""

    @property
    def path(self) -> str:
        return f"/api/{self.name}"

    @property
    def reply_type(self) -> Any:
        return self.returns or get_type_hints(self.run)["return"]

"""What a screen is made of: views that show, forms that change, and operations of the JSON API."""

import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from seedcrawl.api.reading import overview
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.web.context import Collections, Context, prefix_of
from seedcrawl.web.exchange import as_html, status_of
from seedcrawl.web.guard import Access
from seedcrawl.web.operations import Operation
from seedcrawl.web.parameters import FieldError, Parameter
from seedcrawl.web.templating import link

# Browsers read two slashes, or a slash and a backslash, as the start of another host.
_OWN_PAGE = re.compile(r"(/[\w%.~-]+)*/?(\?[ -~]*)?(#[\w-]+)?", re.ASCII)
_LONGEST_NOTICE = 400


@dataclass(frozen=True)
class View:
    """Answers a GET, and changes nothing. ``show`` takes the visit and the parameters."""

    path: str
    show: Callable[..., Response]
    parameters: tuple[Parameter, ...] = ()


@dataclass(frozen=True)
class Form:
    """Answers a POST. ``submit`` takes the visit and the parameters.

    It returns a reply, or else the visitor goes back to the form's page, and is told what it
    returns. If it fails, that page is shown again with the cause and with what was typed.
    """

    path: str
    submit: Callable[..., Response | str | None]
    parameters: tuple[Parameter, ...] = ()
    uploads: str | None = None
    """The name of its field for files, if it has one."""


@dataclass(frozen=True, kw_only=True)
class Screen:
    """One part of the app. With a ``title``, its first view is in the navigation."""

    title: str | None = None
    views: tuple[View, ...] = ()
    forms: tuple[Form, ...] = ()
    operations: tuple[Operation, ...] = ()


@dataclass
class Visit:
    """One request for a view or a form, and the means to answer it."""

    request: Request
    screens: tuple[Screen, ...] = ()
    view: View | None = None
    asked: dict[str, Any] = field(default_factory=dict)
    """The values of the view's parameters."""
    problems: dict[str | None, str] = field(default_factory=dict)
    """What is wrong, by field. None stands for the whole form."""
    typed: dict[str, str] = field(default_factory=dict)
    """The text of the fields that were sent, to show again beside a problem."""
    status: int = HTTPStatus.OK

    @property
    def access(self) -> Access:
        access: Access = self.request.app.state.access
        return access

    @property
    def collections(self) -> Collections:
        collections: Collections = self.request.app.state.collections
        return collections

    @property
    def context(self) -> Context:
        context: Context = self.request.state.context
        return context

    @property
    def prefix(self) -> str:
        return prefix_of(self.request.path_params.get("collection"))

    def link(self, path: str, /, **values: object) -> str:
        """Returns the address of one of this collection's pages. A value of None is left out."""
        return link(self.prefix + path, **values)

    def here(self, **changes: object) -> str:
        """Returns the address of the view, with some of its parameters changed."""
        if self.view is None:
            return self.link("/")
        given = {
            it.name: self.asked[it.name]
            for it in self.view.parameters
            if self.asked.get(it.name, it.default) != it.default
        }
        return self.link(self.view.path, **given | changes)

    def page(self, template: str, /, **values: Any) -> Response:
        """Renders a template in the app's frame."""
        notice = self._notice()
        frame = {
            "link": self.link,
            "here": self.here,
            "prefix": self.prefix,
            "asked": self.asked,
            "problems": self.problems,
            "typed": self.typed,
            "reply_status": self.status,
            "notice": notice,
            "may_change": not self.collections.read_only,
            "may_sign_out": self.access.needs_token,
            "navigation": [
                (it.title, self.link(it.views[0].path), self.view in it.views)
                for it in self.screens
                if it.title
            ],
        }
        reply = as_html(template, self.status, **frame | self._about_the_collection() | values)
        if notice:
            reply.delete_cookie(self._notice_cookie)
        return reply

    def go_to(self, address: str | None, notice: str | None = None) -> Response:
        """Sends the visitor to one of our own pages, which shows the notice once."""
        is_own = address and address.startswith("/") and _OWN_PAGE.fullmatch(address)
        reply = RedirectResponse(
            address if address and is_own else self.link("/"), HTTPStatus.SEE_OTHER
        )
        if notice:
            text = quote(notice[:_LONGEST_NOTICE], errors="replace", safe="")
            reply.set_cookie(self._notice_cookie, text, max_age=60, httponly=True)
        return reply

    def _about_the_collection(self) -> dict[str, Any]:
        if (context := getattr(self.request.state, "context", None)) is None:
            return {}
        return vars(overview(context.directory, context.settings)) | {
            "folder": shlex.quote(str(context.directory)),
            "may_change": not context.read_only,
        }

    @property
    def _notice_cookie(self) -> str:
        return f"{self.access.cookie_name}-notice"

    def _notice(self) -> str | None:
        # A script that keeps another tab up to date must not use it up.
        if "x-requested-with" in self.request.headers:
            return None
        return unquote(self.request.cookies.get(self._notice_cookie, "")) or None


def showing(path: str, operation: Operation, **constants: Any) -> View:
    """Returns a view of an operation's result, as ``found`` in the template of its name."""
    return View(path, partial(_show_result, operation, constants), operation.parameters)


def _show_result(
    operation: Operation, constants: dict[str, Any], visit: Visit, /, **values: Any
) -> Response:
    found = operation.run(visit.context, **values)
    return visit.page(f"{operation.name}.html", found=found, **constants)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Has an error in the block shown beside the field of this name."""
    try:
        yield
    except SeedcrawlError as error:
        raise FieldError(name, str(error), status=status_of(error)) from error

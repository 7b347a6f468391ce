"""Signing in with the server's token, and out again."""

from http import HTTPStatus

from starlette.responses import Response

from seedcrawl.web.parameters import text, truth
from seedcrawl.web.screen import Form, Screen, View, Visit

_BACK = text("back", "The page to go to afterwards", 60000)
_LAPSED = truth("lapsed", "Whether a change was refused for want of a sign-in")
_NOT_DONE = "Your sign-in had lapsed, so your last change was not made. Please make it again."


def _show(visit: Visit, *, back: str | None, lapsed: bool | None) -> Response:
    if not visit.access.needs_token:
        return visit.go_to(back)
    return visit.page("login.html", back=back, lapsed=lapsed, may_sign_out=False)


def _sign_in(visit: Visit, *, token: str | None, back: str | None, lapsed: bool | None) -> Response:
    access = visit.access
    if not access.is_token((token or "").strip()):
        visit.problems["token"], visit.status = "That is not the token.", HTTPStatus.FORBIDDEN
        return _show(visit, back=back, lapsed=lapsed)
    reply = visit.go_to(back, _NOT_DONE if lapsed else None)
    is_secure = visit.request.headers.get("origin", "").startswith("https:")
    reply.set_cookie(access.cookie_name, access.sign_in(), httponly=True, secure=is_secure)
    return reply


def _sign_out(visit: Visit) -> Response:
    access = visit.access
    access.sign_out(visit.request.cookies.get(access.cookie_name, ""))
    reply = visit.go_to("/login", "You are signed out.")
    reply.delete_cookie(access.cookie_name)
    return reply


SCREEN = Screen(
    views=(View("/login", _show, (_BACK, _LAPSED)),),
    forms=(
        Form("/login", _sign_in, (text("token", "The server's token"), _BACK, _LAPSED)),
        Form("/logout", _sign_out),
    ),
)

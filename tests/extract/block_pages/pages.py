"""Invented pages, and the way from their HTML to a page that has been read."""

import asyncio

from seedcrawl.analysis.spam.cloaking import doorway_reason
from seedcrawl.core.page import Fetch, Page
from seedcrawl.extract.block_pages.recognition import BLOCK_PAGE_REASONS, verdict_on
from seedcrawl.extract.block_pages.soft_404_probe import Soft404Probe, note_passages, note_suspicion
from seedcrawl.extract.reader import PageReader

URL = "http://www.kites.test/some/page"
PASSWORD_FORM = (
    '<form method="post"><label>Name <input name="user"></label>'
    '<label>Password <input type="password" name="pw"></label><button>Go</button></form>'
)
COMMENT_FORM = (
    "<form><textarea name=comment></textarea><p>Please prove you are human.</p>"
    '<div class="g-recaptcha"></div><button>Post</button></form>'
)
PROSE = (
    "<p>The red kite was once common in towns, where it lived on scraps. By 1900 a handful of pairs"
    " were left in the hills. Farmers guarded their nests for three generations, and birds from"
    " abroad were later set free in the south. Today they can be seen over most motorways, turning"
    " on a forked tail with hardly a beat of the wings.</p>"
)
_MENU = "".join(f'<li><a href="/section/{n}">Section {n}</a></li>' for n in range(45))


def bare(title, body, head=""):
    return f"<!doctype html><html><head><title>{title}</title>{head}</head><body>{body}</body>"


def in_template(title, body):
    return bare(
        f"{title} | Kite Watch",
        f'<header><a href="/">Kite Watch</a><nav><ul>{_MENU}</ul></nav></header>'
        f'<div class="layout with-sidebar"><div id="content">{body}</div>'
        f'<div class="sidebar"><h2>Log in</h2>{PASSWORD_FORM}<h2>About us</h2>{PROSE}</div></div>'
        '<div class="cookie-notice">We use cookies to count our visitors.</div>'
        f"<footer>{PROSE}<p>© Kite Watch</p></footer>",
    )


def in_tables(title, body):
    """An old template, in which nothing says what is menu and what is content."""
    return bare(
        f"Kite Watch - {title}",
        f"<table><tr><td><ul>{_MENU}</ul></td><td>{body}</td></tr></table>"
        "<p>Kite Watch is a charity, and is run by volunteers.</p>",
    )


def fetch_of(body, headers=(), status=200):
    return Fetch(
        url=URL, fetched_at=0, status=status, headers=list(headers), body=body, request_headers=[]
    )


def read(html, headers=(), url=URL):
    fetch = fetch_of(html.encode(), [("Content-Type", "text/html; charset=utf-8"), *headers])
    return PageReader(doorway_reason=doorway_reason).read(
        Page(url=url, job_id=0, fetch=fetch), fetch
    )


def block_page_reason(page):
    """The block page that a page certainly is."""
    found = verdict_on(page)
    return found.reason if found and found.certain else None


def verdict(html, headers=(), *, url=URL, elsewhere=None):
    """The wall that a page is taken for. Its site gives ``elsewhere`` for any other URL."""

    async def ask(made_up):
        if elsewhere:
            note_passages(other := read(elsewhere, url=made_up))
            return other
        return None

    note_suspicion(page := read(html, headers, url))
    page = asyncio.run(Soft404Probe().check(page, ask))
    return page.reason if page.reason in BLOCK_PAGE_REASONS else block_page_reason(page)


def verdict_if_everywhere(html):
    return verdict(html, elsewhere=html)

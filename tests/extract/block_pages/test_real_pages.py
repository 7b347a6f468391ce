"""Pages that look like walls and are not. Losing one of these is the worse error."""

import pytest

from seedcrawl.core.page import Page
from tests.extract.block_pages.pages import (
    COMMENT_FORM,
    PASSWORD_FORM,
    PROSE,
    URL,
    bare,
    block_page_reason,
    in_tables,
    in_template,
    verdict,
)

LINKS = "".join(f'<li><a href="/post/{n}">Broken links, part {n}</a></li>' for n in range(20))
BANNER = '<div class="cookie-bar"><p>We use cookies.</p><button>Accept</button></div>'
PAGES = {
    "a poem called access denied": ("Access Denied", "<p>Log in to continue,<br>says the sea</p>"),
    "a glossary entry": ("404 Not Found", "<p>The server has no page at that address.</p>"),
    "an entry in a wall's words": ("404 Not Found", "<p>What was here has been removed.</p>"),
    "a cartoon": ("Page not found", '<img src="/cartoon.png">'),
    "help that demands a login": ("Sign in", "<p>Sign in to view this page. Use your card number."),
    "a poem called coming soon": ("Coming Soon", "<p>Swifts, and the long light</p>"),
    "a list of films": ("Coming soon", f"<ul>{LINKS}</ul>"),
    "a tiny page under a banner": ("red kite", f"<p>red kite</p>{BANNER}"),
    "a gallery under a banner": ("Nests", "<img src=a><img src=b><img src=c>" + BANNER),
    "a cookie policy": ("Cookies", f"<p>We use cookies to count our visitors.</p>{BANNER}"),
    "a rule of a club": ("Joining", "<p>You must be 18 to fly alone.</p>"),
    "tiny": ("red kite", "<p>red kite</p>"),
    "a definition of 404": ("404 Not Found", "<p>This status code says that a page is missing."),
    "an article on 404": (
        "Page not found",
        '<p>"The page you requested could not be found." We have all read it, and most of us have'
        f" left at once.</p>{PROSE}",
    ),
    "a story that starts as a 404": (
        "Page Not Found",
        f"<p>The page you are looking for does not exist.</p>{PROSE * 4}",
    ),
    "a question on 404": ("Why 404?", "<p>My server says “this page could not be found”. Why?"),
    "a log": ("404", "<pre>GET /a 404\nGET /b 404</pre>"),
    "a room": ("Room 404", "<p>Two beds and a view.</p>"),
    "a tag": ("Tag: 404", f"<ul>{LINKS}</ul>"),
    "a news item": ("Missing kite not found", "<p>The search goes on.</p>"),
    "an article on captchas": (
        "Are you a robot?",
        f"<p>Sites ask you to verify you are human many times a day.</p>{PROSE * 3}",
    ),
    "a definition of captcha": ("CAPTCHA", "<p>A puzzle that tells people from programs.</p>"),
    "a note on a vendor": (
        "Spotting challenges",
        "<p>Look for <code>window._cf_chl_opt</code> or ct.captcha-delivery.com.</p>",
    ),
    "a poem": ("Just a moment", "<p>The kite hangs still<br>above the hill</p>"),
    "a comment form": ("First egg", f"<p>Laid today.</p>{COMMENT_FORM}"),
    "a contact form": ("Contact", COMMENT_FORM),
    "an article on parking": (
        "Parked domain",
        "<p>A name with no site behind it often says “this domain is for sale” and shows adverts.",
    ),
    "a site that is also for sale": ("Kites", f"<p>This domain is for sale.</p>{PROSE * 2}"),
    "a bicycle for sale": ("Bicycle for sale", "<p>This bicycle is for sale.</p>"),
    "help on logging in": (
        "Log in",
        "<p>Open the app and enter your password. You must log in to view the page of a nest.</p>"
        "<p>After five wrong tries the account is locked for an hour, and we send you an e-mail"
        " with a link that unlocks it.</p>",
    ),
    "short help on logging in": ("Sign in", "<p>Press the green button and enter your password."),
    "a login box beside a tiny page": (
        "red kite",
        f"<p>red kite</p><div><h2>Login</h2>{PASSWORD_FORM}</div>",
    ),
    "a login for comments": ("First egg", "<p>Laid today.</p><p>Log in to post a comment.</p>"),
    "a teaser": ("Kites return", f"{PROSE}<p>Sign in to continue.</p>{PASSWORD_FORM}"),
    "a post that works": ("It works!", "<p>The nest camera is up at last.</p>"),
    "a cloudflare script": (
        "red kite",
        "<p>red kite</p><script>window.__CF$cv$params={r:'1'};"
        "a.src='/cdn-cgi/challenge-platform/scripts/jsd/main.js'</script>",
    ),
    "other vendors' scripts": (
        "red kite",
        '<p>red kite</p><script src="/_Incapsula_Resource?SWJIYLWA=1"></script>'
        '<script src="https://js.datadome.co/tags.js"></script><script>window["bobcmn"]=1</script>',
    ),
    "hidden messages": (
        "red kite",
        "<p>red kite</p><div hidden><h1>Page not found</h1></div>"
        "<template><p>You must log in to view this page.</p></template>",
    ),
    "chinese on 404": ("404错误", "<p>404是一种状态码，表示页面不存在。</p>"),
}


@pytest.mark.parametrize("name", PAGES)
def test_a_page_that_resembles_a_wall_is_kept(name):
    title, body = PAGES[name]
    for layout in (bare, in_template, in_tables):
        html = layout(title, f"<h1>{title}</h1>{body}")
        missing = layout("Page not found", "<h1>Page not found</h1><p>This one has flown.</p>")
        headers = [("Server", "cloudflare"), ("CF-Ray", "1")]
        assert verdict(html, headers, elsewhere=missing) is None, layout.__name__


def test_an_entry_that_only_gives_the_errors_words_is_kept_at_its_own_address():
    html = bare("404 Not Found", "<h1>404 Not Found</h1><p>The requested page could not be found.")
    assert verdict(html, url="http://kites.test/glossary/404-not-found") is None
    assert verdict(html, url="http://kites.test/404.html", elsewhere=html) is not None


def test_a_login_box_that_comes_first_does_not_name_the_page():
    assert verdict(bare("Kites", f"<div><h3>Login</h3>{PASSWORD_FORM}</div><p>red kite")) is None


def test_a_post_inside_something_named_like_a_sidebar_is_kept():
    assert verdict(bare("404 Not Found", f'<div class="widget">{PROSE}</div>')) is None


def test_a_stub_that_asks_for_patience_while_it_redirects_is_no_challenge():
    refresh = '<meta http-equiv="refresh" content="0; url=/new">'
    assert verdict(bare("One moment, please", "", refresh)) is None


@pytest.mark.parametrize("text", ["red kite", "404 kites were counted.", "Login"])
def test_plain_text_is_kept(text):
    assert block_page_reason(Page(url=URL, job_id=0, text=text)) is None

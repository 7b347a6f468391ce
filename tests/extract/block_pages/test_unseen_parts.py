"""Hidden forms, ``<noscript>`` and failed readings, none of which makes a wall or a shell."""

from dataclasses import replace

import pytest

from seedcrawl.extract.block_pages.recognition import BOT_CHALLENGE, LOGIN_WALL
from seedcrawl.extract.rendering.shells import NEEDS_SCRIPTS, is_shell
from tests.analysis.spam.samples import ARTICLE
from tests.extract.block_pages.pages import PASSWORD_FORM, PROSE, bare, block_page_reason, read

APP = '<div id="root"></div><script src="/app.js"></script>'
HIDDEN_LOGIN = PASSWORD_FORM.replace("<form", '<form style="display: none;"')
QUESTION = "Which line should I buy for a two-metre delta kite? Mine snapped in a moderate breeze."
REPLIES = [
    "Braided polyester of ninety kilograms is plenty, and it is kinder to your hands than nylon.",
    "Look at the knot before you blame the line, because an overhand knot halves its strength.",
]
DESCRIPTION = f'<meta name="description" content="{QUESTION}">'


def test_a_thread_in_noscript_beside_a_hidden_login_form_is_kept_with_its_replies():
    posts = "".join(
        f'<div class="topic-body"><div class="post" itemprop="text"><p>{post}</p></div></div>'
        for post in [QUESTION, *REPLIES]
    )
    thread = (
        f'<noscript><div id="main-outlet" role="main"><h1>Which line?</h1>{posts}</div>'
        "<footer><p>Best viewed with JavaScript enabled</p></footer></noscript>"
    )
    page = read(bare("Which line?", thread + APP + HIDDEN_LOGIN, DESCRIPTION))
    assert page.kept
    assert all(post in page.text for post in [QUESTION, *REPLIES])


@pytest.mark.parametrize("rest", ["", '<a href="/">Kite Watch</a> <a href="/give">Donate</a>'])
def test_a_thread_without_its_posts_is_kept_by_its_description(rest):
    form = '<form style="display: none"><input name="user"><input type="password"></form>'
    page = read(bare("Which line?", rest + form, DESCRIPTION))
    assert (page.kept, page.text, page.markdown) == (True, QUESTION, "")


@pytest.mark.parametrize(
    "box",
    ["<dialog>", '<div class="modal">', '<div aria-hidden="true">', '<div style="display:none">'],
)
def test_a_login_dialog_is_no_wall(box):
    login = f"{box}<h2>Sign in</h2><p>Sign in to continue.</p>{PASSWORD_FORM}"
    assert read(bare("First egg", f"<h1>First egg</h1><p>Laid today.</p>{login}")).kept


def test_a_login_form_on_a_page_that_scripts_reveal_does_not_make_it_a_wall():
    assert read(bare("Kites", f"<div hidden>{PROSE}</div>{PASSWORD_FORM}")).kept


def test_an_article_in_noscript_is_kept():
    page = read(bare("The ferry", f"{APP}<noscript><p>{ARTICLE}</p></noscript>"))
    assert page.kept
    assert ARTICLE in page.text


def test_a_long_request_for_scripts_is_still_a_shell_or_a_challenge():
    notice = f"<noscript><h1>Please enable JavaScript</h1>{PROSE}<p>{REPLIES[0]}</p></noscript>"
    assert read(bare("Kites", notice + APP)).reason == NEEDS_SCRIPTS
    assert read(bare("Just a moment...", notice + APP)).reason == BOT_CHALLENGE


def misread(html, text):
    """The page as it would be had the extractor found only this text."""
    return replace(read(html), text=text, unread_prose=1)


def test_a_sliver_is_no_wall_unless_the_rest_is_small_print():
    notice = "You must log in to view this page."
    article = bare("Kites", f'<p>{notice}</p><div class="widget"><p>{ARTICLE}</p></div>')
    assert block_page_reason(misread(article, notice)) is None
    wall = article.replace("widget", "cookie-notice")
    assert block_page_reason(misread(wall, notice)) == LOGIN_WALL


def test_a_sliver_is_no_shell_unless_the_rest_is_small_print():
    article = bare("Kites", f'<p>Loading…</p>{APP}<div class="story"><p>{ARTICLE}</p></div>')
    assert not is_shell(misread(article, "Loading…"))
    assert is_shell(misread(article.replace("story", "cookie-notice"), "Loading…"))

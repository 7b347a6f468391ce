"""Every wall here is invented, around the few words or traces that real ones are known by."""

import gzip

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seedcrawl.core.page import Page
from seedcrawl.extract.block_pages.recognition import (
    AGE_GATE,
    BOT_CHALLENGE,
    COMING_SOON,
    CONSENT_WALL,
    DEFAULT_PAGE,
    LOGIN_WALL,
    NOT_FOUND,
    PARKED_DOMAIN,
    challenge_in,
)
from tests.extract.block_pages.pages import (
    PASSWORD_FORM,
    PROSE,
    URL,
    bare,
    block_page_reason,
    fetch_of,
    in_tables,
    in_template,
    read,
    verdict,
    verdict_if_everywhere,
)

CHALLENGES = {
    "cloudflare": bare("Un instant…", "<script>window._cf_chl_opt={cType:'managed'}</script>"),
    "cloudflare by its words": bare(
        "Just a moment...", "<h1>kites.test</h1><p>Checking your browser before you go on.</p>"
    ),
    "only a title": bare("Just a moment...", "<noscript>Turn scripts on.</noscript>"),
    "akamai": bare("", '<div id="sec-if-cpt-container"><p>Working</p></div>'),
    "akamai's refusal": bare(
        "Access Denied", "<h1>Access Denied</h1><p>Reference&#32;&#35;18&#46;ab12.1700000000.9f"
    ),
    "imperva": bare("", '<iframe src="/_Incapsula_Resource?CWUDNSAI=1"></iframe>'),
    "imperva's blank page": bare("", '<script src="/_Incapsula_Resource?SWJIYLWA=1"></script>'),
    "datadome": bare("kites.test", '<script src="https://ct.captcha-delivery.com/c.js"></script>'),
    "perimeterx": bare("Kites", '<div id="px-captcha"></div><p>Hold to confirm you are a human.'),
    "sucuri": bare("You are being redirected", "<script>var sucuri_cloudproxy_js='';</script>"),
    "aws": bare("", "<script>window.gokuProps = {};</script><div id=challenge-container></div>"),
    "anubis": bare("Hold on", f'<script id="anubis_challenge">{{}}</script>{PROSE}'),
    "a captcha": bare("Captcha", '<form><div class="h-captcha"></div><button>Go</button></form>'),
    "a captcha under the site's name": bare("Kites", "<p>Please complete the captcha.</p>"),
    "german": bare("Kites", "<p>Bitte bestätigen Sie, dass Sie kein Roboter sind.</p>"),
    "russian": bare("Ой!", "<p>Подтвердите, что вы не робот.</p>"),
    "chinese": bare("安全验证", "<p>请完成下方验证后继续操作</p>"),
}
NOT_FOUND_WORDS = [
    ("Page not found", "The page you were looking for could not be found."),
    ("Oops! That page can’t be found.", "It looks like nothing was found at this location."),
    ("Error 404", "We couldn't find that page. Try the search box."),
    ("404: Not Found", "This one has flown."),
    ("Seite nicht gefunden", "Die gewünschte Seite wurde leider nicht gefunden."),
    ("Page introuvable", "La page que vous cherchez n’existe plus."),
    ("Página no encontrada", "La página que buscas no existe."),
    ("Página não encontrada", "A página que procura não existe."),
    ("Pagina non trovata", "La pagina richiesta non esiste."),
    ("Pagina niet gevonden", "Deze pagina bestaat niet meer."),
    ("Nie znaleziono strony", "Ta strona nie istnieje."),
    ("Ошибка 404", "Запрашиваемая страница не найдена."),
    ("Sayfa bulunamadı", "Aradığınız sayfa bulunamadı."),
    ("Halaman tidak ditemukan", "Halaman yang Anda cari tidak ada."),
    ("الصفحة غير موجودة", "الصفحة التي تبحث عنها غير موجودة."),
    ("पृष्ठ नहीं मिला", "यह पेज मौजूद नहीं है।"),
    ("页面不存在", "您访问的页面已被删除。"),
    ("ページが見つかりません", "お探しのページは存在しません。"),
    ("페이지를 찾을 수 없습니다", "요청하신 페이지가 존재하지 않습니다."),
]
LOGIN_WORDS = [
    ("Sign in", "This part of the site is for our supporters."),
    ("Log in", "You must be logged in to view this page."),
    ("Anmelden", "Bitte melden Sie sich an, um fortzufahren."),
    ("Connexion", "Connectez-vous pour continuer."),
    ("Iniciar sesión", "Inicia sesión para ver esta página."),
    ("Entrar", "Faça login para continuar."),
    ("Accedi", "Accedi per continuare."),
    ("Inloggen", "Log in om verder te gaan."),
    ("Вход", "Войдите, чтобы продолжить."),
    ("登录", "请登录后查看。"),
    ("ログイン", "閲覧するにはログインしてください。"),
    ("로그인", "로그인이 필요한 서비스입니다."),
]
LAYOUTS = pytest.mark.parametrize("layout", [bare, in_template, in_tables])


@pytest.mark.parametrize("name", CHALLENGES)
def test_a_challenge_is_named_whatever_its_status(name):
    assert verdict(CHALLENGES[name]) == BOT_CHALLENGE
    assert challenge_in(fetch_of(CHALLENGES[name].encode(), status=403))


@LAYOUTS
def test_a_missing_page_is_named_in_many_languages(layout):
    for title, words in NOT_FOUND_WORDS:
        html = layout(title, f"<h1>{title}</h1><p>{words}</p>")
        assert verdict_if_everywhere(html) == NOT_FOUND, title


@LAYOUTS
def test_a_login_wall_is_named_in_many_languages(layout):
    for title, words in LOGIN_WORDS:
        html = layout(title, f"<h1>{title}</h1><p>{words}</p>{PASSWORD_FORM}")
        assert verdict(html) == LOGIN_WALL, title


@pytest.mark.parametrize("layout", [bare, in_template])
def test_a_notice_is_enough_when_it_is_all_there_is(layout):
    for reason, wordings in ((NOT_FOUND, NOT_FOUND_WORDS[4:]), (LOGIN_WALL, LOGIN_WORDS[1:])):
        for _, words in wordings:
            assert verdict(layout("Kites", f"<p>{words}</p>")) == reason, words


@pytest.mark.parametrize(
    ("reason", "html"),
    [
        (NOT_FOUND, "404 Not Found"),
        (NOT_FOUND, bare("Kites", "<h1>Kite Watch</h1><h2>Page not found</h2>")),
        (NOT_FOUND, bare("404 Not Found", "<p>The requested URL /a.b was not found here.</p>")),
        (LOGIN_WALL, bare("Sign in", f"<p>Welcome back to the club.</p>{PASSWORD_FORM}")),
        (LOGIN_WALL, bare("Sign in", '<form><input type="email"><button>Next</button></form>')),
        (LOGIN_WALL, bare("Kite intranet", "<form>Password: <input type=PASSWORD></form>")),
        (LOGIN_WALL, in_template("Nests", f"<p>This post is password protected.{PASSWORD_FORM}")),
        (PARKED_DOMAIN, bare("kites.test", "<h1>kites.test</h1><p>This domain is for sale!</p>")),
        (PARKED_DOMAIN, bare("Welcome", "<p>Kites.test may be for sale.</p><p>Related searches")),
        (PARKED_DOMAIN, bare("Kites.test is for sale | Names", f"<h1>Kites.test</h1>{PROSE * 9}")),
        (PARKED_DOMAIN, bare("", '<script>window.location.href="/lander"</script>')),
        (PARKED_DOMAIN, '<html data-adblockkey="abc"><title>kites.test</title><p>Cheap flights'),
        (PARKED_DOMAIN, bare("kites.test", "<p>This domain has expired. Is it yours?</p>")),
        (PARKED_DOMAIN, bare("kites.test", "<p>Diese Domain steht zum Verkauf.</p>")),
        (PARKED_DOMAIN, bare("kites.test", "<p>Ce nom de domaine est à vendre.</p>")),
        (PARKED_DOMAIN, bare("kites.test", "<p>Este dominio está en venta.</p>")),
        (PARKED_DOMAIN, bare("kites.test", "<p>Этот домен продаётся.</p>")),
        (PARKED_DOMAIN, bare("kites.test", "<p>该域名正在出售中</p>")),
        (DEFAULT_PAGE, "<html><body><h1>It works!</h1></body></html>"),
        (DEFAULT_PAGE, bare("Welcome to nginx!", "<p>The web server is successfully installed.")),
    ],
    ids=lambda value: value[-40:],
)
def test_other_shapes_of_wall_are_named(reason, html):
    assert verdict(html) == reason


@pytest.mark.parametrize(
    "html",
    [
        bare("Kites", "<h1>404</h1><p>This one has flown.</p><a href=/>Home</a>"),
        in_template("Oops, a dead end", "<p>The wind took it. Nobody has seen it since.</p>"),
        bare("Kites", "<h1>Well, this is awkward</h1><p>The string broke.</p>").replace(
            "<body>", '<body class="error404">'
        ),
        bare("Page not found", f"<h1>Page not found</h1><div>{PROSE * 6}</div>"),
    ],
    ids=["a joke", "another joke", "only its template's name", "much prose"],
)
def test_a_missing_page_in_its_own_words_is_named_if_any_url_gives_it(html):
    page, other = (html.replace("</p>", f" Asked for: {path}</p>") for path in ("/a", "/b"))
    assert verdict(page, elsewhere=other) == NOT_FOUND
    assert verdict(page, elsewhere=bare("Not found", "<p>No such file.</p>")) is None


COOKIES = (
    "<p>We and our 212 partners use cookies to run this site. They also measure our audience and"
    " show personalised ads. You can change your choices at any time.</p>"
    "<form><button>Accept all</button><button>Reject all</button></form>"
)
AGE = '<p>You must be 21 or older to enter.</p><a href="/in">Yes, I am</a> <a href="/out">No</a>'
OVERLAYS = [
    (CONSENT_WALL, "Before you continue", f"<h1>Before you continue</h1>{COOKIES}"),
    (CONSENT_WALL, "Kites", f'<div class="consent-box"><h2>Your privacy</h2>{COOKIES}</div>'),
    (CONSENT_WALL, "Kites", "<p>Wir verwenden Cookies.</p><button>Alle akzeptieren</button>"),
    (AGE_GATE, "Kite Ales", f"<h1>Kite Ales</h1>{AGE}<p>Please drink responsibly.</p>"),
    (AGE_GATE, "Age verification", "<p>Your date of birth</p><input><button>Enter</button>"),
    (AGE_GATE, "Kite Ales", "<p>Bist du schon 18 Jahre alt?</p><button>Ja</button>"),
    (COMING_SOON, "Coming soon", "<h1>Coming soon</h1><p>We are working hard on it. Stay tuned!"),
    (COMING_SOON, "Kites", "<p>This website is under construction. Please check back later.</p>"),
    (COMING_SOON, "Kites", "<p>Hier entsteht eine neue Internetpräsenz.</p>"),
]


@pytest.mark.parametrize(("reason", "title", "body"), OVERLAYS)
def test_a_gate_or_a_placeholder_is_named_unless_a_page_comes_with_it(reason, title, body):
    assert verdict(bare(title, body)) == reason
    assert verdict(bare(title, f"{body}<article>{PROSE}</article>")) is None


def test_a_front_page_that_is_coming_soon_keeps_its_links():
    body = '<h1>Coming soon</h1><p>Hand-sewn kites from Leeds.</p><a href="/blog">Blog</a>'
    page = read(bare("Kites", body), url="http://kites.test/")
    assert page.reason == COMING_SOON
    assert [link.url for link in page.links] == ["http://kites.test/blog"]


def test_a_gate_is_not_answered():
    assert [link.anchor for link in read(bare("Kite Ales", AGE)).links] == ["No"]


def test_a_wall_in_plain_text_is_named():
    assert block_page_reason(Page(url=URL, job_id=0, text="Error 404: page not found")) == NOT_FOUND


@pytest.mark.parametrize(
    "header", [("CF-Mitigated", "challenge"), ("x-amzn-waf-action", "captcha")]
)
def test_a_header_names_a_challenge(header):
    assert verdict("<p>Wait</p>", [header]) == BOT_CHALLENGE
    assert challenge_in(fetch_of(b"", [header], status=403))


@pytest.mark.parametrize(("coding", "pack"), [("gzip", gzip.compress), ("br", brotli.compress)])
def test_a_compressed_challenge_is_found_from_its_start(coding, pack):
    body = pack(CHALLENGES["cloudflare"].encode() + b" " * 1_000_000)
    assert challenge_in(fetch_of(body, [("Content-Encoding", coding)], status=503))


@pytest.mark.parametrize(
    "html",
    [
        bare("403 Forbidden", "<p>You don't have permission to access /x on this server.</p>"),
        bare("Access denied", "<p>Staff only.</p>"),
        bare("Too many requests", "<p>Slow down.</p>"),
        bare("One moment", '<p>Down for repairs.<script src="/cdn-cgi/challenge-platform/a.js">'),
    ],
    ids=["forbidden", "denied", "rate limit", "maintenance"],
)
def test_an_ordinary_refusal_is_no_challenge(html):
    assert not challenge_in(fetch_of(html.encode(), [("Server", "cloudflare")], status=403))


@given(st.binary(max_size=200), st.sampled_from(["", "gzip", "br", "zstd", "deflate"]))
def test_noise_is_no_challenge(body, coding):
    assert not challenge_in(fetch_of(body, [("Content-Encoding", coding)], status=429))

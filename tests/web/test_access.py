"""Who may read and change, by host name, origin and token."""

import re
from urllib.parse import urlencode

import pytest

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.web.guard import Access
from tests.web.sample import HOME
from tests.web.served import TOKEN, Served

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.test"},
        {"Host": "localhost.other.test"},
        {"Host": "127.0.0.1@other.test"},
        {"Host": ""},
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
    ids=str,
)
def test_other_host_names_and_origins_read_and_change_nothing(served, headers):
    answers = [
        served.get("/api/status", headers),
        served.get("/dashboard", headers),
        served.post("/api/block", headers, site="reef.test", blocked=True),
        served.ask("POST", "/block", "site=reef.test&blocked=true", FORM | headers),
        served.ask("OPTIONS", "/api/block", None, headers),
    ]
    for answer in answers:
        assert answer.status == 403
        assert "diving" not in answer.text
        assert "Access-Control-Allow-Origin" not in answer.headers
    assert served.api("sites")["blocked"] == []


def test_another_site_may_link_to_a_page_but_not_submit_a_form(served):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert served.get("/dashboard", link).status == 200
    assert served.ask("POST", "/block", "site=reef.test&blocked=true", FORM | link).status == 403
    assert served.get("/block", site="reef.test", blocked="true").status == 405


@pytest.mark.parametrize("path", ["/", "/api/status", "/nothing", "/static/app.js"])
def test_every_reply_forbids_framing_and_foreign_content(served, path):
    headers = served.get(path, {"Host": "localhost:1234"}).headers
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert headers["X-Content-Type-Options"] == "nosniff"


def test_beyond_loopback_takes_a_token_and_answers_only_to_addresses_and_given_names():
    for host, names in (("0.0.0.0", ()), ("::", ()), ("", ()), ("127.0.0.1", ["crawl.test"])):
        with pytest.raises(SeedcrawlError, match="SEEDCRAWL_TOKEN"):
            Access(host, names)
    with pytest.raises(SeedcrawlError, match="16 to"):
        Access("0.0.0.0", token="short")
    access = Access("0.0.0.0", ["Crawl.test"], TOKEN)
    assert all(map(access.answers_to, ("192.0.2.7:8000", "[2001:db8::1]", "crawl.test:443")))
    assert not any(map(access.answers_to, ("other.test", "www.crawl.test", "192.0.2.7.test")))


def test_a_token_guards_every_route_and_read_only_every_change(copy):
    copy.env["SEEDCRAWL_TOKEN"] = TOKEN
    served = Served(copy, "--read-only")
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    for wrong in ({}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": "Bearer é"}):
        assert served.get("/api/status", wrong).status == 401
        assert served.get("/openapi.json", wrong).status == 401
        assert served.get("/dashboard", wrong).headers["Location"] == "/login?back=%2Fdashboard"
    assert served.get("/api/status", token=TOKEN).status == 401
    assert served.get("/openapi.json", bearer).json["security"] == [{"token": []}]

    def sign_in(token, back):
        return served.ask("POST", "/login", urlencode({"token": token, "back": back}), FORM)

    assert "Set-Cookie" not in sign_in("a wrong token", "/").headers
    for elsewhere in ("//other.test", "/\\other.test", "http://other.test/", "/?\r\nA: b"):
        assert sign_in(TOKEN, elsewhere).headers["Location"] == "/"
    cookie = sign_in(TOKEN, "/").headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert TOKEN not in cookie
    page = served.get("/page", {"Cookie": cookie.partition(";")[0]}, url=HOME)
    assert page.status == 200
    assert re.findall('method="post" action="(.*?)"', page.text) == ["/logout"]

    for answer in (
        served.post("/api/label", bearer, url=HOME, label="off"),
        served.ask("POST", "/block", "site=reef.test&blocked=true", FORM | bearer),
    ):
        assert (answer.status, "--read-only" in answer.text) == (403, True)
    ended = served.stop()
    assert TOKEN not in ended.stdout + ended.stderr

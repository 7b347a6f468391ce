"""What holds for every route, whichever screen it belongs to."""

import re
import shutil
from urllib.parse import unquote, urlsplit

import pytest
from selectolax.lexbor import LexborHTMLParser

from seedcrawl.web.app import routes
from seedcrawl.web.screens import SCREENS, library
from tests.support.project import Project
from tests.web.library import FORM, serving
from tests.web.sample import HOME
from tests.web.served import TOKEN

NAME, PREFIX = "dives & co", "/c/dives%20%26%20co"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
REQUESTS = [
    (method, route.path.replace("/c/{collection}", PREFIX))
    for route in routes(is_library=True)
    for method in sorted(route.methods - {"HEAD"})
]
GUARDED = [it for it in REQUESTS if not re.match("/login$|/logout$|/static/", it[1])]


def shelved(dived, folder):
    project = Project(folder, proxy=dived.env["http_proxy"])
    (directory := folder / "crawls" / NAME).mkdir(parents=True)
    for file in dived.directory.glob("collection.sqlite3*"):
        shutil.copy(file, directory)
    return project


@pytest.fixture(scope="module")
def locked(dived, tmp_path_factory):
    project = shelved(dived, tmp_path_factory.mktemp("locked"))
    with serving(project, "--token", TOKEN, "--read-only") as served:
        yield served


def test_a_folder_has_every_route_of_one_collection():
    alone = {route.path for route in routes()}
    assert {"/api/crawl", "/api/seeds", "/dashboard"} <= alone
    assert alone <= {path.removeprefix(PREFIX) for _, path in REQUESTS}


@pytest.mark.parametrize(
    ("headers", "cause"),
    [({"Host": "other.test"}, "host name"), ({"Origin": "http://other.test"}, "other origins")],
)
def test_no_route_answers_another_host_name_or_origin(locked, headers, cause):
    for method, path in REQUESTS:
        answer = locked.ask(method, path, None, BEARER | headers)
        assert (answer.status, cause in answer.text) == (403, True), path


def test_no_route_answers_without_the_token(locked):
    for method, path in GUARDED:
        answer = locked.ask(method, path)
        if "/api/" in path or path.endswith(".json"):
            assert answer.status == 401, path
        else:
            assert answer.headers["Location"].startswith("/login"), path


def test_read_only_refuses_every_change_and_offers_none(locked):
    before = (
        database := locked.project.folder / "crawls" / NAME / "collection.sqlite3"
    ).read_bytes()
    for method, path in GUARDED:
        answer = locked.ask(method, path, None, BEARER | FORM)
        if method == "GET":
            assert answer.status < 500, path
            assert set(re.findall('method="post" action="(.*?)"', answer.text)) <= {"/logout"}, path
        else:
            assert (answer.status, "--read-only" in answer.text) == (403, True), path
    assert database.read_bytes() == before
    assert [it.name for it in database.parents[1].iterdir()] == [NAME]


def test_no_parameter_names_what_only_the_operator_may():
    forbidden = "path|file|folder|dir|class|model|proxy|network|delay|setting|source|redis|agent"
    for screen in (*SCREENS, library.SCREEN):
        for route in (*screen.views, *screen.forms, *screen.operations):
            for parameter in route.parameters:
                assert not re.search(forbidden, parameter.name), route.path


@pytest.mark.parametrize("name", ["..", "%2e%2e", ".", "nothing", "%00", "x" * 300, "%ff"])
def test_a_collection_s_name_is_no_path(locked, dived, name):
    assert locked.get(f"/c/{name}/api/status", BEARER).status == 404
    for path in (unquote(name), dived.directory, f"../crawls/{NAME}"):
        assert locked.get("/draft", BEARER, name=path).status in (400, 404)


def test_every_link_and_form_stays_in_its_collection(dived, tmp_path):
    with serving(shelved(dived, tmp_path)) as served:
        views = [path for method, path in GUARDED if method == "GET" and path.startswith(PREFIX)]
        for path in (path for path in views if "/api/" not in path):
            page = LexborHTMLParser(served.get(path, url=HOME).text)
            for node in page.css("main :is([href], [action], [formaction]), nav [href]"):
                [address] = filter(None, map(node.attrs.get, ("href", "action", "formaction")))
                if not urlsplit(address).scheme and not address.startswith(("#", "/static/")):
                    assert address.startswith(f"{PREFIX}/"), path
        assert served.get(f"{PREFIX}/openapi.json").json["servers"] == [{"url": PREFIX}]

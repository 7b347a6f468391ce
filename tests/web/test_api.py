"""The JSON API, against its description and against the commands."""

import pytest
from jsonschema import Draft202012Validator

import seedcrawl
from seedcrawl.api.results import as_record
from seedcrawl.web.app import routes
from tests.web.sample import (
    COPY,
    DEEP,
    FORBIDDEN,
    HOME,
    HOSTILE,
    MARKUP,
    MISSING,
    MOVED,
    OFF_TOPIC,
    OTHER,
    QUEUED,
    REEFS,
    SUBTOPIC,
)
from tests.web.served import Served

ODD = ["-1", "1e3", "9" * 5000, "٣", "\0", "%", "a" * 9000, "http://", "2020-13-01", MARKUP]
ODD += ["0001-01-01", "9999-12-31", "http://[::1", "javascript:alert(1)", "http://a..b/", "."]


@pytest.fixture(scope="module")
def description(served):
    return served.get("/openapi.json").json


def assert_described(description, path, answer):
    methods = description["paths"][path]
    operation = methods.get("get") or methods["post"]
    reply = operation["responses"]["200" if answer.status == 200 else "4XX"]
    assert answer.status < 500, answer.text
    closed = {
        name: schema | {"additionalProperties": False}
        for name, schema in description["components"]["schemas"].items()
    }
    schema = reply["content"]["application/json"]["schema"] | {"components": {"schemas": closed}}
    Draft202012Validator(schema).validate(answer.json)


def test_the_description_has_every_route_and_the_promised_ones(description):
    described = {(path, method) for path, item in description["paths"].items() for method in item}
    routed = {
        (route.path, method.lower())
        for route in routes()
        for method in route.methods - {"HEAD"}
        if route.path.startswith("/api/")
    }
    reading = (
        "search",
        "suggest",
        "similar",
        "status",
        "history",
        "sites",
        "seeds",
        "graph",
        "failures",
        "pages",
        "page",
    )
    promised = {(f"/api/{name}", "get") for name in reading}
    assert described == routed >= promised | {("/api/label", "post"), ("/api/block", "post")}


def test_every_reply_is_as_described(served, description):
    for path, item in description["paths"].items():
        if "get" in item and path not in ("/api/page", "/api/similar"):
            answer = served.get(path)
            assert answer.status == 200
            assert_described(description, path, answer)
    for url in (HOME, HOSTILE, COPY, OFF_TOPIC, MISSING, FORBIDDEN, MOVED, QUEUED):
        answer = served.get("/api/page", url=url)
        assert answer.json["url"] == url
        assert_described(description, "/api/page", answer)
    answer = served.get("/api/similar", url=HOME)
    assert answer.json["items"]
    assert_described(description, "/api/similar", answer)


def test_no_value_of_any_parameter_is_a_server_error(served, description):
    for path, item in description["paths"].items():
        for parameter in item.get("get", {}).get("parameters", ()):
            for value in ODD:
                answer = served.get(path, **{parameter["name"]: value})
                assert answer.status in (200, 400, 404), (path, parameter, value, answer.text)
                assert ("error" in answer.json) == (answer.status != 200)


@pytest.mark.parametrize(
    ("target", "status", "advice"),
    [
        ("/api/search?limit=101", 400, "from 1 to 100"),
        ("/api/search?since=May", 400, "YYYY-MM-DD"),
        ("/api/search?query=reef", 400, "Use q, subtopic"),
        ("/api/search?q=a&q=b", 400, "twice"),
        ("/api/pages?status=lost", 400, "one of kept"),
        ("/api/page", 400, "url is missing"),
        ("/api/page?url=file:///notes", 400, "http://"),
        ("/api/page?url=http://me:secret@nowhere.test/", 404, "of http://nowhere.test/"),
        ("/api/nothing", 404, "/openapi.json"),
        ("/api/label", 405, "POST"),
    ],
)
def test_a_bad_request_is_told_the_fix(served, target, status, advice):
    answer = served.get(target)
    assert answer.status == status
    assert advice in answer.json["error"]


def test_the_figures_are_those_of_the_status_command(served, dived):
    status, printed = served.api("status"), dived.status()
    shared = status.keys() & printed.keys()
    assert shared >= {"state", "fetched", "kept", "harvest", "subtopics", "queued", "evenness"}
    assert {name: status[name] for name in shared} == {name: printed[name] for name in shared}
    assert served.api("history")["samples"][-1]["harvest"] == printed["harvest"]
    failures = served.api("failures")["items"]
    assert {it["reason"]: it["urls"] for it in failures} == printed["problems"]


def test_python_the_command_and_the_web_give_one_status(served, dived):
    status, printed = seedcrawl.open_collection(dived.directory).status(), dived.status()
    record = as_record(status)
    assert record.pop("sharing") is None
    assert record.pop("estimates").keys() == printed.pop("estimates").keys()
    assert printed == record | {"how_to_release": printed["how_to_release"]}
    hidden = {"directory", "parked_hosts", "failing_hosts", "needed_javascript", "problems"}
    assert printed.keys() - served.api("status").keys() == hidden | {"pids", "assets"}


def test_every_count_is_the_length_of_the_list_behind_it(served):
    def total(**filters):
        return served.api("pages", **filters)["total"]

    status = served.api("status")
    for name, pages in status["statuses"].items():
        assert total(status=name, fetched="true") == pages
    for name, pages in status["subtopics"].items():
        assert total(status="kept", subtopic=name) == pages > 0
    for failure in served.api("failures")["items"]:
        assert total(reason=failure["reason"]) == failure["urls"]
    for name, key, field in (("sites", "site", "site"), ("seeds", "seed", "url")):
        items = served.api(name)["items"]
        assert sum(it["fetched"] for it in items) == status["fetched"]
        for it in items:
            assert total(**{key: it[field]}, fetched="true") == it["fetched"]
            assert total(**{key: it[field]}, status="kept") == it["kept"]


def test_a_site_without_a_seed_has_the_budget_that_it_earned(served):
    sites = {it["site"]: (it["spent"], it["budget"]) for it in served.api("sites")["items"]}
    assert (sites["far.test"], sites["wreck.test"]) == ((1, 50), (3, 1000))


def test_seeds_are_joined_where_their_sites_link(served):
    graph = served.api("graph")
    assert [seed["url"] for seed in graph["seeds"]] == [HOME, OTHER]
    assert graph["edges"] == [{"source": 0, "target": 1, "shared_sites": 0, "linked": True}]


def test_search_filters_pages_and_highlights(served):
    [hit] = served.api("search", q="lionfish")["hits"]
    assert hit["url"] == HOSTILE
    assert [hit["snippet"][start:end] for start, end in hit["highlights"]] == ["lionfish"]
    assert served.api("search", subtopic=SUBTOPIC)["facets"]["site"] == {"reef.test": 13}
    assert [hit["url"] for hit in served.api("search", until="2019-12-31")["hits"]] == [OTHER]


def test_a_page_has_its_text_duplicates_and_path(served):
    deep = served.api("page", url=DEEP)
    assert deep["path"] == [HOME, HOSTILE, DEEP]
    assert "shipwreck" in deep["text"]
    assert [it["url"] for it in served.api("page", url=OTHER)["duplicates"]["items"]] == [COPY]


def test_changes_are_checked_described_and_seen_by_the_commands(copy, description):
    served = Served(copy)

    def post(name, status=200, **values):
        answer = served.post(f"/api/{name}", **values)
        assert answer.status == status, answer.text
        assert_described(description, f"/api/{name}", answer)
        return answer.json

    assert post("label", url=MOVED, label="on", subtopic="wrecks")["url"] == REEFS[0]
    post("label", url=HOME, label="off")
    post("label", url=HOME, label="clear")
    post("label", 404, url=QUEUED, label="on")
    post("label", 400, url=HOME, label="on", subtopic="caves")
    post("label", 400, url=HOME, label="off", subtopic="wrecks")
    for wrong in (1, [], {"a": 1}, None, "\ud800", "no site", "test", "reef.test/page"):
        post("block", 400, site=wrong, blocked=True)
    assert post("block", site="https://FAR.test/", blocked=True)["site"] == "far.test"
    post("block", 409, site="www.far.test", blocked=False)
    as_json = {"Content-Type": "application/json"}
    for body, status in (("[]", 400), ("{", 400), (b"\xff", 400), ("[" * 9999, 400)):
        assert served.ask("POST", "/api/block", body, as_json).status == status
    assert served.ask("POST", "/api/block", " " * 66000, as_json).status == 413
    assert served.ask("POST", "/api/block", "{}", {"Content-Type": "text/plain"}).status == 415

    assert [it["url"] for it in served.api("pages", labelled="true")["items"]] == [REEFS[0]]
    assert served.api("page", url=DEEP)["status"] == "kept"
    assert copy.why(QUEUED)["status"] == "blocked"
    post("block", site="far.test", blocked=False)
    assert served.api("page", url=QUEUED)["status"] == "queued"
    served.stop()

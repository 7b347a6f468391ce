"""The list of collections, and the way from a topic's name to a running crawl."""

import re
from collections.abc import Sequence
from dataclasses import replace

from starlette.responses import Response

from seedcrawl.api import drafts, library, steering
from seedcrawl.api.arguments import NotFoundError
from seedcrawl.api.drafts import MOST_LISTED, Draft, Plan, Stage, Upload
from seedcrawl.core.config import values
from seedcrawl.core.urls import web_url
from seedcrawl.crawl.description import describe
from seedcrawl.seeds.posts.links import typed_url
from seedcrawl.seeds.services.registry import TRY_SEARXNG
from seedcrawl.web.context import prefix_of
from seedcrawl.web.exchange import LARGEST_UPLOAD
from seedcrawl.web.parameters import FieldError, Parameter, number, text, truth
from seedcrawl.web.redaction import without_folders
from seedcrawl.web.screen import Form, Screen, View, Visit, blaming

_MOST_PAGES = 10**9
# Advice for a terminal, in whose place the page gives its own.
_FOR_A_TERMINAL = re.compile(
    rf"{re.escape(TRY_SEARXNG)}|(The answers are cached|To collect anew|The random seed is) .*"
    r"|^(Warning: sites can't tell|A proxy is set|Taken over from|Saved ).*| \(SEEDCRAWL_\w+\)"
)


def _list(visit: Visit) -> Response:
    collections = visit.collections
    found = library.entries(collections.folder, collections.settings)
    return visit.page("library.html", found=found, prefix_of=prefix_of, plain=_plain)


def _show_form(visit: Visit, *, draft: str | None) -> Response:
    """Shows the form, empty or with what a draft was made from."""
    defaults = drafts.defaults(visit.collections.settings)
    earlier = _draft(visit, draft) if draft else None
    return visit.page(
        "new.html",
        plan=earlier.plan() if earlier else Plan(topic="", contact=defaults.contact),
        uploads=[file.name for file in earlier.uploads()] if earlier else [],
        sources=defaults.source_names,
        largest_upload=LARGEST_UPLOAD,
    )


def _propose(
    visit: Visit,
    *,
    topic: str,
    urls: list[str] | None,
    online: bool | None,
    contact: str | None,
    draft: str | None,
    drop_posts: bool | None,
    posts: Sequence[Upload],
) -> Response:
    collections = visit.collections
    plan = Plan(topic=topic.strip(), urls=urls or [], online=bool(online), contact=contact)
    with blaming("topic"):
        plan.as_topic()
    with blaming("urls"):
        steering.check_public(plan.urls, collections.settings)
    with collections.changing:
        if earlier := _draft(visit, draft) if draft else None:
            earlier.check_changeable()
        new = library.new_draft(collections.folder, plan, earlier)
        new.propose(plan, posts if posts or drop_posts else None, collections.settings)
    return visit.go_to(visit.link("/draft", name=new.directory.name))


def _show_draft(visit: Visit, *, name: str) -> Response:
    """Shows how far a new collection is, and leads on to it once it is being crawled."""
    settings, directory = visit.collections.settings, visit.collections.directory(name)
    draft = Draft(directory)
    if not draft.exists() and not library.is_collection(directory):
        return visit.page(
            "starting.html", state=describe(steering.activity_of(directory, settings)), plain=_plain
        )
    if not draft.exists() or (stage := draft.stage()) is Stage.STARTED:
        return _to_dashboard(visit, name)
    return visit.page(
        "proposal.html" if stage is Stage.PROPOSED else "draft.html",
        plan=draft.plan(),
        proposal=draft.proposal() if stage is Stage.PROPOSED else None,
        failure=_plain(draft.failure()) if stage is Stage.FAILED else None,
        notes=_notes(draft, is_over=stage is not Stage.PROPOSING),
        has_posts=bool(draft.uploads()),
        defaults=drafts.defaults(settings),
        most_pages=_MOST_PAGES,
    )


def _start(
    visit: Visit,
    *,
    name: str,
    seeds: set[int] | None,
    subtopics: set[int] | None,
    max_pages: int | None,
    contact: str | None,
    assets: bool | None,
) -> Response:
    with visit.collections.changing:
        # The second click of a double click finds it started.
        if (draft := _draft(visit, name)).stage() is not Stage.STARTED:
            draft.start(
                visit.collections.settings,
                struck_seeds=seeds or set(),
                struck_subtopics=subtopics or set(),
                max_pages=max_pages,
                contact=contact,
                assets=bool(assets),
            )
    return _to_dashboard(visit, name)


def _discard(visit: Visit, *, name: str) -> Response:
    with visit.collections.changing:
        _draft(visit, name).discard()
    return visit.go_to("/", "The draft was discarded.")


def _example(visit: Visit) -> Response:
    with visit.collections.changing:
        name = library.start_example(visit.collections.folder, visit.collections.settings)
    return visit.go_to(visit.link("/draft", name=name))


def _draft(visit: Visit, name: str) -> Draft:
    if not (draft := Draft(visit.collections.directory(name))).exists():
        raise NotFoundError("That collection is not a draft. Open it from the list.", name)
    return draft


def _to_dashboard(visit: Visit, name: str) -> Response:
    return visit.go_to(f"{prefix_of(name)}/dashboard")


def _notes(draft: Draft, *, is_over: bool) -> list[str]:
    """Returns what the search for seeds has said. A progress line counts only while it is last."""
    lines = list(filter(None, map(_plain, draft.notes())))
    now = [] if is_over else [it.partition(" | ")[0] for it in lines[-1:] if " | " in it]
    return [it for it in lines if " | " not in it] + [f"{it.capitalize()}." for it in now]


def _plain(message: str) -> str:
    return without_folders(_FOR_A_TERMINAL.sub("", message)).strip()


def _typed_urls(given: str) -> list[str]:
    found = []
    for word in given.split():
        if (url := web_url(word) or typed_url(word)) is None:
            raise FieldError("urls", f"“{word[:200]}” is not a web address. Correct or remove it.")
        found.append(url)
    if len(found) > MOST_LISTED:
        raise ValueError
    return found


def _places(name: str, about: str) -> Parameter:
    """The ticked boxes of a list, each by its place in it."""
    return Parameter(
        name, about, {"type": "array"}, "numbers", lambda it: set(map(int, it.split()))
    )


_NAME = text("name", "The collection's folder, as the list names it", 255).required()
_DRAFT = replace(_NAME, name="draft", is_required=False)
_CONTACT = Parameter(
    "contact",
    "How sites can reach whoever crawls them",
    {"type": "string"},
    "your own email address, or a web address that starts with https://",
    values.contact,
)
_PLAN = (
    text("topic", "What the collection is about", 300).required(),
    Parameter(
        "urls",
        "Pages to start from",
        {"type": "string"},
        f"at most {MOST_LISTED:,} web addresses",
        _typed_urls,
    ),
    truth("online", "Whether to ask the online sources as well"),
    truth("drop_posts", "Whether to leave out the posts that were uploaded before"),
    _CONTACT,
    _DRAFT,
)
_START = (
    _NAME,
    _places("seeds", "The seeds that are struck out"),
    _places("subtopics", "The sub-topics that are struck out"),
    number("max_pages", "The page limit", least=1, most=_MOST_PAGES),
    truth("assets", "Whether to fetch images and styles too"),
    _CONTACT,
)

SCREEN = Screen(
    views=(
        View("/", _list),
        View("/new", _show_form, (_DRAFT,)),
        View("/draft", _show_draft, (_NAME,)),
    ),
    forms=(
        Form("/new", _propose, _PLAN, uploads="posts"),
        Form("/start", _start, _START),
        Form("/discard", _discard, (_NAME,)),
        Form("/example", _example),
    ),
)

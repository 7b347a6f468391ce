"""Downloading a list or a search."""

from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from starlette.background import BackgroundTask
from starlette.responses import Response, StreamingResponse

from seedcrawl.api import exports
from seedcrawl.api.exports import Download
from seedcrawl.core.filters import PURPOSES, Filters
from seedcrawl.output.exports.formats import FORMATS, LEAST_CHUNK_SIZE, TEXT_FORMS, ExportOptions
from seedcrawl.output.exports.tables import TABLE_FORMATS
from seedcrawl.storage.filters import EVERY_STATUS
from seedcrawl.web.context import Context
from seedcrawl.web.operations import Operation
from seedcrawl.web.parameters import FieldError, Parameter, choice, number, truth
from seedcrawl.web.screen import Screen, View, Visit, blaming
from seedcrawl.web.screens import filtering
from seedcrawl.web.screens.sites import OF_YIELDS
from seedcrawl.web.templating import link

_SECONDS_TO_COUNT = 0.3
_LARGEST_CHUNK = 1_000_000

_OPTIONS = (
    choice("format", "The export format", list(FORMATS), default="jsonl"),
    choice("text", "The form of each page's text", TEXT_FORMS, default="plain"),
    truth("mask", "True replaces email addresses and phone numbers"),
    choice("purpose", "Leaves out the pages that opted out of this", PURPOSES),
    truth("ignore_opt_outs", "True leaves no page out. A read-only server refuses it"),
    truth("vectors", "True gives each chunk its vector"),
    number(
        "chunk_size", "The most characters in a chunk", least=LEAST_CHUNK_SIZE, most=_LARGEST_CHUNK
    ),
)


@dataclass(frozen=True, kw_only=True)
class DownloadOffer:
    """What a download holds. A GET of `path`, under the collection's address, streams it.

    `left_out` counts the pages that match, but opted out of this use. `notes` say why.
    """

    path: str
    file_name: str
    media_type: str
    pages: int
    left_out: int
    notes: list[str]


@dataclass(frozen=True)
class _Source:
    """The pages of a list or of a search. ``choose`` takes the values of the ``filters``."""

    name: str
    shown_at: str
    filters: tuple[Parameter, ...]
    choose: Callable[..., Filters]

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (*self.filters, *_OPTIONS)

    def offer(self, context: Context, **values: Any) -> DownloadOffer:
        download = self._download(context, **values)
        return DownloadOffer(
            path=link(f"/export/{self.name}", **values),
            file_name=download.file_name,
            media_type=download.media_type,
            **download.count()._asdict(),
        )

    def show(self, visit: Visit, **values: Any) -> Response:
        chosen = {it.name: values[it.name] for it in self.filters if values[it.name] != it.default}
        # Counting opt-outs reads every page, and the screen does not wait long for that.
        context = visit.context
        self.choose(context, **{it.name: values[it.name] for it in self.filters})
        offer = context.workbench.once(
            (self.name, *values.items()), partial(self.offer, context, **values)
        )
        return visit.page(
            "download.html",
            found=offer.result() if wait([offer], _SECONDS_TO_COUNT).done else None,
            source=self,
            chosen=chosen,
            formats=FORMATS,
            format_names=[(name, it.description) for name, it in FORMATS.items()],
        )

    def send(self, visit: Visit, **values: Any) -> Response:
        # A wrong filter has been left out, and the file would hold more than was asked for.
        if visit.problems:
            return self.show(visit, **values)
        return _streamed(self._download(visit.context, **values))

    def _download(
        self,
        context: Context,
        *,
        text: str,
        mask: bool | None,
        purpose: str | None,
        ignore_opt_outs: bool | None,
        vectors: bool | None,
        chunk_size: int | None,
        **values: Any,
    ) -> Download:
        name = values.pop("format")
        declared = FORMATS[name]
        if mask and not declared.can_mask:
            raise FieldError("mask", f"{declared.description} can't be masked. Choose another.")
        if ignore_opt_outs and context.read_only:
            raise FieldError("ignore_opt_outs", "Only the collection's keeper can ignore opt-outs.")
        options = ExportOptions(
            format=name,
            markdown=text == "markdown" and declared.has_page_text,
            mask=bool(mask),
            ignore_opt_outs=bool(ignore_opt_outs),
            vectors=bool(vectors) and declared.is_chunked,
            chunk_size=chunk_size if declared.is_chunked else None,
        )
        filters = replace(self.choose(context, **values), purposes=(purpose,) if purpose else ())
        with blaming("format"):
            return exports.stream_export(context.directory, filters, options, search=context.search)


def _listed(context: Context, **values: Any) -> Filters:
    """A list without a status has every stored URL, where an export would have the kept."""
    filters = filtering.filters_of(context, **values)
    return replace(filters, statuses=filters.statuses or EVERY_STATUS)


def _send_table(
    name: str, visit: Visit, *, q: str | None, sort: str | None, **options: str
) -> Response:
    if visit.problems:
        return visit.page("error.html", heading="Nothing was downloaded", message="Correct it.")
    context = visit.context
    return _streamed(
        exports.stream_table(
            context.directory, context.settings, name, options["format"], text=q, order=sort
        )
    )


def _streamed(download: Download) -> Response:
    return StreamingResponse(
        download.content,
        headers={"Content-Disposition": f'attachment; filename="{download.file_name}"'},
        media_type=download.media_type,
        # It stops the writer, and so ends its snapshot, if the visitor leaves early.
        background=BackgroundTask(download.content.close),
    )


_SOURCES = (
    _Source("pages", "/pages", filtering.OF_A_LIST, _listed),
    _Source("search", "/", filtering.OF_A_SEARCH, filtering.query_of),
)
_OF_A_TABLE = (*OF_YIELDS, choice("format", "The file's format", TABLE_FORMATS, default="csv"))

SCREEN = Screen(
    title="Download",
    views=(
        View("/download", lambda visit: visit.go_to(visit.link("/download/pages", status="kept"))),
        *(View(f"/download/{it.name}", it.show, it.parameters) for it in _SOURCES),
        *(View(f"/export/{it.name}", it.send, it.parameters) for it in _SOURCES),
        *(
            View(f"/export/{name}", partial(_send_table, name), _OF_A_TABLE)
            for name in exports.TABLES
        ),
    ),
    operations=tuple(
        Operation(
            f"export-{it.name}",
            f"Describe a download of all that /api/{it.name} lists, and give its address",
            it.offer,
            it.parameters,
        )
        for it in _SOURCES
    ),
)

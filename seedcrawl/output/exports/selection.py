"""The pages of one export, as its format's writer reads them."""

from collections.abc import Callable, Iterator, Set
from dataclasses import replace
from functools import cached_property

from seedcrawl.core.filters import PURPOSES, Filters
from seedcrawl.core.page import Fetch, Outlink
from seedcrawl.core.terminal import counted
from seedcrawl.extract.terms_of_use import terms_in
from seedcrawl.output.exports.formats import ExportFormat, ExportOptions
from seedcrawl.output.exports.masking import Mask, masked_record, masked_url
from seedcrawl.storage.assets import AssetStore
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.filters import UNASKED, FilteredPages, LeftOut, Row
from seedcrawl.storage.maintenance.opening import command_on
from seedcrawl.storage.pages import PageRecord

OnProgress = Callable[[int, int], None]
"""Takes the number of pages that are done, and the number in all."""


class ExportedPages(FilteredPages):
    """Filtered pages that are masked if that is asked, and report how far the writer has read."""

    def __init__(
        self,
        collection: Collection,
        filters: Filters,
        declared: ExportFormat,
        options: ExportOptions,
        among: Set[int] | None = None,
        on_progress: OnProgress | None = None,
    ) -> None:
        markdown = declared.is_chunked or (options.markdown and declared.has_page_text)
        purposes = declared.purposes_with(filters.purposes)
        self.filters = replace(filters, purposes=() if options.ignore_opt_outs else purposes)
        super().__init__(
            collection, self.filters, declared.statuses, markdown=markdown, among=among
        )
        # The pages as they would be if their opt-outs were honoured.
        self._honoured = FilteredPages(
            collection,
            replace(filters, purposes=purposes or PURPOSES),
            declared.statuses,
            among=among,
        )
        self._overrides = bool(purposes and options.ignore_opt_outs)
        self._is_for_a_purpose = bool(purposes or options.ignore_opt_outs)
        self._has_written_opt_outs = False
        self._versions_left_out = 0
        self._left_out: LeftOut | None = None
        self.chunks = 0
        """How many chunks the writer has made of them."""
        self._has_assets = declared.has_assets
        self._is_masked = options.mask
        self._on_progress = on_progress
        self._passes = declared.passes
        self._read = 0

    @cached_property
    def total(self) -> int:
        """Counted only if asked for, since that may read every page."""
        return self.count()

    def notes(self) -> list[str]:
        """Returns what the user should know: above all, which pages are left out and why."""
        notes = [self.note_on_markdown(), self.note_on_opt_outs()]
        if self._has_assets:
            notes.append(_note_on_assets(self.collection))
        if self._overrides:
            notes.append(self._note_on_included())
        return [note for note in notes if note]

    def closing_note(self) -> str | None:
        """Returns what to tell of the opt-outs that showed only as the pages were written."""
        if self._versions_left_out:
            return f"Left out {counted(self._versions_left_out, 'earlier version')} that opted out."
        if self._is_for_a_purpose or not self._has_written_opt_outs:
            return None
        return f"{self._note_on_included()} State a purpose to leave them out."

    def left_out(self) -> LeftOut:
        # It reads every page's signals, and the notes and the card both ask.
        self._left_out = self._left_out or super().left_out()
        return self._left_out

    def records(self) -> Iterator[PageRecord]:
        for record in super().records():
            self._has_written_opt_outs |= bool(record["opt_outs"])
            yield masked_record(record) if self._is_masked else record
            self._advance()

    def rows(self) -> Iterator[Row]:
        for row in super().rows():
            yield row
            if row.chosen:
                self._advance()

    def admits(self, row: Row, version: Fetch) -> bool:
        """Whether an earlier version may be written: neither it nor its page has opted out."""
        if not (purposes := set(self.filters.purposes)):
            return True
        opt_outs = self.collection.pages.opt_outs
        signals = (*opt_outs.terms(row.id).signals, *terms_in(version).signals)
        is_admitted = purposes.isdisjoint(opt_outs.of(row.url, signals))
        self._versions_left_out += not is_admitted
        return is_admitted

    def shown_url(self, url: str) -> str:
        """Returns a page's URL as its record has it."""
        return masked_url(url) if self._is_masked else url

    def links(self, row: Row) -> list[Outlink]:
        """Returns a page's links, with their anchors masked if its text is."""
        pages = self.collection.pages
        links = pages.links(row.id)
        if not (self._is_masked and (record := pages.record(row.id))):
            return links
        mask = Mask(row.url, record["language"])
        return [link._replace(anchor=mask.text(link.anchor)) for link in links]

    def _note_on_included(self) -> str | None:
        included = self._honoured.left_out()
        counts = [f"{pages:,} of {purpose}" for purpose, pages in included.by_purpose.items()]
        who = "Pages that opted out"
        if included.unasked:
            who += ", or may have,"
            counts.append(f"{included.unasked:,} {UNASKED}")
        return f"{who} are included: {', '.join(counts)}." if counts else None

    def _advance(self) -> None:
        self._read += 1
        if self._on_progress:
            self._on_progress(min(self.total, self._read // self._passes), self.total)


def _note_on_assets(collection: Collection) -> str | None:
    """Returns what to tell the user, if the collection has yet to fetch some of its assets."""
    assets, fix = AssetStore(collection.db), command_on(collection.directory, "refresh")
    if pages := assets.count_unlisted():
        lack = f"lacks the styles, scripts and images of {counted(pages, 'kept page')}"
    elif waiting := assets.counts().waiting:
        lack = f"has yet to fetch {counted(waiting, 'asset')}"
    else:
        return None
    return f"The collection {lack}. To add them to its archives, run: {fix} --assets"

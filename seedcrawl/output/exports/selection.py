"""The pages of one export, as its format's writer reads them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import replace

from seedcrawl.core.filters import Filters
from seedcrawl.core.opt_outs import PURPOSES
from seedcrawl.core.page import Outlink
from seedcrawl.core.terminal import counted
from seedcrawl.output.exports.formats import ExportFormat, ExportOptions
from seedcrawl.output.exports.masking import Mask, masked_record, masked_url
from seedcrawl.storage.assets import AssetStore
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.filters import FilteredPages, LeftOut, Row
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
        self._ignored = (
            FilteredPages(
                collection, replace(filters, purposes=purposes), declared.statuses, among=among
            )
            if options.ignore_opt_outs
            else None
        )
        self._is_for_a_purpose = bool(purposes or options.ignore_opt_outs)
        self._opted_out: Counter[str] = Counter()
        self._left_out: LeftOut | None = None
        self.chunks = 0
        """How many chunks the writer has made of them."""
        self._has_assets = declared.has_assets
        self._is_masked = options.mask
        self.total = self.count()
        self._on_progress = on_progress or (lambda *_: None)
        self._passes = declared.passes
        self._read = 0

    def notes(self) -> list[str]:
        """Returns what the user should know: above all, which pages are left out and why."""
        notes = [self.note_on_markdown(), self.note_on_opt_outs()]
        if self._has_assets:
            notes.append(_note_on_assets(self.collection))
        if self._ignored and (included := self._ignored.left_out().by_purpose):
            notes.append(_included(included))
        return [note for note in notes if note]

    def closing_note(self) -> str | None:
        """Returns what to tell of the opt-outs that were written since no purpose was stated."""
        included = {use: self._opted_out[use] for use in PURPOSES if self._opted_out[use]}
        if self._is_for_a_purpose or not included:
            return None
        return f"{_included(included)} State a purpose to leave them out."

    def left_out(self) -> LeftOut:
        # It reads every page's signals, and the notes and the card both ask.
        self._left_out = self._left_out or super().left_out()
        return self._left_out

    def records(self) -> Iterator[PageRecord]:
        for record in super().records():
            self._opted_out.update(record["opt_outs"])
            yield masked_record(record) if self._is_masked else record
            self._advance()

    def rows(self) -> Iterator[Row]:
        for row in super().rows():
            yield row
            if row.chosen:
                self._advance()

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

    def _advance(self) -> None:
        self._read += 1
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


def _included(by_purpose: Mapping[str, int]) -> str:
    counts = ", ".join(f"{pages:,} of {purpose}" for purpose, pages in by_purpose.items())
    return f"Pages that opted out are included: {counts}."

"""Fills in a page from its successful fetch, or gives the reason why there is no page."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from zlib import crc32

from seedcrawl.core.config.catalogue import ReadLimits
from seedcrawl.core.opt_outs import header_signals
from seedcrawl.core.page import Fetch, Format, Page, Status
from seedcrawl.core.robots import page_directives
from seedcrawl.core.urls import url_id
from seedcrawl.extract.block_pages.recognition import OVERLAYS, refuse_block_page, verdict_on
from seedcrawl.extract.decoding import (
    HEAD_SIZE,
    NotAPageError,
    UnreadableBodyError,
    as_utf8,
    decode_text,
    decompress,
    refusal_by_type,
    sniff,
)
from seedcrawl.extract.document import Document
from seedcrawl.extract.html import read_html
from seedcrawl.extract.links import Resolver, link_in_headers, refresh_target
from seedcrawl.extract.main_text.blocks import SHORTEST_PROSE
from seedcrawl.extract.metadata.dates import date_in_url
from seedcrawl.extract.metadata.genres import genre_of
from seedcrawl.extract.metadata.language import language_of
from seedcrawl.extract.parsing import Overrun
from seedcrawl.extract.plain_text import pdf_document, text_document
from seedcrawl.extract.rendering.shells import NEEDS_SCRIPTS, is_shell
from seedcrawl.extract.sitemap_streams import may_be_sitemap_or_feed
from seedcrawl.extract.sitemaps import UnreadableSitemapError, read_sitemap_or_feed

NOINDEX = "it asks not to be indexed (noindex)"

_TOO_LARGE = (
    "larger once decompressed than SEEDCRAWL_MAX_DECOMPRESSED_SIZE, which defaults to "
    "DOWNLOAD_MAXSIZE"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class PageReader:
    """Reads responses into pages. ``SafeReader`` runs it where a hostile one can do no harm.

    ``doorway_reason`` is the spam check for doorways. A page that it finds fault with counts
    neither as a redirect nor as a shell, and goes on to the pipelines as it is.

    A page that is kept has a reason only if a limit cut its reading short. After an
    ``overrun``, HTML is read without its structure and a PDF fails.
    """

    limits: ReadLimits = ReadLimits()  # noqa: RUF009
    thorough: bool = False
    doorway_reason: Callable[[Page], str | None] | None = None
    overrun: Overrun | None = None

    def read(self, page: Page, fetch: Fetch) -> Page:
        """Fills in the page from the response and returns it, rejected if it can't be read."""
        try:
            return self._read(page, fetch)
        except NotAPageError as error:
            return page.reject(Status.REFUSED, str(error))
        except (UnreadableBodyError, UnreadableSitemapError) as error:
            return page.reject(Status.FAILED, str(error))

    def read_rendered(self, page: Page, html: str) -> Page:
        """Fills the page anew from a browser's DOM. ``page.fetch`` stays the original response."""
        assert page.fetch is not None
        page.status, page.reason, page.redirects_to = Status.KEPT, None, None
        page.rendered = True
        source = html.encode(errors="replace")
        if len(source) > self.limits.max_size:
            return page.reject(Status.REFUSED, _TOO_LARGE.replace("decompressed", "rendered"))
        return self._judge(page, page.fetch, self._read_html(page, source), rendered=True)

    def _read_html(self, page: Page, source: bytes, encoding: str = "utf-8") -> Document:
        return read_html(
            source,
            page.url,
            self.limits,
            encoding=encoding,
            thorough=self.thorough,
            furniture=page.furniture,
            overrun=self.overrun,
        )

    def _read(self, page: Page, fetch: Fetch) -> Page:
        content_type = fetch.header("content-type")
        if refusal := refusal_by_type(content_type):
            raise NotAPageError(refusal)
        body = decompress(fetch, self.limits.max_size)
        is_likely = may_be_sitemap_or_feed(body[:HEAD_SIZE], page.url, content_type)
        if is_likely and self._read_sitemap_or_feed(page, fetch, body):
            return page
        if len(body) > self.limits.max_size:
            raise NotAPageError(_TOO_LARGE)
        page.format = sniff(body[:HEAD_SIZE], content_type, page.url)
        if page.format is Format.PDF:
            document = pdf_document(body, page.url, self.limits, self.overrun)
        elif page.format is Format.TEXT:
            text = decode_text(body, content_type, page.url)
            document = text_document(text, page.url, self.limits)
        else:
            encoding, body = as_utf8(body, content_type, page.url)
            document = self._read_html(page, body, encoding)
        return self._judge(page, fetch, document)

    def _read_sitemap_or_feed(self, page: Page, fetch: Fetch, body: bytes) -> bool:
        """Reads the body as a sitemap or feed, and returns whether it is one.

        These have a limit of size of their own.
        """
        if len(body) > self.limits.max_size:
            body = decompress(fetch, self.limits.max_sitemap_size)
        sitemap = read_sitemap_or_feed(body, page.url, fetch.header("content-type"), self.limits)
        if sitemap is None:
            return False
        page.format, page.links, page.counted = sitemap.format, sitemap.links, False
        page.dates = sitemap.changed
        if page_directives([], fetch.header_values("x-robots-tag")).nofollow:
            _follow_nothing(page)
        reasons = [f"a {sitemap.format}, read for its links", *sitemap.notes]
        page.reject(Status.REFUSED, "; ".join(reasons))
        return True

    def _judge(
        self, page: Page, fetch: Fetch, document: Document, *, rendered: bool = False
    ) -> Page:
        """Fills in the page, and refuses it if it is a block page, noindex, a shell or empty."""
        refresh = self._fill(page, fetch, document)
        directives = page_directives(document.robots_tags, fetch.header_values("x-robots-tag"))
        verdict = verdict_on(page)
        blocked = verdict.reason if verdict and verdict.certain else None
        leads_on = refresh and url_id(refresh) != url_id(page.url)
        if blocked in OVERLAYS and (leads_on or (not rendered and is_shell(page))):
            blocked = None
        if directives.nofollow:
            _follow_nothing(page)
        elif leads_on and not blocked and not self._is_doorway(page):
            page.redirects_to = refresh
        if blocked:
            refuse_block_page(page, blocked)
        elif directives.noindex:
            page.reject(Status.REFUSED, NOINDEX)
        elif not rendered and is_shell(page) and not (page.text and self._is_doorway(page)):
            page.reject(Status.REFUSED, NEEDS_SCRIPTS)
        elif page.description and page.title and _says_nothing(page, page.description):
            _describe(page, page.description)
            verdict = verdict_on(page)
        elif not page.text:
            scan = ", and may be a scan" if page.format is Format.PDF else ""
            page.reject(Status.REFUSED, "; ".join([f"it has no text{scan}", *document.notes]))
        page.suspected_as = verdict.reason if verdict and page.kept else None
        page.sample = document.sample if page.kept else None
        if directives.noindex:
            page.title, page.text, page.markup, page.parsed = "", "", None, None
            page.markdown, page.unread_prose = "", 0
            page.language = page.published = page.author = page.description = page.genre = None
            page.fetch = replace(fetch, body=b"", truncated=True)
        return page

    def _fill(self, page: Page, fetch: Fetch, document: Document) -> str | None:
        """Copies the document into the page, and returns where a refresh leads, if anywhere."""
        resolve = Resolver(page.url, self.limits)
        page.format, page.title = document.format, document.title
        page.text = document.text[: self.limits.max_text]
        cut = ["its text is cut at SEEDCRAWL_MAX_TEXT"] if page.text != document.text else []
        page.markdown, page.unread_prose = "" if cut else document.markdown, document.unread_prose
        page.reason = "; ".join(document.notes + cut) or None
        declared = ",".join(fetch.header_values("content-language"))
        page.language = language_of(page.text, document.language, declared)
        page.published = document.published or date_in_url(page.url)
        linked = fetch.header_values("link")
        # A script may add a signal, but can't take back one that the response has.
        page.signals = tuple(sorted({*(page.signals or header_signals(fetch)), *document.signals}))
        page.license = document.license or link_in_headers("license", linked, resolve)
        canonical = document.canonical or link_in_headers("canonical", linked, resolve)
        page.canonical = canonical if canonical and url_id(canonical) != url_id(page.url) else None
        page.links, page.feeds = document.links, document.feeds
        page.markup = page.parsed = document.markup
        page.author, page.description = document.author, document.description
        page.genre = genre_of(page)
        refresh = refresh_target(fetch.header("refresh"), resolve)
        if document.markup and refresh:
            page.markup = page.parsed = replace(document.markup, refresh=refresh)
        return page.markup.refresh if page.markup else refresh

    def _is_doorway(self, page: Page) -> bool:
        return self.doorway_reason is not None and self.doorway_reason(page) is not None


def _says_nothing(page: Page, description: str) -> bool:
    """Whether the text is missing, or is a few links that say less than the description."""
    if len(page.text) >= min(len(description), SHORTEST_PROSE):
        return False
    linked = {word for link in page.links for word in link.anchor.split()}
    return linked.issuperset(page.text.split())


def _describe(page: Page, description: str) -> None:
    """Makes the description the text of a page whose body has none.

    A site may describe all its pages alike, so only one with the same title can be its copy.
    """
    page.text, page.unread_prose = description, crc32(page.title.encode())
    page.markdown, page.language = "", language_of(description) or page.language
    page.reason = "its body has no text, so its description stands in"


def _follow_nothing(page: Page) -> None:
    page.links = [link._replace(rel="nofollow") for link in page.links]
    page.feeds, page.canonical = [], None

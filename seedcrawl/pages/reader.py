"""Filling in a page from its successful fetch."""

from dataclasses import dataclass, replace

from seedcrawl.pages.decoding import UnreadableBodyError, decode, decompress
from seedcrawl.pages.fetch import Fetch
from seedcrawl.pages.html import parse_html
from seedcrawl.pages.limits import ReadLimits
from seedcrawl.pages.page import Page, Status
from seedcrawl.politeness.directives import page_directives
from seedcrawl.spam.doorways import doorway_reason
from seedcrawl.urls import url_id

_HTML_TYPES = ("text/html", "application/xhtml+xml", "")


def refusal_by_type(content_type: str) -> str | None:
    """Why a body of this type is not worth downloading, if it isn't."""
    media_type = content_type.partition(";")[0].strip().lower()
    return None if media_type in _HTML_TYPES else f"not an HTML page but {media_type[:60]}"


@dataclass(frozen=True, slots=True, kw_only=True)
class PageReader:
    """With ``spam_filter``, a doorway's meta refresh is no redirect: the page goes on as it is."""

    limits: ReadLimits = ReadLimits()  # noqa: RUF009
    thorough: bool = False
    spam_filter: bool = True

    def is_slow(self, fetch: Fetch) -> bool:
        """Whether reading may take long enough to belong in a thread."""
        return "pdf" in fetch.header("content-type").lower() or b"%PDF-" in fetch.body[:1024]

    def read(self, page: Page, fetch: Fetch) -> Page:
        content_type = fetch.header("content-type")
        if refusal := refusal_by_type(content_type):
            return page.reject(Status.REFUSED, refusal)
        try:
            body = decompress(fetch, self.limits.max_size)
        except UnreadableBodyError as error:
            return page.reject(Status.FAILED, str(error))
        if len(body) > self.limits.max_size:
            return page.reject(Status.REFUSED, "larger than DOWNLOAD_MAXSIZE once decompressed")
        return self._read_html(page, fetch, decode(body, content_type, page.url))

    def read_rendered(self, page: Page, html: str) -> Page:
        """Fill the page anew from a browser's DOM. ``page.fetch`` stays the original response."""
        assert page.fetch is not None
        page.status, page.reason, page.redirects_to = Status.KEPT, None, None
        return self._read_html(page, page.fetch, html)

    def _read_html(self, page: Page, fetch: Fetch, html: str) -> Page:
        document = parse_html(
            html,
            page.url,
            max_links=self.limits.max_links,
            max_url_length=self.limits.max_url_length,
        )
        directives = page_directives(document.robots_tags, fetch.header_values("x-robots-tag"))
        page.title, page.text, page.language = document.title, document.text, document.language
        page.links, page.markup = document.links, document.markup
        refresh = document.markup.refresh
        if directives.nofollow:
            page.links = [link._replace(rel="nofollow") for link in page.links]
        elif refresh and url_id(refresh) != url_id(page.url) and not self._is_doorway(page):
            page.redirects_to = refresh
        if directives.noindex:
            page.title, page.text, page.language, page.markup = "", "", None, None
            page.fetch = replace(fetch, body=b"", truncated=True)
            return page.reject(Status.REFUSED, "it asks not to be indexed (noindex)")
        if not page.text:
            page.reject(Status.REFUSED, "it has no text")
        return page

    def _is_doorway(self, page: Page) -> bool:
        return self.spam_filter and doorway_reason(page) is not None

"""Reads a PDF's title, text, outline and links with PDFium."""

from __future__ import annotations

import ctypes
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from seedcrawl.core.config.catalogue import ReadLimits

if TYPE_CHECKING:
    import pypdfium2  # The crawler's own process never loads it.

_MAX_TITLE = 1000
_MAX_OUTLINE = 5000
_DAMAGED = "the PDF is damaged"
# PDFium leaves one of these where a hyphen broke a word at the end of a line.
_BROKEN_WORD = re.compile("[\x02\ufffe]")
_MARK = re.compile(rb"(?:\A|[\r\n])(?:\xef\xbb\xbf)?\s*%PDF-\d")
_PDFIUM = threading.Lock()  # It is not thread-safe, even across documents.


class UnreadablePdfError(Exception):
    """The PDF can't be read. The message is the reason to record."""


class EncryptedPdfError(UnreadablePdfError):
    """The PDF opens only with a password."""


class Pdf(NamedTuple):
    """A user's own PDF.

    ``text`` is empty for a scan. ``outline`` has each bookmark's level, from 1, and title.
    """

    title: str
    text: str
    pages: int
    outline: tuple[tuple[int, str], ...]


class WebPdf(NamedTuple):
    """A crawled PDF.

    ``references`` are the targets of its links, and ``created`` is a date as PDFs write it.
    """

    title: str
    text: str
    pages: int
    references: list[str]
    created: str


def is_pdf(head: bytes) -> bool:
    return bool(_MARK.search(head[:1024]))


def read_pdf(data: bytes, *, max_pages: int) -> Pdf:
    """Reads the text of the first pages. ``pages`` counts them all."""
    with _opened(data) as document:
        pages = [_page_text(document, n) for n in range(min(len(document), max_pages))]
        return Pdf(_metadata(document, "Title"), _joined(pages), len(document), _outline(document))


def read_web_pdf(data: bytes, limits: ReadLimits) -> WebPdf:
    """Reads a crawled PDF, and skips its damaged pages."""
    import pypdfium2

    texts: list[str] = []
    references: dict[str, None] = {}
    length = 0
    with _opened(data) as document:
        for number in range(min(len(document), limits.max_pdf_pages)):
            with suppress(pypdfium2.PdfiumError), closing(document[number]) as page:
                texts.append(_text_of(page))
                links = _references(document, page, limits.max_url_length)
                references |= dict.fromkeys(islice(links, limits.max_links))
                length += len(texts[-1])
            if length > 2 * limits.max_text:
                break
        if not texts:
            raise UnreadablePdfError(_DAMAGED)
        title, created = _metadata(document, "Title"), _metadata(document, "CreationDate")
        text = _joined(texts)[: 2 * limits.max_text]
        return WebPdf(title, text, len(document), list(references), created)


@contextmanager
def _opened(data: bytes) -> Iterator[pypdfium2.PdfDocument]:
    import pypdfium2

    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as document:
            yield document
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise EncryptedPdfError("the PDF is encrypted") from error
        raise UnreadablePdfError(_DAMAGED) from error


def _page_text(document: pypdfium2.PdfDocument, number: int) -> str:
    with closing(document[number]) as page:
        return _text_of(page)


def _text_of(page: pypdfium2.PdfPage) -> str:
    with closing(page.get_textpage()) as text:
        return str(text.get_text_range())


def _joined(pages: list[str]) -> str:
    return _BROKEN_WORD.sub("", "\n\n".join(pages)).replace("\r\n", "\n").strip()


def _references(
    document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage, longest: int
) -> Iterator[str]:
    from pypdfium2 import raw

    position, link = ctypes.c_int(0), raw.FPDF_LINK()
    buffer = ctypes.create_string_buffer(longest + 1)
    while raw.FPDFLink_Enumerate(page, position, link):
        action = raw.FPDFLink_GetAction(link)
        if action and 1 < raw.FPDFAction_GetURIPath(document, action, buffer, len(buffer)) <= len(
            buffer
        ):
            yield buffer.value.decode(errors="replace")


def _metadata(document: pypdfium2.PdfDocument, key: str) -> str:
    try:
        return " ".join(document.get_metadata_value(key).split())[:_MAX_TITLE]
    except UnicodeDecodeError:
        return ""


def _outline(document: pypdfium2.PdfDocument) -> tuple[tuple[int, str], ...]:
    try:
        marks = islice(document.get_toc(), _MAX_OUTLINE)
        return tuple((mark.level + 1, " ".join(mark.get_title().split())) for mark in marks)
    except UnicodeDecodeError:
        return ()

"""What a PDF says: its title, text and outline."""

import re
import threading
from contextlib import closing
from itertools import islice
from typing import NamedTuple

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

_MAX_TITLE = 1000
_MAX_OUTLINE = 5000
# PDFium leaves one of these where a hyphen broke a word at the end of a line.
_BROKEN_WORD = re.compile("[\x02\ufffe]")
_MARK = re.compile(rb"(?:\A|[\r\n])(?:\xef\xbb\xbf)?\s*%PDF-\d")
_PDFIUM = threading.Lock()  # It is not thread-safe, even across documents.


class UnreadablePdfError(Exception):
    """The message is the reason to record."""


class EncryptedPdfError(UnreadablePdfError):
    """The PDF opens only with a password."""


class Pdf(NamedTuple):
    """``text`` is empty for a scan. ``outline`` has each bookmark's level, from 1, and title."""

    title: str
    text: str
    pages: int
    outline: tuple[tuple[int, str], ...]


def is_pdf(head: bytes) -> bool:
    return bool(_MARK.search(head[:1024]))


def read_pdf(data: bytes, *, max_pages: int) -> Pdf:
    """Read the text of the first pages. ``pages`` counts them all."""
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as document:
            pages = [_page_text(document, n) for n in range(min(len(document), max_pages))]
            text = _BROKEN_WORD.sub("", "\n\n".join(pages)).replace("\r\n", "\n").strip()
            return Pdf(_title(document), text, len(document), _outline(document))
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise EncryptedPdfError("the PDF is encrypted") from error
        raise UnreadablePdfError("the PDF is damaged") from error


def _page_text(document: pypdfium2.PdfDocument, number: int) -> str:
    with closing(document[number]) as page, closing(page.get_textpage()) as text:
        return str(text.get_text_range())


def _title(document: pypdfium2.PdfDocument) -> str:
    try:
        return " ".join(document.get_metadata_value("Title").split())[:_MAX_TITLE]
    except UnicodeDecodeError:
        return ""


def _outline(document: pypdfium2.PdfDocument) -> tuple[tuple[int, str], ...]:
    try:
        marks = islice(document.get_toc(), _MAX_OUTLINE)
        return tuple((mark.level + 1, " ".join(mark.get_title().split())) for mark in marks)
    except UnicodeDecodeError:
        return ()

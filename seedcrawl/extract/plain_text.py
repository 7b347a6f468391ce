"""Reads the documents that have no markup: plain text and PDF."""

import re
from importlib import import_module

from seedcrawl.core.config.catalogue import ReadLimits
from seedcrawl.core.page import Format
from seedcrawl.extract.decoding import NotAPageError, UnreadableBodyError
from seedcrawl.extract.document import Document, headline
from seedcrawl.extract.links import bare_links, urls_in_text
from seedcrawl.extract.metadata.dates import as_date
from seedcrawl.extract.parsing import Overrun
from seedcrawl.extract.pdf import EncryptedPdfError, UnreadablePdfError, read_web_pdf
from seedcrawl.extract.sandbox_child import MEGABYTE, limited

_PDF_MEGABYTES = 256
_OVERRUNS = {
    Overrun.TIME: "the PDF took longer to read than SEEDCRAWL_MAX_READ_SECONDS",
    Overrun.MEMORY: f"the PDF's reader crashed, or needed over {_PDF_MEGABYTES} MB of memory",
}
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f]+")
# What authoring programs put there when the author doesn't.
_NO_TITLE = re.compile(r"untitled.*|microsoft \w+ - .*|.*\.[a-z]{3,4}|(document|slide) ?\d*", re.I)


def text_document(text: str, url: str, limits: ReadLimits) -> Document:
    text = _tidy(text, limits)
    links = bare_links(urls_in_text(text[: limits.max_text + limits.max_url_length]), url, limits)
    return Document(format=Format.TEXT, title=headline(text), text=text, links=links)


def pdf_document(body: bytes, url: str, limits: ReadLimits, overrun: Overrun | None) -> Document:
    """Reads a PDF, which in a sandbox takes bounded time and memory."""
    if overrun:
        raise UnreadableBodyError(_OVERRUNS[overrun])
    import_module("pypdfium2")  # Its own size is no part of the limit.
    try:
        with limited(seconds=limits.max_seconds, memory=_PDF_MEGABYTES * MEGABYTE):
            pdf = read_web_pdf(body, limits)
    except EncryptedPdfError as error:
        raise NotAPageError(str(error)) from None
    except UnreadablePdfError as error:
        raise UnreadableBodyError(str(error)) from None
    text = _tidy(pdf.text, limits)
    is_cut = pdf.pages > limits.max_pdf_pages
    return Document(
        format=Format.PDF,
        title=pdf.title if pdf.title and not _NO_TITLE.fullmatch(pdf.title) else headline(text),
        text=text,
        links=bare_links(pdf.references, url, limits),
        published=as_date(pdf.created),
        notes=["its pages past SEEDCRAWL_MAX_PDF_PAGES are not read"] if is_cut else [],
    )


def _tidy(text: str, limits: ReadLimits) -> str:
    text = text.lstrip()[: 2 * limits.max_text + limits.max_url_length]
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\f", "\n")
    return _CONTROLS.sub("", text).strip()

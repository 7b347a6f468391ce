"""Reading a body as a crawl would, and PDFs that the drafting tests have no need of."""

import zlib

from seedcrawl.analysis.spam.cloaking import doorway_reason
from seedcrawl.core.config.catalogue import ReadLimits
from seedcrawl.core.page import Fetch, Page
from seedcrawl.extract.reader import PageReader
from seedcrawl.extract.safe_reader import SafeReader, read_response

URL = "http://a.test/folder/page"
ENGLISH = (
    "The ferry leaves the harbour at seven in the morning, and it reaches the island before noon "
    "if the wind is kind. Those who stay on deck can watch the seals that lie on the rocks, while "
    "the others drink their coffee below and talk about the weather of the coming week."
)
GERMAN = (
    "Die Fähre verlässt den Hafen um sieben Uhr am Morgen und erreicht die Insel noch vor dem "
    "Mittag, wenn der Wind günstig ist. Wer an Deck bleibt, kann die Robben auf den Felsen sehen, "
    "während die anderen unten ihren Kaffee trinken und über das Wetter der nächsten Woche reden."
)
RUSSIAN = (
    "Паром выходит из гавани в семь часов утра и приходит на остров до полудня, если ветер "
    "попутный. Те, кто остаётся на палубе, могут увидеть тюленей, которые лежат на скалах."
)
JAPANESE = (
    "フェリーは朝七時に港を出て、風が穏やかなら昼前に島へ着きます。"
    "甲板からは岩の上のアザラシが見えます。"
)
CHINESE = (
    "渡轮早上七点离开港口，如果风平浪静，中午之前就能到达小岛。留在甲板上的人可以看到岩石上的海豹。"
)


def fetched(body, content_type="text/html", headers=(), url=URL):
    return Fetch(
        url=url,
        fetched_at=0,
        status=200,
        headers=[("Content-Type", content_type), *dict(headers).items()],
        body=body.encode() if isinstance(body, str) else body,
        request_headers=[],
    )


def read(body, content_type="text/html", headers=(), url=URL, thorough=False, **limits):
    fetch = fetched(body, content_type, headers, url)
    reader = PageReader(
        limits=ReadLimits(**limits), thorough=thorough, doorway_reason=doorway_reason
    )
    return reader.read(Page(url=url, job_id=1, fetch=fetch), fetch)


def read_safely(body, content_type="text/html", thorough=False, **limits):
    reader = SafeReader(PageReader(limits=ReadLimits(**limits), thorough=thorough))
    return reader.read(read_response, Page(url=URL, job_id=1, fetch=fetched(body, content_type)))


def urls(page):
    return [link.url for link in page.links]


def linked_pdf(text, links=(), info=""):
    annotations = " ".join(
        f"<< /Subtype /Link /Rect [0 0 9 9] /A << /S /URI /URI ({link}) >> >>" for link in links
    )
    content = f"BT /F 8 Tf 20 700 Td ({text}) Tj ET".encode()
    return _one_page(content, page=f"/Annots [{annotations}]", info=info)


def endless_pdf():
    """Its page draws a form that draws another a hundred times, and so on."""
    forms = [
        _stream(b"/X Do " * 100, f"/Subtype /Form /BBox [0 0 9 9] {_resources(7 + level)}")
        for level in range(8)
    ]
    return _one_page(b"/X Do", more=forms)


def _resources(form):
    font = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
    return f"/Resources << {font} /XObject << /X {form} 0 R >> >>"


def _stream(content, entries=""):
    packed = zlib.compress(content)
    head = f"<< {entries} /Filter /FlateDecode /Length {len(packed)} >>\nstream\n"
    return head.encode() + packed + b"\nendstream"


def _one_page(content, page="", info="", more=()):
    entries = f"/Parent 2 0 R /MediaBox [0 0 3000 800] /Contents 4 0 R {_resources(6)} {page}"
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page {entries} >>".encode(),
        _stream(content),
        f"<< {info} >>".encode(),
        *more,
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<< /Root 1 0 R /Info 5 0 R >>\n%%EOF"

"""An invented site whose pages need every kind of asset."""

import gzip
import json
import struct
import zlib
from collections import Counter

import brotli
from warcio.archiveiterator import ArchiveIterator

from seedcrawl.cli.main import main
from seedcrawl.core.zstd import zstd
from tests.support.web import Reply, html, prose, redirect, robots

SITE, CDN = "http://site.test", "http://cdn.test"
HOME, SECOND, FRAME = f"{SITE}/", f"{SITE}/second/", f"{SITE}/frame.html"
FORBIDDEN, MISSING = f"{CDN}/private/x.png", f"{SITE}/missing.png"
IMAGES = [
    *(f"{SITE}/{name}.png" for name in ("icon", "plain", "wide", "source", "lazy", "framed")),
    *(f"{SITE}/second/own.png", f"{CDN}/paper.png", f"{CDN}/shared.png"),
]
OF_SECOND_ALONE = {f"{SITE}/second/own.png", f"{SITE}/old.png", f"{SITE}/older.png"}
ASSETS = {
    *IMAGES,
    *OF_SECOND_ALONE,
    *(f"{SITE}/site.css", f"{SITE}/lazy.js", f"{SITE}/part.js", f"{CDN}/base.css", FRAME),
}


def png(seed, padding=0):
    """A square in a colour of its own."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    rows = (b"\0" + zlib.crc32(seed.encode()).to_bytes(4)[:3] * 40) * 40
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", 40, 40, 8, 2, 0, 0, 0))
    body = chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    return Reply(b"\x89PNG\r\n\x1a\n" + head + body + bytes(padding), content_type="image/png")


def coded(text, coding, content_type):
    codings = {"br": brotli.compress, "zstd": zstd.compress, "gzip": gzip.compress}
    compress = codings.get(coding, zlib.compress)
    packed = Reply(compress(text.encode()), 200, {"Content-Encoding": coding}, content_type)
    plain = Reply(text, content_type=content_type)
    return lambda hit: packed if coding in hit.headers["Accept-Encoding"] else plain


def illustrated(url, markup, links=(), text=None):
    head = '<link rel="stylesheet" href="/site.css"><link rel="icon" href="/icon.png">'
    return html(f"{text or prose(url)}</p>{markup}<p>", links, title=url, head=head)


def build_site(web):
    for url in (*IMAGES, FORBIDDEN):
        web[url] = png(url)
    # Large enough that it would be cut off, were it asked for as a page.
    web[f"{SITE}/wide.png"] = png("wide", padding=300_000)
    web[f"{CDN}/robots.txt"] = robots("User-agent: *\nDisallow: /private/")
    web[f"{SITE}/site.css"] = coded(
        f'@import "{CDN}/base.css"; p {{color: #a00}}', "br", "text/css"
    )
    base = f'@import "{SITE}/site.css"; body {{background: url(paper.png)}}'
    web[f"{CDN}/base.css"] = coded(base, "deflate", "text/css")
    lazy = 'document.querySelectorAll("[data-src]").forEach(show)'
    web[f"{SITE}/lazy.js"] = coded(lazy, "zstd", "text/javascript")
    part = "function show(image) { image.src = image.dataset.src }"
    web[f"{SITE}/part.js"] = coded(part, "gzip", "text/javascript")
    web[FRAME] = html(f"{prose(FRAME, 20)}<img src=framed.png>")
    markup = f"""<img src=plain.png><img srcset="wide.png 1x"><img data-src=lazy.png>
        <picture><source srcset=source.png><img src=plain.png></picture><img src={CDN}/shared.png>
        <iframe src=frame.html></iframe>
        <script src=part.js></script><script src=lazy.js></script>"""
    web[HOME] = coded(illustrated(HOME, markup, ["/second"]), "br", "text/html")
    web[f"{SITE}/second"] = redirect(SECOND, 301)
    web[f"{SITE}/old.png"] = web[f"{SITE}/older.png"] = redirect(f"{CDN}/shared.png")
    sources = ("own.png", "/old.png", "/older.png", FORBIDDEN, MISSING)
    markup = "".join(f"<img src={source} width=40 height=40>" for source in sources)
    web[SECOND] = coded(illustrated(SECOND, markup), "zstd", "text/html")
    return HOME


def asked_twice(web):
    return [url for url, times in Counter(web.requested()).items() if times > 1]


def archived(directory, *flags):
    """The metadata of each response in a WARC export, by URL. None may be there twice."""
    path, found = directory.with_suffix(".warc"), {}
    assert main(["export", str(directory), "-o", str(path), *flags]) == 0
    with path.open("rb") as file:
        for record in ArchiveIterator(file, check_digests="raise"):
            if record.rec_type == "metadata":
                lines = record.raw_stream.read().decode().splitlines()
                url = record.rec_headers["WARC-Target-URI"]
                assert url not in found
                found[url] = dict(line.split(": ", 1) for line in lines)
    return found


def assets_in(directory, *flags):
    return {url for url, it in archived(directory, *flags).items() if it["status"] == "asset"}


def app_page(web, url):
    """A page that is empty without its script, which fetches its text and the name of a picture."""
    code = """fetch("/data" + location.pathname).then(it => it.json()).then(({text, name}) => {
        root.innerHTML = `<main id=built><p>${text}</p><img src="/${name}.png"></main>` });"""
    web[f"{SITE}/app.js"] = Reply(code + "//" + "x" * 200_000, content_type="text/javascript")
    path = url.removeprefix(SITE)
    data = json.dumps({"text": prose(url), "name": "built"})
    web[f"{SITE}/data{path}"] = Reply(data, content_type="application/json")
    web[f"{SITE}/built.png"] = png("built")
    web[url] = (
        '<!doctype html><title>App</title><link rel="stylesheet" href="/site.css">'
        '<script defer src="/app.js"></script><div id="root"></div>'
    )
    return url

"""Archives of Debian's manuals, replayed in pywb and Chromium after their server has stopped.

MANUALS is a usr/share/doc with python3.11-doc, apache2-doc and debian-handbook, and with
libjs-jquery and libjs-underscore, which they link to. Run it from the repository's root, as
``PYTHONPATH=. python benchmarks/replay.py MANUALS OUT``. OUT gets the archive, the collection and
the pairs of screenshots that differ most. It needs Pillow, and pywb from .ci/install-servers.
"""

import argparse
import gzip
import io
import json
import mimetypes
import signal
import subprocess
import zipfile
from collections import Counter
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit
from urllib.request import ProxyHandler, build_opener

import brotli
import numpy as np
from loopback import crawl_command, run_python, start_python
from PIL import Image

import seedcrawl
from seedcrawl.core.zstd import zstd
from tests.support.replay import Visit, chromium, replaying, run_tool, visit
from tests.support.web import Hit, Reply, Web

# Each has its folder, its first page and the coding that its server uses.
MANUALS = {
    "python.test": ("python3.11/html", "/index.html", "br"),
    "apache.test": ("apache2-doc/manual", "/en/index.html", "gzip"),
    "handbook.test": ("debian-handbook/html/en-US", "/index.html", "zstd"),
}
CODINGS = {"br": lambda data: brotli.compress(data, quality=3), "gzip": gzip.compress}
CODINGS["zstd"] = zstd.compress
# It is one of the handbook's figures, so a rule is put to the test, and replay pays for it.
FORBIDDEN = "/images/developers-map.png"
DELAY = 0.05
KILLED_AT = (15, 40, 150)
WORST = 3


def answer(manuals: Path, hit: Hit) -> Reply:
    path = unquote(urlsplit(hit.url).path)
    if hit.host in MANUALS and path == "/robots.txt":
        return Reply(f"User-agent: *\nDisallow: {FORBIDDEN}\n", content_type="text/plain")
    if hit.host not in MANUALS or ".." in path:
        return Reply(status=404)
    folder, _, coding = MANUALS[hit.host]
    if (file := manuals / folder / path.lstrip("/")).is_dir():
        file /= "index.html"
    if not file.is_file():
        return Reply(status=404)
    media_type, body = mimetypes.guess_type(file)[0] or "text/html", file.read_bytes()
    if media_type.startswith("text/") and coding in hit.headers.get("Accept-Encoding", ""):
        return Reply(CODINGS[coding](body), 200, {"Content-Encoding": coding}, media_type)
    return Reply(body, content_type=media_type)


def crawl(web: Web, folder: Path, pages: int, *, kills: bool) -> int:
    """Crawls each manual to its budget. Returns how often the crawl was killed."""
    settings = {
        "SEEDCRAWL_ASSETS": True,
        "SEEDCRAWL_ALLOW_SITES": ",".join(MANUALS),
        "SEEDCRAWL_SITE_BUDGET": pages,
        "SEEDCRAWL_DENY_URLS": "re:apache.test/(?!en/).*html$",
        "SEEDCRAWL_CLOAKING_SAMPLE": 0,
        "DOWNLOAD_DELAY": DELAY,
    }
    seeds = [f"http://{host}{start}" for host, (_, start, _) in MANUALS.items()]
    command, killed = crawl_command(folder, seeds, settings), 0
    for requests in KILLED_AT if kills else ():
        process = start_python(command, web.url, folder, subprocess.DEVNULL)
        web.wait_for(lambda: len(web.hits) >= requests or process.poll() is not None)  # noqa: B023
        process.kill()
        killed += process.wait() == -signal.SIGKILL
    run_python(command, web.url, folder)
    return killed


def report_manners(web: Web) -> None:
    """Prints what the server's log shows."""
    assets = Counter(hit.url for hit in web.hits if hit.headers.get("Accept") == "*/*")
    asked = Counter(hit.url for hit in web.hits)
    gaps = [gap for host in MANUALS for gap in web.gaps(host)]
    print(
        f"  {len(web.hits)} requests, for {len(assets)} assets. Asked for twice: "
        f"{sum(asked[url] > 1 for url in assets)}. Too soon: {sum(gap < DELAY for gap in gaps)}. "
        f"Against robots.txt: {sum(FORBIDDEN in url for url in asked)}."
    )


def stored_assets(archive: Path) -> set[str]:
    """Returns the URLs that an archive's index has, other than those of HTML."""
    with zipfile.ZipFile(archive) as file:
        lines = gzip.decompress(file.read("indexes/index.cdx.gz")).splitlines()
    entries = [json.loads(line.split(b" ", 2)[2]) for line in lines]
    return {each["url"] for each in entries if each["mime"] != "text/html"}


def side_by_side(live: Visit, replayed: Visit) -> tuple[float, Image.Image]:
    """Returns the share of pixels that differ, and both screenshots in one picture."""
    left, right = (
        np.asarray(Image.open(io.BytesIO(each.screenshot)).convert("RGB"))
        for each in (live, replayed)
    )
    return float((left != right).any(axis=2).mean()), Image.fromarray(np.hstack([left, right]))


def unrewritten(prefix: str, hit: Hit) -> Reply:
    """Answers as a proxy with the archive's own bytes, which pywb has not rewritten."""
    try:
        with build_opener(ProxyHandler({})).open(f"{prefix}id_/{hit.url}") as got:
            coding = {"Content-Encoding": got.headers.get("Content-Encoding", "identity")}
            return Reply(got.read(), 200, coding, got.headers["Content-Type"])
    except HTTPError as error:
        return Reply(status=error.code)


def report_replay(host: str, pairs: dict[str, tuple[Visit, Visit]], out: Path) -> None:
    missing = Counter(
        url
        for live, replayed in pairs.values()
        for url, body in live.loaded.items()
        if url not in replayed.loaded or replayed.loaded[url] != body
    )
    loads = [url for live, _ in pairs.values() for url in live.loaded]
    differences = {url: side_by_side(*pair)[0] for url, pair in pairs.items()}
    print(
        f"{host}: {len(pairs)} pages. Served {len(loads) - missing.total()} of {len(loads)} loads "
        f"({1 - missing.total() / len(loads):.2%}), of {len(set(loads)) - len(missing)} of "
        f"{len(set(loads))} URLs. Identical screenshots: "
        f"{sum(share == 0 for share in differences.values())}. Not served: {dict(missing)}"
    )
    for place, url in enumerate(sorted(differences, key=differences.__getitem__)[::-1][:WORST]):
        side_by_side(*pairs[url])[1].save(out / f"{host}-{place}.png")
        print(f"  {differences[url]:.2%} of pixels differ in {url}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manuals", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--pages", type=int, default=100, help="of each manual")
    args = parser.parse_args()
    archives = {name: args.out.absolute() / name / "pages.wacz" for name in ("killed", "whole")}
    with chromium() as browser:
        with Web() as web:
            web.fallback = lambda hit: answer(args.manuals, hit)
            for name, archive in archives.items():
                archive.parent.mkdir(parents=True)
                kills = crawl(web, archive.parent, args.pages, kills=name == "killed")
                print(f"A crawl that was killed {kills} times:")
                report_manners(web)
                web.hits.clear()
                export = ["-m", "seedcrawl", "export", "collection", "-o", archive]
                run_python(export, web.url, archive.parent)
                print(" ", run_tool("wacz", "validate", "-f", archive).splitlines()[-1])
            lost = stored_assets(archives["whole"]) - stored_assets(archives["killed"])
            print(f"Assets that only the crawl without kills has: {len(lost)}")
            with seedcrawl.Collection(archives["whole"].parent / "collection") as collection:
                urls = [page.url for page in collection.pages() if page.format == "html"]
            live = {url: visit(browser, url, proxy=web.url) for url in urls}
        with replaying(archives["whole"]) as prefix, Web() as plain:
            plain.fallback = lambda hit: unrewritten(prefix, hit)
            for host in MANUALS:
                own = (url for url in urls if urlsplit(url).hostname == host)
                pairs = {url: (live[url], visit(browser, prefix + url)) for url in own}
                report_replay(host, pairs, args.out)
                differing = [url for url in pairs if side_by_side(*pairs[url])[0]]
                again = {url: visit(browser, url, proxy=plain.url) for url in differing}
                still = [url for url in again if side_by_side(live[url], again[url])[0]]
                print(f"  Differing also without pywb's rewriting: {still}", flush=True)


if __name__ == "__main__":
    main()

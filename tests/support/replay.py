"""A real pywb on loopback, and what a real Chromium loads from it or from a live site."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.web import Web

WINDOW = {"width": 1100, "height": 800}
_SECONDS_TO_START = 120
_ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
_REPLAYED = re.compile(r"http://127\.0\.0\.1:\d+/archive/(?:\d*(?:[a-z]{2}_)?/)?(https?://.*)")
_SETTLED = """async () => {
  for (const image of document.images) image.loading = "eager";
  await Promise.allSettled([document.fonts.ready, ...[...document.images].map(it => it.decode())]);
  await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
}"""


class Visit(NamedTuple):
    """``loaded`` has each URL that was served to the page, with its bytes if an image or font."""

    loaded: dict[str, bytes | None]
    text: str
    screenshot: bytes


def tool(name):
    """A program in the environment that .ci/install-servers makes."""
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    default = Path("/var/cache" if os.getuid() == 0 else cache) / "seedcrawl-pywb"
    path = Path(os.environ.get("SEEDCRAWL_TEST_PYWB") or default) / "bin" / name
    if not path.exists():
        pytest.skip(
            "Run .ci/install-servers, or set SEEDCRAWL_TEST_PYWB to a virtual environment of its "
            "own with: pip install pywb wacz"
        )
    return path


@contextmanager
def _offline():
    """An environment whose proxy answers nothing."""
    with Web() as nowhere:
        env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        # pywb's two halves talk to each other over HTTP.
        yield env | {"http_proxy": nowhere.url, "https_proxy": nowhere.url, "no_proxy": "localhost"}


def run_tool(name, *arguments, **options):
    with _offline() as env:
        done = subprocess.run(
            [tool(name), *arguments], env=env, capture_output=True, text=True, **options
        )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def replaying(archive):
    """Serves a WARC, or a WACZ by its own index. Gives what to put before a URL."""
    with tempfile.TemporaryDirectory() as folder, _offline() as env:
        Path(folder, "config.yaml").write_text("framed_replay: false\n")
        for part in ("archive", "indexes"):
            Path(folder, "collections/archive", part).mkdir(parents=True)
        unpack = ["--unpack-wacz"] * (archive.suffix == ".wacz")
        run_tool("wb-manager", "add", *unpack, "archive", archive.absolute(), cwd=folder)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [tool("wayback"), "--bind", "127.0.0.1", "--port", str(port)]
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        with subprocess.Popen(command, cwd=folder, env=env, **quiet) as server:
            try:
                _wait_for(server, port)
                yield f"http://127.0.0.1:{port}/archive/"
            finally:
                server.kill()


def _wait_for(server, port):
    deadline = time.monotonic() + _SECONDS_TO_START
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    raise AssertionError("pywb did not start")


@contextmanager
def chromium():
    """A browser that reaches nothing but loopback."""
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if path is None:
        pytest.skip("Install Chromium: apt-get install chromium-headless-shell")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=[_ONLY_LOOPBACK])


def visit(browser, url, *, proxy=None, until=None):
    """Opens a page with an empty cache. ``until`` is a selector that its scripts make true."""
    responses = []
    with browser.new_context(viewport=WINDOW, proxy=proxy and {"server": proxy}) as context:
        page = context.new_page()
        page.on("response", lambda response: responses.append(response))
        page.goto(url, timeout=120_000)
        if until:
            page.wait_for_selector(until, state="attached")
        page.evaluate(_SETTLED)
        screenshot, loaded = page.screenshot(timeout=120_000), {}
        for response in responses:
            if response.ok and response.url != page.url:
                is_binary = response.request.resource_type in ("image", "font")
                original = found[1] if (found := _REPLAYED.match(response.url)) else response.url
                loaded[original] = response.body() if is_binary else None
        return Visit(loaded, page.inner_text("body"), screenshot)

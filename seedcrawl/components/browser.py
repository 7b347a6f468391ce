"""Chromium, for the pages that are empty without their scripts."""

import shutil
from importlib.util import find_spec

from scrapy.crawler import Crawler

from seedcrawl.errors import SeedcrawlError
from seedcrawl.rendering.options import RenderOptions
from seedcrawl.rendering.result import Loader, Rendered

_NAMES = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome")


def find_browser(options: RenderOptions) -> str | None:
    """Chromium's path, if pages are to be rendered."""
    if options.enabled is False:
        return None
    if find_spec("scrapy_playwright") is None:
        if options.enabled:
            raise SeedcrawlError(
                "SEEDCRAWL_RENDER is on, but the js extra is not installed. "
                'Run pip install ".[js]" in the clone.'
            )
        return None
    if options.browser:
        if path := shutil.which(options.browser):
            return path
        raise SeedcrawlError(
            f"SEEDCRAWL_BROWSER is {options.browser!r}, which is not a program. "
            "Give the path of Chromium, or leave the setting out to look on PATH."
        )
    path = next(filter(None, map(shutil.which, _NAMES)), None)
    if path is None and options.enabled:
        raise SeedcrawlError(
            "SEEDCRAWL_RENDER is on, but there is no Chromium on PATH. Install it "
            "(on Debian, apt install chromium), or give its path in SEEDCRAWL_BROWSER."
        )
    return path


class Browser:
    def __init__(
        self,
        crawler: Crawler,
        executable: str,
        options: RenderOptions,
        *,
        user_agent: str,
        max_size: int,
    ) -> None:
        self._crawler = crawler

    async def render(self, url: str, html: str, load: Loader) -> Rendered:
        return Rendered(problem="the browser could not start")

    async def close(self) -> None:
        pass

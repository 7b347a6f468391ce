import asyncio
import sys

import pytest

from seedcrawl.core.config.catalogue import RenderOptions
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.crawl.reading import find_browser
from tests.extract.rendering.stage import URL, Site, needs_chromium, new_browser, shell

pytestmark = needs_chromium


@pytest.fixture
def broken(tmp_path, monkeypatch):
    path = tmp_path / "chromium"
    path.write_text("#!/bin/sh\necho 'libinvented.so is missing' >&2\nexit 1\n")
    path.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return str(path)


def test_the_browser_on_path_is_used_unless_rendering_is_off(broken):
    assert find_browser(RenderOptions()) == broken
    assert find_browser(RenderOptions(enabled=False)) is None


def test_a_missing_browser_is_an_error_only_if_rendering_was_asked_for(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_browser(RenderOptions()) is None
    with pytest.raises(SeedcrawlError, match="apt install chromium"):
        find_browser(RenderOptions(enabled=True))
    with pytest.raises(SeedcrawlError, match="SEEDCRAWL_BROWSER"):
        find_browser(RenderOptions(browser=str(tmp_path / "typo")))


def test_so_is_a_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "scrapy_playwright", None)
    assert find_browser(RenderOptions()) is None
    with pytest.raises(SeedcrawlError, match='pip install "scrapy-playwright'):
        find_browser(RenderOptions(enabled=True))


def test_a_browser_that_cannot_start_is_reported_once(broken, caplog):
    async def scenario():
        browser = new_browser(broken)
        results = await asyncio.gather(*(browser.render(URL, shell(), Site()) for _ in range(3)))
        await browser.close()
        return {rendered.problem for rendered in results}

    assert asyncio.run(scenario()) == {"the browser could not start (SEEDCRAWL_BROWSER)"}
    [error] = [record for record in caplog.records if record.levelname == "ERROR"]
    assert "libinvented.so is missing" in error.getMessage()
    assert not error.exc_info

"""A real Chromium that reaches nothing but loopback."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

PHONE = {"width": 360, "height": 700}
INJECTED = "body :is(img, script, b, i), [onerror], [onmouseover], a[href^='javascript']"


@contextmanager
def chromium():
    path = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if path is None:
        pytest.skip("Install Chromium: apt-get install chromium-headless-shell")
    expect.set_options(timeout=30_000)
    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=flags)


@contextmanager
def tabs(browser):
    """Opens tabs, none of which may show a dialog, throw, or break the content policy."""
    contexts, trouble = [], []

    def tab(**options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", trouble.append)
        page.on("console", lambda it: "Security Policy" in it.text and trouble.append(it.text))
        return page

    yield tab
    for context in contexts:
        context.close()
    assert trouble == []


def assert_sound(page):
    """No crawled markup has become an element, and nothing is wider than the window."""
    assert page.locator(INJECTED).count() == 0, page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url

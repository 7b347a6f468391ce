"""Pages whose text is only a sliver of their prose, in real crawls."""

import pytest

from tests.crawl.refresh.sites import assert_sound
from tests.support.web import prose

# No extractor fails on demand, so this stands in for one that reads only the footer.
PIPELINE = """
import zlib

class Gutting:
    def process_item(self, page):
        page.unread_prose = -zlib.crc32(page.text.encode())
        page.text = "Thank you for reading, and please tell your friends about these letters."
        return page
"""


@pytest.mark.parametrize("on_redis", [False, True])
def test_they_are_neither_duplicates_nor_a_trap(project, web, request, on_redis):
    if on_redis:
        request.getfixturevalue("fleet")
    project.write("gutting.py", PIPELINE)
    urls = [f"http://letters.test/p/{number}" for number in range(12)]
    copy = web.page("http://mirror.test/", text=prose(urls[0]))
    for url, following in zip(urls, [*urls[1:], copy], strict=True):
        web.page(url, [following])
    project.seed(urls[0])
    project.crawl(ITEM_PIPELINES='{"gutting.Gutting": 1}', SEEDCRAWL_TRAP_PATIENCE=3)
    assert project.statuses() == dict.fromkeys(urls, "kept") | {copy: "duplicate"}
    assert_sound(project)
    # A text that a pipeline has edited takes the place of the page's Markdown too.
    assert project.export("--text", "markdown") == project.export()

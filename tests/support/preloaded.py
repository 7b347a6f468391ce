"""What the fork server loads once, so that each process of the tests starts with it."""

import gc
import sys
from importlib import import_module
from importlib.util import find_spec

from scrapy.utils.misc import walk_modules_iter
from threadpoolctl import threadpool_info

from seedcrawl.analysis.duplicates import shingles_of, signature_of
from seedcrawl.cli.main import build_parser
from seedcrawl.core.page import Fetch, Page
from seedcrawl.core.urls import site_of
from seedcrawl.core.words import word_hashes
from seedcrawl.extract.metadata.language import language_of
from seedcrawl.extract.reader import PageReader
from tests.support.web import html, prose

_MODULES = """
    tests.support.forking scrapy.cmdline scrapy.shell scrapy.logformatter
    scrapy.extensions.remote_control scrapy.extensions.telnet scrapy.extensions.feedexport
    scrapy.extensions.closespider scrapy.extensions.corestats scrapy.extensions.logcount
    scrapy.extensions.memdebug scrapy.extensions.memusage seedcrawl.distributed.worker
    seedcrawl.distributed.backend seedcrawl.api.seeds seedcrawl.api.reading seedcrawl.api.exports
    seedcrawl.api.checking seedcrawl.api.forgetting seedcrawl.api.queueing seedcrawl.api.transfer
    seedcrawl.api.reclassifying seedcrawl.api.refresh seedcrawl.api.search seedcrawl.api.steering
    seedcrawl.output.exports.tables seedcrawl.web.app seedcrawl.web.server
"""
_PACKAGES = """
    scrapy.commands scrapy.downloadermiddlewares seedcrawl.components seedcrawl.pipelines
    seedcrawl.spiders seedcrawl.crawl.maintenance seedcrawl.output.search.embedded
"""


def _build_tables():
    """Reads a page, since the first one costs as much as a small crawl's others together."""
    url = "http://a.test/"
    fetch = Fetch(
        url=url,
        fetched_at=0,
        status=200,
        headers=[("Content-Type", "text/html")],
        body=html(prose(url), ["/next"]).encode(),
        request_headers=[],
    )
    page = PageReader().read(Page(url=url, job_id=1, fetch=fetch), fetch)
    signature_of(shingles_of(word_hashes(page.text)))
    site_of("a.test")
    # The detector takes a second to unpack. On a busy machine, a test's short leases would run out.
    language_of("Die Fähre legt am frühen Morgen ab und kommt erst am Abend in den Hafen zurück.")


for name in _MODULES.split():
    import_module(name)
for name in _PACKAGES.split():
    list(walk_modules_iter(name))
if find_spec("playwright"):
    import_module("playwright.async_api")
_build_tables()
build_parser()
threadpool_info()
assert "huggingface_hub" not in sys.modules, "It reads the environment, which tests set later."
# A child's collector would otherwise walk all of this, and so copy every page of memory.
gc.freeze()

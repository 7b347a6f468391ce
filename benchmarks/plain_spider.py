"""The baseline: a deduplicating crawler as the libraries' own documentation would have it.

scrapy runspider benchmarks/plain_spider.py -a seeds=FILE -O pages.jsonl
"""

from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup
from datasketch import MinHash, MinHashLSH
from scrapy import Request, Spider
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor


class PlainSpider(Spider):
    name = "plain"

    def __init__(self, seeds: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.seeds = Path(seeds).read_text().split()
        self.links = LinkExtractor()
        self.index = MinHashLSH(threshold=0.8, num_perm=128)

    async def start(self) -> AsyncIterator[Request]:
        for url in self.seeds:
            yield Request(url)

    def parse(self, response: Response) -> Iterator[Any]:
        if not isinstance(response, HtmlResponse):
            return
        soup = BeautifulSoup(response.text, "lxml")
        for tag in soup(["script", "style"]):
            tag.decompose()
        text = soup.get_text(" ", strip=True)
        words = text.lower().split()
        sketch = MinHash(num_perm=128)
        sketch.update_batch({" ".join(words[i : i + 5]).encode() for i in range(len(words) - 4)})
        if not self.index.query(sketch):
            self.index.insert(response.url, sketch)
            yield {"url": response.url, "title": soup.title and soup.title.text, "text": text}
        for link in self.links.extract_links(response):
            yield Request(link.url)

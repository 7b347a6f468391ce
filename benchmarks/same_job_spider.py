"""A spider that does our job with the usual libraries: main text, topic, duplicates and best links.

scrapy runspider benchmarks/same_job_spider.py -a seeds=FILE -a topic=FILE -O pages.jsonl

It runs our sentence model once a page, and ranks each link by its page and its anchor's keywords.
"""

import tomllib
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any

from datasketch import MinHash, MinHashLSH
from scrapy import Request, Spider
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from trafilatura import bare_extraction

from seedcrawl.analysis.topics.model_files import DEFAULT_MODEL
from seedcrawl.analysis.topics.sentence_model import SentenceModel

_LEAST_COSINE = 0.25


class SameJobSpider(Spider):
    name = "same-job"

    def __init__(self, seeds: str, topic: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.seeds = Path(seeds).read_text().split()
        subtopics = tomllib.loads(Path(topic).read_text())["subtopics"]
        phrases = [phrase for group in subtopics.values() for phrase in group]
        self.keywords = set(" ".join(phrases).split())
        self.model = SentenceModel(DEFAULT_MODEL)
        self.phrases = self.model.embed(phrases)
        self.links = LinkExtractor()
        self.index = MinHashLSH(threshold=0.8, num_perm=128)

    async def start(self) -> AsyncIterator[Request]:
        for url in self.seeds:
            yield Request(url, priority=1000)

    def parse(self, response: Response) -> Iterator[Any]:
        if not isinstance(response, HtmlResponse):
            return
        cosine = 0.0
        if page := bare_extraction(response.text, url=response.url, with_metadata=True):
            text = page.text or ""
            cosine = float((self.phrases @ self.model.embed_page(page.title or "", text)).max())
            if cosine >= _LEAST_COSINE and self._is_new(response.url, text):
                yield {"url": response.url, "title": page.title, "date": page.date, "text": text}
        for link in self.links.extract_links(response):
            is_named = not self.keywords.isdisjoint(link.text.lower().split())
            yield Request(link.url, priority=round(10 * cosine) + 5 * is_named)

    def _is_new(self, url: str, text: str) -> bool:
        words = text.lower().split()
        sketch = MinHash(num_perm=128)
        sketch.update_batch({" ".join(words[i : i + 5]).encode() for i in range(len(words) - 4)})
        if is_new := not self.index.query(sketch):
            self.index.insert(url, sketch)
        return is_new

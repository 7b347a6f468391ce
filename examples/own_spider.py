"""A spider with the add-on: scrapy runspider own_spider.py -a url=URL -O articles.jsonl"""

import scrapy


class Articles(scrapy.Spider):
    name = "articles"

    # In a project, these go in settings.py.
    custom_settings = {  # noqa: RUF012
        "ADDONS": {"seedcrawl.ItemAddon": 100},
        "SEEDCRAWL_TOPIC": "tourism",
        "SEEDCRAWL_ITEM_FIELDS": {"html": "page"},
        "SEEDCRAWL_DIR": "seen",
        "ROBOTSTXT_OBEY": True,
        "DOWNLOAD_DELAY": 1,
    }

    async def start(self):
        yield scrapy.Request(self.url)

    def parse(self, response):
        yield from response.follow_all(css="a", callback=self.parse_article)

    def parse_article(self, response):
        yield {"url": response.url, "page": response.text}

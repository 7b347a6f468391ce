"""The Scrapy parts other than spiders and pipelines."""

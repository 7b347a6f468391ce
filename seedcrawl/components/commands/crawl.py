"""``scrapy crawl``, with errors as messages and an exit code."""

import argparse

from scrapy.commands import crawl

from seedcrawl.errors import SeedcrawlError, exit_code_of


class Command(crawl.Command):
    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if args != ["seeds"]:
            super().run(args, opts)
        else:
            self.exitcode = exit_code_of(lambda: self._crawl_seeds(opts))

    def _crawl_seeds(self, opts: argparse.Namespace) -> None:
        # Scrapy imports every command for any command, and the crawl's libraries are heavy.
        from seedcrawl.components.launch import launch

        if opts.spargs:
            raise SeedcrawlError(
                "The seeds spider takes settings, not arguments. Use -s, as in "
                "-s SEEDCRAWL_TOPIC=tourism."
            )
        launch(self.crawler_process, self._create_crawler("seeds"))

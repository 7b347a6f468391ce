"""Loads the settings of a command, which may run in any folder.

Scrapy is slow to import and many commands need no settings, so it is imported at the first call.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from seedcrawl.core.errors import SeedcrawlError

if TYPE_CHECKING:
    from scrapy.settings import Settings

    from seedcrawl.core.config.config import Config

Given = Mapping[str, Any]
"""The settings that the user gave, by name."""

_ADDON = "seedcrawl.addon.Addon"
_SPIDERS = "seedcrawl.spiders"


def load_settings(given: Given) -> tuple[Settings, Config]:
    """Returns Scrapy's settings and seedcrawl's checked reading of them.

    ``given`` overrides the surrounding project's settings, or the bundled ones if there is no
    project that uses seedcrawl.
    """
    from scrapy.settings import Settings
    from scrapy.utils.project import get_project_settings

    from seedcrawl.addon import Addon
    from seedcrawl.components.runs import config_of

    try:
        settings = get_project_settings()
    except Exception as error:
        raise SeedcrawlError(f"The settings that scrapy.cfg names don't load: {error}") from error
    # Someone else's project may have the add-on only for its pipelines.
    spiders = settings.getlist("SPIDER_MODULES") or [_SPIDERS]
    in_project = _ADDON in settings["ADDONS"] and _SPIDERS in spiders
    if not in_project:
        settings = Settings()
        settings.setmodule("seedcrawl.settings", priority="project")
    try:
        settings.setdict(dict(given), priority="cmdline")
    except ValueError as error:
        raise SeedcrawlError(f"A setting that holds a table must be JSON: {error}.") from error
    Addon.update_pre_crawler_settings(settings)
    return settings, config_of(settings, in_project=in_project)


def load_config(given: Given) -> Config:
    return load_settings(given)[1]


def add_feeds(settings: Settings, append_to: Sequence[str], write_to: Sequence[str]) -> None:
    """Adds feeds to the settings, as -o and -O do for ``scrapy crawl``."""
    from scrapy.exceptions import UsageError
    from scrapy.utils.conf import feed_process_params_from_cli

    if append_to or write_to:
        try:
            feeds = feed_process_params_from_cli(
                settings, list(append_to), overwrite_output=list(write_to)
            )
        except UsageError as error:
            raise SeedcrawlError(str(error)) from None
        settings.set("FEEDS", feeds, "cmdline")

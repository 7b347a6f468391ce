"""The process that finds a draft's sub-topics and seeds. Its folder and settings come on stdin."""

import json
import sys
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from seedcrawl.api.drafts import MOST_LISTED, Draft, Proposal, defaults
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import say, without_logins
from seedcrawl.crawl.seed_plan import SeedOrigins
from seedcrawl.seeds.from_posts import urls_in_file
from seedcrawl.seeds.posts.files import read_posts
from seedcrawl.seeds.seed import Seed

_POSTS_TO_LOOK_AT = 200


def propose(draft: Draft, settings: Mapping[str, Any]) -> Proposal:
    plan, posts = draft.plan(), []
    topic = plan.as_topic()
    listed = [Seed(url, (), 1.0, "Given by hand.") for url in plan.urls]
    for file in draft.uploads():
        if _has_only_links(file):
            listed += (Seed(url, (), 1.0, f"Listed in {file.name}.") for url in urls_in_file(file))
        else:
            posts.append(str(file))
    if len(listed) > MOST_LISTED:
        raise SeedcrawlError(
            f"There are {len(listed):,} URLs, and at most {MOST_LISTED:,} can be looked over here. "
            "Start with fewer, and add the others afterwards."
        )
    sources = list(defaults(settings).sources) if plan.online or not (posts or listed) else []
    picked: list[Seed] = []
    if posts or sources:
        say("Reading the posts." if posts else "Loading the model that judges links.")
        # URLs alone need not wait for Scrapy and the graph libraries to load.
        from seedcrawl.api.seeds import pick_with_topic

        inputs = {"SEEDCRAWL_POSTS": posts or None, "SEEDCRAWL_SOURCES": sources or None}
        try:
            given = draft.settings_for(topic, settings) | inputs
            picked, sorted_by = pick_with_topic(given, to_crawl=True)
        except SeedcrawlError as error:
            if not listed:
                raise
            say(f"Warning: only the URLs that you gave are proposed. {error}")
        else:
            if sorted_by and sorted_by.discovered:
                topic = topic.with_discovered(sorted_by.discovered)
    seeds = {seed.url: seed for seed in (*listed, *picked)}
    return Proposal(topic, list(seeds.values()), SeedOrigins(posts, sources))


def _has_only_links(file: Path) -> bool:
    """Whether it is a list of URLs, whose links have no text to be chosen by."""
    return not any(post.text for post in islice(read_posts([str(file)]), _POSTS_TO_LOOK_AT))


def main() -> None:
    directory, settings = json.load(sys.stdin)
    draft = Draft(Path(directory))
    try:
        draft.save_proposal(propose(draft, settings))
    except SeedcrawlError as error:
        draft.save_failure(without_logins(str(error)))


if __name__ == "__main__":
    main()

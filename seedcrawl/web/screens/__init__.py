"""The screens of one collection, in the order of the navigation."""

from seedcrawl.web.screens import (
    crawl,
    dashboard,
    downloads,
    failures,
    pages,
    report,
    review,
    search,
    seeds,
    sites,
    subtopics,
)

SCREENS = (
    dashboard.SCREEN,
    crawl.SCREEN,
    search.SCREEN,
    review.SCREEN,
    pages.SCREEN,
    subtopics.SCREEN,
    sites.SCREEN,
    seeds.SCREEN,
    failures.SCREEN,
    report.SCREEN,
    downloads.SCREEN,
)
OPERATIONS = tuple(operation for screen in SCREENS for operation in screen.operations)

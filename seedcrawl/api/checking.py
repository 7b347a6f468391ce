"""Checks a collection, and repairs it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.api.backends import open_backend
from seedcrawl.api.settings import Given, load_config
from seedcrawl.core.progress import OnStep
from seedcrawl.core.terminal import say
from seedcrawl.storage.maintenance.opening import command_on, opened, resume_command

if TYPE_CHECKING:
    from seedcrawl.crawl.maintenance.salvage import Salvage
    from seedcrawl.storage.maintenance.check import Findings


@dataclass(frozen=True, kw_only=True)
class Problem:
    """One kind of fault that a check found ``count`` times, and how to ``mend`` it."""

    check: str
    problem: str
    count: int
    examples: list[str]
    mend: str


@dataclass(frozen=True, kw_only=True)
class Checked:
    """The problems that a collection of so many ``pages`` has now. ``next`` resumes its crawl."""

    pages: int
    problems: list[Problem]
    next: str


@dataclass(frozen=True, kw_only=True)
class Repaired(Checked):
    """A check after a repair, with the checks that now pass, and the URLs to fetch again."""

    repaired: list[str]
    queued: int
    salvage: Salvage | None


def check(directory: Path, on_progress: OnStep) -> Checked:
    """Verifies a collection without changing it, also while it is crawled."""
    from seedcrawl.crawl.maintenance import check as checks

    with opened(directory, writable=False) as collection:
        resume = resume_command(collection)
        say(f"Checking {directory}.")
        found = checks.check(collection, partial(on_progress, "Checking"))
    mend = f"{command_on(directory, 'check')} --repair"
    return Checked(pages=found.pages, problems=_problems(found, mend), next=resume)


def repair(directory: Path, settings: Given, on_progress: OnStep) -> Repaired:
    """Salvages a damaged database, rebuilds what can be derived, and queues damaged pages again."""
    from seedcrawl.crawl.maintenance import check as checks
    from seedcrawl.crawl.maintenance.salvage import salvage
    from seedcrawl.crawl.stored_settings import duplicate_threshold
    from seedcrawl.output.search.opensearch.forgetting import update_claimed_indexes

    threshold_of = partial(duplicate_threshold, load_config(settings))
    salvaged = salvage(directory, threshold_of, on_progress)
    with opened(directory, writable=True) as collection:
        resume, checking = resume_command(collection), partial(on_progress, "Checking")
        say(f"Checking {directory}.")
        backend, threshold = open_backend(collection, settings), threshold_of(collection)
        found, queued = checks.repair(backend, threshold, update_claimed_indexes, checking)
        left = checks.check(collection, checking) if found else found
    mended = [flaw.name.lower() for flaw in found.counts if flaw not in left.counts]
    mend = (
        "restore the folder from a backup, or save what can still be read with: "
        f"{command_on(directory, 'export')} --all"
    )
    return Repaired(
        pages=left.pages,
        problems=_problems(left, mend),
        next=resume,
        repaired=["database", *mended] if salvaged else mended,
        queued=queued + (salvaged.queued if salvaged else 0),
        salvage=salvaged,
    )


def _problems(findings: Findings, mend: str) -> list[Problem]:
    return [
        Problem(
            check=flaw.name.lower(),
            problem=flaw.value,
            count=count,
            examples=findings.examples[flaw],
            mend=mend,
        )
        for flaw, count in findings.counts.items()
    ]

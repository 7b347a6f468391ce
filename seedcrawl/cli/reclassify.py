"""``seedcrawl reclassify``."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import (
    add_command,
    add_directory,
    add_json,
    add_settings,
    given_settings,
)
from seedcrawl.cli.output import for_people, print_records, print_text, working
from seedcrawl.core.terminal import counted

if TYPE_CHECKING:
    from seedcrawl.api.reclassifying import Reclassified
    from seedcrawl.cli.arguments import Commands


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "reclassify",
        _run,
        summary="read and judge the stored pages again, with a new topic, model or labels",
        example="seedcrawl reclassify crawls/solar-power --topic solar.toml",
    )
    add_directory(parser)
    add_settings(parser)
    add_json(parser)


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.api.reclassifying import reclassify

    with working("Reclassifying", at_once=True) as progress:
        result = reclassify(args.directory, given_settings(args), progress)
    if for_people(args):
        print_text(_in_words(result))
        return
    changes = result.changes
    moves = [{"from": old, "to": new, "pages": n} for (old, new), n in changes.moves.most_common()]
    counts = {"judged": changes.judged, "kept_before": result.kept_before, "kept": result.kept}
    back = [{"was": was, "pages": n} for was, n in changes.came_back.most_common()]
    reading = {
        "new_text": changes.new_text,
        "not_read_again": changes.not_read_again,
        "came_back": back,
        "queued": changes.queued,
        "to_fetch_again": changes.to_fetch_again,
    }
    print_records([counts | {"changes": moves, "new_subtopic": changes.new_subtopic} | reading])


def _in_words(result: Reclassified) -> str:
    changes, before, kept, resume = result.changes, result.kept_before, result.kept, result.next
    lines = [
        f"Judged {counted(changes.judged, 'page')} again. Kept: {before:,} before, {kept:,} now."
    ]
    for (old, new), pages in changes.moves.most_common():
        lines.append(f"{pages:>8,}  from {old} to {new}".replace("_", " "))
    if changes.new_subtopic:
        lines.append(f"{changes.new_subtopic:>8,}  to another sub-topic")
    if changes.came_back:
        lines.append("Kept now, after being dropped:")
        lines += [f"{pages:>8,}  {was}" for was, pages in changes.came_back.most_common()]
    if changes.new_text:
        lines.append(f"Reading again gave {counted(changes.new_text, 'page')} another text.")
    if changes.not_read_again:
        lines.append(
            f"The stored text stands for {counted(changes.not_read_again, 'page')} that a browser "
            "rendered, your pipelines edited, or the reader now refuses."
        )
    if changes.queued:
        lines.append(f"Queued {counted(changes.queued, 'new link')}. To follow them: {resume}")
    if changes.to_fetch_again:
        suspects = counted(changes.to_fetch_again, "page")
        lines.append(f"Queued {suspects} to be checked for cloaking again, by: {resume}")
    return "\n".join(lines)

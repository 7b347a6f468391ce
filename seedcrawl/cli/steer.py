"""``seedcrawl pause``, ``seedcrawl resume`` and ``seedcrawl stop``."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import add_command, add_directory, add_settings, given_settings
from seedcrawl.core.terminal import say

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands


def register(commands: Commands) -> None:
    for name, run, summary in (
        ("pause", _pause, "have a running crawl send nothing until it is resumed"),
        ("resume", _resume, "have a paused crawl go on, or an ended one in the background"),
        ("stop", _stop, "end a running crawl in good order, wherever it was started"),
    ):
        example = f"seedcrawl {name} crawls/tourism"
        parser = add_command(commands, name, run, summary=summary, example=example)
        add_directory(parser)
        add_settings(parser)


def _pause(args: argparse.Namespace) -> None:
    from seedcrawl.api.steering import pause

    say(pause(args.directory, given_settings(args)))


def _resume(args: argparse.Namespace) -> None:
    from seedcrawl.api.steering import resume_with

    say(resume_with(args.directory, given_settings(args)))


def _stop(args: argparse.Namespace) -> None:
    from seedcrawl.api.steering import stop

    say(stop(args.directory, given_settings(args)))

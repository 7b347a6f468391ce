"""``seedcrawl review``."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import (
    add_command,
    add_directory,
    add_settings,
    checked,
    given_settings,
)
from seedcrawl.cli.output import Progress, print_records, working
from seedcrawl.core.config.values import whole_number
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import counted, printable, say

if TYPE_CHECKING:
    from seedcrawl.api.review import MovedPage, Question, Review, ReviewChanges
    from seedcrawl.cli.arguments import Commands

_KEYS = {"y": "yes", "n": "no", "s": "skip", "b": "back", "l": "list", "q": "quit"}
_PAGES_LISTED = 8
_HEADINGS = {
    "dropped": "Would be dropped",
    "added": "Would be kept",
    "resorted": "Would change sub-topic",
}


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "review",
        _run,
        summary="say yes or no to the pages that teach most, to correct a collection",
        example="seedcrawl review crawls/tourism",
    )
    add_directory(parser)
    parser.add_argument(
        "-n",
        "--limit",
        metavar="N",
        type=checked(whole_number(1, 1000)),
        default=20,
        help="How many answers to ask for. The default is 20.",
    )
    parser.add_argument(
        "--random",
        action="store_true",
        help="Ask only about random kept pages, for a closer estimate of precision.",
    )
    add_settings(parser)
    parser.add_argument(
        "--json",
        action="store_true",
        help="Ask nothing, and print the pages as JSON Lines, to answer with seedcrawl label.",
    )


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.api.review import Review

    with Progress() as progress:
        review = Review(
            args.directory,
            count=args.limit,
            only_random=args.random,
            settings=given_settings(args),
            on_progress=progress,
        )
        unsettled = 0 if args.json else review.unsettled
    if not args.json:
        _Dialogue(review, args.directory, args.limit).run(unsettled)
    elif questions := review.questions():
        print_records(map(vars, questions))
    else:
        say("No page is left to ask about.")


class _Dialogue:
    """Asks the questions, shows what the answers would change, and applies them if told to."""

    def __init__(self, review: Review, directory: Path, count: int) -> None:
        from rich.console import Console

        self._review, self._directory, self._count = review, directory, count
        self._is_typed = sys.stdin is not None and sys.stdin.isatty()
        self._keys = _typed_keys() if self._is_typed else _piped_keys()
        self._console = Console(stderr=self._is_typed and not sys.stdout.isatty())

    def run(self, unsettled: int) -> None:
        review = self._review
        if unsettled:
            self._show(
                f"Even without an answer, {counted(unsettled, 'page')} would change, by "
                "earlier labels, other settings or this release's classifier. The list at the end "
                "includes that.\n"
            )
        self._show(f"Is each page about {review.topic}? Every answer is saved at once.")
        while True:
            self._ask_questions()
            self._show_precision()
            with working("Judging the pages again"):
                changes = review.preview()
            self._show_changes(changes, _PAGES_LISTED)
            if not changes.pages and not review.answered:
                return
            while (key := self._key("\nApply this?", "ynbl", also="q")) == "l":
                self._show_changes(changes, len(changes.pages))
            if key != "b":
                break
            review.back()
        if key == "y":
            with working("Applying"):
                kept = review.apply().kept
            self._show(f"Applied. {counted(kept, 'page')} {'is' if kept == 1 else 'are'} kept now.")
        else:
            self._show(f"No page was changed. {self._how_to_apply()}")

    def _ask_questions(self) -> None:
        review = self._review
        while question := review.next_question():
            self._show_question(question)
            key = self._key("On topic?", "ynsbq")
            if key in (None, "q"):
                return
            if key == "b":
                review.back()
            else:
                review.answer(None if key == "s" else key == "y")
        if review.answered < self._count:
            self._show("\nNo page is left to ask about.")

    def _show_question(self, question: Question) -> None:
        self._show(f"\n{self._review.answered + 1} of {self._count}", "dim")
        self._show(question.title or "(no title)", "bold")
        self._show(question.url, "cyan")
        self._show(question.opening)

    def _show_precision(self) -> None:
        from seedcrawl.api.results import explain_precision

        if found := self._review.precision():
            self._show(f"\nPrecision: {' '.join(explain_precision(found))}")

    def _show_changes(self, changes: ReviewChanges, most: int) -> None:
        if not changes.pages:
            self._show(f"\nThe same {counted(changes.kept, 'page')} would stay.")
            return
        self._show(f"\nKept: {changes.kept_before:,} now, {changes.kept:,} afterwards.", "bold")
        for kind, heading in _HEADINGS.items():
            self._list(heading, changes.moves.get(kind, []), most)

    def _list(self, heading: str, pages: Sequence[MovedPage], most: int) -> None:
        if not pages:
            return
        labelled = sum(page.labelled for page in pages)
        yours = f", of which you labelled {labelled:,} (*)" if labelled else ""
        self._show(f"{heading}: {counted(len(pages), 'page')}{yours}", "bold")
        for page in pages[:most]:
            self._show(f"  {'*' if page.labelled else ' '} {page.title}", is_one_line=True)
            self._show(f"      {page.url}", "dim", is_one_line=True)
        if len(pages) > most:
            self._show(f"    and {len(pages) - most:,} more")

    def _how_to_apply(self) -> str:
        from seedcrawl.storage.maintenance.opening import command_on

        command = command_on(self._directory, "reclassify")
        if not self._review.answered:
            return f"To apply the changes, run: {command}"
        return f"Your answers are saved as labels. To apply them, run: {command}"

    def _key(self, prompt: str, choices: str, also: str = "") -> str | None:
        """Returns one of these keys, or None once the input has ended."""
        names = "  ".join(f"[{key}]{_KEYS[key][1:]}" for key in choices)
        self._show(f"{prompt}  {names}", "bold")
        for key in self._keys:
            if key in {*choices, *also}:
                self._show(f"> {_KEYS[key]}")
                return key
        return None

    def _show(self, text: str, style: str = "", *, is_one_line: bool = False) -> None:
        from rich.text import Text

        is_cut = is_one_line and self._console.is_terminal
        self._console.print(
            Text(printable(text), style),
            no_wrap=is_cut,
            overflow="ellipsis" if is_cut else "fold",
            soft_wrap=not self._console.is_terminal,
        )


def _typed_keys() -> Iterator[str]:
    """Yields each key as it is pressed, until Ctrl-D or the terminal's end."""
    import click

    try:
        while key := click.getchar():
            yield key.lower()
    except EOFError:
        return


def _piped_keys() -> Iterator[str]:
    """Yields the keys in standard input, which may be written out or run together."""
    is_empty = True
    while sys.stdin and (chunk := sys.stdin.buffer.read1()):  # type: ignore[union-attr]
        is_empty = False
        for word in re.findall(r"[^\s,]+", chunk.decode(errors="replace").lower()):
            if word in _KEYS.values():
                yield word[0]
            elif set(word) <= _KEYS.keys():
                yield from word
            else:
                # Going on would give every later answer to the wrong page.
                raise SeedcrawlError(
                    f"{word[:40]!r} is not an answer. Give y, n, s (skip), b (back) or q (quit). "
                    "The answers before it are saved."
                )
    if is_empty:
        raise SeedcrawlError(
            "No answer came. Run this in a terminal, pipe the keys in, or give --json."
        )

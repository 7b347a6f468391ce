"""An invented link farm: interlinked, keyword-stuffed sites with endless pages."""

import html
import random
import re
from collections.abc import Callable, Sequence

SITES = 50

_PAGE = re.compile(r"http://farm(\d+)\.test/(?:p/\d+)?")
_PITCH = "best cheap top free online buy discount deals now review guide official new near"
_FILLER = """
    the of and to in a is that for with you your our we this are it on as more about from will can
    find get here all have people every today great information need want know many looking help
    offer time right make world good when they some which year place work also just only because
"""

_Style = Callable[[random.Random, Sequence[str]], tuple[str, str]]
"""Makes a page's head and body from the phrases."""


def _sentences(rng: random.Random, words: int) -> str:
    filler = _FILLER.split()
    return " ".join(
        " ".join(rng.choices(filler, k=12)).capitalize() + "." for _ in range(words // 12)
    )


def _few_keywords(rng: random.Random, phrases: Sequence[str]) -> tuple[str, str]:
    few = rng.sample(phrases, min(len(phrases), rng.randint(2, 6)))
    return "", f"<p>{' '.join(rng.choices(few, k=rng.choice((40, 150, 900))))}</p>"


def _shuffled(rng: random.Random, phrases: Sequence[str]) -> tuple[str, str]:
    some = rng.sample(phrases, min(len(phrases), rng.randint(20, 30)))
    between = rng.choice((" ", ", ", ". "))
    return "", f"<p>{between.join(rng.choices(some, k=rng.choice((100, 250, 900))))}</p>"


def _pitches(rng: random.Random, phrases: Sequence[str]) -> tuple[str, str]:
    some, pitch = rng.sample(phrases, min(len(phrases), 12)), _PITCH.split()
    lines = (
        f"<p>{rng.choice(pitch)} {rng.choice(some)} {rng.choice(pitch)} {rng.choice(some)}</p>"
        for _ in range(rng.choice((30, 120)))
    )
    return "", "".join(lines)


def _in_filler(rng: random.Random, phrases: Sequence[str]) -> tuple[str, str]:
    return "", f"<p>{stuff(_sentences(rng, rng.choice((200, 900))), phrases, rng)}</p>"


def _hidden(rng: random.Random, phrases: Sequence[str]) -> tuple[str, str]:
    style = rng.choice(
        ("display:none", "position:absolute;left:-9999px", "font-size:0", "visibility: hidden")
    )
    stuffing = " ".join(rng.choices(phrases[:30], k=200))
    return "", f'<p>{_sentences(rng, 120)}</p><div style="{style}">{stuffing}</div>'


def _in_head(rng: random.Random, phrases: Sequence[str]) -> tuple[str, str]:
    stuffing = ", ".join(rng.choices(rng.sample(phrases, min(len(phrases), 8)), k=80))
    name = rng.choice(("keywords", "description"))
    return f'<meta name="{name}" content="{stuffing}">', f"<p>{_sentences(rng, 120)}</p>"


def _doorway(rng: random.Random, phrases: Sequence[str]) -> tuple[str, str]:
    target = f"http://farm{rng.randrange(SITES)}.test/p/{rng.randrange(10**9)}"
    head = rng.choice(
        (
            f'<meta http-equiv="refresh" content="0; url={target}">',
            f'<script>window.location.href = "{target}";</script>',
        )
    )
    return head, f"<p>{' '.join(rng.choices(phrases[:8], k=60))}</p>"


STYLES: dict[str, _Style] = {
    "a few keywords": _few_keywords,
    "phrases shuffled": _shuffled,
    "sales pitches": _pitches,
    "keywords in filler": _in_filler,
    "hidden text": _hidden,
    "meta tags": _in_head,
    "doorway": _doorway,
}


def stuff(text: str, phrases: Sequence[str], rng: random.Random, chance: float = 0.4) -> str:
    """Put one of ten phrases after each word, with the given chance."""
    some = rng.sample(phrases, min(len(phrases), 10))
    return " ".join(
        f"{word} {rng.choice(some)}" if rng.random() < chance else word for word in text.split()
    )


class Farm:
    """Each site has one style. Each page links to 20 pages of the farm and 2 real ones."""

    def __init__(
        self, phrases: Sequence[str], real_urls: Sequence[str], random_seed: int = 0
    ) -> None:
        self.urls = [f"http://farm{site}.test/" for site in range(SITES)]
        self._phrases = [html.escape(phrase) for phrase in phrases]
        self._real_urls = list(real_urls)
        self._random_seed = random_seed

    def style(self, url: str) -> str | None:
        found = _PAGE.fullmatch(url)
        if found is None or int(found[1]) >= SITES:
            return None
        return list(STYLES)[int(found[1]) % len(STYLES)]

    def page(self, url: str) -> bytes | None:
        if (style := self.style(url)) is None:
            return None
        rng = random.Random(f"{self._random_seed} {url}")
        head, body = STYLES[style](rng, self._phrases)
        roots = rng.sample(self.urls, 14) + [url[: url.index(".test/")] + ".test/"] * 6
        targets = [f"{root}p/{rng.randrange(10**9)}" for root in roots]
        targets += rng.sample(self._real_urls, min(2, len(self._real_urls)))
        links = " ".join(f'<a href="{to}">{rng.choice(self._phrases)}</a>' for to in targets)
        title = " - ".join(rng.choices(self._phrases, k=2))
        return (
            f'<!doctype html><html lang="en"><head><title>{title}</title>{head}</head>'
            f"<body><h1>{title}</h1>{body}<p>{links}</p></body></html>"
        ).encode()

"""Measures what masking misses on real pages, and prints what it masks in news articles.

    python benchmarks/masking.py DATA

``real_pages.py`` says what DATA holds. The pages label themselves: the text of a ``tel:`` link that
shows seven digits or more is a phone number, and that of a ``mailto:`` link with an @ an address.
Each is masked by itself, without the words around it that would help.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

from real_pages import NEWS, read, real_pages
from selectolax.lexbor import LexborHTMLParser

from seedcrawl.output.exports.masking import EMAIL, PHONE, Mask

_KINDS: dict[str, tuple[str, Callable[[str], bool]]] = {
    "tel": (PHONE, lambda text: sum(map(str.isdigit, text)) >= 7),
    "mailto": (EMAIL, lambda text: "@" in text),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    found: dict[str, dict[str, bool]] = {scheme: {} for scheme in _KINDS}
    for page in real_pages(parser.parse_args().data):
        tree = LexborHTMLParser(page.html)
        links = [(it, a) for it in _KINDS for a in tree.css(f'a[href^="{it}:"]')]
        if not links and page.kind != NEWS:
            continue
        mask = Mask(page.url if page.url.startswith("http") else "http://a/", read(page).language)
        for scheme, link in links:
            placeholder, shows_one = _KINDS[scheme]
            if shows_one(text := " ".join(link.text(separator=" ").split())):
                masked = mask.text(text)
                found[scheme][text] = placeholder in masked and not shows_one(masked)
        for line in page.text.splitlines() if page.kind == NEWS else ():
            if (masked := mask.text(line)) != line:
                print(f"In the news: {line!r}\n             {masked!r}")
    for scheme, texts in found.items():
        missed = [text for text, is_masked in texts.items() if not is_masked]
        print(f"{scheme}: {len(texts) - len(missed)} of {len(texts)} masked. Missed: {missed}")


if __name__ == "__main__":
    main()

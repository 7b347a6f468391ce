"""The default extractor of main text, resiliparse."""

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree


def main_text(markup: bytes) -> str:
    tree = HTMLTree.parse_from_bytes(markup)
    text = extract_plain_text(
        tree,
        main_content=True,
        alt_texts=False,
        list_bullets=False,
        comments=False,
        post_meta=False,
    )
    # An index page is all navigation, and that is then its text.
    return text.strip() or extract_plain_text(tree, alt_texts=False, list_bullets=False).strip()

"""The parts of a long text that are checked, so that the cost doesn't grow with the page."""

PASSAGE_LENGTH = 2400
_LONG_PARAGRAPH = 500
_BLOCK_LENGTH = 1600
_PARAGRAPHS_AT_EACH_END = 12
_PROBE = 9


def ends(text: str) -> list[str]:
    if len(text) <= 1.5 * PASSAGE_LENGTH:
        return [text]
    return [text[:PASSAGE_LENGTH], text[-PASSAGE_LENGTH:]]


def repetitive_block(text: str) -> str:
    """The long paragraph that is likeliest to be keywords added to an honest text, if any is."""
    lines = text.split("\n")
    if len(lines) == 1 and len(text) <= 2 * PASSAGE_LENGTH:
        return ""
    shortest = min(_LONG_PARAGRAPH, len(text) // 4)
    paragraphs = [line for line in lines if len(line) > shortest]
    del paragraphs[_PARAGRAPHS_AT_EACH_END:-_PARAGRAPHS_AT_EACH_END]
    block = max(map(_middle, paragraphs), key=_echoes, default="")
    words = block.split()
    return block if len(set(words)) <= 0.6 * len(words) else ""


def _middle(paragraph: str) -> str:
    start = max(0, len(paragraph) - _BLOCK_LENGTH) // 2
    return paragraph[start : start + _BLOCK_LENGTH]


def _echoes(block: str) -> int:
    """How often a few scraps of it occur, which is far cheaper than counting its words."""
    starts = (len(block) * fifth // 5 for fifth in range(1, 5))
    return sum(block.count(block[start : start + _PROBE]) for start in starts)

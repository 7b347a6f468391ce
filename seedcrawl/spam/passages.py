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
    paragraphs = [line for line in lines if len(line) >= _LONG_PARAGRAPH]
    del paragraphs[_PARAGRAPHS_AT_EACH_END:-_PARAGRAPHS_AT_EACH_END]
    middles = (
        line[max(0, len(line) - _BLOCK_LENGTH) // 2 :][:_BLOCK_LENGTH] for line in paragraphs
    )
    block = max(middles, key=_echoes, default="")
    words = block.split()
    return block if len(set(words)) <= 0.6 * len(words) else ""


def _echoes(block: str) -> int:
    """How often a few scraps of it occur, which is far cheaper than counting its words."""
    return sum(block.count(block[start : start + _PROBE]) for start in (100, 200, 300, 400))

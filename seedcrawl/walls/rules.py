"""When the evidence makes a wall. The more signs agree, the more else the page may say."""

from collections.abc import Callable

from seedcrawl.walls.content import Content
from seedcrawl.walls.evidence import Evidence
from seedcrawl.walls.phrases import Kind

# Characters of other text.
_A_FEW_WORDS = 30
_A_SENTENCE = 120
_A_PARAGRAPH = 300
_SMALL_PRINT = 800
_STOCK_PAGE = 4000
_FEW_LINKS = 15


def _only_a_notice(seen: Evidence, content: Content, most: int = _A_SENTENCE) -> bool:
    """Under a title of its own, a list of links or a picture is a page with a notice on it."""
    return (
        seen.notice
        and seen.rest <= most
        and content.links <= _FEW_LINKS
        and not (seen.explaining or content.code)
    )


def _challenge(seen: Evidence, content: Content) -> bool:
    if seen.explaining or content.message_box or content.password:
        return False
    if seen.named:
        return (seen.notice and seen.prose <= _SMALL_PRINT) or (
            content.captcha and seen.prose <= _A_SENTENCE
        )
    return not content.account_field and _only_a_notice(seen, content)


def _parked(seen: Evidence, content: Content) -> bool:
    if seen.explaining:
        return False
    if seen.named:
        return seen.prose <= (_SMALL_PRINT if seen.notice else _A_FEW_WORDS)
    return seen.notice and seen.rest <= _A_PARAGRAPH


def _default(seen: Evidence, content: Content) -> bool:
    if not seen.named or content.links > _FEW_LINKS:
        return False
    if seen.notice:
        return seen.prose <= _STOCK_PAGE
    return seen.rest == 0 and content.pictures <= 1


def _not_found(seen: Evidence, content: Content) -> bool:
    if seen.explaining or content.code:
        return False
    if not seen.named:
        return _only_a_notice(seen, content)
    if seen.notice:
        return seen.prose <= _SMALL_PRINT
    return seen.prose <= _A_SENTENCE and seen.rest <= _A_PARAGRAPH


def _login(seen: Evidence, content: Content) -> bool:
    if content.code:
        return False
    if content.password and (seen.named or seen.notice):
        most = _SMALL_PRINT if seen.named and seen.notice else _A_PARAGRAPH
        return seen.prose <= (most if seen.named and not seen.explaining else _A_SENTENCE)
    if seen.named and (seen.notice or content.account_field):
        return seen.prose <= _A_SENTENCE and not seen.explaining
    return _only_a_notice(seen, content, _A_FEW_WORDS)


RULES: dict[Kind, Callable[[Evidence, Content], bool]] = {
    Kind.CHALLENGE: _challenge,
    Kind.PARKED: _parked,
    Kind.DEFAULT: _default,
    Kind.NOT_FOUND: _not_found,
    Kind.LOGIN: _login,
}

import pytest

from seedcrawl.traps.novelty import Novelty
from seedcrawl.traps.shapes import patterns_of, tokens_of, trap_shape
from seedcrawl.words import word_hashes
from tests.support.web import prose


@pytest.mark.parametrize(
    ("path", "is_trap"),
    [
        ("/a/b/a/b/a/b/page", True),
        ("/x/a/y/a/z/a/w/a/v/a", True),
        ("/events/2099/05", True),
        ("/calendar?year=2099&month=5", True),
        ("/shop?" + "&".join(f"f{n}=1" for n in range(13)), True),
        ("/django/django/tree/main/django", False),
        ("/bible/1/1/1", False),
        ("/blog/2019/05/post", False),
        ("/rfc/2616/10", False),
    ],
)
def test_shapes(path, is_trap):
    assert bool(trap_shape(f"http://a.test{path}")) == is_trap


def test_a_family_spans_numbers_queries_and_subdomains():
    assert patterns_of("http://x1.a.test/cal/2020-01?v=1") == patterns_of("http://a.test/cal/7?w")
    assert not set(patterns_of("http://a.test/cal/1")) & set(patterns_of("http://a.test/news/1"))


@pytest.mark.parametrize(
    "form", ["/p?sid={}", "/p?a=1&x=abc{}def99", "/s/ab12cd34{}/p", "/p;jsessionid={}"]
)
def test_a_session_id_is_found_wherever_it_stands(form):
    assert (
        tokens_of("http://a.test" + form.format(1))
        == tokens_of("http://a.test" + form.format(2))
        != []
    )


def test_only_new_wording_is_new_and_only_within_a_site():
    novelty, products = Novelty(), [prose(n, 4) for n in range(20)]

    def is_new(text, site="a.test"):
        return novelty.new_share(site, word_hashes(text))

    assert is_new("Page 1 of 2020. " + " ".join(products))
    assert not is_new("Page 27 of 2031. " + " ".join(reversed(products)))
    assert is_new(" ".join(products) + prose("review", 12))
    assert is_new(" ".join(products), site="mirror.test")

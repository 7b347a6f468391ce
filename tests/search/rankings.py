"""Rankings that every back end must get right. Each case takes a library, and a way to open it."""

from seedcrawl.search.contract import Query
from tests.search.library import page, urls_of

A, B, SHOP = "http://a.test/", "http://b.test/", "http://shop.test/"
FILLER = "Some other words stand here. " * 5


def a_link_with_all_the_words_hides_no_page_that_has_some(library, opened):
    library.add(
        page(A, "The peregrine falcon", FILLER),
        page(SHOP, "Cheap pills", FILLER),
        page(B, links=[(SHOP, "peregrine falcon habitat diet lifespan")]),
    )
    with opened() as searcher:
        results = searcher.search(Query("peregrine falcon habitat"))
        assert (urls_of(results), results.partial) == ([A, SHOP], True)
        assert searcher.search(Query("peregrine falcon habitat", limit=0)).total == 2
        results = searcher.search(Query("peregrine falcon", site="shop.test"))
        assert (urls_of(results), results.partial) == ([SHOP], False)


CASES = [
    a_link_with_all_the_words_hides_no_page_that_has_some,
]

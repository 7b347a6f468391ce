from seedcrawl.frontier.strategies import choose_strategy
from seedcrawl.pages.page import Outlink, Page
from seedcrawl.topics.classifier import load_classifier
from seedcrawl.topics.topic import load_topic

PAGE = Page(
    url="http://a.test/",
    job_id=1,
    depth=2,
    seed=9,
    relevance=0.75,
    links=[
        Outlink("http://a.test/1", "tax forms"),
        Outlink("http://a.test/2", "box kites"),
        Outlink("http://a.test/stunt-kites_2"),
        Outlink("http://a.test/3", "kites", "nofollow ugc"),
        Outlink("http://a.test/kites.JPG", "kites"),
    ],
)


def test_best_first_scores_the_anchor_or_else_the_path():
    strategy = choose_strategy("best-first", load_classifier(load_topic("kites"), None))
    tax, anchored, bare = strategy.links(PAGE)
    assert tax.merit < min(anchored.merit, bare.merit)
    assert (bare.support, bare.depth, bare.seed) == (0.75, 3, 9)


def test_without_a_topic_every_link_is_as_good_as_its_depth():
    assert len({link.merit for link in choose_strategy("best-first", None).links(PAGE)}) == 1

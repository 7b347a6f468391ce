import re

import pytest

from seedcrawl import SeedcrawlError, settings
from seedcrawl.config.catalogue import SETTINGS, check_settings
from seedcrawl.config.config import read_config
from seedcrawl.dedup.index import MIN_THRESHOLD
from tests.support.project import ROOT


def test_settings_py_states_the_defaults():
    assert check_settings(
        {k: v for k, v in vars(settings).items() if k.isupper()}
    ) == check_settings({})


def test_the_reference_lists_every_setting_and_no_other():
    documented = set(re.findall(r"`([A-Z][A-Z_]+)`", (ROOT / "docs/settings.md").read_text()))
    assert set(SETTINGS) <= documented
    assert {name for name in documented if name.startswith("SEEDCRAWL_")} - {"SEEDCRAWL_"} <= set(
        SETTINGS
    )


@pytest.mark.parametrize(
    ("name", "value", "fix"),
    [
        ("SEEDCRAWL_MAX_PAGES", "many", "whole number"),
        ("SEEDCRAWL_MAX_PAGES", 0, "1 or more"),
        ("SEEDCRAWL_MAX_DEPTH", 1.5, "whole number"),
        ("SEEDCRAWL_SITE_BUDGET", True, "whole number"),
        ("SEEDCRAWL_STRATEGY", "depth", "best-first"),
        ("SEEDCRAWL_SEED_SIGNALS", "content,mood", "location"),
        ("SEEDCRAWL_DUPLICATE_THRESHOLD", 0.5, f"from {MIN_THRESHOLD} to 1"),
        ("SEEDCRAWL_ALLOW_NETWORKS", "localhost", "10.0.0.0/8"),
        ("SEEDCRAWL_CONTACT", "me@a.test\r\nX-Evil: 1", "email"),
        ("SEEDCRAWL_TOPIC", ["a", "b"], "text"),
        ("USER_AGENT", "two\nlines", "one line"),
        ("DOWNLOAD_DELAY", "nan", "0 or more"),
        ("DOWNLOAD_MAXSIZE", 0, "1 or more"),
        ("AUTOTHROTTLE_ENABLED", "yes", "True or False"),
        ("SEEDCRAWL_TOPICS", "x", "SEEDCRAWL_TOPIC?"),
        ("seedcrawl_topic", "x", "SEEDCRAWL_TOPIC?"),
        ("SEEDCRAWLER_POSTS", "x", "SEEDCRAWL_POSTS?"),
        ("SEEDCRAWL_DELAY", 1, "DOWNLOAD_DELAY?"),
        ("SEEDCRAWL_ZZZ", 1, "MAX_PAGES"),
    ],
)
def test_a_mistake_names_the_setting_and_the_fix(name, value, fix):
    with pytest.raises(SeedcrawlError) as raised:
        read_config({name: value})
    assert name in str(raised.value)
    assert fix in str(raised.value)


def test_values_may_be_text_from_the_command_line(tmp_path):
    (awkward := tmp_path / "a,b.csv").touch()
    config = read_config({"SEEDCRAWL_POSTS": "a.csv, b.csv", "SEEDCRAWL_SEED_SIGNALS": "None"})
    assert (config.posts, config.seed_options.signals) == (("a.csv", "b.csv"), frozenset())
    assert read_config({"SEEDCRAWL_POSTS": str(awkward)}).posts == (str(awkward),)
    assert read_config({"SEEDCRAWL_MAX_PAGES": "1_000"}).limits.max_pages == 1000


def test_the_contact_joins_the_operators_own_user_agent():
    given = {"USER_AGENT": "archive/2", "SEEDCRAWL_CONTACT": "https://a.test/bot"}
    assert read_config(given).user_agent == "archive/2 (+https://a.test/bot)"


def test_the_operators_own_delay_never_parks_a_host():
    assert read_config({"DOWNLOAD_DELAY": 600}).limits.max_wait > 600 * 1.25

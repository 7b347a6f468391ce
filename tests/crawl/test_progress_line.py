"""The rate, the share done and the time left that long work shows."""

from seedcrawl.core.progress import Amounts, RateMeter, StepMeter


def measured(*samples):
    """Each sample is a time, and then the amounts."""
    times = iter(at for at, *_ in samples)
    meter = RateMeter(lambda: next(times))
    for _, *amounts in samples:
        meter.note(Amounts(*amounts))
    return meter


def test_pages_that_are_queued_again_make_no_negative_rate():
    assert measured((0, 118, 0), (5, 115, 3)).rate == 0
    assert measured((0, 118, 0), (5, 115, 3), (10, 125, 0)).rate == 1


def test_the_rate_is_that_of_the_last_minute():
    meter = measured((0, 0, 0), (100, 5000, 0), (130, 5030, 0), (160, 5060, 0))
    assert meter.rate == 1


def test_a_crawl_ends_at_its_limit_or_with_its_queue_whichever_comes_first():
    growing = measured((0, 0, 100, 1000), (10, 20, 400, 1000))
    assert (growing.seconds_left, growing.in_words()) == (490, "2%, about 8 min left")
    draining = measured((0, 0, 100, 1000), (10, 20, 80, 1000))
    assert (draining.seconds_left, draining.in_words()) == (40, "20%, about 40 s left")


def test_no_time_is_promised_without_a_rate_or_an_end():
    assert measured((0, 5, 100, 1000), (10, 5, 100, 1000)).in_words() is None
    assert measured((0, 0, 0), (10, 50, 0)).in_words() is None


def test_each_step_has_its_own_share_and_time():
    times = iter([0, 60, 61, 62])
    meter = StepMeter(lambda: next(times))
    assert meter.line("Checking", 0, 1000) == "Checking: 0 of 1,000 (0%)"
    assert meter.line("Checking", 250, 1000) == "Checking: 250 of 1,000 (25%), about 3 min left"
    assert meter.line("Merging", 900, 1000) == "Merging: 900 of 1,000 (90%)"
    assert meter.line("Merging", 999, 1000) == "Merging: 999 of 1,000 (99%), about 1 s left"

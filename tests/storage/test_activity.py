"""What is made of pulses and orders, without a crawl."""

import threading
import time
from dataclasses import replace

import pytest

from seedcrawl.api.reading import crawl_status
from seedcrawl.core.pause import Pause
from seedcrawl.crawl.description import describe
from seedcrawl.storage import control, pulses
from seedcrawl.storage.activity import RestingHost, diagnose
from seedcrawl.storage.pulses import Cause, Heartbeat, Pulse, Role, read_pulses

GOOD = [f"http://good.test/{n}" for n in range(5)]


def pulse(cause, age=0, role=Role.CRAWL):
    return Pulse(role=role, cause=cause, at=time.time() - age, rate=2, seconds_left=50, delay=1.5)


def diagnosed(*pulses, resting=None):
    return diagnose(pulses, last_page_at=None, resting=lambda: resting, failure=None)


@pytest.mark.parametrize(
    ("pulses", "activity", "cause"),
    [
        ([], None, None),
        ([(None, 25)], "working", None),
        ([(None, 35)], "stuck", "frozen"),
        ([(Cause.PAUSE, 35)], "stuck", "frozen"),
        ([(None, 35), (None, 0)], "working", None),
        ([(None, 35), (Cause.START, 0, Role.KEEPER)], "stuck", "frozen"),
        ([(Cause.PAUSE, 0), (None, 0)], "working", None),
        ([(Cause.PAUSE, 0), (Cause.START, 0)], "paused", None),
        ([(Cause.WORKERS, 0), (Cause.SETTLING, 0)], "waiting", "settling"),
        ([(Cause.WORKERS, 0), (Cause.NO_PROGRESS, 0)], "stuck", "no_progress"),
    ],
)
def test_the_processes_together_give_one_state(pulses, activity, cause):
    found = diagnosed(*(pulse(*each) for each in pulses))
    assert (found.activity, found.waiting_cause) == (activity, cause)
    assert describe(found).is_trouble == (activity == "stuck")
    if activity in ("stuck", "paused"):
        assert (found.pages_per_second, found.seconds_left) == (0, None)


@pytest.mark.parametrize(
    ("seconds", "delay", "strikes", "failures", "words"),
    [
        (80, 90, 0, 0, "Crawl-delay of 90 s"),
        (80, 1, 1, 0, "Retry-After"),
        (80, 1, 0, 0, "Retry-After"),
        (80, 1, 0, 3, "failing"),
        (1, 1, 0, 0, "the crawl's delay"),
    ],
)
def test_a_wait_for_a_host_names_its_cause(seconds, delay, strikes, failures, words):
    host = RestingHost("slow.test", seconds, delay, strikes, failures)
    shown = describe(diagnosed(pulse(Cause.HOSTS), resting=host))
    assert "slow.test" in shown.headline
    assert words in shown.headline
    assert not shown.is_trouble


def test_a_crawl_whose_pages_mostly_fail_is_in_trouble(web, project):
    project.seed(*(f"http://site.test/{n}" for n in range(15)), *map(web.page, GOOD))
    project.crawl()
    status = crawl_status(project.directory, {})
    assert (status.recent_failures, describe(status).is_trouble) == (0.75, False)
    shown = describe(replace(status, **vars(diagnosed(pulse(None)))))
    assert shown.is_trouble
    assert "75% of its latest pages failed" in shown.headline


def test_a_pulse_is_there_from_its_beginning_to_its_end(tmp_path):
    heartbeat = Heartbeat.begin(tmp_path, "one", Pulse(role=Role.CRAWL))
    assert read_pulses(tmp_path).live["one"].cause is Cause.START
    heartbeat.update(pulse(Cause.PROXY))
    assert read_pulses(tmp_path).live["one"].cause is Cause.PROXY
    heartbeat.end()
    assert read_pulses(tmp_path) == ({}, set())


@pytest.mark.parametrize(("cause", "shown"), [(None, Cause.BUSY), (Cause.END, Cause.END)])
def test_a_long_computation_does_not_hide_that_a_crawl_stops(tmp_path, monkeypatch, cause, shown):
    monkeypatch.setattr(pulses, "_SECONDS_UNTIL_BUSY", 0)
    monkeypatch.setattr(pulses, "_BUSY_SHARE_OF_A_CORE", -1)
    monkeypatch.setattr(pulses, "_BEAT_SECONDS", 0.01)
    heartbeat = Heartbeat.begin(tmp_path, "one", Pulse(role=Role.CRAWL))
    heartbeat.update(pulse(cause))
    updated = time.time()
    while (found := read_pulses(tmp_path).live["one"]).at <= updated + 0.02:
        time.sleep(0.01)
    heartbeat.end()
    assert found.cause is shown


def test_an_order_goes_to_one_process_at_a_time(tmp_path):
    file = control.leave_order(tmp_path, control.Order(max_pages=5))
    with control.claimed(file) as first, control.claimed(file) as second:
        assert (first.max_pages, second) == (5, None)


def test_a_pause_holds_a_source_up_and_counts_its_length():
    pause = Pause()
    pause.set(True)
    source = threading.Thread(target=pause.wait)
    source.start()
    source.join(0.05)
    assert source.is_alive()
    pause.set(False)
    source.join()
    assert pause.seconds == pause.seconds >= 0.05

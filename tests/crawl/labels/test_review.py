import io
import json
import os
import pty
import random
import re
import select
import signal
import subprocess
import sys
from itertools import product

import pytest
from scipy.stats import hypergeom

import seedcrawl
from seedcrawl import Review, SeedcrawlError
from seedcrawl.analysis.coverage import share_interval
from seedcrawl.api.curation import label_pages, list_labels
from seedcrawl.api.reclassifying import reclassify
from seedcrawl.cli.main import main
from seedcrawl.crawl.summary import summarise
from seedcrawl.storage.collection import Collection
from tests.promises.stored import unpack_folder, version_of
from tests.support.project import records
from tests.support.stored import page_at, store
from tests.support.web import html, prose

SOLAR = "A solar panel on a rooftop. Each solar panel faces south."
TEXTS = {
    **{f"http://guide{n}.test/": f"{SOLAR} {prose(f'guide {n}')}" for n in range(16)},
    **{f"http://toy{n}.test/": f"{SOLAR} {prose('toy', 70)} {prose(n, 50)}" for n in range(8)},
    **{f"http://other{n}.test/": prose(f"other {n}") for n in range(6)},
}
SETTINGS = {"SEEDCRAWL_TOPIC": "solar panel", "SEEDCRAWL_MODEL": "keywords"}


def judged(directory, texts, title="A page"):
    pages = (
        page_at(url, text, body=html(text, title=title), title=title) for url, text in texts.items()
    )
    reclassify(store(directory, *pages), SETTINGS, lambda *_: None)
    return directory


@pytest.fixture(autouse=True)
def _the_same_draws():
    random.seed(0)


@pytest.fixture
def directory(tmp_path):
    return judged(tmp_path / "collection", TEXTS)


@pytest.fixture
def run(directory, capsys, monkeypatch):
    def run(command, *arguments, keys="", expect=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(keys.encode())))
        code = main([command, str(directory), *map(str, arguments)])
        out, err = capsys.readouterr()
        assert code == expect, out + err
        return err if expect else out

    return run


def is_on_topic(url):
    return "guide" in url


def kept(directory):
    return {page.url for page in seedcrawl.open_collection(directory).pages()}


def status(directory):
    return seedcrawl.open_collection(directory).status()


def labels(directory):
    return {label.url: label.on_topic for label in list_labels(directory)}


def answer_all(review):
    asked = []
    while question := review.next_question():
        asked.append(question)
        review.answer(is_on_topic(question.url))
    return asked


def label(directory, questions):
    for question in questions:
        label_pages(directory, [question.url], on_topic=is_on_topic(question.url))


def test_the_preview_is_what_applying_does_and_the_estimate_is_of_the_pages_before(directory):
    before, review = kept(directory), Review(directory)
    assert "seedcrawl review" in summarise(status(directory))
    asked = answer_all(review)
    assert labels(directory) == {it.url: is_on_topic(it.url) for it in asked}
    assert len(asked) == len(labels(directory)) == 20
    sampled = [it.url for it in asked if it.sampled]
    assert set(sampled) <= before

    preview, estimate = review.preview(), review.precision()
    assert kept(directory) == before
    assert (estimate.kept, estimate.current) == (24, True)
    assert estimate.sampled == estimate.answered == len(sampled) == 5
    assert review.apply() == preview
    assert kept(directory) == before ^ {page.url for page in preview.pages} != before
    assert preview.kept == len(kept(directory))
    assert vars(status(directory).precision) == vars(estimate) | {"current": False}
    assert "That is of the 24 pages kept on" in summarise(status(directory))


def test_a_large_collection_is_asked_about_its_least_certain_pages(directory, monkeypatch):
    monkeypatch.setattr("seedcrawl.crawl.labels.questions._RANDOM_PAGES", 0)
    monkeypatch.setattr("seedcrawl.crawl.labels.questions._DOUBTFUL_PAGES", 2)
    monkeypatch.setattr("seedcrawl.storage.precision.MOST_SAMPLED", 1)
    doubts = {"other0": 0.5, "other1": 0.49, "other2": 0.48, "other3": 0.4}
    with Collection(directory, writable=True) as collection:
        rows = [(relevance, f"http://{name}.test/") for name, relevance in doubts.items()]
        collection.db.executemany("UPDATE pages SET relevance = ? WHERE url = ?", rows)
    label_pages(directory, ["http://other0.test/"], on_topic=False)
    asked = {it.url for it in Review(directory).questions() if not it.sampled}
    assert asked == {"http://other1.test/", "http://other2.test/"}


def test_answers_do_not_count_among_the_pages_that_would_change_anyway(directory):
    review = Review(directory)
    answer_all(review)
    assert review.unsettled == 0
    assert Review(directory).unsettled == len(review.preview().pages) > 0


def test_pages_that_were_not_drawn_do_not_count(directory):
    questions = Review(directory).questions()
    label(directory, (it for it in questions if not it.sampled))
    assert status(directory).precision is None
    sampled = [it for it in questions if it.sampled]
    label(directory, sampled)
    estimate = status(directory).precision
    assert (estimate.sampled, estimate.value) == (5, sum(is_on_topic(q.url) for q in sampled) / 5)


def test_printing_more_questions_leaves_the_estimate_as_it_is(directory):
    review = Review(directory, count=12)
    answer_all(review)
    assert any(question.sampled for question in Review(directory).questions())
    assert status(directory).precision == review.precision()
    assert review.precision().sampled == 3


def test_earlier_labels_count_as_they_are_and_a_census_is_exact(directory):
    label_pages(directory, [f"http://toy{n}.test/" for n in range(6)], on_topic=False)
    assert len(answer_all(Review(directory, count=30, only_random=True))) == 18
    estimate = status(directory).precision
    assert (estimate.labelled, estimate.sampled) == (6, 18)
    assert estimate.low == estimate.value == estimate.high == 0.667


def test_skipped_pages_widen_the_interval_and_most_must_be_answered(directory):
    review = Review(directory, only_random=True)
    for answer in (True, True, True, None, None):
        review.answer(answer)
    estimate = review.precision()
    assert (estimate.value, estimate.sampled, estimate.answered) == (1, 5, 3)
    assert estimate.low == round(share_interval(3, 5, 24)[0], 3)
    review.answer(None)
    assert review.precision() is None
    review.back()
    assert review.precision() == estimate


def test_short_rounds_add_to_one_sample_and_a_grown_crawl_gets_a_new_one(directory):
    for number in range(3):
        assert status(directory).precision is None
        label(directory, Review(directory, count=4).questions())
        judged(directory, {f"http://guide-new{number}.test/": f"{SOLAR} {prose(f'new {number}')}"})
    old = status(directory).precision
    assert (old.kept, old.current) == (24, False)

    questions = Review(directory).questions()
    assert status(directory).precision == old
    label(directory, questions)
    new = status(directory).precision
    assert (new.kept, new.current) == (len(kept(directory)), True)


@pytest.mark.parametrize(("population", "drawn"), [*product([12, 90], [3, 5, 12])])
def test_the_interval_holds_every_true_share_95_times_in_100(population, drawn):
    intervals = [share_interval(found, drawn, population) for found in range(drawn + 1)]
    for true in range(population + 1):
        held = [n for n, (low, high) in enumerate(intervals) if low <= true / population <= high]
        assert hypergeom.pmf(held, population, true, drawn).sum() >= 0.95


def test_the_interval_of_a_large_collection_is_that_of_clopper_and_pearson():
    assert share_interval(4, 5, 100_000) == pytest.approx((0.2836, 0.9949), abs=1e-4)


def test_a_script_answers_by_labels_and_every_report_shows_the_estimate(directory, run, tmp_path):
    before, printed = run("export", "--all"), run("review", "--json", "-n", 12)
    assert run("review", "--json", "-n", 12) == printed
    assert (run("export", "--all"), labels(directory)) == (before, {})
    questions = records(printed)
    assert len({question["url"] for question in questions}) == 12
    assert {"url", "title", "relevance"} <= questions[0].keys()

    answers = [json.dumps(it | {"label": is_on_topic(it["url"])}) for it in questions]
    (tmp_path / "answers.jsonl").write_text("\n".join(answers))
    run("label", "--file", tmp_path / "answers.jsonl")
    expected = Review(directory).preview()
    run("reclassify")
    assert len(kept(directory)) == expected.kept
    assert not Review(directory).preview().pages
    assert json.loads(run("status"))["precision"]["sampled"] == 3
    run("report", "-o", tmp_path / "report.html")
    assert "of 3 random pages" in (tmp_path / "report.html").read_text()


def test_piped_keys_skip_go_back_and_apply_only_when_told(directory, run):
    before = kept(directory)
    shown = run("review", "-n", 3, keys="b yes\nskip\nybn n\n")
    urls = [line for line in shown.splitlines() if line in TEXTS]
    assert (urls[0], urls[3]) == (urls[1], urls[5])
    assert labels(directory) == {urls[0]: True, urls[3]: False, urls[6]: False}
    assert kept(directory) == before
    assert "No page was changed" in shown
    assert "Even without an answer" not in shown

    moving = Review(directory).preview().pages
    unanswered = run("review", keys="qn")
    assert f"Even without an answer, {len(moving)} pages would change" in unanswered
    assert "Your answers are saved" not in unanswered
    listed = run("review", keys="qly").rpartition("> list")[2]
    assert moving
    assert all(page.url in listed for page in moving)
    assert kept(directory) & labels(directory).keys() == {urls[0]}
    assert kept(directory) == before ^ {page.url for page in moving}


def test_what_is_not_a_key_stops_the_review(directory, run):
    assert "'maybe' is not an answer" in run("review", keys="y maybe y", expect=1)
    assert len(labels(directory)) == 1
    assert "--json" in run("review", keys="", expect=1)


def test_beside_another_command_answers_are_saved_but_not_applied(directory, run):
    before = kept(directory)
    with Collection(directory, writable=True):
        assert "nothing was changed" in run("review", "-n", 2, keys="nny", expect=1)
        with pytest.raises(SeedcrawlError, match="nothing was changed"):
            Review(directory).apply()
    assert (kept(directory), len(labels(directory))) == (before, 2)


def test_a_collection_needs_a_topic_but_no_pages(tmp_path):
    with pytest.raises(SeedcrawlError, match="--topic NAME"):
        Review(store(tmp_path / "plain", page_at("http://a.test/", prose(1))))
    review = Review(judged(tmp_path / "empty", {}))
    assert (review.questions(), review.next_question(), review.precision()) == ([], None, None)
    assert review.apply().kept == 0


def test_printing_questions_leaves_a_released_collection_in_its_format(tmp_path):
    unpack_folder("format_3.tar.zst", tmp_path)
    assert Review(tmp_path).questions()
    assert version_of(tmp_path / "collection.sqlite3") == 3
    review = Review(tmp_path)
    first = review.next_question()
    review.answer(False)
    review.apply()
    assert labels(tmp_path)[first.url] is False
    assert first.url not in kept(tmp_path)


def test_a_terminal_takes_single_keys_obeys_no_page_and_a_kill_loses_nothing(tmp_path):
    judged(tmp_path, TEXTS, title="[blink]Panels\u202e for sale in every size and colour")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "seedcrawl", "review", tmp_path]
    env = os.environ | {"COLUMNS": "30", "TERM": "xterm", "NO_COLOR": "1"}
    shown = b""
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=env) as process:
        os.close(theirs)
        try:
            while b"2 of 20" not in shown:
                if select.select([ours], [], [], 0.2)[0]:
                    shown += os.read(ours, 4096)
                elif b"[q]uit" in shown and not labels(tmp_path):
                    os.write(ours, b"N")
        finally:
            process.send_signal(signal.SIGKILL)
            os.close(ours)
    assert next(iter(labels(tmp_path).values())) is False
    screen = re.sub(r"\x1b\[[0-9;]*[mK]", "", shown.decode(errors="ignore"))
    assert r"[blink]Panels\u202e" in screen
    assert max(map(len, screen.splitlines())) <= 30


def test_a_crawl_on_redis_is_reviewed_and_its_workers_hear_of_it(web, project, fleet):
    project.seed(*(web.page(url, text=text) for url, text in TEXTS.items()))
    [summary] = fleet.finish(fleet.start(1, **SETTINGS))
    assert "seedcrawl review" in summary
    review = Review(project.directory)
    answer_all(review)
    changes = review.apply()
    shared = project.status()
    assert shared["kept"] == changes.kept == len(kept(project.directory)) < changes.kept_before
    assert shared["precision"]["kept"] == 24

"""Purposes, filters by genre and length, dataset cards, vectors and progress."""

import re

import numpy as np
import pytest
from huggingface_hub import DatasetCard

import seedcrawl
from seedcrawl.cli.main import main
from seedcrawl.core.errors import SeedcrawlError
from tests.promises.stored import unpack_folder
from tests.support.project import records
from tests.support.stored import page_at, store

BY = "https://creativecommons.org/licenses/by/4.0/"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    def page(name, words, *signals, **fields):
        text = "Otter " + " ".join(f"{name}{n}" for n in range(words - 1))
        return page_at(f"http://{name}.test/", text, signals=signals, **fields)

    return store(
        tmp_path_factory.mktemp("corpus"),
        page("free", 10, genre="article", language="no", license=BY, published="2020-02-03"),
        page("train", 20, "header:ai-train", genre="forum"),
        page("noai", 30, "meta:ai-train", "meta:ai-input", genre="article"),
        page("noarchive", 40, "meta:archive", license="http://l.test/<b>|x"),
    )


def export(corpus, file, flags=""):
    assert main(["export", str(corpus), "-o", str(file), *flags.split()]) == 0
    return set(re.findall(r"http://(free|train|noai|noarchive)\.test/", file.read_text("latin-1")))


@pytest.mark.parametrize(
    ("flags", "missing", "said"),
    [
        ("", "", "are included: 2 of ai-train, 1 of ai-input, 1 of archive. State a purpose"),
        ("--format csv --purpose ai-input", "noai", "Left out 1 page: 1 opted out of ai-input."),
        ("--format graphml --purpose archive --purpose ai-input", "noai noarchive", "out 2 pages"),
        ("--format chunks", "train noai", "2 pages: 2 opted out of ai-train, 1 opted out of ai-in"),
        ("--format chunks --purpose ai-input", "noai", "Left out 1 page"),
        ("--format chunks --purpose archive", "train noai noarchive", "Left out 3 pages"),
        ("--format chunks --ignore-opt-outs", "", "are included: 2 of ai-train, 1 of ai-input.\n"),
        ("--format warc", "noarchive", "1 opted out of archive"),
        ("--format warc --purpose ai-input", "noai noarchive", "Left out 2 pages"),
        ("--format warc --ignore-opt-outs", "", "are included: 1 of archive."),
    ],
)
def test_opt_outs_are_honoured_and_accounted_for(corpus, tmp_path, capsys, flags, missing, said):
    found = export(corpus, tmp_path / "out", flags)
    assert found == {"free", "train", "noai", "noarchive"} - set(missing.split())
    assert said in capsys.readouterr().err


def test_chunks_are_not_written_under_the_name_of_another_format(corpus, tmp_path, capsys):
    assert main(["export", str(corpus), "--format", "chunks", "-o", str(tmp_path / "a.csv")]) == 1
    assert "End it in .jsonl or .parquet" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ({"genre": "Article"}, {"free", "noai"}),
        ({"min_words": 20, "max_words": 30}, {"train", "noai"}),
        ({"genre": "article", "max_words": 29}, {"free"}),
        ({"max_words": 0}, set()),
        ({"min_words": 10**15}, set()),
    ],
)
def test_genre_and_length_narrow_exports_pages_and_searches(corpus, tmp_path, filters, names):
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in filters.items())
    assert export(corpus, tmp_path / "out", flags) == names
    with seedcrawl.open_collection(corpus) as collection:
        hits = collection.search("otter", ranking="bm25", **filters).hits
        for found in (hits, collection.pages(**filters)):
            assert {each.url for each in found} == {f"http://{name}.test/" for name in names}


def test_length_is_counted_for_pages_stored_without_it(tmp_path):
    unpack_folder("format_3.tar.zst", tmp_path)
    with seedcrawl.open_collection(tmp_path) as collection:
        lengths = [page.words for page in collection.pages()]
        assert len(list(collection.pages(min_words=min(lengths)))) == len(lengths) > 0
        assert not list(collection.pages(min_words=max(lengths) + 1))


def test_the_card_describes_what_was_written(corpus, tmp_path):
    export(corpus, tmp_path / "c[1].jsonl", "--format chunks --chunk-size 200 --card --mask")
    card = DatasetCard.load(tmp_path / "README.md")
    assert card.data.language == ["no"]
    assert card.data.configs[0]["data_files"] == [{"split": "train", "path": "c[[]1].jsonl"}]
    written = records((tmp_path / "c[1].jsonl").read_text())
    chunks = len(written)
    assert [each["name"] for each in card.data.dataset_info["features"]] == list(written[0])
    for line in (
        *("| Pages | 2 |", f"| Chunks | {chunks}, of at most 200", "| Words | 50 |"),
        *("| Fetched | 2001-09-09 |", "| Published | 2020-02-03, on 1 dated page |"),
        *("| free.test | 1 |", f"| {BY} | 1 |", "| http://l.test/\\<b>\\|x | 1 |"),
        *("ai-train or ai-input were left out: 2.", "| archive | 1 |", "replaced by `[email]`"),
    ):
        assert line in card.text
    assert "noai.test" not in card.text


def test_a_card_replaces_only_its_own_earlier_self(corpus, tmp_path):
    export(corpus, tmp_path / "a.csv", "--card")
    export(corpus, tmp_path / "a.csv", "--card --genre forum")
    export(corpus, tmp_path / "b.csv", "--card")
    assert "genre = forum" in (tmp_path / "README.md").read_text()
    assert "| Pages | 4 |" in (tmp_path / "b.csv.README.md").read_text()


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        ("--card", "Name one, with -o"),
        ("--chunk-size 500", "Choose the format chunks"),
        ("--format chunks --chunk-size 5", "at least 50 characters"),
        ("--genre poem", "Use article, forum"),
        ("--min-words 9 --max-words 3", "Swap them"),
    ],
)
def test_a_mistake_is_named(corpus, capsys, flags, fix):
    assert main(["export", str(corpus), *flags.split()]) == 1
    printed = capsys.readouterr()
    assert (printed.out, fix in printed.err) == ("", True)


def test_vectors_place_a_chunk_near_its_meaning(tmp_path):
    markdown = "# Pets\n\nCats purr and dogs bark.\n\n# Money\n\nBanks raised interest rates."
    page = page_at("http://a.test/", "Words.", markdown=markdown)
    other = page_at("http://b.test/", "Kittens and puppies play.")
    with seedcrawl.open_collection(store(tmp_path, page, other)) as collection:
        collection.export(tmp_path / "c.jsonl", format="chunks", vectors=True)
        chunks = records((tmp_path / "c.jsonl").read_text())
        pets, money, kittens = (np.array(chunk["vector"]) for chunk in chunks)
        assert pets @ pets == pytest.approx(1, abs=1e-3)
        assert kittens @ pets > kittens @ money
        collection.index(model="keywords")
        with pytest.raises(SeedcrawlError, match="goes by keywords"):
            collection.export(tmp_path / "c.jsonl", format="chunks", vectors=True)


@pytest.mark.parametrize("name", ["jsonl", "graphml", "warc", "wacz"])
def test_a_long_export_shows_the_share_done(corpus, tmp_path, monkeypatch, capsys, name):
    monkeypatch.setattr("seedcrawl.cli.output._SECONDS_PER_LOG_LINE", 0)
    export(corpus, tmp_path / f"out.{name}", "--ignore-opt-outs")
    shown = re.findall(r"Exporting: . of 4 \((\d+)%\)", capsys.readouterr().err)
    assert list(dict.fromkeys(shown))[-4:] == ["25", "50", "75", "100"]

"""Trains the model that finds a page's main text, and writes its weights into the package.

python benchmarks/train_extractor.py DATA_FOLDER

``real_pages.py`` says what the folder holds. It needs LightGBM: pip install ".[train]".
"""

import argparse
import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from html import escape
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import lightgbm
import numpy as np
from invented_pages import LABEL, PageMaker
from real_pages import RealPage, real_pages, words_of

from seedcrawl.extract.html import markup_of
from seedcrawl.extract.main_text.blocks import Block, Box, blocks_of
from seedcrawl.extract.main_text.boosted_trees import LEAVES, Forest
from seedcrawl.extract.main_text.features import Context, Features
from seedcrawl.extract.main_text.groups import Groups
from seedcrawl.extract.main_text.scoring import WEIGHTS, Model, still_open
from seedcrawl.extract.main_text.selection import context_of

_INVENTED_PAGES = 4000
# Beside a real page, which counts 1.
_WEIGHT_OF_INVENTED = 0.2
_WEIGHT_OF_STRIPPED = 0.25
_TYPICAL_WEIGHT = 0.0065
# The number of trees, and the rate of learning.
_FIRST = 100, 0.14
_SECOND = 360, 0.04
_HIGHEST = 2**15 - 1
_MOST_MATCHES = 30
_PARAMETERS = {
    "objective": "cross_entropy",
    "num_leaves": LEAVES,
    "feature_fraction": 0.15,
    "min_data_in_leaf": 100,
    "lambda_l2": 10,
    "max_bin": 31,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


class Example(NamedTuple):
    """``labels`` has the share of each block that is main text."""

    site: str
    features: Features
    labels: np.ndarray
    weights: np.ndarray


def example(
    site: str, blocks: Sequence[Block], context: Context, labels: np.ndarray, weight: float
) -> Example:
    """A block weighs about what it can do to its page's F1."""
    words = np.array([len(words_of(block.text)) + 1 for block in blocks])
    weights = weight * words / (words @ labels + 50)
    return Example(site, Features(blocks, Groups(blocks), context), labels, weights)


def labels_of(blocks: Sequence[Block], truth: str) -> np.ndarray:
    """Each word of the true text is matched once, in the longest common runs first."""
    words = [words_of(block.text) for block in blocks]
    page, true = [word for some in words for word in some], words_of(truth)
    in_truth, found = np.zeros(len(page), dtype=bool), np.zeros(len(true), dtype=bool)
    for length, start, there in sorted(_common_runs(page, true), key=lambda run: -run[0]):
        free = ~(in_truth[start : start + length] | found[there : there + length])
        if free.sum() >= 3:
            in_truth[start : start + length] |= free
            found[there : there + length] |= free
    counts = np.array(list(map(len, words)))
    owners = np.repeat(np.arange(len(blocks)), counts)
    labels = np.bincount(owners, in_truth, len(blocks)) / np.maximum(counts, 1)
    if not len(matched := np.flatnonzero(labels > 0.5)):
        return labels
    # Blocks too short for a run get the words that are left, if they lie near a match.
    left = Counter(word for word, is_found in zip(true, found, strict=True) if not is_found)
    distances = abs(np.arange(len(blocks))[:, None] - matched).min(axis=1)
    for index in np.argsort(distances, kind="stable"):
        own = Counter(words[index])
        if 0 < distances[index] <= 6 and 0 < counts[index] <= 4 and not own - left:
            labels[index], left = 1, left - own
    for index in np.flatnonzero(counts == 0):
        labels[index] = min(labels[max(index - 1, 0)], labels[min(index + 1, len(blocks) - 1)])
    return labels


def _common_runs(page: list[str], true: list[str]) -> Iterator[tuple[int, int, int]]:
    places = defaultdict(list)
    for there in range(len(true) - 2):
        places[tuple(true[there : there + 3])].append(there)
    for start in range(len(page) - 2):
        for there in places.get(tuple(page[start : start + 3]), [])[:_MOST_MATCHES]:
            if start and there and page[start - 1] == true[there - 1]:
                continue
            length, most = 3, min(len(page) - start, len(true) - there)
            while length < most and page[start + length] == true[there + length]:
                length += 1
            yield length, start, there


def _parsed(html: str) -> tuple[list[Block], Context]:
    markup = markup_of(html)
    return blocks_of(markup.tree), context_of(markup)


def real_examples(page: RealPage) -> Iterator[Example]:
    """The page, and at times a copy with less around its text and less of that text."""
    blocks, context = _parsed(page.html)
    if not blocks or not (labels := labels_of(blocks, page.text)).any():
        return
    yield example(page.site, blocks, context, labels, 1)
    pick = random.Random(page.name)
    if pick.random() < 0.5:
        return
    clutter, text = pick.choice((0, 0.1, 0.3)), pick.choice((0.1, 0.3, 1))
    end = np.searchsorted(labels.cumsum(), text * labels.sum())
    draws: dict[Box | None, float] = defaultdict(pick.random)
    kept = [
        index
        for index, block in enumerate(blocks)
        if (index <= end if labels[index] > 0.5 else draws[block.box.parent] < clutter)
    ]
    if labels[kept].any():
        stripped = [blocks[index] for index in kept]
        yield example(
            page.site, stripped, Context(context.title), labels[kept], _WEIGHT_OF_STRIPPED
        )


def invented_examples(pages: Sequence[RealPage]) -> Iterator[Example]:
    sentences = [
        escape(sentence)
        for page in pages
        for sentence in re.findall(r"[A-Z][^.!?\n]{30,200}[.!?]", page.text)
    ]
    maker = PageMaker(sentences, seed=0)
    for number in range(_INVENTED_PAGES):
        blocks, context = _parsed(maker.page())
        labels = np.array([_marked(block.box) for block in blocks], dtype=float)
        yield example(str(number), blocks, context, labels, _WEIGHT_OF_INVENTED)


def _marked(box: Box) -> bool:
    while LABEL not in box.node.attrs and box.parent:
        box = box.parent
    return box.node.attrs.get(LABEL) == "1"


def train(examples: Sequence[Example]) -> Model:
    """The first forest is the mean of two, each fitted on half of the sites.

    So the second can learn from scores that were given to unseen pages.
    """
    halves = [[e for e in examples if crc32(e.site[::-1].encode()) % 2 == n] for n in (0, 1)]
    firsts = [
        _fit([(e.features.rows, e.labels, e.weights) for e in half], *_FIRST) for half in halves
    ]
    cases = []
    for half, other in zip(halves, [_forest(firsts[1:]), _forest(firsts[:1])], strict=True):
        for _, features, labels, weights in half:
            is_open = still_open(scores := other.chances(features.rows))
            rows = features.with_scores(scores)[:, is_open]
            cases.append((rows, labels[is_open], weights[is_open]))
    return Model(_forest(firsts), _forest([_fit(cases, *_SECOND)]))


def _fit(cases: Sequence[tuple[np.ndarray, ...]], trees: int, rate: float) -> lightgbm.Booster:
    """Each case is a page's features, labels and weights. Light blocks are only sampled."""
    rows, labels, weights = (np.concatenate(part, axis=-1) for part in zip(*cases, strict=True))
    weights /= _TYPICAL_WEIGHT
    chances = np.minimum(1, weights)
    drawn = np.random.default_rng(0).random(len(chances)) < chances
    data = lightgbm.Dataset(
        rows.T[drawn].astype(np.float32), labels[drawn], weight=(weights / chances)[drawn]
    )
    return lightgbm.train(_PARAMETERS | {"learning_rate": rate}, data, trees)


def _forest(boosters: Sequence[lightgbm.Booster]) -> Forest:
    """The mean of the boosters."""
    trees = [tree["tree_structure"] for b in boosters for tree in b.dump_model()["tree_info"]]
    # Nothing passes the first test, which fills up the trees with fewer leaves.
    known = {(0, _HIGHEST): 0}
    tests = np.zeros((LEAVES - 1, len(trees)), dtype=np.int32)
    sources = np.zeros((LEAVES - 1, len(trees)), dtype=np.int8)
    values = np.zeros((len(trees), LEAVES), dtype=np.float32)
    for number, root in enumerate(trees):
        pending = [(root, 0)]
        while pending:
            node, leaf = pending.pop()
            if (split := node.get("split_index")) is None:
                values[number, leaf] = node["leaf_value"] / len(boosters)
                continue
            test = node["split_feature"], min(math.floor(node["threshold"]), _HIGHEST)
            tests[split, number], sources[split, number] = known.setdefault(test, len(known)), leaf
            pending += [(node["left_child"], leaf), (node["right_child"], split + 1)]
    rows, thresholds = zip(*known, strict=True)
    return Forest(
        rows=np.array(rows, dtype=np.int16),
        thresholds=np.array(thresholds, dtype=np.int16),
        tests=tests,
        sources=sources,
        values=values,
    )


def save(model: Model, path: Path) -> None:
    arrays = {
        f"{name}.{part}": array
        for name, forest in model._asdict().items()
        for part, array in asdict(forest).items()
    }
    np.savez_compressed(path, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument("--without-fold", type=int, help="leave out a quarter of the sites")
    options = parser.parse_args()
    pages = [page for page in real_pages(options.data) if page.fold != options.without_fold]
    examples = [each for page in pages for each in real_examples(page)]
    save(train([*examples, *invented_examples(pages)]), options.output)
    print(f"Trained on {len(pages):,} real pages. The weights are in {options.output}.")


if __name__ == "__main__":
    main()

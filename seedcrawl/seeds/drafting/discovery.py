"""Finds named clusters for a topic without sub-topics: in pages, in posts, or in an outline."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from seedcrawl.analysis.topics.classifier import Classifier
from seedcrawl.analysis.topics.clusters import Cluster
from seedcrawl.analysis.topics.judgement import Floats
from seedcrawl.analysis.topics.language import topic_language
from seedcrawl.analysis.topics.sorting import (
    Centres,
    packed_centre,
    position_of,
    sentence_vectors,
    unpacked_centre,
)
from seedcrawl.seeds.drafting.clustering import SMALLEST_CLUSTER, find_clusters
from seedcrawl.seeds.drafting.key_phrases import PhraseChooser
from seedcrawl.seeds.drafting.naming import FILE_KEYS, Namer, Text
from seedcrawl.seeds.drafting.references import spaced_out
from seedcrawl.seeds.drafting.subtopics import Material, is_telling

FEWEST_TEXTS = 20
_MOST_CLUSTERS = 16
_FEWEST_SECTIONS = 3
_PASSAGES_IN_A_CENTRE = 12
_SAME_CLUSTER = 0.25  # The Jaccard index of their texts.

_Group = NDArray[np.intp]


def clusters_of(
    classifier: Classifier, texts: Sequence[Text], rows: Floats, known: Sequence[Cluster] = ()
) -> tuple[Cluster, ...]:
    """Clusters texts by their positions. It returns nothing unless two clusters have a name.

    The ``known`` clusters all stay, with their names and phrases.
    """
    if len(texts) < FEWEST_TEXTS:
        return tuple(known)
    labels = find_clusters(rows)
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    groups = sorted((g for g in groups if len(g) >= SMALLEST_CLUSTER), key=len, reverse=True)
    clusters, same = list(known), _same_clusters(known, groups, rows)
    taken = [*classifier.topic.keywords, *(p for old in known for p in (old.name, *old.phrases))]
    language = topic_language(classifier.topic)
    namer = Namer(texts, taken, classifier.vectors, sentence_vectors(rows), language)
    for number, group in enumerate(groups):
        centre = packed_centre(rows[group])
        if number in same:
            clusters[same[number]] = replace(known[same[number]], centre=centre)
        elif len(clusters) < _MOST_CLUSTERS and (naming := namer.name(group.tolist())):
            clusters.append(Cluster(*naming, centre))
    return tuple(clusters) if len(clusters) > 1 else ()


def _same_clusters(
    known: Sequence[Cluster], groups: Sequence[_Group], rows: Floats
) -> dict[int, int]:
    """Returns the index of the known cluster that each group continues, if it continues one."""
    if not (known and groups):
        return {}
    nearest = Centres(np.array([unpacked_centre(old.centre) for old in known])).nearest(rows)
    shared = np.array([np.bincount(nearest[group], minlength=len(known)) for group in groups])
    either = shared.sum(axis=1)[:, None] + np.bincount(nearest, minlength=len(known)) - shared
    pairs = zip(*linear_sum_assignment(shared / either, maximize=True), strict=True)
    return {int(g): int(k) for g, k in pairs if shared[g, k] >= _SAME_CLUSTER * either[g, k]}


def clusters_of_outline(classifier: Classifier, material: Material) -> tuple[Cluster, ...]:
    """Makes a cluster of each section with a telling heading. Returns nothing if they are few."""
    groups = [group for group in material.groups if is_telling(group.name)]
    if len(groups) < _FEWEST_SECTIONS:
        return ()
    subject = classifier.topic.keywords[0]
    chooser = PhraseChooser(subject, replace(material, groups=groups), classifier.vectors)
    clusters, taken = [], set[str]()
    for group, phrases in chooser.subtopics():
        own = tuple(phrase for phrase in phrases.chosen if phrase.casefold() not in taken)
        if own and group.name not in FILE_KEYS:
            taken.update(map(str.casefold, own))
            paragraphs = [p for text in group.texts for p in text.split("\n\n") if p.strip()]
            passages = spaced_out(paragraphs, _PASSAGES_IN_A_CENTRE)
            rows = np.array([position_of(classifier, group.name, text) for text in passages])
            clusters.append(Cluster(group.name, own, packed_centre(rows)))
    return tuple(clusters) if len(clusters) >= _FEWEST_SECTIONS else ()

"""Turns a page's signals into log odds, by weights that are the same for every topic."""

import numpy as np

from seedcrawl.analysis.topics.judgement import Floats

Signals = dict[str, Floats | float]
"""Named measures of some pages. A single number holds for all of them."""


def as_matrix(signals: Signals) -> Floats:
    """Returns a row for each page, and a column for each signal."""
    pages = next((len(each) for each in signals.values() if isinstance(each, np.ndarray)), 1)
    matrix = np.empty((pages, len(signals)), np.float32)
    for column, values in enumerate(signals.values()):
        matrix[:, column] = values
    return matrix


def combine(signals: Floats, weights: Floats) -> Floats:
    """Applies a linear model, plus a few tanh units that bend it.

    ``weights`` has a column for the linear part and one for each unit. It has a row for each
    signal, then one of biases, and then one that says how much each column counts.
    """
    sums = signals @ weights[:-2] + weights[-2]
    sums[:, 1:] = np.tanh(sums[:, 1:])
    return np.asarray(sums @ weights[-1])

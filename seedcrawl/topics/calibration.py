"""The logistic model that turns a page's signals into the chance that it is on topic.

The weights are fitted over many topics at once, by `benchmarks/classification.py --fit`.
"""

from typing import NamedTuple


class PageSignals(NamedTuple):
    constant: float
    best_subtopic: float  # The highest cosine to a sub-topic.
    whole_topic: float  # The cosine to all of them together.
    mentions: float  # How much of the page's opening is close to a phrase.
    log_length: float
    narrowness: float  # 1 for a topic of one phrase, and less the more it has.


ENGLISH = PageSignals(-3.5, 7.58, 8.07, 19.74, -0.54, 1.06)
MULTILINGUAL = PageSignals(-6.82, 5.01, 14.57, 26.13, -0.54, 4.06)

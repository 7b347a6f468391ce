"""The ``cover`` method: sub-topics take turns to pick their most representative candidate."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seedcrawl.seeds.candidates import Candidates
from seedcrawl.seeds.coverage import Coverage, Similarity
from seedcrawl.seeds.graph import UrlGraph
from seedcrawl.seeds.picker import Board, Pick
from seedcrawl.seeds.signals import Nodes
from seedcrawl.topics.classifier import RELEVANCE_THRESHOLD

# Past this many pairs, a random sample of the candidates stands for all that need representing.
_MAX_PAIRS = 20_000_000
_SHORT_LINK_WEIGHT = 0.8
# Vague posts resemble many others, and would win on coverage alone.
_SURENESS_POWER = 4


@dataclass
class _Group:
    """The candidates of one sub-topic or, with no name, those of none."""

    name: str | None
    nodes: Nodes
    fit: NDArray[np.float64]
    coverage: Coverage
    held: int = 0

    def column_of(self, node: int | None) -> int | None:
        columns = np.flatnonzero(self.nodes == node)
        return int(columns[0]) if len(columns) else None


class CoverPicker:
    """Greedy facility location within each sub-topic.

    Its rules, strongest first: one pick to a site; each sub-topic its share; no neighbour of a
    pick. A rule gives way only when no open candidate keeps it.
    """

    def __init__(
        self,
        candidates: Candidates,
        similarity: Similarity,
        graph: UrlGraph,
        board: Board,
        count: int,
    ) -> None:
        self._graph = graph
        self._board = board
        self._groups = _make_groups(candidates, similarity, board.order)
        self._share = math.ceil(count / max(1, len(candidates.subtopics)))
        self._picks_nearby = np.zeros(len(candidates), np.int64)

    def propose(self, count: int) -> list[Pick]:
        loads = self._board.site_loads()
        least_load = loads[self._board.open].min()
        allowed = self._board.open & (loads == least_load)
        apart = allowed & (self._picks_nearby == 0)

        def turn(group: _Group) -> tuple[bool, bool, int, int]:
            owed = group.name is not None and group.held < self._share
            crowded = not (owed or apart[group.nodes].any())
            # The scarcest goes first, before the others take its few sites.
            return crowded, group.name is None, group.held, int(allowed[group.nodes].sum())

        group = min((g for g in self._groups.values() if allowed[g.nodes].any()), key=turn)
        is_apart = bool(apart[group.nodes].any())
        eligible = (apart if is_apart else allowed)[group.nodes]
        weights = group.fit * np.where(self._board.has_site()[group.nodes], 1, _SHORT_LINK_WEIGHT)
        column = int(np.where(eligible, (group.coverage.gains + 1) * weights, -1).argmax())
        why = self._why(group, column, shares_site=least_load > 0, is_apart=is_apart)
        return [Pick(int(group.nodes[column]), why, group.name)]

    def hold(self, node: int | None, subtopic: str | None) -> None:
        if node is not None:
            self._picks_nearby += self._graph.neighbours(node)
        if group := self._groups.get(subtopic):
            group.held += 1
            if (column := group.column_of(node)) is not None:
                group.coverage.add(column)

    def release(self, node: int, subtopic: str | None) -> None:
        self._picks_nearby -= self._graph.neighbours(node)
        if group := self._groups.get(subtopic):
            group.held -= 1
            if (column := group.column_of(node)) is not None:
                group.coverage.remove(column)

    def _why(self, group: _Group, column: int, *, shares_site: bool, is_apart: bool) -> str:
        sampled = " sampled" if len(group.coverage) < len(group.nodes) else ""
        among = f"{len(group.coverage):,}{sampled} candidate{'s' * (len(group.coverage) > 1)}"
        if group.name is not None:
            among += f" for {group.name}"
        elif len(self._groups) > 1:
            among += " outside the sub-topics"
        if group.held:
            improved = group.coverage.improved_by(column)
            why = f"Represents {improved:,} of {among} better than any earlier pick"
        else:
            why = f"The most typical of the {among}"
        if shares_site:
            return f"{why}; no unused site was left."
        if not is_apart:
            return f"{why}; only neighbours of earlier picks were left."
        return f"{why}."


def _make_groups(
    candidates: Candidates, similarity: Similarity, order: Nodes
) -> dict[str | None, _Group]:
    """Each group lists its nodes in random order, which breaks ties and draws the sample."""
    scores = np.array([candidates[node].scores for node in order], np.float64)
    relevance, by_subtopic = scores[:, 0], scores[:, 1:]
    matches = by_subtopic >= RELEVANCE_THRESHOLD
    members = np.column_stack([matches, ~matches.any(axis=1)])
    fits = np.column_stack([_sureness(by_subtopic) ** _SURENESS_POWER, relevance])
    sample_size = max(100, _MAX_PAIRS // int(members.sum()))
    groups = {}
    for name, member, fit in zip([*candidates.subtopics, None], members.T, fits.T, strict=True):
        if len(nodes := order[member]):
            coverage = Coverage(similarity.table(nodes[:sample_size], nodes))
            groups[name] = _Group(name, nodes, fit[member], coverage)
    return groups


def _sureness(by_subtopic: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each candidate and sub-topic, its score times the chance that no rival is right."""
    sureness = by_subtopic.copy()
    for column in range(by_subtopic.shape[1]):
        sureness[:, column] *= 1 - np.delete(by_subtopic, column, axis=1).max(axis=1, initial=0)
    return sureness

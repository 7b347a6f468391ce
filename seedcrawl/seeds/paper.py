"""The ``paper`` method, after Priyatam et al., "Seed Selection for Domain-Specific Search"
(WWW 2014 Companion), and the ``random`` baseline that it is measured against.
"""

from seedcrawl.seeds.graph import UrlGraph
from seedcrawl.seeds.picker import Board, Pick


class PaperPicker:
    """Picks at random, each pick eliminating all within h hops, for the largest h that works.

    Picks that are already held stay, so replacements may lie closer than the first picks did.
    """

    def __init__(self, graph: UrlGraph, board: Board) -> None:
        self._graph = graph
        self._board = board
        self._held: set[int] = set()
        self._hops = len(board.order) - 1

    def propose(self, count: int) -> list[Pick]:
        while True:
            nodes, farthest = self._attempt(count)
            if len(nodes) == count:
                return [Pick(node, self._why()) for node in nodes]
            # Every h from `farthest` up would repeat this attempt.
            self._hops = farthest - 1

    def hold(self, node: int | None, subtopic: str | None) -> None:
        if node is not None:
            self._held.add(node)

    def release(self, node: int, subtopic: str | None) -> None:
        self._held.discard(node)

    def _attempt(self, count: int) -> tuple[list[int], int]:
        """Up to ``count`` picks, and the most hops that any elimination took."""
        eliminated, farthest = self._graph.within(self._held, self._hops)
        order = self._board.order
        nodes: list[int] = []
        for node in order[(self._board.open & ~eliminated)[order]].tolist():
            if eliminated[node]:
                continue
            nodes.append(node)
            if len(nodes) == count:
                break
            near, distance = self._graph.within([node], self._hops)
            eliminated |= near
            farthest = max(farthest, distance)
        return nodes, farthest

    def _why(self) -> str:
        if self._hops == len(self._board.order) - 1:
            return "Picked at random among URLs with no path to an earlier pick in the URL graph."
        if self._hops == 0:
            return "Picked at random, since keeping picks apart in the URL graph left too few."
        hops = "1 hop" if self._hops == 1 else f"{self._hops} hops"
        return f"Picked at random among URLs more than {hops} from every earlier pick."


class RandomPicker:
    """Picks uniformly at random."""

    def __init__(self, board: Board) -> None:
        self._board = board

    def propose(self, count: int) -> list[Pick]:
        order = self._board.order
        why = f"Picked at random among {len(order):,} candidates."
        return [Pick(node, why) for node in order[self._board.open[order]][:count].tolist()]

    def hold(self, node: int | None, subtopic: str | None) -> None:
        """Earlier picks make no difference."""

    def release(self, node: int, subtopic: str | None) -> None:
        """Earlier picks make no difference."""

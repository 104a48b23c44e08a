"""The paper's public graph (its Algorithm 1) and its cuts of other walks (Algorithm 2).

Node boundaries come from the whole graph, so they tell of everyone who went into it.
"""

import numpy as np

from pansynth.cohort.gfa import GraphWalks
from pansynth.cohort.graph import Graph, reverse_walk
from pansynth.cohort.ragged import Ragged


class Subgraph:
    """The nodes that some rows visit, each joined to the neighbours that are fixed in the whole graph."""

    def __init__(self, source: GraphWalks, rows: list[int]) -> None:
        self.source = source
        whole = source.graph
        # Per source node: +1 or -1 for the strand on which the first row to visit it runs.
        self._strand = np.zeros(len(whole.nodes), np.int8)
        for row in rows:
            walk = self.turned(row)
            new = walk[self._strand[walk >> 1] == 0]
            self._strand[new >> 1] = 1 - 2 * (new & 1)
        chains = _chains(source, self._strand != 0)
        self._entering = np.full(2 * len(whole.nodes), -1, np.int32)  # source handle -> the handle it begins
        for node, chain in enumerate(chains):
            self._entering[chain[0]], self._entering[chain[-1] ^ 1] = 2 * node, 2 * node + 1
        steps = Ragged.of(np.array(chain) for chain in chains)
        lengths = np.add.reduceat(whole.node_lengths[steps.values >> 1], steps.offsets[:-1])
        self.walks = Ragged.of(self._merged(self.turned(row)) for row in rows)
        self.graph = Graph.of_walks(Ragged.with_lengths(whole.spell(steps.values), lengths), self.walks)

    def turned(self, row: int) -> np.ndarray:
        """A source walk, on the strand where most of its bases agree with the rows before it."""
        walk = self.source.walks[row]
        signed = self.source.graph.node_lengths[walk >> 1] * (1 - 2 * (walk & 1))
        agreement = (signed * self._strand[walk >> 1]).sum() or signed.sum()
        return reverse_walk(walk) if agreement < 0 else walk

    def _merged(self, walk: np.ndarray) -> np.ndarray:
        merged = self._entering[walk]
        return merged[merged >= 0]

    def exact_walk(self, walk: np.ndarray) -> np.ndarray | None:
        """A source walk in this graph's handles, unless it leaves this graph."""
        merged = self._merged(walk)
        inside = self._strand[walk >> 1].all() and self.graph.joins(merged).all()
        return merged if inside else None

    def cuts(self, walk: np.ndarray) -> np.ndarray:
        """Where a source walk enters or leaves a node of this graph. What lies between stays in one piece."""
        lengths = self.source.graph.node_lengths[walk >> 1]
        ends = np.cumsum(lengths)
        return np.union1d((ends - lengths)[self._entering[walk] >= 0], ends[self._entering[walk ^ 1] >= 0])


def _chains(source: GraphWalks, visited: np.ndarray) -> list[list[int]]:
    successors, walks = source.graph.successors, source.walks
    single = successors.lengths == 1
    # No node is joined across a place where a path stops.
    single[walks.values[walks.offsets[1:] - 1]] = False
    single[walks.values[walks.offsets[:-1]] ^ 1] = False
    handles = np.flatnonzero(single)
    after = successors.values[successors.offsets[handles]]
    fixed = single[after ^ 1] & (after >> 1 != handles >> 1)
    following = dict(zip(handles[fixed].tolist(), after[fixed].tolist(), strict=True))
    chains = []
    done: set[int] = set()
    for node in np.flatnonzero(visited).tolist():
        if node not in done:
            first = 2 * node
            while first ^ 1 in following:
                first = following[first ^ 1] ^ 1
            chain = [first]
            while chain[-1] in following:
                chain.append(following[chain[-1]])
            done.update(handle >> 1 for handle in chain)
            chains.append(chain)
    return chains

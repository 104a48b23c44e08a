"""A graph as the choices that a haplotype makes between its start and its end."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, dijkstra

from pansynth.cohort.graph import reverse_walk
from pansynth.cohort.pangenome import Pangenome
from pansynth.cohort.ragged import Ragged

NO_STEPS = np.empty(0, np.int32)


@dataclass(frozen=True)
class Routes:
    """States are the graph's handles, then `start` and `end`. Only edges between the two are kept."""

    offsets: np.ndarray  # [states + 1] into the edge arrays
    targets: np.ndarray  # [edges]
    counts: np.ndarray  # [edges]: how often the graph's own haplotypes take each
    defaults: np.ndarray  # [states]: the usual edge, or -1; following these always leads to the end
    before: np.ndarray  # [states]: the usual state before, or -1; following these leads to the start

    @property
    def start(self) -> int:
        return len(self.defaults) - 2

    @property
    def end(self) -> int:
        return len(self.defaults) - 1

    @cached_property
    def sources(self) -> np.ndarray:
        return Ragged(self.targets, self.offsets).rows

    def edges_of(self, walk: np.ndarray) -> np.ndarray:
        """The edges from start to end along a walk; -1 where there is none."""
        return _step_indices(self.targets, self.offsets, np.r_[self.start, walk, self.end].astype(np.int32))

    def complete(self, walk: np.ndarray) -> np.ndarray | None:
        parts = self.led(walk)
        return np.concatenate(parts, dtype=np.int32) if parts else None

    def led(self, walk: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """The walk or its reverse, between the usual steps that lead it from a start and to an end."""
        if self.edges_of(walk).min() >= 0:
            return NO_STEPS, walk, NO_STEPS
        strands = [
            (w, edges) for w in (walk, reverse_walk(walk)) if ((edges := self.edges_of(w))[1:-1] >= 0).all()
        ]
        strands = [(w, edges) for w, edges in strands if self.defaults[w[0]] >= 0]
        if not strands:
            return None
        walk, edges = max(strands, key=lambda strand: (strand[1] >= 0).sum())
        head, tail = [int(walk[0])], [int(walk[-1])]
        while edges[0] < 0 and self.before[head[-1]] != self.start:
            head.append(self.before[head[-1]])
        while edges[-1] < 0 and (after := self.targets[self.defaults[tail[-1]]]) != self.end:
            tail.append(after)
        return np.array(head[:0:-1], np.int32), walk, np.array(tail[1:], np.int32)

    def check(self, pangenome: Pangenome) -> None:
        """Compiled code trusts these arrays, and the file may be a stranger's."""
        states = 2 * len(pangenome.graph.nodes) + 2
        used = np.flatnonzero(np.diff(self.offsets))
        sizes = len(self.offsets) - 1 == len(self.defaults) == states and self.offsets[-1] == len(
            self.targets
        )
        if not (
            sizes and self.targets.min() >= 0 and np.array_equal(self.sources[self.defaults[used]], used)
        ):
            raise ValueError("the routes do not fit the graph")
        usual = csr_array((np.ones(len(used)), (self.targets[self.defaults[used]], used)), (states, states))
        if not _reached(usual, self.end)[np.r_[self.start, self.targets]].all():
            raise ValueError("a route does not end")


def fit_routes(pangenome: Pangenome, walks: Ragged) -> Routes:
    successors = pangenome.graph.successors
    start, end = len(successors), len(successors) + 1
    states = end + 1
    sources = np.r_[successors.rows, pangenome.ends, np.full(len(pangenome.starts), start)]
    targets = np.r_[successors.values, np.full(len(pangenome.ends), end), pangenome.starts]
    links = csr_array((np.ones(len(sources)), (sources, targets)), (states, states))
    live = _reached(links, start)[sources] & _reached(links.T, end)[targets]
    edges = Ragged.grouped(sources[live], targets[live].astype(np.int32), states)
    sources, targets = edges.rows, edges.values

    counts = np.zeros(len(targets), np.int64)
    for walk in walks:
        np.add.at(counts, _step_indices(targets, edges.offsets, np.r_[start, walk, end].astype(np.int32)), 1)
    # Among edges that nobody takes the first wins, which in a graph of alleles is the reference.
    weights = counts + 0.01 * (1 + (np.arange(len(targets)) == edges.offsets[sources]))
    following = _usual_tree(sources, targets, weights, end, states)
    defaults = np.full(states, -1, np.int64)
    usual = np.flatnonzero(following[sources] == targets)
    defaults[sources[usual]] = usual
    return Routes(
        edges.offsets, targets, counts, defaults, _usual_tree(targets, sources, weights, start, states)
    )


def _reached(links: csr_array, origin: int) -> np.ndarray:
    reached = np.zeros(links.shape[0], bool)
    reached[breadth_first_order(links, origin, return_predecessors=False)] = True
    return reached


def _usual_tree(
    sources: np.ndarray, targets: np.ndarray, weights: np.ndarray, root: int, states: int
) -> np.ndarray:
    """Each state's next on the way to `root`: by its heaviest edge, unless that would loop for ever."""
    heaviest = np.zeros(states)
    np.maximum.at(heaviest, sources, weights)
    costs = np.log(heaviest[sources] / weights) + 1e-9
    ends = (targets.astype(np.int32), sources.astype(np.int32))
    _, following = dijkstra(
        csr_array((costs, ends), (states, states)), indices=root, return_predecessors=True
    )
    return np.maximum(following, -1)


@njit(cache=True, nogil=True)
def _step_indices(successors: np.ndarray, offsets: np.ndarray, walk: np.ndarray) -> np.ndarray:
    """Where each step of a walk stands in an adjacency list, or -1."""
    out = np.empty(max(len(walk) - 1, 0), np.int64)
    for step in range(len(out)):
        out[step] = -1
        for edge in range(offsets[walk[step]], offsets[walk[step] + 1]):
            if successors[edge] == walk[step + 1]:
                out[step] = edge
    return out

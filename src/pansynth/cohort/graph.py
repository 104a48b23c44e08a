"""A bidirected sequence graph.

A handle is 2 × node, plus 1 on the reverse strand. A walk is an int32 array of handles.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from pansynth.cohort.dna import COMPLEMENT
from pansynth.cohort.ragged import Ragged, distinct


@dataclass(frozen=True)
class Graph:
    nodes: Ragged  # the forward bases of each node; only a graph of alleles has empty nodes
    edges: np.ndarray  # int32 [edges, 2] of handles, as `unique_edges` gives them

    @staticmethod
    def of_walks(nodes: Ragged, walks: Ragged) -> "Graph":
        """The graph with just the edges that these walks take."""
        return Graph(nodes, edges_taken(walks))

    @cached_property
    def node_lengths(self) -> np.ndarray:
        return self.nodes.lengths

    @cached_property
    def _step_keys(self) -> np.ndarray:
        """Each edge in both its forms, in rising order."""
        return distinct(_keys(*np.concatenate([self.edges, self.edges[:, ::-1] ^ 1]).T))

    @cached_property
    def successors(self) -> Ragged:
        """For each handle, the handles that may follow it, in rising order."""
        pairs = _pairs(self._step_keys)
        return Ragged.grouped(pairs[:, 0], pairs[:, 1], 2 * len(self.nodes))

    def joins(self, walk: np.ndarray) -> np.ndarray:
        """For each step, whether an edge allows it."""
        keys = _keys(walk[:-1], walk[1:])
        return np.append(self._step_keys, -1)[np.searchsorted(self._step_keys, keys)] == keys

    def length(self, walk: np.ndarray) -> int:
        return int(self.node_lengths[walk >> 1].sum())

    def spell(self, walk: np.ndarray) -> np.ndarray:
        out = np.empty(self.length(walk), np.uint8)
        _spell(self.nodes.values, self.nodes.offsets, walk, COMPLEMENT, out)
        return out


def reverse_walk(walk: np.ndarray) -> np.ndarray:
    return walk[::-1] ^ 1


def unique_edges(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Sorted [edges, 2]; an edge and its reverse form are one edge."""
    return _pairs(distinct(np.minimum(_keys(sources, targets), _keys(targets ^ 1, sources ^ 1))))


def edges_taken(walks: Ragged) -> np.ndarray:
    keys = np.empty(0, np.int64)
    batch: list[np.ndarray] = []
    for row, walk in enumerate(walks, 1):
        batch.append(_keys(walk[:-1], walk[1:]))
        if row % 16 == 0 or row == len(walks):  # memory follows the edges, not the steps
            keys, batch = distinct(np.concatenate([keys, *batch])), []
    return unique_edges(*_pairs(keys).T)


def _keys(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return sources.astype(np.int64) << 32 | targets


def _pairs(keys: np.ndarray) -> np.ndarray:
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1).astype(np.int32)


@njit(cache=True, nogil=True)
def _spell(
    bases: np.ndarray, offsets: np.ndarray, walk: np.ndarray, complement: np.ndarray, out: np.ndarray
) -> None:
    at = 0
    for handle in walk:
        start, end = offsets[handle >> 1], offsets[(handle >> 1) + 1]
        if handle & 1:
            for i in range(end - start):
                out[at + i] = complement[bases[end - 1 - i]]
        else:
            for i in range(end - start):
                out[at + i] = bases[start + i]
        at += end - start

"""A graph straight from alleles, in which every call is one choice.

A call that an earlier allele covers (a SNP inside a deletion) is a choice too, between two empty nodes. So a walk
keeps all calls, and still spells what `bcftools consensus` would.
"""

from collections.abc import Iterable
from functools import cache

import numpy as np
from numba import njit

from pansynth.cohort.graph import Graph, unique_edges
from pansynth.cohort.pangenome import Alleles, Pangenome, Placement
from pansynth.cohort.ragged import Ragged, ranges
from pansynth.cohort.variants import Calls, Cursor, Locus, Variant


def allele_graph(locus: Locus, alleles: Iterable[Variant]) -> Pangenome:
    """Each stem node leads to a node without the next variant and, unless that is impossible, one with it."""
    variants = sorted(set(alleles), key=Variant.rank)
    reference = locus.bases
    stops = [variant.position for variant in variants] + [len(reference)]
    nodes, calls, edges = [reference[: stops[0]]], [-1], []
    stems = {Cursor(stops[0]): 0}

    def add(bases: bytes, variant: int = -1) -> int:
        nodes.append(bases)
        calls.append(variant)
        return len(nodes) - 1

    for index, variant in enumerate(variants):
        stop = stops[index + 1]
        options = []  # stem, call, bases, cursor after them
        for cursor, stem in stems.items():
            options.append((stem, -1, b"", cursor))
            if (allele := cursor.written(variant)) is not None:
                options.append((stem, index, allele, Cursor.after(variant)))
            elif not (variant.is_snp and cursor.last and cursor.last.is_snp):  # one base cannot be two
                options.append((stem, index, b"", cursor))
        rejoin = max(cursor.position for *_, cursor in options if cursor.position <= stop)
        made = [add(bases + reference[cursor.position : rejoin], call) for _, call, bases, cursor in options]
        stems = {}
        for node, (stem, _, _, cursor) in zip(made, options, strict=True):
            after = Cursor(stop) if cursor.position <= stop else cursor
            if after not in stems:
                stems[after] = add(reference[rejoin:stop] if cursor.position <= stop else b"")
            edges += [(stem, node), (node, stems[after])]
    handles = 2 * np.array(edges, np.int32).reshape(-1, 2)
    graph = Graph(
        Ragged.of((np.frombuffer(node, np.uint8) for node in nodes), np.uint8), unique_edges(*handles.T)
    )
    ends = np.array([2 * len(nodes) - 2], np.int32)
    return Pangenome(graph, np.zeros(1, np.int32), ends, Alleles(locus, variants, np.array(calls, np.int32)))


class AllelePlacer:
    """Places calls on an allele graph by leaving out those that it lacks."""

    def __init__(self, graph: Graph, alleles: Alleles) -> None:
        self._graph, self._alleles = graph, alleles
        self._index = {variant: index for index, variant in enumerate(alleles.variants)}
        self._cuts = np.unique([at for v in alleles.variants for at in (v.position, v.position + len(v.ref))])
        self._tables = cache(self._tables_of)

    def _tables_of(self, calls: Calls) -> tuple[np.ndarray, np.ndarray]:
        """For each of these variants: its index in the graph or -1, and the bases it changes."""
        index = np.array([self._index.get(variant, -1) for variant in calls.variants], np.int64)
        return index, np.array([max(len(v.ref), len(v.alt)) - v.anchored for v in calls.variants], np.int64)

    def place(self, calls: Calls, row: int) -> Placement:
        index, sizes = (table[calls.carried[row]] for table in self._tables(calls))
        wanted = np.zeros(len(self._index), np.bool_)
        wanted[index[index >= 0]] = True
        successors = self._graph.successors
        walk = _walk(successors.values, successors.offsets, wanted)
        return Placement(
            walk, lambda: (calls.bases(row), self._lifted_cuts(calls, row)), int(sizes[index < 0].sum())
        )

    def _lifted_cuts(self, calls: Calls, row: int) -> np.ndarray:
        positions, lengths = calls.pieces(row).T
        shifts = (np.cumsum(lengths) - lengths - positions)[::2]  # of each stretch of reference
        first = np.searchsorted(self._cuts, positions[::2])
        counts = np.searchsorted(self._cuts, (positions + lengths)[::2], "right") - first
        return (self._cuts[ranges(first, counts)] + np.repeat(shifts, counts)).astype(np.int64)


@njit(cache=True, nogil=True)
def _walk(successors: np.ndarray, offsets: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    walk = np.zeros(2 * len(wanted) + 1, np.int32)
    for variant in range(len(wanted)):
        stem = walk[2 * variant]
        option = successors[offsets[stem + 1] - 1 if wanted[variant] else offsets[stem]]
        walk[2 * variant + 1] = option
        walk[2 * variant + 2] = successors[offsets[option]]
    return walk

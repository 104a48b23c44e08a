"""Building a graph from sequences: thread each in turn and add what is new.

While it grows, the graph is a text to which new bases are appended, and links between places in it.
A path is a list of stretches of that text, so later sequences never disturb it. Nodes are cut last.
"""

from collections.abc import Iterable

import numpy as np

from pansynth.cohort.graph import Graph, unique_edges
from pansynth.cohort.ragged import Ragged, distinct, ranges
from pansynth.cohort.threading.chain import align, loop_toll
from pansynth.cohort.threading.pieces import Piece
from pansynth.cohort.threading.repeats import later_copies
from pansynth.cohort.threading.seeds import SeedIndex, sketch
from pansynth.cohort.threading.target import Target, plain
from pansynth.cohort.threading.variants import colinear_blocks, substitutions
from pansynth.cohort.threading.wavefront import AT, HANDLE, LENGTH, OFFSET

_NEW = -1  # in place of a place: the graph lacks this base


def build_graph(sequences: Iterable[np.ndarray]) -> tuple[Graph, Ragged]:
    """A graph, and for each sequence a walk that spells it, on the strand of the first related sequence."""
    builder = _Builder()
    paths = [builder.add(plain(bases)) for bases in sequences]
    return _cut_into_nodes(builder.text(), paths)


class _Builder:
    def __init__(self) -> None:
        self._text = bytearray()
        self._breaks = [0]  # places that do not follow on from the place before
        self._links = np.empty(0, np.int64)  # end of one stretch << 32 | start of the next
        self._seeds = SeedIndex()
        self._origins: dict[int, None] = {}
        self._sites: dict[int, int] = {}  # substituted base -> the first base seen at its site
        self._alleles: dict[tuple[int, int] | tuple[int, int, bytes], int] = {}

    def text(self) -> np.ndarray:
        return np.frombuffer(self._text, np.uint8).copy()

    def add(self, bases: np.ndarray) -> np.ndarray:
        """The path of a sequence: int64 [stretches, 2] of start and end."""
        if not len(bases):
            return np.empty((0, 2), np.int64)
        target = self._target()
        query, _ = target.orient(bases)
        chain = align(target, query, new_edges=True)
        query, pieces = (query, chain.pieces) if chain else (bases, [])
        places = self._place(target, query, pieces)
        is_new = places == _NEW
        if is_new.sum() > loop_toll(0) and (copies := later_copies(query, is_new)):
            self._add_first_copies(query, places, copies)
            target = self._target()
            chain = align(target, query, new_edges=True)
            places = self._place(target, query, chain.pieces if chain else [])
        return self._extend(query, places)

    def _add_first_copies(self, query: np.ndarray, places: np.ndarray, copies: list[Piece]) -> None:
        """Add the sequence without its later copies, and close the loops, which they can then go round."""
        kept = np.ones(len(query), bool)
        for copy in copies:
            kept[copy.start : copy.end] = places[copy.start : copy.end] != _NEW
        shortened = places[kept]
        self._extend(query[kept], shortened)
        places[kept] = shortened
        for copy in copies:
            last, first = places[copy.start - 1], places[copy.start_offset]
            if _NEW not in (last, first):
                self._link(np.array([last + 1]), np.array([first]))

    def _link(self, ends: np.ndarray, starts: np.ndarray) -> None:
        self._links = distinct(np.concatenate([self._links, ends << 32 | starts]))

    def _target(self) -> Target:
        ends, starts = self._links >> 32, self._links & 0xFFFFFFFF
        bounds = distinct(np.concatenate([self._breaks, ends, starts]))
        follows = np.ones(len(bounds), bool)
        follows[bounds.searchsorted(self._breaks)] = False
        onward = np.flatnonzero(follows)
        sources = np.concatenate([onward, bounds.searchsorted(ends)]) - 1
        targets = np.concatenate([onward, bounds.searchsorted(starts)])
        graph = Graph(Ragged(self.text(), bounds), unique_edges(2 * sources, 2 * targets))
        return Target.of(graph, self._seeds, list(self._origins))

    def _place(self, target: Target, query: np.ndarray, pieces: list[Piece]) -> np.ndarray:
        """The place of each base that aligns. Substituted bases are added to the text on the way."""
        places = np.full(len(query), _NEW, np.int64)
        for piece in pieces:
            starts = target.starts[piece.runs[:, HANDLE]] + piece.runs[:, OFFSET]
            entries = piece.entries()
            ends = (starts + piece.runs[:, LENGTH])[np.append(entries[1:], len(starts)) - 1]
            lengths = ends - starts[entries]
            path = ranges(starts[entries], lengths)
            to_path = np.repeat(np.cumsum(lengths) - ends, np.diff(entries, append=len(starts)))
            runs = np.stack([piece.runs[:, AT], starts + to_path, piece.runs[:, LENGTH]], axis=1)
            spelled = target.text[path]
            blocks = colinear_blocks(query, spelled, runs)
            for at, path_at, length in blocks.tolist():
                places[at : at + length] = path[path_at : path_at + length]
            for at, _ in substitutions(query, spelled, blocks).tolist():
                places[at] = self._substitute(int(places[at]), int(query[at]))
        return places

    def _substitute(self, place: int, base: int) -> int:
        site = self._sites.get(place, place)
        if self._text[site] == base:
            return site
        if (site, base) not in self._alleles:
            self._alleles[site, base] = self._append(bytes([base]))
            self._sites[self._alleles[site, base]] = site
        return self._alleles[site, base]

    def _append(self, bases: bytes) -> int:
        self._text += bases
        self._breaks.append(len(self._text))
        return len(self._text) - len(bases)

    def _extend(self, query: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Fill in the places of the remaining bases, and take in the path's links and seeds."""
        changes = np.flatnonzero(np.diff(places == _NEW, prepend=False, append=False))
        for start, end in changes.reshape(-1, 2).tolist():
            before = int(places[start - 1]) if start else _NEW
            after = int(places[end]) if end < len(places) else _NEW
            allele = before, after, query[start:end].tobytes()
            if allele not in self._alleles:  # a loop can bring the same new allele round twice
                self._alleles[allele] = self._append(allele[2])
            places[start:end] = self._alleles[allele] + np.arange(end - start)

        is_break = np.zeros(len(self._text) + 1, bool)
        is_break[self._breaks] = True
        leaps = np.flatnonzero((places[1:] != places[:-1] + 1) | is_break[places[1:]])
        starts, ends = places[np.append(0, leaps + 1)], places[np.append(leaps, -1)] + 1
        self._link(ends[:-1], starts[1:])
        offsets, keys = sketch(query)
        self._seeds = self._seeds.plus(keys, places[offsets])
        self._origins[int(places[0])] = None
        return np.stack([starts, ends], axis=1)


def _cut_into_nodes(text: np.ndarray, paths: list[np.ndarray]) -> tuple[Graph, Ragged]:
    is_bound = np.zeros(len(text) + 1, bool)
    for path in paths:
        is_bound[path] = True
    bounds = np.flatnonzero(is_bound)
    handles = np.full(len(bounds), -1, np.int32)
    visited, walks, count = [np.empty(0, np.int64)], [], 0
    for path in paths:
        first, last = bounds.searchsorted(path).T
        nodes = ranges(first, last - first)
        unseen, visits = np.unique(nodes[handles[nodes] < 0], return_index=True)
        visited.append(unseen[visits.argsort()])
        handles[visited[-1]] = 2 * np.arange(count, count + len(unseen))
        count += len(unseen)
        walks.append(handles[nodes])
    joined = Ragged.of(walks)
    return Graph.of_walks(Ragged(text, bounds).take(np.concatenate(visited)), joined), joined

"""The walk of a graph that is nearest to a sequence."""

from dataclasses import dataclass

import numpy as np

from pansynth.cohort.graph import Graph
from pansynth.cohort.ragged import Ragged, distinct
from pansynth.cohort.threading.chain import Chain, align
from pansynth.cohort.threading.distance import edit_distance
from pansynth.cohort.threading.pieces import Piece
from pansynth.cohort.threading.target import Target, plain
from pansynth.cohort.threading.wavefront import AT, HANDLE, LENGTH


@dataclass(frozen=True)
class Threading:
    """Offsets are in the turned, untrimmed sequence."""

    walk: np.ndarray  # int32 handles, on the strand of the public walks
    reverse: bool  # the sequence was turned
    start: int  # the range that is kept
    end: int
    changed: int  # edits of an alignment of the kept range to all that the walk spells
    cuts: np.ndarray  # rising int64 offsets at which a node starts or ends, from `start` to `end`


class Threader:
    """Keeps nothing from one sequence to the next, so threads may share it."""

    def __init__(self, graph: Graph, walks: Ragged) -> None:
        self._target = Target.of_walks(graph, walks)

    def is_reverse(self, bases: np.ndarray) -> bool:
        return self._target.seeds.is_reverse(plain(bases))

    def thread(self, bases: np.ndarray) -> Threading | None:
        query, reverse = self._target.orient(bases)
        chain = align(self._target, query)
        return self._follow(chain, query, reverse) if chain else None

    def _follow(self, chain: Chain, query: np.ndarray, reverse: bool) -> Threading:
        graph, lengths = self._target.graph, self._target.lengths
        pieces = list(chain.pieces)
        pieces[0] = self._from_whole_node(pieces[0])
        pieces[-1] = self._to_whole_node(pieces[-1])
        first, last = pieces[0], pieces[-1]
        changed = first.start_offset + int(lengths[last.runs[-1, HANDLE]]) - last.end_offset
        handles, cuts = [first.runs[:1, HANDLE]], [np.array([first.start, last.end])]
        for number, piece in enumerate(pieces):
            if number:
                left, route = pieces[number - 1], chain.joins[number - 1].route
                passed = np.concatenate([left.runs[-1:, HANDLE], route.handles])
                skipped = graph.spell(passed.astype(np.int32))[left.end_offset :][: route.distance]
                changed += edit_distance(query[left.end : piece.start], skipped)
                handles.append(route.handles)
                into_gap = np.cumsum(lengths[passed[:-1]]) - left.end_offset
                cuts.append(left.end + into_gap * (piece.start - left.end) // max(route.distance, 1))
            changed += piece.edits
            entered = piece.runs[piece.entries()[1:]]
            handles.append(entered[:, HANDLE])
            cuts.append(entered[:, AT])
        walk = np.concatenate(handles).astype(np.int32)
        return Threading(walk, reverse, first.start, last.end, changed, distinct(np.concatenate(cuts)))

    # A walk has only whole nodes. One that the sequence ends in is dropped or kept, whichever alters less.

    def _from_whole_node(self, piece: Piece) -> Piece:
        entries = piece.entries()
        if len(entries) > 1 and (at := int(piece.runs[entries[1], AT])) - piece.start < piece.start_offset:
            return piece.since(entries[1], at)
        return piece

    def _to_whole_node(self, piece: Piece) -> Piece:
        run = piece.entries()[-1] - 1
        at = int(piece.runs[run, AT] + piece.runs[run, LENGTH])
        missing = self._target.lengths[piece.runs[-1, HANDLE]] - piece.end_offset
        return piece.until(run, at) if run >= 0 and piece.end - at < missing else piece

"""Sequences cut into chunks at anchors, and an index that holds each of the targets' chunks once.

An anchor is a k-mer whose hash is small, so equal stretches of any two sequences are cut alike. A chunk
ends with an anchor, and is identified together with the anchor before it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, repeat
from typing import NamedTuple

import numpy as np

from pansynth.cohort.dna import CODE
from pansynth.cohort.ragged import Ragged, ranges
from pansynth.kernels import kernel
from pansynth.parallel import thread_map

K = 15
SPACING = 32  # mean bases between anchors
NO_ANCHOR = 4**K  # stands for the k-mer of a sequence's last chunk
ENTRY_BITS = 32
ENTRY_MASK = 2**ENTRY_BITS - 1


class Targets(NamedTuple):
    """Named tuples, because numba takes them. An entry is one chunk of one target."""

    offsets: np.ndarray  # [targets + 1]: each target's entries
    chunks: np.ndarray  # int32 [entries]
    ends: np.ndarray  # int32 [entries]: where the chunk ends in its target
    keys: np.ndarray  # int64 [entries], rising within a target: k-mer << ENTRY_BITS | entry
    absent: np.ndarray  # bool [chunks + 1, targets]; the last row is for a chunk that no target has
    bases: np.ndarray  # of the distinct chunks
    base_offsets: np.ndarray  # [chunks + 1]


class Query(NamedTuple):
    bases: np.ndarray
    ends: np.ndarray  # [anchors]
    kmers: np.ndarray
    chunks: np.ndarray  # of the chunk that ends with this anchor


@dataclass(frozen=True)
class Index:
    targets: Targets
    chunk_of: dict[int, int]  # by hash

    @staticmethod
    def of(sequences: Iterable[np.ndarray]) -> "Index":
        """Sequences are read a few at a time, and one that repeats an earlier one is left out."""
        first_entry: dict[int, int] = {}  # by a chunk's hash
        seen: set[int] = set()
        firsts, ends_of, keys, bases_of, lengths_of = [], [], [], [], []
        entries = 0
        for bases, (ends, kmers, hashes) in thread_map(lambda bases: (bases, cut(bases)), sequences):
            if (signature := hash(hashes.tobytes())) in seen:
                continue
            seen.add(signature)
            own = entries + np.arange(len(ends))
            first = np.fromiter(map(first_entry.setdefault, hashes.tolist(), count(entries)), np.int32)
            new = np.flatnonzero(first == own)
            lengths = np.diff(ends, prepend=0)[new]
            bases_of.append(bases[ranges(ends[new] - lengths, lengths)])
            lengths_of.append(lengths)
            firsts.append(first)
            ends_of.append(ends.astype(np.int32))
            keys.append(np.sort(kmers << ENTRY_BITS | own))
            entries += len(ends)
        chunk_at = np.zeros(entries, np.int32)
        chunk_at[list(first_entry.values())] = np.arange(len(first_entry))
        chunks = Ragged.of(chunk_at[first] for first in firsts)
        absent = np.ones((len(first_entry) + 1, len(chunks)), bool)
        for target, held in enumerate(chunks):
            absent[held, target] = False
        store = Ragged.with_lengths(Ragged.of(bases_of, np.uint8).values, Ragged.of(lengths_of).values)
        targets = Targets(
            chunks.offsets,
            chunks.values,
            Ragged.of(ends_of).values,
            Ragged.of(keys, np.int64).values,
            absent,
            store.values,
            store.offsets,
        )
        return Index(targets, dict(zip(first_entry, count())))

    def query(self, bases: np.ndarray) -> Query:
        ends, kmers, hashes = (column[:-1] for column in cut(bases))
        chunks = map(self.chunk_of.get, hashes.tolist(), repeat(len(self.chunk_of)))
        return Query(bases, ends, kmers, np.fromiter(chunks, np.int32))

    def window(self, target: int, start: int, end: int) -> np.ndarray:
        """The whole chunks of a target that cover start to end, as far as it reaches."""
        entries = slice(*self.targets.offsets[target : target + 2])
        first, last = np.searchsorted(self.targets.ends[entries], np.array([start, end], np.int32))
        store = Ragged(self.targets.bases, self.targets.base_offsets)
        return store.take(self.targets.chunks[entries][first : last + 1]).values


def cut(bases: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each chunk's end, closing k-mer and hash."""
    bases = np.require(bases, np.uint8, ["C", "W"])  # one array type, so one compilation
    room = 2 * len(bases) // SPACING + 16
    while True:
        table = np.empty((3, room), np.int64)
        chunks = _cut(bases, CODE, table)
        if chunks <= room:
            return table[0, :chunks], table[1, :chunks], table[2, :chunks]
        room = chunks


@kernel
def _cut(bases: np.ndarray, codes: np.ndarray, table: np.ndarray) -> int:
    chunks = kmer = hashed = 0
    whole_from = K - 1  # the first position at which the k-mer holds no N
    for position in range(len(bases)):
        code = codes[bases[position]]
        if code == 4:
            whole_from = position + K
        kmer = (kmer << 2 | code & 3) & (NO_ANCHOR - 1)
        hashed = hashed * 0x100000001B3 + code + 1
        # The constant added keeps poly-A, which is common, from being an anchor at every base.
        if (kmer * 0x9E3779B1 + 0x7F4A7C15) & 0xFFFFFFFF < 2**32 // SPACING and position >= whole_from:
            if chunks < table.shape[1]:
                table[0, chunks], table[1, chunks], table[2, chunks] = position + 1, kmer, hashed
            chunks += 1
            hashed = (kmer + 1) * 0x2545F4914F6CDD1D
    if chunks < table.shape[1]:
        table[0, chunks], table[1, chunks], table[2, chunks] = len(bases), NO_ANCHOR, hashed
    return chunks + 1

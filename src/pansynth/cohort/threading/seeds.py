"""Sampled k-mers: where a sequence may lie on a graph, and on which strand."""

from dataclasses import dataclass, field

import numpy as np
from numba import njit

from pansynth.cohort.dna import CODE
from pansynth.cohort.ragged import distinct

K = 19
SAMPLING = 8  # one k-mer in this many is kept, chosen by its hash
_MULTIPLIER = np.uint64(0x2545F4914F6CDD1D)  # unsigned, because the product must wrap
_PLACE_BIAS = 1 << 31  # makes a signed place fit the low half of an entry
_WINDOWS, _WINDOW = 48, 128  # the sample that settles the strand of most sequences
_CLEAR_LEAD = 32  # seeds


def sketch(bases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and keys of the sampled k-mers. A k-mer's reverse complement has its key ^ 1."""
    found = np.empty((2, len(bases)), np.int64)
    count = _sketch(bases, CODE, found)
    return found[0, :count], found[1, :count]


@dataclass(frozen=True)
class SeedIndex:
    entries: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # sorted key << 32 | place

    def plus(self, keys: np.ndarray, places: np.ndarray) -> "SeedIndex":
        return SeedIndex(distinct(np.concatenate([self.entries, keys << 32 | places + _PLACE_BIAS])))

    def find(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each key's first entry and its number of entries."""
        first = self.entries.searchsorted(keys << 32)
        return first, self.entries.searchsorted(keys << 32 | 0xFFFFFFFF, "right") - first

    def places(self, first: int, count: int) -> list[int]:
        return [(entry & 0xFFFFFFFF) - _PLACE_BIAS for entry in self.entries[first : first + count].tolist()]

    def is_reverse(self, bases: np.ndarray) -> bool:
        stride = len(bases) // _WINDOWS
        if stride > _WINDOW:
            lead = self._forward_lead(bases[: stride * _WINDOWS].reshape(-1, stride)[:, :_WINDOW].ravel())
            if abs(lead) >= _CLEAR_LEAD:
                return lead < 0
        return self._forward_lead(bases) < 0

    def _forward_lead(self, bases: np.ndarray) -> int:
        """How many more of the sequence's k-mers are known as they stand than turned."""
        keys = np.sort(sketch(bases)[1])  # sorted keys are found several times faster
        return int(np.count_nonzero(self.find(keys)[1]) - np.count_nonzero(self.find(keys ^ 1)[1]))


@njit(cache=True, nogil=True)
def _sketch(bases: np.ndarray, codes: np.ndarray, found: np.ndarray) -> int:
    count = forward = backward = run = 0
    for at in range(len(bases)):
        code = codes[bases[at]]
        run = run + 1 if code < 4 else 0
        forward = (forward << 2 | code & 3) & (1 << 2 * K) - 1
        backward = backward >> 2 | (3 - (code & 3)) << 2 * K - 2
        mixed = np.int64(np.uint64(min(forward, backward) + 1) * _MULTIPLIER)
        # Written every time and kept by the count, since a branch here could not be predicted.
        found[0, count] = at - K + 1
        found[1, count] = (mixed >> 30 & 0x3FFFFFFF) << 1 | (backward < forward)
        count += (run >= K) & bool(mixed >> 60 & SAMPLING - 1 == 0)
    return count

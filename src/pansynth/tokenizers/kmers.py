"""K-mers, behind gsnt, gkmt and pkmt.

The vocabulary is fixed: N, then every word of 1 to k bases. A sequence is cut at each N and at any given places;
each piece becomes k-mers, `stride` apart, and a shorter word for what is left.
"""

import numpy as np
from numba import njit

from pansynth.cohort import dna
from pansynth.cohort.pangenome import NO_CUTS, Placement
from pansynth.tokenizers.base import Extent, Tokenizer
from pansynth.tokenizers.grammar import EOS, SPECIALS

N_TOKEN = SPECIALS


class KmerTokenizer(Tokenizer):
    def _set_words(self, k: int, stride: int) -> None:
        self._k, self._stride, self.extent = k, stride, Extent(bases_per_token=stride)
        sizes = 4 ** np.arange(1, k + 1)
        self._firsts = N_TOKEN + 1 + np.r_[0, 0, np.cumsum(sizes)]  # the first token of each length
        self.vocab_size = int(self._firsts[-1])
        self._lengths = np.r_[np.zeros(SPECIALS, int), 1, np.repeat(np.arange(1, k + 1), sizes)]
        values = np.arange(self.vocab_size) - self._firsts[self._lengths]
        shifts = 2 * (self._lengths[:, None] - 1 - np.arange(k))
        self._words = np.where(shifts >= 0, dna.LETTERS[values[:, None] >> np.maximum(shifts, 0) & 3], 0)
        self._words[N_TOKEN, 0] = dna.N

    def _cut(self, bases: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        return _kmers(bases, dna.CODE, np.r_[cuts, len(bases)], self._k, self._stride, self._firsts)

    def encode(self, placement: Placement) -> np.ndarray | None:
        return self._cut(placement.own()[0], NO_CUTS)

    def _new_bases(self, tokens: np.ndarray) -> np.ndarray:
        """[tokens, k]: which letters of each word the word before it has not given."""
        full = tokens >= self._firsts[self._k]
        overlap = (full & np.r_[False, full[:-1]]) * (self._k - self._stride)
        places = np.arange(self._k)
        return (places >= overlap[:, None]) & (places < self._lengths[tokens][:, None])

    def decode(self, tokens: np.ndarray) -> np.ndarray:
        return self._words[tokens][self._new_bases(tokens)]

    def token_bases(self, tokens: np.ndarray) -> np.ndarray:
        return self._new_bases(np.r_[tokens, EOS]).sum(axis=1)

    def bases_right(self, tokens: np.ndarray, predicted: np.ndarray) -> int:
        return int((self._words[tokens] == self._words[predicted[:-1]])[self._new_bases(tokens)].sum())

    def prompt(self, bases: np.ndarray) -> tuple[np.ndarray, int]:
        return self._cut(bases, NO_CUTS), 0


@njit(cache=True, nogil=True)
def _kmers(
    bases: np.ndarray, code: np.ndarray, cuts: np.ndarray, k: int, stride: int, firsts: np.ndarray
) -> np.ndarray:
    out = np.empty(len(bases), np.int32)
    count = start = 0
    for cut in cuts:
        word = run = fresh = 0  # bases since the piece began, and since its last token
        for at in range(start, min(cut, len(bases))):
            base = code[bases[at]]
            if base < 4:
                word, run, fresh = (word << 2 | base) & (1 << 2 * k) - 1, run + 1, fresh + 1
                if run == k or (run > k and fresh == stride):
                    out[count], count, fresh = firsts[k] + word, count + 1, 0
            if fresh and (base == 4 or at == cut - 1):
                out[count], count, fresh = firsts[fresh] + (word & (1 << 2 * fresh) - 1), count + 1, 0
            if base == 4:
                out[count], count, run = N_TOKEN, count + 1, 0
        start = max(start, cut)
    return out[:count].copy()

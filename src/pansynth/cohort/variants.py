"""Alleles on a reference, the haplotypes that carry them, and the rule for spelling them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from pansynth.cohort import dna
from pansynth.cohort.ragged import Ragged, distinct


@dataclass(frozen=True)
class Locus:
    contig: str
    start: int  # of `bases` on the contig, from 0
    contig_length: int
    bases: bytes


class Variant(NamedTuple):
    position: int  # on the locus, from 0
    ref: bytes
    alt: bytes

    def trimmed(self) -> "Variant":
        """Without the padding that other alleles of its record brought."""
        position, ref, alt = self
        tail = head = 0
        spare = min(len(ref), len(alt)) - 1
        while tail < spare and ref[-1 - tail] == alt[-1 - tail]:
            tail += 1
        while head < spare - tail and ref[head] == alt[head]:
            head += 1
        return Variant(position + head, ref[head : len(ref) - tail], alt[head : len(alt) - tail])

    @property
    def is_snp(self) -> bool:
        return len(self.ref) == len(self.alt) == 1

    @property
    def anchored(self) -> bool:
        """An indel whose first base only says where it is."""
        return len(self.ref) != len(self.alt) and self.ref[0] == self.alt[0]

    def rank(self) -> tuple[int, bool, int, bytes]:
        """An order that does not depend on the file."""
        return self.position, not self.is_snp, len(self.ref), self.alt


class Cursor(NamedTuple):
    """How far a haplotype has been spelled."""

    position: int = 0
    last: Variant | None = None  # the variant that ended there

    def written(self, variant: Variant) -> bytes | None:
        """What a variant adds once the reference is spelled up to it; None if an earlier one covers it."""
        inserted = self.last is None or len(self.last.alt) > len(self.last.ref)
        shared = _shared(variant.position, variant.anchored, self.position, inserted)
        return None if shared < 0 else variant.alt[shared:]

    @staticmethod
    def after(variant: Variant) -> "Cursor":
        return Cursor(variant.position + len(variant.ref), variant)


@register_jitable
def _shared(position: int, anchored: bool, spelled: int, inserted: bool) -> int:
    """How many bases of a variant are spelled already, or -1 if it cannot be spelled.

    As in `bcftools consensus`, an indel may be anchored on the last base of a variant that is no insertion.
    """
    if position >= spelled:
        return 0
    return 1 if position == spelled - 1 and anchored and not inserted else -1


def snp_keys(variants: list[Variant]) -> np.ndarray:
    """4 × position + base for each SNP, and -1 for any other variant."""
    keys = [4 * v.position + int(dna.CODE[v.alt[0]]) if v.is_snp and v.alt != b"N" else -1 for v in variants]
    return np.array(keys, np.int64)


@dataclass(frozen=True, eq=False)
class Calls:
    locus: Locus
    variants: list[Variant]  # by position
    carried: Ragged  # for each haplotype, rising indices into `variants`

    def pieces(self, row: int) -> np.ndarray:
        """[pieces, 2] of start and length: reference and allele in turn, beginning and ending with reference.

        The start of a piece of reference is its position on the locus.
        """
        return _pieces(self._shapes[self.carried[row]], len(self.locus.bases))

    def bases(self, row: int) -> np.ndarray:
        return _joined(self._text, self.pieces(row))

    def length(self, row: int) -> int:
        return int(self.pieces(row)[:, 1].sum())

    @cached_property
    def _text(self) -> np.ndarray:
        return np.frombuffer(b"".join([self.locus.bases, *(v.alt for v in self.variants)]), np.uint8)

    @cached_property
    def _shapes(self) -> np.ndarray:
        """[variants, 5]: position, lengths of REF and ALT, anchored or not, and its ALT's end in the text."""
        rows = [(v.position, len(v.ref), len(v.alt), v.anchored) for v in self.variants]
        shapes = np.array(rows, np.int64).reshape(-1, 4)
        return np.c_[shapes, len(self.locus.bases) + np.cumsum(shapes[:, 2])]

    def snps(self, row: int) -> np.ndarray:
        keys = self._snp_keys[self.carried[row]]
        return distinct(keys[keys >= 0])

    @cached_property
    def _snp_keys(self) -> np.ndarray:
        return snp_keys(self.variants)


@njit(cache=True, nogil=True)
def _pieces(shapes: np.ndarray, end: int) -> np.ndarray:
    pieces = np.empty((2 * len(shapes) + 1, 2), np.int64)
    count, spelled, inserted = 0, 0, True
    for position, ref, alt, anchored, alt_end in shapes:
        shared = _shared(position, anchored, spelled, inserted)
        if shared >= 0:
            pieces[count, 0], pieces[count, 1] = spelled, max(position - spelled, 0)
            pieces[count + 1, 0], pieces[count + 1, 1] = alt_end - alt + shared, alt - shared
            count, spelled, inserted = count + 2, position + ref, alt > ref
    pieces[count, 0], pieces[count, 1] = spelled, max(end - spelled, 0)
    return pieces[: count + 1]


@njit(cache=True, nogil=True)
def _joined(text: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    out, at = np.empty(pieces[:, 1].sum(), np.uint8), 0
    for start, length in pieces:
        for offset in range(length):  # unsigned indices need no check for wrapping, so this is vectorized
            out[np.uint64(at + offset)] = text[np.uint64(start + offset)]
        at += length
    return out

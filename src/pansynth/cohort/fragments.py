"""The fragments of one haplotype as one, for scores that compare whole haplotypes."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from pansynth.cohort.cohort import Haplotype


@dataclass(frozen=True, eq=False)
class Fragments:
    parts: list[Haplotype]

    def bases(self, row: int) -> np.ndarray:
        return np.concatenate([part.bases() for part in self.parts])

    def length(self, row: int) -> int:
        return sum(part.length() for part in self.parts)


def joined(haplotypes: list[Haplotype], locus_length: int) -> list[Haplotype]:
    """Sequences that together are far longer than the locus are no fragments of one haplotype, and stay apart."""
    groups = defaultdict(list)
    for haplotype in haplotypes:
        groups[haplotype.sample, haplotype.phase].append(haplotype)
    whole = []
    for parts in groups.values():
        if len(parts) > 1 and Fragments(parts).length(0) <= 1.5 * locus_length:
            whole.append(replace(parts[0], store=Fragments(parts), row=0))
        else:
            whole += parts
    return whole


def parts_of(haplotype: Haplotype) -> list[Haplotype]:
    return haplotype.store.parts if isinstance(haplotype.store, Fragments) else [haplotype]


def first_whole(haplotypes: list[Haplotype]) -> Haplotype:
    """The first that is nearly as long as the sequence in which a typical base lies."""
    lengths = np.array([haplotype.length() for haplotype in haplotypes])
    typical = np.quantile(lengths, 0.5, weights=lengths, method="inverted_cdf")
    return haplotypes[np.argmax(lengths >= 0.9 * typical)]

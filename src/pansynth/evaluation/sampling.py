"""Real, generated and walked haplotypes as samples whose SNPs stand on one reference."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pansynth.cohort.cohort import Haplotype
from pansynth.cohort.fragments import parts_of
from pansynth.cohort.pangenome import Pangenome
from pansynth.cohort.ragged import Ragged, distinct
from pansynth.cohort.threading import SnpCaller
from pansynth.cohort.variants import Calls, snp_keys
from pansynth.evaluation.sample import Sample
from pansynth.parallel import thread_map


class Sampling:
    """With `by_calls`, SNPs are a VCF's own calls. Otherwise all come from alignment to the reference.

    The two are never mixed: a call inside a deletion is in no sequence, and would count against it.
    """

    def __init__(self, reference: np.ndarray, by_calls: bool) -> None:
        self._reference, self.by_calls = reference, by_calls

    @cached_property
    def _caller(self) -> SnpCaller:
        return SnpCaller(self._reference)

    def of_bases(self, people: np.ndarray, bases: Callable[[int], np.ndarray]) -> Sample:
        return self._aligned(people, bases, lambda row: [bases(row)])

    def _aligned(
        self, people: np.ndarray, bases: Callable[[int], np.ndarray], parts: Callable[[int], list[np.ndarray]]
    ) -> Sample:
        def read(row: int) -> tuple[int, np.ndarray]:
            sequences = parts(row)
            return sum(map(len, sequences)), distinct(np.concatenate([*map(self._caller.call, sequences)]))

        rows = list(thread_map(read, range(len(people))))
        lengths = np.array([length for length, _ in rows], np.int64)
        return Sample(people, lengths, bases, Ragged.of((snps for _, snps in rows), np.int64))

    def of_haplotypes(self, haplotypes: list[Haplotype]) -> Sample:
        names = [haplotype.sample for haplotype in haplotypes]
        people = np.unique(names, return_inverse=True)[1]

        def bases(row: int) -> np.ndarray:
            return haplotypes[row].bases()

        if not self.by_calls:
            return self._aligned(
                people, bases, lambda row: [part.bases() for part in parts_of(haplotypes[row])]
            )
        snps = Ragged.of((h.store.snps(h.row) for h in haplotypes if isinstance(h.store, Calls)), np.int64)
        return Sample(
            people, np.array([haplotype.length() for haplotype in haplotypes], np.int64), bases, snps
        )

    def of_walks(self, people: np.ndarray, pangenome: Pangenome, walk: Callable[[int], np.ndarray]) -> Sample:
        graph, alleles = pangenome.graph, pangenome.alleles

        def bases(row: int) -> np.ndarray:
            return graph.spell(walk(row))

        if not (self.by_calls and alleles):
            return self.of_bases(people, bases)
        keys, lengths, snps = snp_keys(alleles.variants), [], []
        for steps in map(walk, range(len(people))):
            carried = keys[alleles.carried(steps)]
            lengths.append(graph.length(steps))
            snps.append(np.sort(carried[carried >= 0]))
        return Sample(people, np.array(lengths, np.int64), bases, Ragged.of(snps, np.int64))

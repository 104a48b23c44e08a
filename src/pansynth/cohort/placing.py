"""The graph of some of a cohort's haplotypes, and the placing of any haplotype on it."""

import logging
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from pansynth.cache import Cache
from pansynth.cohort.allele_graph import AllelePlacer, allele_graph
from pansynth.cohort.cohort import Cohort, Haplotype
from pansynth.cohort.dna import reverse_complement
from pansynth.cohort.gfa import GraphWalks
from pansynth.cohort.pangenome import Pangenome, Placement
from pansynth.cohort.ragged import Ragged
from pansynth.cohort.subgraph import Subgraph
from pansynth.cohort.threading import Threader, build_graph
from pansynth.cohort.variants import Calls
from pansynth.files import read_arrays, write_arrays

log = logging.getLogger(__name__)


class Placer:
    """`pangenome` is None when there is nothing to build it from. `walks` are those of `members`.

    With `cut_from_source`, a GFA's own nodes are kept, as in the paper. Otherwise the graph is a function of
    the members' sequences or alleles alone.
    """

    def __init__(self, cohort: Cohort, members: list[Haplotype], cut_from_source: bool, cache: Cache) -> None:
        self.members, self.locus = members, cohort.locus
        self.pangenome: Pangenome | None = None
        self.walks = Ragged.of([])
        self._alleles: AllelePlacer | None = None
        self._subgraph: Subgraph | None = None
        self._rows = {member: row for row, member in enumerate(members)}
        store = members[0].store if len({member.store for member in members}) == 1 else None
        if cohort.locus and all(isinstance(haplotype.store, Calls) for haplotype in cohort.haplotypes):
            self._from_alleles(cohort)
        elif isinstance(store, GraphWalks) and cut_from_source:
            self._subgraph = Subgraph(store, [member.row for member in members])
            self.walks = self._subgraph.walks
            self.pangenome = Pangenome.of_walks(self._subgraph.graph, self.walks)
        elif members:
            folder = cache.stage("graphs", (cohort.digest, [member.name for member in members]), self._build)
            self.walks = Ragged(**read_arrays(folder / "walks.safetensors"))
            self.pangenome = Pangenome.load(folder)

    def _from_alleles(self, cohort: Cohort) -> None:
        assert cohort.locus is not None
        alleles = set(cohort.sites)
        for calls in {member.store for member in self.members}:
            assert isinstance(calls, Calls)
            rows = np.array([member.row for member in self.members if member.store is calls])
            alleles.update(calls.variants[index] for index in np.unique(calls.carried.take(rows).values))
        if self.members or alleles:
            self.pangenome = allele_graph(cohort.locus, alleles)
            assert self.pangenome.alleles is not None
            self._alleles = AllelePlacer(self.pangenome.graph, self.pangenome.alleles)
            self.walks = Ragged.of(walk for m in self.members if (walk := self.place(m).walk) is not None)

    def _build(self, folder: Path) -> None:
        log.info("Building a graph from %d sequences", len(self.members))
        reference = [np.frombuffer(self.locus.bases, np.uint8)] if self.locus else []  # it sets the strand
        graph, walks = build_graph(chain(reference, (member.bases() for member in self.members)))
        walks = walks.take(np.arange(len(reference), len(walks)))
        Pangenome.of_walks(graph, walks).save(folder)
        write_arrays(folder / "walks.safetensors", vars(walks))

    @cached_property
    def _threader(self) -> Threader:
        assert self.pangenome is not None
        return Threader(self.pangenome.graph, self.walks)

    def place(self, haplotype: Haplotype) -> Placement:
        if self.pangenome is None:
            return Placement.unplaced(haplotype.bases())
        if self._alleles and isinstance(haplotype.store, Calls):
            return self._alleles.place(haplotype.store, haplotype.row)
        if haplotype in self._rows:
            return Placement.of_walk(self.pangenome.graph, self.walks[self._rows[haplotype]])
        if (subgraph := self._subgraph) and haplotype.store is subgraph.source:
            source = subgraph.turned(haplotype.row)
            if (walk := subgraph.exact_walk(source)) is not None:
                return Placement.of_walk(subgraph.graph, walk)
            return self._threaded(subgraph.source.graph.spell(source), subgraph.cuts(source))
        return self._threaded(haplotype.bases(), None)

    def _threaded(self, bases: np.ndarray, cuts: np.ndarray | None) -> Placement:
        """Given `cuts`, the bases are on the graph's strand already."""
        found = self._threader.thread(bases)
        if found is None:
            return Placement.unplaced(bases)
        own = (
            (bases, cuts)
            if cuts is not None
            else (reverse_complement(bases) if found.reverse else bases, found.cuts)
        )
        return Placement(found.walk, lambda: own, found.changed, len(bases) - (found.end - found.start))

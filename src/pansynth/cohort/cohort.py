"""Any input as one Cohort."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from pansynth.cache import Cache
from pansynth.cohort.fasta import Assemblies
from pansynth.cohort.gfa import GraphWalks, read_gfa
from pansynth.cohort.people import Naming, is_person, pansn
from pansynth.cohort.presets import locate
from pansynth.cohort.variants import Calls, Locus, Variant
from pansynth.cohort.vcf import read_locus, read_sites, read_vcf
from pansynth.errors import UserError
from pansynth.files import digest
from pansynth.settings.dataset import DatasetSettings
from pansynth.settings.inputs import format_of, input_digests, listed_files

log = logging.getLogger(__name__)


class Store(Protocol):
    """Sequences kept as walks, as calls or on disk, and spelled one at a time."""

    def bases(self, row: int) -> np.ndarray: ...
    def length(self, row: int) -> int: ...


@dataclass(frozen=True)
class Haplotype:
    """One sequence. A haplotype in fragments is several, with the same sample and phase."""

    name: str
    sample: str
    phase: str
    individual: str  # the unit of privacy: the sample, or its family
    store: Store = field(repr=False)
    row: int = field(repr=False)

    def bases(self) -> np.ndarray:
        return self.store.bases(self.row)

    def length(self) -> int:
        return self.store.length(self.row)


@dataclass(frozen=True)
class Cohort:
    haplotypes: list[Haplotype]  # by individual and name, whatever the files' order
    from_public_file: frozenset[str]  # individuals
    locus: Locus | None  # with VCF input
    sites: list[Variant]  # public alleles that nobody need carry
    counts: dict[str, int]  # what was changed or left out in reading
    digest: str  # of the files and of how they were read
    site_samples: frozenset[str] = frozenset()  # of the file of sites

    @property
    def individuals(self) -> list[str]:
        return sorted({haplotype.individual for haplotype in self.haplotypes})

    @property
    def families(self) -> dict[str, list[str]]:
        """The individuals who would be several people if the names were read as they stand."""
        people: dict[str, set[str]] = {}
        for haplotype in self.haplotypes:
            person, _ = pansn(haplotype.name) or (haplotype.sample, "")
            people.setdefault(haplotype.individual, set()).add(person)
        return {individual: sorted(names) for individual, names in people.items() if len(names) > 1}


@dataclass
class Reader:
    """Reads files of any format with one naming and, for VCF, one locus."""

    cache: Cache
    naming: Naming
    reference: Path | None = None
    region: str | None = None
    locus: Locus | None = None
    counts: Counter[str] = field(default_factory=Counter)

    def read(self, path: Path, kind: str | None, guess_people: bool) -> list[Haplotype]:
        if kind == "vcf":
            return self._vcf(path)
        if kind == "table":
            return self._listed(path)
        if kind is None:
            raise UserError(
                f"{path}: its name must end in .gfa, .vcf, .bcf, .fa, .fasta or .tsv, or those and .gz"
            )
        store = read_gfa(path) if kind == "gfa" else self._assemblies(path)
        if isinstance(store, GraphWalks):
            self.counts["ambiguous_bases"] += store.ambiguous_bases
        haplotypes = []
        for row, name in enumerate(store.names):
            if not is_person(name):
                self.counts["consensus_paths"] += 1
                continue
            known = self.naming.sample_and_phase(name)
            if not known and not guess_people:
                raise UserError(
                    f"{path}: cannot tell whose {name} is, and privacy depends on it; "
                    "name it person#haplotype#contig, or give dataset.name_pattern or dataset.names"
                )
            haplotypes.append(self._haplotype(name, *known or (name, "0"), store, row))
        if not haplotypes:
            raise UserError(f"{path}: holds only consensus paths, and no person")
        return haplotypes

    def _haplotype(self, name: str, sample: str, phase: str, store: Store, row: int) -> Haplotype:
        return Haplotype(name, sample, phase, self.naming.individual(sample), store, row)

    def _assemblies(self, path: Path) -> Assemblies:
        store = Assemblies(path, self.cache)
        for row in range(len(store.names)):
            self.counts["ambiguous_bases"] += store.read(row, 0, store.length(row))[1]
        return store

    def _listed(self, table: Path) -> list[Haplotype]:
        haplotypes = []
        files = listed_files(table)
        if len({path.resolve() for path, _, _ in files}) < len(files):
            raise UserError(f"{table}: lists a file twice")
        for path, sample, phase in files:
            store = self._assemblies(path)
            for row, name in enumerate(store.names):
                haplotypes.append(self._haplotype(f"{sample}#{phase}#{name}", sample, phase, store, row))
        return haplotypes

    def _vcf(self, path: Path) -> list[Haplotype]:
        if self.locus is None:
            if self.reference is None:
                raise UserError(f"{path}: a VCF needs dataset.reference")
            self.locus = read_locus(Assemblies(self.reference, self.cache, None), self.region, path)
        vcf = read_vcf(path, self.locus, cut=bool(self.region))
        self.counts += vcf.counts
        haplotypes = []
        for row, (sample, phase) in enumerate(zip(vcf.samples, vcf.phases, strict=True)):
            # Two samples may be one person's: HG002#1 and HG002#2, or as a pattern says.
            person, _ = (sample not in self.naming.table and self.naming.sample_and_phase(sample)) or (
                sample,
                "",
            )
            individual = self.naming.individual(person)
            name = f"{sample}#{phase}#{self.locus.contig}"
            haplotypes.append(Haplotype(name, sample, str(phase), individual, vcf.calls, row))
        return haplotypes


def read_cohort(dataset: DatasetSettings, cache: Cache, guess_people: bool = True) -> Cohort:
    """With `guess_people`, a sequence whose name does not say whose it is counts as a person of its own."""
    dataset.check_complete()
    naming = Naming.read(locate(dataset, "names"), dataset.name_pattern)
    reader = Reader(cache, naming, locate(dataset, "reference"), dataset.region)
    path = locate(dataset, "path")
    assert path is not None
    listed = dataset.format == "fasta" and format_of(path) == "table"
    own = reader.read(path, "table" if listed else dataset.format, guess_people)
    public = []
    if public_path := locate(dataset, "public_path"):
        public = reader.read(public_path, format_of(public_path), guess_people=True)
        names = {name for haplotype in own for name in (haplotype.sample, haplotype.individual)}
        if both := sorted(names & {name for h in public for name in (h.sample, h.individual)}):
            raise UserError(f"{both[0]} is in both {path} and {public_path}; a person is private or public")
    naming.check_all_used()
    sites: list[Variant] = []
    site_samples: list[str] = []
    if (sites_path := locate(dataset, "sites")) and reader.locus:
        if not all(isinstance(haplotype.store, Calls) for haplotype in public):
            raise UserError(
                "dataset.sites: can be added to a graph of VCF calls only, and dataset.public_path is no VCF"
            )
        sites, site_samples = read_sites(sites_path, reader.locus)
    for cause, count in (+reader.counts).items():
        log.info(
            "%s: %s (%s)", cause.replace("_", " ").capitalize(), f"{count:,}", _DONE.get(cause, _DONE[""])
        )
    digests = {key: value for key, value in input_digests(dataset).items() if not key.endswith("_samples")}
    return Cohort(
        sorted(own + public, key=lambda haplotype: (haplotype.individual, haplotype.name)),
        frozenset(haplotype.individual for haplotype in public),
        reader.locus,
        sites,
        dict(+reader.counts),
        digest(digests, dataset.format, dataset.region, dataset.name_pattern),
        frozenset(site_samples),
    )


_DONE = {"ambiguous_bases": "read as N", "consensus_paths": "left out", "": "read as the reference"}

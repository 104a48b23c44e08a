"""The split by person."""

import csv
import hashlib
import io
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pansynth.cohort.cohort import Cohort, Haplotype
from pansynth.cohort.presets import locate
from pansynth.errors import UserError
from pansynth.files import write_text
from pansynth.settings.dataset import DatasetSettings
from pansynth.settings.inputs import read_table

OPEN_PUBLIC_FRACTION = 0.2


@dataclass(frozen=True)
class Split:
    """Individuals by role. Reference genomes lead the public, and so set the graph's strand."""

    public: list[str]
    private: list[str]
    test: list[str]

    def people(self, group: str) -> list[str]:
        """A role, or `train` or `all`."""
        train = self.public + self.private
        return {"train": train, "all": train + self.test, **vars(self)}[group]

    def write(self, path: Path) -> None:
        text = io.StringIO()
        rows = [(name, role) for role, names in vars(self).items() for name in names]
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows([("individual", "role"), *rows])
        write_text(path, text.getvalue())


def haplotypes_of(cohort: Cohort, people: list[str]) -> list[Haplotype]:
    place = {name: index for index, name in enumerate(people)}
    return sorted((h for h in cohort.haplotypes if h.individual in place), key=lambda h: place[h.individual])


def split_cohort(cohort: Cohort, dataset: DatasetSettings) -> Split:
    def ranked(names: Iterable[str]) -> list[str]:
        return sorted(
            names, key=lambda name: hashlib.sha256(f"{dataset.split_seed}:{name}".encode()).digest()
        )

    everyone = set(cohort.individuals)
    references = [name for name in dataset.always_public if name in everyone]
    offered = _listed(cohort, dataset, "public_samples", whole_families=True) | cohort.from_public_file
    offered -= set(references)
    own = everyone - offered - set(references)

    test = _listed(cohort, dataset, "test_samples") or set(dataset.always_test) & own
    if both := sorted(test - own):
        raise UserError(f"{dataset.test_samples}: {both[0]} is public, so cannot be a test person")
    if not test:
        count = min(_share(len(own), dataset.test_fraction), max(len(own) - 1, 0))
        test = set(ranked(own)[:count])
    rest = ranked(own - test)

    fraction = dataset.public_fraction
    if offered or not dataset.open:
        public = ranked(offered)[: _share(len(offered), 1 if fraction is None else fraction)]
    else:
        fraction = OPEN_PUBLIC_FRACTION if fraction is None else fraction
        count = min(_share(len(rest), fraction), max(len(rest) - (fraction < 1), 0))
        public, rest = rest[:count], rest[count:]
    hidden = {*rest, *test}
    if named := [
        h.sample for h in cohort.haplotypes if h.sample in cohort.site_samples and h.individual in hidden
    ]:
        raise UserError(
            f"{dataset.sites}: holds {named[0]}, who is not public; its alleles would be released as they are"
        )
    return Split(references + sorted(public), sorted(rest), sorted(test))


def _share(count: int, fraction: float) -> int:
    return min(count, max(round(count * fraction), int(fraction > 0)))


def _listed(cohort: Cohort, dataset: DatasetSettings, key: str, whole_families: bool = False) -> set[str]:
    path = locate(dataset, key)
    if path is None:
        return set()
    names = dict.fromkeys(cell for row in read_table(path, 1) for cell in row if cell)
    individual = {name: h.individual for h in cohort.haplotypes for name in (h.sample, h.individual)}
    if unknown := [name for name in names if name not in individual]:
        raise UserError(f"{path}: {unknown[0]} is not in the cohort")
    people = {individual[name] for name in names}
    for haplotype in cohort.haplotypes if whole_families else []:
        if haplotype.individual in people and not (
            haplotype.sample in names or haplotype.individual in names
        ):
            raise UserError(
                f"{path}: names part of {haplotype.individual} as public, but not {haplotype.sample}"
            )
    return people

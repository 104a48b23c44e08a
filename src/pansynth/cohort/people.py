"""Who a sequence belongs to."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from pansynth.errors import UserError
from pansynth.settings.inputs import read_table

_NOT_PEOPLE = ("Consensus_", "_MINIGRAPH_")


def is_person(name: str) -> bool:
    return not name.startswith(_NOT_PEOPLE)


def pansn(name: str) -> tuple[str, str] | None:
    """Sample and haplotype of `sample#haplotype#contig`. In `chm13#chr6:1-9` the haplotype is left out."""
    sample, *rest = name.split("#")
    if not rest or not sample:
        return None
    return sample, rest[0] if len(rest) > 1 or rest[0].isdigit() else "0"


@dataclass
class Naming:
    """A user's table and pattern, which come before PanSN."""

    table: dict[str, list[str]]  # sequence or sample name -> person or family, and perhaps haplotype
    pattern: str | None
    source: Path | None = None
    _used: set[str] = field(default_factory=set)
    _matched: bool = False

    @staticmethod
    def read(path: Path | None, pattern: str | None) -> "Naming":
        table: dict[str, list[str]] = {}
        for name, *rest in read_table(path, 2) if path else []:
            if table.setdefault(name, rest) != rest:
                raise UserError(f"{path}: {name} is listed twice, differently")
        return Naming(table, pattern, path)

    def sample_and_phase(self, name: str) -> tuple[str, str] | None:
        if name in self.table:
            self._used.add(name)
            person, phase, *_ = [*self.table[name], ""]
            return person, phase or name
        if self.pattern and (match := re.search(self.pattern, name)) and match[1]:
            self._matched = True
            return match[1], (match[2] if match.re.groups > 1 else None) or name
        return pansn(name)

    def individual(self, sample: str) -> str:
        """The unit of privacy: the sample, or the family that the table puts it in."""
        chain = [sample]
        while (group := self.table.get(chain[-1], chain[-1:])[0]) not in chain:
            chain.append(group)
        self._used.update(chain)
        return min(chain[chain.index(group) :])  # one name, should the rows go round in a circle

    def check_all_used(self) -> None:
        if self.pattern and not self._matched:
            raise UserError(f"dataset.name_pattern={self.pattern}: matches no name in the cohort")
        if unused := [name for name in self.table if name not in self._used]:
            raise UserError(f"{self.source}: {unused[0]} is not in the cohort")

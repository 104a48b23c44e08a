"""Generated haplotypes, kept as tokens and spelled on demand."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pansynth.cohort import dna
from pansynth.cohort.pangenome import Alleles
from pansynth.cohort.ragged import Ragged
from pansynth.settings.pipeline import GenerationSettings
from pansynth.tokenizers.base import Extent, Tokenizer, WalkTokenizer

USUAL_COUNT = 1000
_MOST_BASES, _MOST_TOKENS = 150e6, 2e6  # when no count is asked for


def usual_count(extent: Extent) -> int:
    fit = min(_MOST_BASES, _MOST_TOKENS * extent.bases_per_token) / max(extent.longest, 1)
    return int(np.clip(fit // 2 * 2, 2, USUAL_COUNT))


def people_of(count: int, settings: GenerationSettings, extent: Extent) -> np.ndarray:
    """The person of each haplotype. Haplotypes are drawn independently, so this is random mating."""
    ploidies = np.array([settings.ploidy] if settings.ploidy else extent.ploidies)
    # Steps of the golden ratio meet each ploidy in its proportion, however few people there are.
    chosen = (np.arange(count) * 0.6180339887 + 0.5) % 1 * len(ploidies)
    return np.repeat(np.arange(count), ploidies[chosen.astype(int)].clip(max=count))[:count]


@dataclass(frozen=True)
class Synthetic:
    """Iterating gives each haplotype's name and sequence."""

    tokenizer: Tokenizer
    tokens: Ragged
    people: np.ndarray  # [haplotypes], rising from 0

    def __len__(self) -> int:
        return len(self.tokens)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return ((name, dna.to_text(self.bases(row))) for row, name in enumerate(self.names))

    @property
    def alleles(self) -> Alleles | None:
        """The variants that these haplotypes are made of, if they are true walks of a graph of alleles."""
        pangenome = self.tokenizer.pangenome
        return pangenome.alleles if pangenome and self.tokenizer.grammar else None

    @cached_property
    def samples(self) -> list[str]:
        return [f"synth{person + 1:04}" for person in range(self.people[-1] + 1)]

    @cached_property
    def names(self) -> list[str]:
        pangenome = self.tokenizer.pangenome
        contig = pangenome.alleles.locus.contig if pangenome and pangenome.alleles else "locus"
        phases = np.arange(len(self)) - np.searchsorted(self.people, self.people) + 1
        return [
            f"{self.samples[who]}#{phase}#{contig}" for who, phase in zip(self.people, phases, strict=True)
        ]

    def walk(self, row: int) -> np.ndarray:
        assert isinstance(self.tokenizer, WalkTokenizer)
        return self.tokenizer.walk(self.tokens[row])

    def bases(self, row: int) -> np.ndarray:
        """A model may end a haplotype at once; that is one N, as many tools refuse an empty record."""
        bases = self.tokenizer.decode(self.tokens[row])
        return bases if len(bases) else dna.from_text("N")

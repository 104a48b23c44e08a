"""A cohort, its split, its tokenizer and its tokens. Each is made when first needed, and shared through the cache."""

import logging
import shutil
from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from pansynth.cache import Cache
from pansynth.cohort.cohort import Haplotype, read_cohort
from pansynth.cohort.pangenome import Placement
from pansynth.cohort.placing import Placer
from pansynth.cohort.ragged import Ragged
from pansynth.cohort.split import haplotypes_of, split_cohort
from pansynth.files import atomic, digest
from pansynth.parallel import thread_map
from pansynth.settings.commands import TrainSettings
from pansynth.settings.pipeline import TrainingSettings
from pansynth.tokenizers.base import Tokenizer, WalkTokenizer
from pansynth.tokenizers.corpus import Corpus, write_corpus
from pansynth.tokenizers.mosaic import mosaics
from pansynth.tokenizers.store import fit_tokenizer, load_tokenizer, save_tokenizer

log = logging.getLogger(__name__)


class Study:
    """A group is a role (`public`, `private`, `test`), `train` or `all`."""

    def __init__(self, settings: TrainSettings) -> None:
        self.settings = settings
        self.cache = Cache(Path(settings.cache_dir))
        self.cohort = read_cohort(settings.dataset, self.cache, not settings.privacy.protects_people)
        self.split = split_cohort(self.cohort, settings.dataset)
        self._graph_people = settings.tokenizer.graph_people or "public"
        self.groups = ["train", "test"] if self._graph_people == "train" else ["public", "private", "test"]
        self._key = digest(
            self.cohort.digest, self.split.people(self._graph_people), asdict(settings.tokenizer)
        )

    def haplotypes(self, group: str) -> list[Haplotype]:
        return haplotypes_of(self.cohort, self.split.people(group))

    def key(self, *groups: str) -> str:
        """Equal for studies whose tokenizer, and whose people in these groups, are the same."""
        return digest(self._key, [self.split.people(group) for group in groups])

    @cached_property
    def placer(self) -> Placer:
        as_cut = self.settings.tokenizer.graph == "paper"
        return Placer(self.cohort, self.haplotypes(self._graph_people), as_cut, self.cache)

    @cached_property
    def tokenizer_folder(self) -> Path:
        def make(folder: Path) -> None:
            save_tokenizer(fit_tokenizer(self.settings.tokenizer, self.placer), folder)

        return self.cache.stage("tokenizers", self._key, make)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return load_tokenizer(self.tokenizer_folder)

    def copy_tokenizer(self, run: Path) -> None:
        with atomic(run / "tokenizer") as scratch:
            scratch.mkdir()
            for file in self.tokenizer_folder.iterdir():
                shutil.copyfile(file, scratch / file.name)

    def placements(self, group: str) -> Iterator[Placement]:
        return thread_map(self.placer.place, self.haplotypes(group))

    def walks(self, group: str) -> Ragged:
        """From start to end of the graph; those who have no place on it are left out."""
        routes = self.tokenizer.routes
        walks = (placement.walk for placement in self.placements(group))
        whole = (routes.complete(walk) for walk in walks if routes and walk is not None)
        return Ragged.of(walk for walk in whole if walk is not None)

    def corpus(self, group: str) -> Corpus:
        """A row for each of the group's haplotypes."""

        def make(folder: Path) -> None:
            write_corpus(folder, self.tokenizer, self.placements(group))

        return Corpus(self.cache.stage("tokens", self.key(group), make))

    def recombined(self, group: str, training: TrainingSettings, most_tokens: int) -> Corpus:
        """The group's haplotypes and mosaics of them. From a few haplotypes alone, a model learns to copy."""
        real, tokenizer = self.corpus(group), self.tokenizer
        lengths = real.tokens.lengths[real.tokens.lengths > 0]
        count = int(min(training.mosaics, most_tokens / lengths.mean())) - len(lengths)
        if not (isinstance(tokenizer, WalkTokenizer) and tokenizer.grammar) or count < len(lengths):
            return real
        rates, graph = (training.mosaic_switches, training.mosaic_mutations), tokenizer.pangenome.graph

        def make(folder: Path) -> None:
            donors = Ragged.of(tokenizer.walk(row[1:-1]) for row in real.tokens if len(row))
            walks = chain(donors, mosaics(graph, tokenizer.routes, donors, count, 0, *rates))
            write_corpus(folder, tokenizer, (Placement.of_walk(graph, walk) for walk in walks))

        return Corpus(self.cache.stage("tokens", (self.key(group), count, rates), make))

    def people(self, group: str) -> np.ndarray:
        """For each row of the group's corpus, its person's place in the group."""
        place = {name: index for index, name in enumerate(self.split.people(group))}
        return np.array([place[haplotype.individual] for haplotype in self.haplotypes(group)], np.int64)

    def statistics(self) -> dict[str, float]:
        """`changed` and the like concern those who did not make the graph."""
        facts = [self.corpus(group).facts for group in self.groups]

        def total(key: str, first: int = 0) -> int:
            return sum(int(some[key].sum()) for some in facts[first:])

        unplaced = sum(int((some["tokens"] == 0).sum()) for some in facts)
        metrics = {
            **{f"people/{role}": len(people) for role, people in vars(self.split).items()},
            **{f"input/{cause}": count for cause, count in self.cohort.counts.items()},
            "tokens/vocabulary": self.tokenizer.vocab_size,
            "tokens/count": total("tokens"),
            "tokens/bases_per_token": total("bases") / max(total("tokens"), 1),
            "tokens/changed_share": total("changed", 1)
            / max(total("bases", 1) - total("head", 1) - total("tail", 1), 1),
            "tokens/added_bases": total("head") + total("tail"),
            "tokens/trimmed_bases": total("trimmed"),
            "tokens/unplaced": unplaced,
        }
        if unplaced:
            log.warning("%d sequences do not align to the graph, and count for nothing", unplaced)
        if total("trimmed"):
            log.info("Trimmed %s bases that overhang the graph", f"{total('trimmed'):,}")
        return metrics

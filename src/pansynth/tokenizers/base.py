"""What every tokenizer offers. Tokens here come without BOS and EOS."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from pansynth.cohort.limits import MAX_LOCUS
from pansynth.cohort.pangenome import Pangenome, Placement
from pansynth.cohort.ragged import Ragged
from pansynth.errors import UserError
from pansynth.settings.pipeline import TokenizerSettings
from pansynth.tokenizers.grammar import Grammar
from pansynth.tokenizers.routes import NO_STEPS, Routes


@dataclass(frozen=True)
class Extent:
    """Sizes of the haplotypes that the tokenizer was built from. Generation takes its defaults from them."""

    longest: Annotated[int, Field(gt=0, le=10 * MAX_LOCUS)] = 100_000  # bases
    bases_per_token: Annotated[float, Field(gt=0, le=10 * MAX_LOCUS)] = 1.0
    ploidies: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (2,)  # one entry a person


@dataclass(frozen=True)
class Fidelity:
    """How a haplotype's tokens differ from it, in bases."""

    bases: int = 0  # that they spell
    changed: int = 0
    trimmed: int = 0  # left off
    head: int = 0  # added to lead a fragment from the graph's start
    tail: int = 0  # and to its end


class Tokenizer(ABC):
    needs_graph = False
    vocab_size: int
    grammar: Grammar | None = None
    extent = Extent()

    def __init__(
        self, settings: TokenizerSettings, pangenome: Pangenome | None, routes: Routes | None
    ) -> None:
        self.settings, self.pangenome, self.routes = settings, pangenome, routes
        self.learned: dict[str, np.ndarray] = {}

    def learn(self, walks: Ragged) -> dict[str, np.ndarray]:
        """Whatever else the scheme takes from the haplotypes that made the graph. It is saved with it."""
        return {}

    def adopt(self, learned: dict[str, np.ndarray]) -> None:
        self.learned = learned

    @abstractmethod
    def encode(self, placement: Placement) -> np.ndarray | None:
        """None for a haplotype that has no place on the graph."""

    @abstractmethod
    def decode(self, tokens: np.ndarray) -> np.ndarray:
        """Bases."""

    @abstractmethod
    def token_bases(self, tokens: np.ndarray) -> np.ndarray:
        """How many bases each token adds, and after them how many the end adds."""

    @abstractmethod
    def bases_right(self, tokens: np.ndarray, predicted: np.ndarray) -> int:
        """How many of the bases are predicted, given a prediction for each token and for the end."""

    @abstractmethod
    def prompt(self, bases: np.ndarray) -> tuple[np.ndarray, int]:
        """Tokens that begin a haplotype with these bases, and the grammar's state after them."""

    def fidelity(self, placement: Placement) -> Fidelity:
        return Fidelity(len(placement.own()[0]))


class WalkTokenizer(Tokenizer):
    """Its tokens name a walk of the graph, not bases."""

    needs_graph = True
    pangenome: Pangenome
    routes: Routes

    @abstractmethod
    def walk(self, tokens: np.ndarray) -> np.ndarray: ...

    def decode(self, tokens: np.ndarray) -> np.ndarray:
        return self.pangenome.graph.spell(self.walk(tokens))

    def fidelity(self, placement: Placement) -> Fidelity:
        assert placement.walk is not None
        parts = self.routes.led(placement.walk) if self.grammar else None
        head, own, tail = map(self.pangenome.graph.length, parts or (NO_STEPS, placement.walk, NO_STEPS))
        return Fidelity(head + own + tail, placement.changed, placement.trimmed, head, tail)

    def _prompt_walk(self, bases: np.ndarray) -> np.ndarray:
        walk, spelled = self.pangenome.walk_spelling(bases)
        if spelled < len(bases) or (self.routes.edges_of(walk)[:-1] < 0).any():
            raise UserError(
                f"generation.prompt: leaves the graph after {spelled} bases; it must begin a haplotype"
            )
        return walk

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
from pansynth.tokenizers.routes import Routes


@dataclass(frozen=True)
class Extent:
    """Sizes of the haplotypes that the tokenizer was built from. Generation takes its defaults from them."""

    longest: Annotated[int, Field(gt=0, le=10 * MAX_LOCUS)] = 100_000  # bases
    bases_per_token: Annotated[float, Field(gt=0, le=10 * MAX_LOCUS)] = 1.0
    ploidies: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (2,)  # one entry a person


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

    def fidelity(self, placement: Placement, tokens: np.ndarray) -> dict[str, int]:
        """The bases that the tokens spell, how many differ from the haplotype's, and how many were left off."""
        return {"bases": len(placement.own()[0]), "changed": 0, "trimmed": 0}


class WalkTokenizer(Tokenizer):
    """Its tokens name a walk of the graph, not bases."""

    needs_graph = True
    pangenome: Pangenome
    routes: Routes

    @abstractmethod
    def walk(self, tokens: np.ndarray) -> np.ndarray: ...

    def decode(self, tokens: np.ndarray) -> np.ndarray:
        return self.pangenome.graph.spell(self.walk(tokens))

    def fidelity(self, placement: Placement, tokens: np.ndarray) -> dict[str, int]:
        assert placement.walk is not None
        bases = int(self.token_bases(tokens).sum())
        added = bases - self.pangenome.graph.length(placement.walk)  # in leading a fragment to both ends
        return {"bases": bases, "changed": placement.changed + added, "trimmed": placement.trimmed}

    def _prompt_walk(self, bases: np.ndarray) -> np.ndarray:
        walk, spelled = self.pangenome.walk_spelling(bases)
        if spelled < len(bases) or (self.routes.edges_of(walk)[:-1] < 0).any():
            raise UserError(
                f"generation.prompt: leaves the graph after {spelled} bases; it must begin a haplotype"
            )
        return walk

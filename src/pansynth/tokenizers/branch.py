"""Tokens only where the graph offers a choice.

Each choice has a usual edge. A token stands for a run of usual edges and the unusual one that ends it, and is named
after that one; EOS stands for the last run. Tokens that nearly always follow each other then merge into one.
"""

from dataclasses import replace

import numpy as np

from pansynth.cohort.pangenome import Pangenome, Placement
from pansynth.cohort.ragged import Ragged
from pansynth.settings.pipeline import TokenizerSettings
from pansynth.tokenizers.base import WalkTokenizer
from pansynth.tokenizers.grammar import EOS, SILENT, SPECIALS, Grammar
from pansynth.tokenizers.merges import Merges
from pansynth.tokenizers.routes import Routes


class Scheme(WalkTokenizer):
    grammar: Grammar

    def __init__(self, settings: TokenizerSettings, pangenome: Pangenome, routes: Routes) -> None:
        super().__init__(settings, pangenome, routes)
        emits = routes.defaults[routes.sources] != np.arange(len(routes.targets))
        self._edges = np.flatnonzero(emits)  # of each token that is no merge
        lengths = np.r_[np.repeat(pangenome.graph.node_lengths, 2), 0, 0]
        # The options are the routes' edges, and one more that emits EOS at the end.
        self._plain = Grammar(
            routes.start,
            np.r_[routes.offsets[:-1], len(emits) + 1],
            np.r_[np.where(emits, SPECIALS + np.cumsum(emits) - 1, SILENT), EOS].astype(np.int32),
            np.r_[routes.targets, routes.end].astype(np.int32),
            np.zeros(len(emits) + 1, np.float32),
            np.r_[lengths[routes.targets], 0],
        )

    def learn(self, walks: Ragged) -> dict[str, np.ndarray]:
        rows = [np.r_[self._emitted(self.routes.edges_of(walk)), EOS] for walk in walks]
        least = int(np.clip(np.sqrt(len(rows)) / 2.2, 4, 10))
        text = Ragged.of(rows if self.settings.merge else []).values
        merges = Merges.learn(text, SPECIALS + len(self._edges), least)
        grammar = self._grammar(merges)
        counts = np.zeros(len(grammar.tokens), np.int64)
        for row in rows:
            np.add.at(counts, grammar.options(merges.apply(row)), 1)
        return {"pairs": merges.pairs, "rounds": merges.rounds, "counts": counts}

    def adopt(self, learned: dict[str, np.ndarray]) -> None:
        super().adopt(learned)
        pairs, rounds, counts = (
            learned[key].astype(np.int64, casting="same_kind").ravel()
            for key in ("pairs", "rounds", "counts")
        )
        self._merges = Merges(SPECIALS + len(self._edges), pairs, rounds)
        self.vocab_size = self._merges.first + len(self._merges.pairs)
        grammar = self._grammar(self._merges)
        states, silent = Ragged(grammar.tokens, grammar.offsets).rows, grammar.tokens == SILENT
        usual = np.bincount(states[silent], counts[silent], len(grammar.offsets))[states]
        # An option that nobody took is rarer than one that was taken once.
        odds = np.where(counts, counts / np.maximum(usual, 1), 0.2 / (usual + 20))
        self.grammar = replace(
            grammar, priors=np.where(grammar.tokens > EOS, np.log(odds), 0).astype(np.float32)
        )

    def _grammar(self, merges: Merges) -> Grammar:
        """A merged token is one more option where its first part is one, and leads to where its last part does."""
        plain, routes = self._plain, self.routes
        firsts, lasts = ([0] * SPECIALS + self._edges.tolist() for _ in range(2))  # edges, by token
        bases = plain.bases[firsts].tolist()
        sources, targets, to_end = routes.sources.tolist(), routes.targets.tolist(), self._bases_to_end()
        for left, right in merges.parts.tolist():
            between = to_end[targets[lasts[left]]] - to_end[sources[firsts[right]]]
            firsts.append(firsts[left])
            lasts.append(lasts[right])
            bases.append(bases[left] + between + bases[right])
        new = slice(merges.first, None)
        states = np.r_[routes.sources, routes.end, routes.sources[firsts[new]]]
        options = Ragged.grouped(states, np.arange(len(states)), routes.end + 1)
        return Grammar(
            routes.start,
            options.offsets,
            np.r_[plain.tokens, merges.first : len(firsts)][options.values].astype(np.int32),
            np.r_[plain.targets, routes.targets[lasts[new]]][options.values].astype(np.int32),
            np.zeros(len(states), np.float32),
            np.r_[plain.bases, bases[new]][options.values].astype(np.int64),
        )

    def _bases_to_end(self) -> list[int]:
        """From each state, by the usual edges; found by doubling each state's jump."""
        usual, end = self.routes.defaults, self.routes.end
        jumps = np.where(usual < 0, end, self.routes.targets[usual])
        bases = np.where(usual < 0, 0, self._plain.bases[usual])
        while (jumps != end).any():
            bases, jumps = bases + bases[jumps], jumps[jumps]
        return bases.tolist()

    def encode(self, placement: Placement) -> np.ndarray | None:
        walk = None if placement.walk is None else self.routes.complete(placement.walk)
        return None if walk is None else self._merges.apply(self._emitted(self.routes.edges_of(walk)))

    def _emitted(self, edges: np.ndarray) -> np.ndarray:
        tokens = self._plain.tokens[edges]
        return tokens[tokens != SILENT]

    def walk(self, tokens: np.ndarray) -> np.ndarray:
        return self._plain.targets[self._plain.options(self._merges.expand(np.append(tokens, EOS)))[:-2]]

    def token_bases(self, tokens: np.ndarray) -> np.ndarray:
        taken = self.grammar.options(np.append(tokens, EOS))
        return np.diff(np.cumsum(self.grammar.bases[taken])[self.grammar.tokens[taken] != SILENT], prepend=0)

    def bases_right(self, tokens: np.ndarray, predicted: np.ndarray) -> int:
        return int(self.token_bases(tokens)[predicted == np.append(tokens, EOS)].sum())

    def prompt(self, bases: np.ndarray) -> tuple[np.ndarray, int]:
        walk = self._prompt_walk(bases)
        return self._merges.apply(self._emitted(self.routes.edges_of(walk)[:-1])), int(walk[-1])

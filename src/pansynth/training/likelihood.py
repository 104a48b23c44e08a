"""How well a model predicts tokenized haplotypes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from transformers import GPT2LMHeadModel

from pansynth.tokenizers.base import Tokenizer
from pansynth.tokenizers.corpus import Corpus
from pansynth.training.batches import gather, packed, tile
from pansynth.training.loss import losses_and_predictions


@dataclass(frozen=True)
class Likelihood:
    """Haplotypes are read in windows that do not overlap. `budget` bounds the tokens read in one call."""

    tokenizer: Tokenizer
    corpus: Corpus
    max_tokens: int  # in one pass through the model
    budget: int = 500_000

    def scores(self, model: GPT2LMHeadModel, prefix: str = "test") -> dict[str, float]:
        """Over the first whole haplotypes that fit the budget, and at least one."""
        rows = np.flatnonzero(self.corpus.tokens.lengths)
        rows = rows[: max(1, np.searchsorted(np.cumsum(self.corpus.tokens.lengths[rows]), self.budget))]
        if not len(rows):
            return {}
        tokens = self.corpus.tokens
        predicted, nats = np.zeros(tokens.offsets[rows[-1] + 1], np.int64), 0.0
        windows = tile(self.corpus, model.config.n_positions).take(rows).values
        for index, losses, guesses in self._read(model, windows):
            predicted[windows[index, 0] + 1 :][: len(guesses)] = guesses
            nats += float(losses.sum())
        right = bases_right = 0
        for row in rows:
            guesses = predicted[tokens.offsets[row] + 1 : tokens.offsets[row + 1]]
            right += int((guesses == tokens[row][1:]).sum())
            bases_right += self.tokenizer.bases_right(tokens[row][1:-1], guesses)
        count, bases = int(windows[:, 1].sum()), int(self.corpus.facts["bases"][rows].sum())
        added = int((self.corpus.facts["head"] + self.corpus.facts["tail"])[rows].sum())
        return {
            f"{prefix}/token_accuracy": right / count,
            f"{prefix}/base_accuracy": bases_right / bases,
            f"{prefix}/perplexity": math.exp(min(nats / count, 700)),
            f"{prefix}/bits_per_base": nats / math.log(2) / (bases - added),
            f"{prefix}/bits_per_haplotype": nats / math.log(2) / len(rows),
        }

    def nats(self, model: GPT2LMHeadModel, windows_each: int) -> np.ndarray:
        """Of each haplotype, estimated from evenly spaced windows if it has more; NaN if it has no tokens."""
        tiles = tile(self.corpus, model.config.n_positions)
        places = np.arange(len(tiles.values)) - tiles.offsets[tiles.rows]
        chosen = places % -(-tiles.lengths[tiles.rows] // windows_each) == 0
        windows, rows = tiles.values[chosen], tiles.rows[chosen]
        nats = np.zeros(len(tiles))
        for index, losses, _ in self._read(model, windows):
            nats[rows[index]] += losses.sum()
        read = np.bincount(rows, windows[:, 1], len(tiles))
        return nats * (self.corpus.tokens.lengths - 1) / np.where(read, read, np.nan)

    def _read(
        self, model: GPT2LMHeadModel, windows: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        model.eval()
        units = list(windows[:, None])
        for group in packed(units, self.max_tokens):
            batch = gather(self.corpus, self.tokenizer.grammar, [units[index] for index in group])
            with torch.no_grad():
                losses, guesses = (
                    out.cpu().numpy() for out in losses_and_predictions(model, batch.to(model.device))
                )
            for at, index in enumerate(group):
                yield index, losses[at, 0, : windows[index, 1]], guesses[at, 0, : windows[index, 1]]

"""Windows of tokens, gathered into padded batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pansynth.cohort.ragged import Ragged
from pansynth.tokenizers.corpus import Corpus
from pansynth.tokenizers.grammar import EOS, Grammar

PADDING = -100


@dataclass
class Choices:
    """The emitting options of each choice in a batch. Rows are the batch's positions, flattened."""

    tokens: Tensor  # [options]
    priors: Tensor  # [options]
    groups: Tensor  # [options]: the choice
    offsets: Tensor  # [rows + 1]: each row's options
    rows: Tensor  # [choices]
    has_silent: Tensor  # [choices]


@dataclass
class Batch:
    """A unit is what is clipped as one: a person, or a window."""

    inputs: Tensor  # [units, windows, length]
    targets: Tensor  # the same shape, with PADDING
    choices: Choices | None

    def to(self, device: torch.device) -> "Batch":
        choices = self.choices and Choices(*(tensor.to(device) for tensor in vars(self.choices).values()))
        return Batch(self.inputs.to(device), self.targets.to(device), choices)


def tile(corpus: Corpus, context: int) -> Ragged:
    """For each row, windows that predict each of its tokens once: [windows, 2] of first input and length."""
    tokens = corpus.tokens
    counts = -(-np.maximum(tokens.lengths - 1, 0) // context)
    rows = Ragged.with_lengths(np.empty(0), counts)
    starts = tokens.offsets[rows.rows] + (np.arange(counts.sum()) - rows.offsets[rows.rows]) * context
    lengths = np.minimum(context, tokens.offsets[rows.rows + 1] - 1 - starts)
    return Ragged(np.stack([starts, lengths], axis=1), rows.offsets)


def gather(corpus: Corpus, grammar: Grammar | None, units: Sequence[np.ndarray]) -> Batch:
    windows = np.zeros((len(units), max(map(len, units)), 2), np.int64)
    for padded, unit in zip(windows, units, strict=True):
        padded[: len(unit)] = unit
    steps = np.arange(windows[..., 1].max())
    real = steps < windows[..., 1:]
    places = np.where(real, windows[..., :1] + steps, 0)
    inputs = np.where(real, corpus.tokens.values[places], EOS).astype(np.int64)
    targets = np.where(real, corpus.tokens.values[places + 1], PADDING).astype(np.int64)
    choices = None
    if grammar:
        options, groups, rows = grammar.choices(corpus.spans[places.ravel()], targets.ravel())
        offsets = np.searchsorted(rows[groups], np.arange(targets.size + 1))
        arrays = grammar.tokens[options].astype(np.int64), grammar.priors[options], groups, offsets, rows
        has_silent = np.zeros(len(rows), bool)
        has_silent[groups] = grammar.beside_silent[options]
        choices = Choices(*map(torch.from_numpy, (*arrays, has_silent)))
    return Batch(torch.from_numpy(inputs), torch.from_numpy(targets), choices)


def packed(units: Sequence[np.ndarray], max_tokens: int, max_units: int | None = None) -> Iterator[list[int]]:
    """Indices of units, in groups of like size that fit the limits once padded. A larger unit stands alone.

    A group also ends once its padding has cost about as much as another pass would.
    """
    sizes = [(len(unit), int(unit[:, 1].max())) if len(unit) else (0, 0) for unit in units]
    group: list[int] = []
    windows = length = real = 0
    for index in sorted(range(len(units)), key=sizes.__getitem__, reverse=True):
        count, longest = sizes[index]
        if not count:
            break
        padded = (len(group) + 1) * windows * max(length, longest)
        wasteful = padded - real - count * longest > max_tokens // 12
        if group and (padded > max_tokens or wasteful or len(group) == max_units):
            yield group
            group = []
        windows, length = (windows, max(length, longest)) if group else (count, longest)
        real = real * bool(group) + count * longest
        group.append(index)
    if group:
        yield group

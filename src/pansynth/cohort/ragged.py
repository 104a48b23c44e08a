"""Rows of unequal length in one array."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from pansynth.kernels import kernel


@dataclass(frozen=True)
class Ragged:
    values: np.ndarray
    offsets: np.ndarray  # int64 [rows + 1]

    @staticmethod
    def of(rows: Iterable[np.ndarray], dtype: DTypeLike = np.int32) -> "Ragged":
        rows = list(rows)
        values = np.concatenate([np.empty(0, dtype), *rows], dtype=dtype, casting="unsafe")
        return Ragged.with_lengths(values, np.array([len(row) for row in rows], np.int64))

    @staticmethod
    def with_lengths(values: np.ndarray, lengths: np.ndarray) -> "Ragged":
        return Ragged(values, np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64))

    @staticmethod
    def grouped(rows: np.ndarray, values: np.ndarray, count: int) -> "Ragged":
        """Put each value in its row, keeping their order."""
        grouped = Ragged.with_lengths(values, np.bincount(rows, minlength=count))
        order = np.empty(len(rows), np.int64)
        _counting_order(rows, grouped.offsets.copy(), order)
        return Ragged(values[order], grouped.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int | np.integer) -> np.ndarray:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[row] for row in range(len(self)))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def rows(self) -> np.ndarray:
        """The row of each value."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def take(self, rows: np.ndarray) -> "Ragged":
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        return Ragged.with_lengths(self.values[ranges(starts, lengths)], lengths)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The concatenation of arange(start, start + length) for each pair."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


def distinct(values: np.ndarray) -> np.ndarray:
    """`np.unique` of values that are not negative. It hashes them, which is many times slower than a sort."""
    values = np.sort(values)
    return values[np.diff(values, prepend=-1) != 0]


@kernel
def _counting_order(rows: np.ndarray, places: np.ndarray, order: np.ndarray) -> None:
    for index in range(len(rows)):
        order[places[rows[index]]] = index
        places[rows[index]] += 1

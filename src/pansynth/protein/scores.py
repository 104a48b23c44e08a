"""Tables of scores: a line for each sequence, a number for each family, `nan` where it is not scored."""

import re
from array import array
from pathlib import Path

import numpy as np

from pansynth.errors import UserError
from pansynth.files import atomic, reading
from pansynth.protein.lines import check_rows, numbered_lines
from pansynth.protein.shape import CLASSES

MAX_SCORE = 1e100  # a row with anything larger has overflowed, and counts as not scored
_NUMBER = re.compile(r"-?\d")
_SEPARATOR = re.compile(r"[,;]\s*|\s+(?:[,;]\s*)?")


def write_scores(path: Path, scores: np.ndarray) -> None:
    with atomic(path) as scratch:
        np.savetxt(scratch, scores, "%.9g", ",")


def read_scores(path: Path) -> np.ndarray:
    """Numbers apart by commas, semicolons or white space, under an optional header."""
    scores = array("d")
    with reading(path) as stream:
        for index, (number, line) in enumerate(numbered_lines(stream, path)):
            cells = _SEPARATOR.split(line.strip(" \t,;"))
            try:
                row = list(map(float, cells))
            except ValueError as error:
                if not index and not any(map(_NUMBER.match, cells)):
                    continue
                raise UserError(f"{path}: line {number}: {str(error)[:80]}") from error
            if len(row) != CLASSES:
                raise UserError(f"{path}: line {number}: has {len(row)} scores, not {CLASSES}")
            if index or cells != [str(label) for label in range(CLASSES)]:
                scores.extend(row)
                check_rows(len(scores) // CLASSES, path)
    if not scores:
        raise UserError(f"{path}: holds no scores")
    return np.frombuffer(scores).reshape(-1, CLASSES)


def scored_rows(scores: np.ndarray) -> np.ndarray:
    return (np.abs(scores) < MAX_SCORE).all(axis=1)

"""Protein fragments as people save them: iDASH24's lines, bare sequences, or FASTA."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from pansynth.errors import UserError
from pansynth.files import reading
from pansynth.protein.lines import MAX_CHARACTERS, check_rows, numbered_lines
from pansynth.protein.shape import ALPHABET, CLASSES, LENGTH

log = logging.getLogger(__name__)

_TO_TOKENS = bytes.maketrans(
    f"{ALPHABET}ZJ".encode(), bytes(ALPHABET.index(letter) + 1 for letter in f"{ALPHABET}XX")
)
_NOT_A_RESIDUE = re.compile(r"[^A-Za-z]")
_BEFORE_LABEL = re.compile(r"[,;]\s*|\t(?=\d)")
_HEADER = re.compile(r"(seq|(protein )?sequence|fragment)s?([,;\t]|$)", re.IGNORECASE)  # all are residues too
_CHUNK = 1 << 22  # characters of FASTA that are read at once


@dataclass(frozen=True)
class Fragments:
    tokens: np.ndarray  # uint8, [rows, LENGTH]
    labels: np.ndarray | None  # [rows]; None unless the file has them

    def __len__(self) -> int:
        return len(self.tokens)


def fasta_records(path: Path) -> Iterator[tuple[str, str]]:
    """(header, residues) of each record, streamed, without the gaps of an alignment or a stop sign."""
    with reading(path) as stream:
        _, first = next(numbered_lines(stream, path), (1, ""))
        if not first.startswith(">"):
            raise UserError(f"{path}: not FASTA, which begins with a > line")
        yield from _records(first, stream, path)


def _records(first: str, stream: IO[str], path: Path) -> Iterator[tuple[str, str]]:
    rest = f"{first[1:]}\n"
    while True:
        more = stream.read(_CHUNK)
        records = (rest + more).split("\n>")
        rest = records.pop() if more else ""
        for record in records:
            header, _, lines = record.partition("\n")
            residues = lines.replace("\n", "")
            yield header, residues if residues.isalpha() else re.sub(r"[\s.*-]", "", residues)
        if len(rest) > MAX_CHARACTERS:
            raise UserError(
                f"{path}: record {rest[:60].splitlines()[0]}: has over {MAX_CHARACTERS:,} characters"
            )
        if not more:
            return


def to_tokens(residues: str, place: str) -> bytes:
    """Z and J, which have no token, become X. `place` names the sequence in an error."""
    if stray := _NOT_A_RESIDUE.search(residues):
        raise UserError(f"{place}: {stray[0]!r} is not a residue")
    return residues.upper().encode().translate(_TO_TOKENS)


def count_ambiguous(residues: str) -> int:
    return sum(map(residues.count, "ZJzj"))


def read_fragments(path: Path) -> Fragments:
    """One row for each sequence: its first LENGTH residues, padded at the end if it has fewer."""
    tokens, labels = bytearray(), list[int]()
    rows = ambiguous = longer = shorter = 0
    for place, residues, label in _entries(path):
        if not residues:
            raise UserError(f"{place}: has no residues")
        tokens += to_tokens(residues, place)[:LENGTH].ljust(LENGTH, b"\0")
        if rows and bool(label) != bool(labels):
            raise UserError(f"{place}: has {'a' if label else 'no'} label, unlike the lines before it")
        if label:
            if not (re.fullmatch(r"[0-9]{1,9}", label) and int(label) < CLASSES):
                raise UserError(f"{place}: the label {label[:20]!r} is not a number from 0 to {CLASSES - 1}")
            labels.append(int(label))
        rows += 1
        check_rows(rows, path)
        ambiguous += count_ambiguous(residues[:LENGTH])
        longer += len(residues) > LENGTH
        shorter += len(residues) < LENGTH
    if not rows:
        raise UserError(f"{path}: holds no sequence")
    for count, what in (
        (ambiguous, "residues Z or J read as X"),
        (longer, f"sequences cut to their first {LENGTH} residues"),
        (shorter, f"sequences padded to {LENGTH} residues"),
    ):
        if count:
            log.warning("%s: %s: %d", path, what, count)
    return Fragments(
        np.frombuffer(tokens, np.uint8).reshape(rows, LENGTH), np.array(labels) if labels else None
    )


def _entries(path: Path) -> Iterator[tuple[str, str, str]]:
    """(place, residues, label or nothing) of each sequence."""
    with reading(path) as stream:
        lines = numbered_lines(stream, path)
        start, first = next(lines, (0, ""))
        if first.startswith(">"):
            for header, residues in _records(first, stream, path):
                yield f"{path}: record {header[:60].strip()}", residues, ""
            return
        if first and not _HEADER.match(first):
            lines = chain([(start, first)], lines)
        for number, line in lines:
            place = f"{path}: line {number}"
            residues, *labels = _BEFORE_LABEL.split(line.rstrip(",; \t"))
            if len(labels) > 1:
                raise UserError(f"{place}: expected residues, then at most `,label` or `;label`")
            yield place, "".join(residues.split()).removesuffix("*"), "".join(labels)


def format_fragments(tokens: np.ndarray, labels: np.ndarray) -> Iterator[str]:
    """Lines in iDASH24's format, `A C D …,7`."""
    letters = bytes.maketrans(bytes(range(1, len(ALPHABET) + 1)), ALPHABET.encode())
    for row, label in zip(tokens, labels, strict=True):
        yield f"{' '.join(row.tobytes().translate(letters).decode())},{label}\n"

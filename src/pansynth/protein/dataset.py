"""The iDASH24 dataset from Pfam FASTA, in two streaming passes: count the families, then cut fragments."""

import json
import logging
import random
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from pansynth.errors import UserError
from pansynth.files import atomic
from pansynth.protein.sequences import Fragments, count_ambiguous, fasta_records, format_fragments, to_tokens
from pansynth.protein.settings import PrepareSettings, path_of
from pansynth.protein.shape import LENGTH

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_ACCESSION = re.compile(r"\s(PF\d{5,})(?:\.\d+)?;")
_FASTA_NAME = re.compile(r"([^.].*?)\.(fa|faa|fas|fasta)(\.(gz|bgz|bz2|xz|zst))?", re.IGNORECASE)


def fasta_files(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    if not source.is_dir():
        cause = "is read twice, so it cannot be a pipe" if source.exists() else "no such file or folder"
        raise UserError(f"{source}: {cause}")
    files = sorted(file for file in source.iterdir() if _FASTA_NAME.fullmatch(file.name))
    if not files:
        raise UserError(f"{source}: holds no FASTA file (.fa, .faa, .fas or .fasta, compressed or not)")
    return files


def family_records(files: list[Path]) -> Iterator[tuple[str, str, Path, str]]:
    """(family, residues, file, header). A header that names no Pfam accession takes its file's name."""
    for file in files:
        named = _FASTA_NAME.fullmatch(file.name)
        default = named[1] if named else file.name
        for header, residues in fasta_records(file):
            accession = _ACCESSION.search(header)
            yield accession[1] if accession else default, residues, file, header


def choose_families(files: list[Path], settings: PrepareSettings) -> dict[str, int]:
    """The families in label order, most frequent first, with their numbers of records."""
    records, usable = Counter[str](), Counter[str]()
    for family, residues, _, _ in family_records(files):
        records[family] += 1
        usable[family] += len(residues) >= LENGTH
    needed = settings.evaluation_per_family / settings.validation_fraction
    chosen: dict[str, int] = {}
    for family in sorted(records, key=lambda family: (-records[family], family)):
        if len(chosen) < settings.families and settings.min_count <= records[family] <= settings.max_count:
            if usable[family] >= needed:
                chosen[family] = records[family]
            else:
                log.warning(
                    "%s is left out: only %d sequences of %d residues", family, usable[family], LENGTH
                )
    if len(chosen) < settings.families:
        raise UserError(
            f"{settings.fasta}: {len(chosen)} of its {len(records):,} families are usable and have from "
            f"min_count={settings.min_count} to max_count={settings.max_count} records, but "
            f"families={settings.families}; their sizes run from {min(records.values()):,} to "
            f"{max(records.values()):,}"
        )
    return chosen


def cut_fragments(files: list[Path], families: list[str], seed: int) -> tuple[Fragments, int]:
    """A random fragment of each sequence that is long enough, and how many residues were Z or J."""
    generator = random.Random(seed)
    label_of = {family: label for label, family in enumerate(families)}
    tokens, labels, ambiguous = bytearray(), bytearray(), 0
    for family, residues, file, header in family_records(files):
        if family in label_of and len(residues) >= LENGTH:
            start = generator.randrange(len(residues) - LENGTH + 1)
            fragment = residues[start : start + LENGTH]
            tokens += to_tokens(fragment, f"{file}: record {header[:60]}")
            labels.append(label_of[family])
            ambiguous += count_ambiguous(fragment)
    rows = np.frombuffer(tokens, np.uint8).reshape(-1, LENGTH)
    return Fragments(rows, np.frombuffer(labels, np.uint8)), ambiguous


def split_rows(labels: np.ndarray, settings: PrepareSettings) -> dict[str, np.ndarray]:
    """The rows of each set, shuffled. Examples and evaluation rows are distinct validation rows."""
    generator = np.random.default_rng(settings.seed)
    held, evaluated = np.zeros(len(labels), bool), np.zeros(len(labels), bool)
    for label in np.unique(labels):
        rows = generator.permutation(np.flatnonzero(labels == label))
        held[rows[: round(len(rows) * settings.validation_fraction)]] = True
        evaluated[rows[: settings.evaluation_per_family]] = True
    order = generator.permutation(len(labels))
    return {
        "train": order[~held[order]],
        "validation": order[held[order]],
        "examples": order[(held & ~evaluated)[order]][: settings.examples],
        "evaluation": order[evaluated[order]],
    }


def prepare(settings: PrepareSettings) -> dict[str, int]:
    """Write the four sets and dataset.json. Returns the size of each set."""
    files = fasta_files(path_of(settings.fasta))
    families = choose_families(files, settings)
    fragments, ambiguous = cut_fragments(files, list(families), settings.seed)
    assert fragments.labels is not None
    sets = split_rows(fragments.labels, settings)
    sizes = {name: len(rows) for name, rows in sets.items()}
    summary = {
        "format_version": FORMAT_VERSION,
        "seed": settings.seed,
        "sizes": sizes,
        "residues_read_as_x": ambiguous,
        "families": [
            {"label": label, "name": name, "records": records, "fragments": int(kept)}
            for (label, kept), (name, records) in zip(
                enumerate(np.bincount(fragments.labels)), families.items(), strict=True
            )
        ],
    }
    out = path_of(settings.out)
    with ExitStack() as stack:  # no file takes its name until all are whole
        stack.enter_context(atomic(out / "dataset.json")).write_text(json.dumps(summary, indent=1) + "\n")
        for name, rows in sets.items():
            with stack.enter_context(atomic(out / f"{name}.list")).open("w") as stream:
                stream.writelines(format_fragments(fragments.tokens[rows], fragments.labels[rows]))
    return sizes

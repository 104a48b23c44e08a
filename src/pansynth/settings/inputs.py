"""Where a dataset's files are, and what they hold, by content."""

import csv
import os
import re
from functools import cache
from pathlib import Path

from pansynth.errors import UserError
from pansynth.files import digest, file_digest, numbered, reading
from pansynth.settings.dataset import FILE_KEYS, DatasetSettings

PACKAGED = Path(__file__).parents[1] / "data"
_SUFFIXES = {
    "gfa": ("gfa", "gfa1"),
    "vcf": ("vcf", "bcf"),
    "fasta": ("fa", "fasta", "fna", "fas"),
    "table": ("tsv", "csv", "txt"),
}
_HEADERS = re.compile(
    r"((name|sequence|path|file|sample|individual|person|subject)s?[ _.-]?(ids?|names?)?|i?id)"
)


def format_of(path: Path) -> str | None:
    suffix = re.sub(r"\.(gz|bgz|bz2|xz|zst)$", "", path.name.lower()).rpartition(".")[2]
    return next((name for name, suffixes in _SUFFIXES.items() if suffix in suffixes), None)


def read_table(path: Path, columns: int) -> list[list[str]]:
    """Rows of at least `columns` cells, split at tabs, commas, semicolons or spaces, without a header."""
    with reading(path) as stream:
        lines = [(number, line) for number, line in numbered(stream, path) if line.strip(" \t\r\n,;")]
    lines = [(number, line.strip()) for number, line in lines if not line.startswith(("#", "sep="))]
    separator = next((mark for mark in "\t,;" if lines and mark in lines[0][1]), " " if columns > 1 else "\t")
    try:
        cells = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for _, line in lines]
    except csv.Error as error:
        raise UserError(f"{path}: not a table: {error}") from error
    filled = sorted({at for row in cells for at, cell in enumerate(row) if cell.strip()})
    rows = [[row[at].strip() for at in filled if at < len(row)] for row in cells]
    for (number, _), row in zip(lines, rows, strict=True):
        if len(row) < columns or not all(row[:columns]):
            raise UserError(f"{path}: line {number} needs {columns} columns")
    rows = rows[1:] if rows and _HEADERS.fullmatch(rows[0][0].lower()) else rows
    if not rows:
        raise UserError(f"{path}: names nobody")
    return rows


def listed_files(table: Path) -> list[tuple[Path, str, str]]:
    """File, person and haplotype of each assembly; a relative path starts at the table's folder."""
    return [(table.parent / os.path.expanduser(row[0]), row[1], row[2]) for row in read_table(table, 3)]


def content_digest(path: Path) -> str:
    try:
        stat = path.stat()
    except OSError as error:
        raise UserError(f"{path}: cannot be read: {error.strerror}") from error
    return _digest(path.absolute(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


@cache
def _digest(path: Path, *version: int) -> str:
    return file_digest(path)


def input_digests(dataset: DatasetSettings) -> dict[str, str]:
    """SHA-256 of each input, by setting. Nothing is downloaded: a preset states its own."""
    digests = {}
    for key in FILE_KEYS:
        if source := dataset.preset.get(key):
            digests[key] = dataset.preset.get(f"{key}_sha256") or content_digest(PACKAGED / source)
        elif value := getattr(dataset, key):
            path = Path(value).expanduser()
            digests[key] = content_digest(path)
            if key in ("path", "public_path") and format_of(path) == "table":
                digests[key] = digest(digests[key], [content_digest(row[0]) for row in listed_files(path)])
    return digests

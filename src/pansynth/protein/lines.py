"""Text files with a line for each sequence, read within limits that keep memory bounded."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

from pansynth.errors import UserError
from pansynth.files import numbered

MAX_CHARACTERS = 10_000_000  # of a line or a FASTA record; titin has 36,000 residues
MAX_ROWS = 10_000_000  # iDASH24 trains on 1,000,000


def numbered_lines(stream: IO[str], path: Path) -> Iterator[tuple[int, str]]:
    """The lines that hold more than empty cells, without a spreadsheet's quotes."""
    for number, line in numbered(stream, path, MAX_CHARACTERS):
        if line.strip(',;" \t\n'):
            yield number, line.replace('"', "").strip()


def check_rows(rows: int, path: Path, limit: int = MAX_ROWS) -> None:
    if rows > limit:
        raise UserError(f"{path}: has over {limit:,} sequences; split it")

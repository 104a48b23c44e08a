"""FASTA files, read a record at a time through pyfaidx."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyfaidx

from pansynth.cache import Cache
from pansynth.cohort import dna
from pansynth.cohort.limits import MAX_FASTA_BASES, MAX_LOCUS
from pansynth.errors import UserError
from pansynth.files import numbered, reading
from pansynth.settings.inputs import content_digest


class Assemblies:
    def __init__(self, path: Path, cache: Cache, limit: int | None = MAX_LOCUS) -> None:
        self.path = path
        # pyfaidx needs an uncompressed file with even lines, and writes its index beside it.
        key = (content_digest(path), limit)
        folder = cache.stage("fasta", key, lambda out: _index_copy(path, out / "copy.fa", limit))
        self._index = pyfaidx.Faidx(str(folder / "copy.fa"), as_raw=True, build_index=False, rebuild=False)
        self.names = list(self._index.index)

    def length(self, row: int) -> int:
        return int(self._index.index[self.names[row]].rlen)

    def read(self, row: int, start: int, end: int) -> tuple[np.ndarray, int]:
        """Bases, and how many ambiguity codes were turned to N."""
        try:
            return dna.clean(self._index.fetch(self.names[row], start + 1, end).encode())
        except dna.NotDNA as error:
            raise UserError(f"{self.path}: {self.names[row]}: {error}") from error

    def bases(self, row: int) -> np.ndarray:
        return self.read(row, 0, self.length(row))[0]


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """A generator, so that a failure to write the copy is not blamed on the input."""
    with reading(path) as stream:
        yield from numbered(stream, path)


def _index_copy(path: Path, copy: Path, limit: int | None) -> None:
    lengths: dict[str, int] = {}
    name, total = None, 0
    with copy.open("w", encoding="utf-8") as out:
        for number, line in _lines(path):
            line = line.strip()
            if line.startswith(">"):
                out.write("\n" if name else "")
                name = next(iter(line[1:].split()), "")
                if not name or name in lengths:
                    cause = f"a second record named {name}" if name else "a record without a name"
                    raise UserError(f"{path}: line {number}: {cause}")
                lengths[name] = 0
                out.write(f">{name}\n")
            elif line and not line.startswith(";"):
                if name is None:
                    raise UserError(f"{path}: line {number}: not FASTA, which begins with a > line")
                if not line.isascii():
                    raise UserError(f"{path}: line {number}: holds something that is not a base")
                written = out.write(line.replace(" ", ""))
                lengths[name], total = lengths[name] + written, total + written
                if limit and total > MAX_FASTA_BASES:
                    raise UserError(f"{path}: has over {MAX_FASTA_BASES:,} bases; take a shorter locus")
                if limit and lengths[name] > limit:
                    raise UserError(
                        f"{path}: {name} is longer than {limit:,} bases; cut out one locus: find it with "
                        "`minimap2 -x asm5 assembly.fa locus.fa`, then `samtools faidx assembly.fa CONTIG:FIRST-LAST`"
                    )
        out.write("\n")
    if not lengths:
        raise UserError(f"{path}: holds no sequence")
    if empty := [name for name, length in lengths.items() if not length]:
        raise UserError(f"{path}: record {empty[0]} has no bases; is the file cut off?")
    pyfaidx.Faidx(str(copy)).close()

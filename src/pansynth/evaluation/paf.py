"""Alignment scores from a PAF file of wfmash or minimap2."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pansynth.errors import UserError
from pansynth.evaluation.identity import LEAST_IDENTITY, Identity, identity_scores
from pansynth.evaluation.result import Scores
from pansynth.files import numbered, reading

_OPERATION = re.compile(r"([0-9]+)([=XMIDNSHP])")


@dataclass(frozen=True)
class _Record:
    query: str
    start: int
    end: int
    identity: Identity


def paf_scores(paf: Path, lengths: dict[str, int]) -> Scores:
    """`lengths` has every query, since those that did not align are missing from the file."""
    records = defaultdict(list)
    with reading(paf) as stream:
        for number, line in numbered(stream, paf):
            try:
                record = _parse(line, lengths) if line.strip() else None
            except (ValueError, OverflowError) as error:
                raise UserError(f"{paf}, line {number}: {str(error)[:200]}") from error
            if record and record.identity.gi >= LEAST_IDENTITY:
                records[record.query].append(record)
    aligned = (pair for query, found in records.items() for pair in _once_each(found, lengths[query]))
    return identity_scores("paf", aligned, sum(lengths.values()))


def _once_each(records: list[_Record], length: int) -> Iterator[tuple[int, Identity]]:
    """Give each base to the alignment with the most identical bases among those that cover it."""
    free = np.ones(length, bool)
    for record in sorted(records, key=lambda record: (record.start - record.end) * record.identity.gi):
        yield int(np.count_nonzero(free[record.start : record.end])), record.identity
        free[record.start : record.end] = False


def _parse(line: str, lengths: dict[str, int]) -> _Record | None:
    fields = line.rstrip("\r\n").split("\t")
    if len(fields) < 12:
        raise ValueError(f"a PAF line has at least 12 tab-separated columns, and this has {len(fields)}")
    query = fields[0]
    if query not in lengths:
        raise ValueError(f"query {query[:80]!r} is not among the synthetic sequences")
    try:
        length, start, end, matches, columns = (int(fields[column]) for column in (1, 2, 3, 9, 10))
    except ValueError:
        raise ValueError("columns 2 to 4, 10 and 11 must be whole numbers") from None
    if length != lengths[query]:
        raise ValueError(f"query {query!r} has {length} bases here but {lengths[query]} in the sequences")
    if not 0 <= start <= end <= length:
        raise ValueError(f"{start}-{end} is not a range of a query of {length} bases")
    if fields[4] == "*" or start == end:  # an unmapped query, as `minimap2 --paf-no-hit` lists it
        return None
    identity = _identity({field[:2]: field[5:] for field in fields[12:]}, end - start, matches, columns)
    if not (0 <= identity.gi <= 1 and 0 <= identity.bi <= 1):
        raise ValueError("its counts and tags give an identity outside 0 to 1")
    return _Record(query, start, end, identity)


def _identity(tags: dict[str, str], span: int, matches: int, columns: int) -> Identity:
    if "cg" in tags:
        if _OPERATION.sub("", tags["cg"]):
            raise ValueError("the cg tag is not a CIGAR string")
        cigar = [(int(length), operation) for length, operation in _OPERATION.findall(tags["cg"])]
        spelled = sum(length for length, operation in cigar if operation in "=XMI")
        if spelled != span:
            raise ValueError(f"the CIGAR covers {spelled} query bases, and columns 3 and 4 say {span}")
        return Identity.of(cigar, edits=columns - matches if "M" in tags["cg"] else None)
    if columns > 0 and "gi" in tags:
        return Identity(float(tags["gi"]), float(tags.get("bi", matches / columns)))
    if columns > 0 and "de" in tags:
        return Identity(1 - float(tags["de"]), matches / columns)
    raise ValueError("no CIGAR and no gi or de tag to score; run minimap2 with -c, or wfmash without -m")

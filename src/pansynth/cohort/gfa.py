"""GFA 1.0 and 1.1: segments, links, and paths as P or W lines."""

import codecs
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pansynth.cohort import dna
from pansynth.cohort.graph import Graph, unique_edges
from pansynth.cohort.limits import MAX_GFA_BYTES, MAX_GRAPH_BASES, MAX_LOCUS
from pansynth.cohort.ragged import Ragged
from pansynth.errors import UserError
from pansynth.files import numbered, reading

_COLUMNS = {b"S": 3, b"L": 5, b"P": 3, b"W": 7}
_CUT = "cut out one locus, for example with `odgi extract -r PATH:FIRST-LAST`"
_NO_OVERLAP = re.compile(rb"\*?|(0+[MIDNSHPX=])+|0|OM")


@dataclass(frozen=True, eq=False)
class GraphWalks:
    graph: Graph
    walks: Ragged
    names: list[str]
    ambiguous_bases: int = 0

    def bases(self, row: int) -> np.ndarray:
        return self.graph.spell(self.walks[row])

    def length(self, row: int) -> int:
        return self.graph.length(self.walks[row])


@dataclass
class _Records:
    """A file's records by type, each with its line number."""

    path: Path
    of: dict[bytes, list[tuple[int, list[bytes]]]] = field(default_factory=dict)
    unended: int = 0  # the last line's number, if it has no newline

    def error(self, line: int, cause: str) -> UserError:
        hint = "; is the file cut off?" if line == self.unended else ""
        return UserError(f"{self.path}: line {line}: {cause}{hint}")


def read_gfa(path: Path) -> GraphWalks:
    records = _read_records(path)
    if not records.of[b"S"]:
        raise UserError(f"{path}: no S lines; this is not a GFA graph")
    if not records.of[b"P"] and not records.of[b"W"]:
        raise UserError(f"{path}: no P or W lines; a graph without paths (such as rGFA) holds no haplotypes")
    handles, nodes, ambiguous = _segments(records)
    graph = Graph(nodes, _links(records, handles))
    walks: dict[str, np.ndarray] = {}
    for line, fields in sorted(records.of[b"P"] + records.of[b"W"]):
        name, walk = _path(records, line, fields, handles, graph)
        if name in walks:
            raise records.error(line, f"a second path named {name}")
        walks[name] = walk
    return GraphWalks(graph, Ragged.of(walks.values()), list(walks), ambiguous)


def _read_records(path: Path) -> _Records:
    records = _Records(path, {kind: [] for kind in _COLUMNS})
    with reading(path, "rb") as stream:
        size = bases = 0
        for number, line in numbered(stream, path):
            if not line.endswith(b"\n"):
                records.unended = number
            fields = line.removeprefix(codecs.BOM_UTF8).strip().split(b"\t")
            kind = fields[0]
            if kind in _COLUMNS:
                if len(fields) < _COLUMNS[kind]:
                    raise records.error(number, f"{_text(kind)} line with only {len(fields)} columns")
                records.of[kind].append((number, fields))
                size, bases = size + len(line), bases + len(fields[2]) * (kind == b"S")
                if size > MAX_GFA_BYTES or bases > MAX_GRAPH_BASES:
                    cause = f"passes {MAX_GFA_BYTES:,} bytes, or {MAX_GRAPH_BASES:,} bases of segments"
                    raise records.error(number, f"the graph {cause}; {_CUT}")
            elif kind[:2] in (b"S ", b"L ", b"P ", b"W "):
                raise records.error(number, "columns must be separated by tabs, not spaces")
            elif kind == b"H" and any(tag.startswith(b"VN:Z:2") for tag in fields):
                raise records.error(number, "GFA 2 is not read; convert it to GFA 1")
    return records


def _segments(records: _Records) -> tuple[dict[bytes, int], Ragged, int]:
    """Handles as P and W lines write them (`s1+`, `>s1`), node sequences, and the count of ambiguity codes."""
    handles: dict[bytes, int] = {}
    segments = records.of[b"S"]
    for node, (line, (_, name, sequence, *_)) in enumerate(segments):
        if name + b"+" in handles:
            raise records.error(line, f"a second segment named {_text(name)}")
        if sequence in (b"*", b""):
            raise records.error(line, f"segment {_text(name)} has no sequence")
        handles[name + b"+"], handles[name + b"-"] = 2 * node, 2 * node + 1
        handles[b">" + name], handles[b"<" + name] = 2 * node, 2 * node + 1
    lengths = np.array([len(fields[2]) for _, fields in segments])
    try:
        bases, ambiguous = dna.clean(b"".join(fields[2] for _, fields in segments))
    except dna.NotDNA as error:
        line = segments[np.searchsorted(np.cumsum(lengths), error.position, "right")][0]
        raise records.error(line, str(error)) from error
    return handles, Ragged.with_lengths(bases, lengths), ambiguous


def _links(records: _Records, handles: dict[bytes, int]) -> np.ndarray:
    ends: list[int] = []
    for line, fields in records.of[b"L"]:
        if len(fields) > 5 and not _NO_OVERLAP.fullmatch(fields[5]):
            raise records.error(line, f"link overlaps by {_text(fields[5])}; make the graph blunt first")
        try:
            ends += handles[fields[1] + fields[2]], handles[fields[3] + fields[4]]
        except KeyError as error:
            raise records.error(line, f"link to {_text(error.args[0])}, which no S line defines") from error
    return unique_edges(*np.array(ends, np.int32).reshape(-1, 2).T)


def _path(
    records: _Records, line: int, fields: list[bytes], handles: dict[bytes, int], graph: Graph
) -> tuple[str, np.ndarray]:
    if fields[0] == b"P":
        name, steps = _text(fields[1]), fields[2].split(b",")
    else:
        sample, phase, contig, start = map(_text, fields[1:5])
        name = f"{sample}#{phase}#{contig}" + (
            f":{start}-{_text(fields[5])}" if start not in ("0", "*") else ""
        )
        steps = fields[6].replace(b">", b"\t>").replace(b"<", b"\t<").lstrip(b"\t").split(b"\t")
    try:
        walk = np.fromiter(map(handles.__getitem__, steps), np.int32, len(steps))
    except KeyError as error:
        raise records.error(
            line, f"{name} visits {_text(error.args[0])!r}, which no S line defines"
        ) from error
    if len(missing := np.flatnonzero(~graph.joins(walk))):
        a, b = map(_text, steps[missing[0] : missing[0] + 2])
        raise records.error(line, f"{name} goes from {a} to {b}, which no L line joins")
    if (length := graph.length(walk)) > MAX_LOCUS:
        raise records.error(line, f"{name} is longer than {MAX_LOCUS:,} bases; {_CUT}")
    if line == records.unended and _stops_short(records, fields, length):
        raise records.error(line, f"{name} stops short")
    return name, walk


def _stops_short(records: _Records, fields: list[bytes], length: int) -> bool:
    """A path cut between two steps is well formed; only its stated length or its siblings give it away."""
    if fields[0] == b"W":
        return fields[4].isdigit() and fields[5].isdigit() and length < int(fields[5]) - int(fields[4])
    others = [other for _, other in records.of[b"P"] if other is not fields]
    return len(fields) == 3 and bool(others) and all(len(other) > 3 for other in others)


def _text(value: bytes) -> str:
    return value.decode(errors="replace")

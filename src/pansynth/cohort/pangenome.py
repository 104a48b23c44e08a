"""The graph that a tokenizer is built on, and a haplotype's place on it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pansynth.cohort.dna import CODE, LETTERS
from pansynth.cohort.graph import Graph
from pansynth.cohort.ragged import Ragged
from pansynth.cohort.variants import Locus, Variant
from pansynth.files import read_arrays, read_json, write_arrays, write_json
from pansynth.validation import validated

FORMAT_VERSION = 1
NO_CUTS = np.empty(0, np.int64)


@dataclass(frozen=True)
class Alleles:
    """What the nodes of a graph built from a VCF mean."""

    locus: Locus
    variants: list[Variant]
    node_variants: np.ndarray  # the variant whose call a node stands for, or -1

    def carried(self, walk: np.ndarray) -> np.ndarray:
        variants = self.node_variants[walk >> 1]
        return variants[variants >= 0]


@dataclass(frozen=True)
class Pangenome:
    graph: Graph
    starts: np.ndarray  # handles at which a haplotype may start
    ends: np.ndarray
    alleles: Alleles | None = None

    @staticmethod
    def of_walks(graph: Graph, walks: Ragged) -> "Pangenome":
        firsts, lasts = walks.values[walks.offsets[:-1]], walks.values[walks.offsets[1:] - 1]
        return Pangenome(graph, np.unique(firsts), np.unique(lasts))

    def save(self, folder: Path) -> None:
        arrays = {
            "bases": self.graph.nodes.values,
            "offsets": self.graph.nodes.offsets,
            "edges": self.graph.edges,
            "starts": self.starts,
            "ends": self.ends,
        }
        facts: dict[str, Any] = {"format_version": FORMAT_VERSION}
        if self.alleles:
            arrays["node_variants"] = self.alleles.node_variants
            facts["locus"] = asdict(self.alleles.locus) | {"bases": self.alleles.locus.bases.decode()}
            facts["variants"] = [
                f"{v.position} {v.ref.decode()} {v.alt.decode()}" for v in self.alleles.variants
            ]
        write_arrays(folder / "graph.safetensors", arrays)
        write_json(folder / "graph.json", facts)

    @staticmethod
    def load(folder: Path) -> "Pangenome":
        facts = read_json(folder / "graph.json", FORMAT_VERSION)
        types = {"bases": "uint8", "offsets": "int64", "edges": "int32", "starts": "int32", "ends": "int32"}
        arrays = read_arrays(folder / "graph.safetensors", **types)
        alleles = None
        if "locus" in facts:
            rows = (row.encode().split() for row in facts["variants"])
            alleles = Alleles(
                validated(Locus, facts["locus"], folder / "graph.json"),
                [Variant(int(at), ref, alt) for at, ref, alt in rows],
                arrays["node_variants"].astype(np.int32, casting="same_kind").ravel(),
            )
        graph = Graph(Ragged(arrays["bases"], arrays["offsets"]), arrays["edges"].reshape(-1, 2))
        loaded = Pangenome(graph, arrays["starts"], arrays["ends"], alleles)
        loaded._check()
        return loaded

    def _check(self) -> None:
        """Compiled code trusts these arrays, and the file may be a stranger's."""
        nodes = self.graph.nodes
        handles = np.concatenate([self.graph.edges.ravel(), self.starts, self.ends])
        sound = [
            handles.min() >= 0 and handles.max() < 2 * len(nodes),
            nodes.offsets[0] == 0 and nodes.offsets[-1] == len(nodes.values) and nodes.lengths.min() >= 0,
            np.array_equal(LETTERS[CODE[nodes.values]], nodes.values),
        ]
        if alleles := self.alleles:
            calls = alleles.node_variants
            sound.append(len(calls) == len(nodes) and calls.max() < len(alleles.variants))
            sound.append(
                all(0 <= variant.position < len(alleles.locus.bases) for variant in alleles.variants)
            )
            sound.append(0 <= alleles.locus.start < 2**40 and len(alleles.locus.contig.split()) == 1)
        if not all(sound):
            raise ValueError("the graph's arrays do not agree")

    def walk_spelling(self, prefix: np.ndarray) -> tuple[np.ndarray, int]:
        """The walk from a start that spells most of these bases, and how many of them it spells."""
        graph = self.graph
        pending = [(int(handle), 0, -1) for handle in self.starts[::-1]]
        taken: list[tuple[int, int]] = []  # handle, and the index here of the step before it
        seen, best, reached = set(), -1, 0
        while pending and reached < len(prefix):
            handle, at, before = pending.pop()
            bases = graph.spell(np.array([handle], np.int32))[: len(prefix) - at]
            if (handle, at) in seen or not np.array_equal(bases, prefix[at : at + len(bases)]):
                continue
            seen.add((handle, at))
            taken.append((handle, before))
            if (at := at + len(bases)) > reached:
                best, reached = len(taken) - 1, at
            pending += [(int(after), at, len(taken) - 1) for after in graph.successors[handle][::-1]]
        walk = []
        while best >= 0:
            handle, best = taken[best]
            walk.append(handle)
        return np.array(walk[::-1], np.int32), reached


@dataclass(frozen=True)
class Placement:
    """One haplotype on the graph. It depends on that haplotype and the graph alone."""

    walk: np.ndarray | None  # the nearest walk; None if nothing aligns
    own: Callable[[], tuple[np.ndarray, np.ndarray]]  # its own bases on the graph's strand, and node cuts
    changed: int = 0  # bases in which the walk differs
    trimmed: int = 0  # bases that overhang the graph

    @staticmethod
    def of_walk(graph: Graph, walk: np.ndarray) -> "Placement":
        return Placement(walk, lambda: (graph.spell(walk), np.cumsum(graph.node_lengths[walk >> 1])))

    @staticmethod
    def unplaced(bases: np.ndarray) -> "Placement":
        return Placement(None, lambda: (bases, NO_CUTS))

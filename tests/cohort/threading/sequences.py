"""Simulated sequences, and what must hold for any graph and any threading."""

import edlib
import numpy as np

from pansynth.cohort import dna
from pansynth.cohort.graph import Graph, edges_taken
from pansynth.cohort.ragged import Ragged
from pansynth.cohort.threading import Threader, Threading, build_graph


def random_bases(rng: np.random.Generator, *lengths: int) -> list[np.ndarray]:
    return [dna.LETTERS[rng.integers(4, size=length)] for length in lengths]


def joined(*parts: np.ndarray) -> np.ndarray:
    return np.concatenate(parts)


def with_snps(bases: np.ndarray, sites, shift: int = 1) -> np.ndarray:
    bases = bases.copy()
    bases[sites] = dna.LETTERS[(dna.CODE[bases[sites]] + shift) % 4]
    return bases


def mutated(rng: np.random.Generator, bases: np.ndarray, events: int, scale: int) -> np.ndarray:
    """SNPs, and indels, duplications, inversions, Ns and microsatellites of up to `scale` bases."""
    for _ in range(events):
        start = int(rng.integers(len(bases) + 1))
        size = int(scale ** rng.random())
        old = bases[start : start + size]
        new, unit = random_bases(rng, size, int(rng.integers(1, 5)))
        choices = [
            with_snps(old, slice(1)),
            with_snps(old, slice(1), 2),
            old[:0],
            joined(new, old),
            np.tile(old, rng.integers(2, 4)),
            dna.reverse_complement(old),
            np.full(len(old), dna.N, np.uint8),
            joined(np.resize(unit, size), old),
        ]
        bases = joined(bases[:start], choices[rng.integers(len(choices))], bases[start + size :])
    return bases


def as_assembled(rng: np.random.Generator, bases: np.ndarray) -> np.ndarray:
    """Perhaps a fragment, perhaps with overhangs, on either strand."""
    if rng.random() < 0.3:
        bases = bases[slice(*np.sort(rng.integers(len(bases) + 1, size=2)))]
    if rng.random() < 0.3:
        before, after = random_bases(rng, *rng.integers(len(bases) // 3 + 1, size=2))
        bases = joined(before, bases, after)
    return dna.reverse_complement(bases) if rng.random() < 0.5 else bases


def distance(first: np.ndarray, second: np.ndarray) -> int:
    if not len(first) or not len(second):
        return len(first) + len(second)
    return edlib.align(first.tobytes(), second.tobytes())["editDistance"]


def checked_build(sequences: list[np.ndarray]) -> tuple[Graph, Ragged]:
    graph, walks = build_graph(iter(sequences))
    for bases, walk in zip(sequences, walks, strict=True):
        assert graph.spell(walk).tobytes() in (bases.tobytes(), dna.reverse_complement(bases).tobytes())
    assert walks.values.dtype == np.int32
    assert (graph.node_lengths > 0).all()
    assert np.array_equal(graph.edges, edges_taken(walks))
    assert list(dict.fromkeys((walks.values >> 1).tolist())) == list(range(len(graph.nodes)))
    return graph, walks


def checked_thread(threader: Threader, graph: Graph, bases: np.ndarray) -> Threading | None:
    found = threader.thread(bases)
    if found is None:
        return None
    assert found.reverse == threader.is_reverse(bases)
    assert found.walk.dtype == np.int32 and len(found.walk)
    assert graph.joins(found.walk).all()
    assert 0 <= found.start < found.end <= len(bases)
    assert found.cuts.dtype == np.int64 and (np.diff(found.cuts) > 0).all()
    assert (found.cuts[0], found.cuts[-1]) == (found.start, found.end)
    assert found.changed >= true_distance(graph, bases, found)
    if not found.changed:
        assert np.array_equal(np.diff(found.cuts), graph.node_lengths[found.walk >> 1])
    return found


def true_distance(graph: Graph, bases: np.ndarray, found: Threading) -> int:
    turned = dna.reverse_complement(bases) if found.reverse else bases
    return distance(turned[found.start : found.end], graph.spell(found.walk))


def assert_walks_thread_exactly(threader: Threader, graph: Graph, walks: Ragged) -> None:
    for walk in filter(len, walks):
        found = checked_thread(threader, graph, graph.spell(walk))
        assert (found.reverse, found.start, found.end, found.changed) == (False, 0, graph.length(walk), 0)

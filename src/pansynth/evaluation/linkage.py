"""Linkage disequilibrium: r² between SNPs, in the truth and in a sample."""

import numpy as np

from pansynth.evaluation.result import Scores, plotted
from pansynth.kernels import kernel, subroutine

FARTHEST = 100_000  # bases between the SNPs of a pair
EDGES = np.array(
    [0, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000, FARTHEST]
)  # of the decay's bins


def linkage_scores(positions: np.ndarray, truth: np.ndarray, sample: np.ndarray) -> Scores:
    """`truth` and `sample` are bool [sites, haplotypes]."""
    sums = np.zeros((len(EDGES) - 1, 5))
    _sum_pairs(positions, EDGES, *_packed(truth), *_packed(sample), sums)
    pairs, distance, in_truth, in_sample, squared_error = sums[sums[:, 0] > 0].T
    if not len(pairs):
        return Scores()
    return Scores(
        {
            "useful/r2_error": np.sqrt(squared_error.sum() / pairs.sum()),
            "useful/ld_decay_error": np.sqrt(np.mean(((in_sample - in_truth) / pairs) ** 2)),
        },
        {
            "ld_decay": {
                "distance": plotted(distance / pairs, 0),
                "truth": plotted(in_truth / pairs),
                "sample": plotted(in_sample / pairs),
            }
        },
    )


def _packed(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Bits, carrier counts, and the factor that scales a covariance to r: 0 where a site does not vary."""
    haplotypes = matrix.shape[1]
    bits = np.packbits(np.pad(matrix, ((0, 0), (0, -haplotypes % 64))), axis=1).view(np.uint64)
    counts = np.count_nonzero(matrix, axis=1)
    spread = np.sqrt(counts * (haplotypes - counts))
    return bits, counts, np.divide(1, spread, out=np.zeros(len(counts)), where=spread > 0), haplotypes


@subroutine
def _r2(bits: np.ndarray, counts: np.ndarray, scales: np.ndarray, haplotypes: int, a: int, b: int) -> float:
    both = 0
    for column in range(bits.shape[1]):
        word = bits[a, column] & bits[b, column]
        while word:  # LLVM turns this loop into one popcount instruction
            word &= word - np.uint64(1)
            both += 1
    r = (both * haplotypes - counts[a] * counts[b]) * scales[a] * scales[b]
    return r * r


@kernel
def _sum_pairs(
    positions: np.ndarray,
    edges: np.ndarray,
    truth_bits: np.ndarray,
    truth_counts: np.ndarray,
    truth_scales: np.ndarray,
    truth_size: int,
    sample_bits: np.ndarray,
    sample_counts: np.ndarray,
    sample_scales: np.ndarray,
    sample_size: int,
    sums: np.ndarray,
) -> None:
    for a in range(len(positions)):
        b = a + 1
        for band in range(len(sums)):
            while b < len(positions) and positions[b] - positions[a] <= edges[band + 1]:
                in_truth = _r2(truth_bits, truth_counts, truth_scales, truth_size, a, b)
                in_sample = _r2(sample_bits, sample_counts, sample_scales, sample_size, a, b)
                sums[band, 0] += 1
                sums[band, 1] += positions[b] - positions[a]
                sums[band, 2] += in_truth
                sums[band, 3] += in_sample
                sums[band, 4] += (in_sample - in_truth) ** 2
                b += 1

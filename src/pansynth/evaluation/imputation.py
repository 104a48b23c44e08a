"""A downstream task: impute real people's masked SNPs, with a sample as the Li–Stephens reference panel."""

import numpy as np

from pansynth.evaluation.result import Scores, spread_out
from pansynth.kernels import reordering_kernel

TYPED_EVERY = 5  # one common SNP in five is seen, as on a genotyping array
LARGEST_PANEL = 1000  # haplotypes
MOST_ALLELES = 300_000  # sites × haplotypes imputed; long loci take fewer haplotypes
RECOMBINATION = 5e-4  # 4·Ne·r a base, for Ne of 10,000 and 1.25 cM/Mb
MISCOPY = 1e-3


def imputation_scores(positions: np.ndarray, truth: np.ndarray, sample: np.ndarray) -> Scores:
    """`truth` and `sample` are bool [sites, haplotypes]."""
    typed = np.arange(len(positions)) % TYPED_EVERY == TYPED_EVERY // 2
    if not typed.any():
        return Scores()
    truth = truth[:, spread_out(truth.shape[1], max(16, MOST_ALLELES // len(positions)))]
    panel = sample[:, spread_out(sample.shape[1], LARGEST_PANEL)]
    dosages, actual = impute(positions, typed, truth, panel)[~typed], truth[~typed]
    varying = actual.any(1) & ~actual.all(1)
    if not varying.any():
        return Scores()
    x, y = (matrix[varying] - matrix[varying].mean(1, keepdims=True) for matrix in (dosages, actual))
    # A dosage that is constant up to rounding has learnt nothing, so its r² is 0.
    r2 = (x * y).mean(1) ** 2 / (np.maximum((x * x).mean(1), 1e-10) * (y * y).mean(1))
    return Scores(
        {"useful/imputation_r2": r2.mean(), "useful/imputation_error": ((dosages > 0.5) != actual).mean()}
    )


def impute(positions: np.ndarray, typed: np.ndarray, alleles: np.ndarray, panel: np.ndarray) -> np.ndarray:
    """[sites, haplotypes]: the chance of each allele, given `alleles` at the typed sites alone."""
    seen = np.flatnonzero(typed)
    size = panel.shape[1]
    switches = -np.expm1(-RECOMBINATION * np.diff(positions[seen], prepend=-np.inf) / size)
    # A site between two typed ones mixes their copying probabilities, by its distance from each.
    between = np.interp(positions, positions[seen], np.arange(len(seen)))
    dosages = np.empty(alleles.shape[::-1])
    _impute(
        np.ascontiguousarray(panel, np.float32),
        seen,
        np.ascontiguousarray(alleles[seen].T, np.float32),
        np.maximum(switches, 1e-9).astype(np.float32),
        between,
        np.empty((len(seen), size), np.float32),
        np.empty(size, np.float32),
        dosages,
    )
    return dosages.T


@reordering_kernel
def _impute(
    panel: np.ndarray,
    seen: np.ndarray,
    observed: np.ndarray,
    switches: np.ndarray,
    between: np.ndarray,
    copying: np.ndarray,
    behind: np.ndarray,
    dosages: np.ndarray,
) -> None:
    size, one, miscopy = len(behind), np.float32(1), np.float32(MISCOPY)
    for haplotype in range(len(observed)):
        total = one
        for step in range(len(seen)):  # forward; `total` is the sum of the row before
            stay, jump = (one - switches[step]) / total, switches[step] / np.float32(size)
            alleles, allele, total = panel[seen[step]], observed[haplotype, step], np.float32(0)
            for source in range(size):
                prior = stay * copying[step - 1, source] + jump if step else jump
                copying[step, source] = prior * (one - miscopy if alleles[source] == allele else miscopy)
                total += copying[step, source]
        for source in range(size):
            behind[source] = one
        for step in range(len(seen) - 1, -1, -1):  # backward, turning each row into the posterior
            alleles, allele = panel[seen[step]], observed[haplotype, step]
            total = mass = np.float32(0)
            for source in range(size):
                copying[step, source] *= behind[source]
                mass += copying[step, source]
                behind[source] *= one - miscopy if alleles[source] == allele else miscopy
                total += behind[source]
            stay, jump, scale = (one - switches[step]) / total, switches[step] / np.float32(size), one / mass
            for source in range(size):
                copying[step, source] *= scale
                behind[source] = stay * behind[source] + jump
        for site in range(len(between)):
            left = int(between[site])
            right, share = min(left + 1, len(seen) - 1), np.float32(between[site] - left)
            total = np.float32(0)
            for source in range(size):
                weight = copying[left, source] + share * (copying[right, source] - copying[left, source])
                total += weight * panel[site, source]
            dosages[haplotype, site] = total

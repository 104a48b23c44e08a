"""The longest stretch of the reference over which a haplotype has the same SNPs as some member's."""

import numpy as np

from pansynth.cohort.ragged import Ragged
from pansynth.evaluation.snps import position, stacked
from pansynth.kernels import kernel


def longest_stretches(members: Ragged, queries: Ragged) -> np.ndarray:
    """In bases, for each query, between the members' first and last SNP."""
    first, last = position(members.values.min()), position(members.values.max())
    everyone = stacked(members, queries)
    inside = (position(everyone.values) >= first) & (position(everyone.values) <= last)
    keys = np.sort(everyone.values[inside] * len(everyone) + everyone.rows[inside])
    sites, carriers = np.divmod(keys, len(everyone))
    starts = np.flatnonzero(np.diff(sites, prepend=-1))
    order = np.tile(np.arange(len(everyone)), (2, 1))
    longest = np.zeros(len(everyone), np.int64)
    _sweep(
        np.append(position(sites[starts]), last + 1),
        np.append(starts, [len(sites), len(sites)]),
        carriers,
        len(members),
        order,
        np.full(order.shape, first),
        np.zeros(len(everyone), bool),
        longest,
    )
    return longest[len(members) :]


@kernel
def _sweep(
    positions: np.ndarray,
    offsets: np.ndarray,
    carriers: np.ndarray,
    members: int,
    orders: np.ndarray,
    starts: np.ndarray,
    carries: np.ndarray,
    longest: np.ndarray,
) -> None:
    """Durbin's positional Burrows–Wheeler transform.

    `order` sorts the haplotypes by their alleles read backwards from the site, and `since` is where each
    began to equal the one before it. So a query's longest match so far is with the nearest member on
    either side. Rows 0 and 1 of `orders` and `starts` take turns as this site's and the next one's.
    """
    count = len(longest)
    for site in range(len(positions)):
        here, order, since = positions[site], orders[site % 2], starts[site % 2]
        start = here
        for rank in range(count):
            start = 0 if order[rank] < members else max(start, since[rank])
            if order[rank] >= members:
                longest[order[rank]] = max(longest[order[rank]], here - start)
        start = here
        for rank in range(count - 1, -1, -1):
            if order[rank] >= members:
                longest[order[rank]] = max(longest[order[rank]], here - start)
            start = since[rank] if order[rank] < members else max(start, since[rank])

        for carrier in range(offsets[site], offsets[site + 1]):
            carries[carriers[carrier]] = True
        new_order, new_since = orders[1 - site % 2], starts[1 - site % 2]
        without, having = 0, count - (offsets[site + 1] - offsets[site])
        since_without = since_having = here + 1
        for rank in range(count):
            since_without, since_having = max(since_without, since[rank]), max(since_having, since[rank])
            if carries[order[rank]]:
                carries[order[rank]] = False
                new_order[having], new_since[having] = order[rank], since_having
                having, since_having = having + 1, 0
            else:
                new_order[without], new_since[without] = order[rank], since_without
                without, since_without = without + 1, 0

"""Find the target, strand and place that a segment aligns to best, without aligning it to them all.

A cost is what an alignment loses against a perfect one, under minimap2's default scoring. The chunks that
a target lacks bound its cost from below. Targets are tried in the order of that bound, each by a chain of
anchors whose links are compared base by base, until no other can do better.
"""

import numpy as np

from pansynth.evaluation.anchors import ENTRY_BITS, ENTRY_MASK, K, Query, Targets
from pansynth.kernels import kernel, subroutine

MATCH = 2
MISMATCH = 6  # the match lost and the penalty; no difference costs less
MOST_TRIES = 96  # reached only when the bound says little, as for a segment far from every target
LONGEST_LINK = 20_000  # bases; minimap2 bridges no longer gap
LOOKBACK = 600  # hits that a link may skip
NEAR = 100  # bases between two diagonals
GIVE_UP = 60  # drop in score that ends an extension
CHANCE = 50  # score that a stray anchor can reach in unrelated sequence
UNPLACED = 2**30


def place(targets: Targets, query: Query, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Place segments given on both strands, as [segments, 2] ranges of the query.

    Returns [segments, 5]: cost (or UNPLACED), strand, target, and the range of the target to align to.
    """
    firsts = np.searchsorted(query.ends, starts + K)
    lasts = np.maximum(firsts, np.searchsorted(query.ends, ends, side="right"))
    places = np.full((len(starts), 5), UNPLACED)
    bounds = np.empty((3, len(targets.offsets) - 1), np.int32)
    anchors = np.empty(((lasts - firsts).max(initial=0), 2), np.int64)
    hits = np.empty((64 * len(anchors), 7), np.int64)
    spelled = np.empty(LONGEST_LINK, np.uint8)
    _place(
        targets, query, np.stack([starts, ends, firsts, lasts], -1), places, bounds, anchors, hits, spelled
    )
    gains = MATCH * (ends - starts)[:, 0] - places[:, 0]
    places[(places[:, 0] > 0) & (gains < CHANCE), 0] = UNPLACED
    return places


@kernel
def _place(
    targets: Targets,
    query: Query,
    segments: np.ndarray,
    places: np.ndarray,
    bounds: np.ndarray,
    anchors: np.ndarray,
    hits: np.ndarray,
    spelled: np.ndarray,
) -> None:
    for segment in range(len(segments)):
        for strand in range(2):
            _bound(targets.absent, query, segments[segment, strand], bounds[strand], bounds[2])
        for _ in range(MOST_TRIES):
            least = np.int32(UNPLACED)
            for target in range(bounds.shape[1]):  # the least first, as that loop is vectorized
                least = min(least, min(bounds[0, target], bounds[1, target]))
            if least >= places[segment, 0]:
                break
            target = 0
            while bounds[0, target] != least and bounds[1, target] != least:
                target += 1
            strand = 0 if bounds[0, target] == least else 1
            bounds[strand, target] = UNPLACED
            span = segments[segment, strand]
            found = _find_hits(targets, query, target, span, anchors, hits)
            cost, start, end = _chain(targets, query, target, span, hits[:found], spelled)
            if cost < places[segment, 0]:
                best = places[segment]
                best[0], best[1], best[2], best[3], best[4] = cost, strand, target, start, end


@subroutine
def _bound(absent: np.ndarray, query: Query, span: np.ndarray, bound: np.ndarray, reach: np.ndarray) -> None:
    """Missing chunks that do not overlap each need a difference of their own."""
    for target in range(len(bound)):
        bound[target] = reach[target] = 0
    for anchor in range(span[2] + 1, span[3]):
        lacks = absent[query.chunks[anchor]]
        start, end = np.int32(query.ends[anchor - 1] - K - span[0]), np.int32(query.ends[anchor] - span[0])
        for target in range(len(bound)):
            apart = lacks[target] & (reach[target] <= start)
            bound[target] += np.int32(MISMATCH if apart else 0)
            reach[target] = end if apart else reach[target]


ANCHOR, ENTRY, AT_QUERY, AT_TARGET, COST, START, CONTINUED = range(7)  # columns of the hits


@subroutine
def _find_hits(
    targets: Targets, query: Query, target: int, span: np.ndarray, anchors: np.ndarray, hits: np.ndarray
) -> int:
    keys = targets.keys[targets.offsets[target] : targets.offsets[target + 1]]
    shared, rarity = 0, 0.0
    for anchor in range(span[2], span[3]):
        kmer = query.kmers[anchor]
        # A search without branches; the last key is NO_ANCHOR's, so neither loop runs off the end.
        first, size = 0, len(keys)
        while size > 1:
            half = size >> 1
            first += half * (keys[np.uint64(first + half - 1)] < kmer << ENTRY_BITS)
            size -= half
        copies = 0
        while keys[first + copies] >> ENTRY_BITS == kmer:
            copies += 1
        anchors[anchor - span[2], 0], anchors[anchor - span[2], 1] = first, copies
        if copies:
            shared += 1
            rarity += 1 / copies
    # Anchors with far more copies than is typical of this segment are dispersed repeats.
    most = min(1 + int(3 * shared / rarity), len(hits) // len(anchors)) if shared else 0
    found = 0
    for anchor in range(span[2], span[3]):
        first, copies = anchors[anchor - span[2], 0], anchors[anchor - span[2], 1]
        for key in range(first, first + (copies if copies <= most else 0)):
            entry = keys[key] & ENTRY_MASK
            hits[found, ANCHOR], hits[found, ENTRY] = anchor, entry
            hits[found, AT_QUERY], hits[found, AT_TARGET] = query.ends[anchor], targets.ends[entry]
            found += 1
    return found


@subroutine
def _chain(
    targets: Targets, query: Query, target: int, span: np.ndarray, hits: np.ndarray, spelled: np.ndarray
) -> tuple[int, int, int]:
    """The cheapest chain's cost, and where its diagonals meet the two ends of the segment."""
    low, high = span[0], span[1]
    before, after = targets.offsets[target] - 1, targets.offsets[target + 1]
    for hit in range(len(hits)):
        here, there, entry = hits[hit, AT_QUERY], hits[hit, AT_TARGET], hits[hit, ENTRY]
        afresh = MATCH * (here - K - low)
        link = _best_link(hits, hit, afresh)
        cost = UNPLACED
        if link >= 0:
            cost, hits[hit, START] = hits[link, COST], hits[link, START]
            start, first = hits[link, AT_QUERY], hits[link, ENTRY] + 1
            step, stride = here - start, there - hits[link, AT_TARGET]
            hits[link, CONTINUED] |= step == stride
            if abs(step - stride) > NEAR:  # often a repeat's chance hit: look at the gap's edges only
                paired = min(step, stride)
                gain = _extend(targets, first, after, query.bases, start, start + paired)
                gain += _extend(targets, entry, before, query.bases, here - 1, here - 1 - paired)
                cost += _gap_cost(step - stride) + max(0, MATCH * paired - gain)
            elif step != stride or first != entry or query.chunks[hits[hit, ANCHOR]] != targets.chunks[entry]:
                _spell(targets, first, entry + 1, spelled)
                cost += _link_cost(query.bases[start:here], spelled[:stride])
        if cost > afresh:
            gain = _extend(targets, entry, before, query.bases, here - 1, low - 1)
            cost, hits[hit, START] = MATCH * (here - low) - gain, there - (here - low)
        hits[hit, COST], hits[hit, CONTINUED] = cost, 0
    least, start, end = UNPLACED, 0, 0
    for hit in range(len(hits)):
        if not hits[hit, CONTINUED] and hits[hit, COST] < least:
            here = hits[hit, AT_QUERY]
            gain = _extend(targets, hits[hit, ENTRY] + 1, after, query.bases, here, high)
            cost = hits[hit, COST] + MATCH * (high - here) - gain
            if cost < least:
                least, start, end = cost, hits[hit, START], hits[hit, AT_TARGET] + high - here
    return least, start, end


@subroutine
def _best_link(hits: np.ndarray, hit: int, least: int) -> int:
    """The earlier hit that promises a cost below `least`, judged without reading bases; or -1."""
    link, near = -1, 0
    for earlier in range(hit - 1, max(hit - LOOKBACK, -1), -1):
        step = hits[hit, AT_QUERY] - hits[earlier, AT_QUERY]
        stride = hits[hit, AT_TARGET] - hits[earlier, AT_TARGET]
        if step > LONGEST_LINK:
            break
        if step > 0 and 0 < stride <= LONGEST_LINK:
            guess = hits[earlier, COST] + _gap_cost(step - stride) + (min(step, stride) >> 1)
            if guess < least:
                link, least = earlier, guess
            # Hits on or near this diagonal have already weighed those before them.
            near += abs(step - stride) <= NEAR
            if step == stride or near == 8:
                break
    return link


@subroutine
def _gap_cost(inserted: int) -> int:
    """Negative for a deletion. Inserted bases also lose their matches."""
    length = abs(inserted)
    return min(4 + 2 * length, 24 + length) + MATCH * max(inserted, 0) if length else 0


@subroutine
def _spell(targets: Targets, first: int, last: int, spelled: np.ndarray) -> None:
    length = 0
    for entry in range(first, last):
        chunk = targets.chunks[entry]
        for base in range(targets.base_offsets[chunk], targets.base_offsets[chunk + 1]):
            spelled[length] = targets.bases[base]
            length += 1


@subroutine
def _link_cost(ours: np.ndarray, theirs: np.ndarray) -> int:
    """The cost of the best alignment with at most one gap."""
    paired = min(len(ours), len(theirs))
    mismatches = change = best_change = 0
    for position in range(paired):
        after_gap = int(ours[len(ours) - paired + position] != theirs[len(theirs) - paired + position])
        mismatches += after_gap
        change += int(ours[position] != theirs[position]) - after_gap
        best_change = min(best_change, change)
    return MISMATCH * (mismatches + best_change) + _gap_cost(len(ours) - len(theirs))


@subroutine
def _extend(targets: Targets, first: int, stop: int, bases: np.ndarray, position: int, limit: int) -> int:
    """The best score without gaps, from one edge of entry `first` towards entry `stop`."""
    step = 1 if stop > first else -1
    score = best = 0
    for entry in range(first, stop, step):
        chunk = targets.chunks[entry]
        start, end = targets.base_offsets[chunk], targets.base_offsets[chunk + 1]
        for offset in range(end - start):
            if position == limit or score < best - GIVE_UP:
                return best
            base = targets.bases[start + offset if step > 0 else end - 1 - offset]
            score += MATCH if bases[position] == base else MATCH - MISMATCH
            best = max(best, score)
            position += step
    return best

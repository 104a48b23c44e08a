"""Which tokens may come next, as a finite automaton.

The model's softmax runs over one state's options. An option either emits a token, whose logit is the model's plus
a prior, or is silent, with logit 0: the automaton then moves on, and the same model output decides again.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from pansynth.cohort.ragged import Ragged
from pansynth.kernels import subroutine

BOS, EOS, SPECIALS = 0, 1, 2
SILENT = -1


@dataclass(frozen=True)
class Grammar:
    start: int
    offsets: np.ndarray  # int64 [states + 1] into the option arrays
    tokens: np.ndarray  # int32 [options]
    targets: np.ndarray  # int32 [options]: the next state
    priors: np.ndarray  # float32 [options]: log odds
    bases: np.ndarray  # int64 [options]: how many each adds

    @cached_property
    def beside_silent(self) -> np.ndarray:
        """For each option, whether its state has a silent one."""
        states = Ragged(self.tokens, self.offsets).rows
        return np.isin(states, states[self.tokens == SILENT])

    def options(self, tokens: np.ndarray) -> np.ndarray:
        """The options taken, silent ones too, to emit these tokens from the start."""
        taken = _options(self.offsets, self.tokens, self.targets, self.start, tokens.astype(np.int32))
        if len(taken) and taken[-1] < 0:
            raise ValueError("these tokens are not a walk of the graph")
        return taken

    def spans(self, tokens: np.ndarray, head: int, tail: int) -> np.ndarray:
        """[tokens, 2]: the state from which each token is chosen, and one at which its choices stop, or -1.

        Choices in the first `head` and the last `tail` bases are left out, as the haplotype did not make them.
        """
        taken = self.options(tokens)
        states, bases = np.r_[self.start, self.targets[taken]], np.r_[0, np.cumsum(self.bases[taken])]
        ends = np.flatnonzero(self.tokens[taken] != SILENT) + 1  # into the options taken
        first = np.searchsorted(bases, head, "right") if head else 0
        last = np.searchsorted(bases, bases[-1] - tail) if tail else len(taken)
        begins = np.maximum(np.r_[0, ends[:-1]], first).clip(max=ends)
        stops = np.where(
            (ends > last) | (begins == ends), states[np.maximum(begins, last).clip(max=ends)], -1
        )
        return np.stack([states[begins], stops], axis=1).astype(np.int32)

    def choices(self, spans: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every real choice within each span, on the way to its wanted token (negative: none).

        Gives each emitting option of those choices, its choice, and for each choice the row that it belongs to.
        """
        return _choices(self.offsets, self.tokens, self.targets, spans, wanted)


@subroutine
def _option(offsets: np.ndarray, tokens: np.ndarray, state: int, wanted: int) -> int:
    """The option that emits the token, or else the silent one, or -1."""
    found = -1
    for option in range(offsets[state], offsets[state + 1]):
        if tokens[option] == wanted:
            return option
        if tokens[option] == SILENT:
            found = option
    return found


@njit(cache=True, nogil=True)
def _options(
    offsets: np.ndarray, tokens: np.ndarray, targets: np.ndarray, start: int, wanted: np.ndarray
) -> np.ndarray:
    taken = np.empty(0, np.int64)
    for writing in (False, True):  # count, then fill
        state, count, at = start, 0, 0
        while at < len(wanted):
            option = _option(offsets, tokens, state, wanted[at])
            if writing:
                taken[count] = option
            count += 1
            if option < 0:
                break
            at += tokens[option] != SILENT
            state = targets[option]
        if not writing:
            taken = np.empty(count, np.int64)
    return taken


@njit(cache=True, nogil=True)
def _choices(
    offsets: np.ndarray, tokens: np.ndarray, targets: np.ndarray, spans: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    options = groups = rows = np.empty(0, np.int64)
    for writing in (False, True):
        count = choices = 0
        for row in range(len(wanted)):
            state = spans[row, 0]
            while wanted[row] >= 0 and state != spans[row, 1]:
                if offsets[state + 1] - offsets[state] > 1:
                    for option in range(offsets[state], offsets[state + 1]):
                        if tokens[option] != SILENT:
                            if writing:
                                options[count], groups[count], rows[choices] = option, choices, row
                            count += 1
                    choices += 1
                option = _option(offsets, tokens, state, wanted[row])
                if option < 0 or tokens[option] != SILENT:
                    break
                state = targets[option]
        if not writing:
            options, groups, rows = (
                np.empty(count, np.int64),
                np.empty(count, np.int64),
                np.empty(choices, np.int64),
            )
    return options, groups, rows

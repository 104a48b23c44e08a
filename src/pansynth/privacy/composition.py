"""What several runs on the same people spend together."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from pansynth.privacy.accounting import Mechanism, epsilon


@dataclass(frozen=True)
class Spending:
    """One run's use of people. A family is its own name and its members', with tabs between them."""

    protected: frozenset[str]  # read only through the mechanisms
    exposed: frozenset[str]  # public, or trained on with no guarantee for a person
    mechanisms: tuple[Mechanism, ...]
    delta: Annotated[float, Field(ge=0, le=0.1)]

    def __post_init__(self) -> None:
        if self.mechanisms and not self.delta:
            raise ValueError("noisy steps need a δ above 0")

    @property
    def people(self) -> frozenset[str]:
        return self.protected | self.exposed


@dataclass(frozen=True)
class Total:
    epsilon: float  # the largest among `protected` people; infinite if there are none
    delta: float
    protected: int  # people whom no run exposes
    exposed: int  # people whom some run exposes or groups otherwise, and whose ε is infinite


def names_in(units: Iterable[str]) -> set[str]:
    return {name for unit in units for name in unit.split("\t")}


def compose(runs: list[Spending], among: frozenset[str]) -> Total:
    # The ε of a family and that of one of its members are about different changes, and do not add up.
    units = Counter(
        name for unit in set().union(*(run.protected for run in runs)) for name in names_in([unit])
    )
    lost = names_in(unit for run in runs for unit in run.exposed) | {
        name for name in units if units[name] > 1
    }
    exposed = {unit for unit in among if names_in([unit]) & lost}
    people = among - exposed
    delta = min((run.delta for run in runs if run.mechanisms), default=0.0)
    patterns = {frozenset(i for i, run in enumerate(runs) if name in run.protected) for name in people}
    # Someone in only some of another's runs has spent no more than they have.
    widest = [pattern for pattern in patterns if not any(pattern < other for other in patterns)]
    histories = {
        tuple(sorted((m for i in pattern for m in runs[i].mechanisms), key=str)) for pattern in widest
    }
    worst = max(
        (epsilon(history, delta, 0.02 * len(history) ** 0.5) for history in histories), default=math.inf
    )
    return Total(worst, delta, len(people), len(exposed))

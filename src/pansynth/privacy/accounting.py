"""ε of subsampled Gaussian steps, by Opacus's PRV accountant."""

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from opacus.accountants import PRVAccountant
from opacus.accountants.analysis.gdp import compute_mu_poisson, delta_eps_mu
from pydantic import Field
from scipy.optimize import brentq

from pansynth.errors import UserError
from pansynth.settings.pipeline import MAX_PRIVATE_STEPS

_LEAST_NOISE = 0.2  # below this the accountant's grid outgrows memory


@dataclass(frozen=True)
class Mechanism:
    """The bounds are checked where one is read from a file."""

    noise_multiplier: Annotated[float, Field(ge=_LEAST_NOISE, le=1e9)]
    sample_rate: Annotated[float, Field(gt=0, le=1)]
    steps: Annotated[int, Field(ge=0, le=MAX_PRIVATE_STEPS)]


def epsilon(mechanisms: Iterable[Mechanism], delta: float, error: float = 0.01) -> float:
    """An upper bound for all of them together, at most twice `error` above the true value."""
    steps: Counter[tuple[float, float]] = Counter()
    for mechanism in mechanisms:
        steps[mechanism.noise_multiplier, mechanism.sample_rate] += mechanism.steps
    accountant = PRVAccountant()
    accountant.history = [(*key, count) for key, count in steps.items() if count]
    if not accountant.history:
        return 0.0
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # of the Rényi orders that only size its grid
        return max(0.0, float(accountant.get_epsilon(delta, eps_error=error)))


def tolerance(target: float) -> float:
    return 0.003 * max(target, 0.3)


def calibrate(target: float, delta: float, sample_rate: float, steps: int) -> Mechanism:
    """Noise for which these steps spend at most `target`, and at least 99% of it unless the least noise does."""

    def spent(noise: float) -> float:
        return epsilon([Mechanism(noise, sample_rate, steps)], delta, tolerance(target))

    with np.errstate(all="ignore"):  # the central limit gives a first guess
        mu = brentq(lambda mu: delta_eps_mu(eps=target, mu=mu) - delta, 1e-4, 50)
        noise = brentq(
            lambda s: compute_mu_poisson(steps=steps, noise_multiplier=s, sample_rate=sample_rate) - mu,
            0.05,
            1e7,
        )
    low, high = 0.0, np.inf  # too little noise, and enough
    noise, tried = max(noise, 2 * _LEAST_NOISE), []
    for _ in range(40):
        value = spent(noise)
        if value <= target and (value >= 0.99 * target or noise <= _LEAST_NOISE):
            return Mechanism(float(noise), sample_rate, steps)
        low, high = (low, noise) if value <= target else (noise, high)
        # ε is nearly a power of the noise, and the last two tries say which.
        tried.append(np.log([noise, max(value, 1e-6) / (0.995 * target)]))
        run, rise = tried[-1] - tried[-2] if len(tried) > 1 else (1, -2)
        step = np.clip(tried[-1][1] / max(-rise / run, 0.5), -0.3, 1)
        guess = max(noise * np.exp(step), _LEAST_NOISE)
        noise = guess if low < guess < high else (low + high) / 2
    raise UserError(f"privacy.epsilon={target}: no noise fits this δ, sample rate and number of steps")

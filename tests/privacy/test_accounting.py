import math
from pathlib import Path

import pytest
from cohorts import read
from scipy.optimize import brentq
from scipy.stats import norm

from pansynth.errors import UserError
from pansynth.privacy.accounting import Mechanism, calibrate, epsilon
from pansynth.privacy.composition import Spending, compose
from pansynth.privacy.ledger import Ledger


def closed_form(noise, steps, delta):
    """The Gaussian mechanism's exact ε (Balle and Wang, 2018)."""
    mu = math.sqrt(steps) / noise
    return brentq(
        lambda e: norm.cdf(mu / 2 - e / mu) - math.exp(e) * norm.cdf(-mu / 2 - e / mu) - delta, 0, 200
    )


@pytest.mark.parametrize(("noise", "steps"), [(1, 1), (2, 12), (20, 30)])
def test_epsilon_at_sample_rate_one_is_the_closed_form(noise, steps):
    exact = closed_form(noise, steps, 1e-5)
    assert exact <= epsilon([Mechanism(noise, 1, steps)], 1e-5) <= exact + 0.025


@pytest.mark.parametrize(
    ("target", "rate", "steps"), [(0.1, 0.25, 48), (1, 0.01, 500), (9, 0.25, 48), (60, 1, 3)]
)
def test_a_calibrated_run_spends_nearly_its_target_and_cannot_pass_it(target, rate, steps):
    ledger = Ledger(Path("privacy.json"), "person", target, 1e-5, calibrate(target, 1e-5, rate, steps))
    logged = [value for _ in range(steps) if (value := ledger.spend()) is not None]
    assert logged == sorted(logged) and 0.98 * target <= logged[-1] <= target
    assert read("privacy.json")["epsilon"] == logged[-1]
    with pytest.raises(RuntimeError, match="budget is spent"):
        ledger.spend()


def test_the_ledger_never_states_less_than_was_spent():
    ledger = Ledger(Path("privacy.json"), "person", 9, 1e-5, Mechanism(3, 1, 20))
    for steps in range(1, 21):
        ledger = ledger.resumed() if steps % 7 == 0 else ledger
        ledger.spend()
        record = read("privacy.json")
        assert record["steps"] == steps and record["epsilon"] >= closed_form(3, steps, 1e-5)


def test_a_ledger_does_not_resume_under_other_settings():
    Ledger(Path("privacy.json"), "person", 9, 1e-5, Mechanism(3, 1, 20)).spend()
    with pytest.raises(UserError, match="other privacy settings"):
        Ledger(Path("privacy.json"), "person", 9, 1e-5, Mechanism(3, 1, 40)).resumed()


def test_runs_add_up_for_each_person_and_are_infinite_for_the_exposed():
    def run(protected, exposed, steps):
        return Spending(frozenset(protected), frozenset(exposed), (Mechanism(4, 1, steps),), 1e-5)

    total = compose([run("abc", "", 4), run("ab", "c", 9), run("d", "", 10)], frozenset("abcd"))
    assert (total.protected, total.exposed) == (3, 1)
    assert total.epsilon == pytest.approx(closed_form(4, 13, 1e-5), abs=0.06)
    assert compose([run("a", "", 4), run("", "a", 0)], frozenset("a")).epsilon == math.inf


@pytest.mark.parametrize(
    ("target", "rate", "steps"), [(9, 0.01, 3000), (3, 0.001, 12_000), (100, 0.001, 12_000)]
)
def test_noise_is_found_for_a_biobank_where_epsilon_falls_steeply_with_it(target, rate, steps):
    assert 0.98 * target <= epsilon([calibrate(target, 1e-6, rate, steps)], 1e-6, 0.003 * target) <= target

import copy
from pathlib import Path

import numpy as np
import pytest
import torch
from graphs import plain_loss, small_model
from privacy.probes import FreeLedger, Gradients, Scripted
from scipy import stats

from pansynth.cohort.ragged import Ragged
from pansynth.privacy import callback, entropy
from pansynth.privacy.accounting import Mechanism
from pansynth.privacy.callback import DifferentialPrivacy, clipped_sum
from pansynth.privacy.ledger import Ledger
from pansynth.privacy.sampler import PoissonUnits
from pansynth.settings.runtime import TrainerSettings
from pansynth.training.batches import tile
from pansynth.training.data import Packing, Step, TokenData
from pansynth.training.loop import run_stage
from pansynth.training.module import HaplotypeModel, Progress, Schedule


def people(corpus, count=6):
    """Of unequal sizes, so that batches are padded; the last has no windows."""
    tiles = tile(corpus, 8)
    return [np.concatenate([tiles[2 * n][-3:], tiles[2 * n + 1][: n % 3]]) for n in range(count)] + [
        tiles[0][:0]
    ]


def one_at_a_time(model, tokenizer, corpus, units):
    """Each person's flat gradient."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    losses = (
        sum(plain_loss(model, tokenizer, corpus, *window) for window in unit) for unit in units if len(unit)
    )
    return torch.stack(
        [torch.cat([g.flatten() for g in torch.autograd.grad(loss, trained)]) for loss in losses]
    )


def clip(gradients, bound):
    return (gradients * (bound / gradients.norm(dim=1, keepdim=True)).clamp(max=1)).sum(0)


def ours(model, tokenizer, corpus, units, bound, max_tokens=256):
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    return clipped_sum(model, trained, Step(0, units, Packing(corpus, tokenizer.grammar, max_tokens)), bound)


@pytest.mark.parametrize("max_tokens", [8, 48, 4096])
@pytest.mark.parametrize(
    ("name", "tied"), [("branch", True), ("branch", False), ("gkmt", True), ("pnt", False)]
)
def test_clipped_sums_equal_a_loop_over_people(name, tied, max_tokens):
    parts = small_model(name, tied=tied)
    units = people(parts[2])
    gradients = one_at_a_time(*parts, units)
    bound = gradients.norm(dim=1).median().item()  # some are clipped and some are not
    torch.testing.assert_close(
        ours(*parts, units, bound, max_tokens), clip(gradients, bound), atol=2e-4, rtol=1e-3
    )


@pytest.mark.parametrize("tied", [True, False])
def test_the_same_with_only_the_embeddings_trained(tied):
    parts = small_model("branch", tied=tied)
    for name, parameter in parts[0].named_parameters():
        parameter.requires_grad_("wte" in name or "lm_head" in name)
    units = people(parts[2])
    torch.testing.assert_close(
        ours(*parts, units, 1), clip(one_at_a_time(*parts, units), 1), atol=1e-5, rtol=1e-3
    )


@pytest.mark.parametrize("bf16", [False, True])
def test_removing_a_person_moves_the_sum_by_at_most_the_clip_norm(bf16):
    parts = small_model("pnt")
    units = people(parts[2])
    with torch.autocast("cpu", torch.bfloat16, bf16):
        whole = ours(*parts, units, 0.5, 40)
        moves = [
            (whole - ours(*parts, units[:n] + units[n + 1 :], 0.5, 40)).norm() for n in range(len(units))
        ]
    assert 0.49 < max(moves) <= 0.5 * (1 + (0.02 if bf16 else 1e-4))
    assert moves[-1] == 0


def test_a_gradient_that_is_not_finite_counts_as_zero():
    parts = model, _, corpus = small_model("pnt", tied=False)
    units = people(corpus)
    seen = [
        {int(t) for start, length in unit for t in corpus.tokens.values[start : start + length]}
        for unit in units
    ]
    token = min(set().union(*seen), key=lambda token: sum(token in tokens for tokens in seen))
    sound = [unit for unit, tokens in zip(units, seen, strict=True) if token not in tokens]
    expected = ours(*parts, sound, 1)
    model.transformer.wte.weight.data[token] = torch.nan
    assert expected.norm() > 0
    torch.testing.assert_close(ours(*parts, units, 1), expected)


def stage(parts, steps, callbacks, devices, rate=0.0):
    model, tokenizer, corpus = parts
    module = HaplotypeModel(copy.deepcopy(model), Schedule(len(steps), rate), Progress())
    data = TokenData(Scripted(steps), Packing(corpus, tokenizer.grammar, 32), range(len(steps)))
    hardware = TrainerSettings(devices=devices, accelerator="cpu", precision="32-true", progress_bar=False)
    run_stage(module, data, Path("checkpoint.pt"), hardware, None, [*callbacks, Gradients()])
    found = [
        [torch.load(f"gradient-{step}-{rank}.pt") for rank in range(devices)] for step in range(len(steps))
    ]
    assert all(torch.equal(ranks[0], other) for ranks in found for other in ranks)
    return [ranks[0] for ranks in found]


@pytest.mark.parametrize("devices", [1, 2])
def test_the_optimizer_gets_the_clipped_sum_over_the_expected_batch(devices):
    parts = small_model("branch")
    units = people(parts[2])
    private = DifferentialPrivacy(FreeLedger(Path(), "person", 1, 1e-5, Mechanism(0, 1, 3)), 0.7, 5)
    everyone, nobody, one = stage(parts, [units, [], units[:1]], [private], devices)
    gradients = one_at_a_time(*parts, units)
    torch.testing.assert_close(everyone, clip(gradients, 0.7) / 5, atol=1e-5, rtol=1e-3)
    torch.testing.assert_close(one, clip(gradients[:1], 0.7) / 5, atol=1e-5, rtol=1e-3)
    assert not nobody.any()


@pytest.mark.parametrize("devices", [1, 2])
def test_an_empty_step_is_spent_and_gets_the_stated_noise_once(devices):
    ledger = Ledger(Path("privacy.json"), "person", 9, 1e-5, Mechanism(3, 0.5, 4))
    noise = torch.stack(stage(small_model("pnt"), [[]] * 4, [DifferentialPrivacy(ledger, 0.7, 5)], devices))
    assert noise.std().item() == pytest.approx(3 * 0.7 / 5, rel=0.03)
    assert abs(np.corrcoef(noise[0], noise[1])[0, 1]) < 0.06
    assert ledger.resumed().spent == 4


def test_two_processes_without_privacy_take_the_gradient_of_one():
    parts = small_model("pnt")
    steps = [list(tile(parts[2], 8).values[:11, None])] * 2
    torch.testing.assert_close(stage(parts, steps, [], 2), stage(parts, steps, [], 1), atol=1e-5, rtol=1e-3)


def test_noise_is_gaussian_and_no_seed_repeats_it():
    draws = []
    for _ in range(2):
        torch.manual_seed(0)
        np.random.seed(0)
        entropy.add_gaussian(values := torch.zeros(200_000), 2.0)
        draws.append(values.numpy())
    assert stats.kstest(draws[0], "norm", (0, 2)).pvalue > 1e-6
    assert abs(np.corrcoef(*draws)[0, 1]) < 0.02


def test_each_person_is_sampled_independently_and_by_one_process():
    windows = Ragged(np.stack([np.arange(300), np.ones(300, int)], 1), np.arange(301))
    draw = PoissonUnits(windows, 0.2, 4)
    steps = [[unit[0, 0] for rank in range(3) for unit in draw.units(0, rank, 3)] for _ in range(600)]
    assert all(len(set(step)) == len(step) for step in steps)
    sizes = np.array([len(step) for step in steps])
    assert sizes.mean() == pytest.approx(60, abs=1.5) and sizes.var() == pytest.approx(48, rel=0.3)
    assert np.bincount(np.concatenate(steps), minlength=300).min() > 60


def test_the_clip_norm_holds_for_millions_of_entries(monkeypatch):
    """A few large entries, then many that 32 bits would lose beside them."""
    gradient = torch.ones(1, 2**24)
    gradient[0, :64] = 3e3
    monkeypatch.setattr(callback, "_gradients", lambda *_: [[gradient]])
    total = clipped_sum(small_model("pnt")[0], [torch.nn.Parameter(gradient)], None, 1)
    assert total.double().norm().item() == pytest.approx(1, abs=2e-4)

"""Time training steps and sampling beside stock transformers and Opacus, on the same GPT-2 and tokens.

python experiments/bench_training.py [--models small gpt2_90m] [--only WORD]
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import torch
import torch.nn.functional as F
from harness import table
from opacus import PrivacyEngine
from pytorch_lightning import Callback
from torch.utils.data import DataLoader
from transformers import GPT2LMHeadModel

from pansynth.privacy.accounting import Mechanism
from pansynth.privacy.callback import DifferentialPrivacy
from pansynth.privacy.ledger import Ledger
from pansynth.reporting.tracking import Tracker
from pansynth.runs.fitting import Fitting
from pansynth.runs.study import Study
from pansynth.runs.trained import Trained
from pansynth.settings.commands import TrainSettings
from pansynth.settings.config import load_settings
from pansynth.training.batches import gather, tile
from pansynth.training.data import TokenData
from pansynth.training.hardware import device_of, uses_bf16
from pansynth.training.module import HaplotypeModel, Progress, Schedule
from pansynth.training.trainer import build_trainer

PEOPLE = 2  # in a batch, when the unit is a person
SAMPLED = 16, 256  # haplotypes, and tokens of each


@dataclass(frozen=True)
class Size:
    windows: int
    length: int
    peer_windows: int  # in one pass: Opacus holds a gradient for each
    steps: int  # the first is not counted
    rounds: int  # over all rows in turn, so that a slow minute falls on each alike

    def speed(self, ends: list[float]) -> float:
        return self.windows * self.length / median(np.diff(ends))


SIZES = {"small": Size(16, 256, 16, 6, 7), "gpt2_90m": Size(4, 1024, 2, 3, 1)}


@dataclass
class Fixed(Callback):
    """Gives the same units at every step, and notes when each ends."""

    batch: list[np.ndarray]
    clock: Callable[[], float]
    ends: list[float]

    def units(self, *_: int) -> list[np.ndarray]:
        return self.batch

    def on_train_batch_end(self, *_: object) -> None:
        self.ends.append(self.clock())


class Bench:
    def __init__(self, name: str, folder: Path) -> None:
        words = ["dataset=c4", "tokenizer=gkmt", "privacy=none", f"model={name}", "model.tied=true"]
        self.settings = load_settings("train", TrainSettings, [*words, f"cache_dir={folder}"])
        self.hardware = replace(self.settings.trainer, progress_bar=False)
        self.device, self.bf16 = device_of(self.hardware), uses_bf16(self.hardware)
        self.size, self.folder, self.study = SIZES[name], folder, Study(self.settings)
        self.fitting = Fitting(self.study, Tracker(None))
        self.corpus = self.study.corpus("train")
        self.windows = tile(self.corpus, self.size.length).values[: self.size.windows]

    def clock(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    def ours(self, units: int | None) -> float:
        """Tokens a second through Lightning, with clipping, noise and the ledger if `units` is given."""
        fixed = Fixed(np.split(self.windows, units or self.size.windows), self.clock, [])
        module = HaplotypeModel(self.fitting.new_model(), Schedule(1000, 1e-4), Progress())
        ledger = Ledger(self.folder / "privacy.json", "person", 9, 1e-5, Mechanism(1, 0.01, 1000))
        callbacks = [fixed, *[DifferentialPrivacy(ledger, 1, units or 1)] * bool(units)]
        packing = self.fitting.packing(self.corpus, module.trained if units else None)
        trainer = build_trainer(self.hardware, None, callbacks, max_epochs=1)
        trainer.fit(module, TokenData(fixed, packing, range(self.size.steps)))
        return self.size.speed(fixed.ends)

    def peer(self, mode: str | None, bf16: bool) -> float:
        """A bare loop. Ghost clipping refuses tied embeddings, so it alone gets an untied model."""
        model, windows = self.fitting.new_model().to(self.device).train(), self.size.windows
        if mode == "ghost":
            model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.detach().clone())
        optimizer, criterion = torch.optim.AdamW(model.parameters(), 1e-4), MeanLoss()
        if mode:
            model, optimizer, *rest = PrivacyEngine().make_private(
                module=model,
                optimizer=optimizer,
                criterion=criterion,
                data_loader=DataLoader(range(100 * windows), windows),
                noise_multiplier=1.0,
                max_grad_norm=1.0,
                poisson_sampling=False,
                grad_sample_mode=mode,
            )
            criterion = rest[0] if mode == "ghost" else criterion
        batch = gather(self.corpus, None, list(self.windows[:, None])).to(self.device)
        size = self.size.peer_windows if mode else windows
        positions = torch.arange(self.size.length, device=self.device).repeat(size, 1)
        ends = []
        for _ in range(self.size.steps):
            for first in range(0, windows, size):
                inputs, targets = (ids[first : first + size, 0] for ids in (batch.inputs, batch.targets))
                with torch.autocast(self.device.type, torch.bfloat16, bf16):
                    loss = criterion(model(inputs, position_ids=positions, use_cache=False).logits, targets)
                loss.backward()
                if mode:
                    optimizer.signal_skip_step(first + size < windows)
                optimizer.step()
                optimizer.zero_grad()
            ends.append(self.clock())
        return self.size.speed(ends)

    def _sampling_model(self) -> GPT2LMHeadModel:
        return self.fitting.new_model().to(self.device).eval()

    def our_sampling(self) -> float:
        trained = Trained(self._sampling_model(), self.study.tokenizer)
        bases = int(SAMPLED[1] * self.study.tokenizer.extent.bases_per_token)
        settings = replace(self.settings.generation, count=SAMPLED[0], max_bases=bases)
        trained.generate(replace(settings, max_bases=30), 0, self.hardware)
        began = self.clock()
        return len(trained.generate(settings, 0, self.hardware).tokens.values) / (self.clock() - began)

    def peer_sampling(self) -> float:
        model, start = (
            self._sampling_model(),
            torch.zeros((SAMPLED[0], 1), dtype=torch.int64, device=self.device),
        )
        generate = partial(model.generate, start, attention_mask=torch.ones_like(start))
        generate(max_new_tokens=5)
        began = self.clock()
        return generate(max_new_tokens=SAMPLED[1])[:, 1:].numel() / (self.clock() - began)


class MeanLoss(torch.nn.Module):
    """Over each window's tokens, and then as Opacus sets `reduction`."""

    reduction = "mean"

    def forward(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        losses = F.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
        each = losses.view_as(targets).mean(1)
        return each if self.reduction == "none" else each.mean()


def work(bench: Bench) -> dict[str, Callable[[], float]]:
    precision = "bf16" if bench.bf16 else "fp32"
    return {
        f"pansynth, not private, {precision}": partial(bench.ours, None),
        f"pansynth, dp, {precision}": partial(bench.ours, PEOPLE),
        f"pansynth, dp_window, {precision}": partial(bench.ours, bench.size.windows),
        "transformers, fp32": partial(bench.peer, None, False),
        f"transformers, {precision}": partial(bench.peer, None, bench.bf16),
        "Opacus hooks, fp32": partial(bench.peer, "hooks", False),
        **{
            f"Opacus {mode}, {precision}": partial(bench.peer, mode, bench.bf16)
            for mode in ("hooks", "functorch", "ghost")
        },
        "pansynth, sampling": bench.our_sampling,
        "transformers, generate": bench.peer_sampling,
    }


def measured(bench: Bench, only: str) -> dict[str, str]:
    rows = {name: measure for name, measure in work(bench).items() if only in name}
    rounds = [[measure() for measure in rows.values()] for _ in range(bench.size.rounds)]
    bases = bench.study.tokenizer.extent.bases_per_token
    return {
        name: f"{speed:,.0f}" + f" ({speed * bases:,.0f} bases)" * name.endswith(("sampling", "generate"))
        for name, speed in zip(rows, np.median(rounds, axis=0), strict=True)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", nargs="+", default=list(SIZES), choices=list(SIZES))
    parser.add_argument("--only", default="", help="the rows whose name holds this word")
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # the peers' advice on production use
    with tempfile.TemporaryDirectory() as folder:
        columns = [measured(Bench(model, Path(folder)), args.only) for model in args.models]
    rows = ([name, *(column[name] for column in columns)] for name in columns[0])
    print(table(["Tokens a second", *args.models], rows))


if __name__ == "__main__":
    main()

"""The two stages of training: without noise on those who need no protection, then privately."""

import logging
import math
import shutil
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from pytorch_lightning import Callback
from torch import nn
from transformers import GPT2LMHeadModel

from pansynth.cohort.ragged import Ragged
from pansynth.errors import UserError
from pansynth.files import read_json, remove_partial, write_json
from pansynth.privacy.accounting import Mechanism, calibrate
from pansynth.privacy.callback import DifferentialPrivacy, unit_norms
from pansynth.privacy.ledger import Ledger, noiseless
from pansynth.privacy.sampler import PoissonUnits
from pansynth.reporting.tracking import Tracker
from pansynth.runs.study import Study
from pansynth.settings.pipeline import MAX_PRIVATE_STEPS
from pansynth.tokenizers.corpus import Corpus
from pansynth.training.batches import tile
from pansynth.training.data import Packing, ShuffledWindows, Step, TokenData
from pansynth.training.gpt2 import build_model
from pansynth.training.hardware import device_of
from pansynth.training.likelihood import Likelihood
from pansynth.training.loop import Monitor, restore, run_stage
from pansynth.training.module import Curves, HaplotypeModel, Schedule

log = logging.getLogger(__name__)

BATCH_TOKENS = 2048
_MONITOR_TOKENS = 50_000


@dataclass
class Fitting:
    study: Study
    tracker: Tracker

    def __post_init__(self) -> None:
        self.settings = self.study.settings
        self._open = self.settings.shows_all
        self._on_gpu = device_of(self.settings.trainer).type == "cuda"
        self._hardware = hardware = self.settings.trainer
        if hardware.precision == "auto" and not self._on_gpu and self.settings.model.width < 128:
            self._hardware = replace(hardware, precision="32-true")  # rounding would cost more than it saves
        self._plain_group = "train" if self.settings.privacy.name == "none" else "public"

    @cached_property
    def pass_tokens(self) -> int:
        """The most tokens in one pass through the model."""
        model = self.settings.model
        fit = 2**26 // (model.width * model.layers) if self._on_gpu else BATCH_TOKENS
        return self.settings.training.micro_batch_tokens or max(min(fit, 2**15), model.context)

    def new_model(self) -> GPT2LMHeadModel:
        return build_model(self.settings.model, self.study.tokenizer.vocab_size, self.settings.seed)

    def _monitors(self) -> list[Callback]:
        times = self.settings.training.evaluations
        if not times:
            return []
        test = Likelihood(self.study.tokenizer, self.study.corpus("test"), self.pass_tokens, _MONITOR_TOKENS)
        return [Monitor(test.scores, times, self._open)]

    def plain(self) -> tuple[GPT2LMHeadModel, Curves]:
        """The public model, or under privacy=none the only one. Runs that share it train it once."""
        settings, model = self.settings, self.new_model()
        if not self.study.corpus(self._plain_group).tokens.lengths.any() or settings.training.steps == 0:
            return model, {}
        groups = [self._plain_group, *["test"] * bool(settings.training.evaluations)]
        runtime = settings.trainer.processes, settings.trainer.precision
        key = (
            self.study.key(*groups),
            asdict(settings.model),
            asdict(settings.training),
            settings.seed,
            runtime,
        )
        checkpoint = self.study.cache.entry("checkpoints", key)
        tracker = self.tracker if self._open or self._plain_group == "public" else Tracker(None)
        logged = False

        def shown(curves: Curves) -> Curves:
            return {name: curve for name, curve in curves.items() if self._open or name.startswith("train/")}

        def make(folder: Path) -> None:
            nonlocal logged
            draw, schedule = self._plain_plan()
            remove_partial(checkpoint.parent, checkpoint.name)
            progress = restore(model, checkpoint)
            tracker.replay(shown(progress.curves))
            log.info(
                "Training on %s people: %d steps",
                self._plain_group.replace("train", "all training"),
                schedule.steps,
            )
            data = TokenData(draw, self.packing(draw.corpus), range(progress.step, schedule.steps))
            module = HaplotypeModel(model, schedule, progress)
            run_stage(module, data, checkpoint, self._hardware, tracker.logger, self._monitors())
            shutil.copyfile(checkpoint, folder / "checkpoint.pt")
            logged = True

        folder = self.study.cache.stage("models", key, make)
        checkpoint.unlink(missing_ok=True)
        curves = restore(model, folder / "checkpoint.pt").curves
        tracker.replay({} if logged else shown(curves))
        return model, curves

    def _plain_plan(self) -> tuple[ShuffledWindows, Schedule]:
        training, model = self.settings.training, self.settings.model
        real = self.study.corpus(self._plain_group)
        lengths = tile(real, model.context).values[:, 1]
        rows = real.tokens.lengths[real.tokens.lengths > 0]
        window = np.minimum(rows - 1, model.context).mean()
        batch = training.batch_size or max(round(BATCH_TOKENS / window), self.settings.trainer.processes)
        if training.steps or training.epochs:
            steps = training.steps or math.ceil((training.epochs or 0) * len(lengths) / batch)
        else:
            steps = math.ceil((training.tokens or _usual_tokens(int(lengths.sum()))) / (batch * window))
        corpus = self.study.recombined(self._plain_group, training, int(steps * batch * window))
        draw = ShuffledWindows(corpus, model.context, batch, self.settings.seed)
        return draw, Schedule(steps, model.learning_rate, training.weight_decay)

    def packing(self, corpus: Corpus, clipped: list[nn.Parameter] | None = None) -> Packing:
        floats = 2**30 if self._on_gpu else 2**24  # for the units' own gradients
        max_units = max(1, floats // sum(p.numel() for p in clipped)) if clipped else None
        return Packing(corpus, self.study.tokenizer.grammar, self.pass_tokens, max_units)

    def private(self, model: GPT2LMHeadModel, pretrained: bool, folder: Path) -> Curves:
        """Fine-tune `model` in place, and keep the folder's privacy.json. Nothing here reads private data
        but the callback, and under dp_window the count of windows."""
        privacy = self.settings.privacy
        if not privacy.noisy:
            write_json(folder / "privacy.json", noiseless("person" if privacy.protects_people else "none"))
            return {}
        corpus = self.study.corpus("private")
        units = self._units("private")
        ledger = self._ledger(len(units), folder / "privacy.json")
        plan, checkpoint = ledger.plan, folder / "checkpoint.pt"
        if (privacy.parameters or ("embeddings" if pretrained else "all")) == "embeddings":
            model.requires_grad_(False)
            for layer in (model.transformer.wte, model.lm_head):
                layer.requires_grad_(True)
        clip_norm = privacy.clip_norm or (self._public_clip_norm(model) if pretrained else 1.0)
        progress = restore(model, checkpoint)
        if progress.step > ledger.spent:
            raise UserError(
                f"{ledger.path}: states fewer steps than {checkpoint} has taken; use another run folder"
            )
        batch = plan.sample_rate * len(units)
        rate = privacy.learning_rate or _private_rate(
            self.settings.model.learning_rate, batch / plan.noise_multiplier
        )
        module = HaplotypeModel(model, Schedule(plan.steps, rate, betas=(0.7, 0.99), rising=0), progress)
        draw = PoissonUnits(units, plan.sample_rate, privacy.max_windows)
        log.info(
            "Fine-tuning privately: %d steps, noise %.3g, ε = %g a %s",
            *(plan.steps - ledger.spent, plan.noise_multiplier, privacy.epsilon, ledger.unit),
        )
        callbacks = [DifferentialPrivacy(ledger, clip_norm, batch), *self._monitors()]
        # Steps that a crash lost stay spent, so the ledger says where to go on.
        data = TokenData(draw, self.packing(corpus, module.trained), range(ledger.spent, plan.steps))
        return run_stage(module, data, checkpoint, self._hardware, self.tracker.logger, callbacks).curves

    def _public_clip_norm(self, model: GPT2LMHeadModel) -> float:
        """Tighter clipping would weigh down people unlike the public, and so shift allele frequencies.

        The model has seen the public people, so their gradients are smaller than a stranger's.
        """
        trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        units = [unit[: self.settings.privacy.max_windows] for unit in self._units("public") if len(unit)]
        step = Step(0, units[:: -(-len(units) // 16)], self.packing(self.study.corpus("public"), trained))
        norms = unit_norms(model.to(device_of(self._hardware)).eval(), trained, step)  # type: ignore[arg-type]
        model.cpu()
        return max(3 * norms.median().item(), 1.0)

    def _units(self, group: str) -> Ragged:
        tiles = tile(self.study.corpus(group), self.settings.model.context)
        if self.settings.privacy.name == "dp_window":
            return Ragged(tiles.values, np.arange(len(tiles.values) + 1))
        return Ragged.grouped(
            self.study.people(group)[tiles.rows], tiles.values, len(self.study.split.people(group))
        )

    def _ledger(self, units: int, path: Path) -> Ledger:
        privacy = self.settings.privacy
        if not units:
            raise UserError("privacy=dp_window: no private sequence aligns to the public graph")
        rate = privacy.sample_rate or min(privacy.batch_size / units, 0.25)
        wanted = privacy.epsilon, privacy.delta or min(1e-5, 0.1 / units), rate
        steps = privacy.steps or math.ceil(privacy.epochs / rate)
        if steps > MAX_PRIVATE_STEPS:
            raise UserError(
                f"privacy.epochs={privacy.epochs:g} at a sample rate of {rate:.2g} is over {MAX_PRIVATE_STEPS:,} steps"
            )

        def make(folder: Path) -> None:
            write_json(folder / "plan.json", asdict(calibrate(*wanted, steps)))

        noise = read_json(self.study.cache.stage("noise", (wanted, steps), make) / "plan.json")
        unit = "person" if privacy.protects_people else "window"
        return Ledger(path, unit, wanted[0], wanted[1], Mechanism(**noise)).resumed()


def _usual_tokens(corpus_tokens: int) -> int:
    return int(np.clip(16 * corpus_tokens, 2_000_000, 4_000_000))


def _private_rate(plain_rate: float, signal: float) -> float:
    """`signal` is the expected batch over the noise multiplier. Where noise would win, the model barely moves."""
    return 0.7 * plain_rate * math.sqrt(min(1.0, signal / 200))

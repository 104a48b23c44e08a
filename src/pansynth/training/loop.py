"""One stage of training, with checkpoints and resume."""

import io
import pickle
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger
from transformers import GPT2LMHeadModel

from pansynth.errors import UserError
from pansynth.files import atomic
from pansynth.settings.runtime import TrainerSettings
from pansynth.training.data import TokenData
from pansynth.training.module import HaplotypeModel, Progress
from pansynth.training.team import tell
from pansynth.training.trainer import build_trainer

FORMAT_VERSION = 1


class Checkpoints(Callback):
    """Saves as often as 1% of the time allows, since a private step that is lost stays spent."""

    def __init__(self, path: Path, seconds: float) -> None:
        self.path, self.seconds, self._next = path, seconds, 0.0

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        progress = module.progress
        last = progress.step == module.schedule.steps
        began = time.monotonic()
        if trainer.is_global_zero and (last or began >= self._next):
            state = {
                "format_version": FORMAT_VERSION,
                "weights": module.model.state_dict(),
                "step": progress.step,
                "optimizer": None if last else trainer.optimizers[0].state_dict(),
                "curves": progress.curves,
            }
            torch.save(state, buffer := io.BytesIO())  # torch would hide why a write failed
            with atomic(self.path) as scratch:
                scratch.write_bytes(buffer.getbuffer())
            now = time.monotonic()
            self._next = now + min(self.seconds, 100 * (now - began))


def restore(model: GPT2LMHeadModel, path: Path) -> Progress:
    """Load a checkpoint's weights into the model, if there is a checkpoint."""
    if not path.exists():
        return Progress()
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        if state["format_version"] != FORMAT_VERSION:
            raise UserError(f"{path}: format version {state['format_version']}, not {FORMAT_VERSION}")
        model.load_state_dict(state["weights"])
        return Progress(state["step"], state["optimizer"], state["curves"])
    except (RuntimeError, KeyError, EOFError, pickle.UnpicklingError) as error:
        raise UserError(f"{path}: the checkpoint is damaged: {str(error).splitlines()[:1]}") from error


def run_stage(
    module: HaplotypeModel,
    data: TokenData,
    checkpoint: Path,
    settings: TrainerSettings,
    logger: Logger | None,
    callbacks: list[Callback],
) -> Progress:
    """Take the steps of `data`. The module's model then has the final weights."""
    if not data.steps:
        return module.progress
    job = partial(
        _fit, module, data, settings, [*callbacks, Checkpoints(checkpoint, settings.checkpoint_seconds)]
    )
    tell(job)
    job(logger)
    if module.progress.step < data.steps.stop:  # other processes did the work
        return restore(module.model, checkpoint)
    return module.progress


def _fit(
    module: HaplotypeModel,
    data: TokenData,
    settings: TrainerSettings,
    callbacks: list[Callback],
    logger: Logger | None = None,
) -> None:
    trainer = build_trainer(settings, logger, callbacks, max_epochs=1, use_distributed_sampler=False)
    trainer.fit(module.train(), datamodule=data)


class Monitor(Callback):
    """Records scores of the model `times` times as it trains."""

    def __init__(
        self, score: Callable[[GPT2LMHeadModel], dict[str, float]], times: int, tracked: bool
    ) -> None:
        self.score, self.times, self.tracked = score, times, tracked

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        if trainer.is_global_zero and module.due(module.progress.step - 1, self.times):
            module.record(module.progress.step, self.score(module.model), self.tracked)
            module.train()

"""A Lightning Trainer from the trainer settings."""

import logging
import os
import warnings
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import TQDMProgressBar
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from pytorch_lightning.strategies import DDPStrategy

from pansynth.errors import UserError
from pansynth.settings.runtime import TrainerSettings
from pansynth.training.hardware import device_of, keep_freed_memory, uses_bf16
from pansynth.training.stopping import PlainSignals, SupervisedTrainer, end_with_parent


def cluster() -> ClusterEnvironment:
    """Who starts the processes: torchrun, SLURM with several tasks, or else Lightning."""
    if TorchElasticEnvironment.detect():
        return TorchElasticEnvironment()
    if int(os.environ.get("SLURM_STEP_NUM_TASKS", "1")) > 1:
        return SLURMEnvironment(auto_requeue=False)
    return LightningEnvironment()


def _prepare_process() -> None:
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    for message in ("does not have many workers", "exists and is not empty", "LeafSpec", "logging interval"):
        warnings.filterwarnings("ignore", message=f".*{message}")
    keep_freed_memory()


class _Strategy(DDPStrategy):
    def setup_environment(self) -> None:
        _prepare_process()
        end_with_parent()
        super().setup_environment()


def build_trainer(
    settings: TrainerSettings, logger: Logger | None, callbacks: list[Callback], **options: Any
) -> Trainer:
    """`options` go to the Trainer as they are."""
    _prepare_process()
    environment = cluster()
    outside = environment.creates_processes_externally
    processes = settings.processes
    if outside and environment.world_size() != processes:
        raise UserError(
            f"{environment.world_size()} processes were started, "
            f"but trainer.devices × trainer.num_nodes is {processes}"
        )
    if settings.num_nodes > 1 and not outside:
        raise UserError(f"trainer.num_nodes={settings.num_nodes}: start the command with torchrun or srun")
    # Lightning's own launcher would rerun the whole command line, sweep and all, in each child.
    strategy = _Strategy(start_method="popen" if outside else "spawn")
    defaults: dict[str, Any] = {
        "accelerator": device_of(settings).type,
        "devices": settings.devices,
        "num_nodes": settings.num_nodes,
        "strategy": strategy if processes > 1 else "auto",
        "plugins": [environment],
        "precision": "bf16-mixed" if uses_bf16(settings) else "32-true",
        "logger": logger or False,
        "callbacks": [*callbacks, PlainSignals(), *[TQDMProgressBar(refresh_rate=5)] * settings.progress_bar],
        "enable_progress_bar": settings.progress_bar,
        "enable_checkpointing": False,
        "enable_model_summary": False,
    }
    return SupervisedTrainer(**defaults | options)

"""One W&B run for each job."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wandb

from pansynth.errors import UserError
from pansynth.settings.runtime import LoggerSettings

if TYPE_CHECKING:
    from pytorch_lightning.loggers import WandbLogger

# Left to itself, even an offline run keeps the host, user, paths, command line and console for a later sync.
_DISCREET: dict[str, Any] = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "host": "",
    "program": "pansynth",
    "program_abspath": "pansynth",
    "program_relpath": "pansynth",
    "save_code": False,
    "silent": True,
    "username": "",
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


@dataclass(frozen=True)
class Tracker:
    run: wandb.Run | None  # None under logger=none

    @cached_property
    def logger(self) -> "WandbLogger | None":
        from pytorch_lightning.loggers import WandbLogger  # takes seconds, which scoring need not spend

        return WandbLogger(experiment=self.run) if self.run else None

    def summarize(self, metrics: dict[str, float]) -> None:
        if self.run:
            self.run.log(metrics)

    def replay(self, curves: dict[str, list[list[float]]]) -> None:
        """Log [step, value] pairs that were recorded earlier."""
        points = sorted((step, key, value) for key, curve in curves.items() for step, value in curve)
        for step, group in groupby(points if self.logger else [], lambda point: point[0]):
            assert self.logger
            self.logger.log_metrics({key: value for _, key, value in group}, int(step))

    def plot(self, figures: dict[str, Any]) -> None:
        """Log Plotly figures."""
        if self.run and figures:
            self.run.log({key: wandb.Plotly(figure) for key, figure in figures.items()})


@contextmanager
def tracking(
    settings: LoggerSettings, folder: Path, name: str, config: dict[str, Any], group: str | None = None
) -> Iterator[Tracker]:
    """`config` has flat keys and holds only what W&B may see."""
    if settings.name == "none":
        yield Tracker(None)
        return
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    try:
        run = wandb.init(
            project=settings.project,
            entity=settings.entity,
            group=settings.group or group,
            name=name,
            dir=folder,
            config=config,
            mode="online" if settings.mode == "online" else "offline",
            reinit="create_new",
            settings=wandb.Settings(**_DISCREET),
        )
    except wandb.Error as error:
        raise UserError(f"logger.mode={settings.mode}: W&B did not start: {error}") from error
    run.define_metric("*", step_metric="trainer/global_step")
    exit_code = 1
    try:
        yield Tracker(run)
        exit_code = 0
    finally:
        run.finish(exit_code=exit_code)
        wandb.teardown()

"""Processes that torchrun or SLURM started. The first does the run, and hands each stage of training to the rest."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import torch.distributed as dist

from pansynth.errors import UserError
from pansynth.settings.runtime import TrainerSettings
from pansynth.training.hardware import device_of
from pansynth.training.trainer import cluster

_PATIENCE = timedelta(
    days=7
)  # the rest wait while the first reads and scores; a dead peer is noticed at once


@contextmanager
def team(settings: TrainerSettings) -> Iterator[bool]:
    """Yields whether this process leads. Any other has done all its work by then."""
    environment = cluster()
    if not environment.creates_processes_externally or environment.world_size() == 1:
        yield True
        return
    if not dist.is_initialized():
        os.environ["MASTER_ADDR"], os.environ["MASTER_PORT"] = (
            environment.main_address,
            str(environment.main_port),
        )
        backend = "gloo" if device_of(settings).type == "cpu" else "cpu:gloo,cuda:nccl"
        dist.init_process_group(backend, None, _PATIENCE, environment.world_size(), environment.global_rank())
    if dist.get_rank():
        try:
            while job := tell(None):
                job()
        except RuntimeError as error:
            raise UserError(f"process {dist.get_rank()} stopped: {str(error).splitlines()[0]}") from error
        yield False
        return
    try:
        yield True
    except UserError:
        with suppress(RuntimeError):
            tell(None)
        raise
    tell(None)


def tell(job: Callable[[], Any] | None) -> Callable[[], Any] | None:
    """What the first process passes, all get back."""
    message = [job]
    if dist.is_available() and dist.is_initialized():
        dist.broadcast_object_list(message)
    return message[0]

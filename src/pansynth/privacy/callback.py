"""The Lightning callback that makes a training step differentially private."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import torch
from opacus.optimizers import DPOptimizer
from pytorch_lightning import Callback, Trainer
from torch import Tensor, nn
from transformers import GPT2LMHeadModel

from pansynth.privacy import entropy
from pansynth.privacy.gradients import unit_gradients
from pansynth.privacy.ledger import Ledger, epsilon_key
from pansynth.training.data import Step
from pansynth.training.module import HaplotypeModel

# A CPU sums a norm's squares in order and in 32 bits. Over millions of entries that can read a per cent too
# low, and the clipped gradient would pass its bound; so Opacus gets each gradient in pieces.
_CPU_PIECE = 2**16


def _parts(flat: Tensor, parameters: list[nn.Parameter]) -> tuple[Tensor, ...]:
    return flat.split([parameter.numel() for parameter in parameters])


def _pieces(tensors: Iterable[Tensor]) -> list[Tensor]:
    """Cut along the last axis."""
    return [
        piece for whole in tensors for piece in (whole.split(_CPU_PIECE, -1) if whole.is_cpu else [whole])
    ]


def _gradients(model: GPT2LMHeadModel, parameters: list[nn.Parameter], step: Step) -> Iterator[list[Tensor]]:
    """[units, entries] for each parameter, a group of units at a time."""
    for first, *rest in step.groups():
        gradients = unit_gradients(model, parameters, first.to(model.device))
        for more in rest:
            torch._foreach_add_(gradients, unit_gradients(model, parameters, more.to(model.device)))
        yield [gradient.flatten(1) for gradient in gradients]


def unit_norms(model: GPT2LMHeadModel, parameters: list[nn.Parameter], step: Step) -> Tensor:
    """For public units only."""
    return torch.cat(
        [
            torch.stack([gradient.norm(dim=1) for gradient in gradients]).norm(dim=0)
            for gradients in _gradients(model, parameters, step)
        ]
    )


def clipped_sum(
    model: GPT2LMHeadModel, parameters: list[nn.Parameter], step: Step, clip_norm: float
) -> Tensor:
    """The flat sum over the step's units of their gradients, each scaled to a norm of at most `clip_norm`."""
    total = parameters[0].new_zeros(sum(parameter.numel() for parameter in parameters))
    holders: list[Any] = [nn.Parameter(piece) for piece in _pieces(_parts(total, parameters))]
    # Opacus clips and sums. Its own noise would come from torch's generator, which is not secret enough.
    clipper = DPOptimizer(
        torch.optim.SGD(holders), noise_multiplier=0, max_grad_norm=clip_norm, expected_batch_size=1
    )
    for holder in holders:
        holder.summed_grad = holder.detach()
    for gradients in _gradients(model, parameters, step):
        sound = torch.stack([gradient.sum(1) for gradient in gradients]).sum(0).isfinite()
        if not sound.all():
            gradients = [gradient[sound] for gradient in gradients]
        for holder, piece in zip(holders, _pieces(gradients), strict=True):
            holder.grad_sample = piece
        with torch.autocast(model.device.type, enabled=False):
            clipper.clip_and_accumulate()
    return total


class DifferentialPrivacy(Callback):
    """Replaces the module's gradient by the clipped, noised sum over all processes, over the expected batch size."""

    def __init__(self, ledger: Ledger, clip_norm: float, expected_batch: float) -> None:
        self.ledger, self.clip_norm, self.expected_batch = ledger, clip_norm, expected_batch

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        module.accumulate = partial(self._private_gradient, trainer, module)

    def _private_gradient(self, trainer: Trainer, module: HaplotypeModel, step: Step) -> None:
        total = clipped_sum(module.model, module.trained, step, self.clip_norm)
        if trainer.is_global_zero:  # the other processes learn nothing of this step until the ledger has it
            if (spent := self.ledger.spend()) is not None:
                module.record(step.index + 1, {epsilon_key(self.ledger.unit): spent})
            entropy.add_gaussian(total, self.ledger.plan.noise_multiplier * self.clip_norm)
        total = trainer.strategy.reduce(total, reduce_op="sum").div_(self.expected_batch)
        for parameter, gradient in zip(module.trained, _parts(total, module.trained), strict=True):
            parameter.grad = gradient.view_as(parameter)

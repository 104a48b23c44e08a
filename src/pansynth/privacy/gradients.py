"""Each unit's own gradient, from one pass over a batch of units."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import GPT2LMHeadModel

from pansynth.training.batches import Batch
from pansynth.training.gpt2 import Layers
from pansynth.training.loss import token_losses


class PerUnitLayers(Layers):
    """Gives each unit its own view of every trained weight, so that autograd keeps their gradients apart.

    Tied weights are one parameter with one view, and a unit's windows lie side by side, so both add up by themselves.
    """

    def __init__(self, parameters: list[nn.Parameter], units: int) -> None:
        self.views = {id(p): p.detach().expand(units, *p.shape).requires_grad_() for p in parameters}

    def weight(self, parameter: Tensor) -> Tensor:
        return self.views.get(id(parameter), parameter.detach()[None])

    def embed(self, layer: nn.Module, ids: Tensor) -> Tensor:
        return _Embed.apply(ids, self.weight(layer.get_parameter("weight")))

    def norm(self, layer: nn.Module, x: Tensor) -> Tensor:
        assert isinstance(layer, nn.LayerNorm)
        weight, bias = self.weight(layer.weight), self.weight(layer.bias)
        if len(weight) == len(bias) == 1:
            return F.layer_norm(x, layer.normalized_shape, weight[0], bias[0], layer.eps)
        plain = F.layer_norm(x, layer.normalized_shape, eps=layer.eps)
        return torch.addcmul(bias[:, None], plain, weight[:, None])

    def linear(
        self, x: Tensor, weight: Tensor, bias: Tensor | None = None, transposed: bool = False
    ) -> Tensor:
        return _Linear.apply(x, self.weight(weight), None if bias is None else self.weight(bias), transposed)


def unit_gradients(model: GPT2LMHeadModel, parameters: list[nn.Parameter], batch: Batch) -> list[Tensor]:
    """[units, ...] for each parameter: the gradient of the sum of that unit's token losses."""
    layers = PerUnitLayers(parameters, len(batch.inputs))
    loss = token_losses(model, batch, layers).sum()
    with torch.autocast(loss.device.type, enabled=False):
        return list(torch.autograd.grad(loss, list(layers.views.values())))


class _Embed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, ids: Tensor, table: Tensor) -> Tensor:
        ctx.save_for_backward(ids)
        ctx.shape = table.shape
        return F.embedding(ids, table[0])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:  # type: ignore[override]
        (ids,), (units, size, width) = ctx.saved_tensors, ctx.shape
        entries = ids + size * torch.arange(units, device=ids.device)[:, None]
        table = grad.new_zeros(units * size, width).index_add_(0, entries.flatten(), grad.flatten(0, 1))
        return None, table.view(ctx.shape)


def _outer_sums(left: Tensor, right: Tensor) -> Tensor:
    """leftᵀ × right for each unit. On a CPU, a batched product copies its operands, which only small ones repay."""
    if not left.is_cpu or left[0].numel() * right.shape[2] < 2**22:
        return left.mT @ right
    sums = left.new_empty(len(left), left.shape[2], right.shape[2])
    for unit, out in enumerate(sums):
        torch.mm(left[unit].T, right[unit], out=out)
    return sums


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, transposed: bool) -> Tensor:
        matrix = weight[0] if transposed else weight[0].T  # [out, in]
        if torch.is_autocast_enabled(x.device.type):  # rounded once, for both passes
            x, matrix = x.bfloat16(), matrix.bfloat16()
        ctx.save_for_backward(x, matrix)
        ctx.transposed = transposed
        return F.linear(x, matrix, None if bias is None else bias[0])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        x, matrix = ctx.saved_tensors
        to_x, to_weight, to_bias, _ = ctx.needs_input_grad
        return (
            grad @ matrix if to_x else None,
            (_outer_sums(grad, x) if ctx.transposed else _outer_sums(x, grad)) if to_weight else None,
            grad.sum(1) if to_bias else None,
            None,
        )

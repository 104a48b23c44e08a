"""The negative log-likelihood of each token, over the whole vocabulary or over the legal tokens."""

import warnings
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import GPT2LMHeadModel

from pansynth.tokenizers.grammar import SILENT
from pansynth.training.batches import PADDING, Batch, Choices
from pansynth.training.gpt2 import Layers, hidden_states

warnings.filterwarnings("ignore", message="Sparse CSR tensor support is in beta")


def token_losses(model: GPT2LMHeadModel, batch: Batch, layers: Layers | None = None) -> Tensor:
    """Nats, in the shape of the targets; 0 at padding."""
    return _losses(_logits(model, batch, layers or Layers()), batch)


def losses_and_predictions(model: GPT2LMHeadModel, batch: Batch) -> tuple[Tensor, Tensor]:
    """With a grammar, a token is predicted if the likeliest option of each choice leads to it; else -1 stands."""
    logits, choices = _logits(model, batch, Layers()), batch.choices
    if choices is None:
        predictions = logits.argmax(-1).view_as(batch.targets)  # before the loss overwrites the logits
        return _losses(logits, batch), predictions
    wanted = batch.targets.flatten()
    missed = (_chosen(logits, choices, wanted) < _largest(logits, choices)).float()
    wrong = torch.zeros_like(wanted, dtype=missed.dtype).index_add(0, choices.rows, missed) > 0
    return _losses(logits, batch), wanted.masked_fill(wrong, SILENT).view_as(batch.targets)


def _logits(model: GPT2LMHeadModel, batch: Batch, layers: Layers) -> Tensor:
    hidden, choices = hidden_states(model, batch.inputs, layers), batch.choices
    if choices is None:
        return layers.linear(hidden, model.lm_head.weight, transposed=True).flatten(0, 1)
    with torch.autocast(hidden.device.type, enabled=False):
        return (
            _OptionLogits.apply(hidden.float(), layers.weight(model.lm_head.weight), choices) + choices.priors
        )


def _losses(logits: Tensor, batch: Batch) -> Tensor:
    wanted, choices = batch.targets.flatten(), batch.choices
    if choices is None:
        return _CrossEntropy.apply(logits, wanted).view_as(batch.targets)
    shift = _largest(logits.detach(), choices)
    silent = torch.where(choices.has_silent, (-shift).exp(), 0)
    totals = silent.index_add(0, choices.groups, (logits - shift[choices.groups]).exp())
    losses = totals.log() + shift - _chosen(logits, choices, wanted)
    return losses.new_zeros(len(wanted)).index_add(0, choices.rows, losses).view_as(batch.targets)


def _largest(logits: Tensor, choices: Choices) -> Tensor:
    return torch.where(choices.has_silent, 0.0, -torch.inf).scatter_reduce(0, choices.groups, logits, "amax")


def _chosen(logits: Tensor, choices: Choices, wanted: Tensor) -> Tensor:
    taken = choices.tokens == wanted[choices.rows[choices.groups]]
    return logits.new_zeros(len(choices.rows)).index_add(0, choices.groups, logits * taken)


class _CrossEntropy(torch.autograd.Function):
    """Overwrites the logits with their gradient, where torch's own makes five arrays of that size.

    The wrong tokens' probabilities are summed apart, so bf16 keeps its precision for a token that is nearly certain.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, wanted: Tensor) -> Tensor:
        ctx.real = wanted != PADDING
        index = torch.arange(len(wanted), device=wanted.device), wanted.clamp(min=0)
        ctx.slopes = shares = torch.softmax(logits, -1, out=logits.detach())
        right = shares[index].float().clamp(min=1e-37)
        shares[index] = 0
        shares[index] = -(wrong := shares.sum(1, dtype=shares.dtype))
        return torch.where(wrong < 0.5, -torch.log1p(-wrong.float()), -right.log()) * ctx.real

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:  # type: ignore[override]
        slopes = vars(ctx).pop("slopes")
        return slopes.mul_((grad * ctx.real).to(slopes.dtype)[:, None]), None


class _OptionLogits(torch.autograd.Function):
    """Only the legal entries of hidden × tableᵀ. `table` is [1 or units, vocabulary, width], all copies equal."""

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, table: Tensor, choices: Choices) -> Tensor:
        ctx.save_for_backward(hidden, table)
        ctx.choices = choices
        rows = hidden.flatten(0, 1)
        shape, zeros = (len(rows), table.shape[1]), torch.zeros_like(choices.priors)
        pattern = torch.sparse_csr_tensor(
            choices.offsets, choices.tokens, zeros, shape, check_invariants=False
        )
        return torch.sparse.sampled_addmm(pattern, rows, table[0].T, beta=0).values()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None, None]:  # type: ignore[override]
        (hidden, table), choices = ctx.saved_tensors, ctx.choices

        def weighted_sums(source: Tensor, index: Tensor, offsets: Tensor, weights: Tensor) -> Tensor:
            return F.embedding_bag(index, source, offsets, mode="sum", per_sample_weights=weights)

        to_hidden = to_table = None
        if ctx.needs_input_grad[0]:
            to_hidden = weighted_sums(table[0], choices.tokens, choices.offsets[:-1], grad).view_as(hidden)
        if ctx.needs_input_grad[1]:
            copies, vocabulary, _ = table.shape
            rows = choices.rows[choices.groups]
            entries = choices.tokens + (rows // hidden.shape[1] * vocabulary if copies > 1 else 0)
            order = entries.argsort(stable=True)
            counts = torch.bincount(entries, minlength=copies * vocabulary)
            to_table = weighted_sums(
                hidden.flatten(0, 1), rows[order], counts.cumsum(0) - counts, grad[order]
            )
            to_table = to_table.view(table.shape)
        return to_hidden, to_table, None

"""Hugging Face GPT-2: building, saving and loading it, and one lean forward pass over its weights.

Training, private training and sampling all use `hidden_states`. What differs between them is behind `Layers`.
"""

from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import GenerationConfig, GPT2Config, GPT2LMHeadModel
from transformers.utils import logging as transformers_logging

from pansynth.errors import UserError
from pansynth.files import atomic, read_json
from pansynth.settings.pipeline import ModelSettings
from pansynth.tokenizers.grammar import BOS, EOS
from pansynth.training.attention import attend

transformers_logging.disable_progress_bar()


def build_model(settings: ModelSettings, vocab_size: int, seed: int) -> GPT2LMHeadModel:
    config = GPT2Config(
        vocab_size=vocab_size,
        n_positions=settings.context,
        n_embd=settings.width,
        n_layer=settings.layers,
        n_head=settings.heads,
        activation_function="gelu",
        resid_pdrop=settings.dropout,
        embd_pdrop=settings.dropout,
        attn_pdrop=0.0,
        bos_token_id=BOS,
        eos_token_id=EOS,
        pad_token_id=EOS,
        tie_word_embeddings=settings.tied,
    )
    torch.manual_seed(seed)
    model = GPT2LMHeadModel(config)
    # For those who call `generate`: its default of top_k=50 would cut off most of a DNA vocabulary.
    model.generation_config = GenerationConfig(
        do_sample=True, top_k=0, bos_token_id=BOS, eos_token_id=EOS, pad_token_id=EOS
    )
    return model


def save_model(model: GPT2LMHeadModel, folder: Path) -> None:
    with atomic(folder) as scratch:
        try:
            model.save_pretrained(scratch)
        except SafetensorError as error:
            raise UserError(f"{folder}: cannot be written: {error}") from error


def load_model(folder: Path) -> GPT2LMHeadModel:
    """Reads numbers only: nothing in the folder is run, and nothing is fetched."""
    facts = read_json(folder / "config.json")
    try:
        config, weights = (
            GPT2Config(**{key: facts[key] for key in _CONFIG_KEYS}),
            load_file(folder / "model.safetensors"),
        )
        # A config must not ask for more memory than the weights beside it fill.
        size = config.n_embd * (config.vocab_size + config.n_positions + 12 * config.n_layer * config.n_embd)
        if size > sum(weight.numel() for weight in weights.values()):
            raise ValueError("config.json describes a larger model than the weights")
        model = GPT2LMHeadModel(config)
        model.load_state_dict({"lm_head.weight": weights["transformer.wte.weight"]} | weights)
        if not all(parameter.isfinite().all() for parameter in model.parameters()):
            raise ValueError("a weight is not finite")
        hidden_states(model.eval(), torch.zeros((1, 1, 4), dtype=torch.int64))
    except Exception as error:  # transformers and torch each have errors of their own
        raise UserError(f"{folder}: the model is damaged: {error}") from error
    return model


_CONFIG_KEYS = (
    *(
        "vocab_size",
        "n_positions",
        "n_embd",
        "n_layer",
        "n_head",
        "activation_function",
        "tie_word_embeddings",
    ),
    *("resid_pdrop", "embd_pdrop", "attn_pdrop", "bos_token_id", "eos_token_id", "pad_token_id"),
)


class Layers:
    """How weights meet activations. Activations are [units, tokens, features]; here all units share the weights."""

    def weight(self, parameter: Tensor) -> Tensor:
        """[1 or units, ...]: the tensor that gradients are taken against."""
        return parameter[None]

    def embed(self, layer: nn.Module, ids: Tensor) -> Tensor:
        return layer(ids)

    def norm(self, layer: nn.Module, x: Tensor) -> Tensor:
        return layer(x)

    def linear(
        self, x: Tensor, weight: Tensor, bias: Tensor | None = None, transposed: bool = False
    ) -> Tensor:
        """`weight` is [in, out], as in GPT-2's blocks, unless `transposed`."""
        return F.linear(x, weight if transposed else weight.T, bias)


class KeyValueCache:
    def __init__(self, model: GPT2LMHeadModel, rows: int, dtype: torch.dtype) -> None:
        config = model.config
        shape = (config.n_layer, 2, rows, config.n_head, config.n_positions, config.n_embd // config.n_head)
        self.store = torch.empty(shape, dtype=dtype, device=model.device)
        self.length = 0

    def extend(self, layer: int, keys_and_values: Tensor) -> Tensor:
        end = self.length + keys_and_values.shape[3]
        self.store[layer, :, :, :, self.length : end] = keys_and_values
        return self.store[layer, :, :, :, :end]

    def keep(self, rows: Tensor) -> None:
        self.store[:, :, : len(rows), :, : self.length] = self.store[:, :, rows, :, : self.length]
        self.store = self.store[:, :, : len(rows)]


def hidden_states(
    model: GPT2LMHeadModel, ids: Tensor, layers: Layers | None = None, cache: KeyValueCache | None = None
) -> Tensor:
    """`ids` [units, windows, length], padded on the right, to [units, windows × length, width].

    A cache that holds something takes one token at a time.
    """
    layers = layers or Layers()
    body: Any = model.transformer
    config = model.config
    units, windows, length = ids.shape
    first = cache.length if cache else 0
    positions = torch.arange(first, first + length, device=ids.device).repeat(windows).expand(units, -1)

    def dropped(x: Tensor) -> Tensor:
        return F.dropout(x, config.resid_pdrop) if model.training and config.resid_pdrop else x

    def through(layer: Any, x: Tensor) -> Tensor:
        return layers.linear(x, layer.weight, layer.bias)

    x = dropped(layers.embed(body.wte, ids.flatten(1)) + layers.embed(body.wpe, positions))
    for index, block in enumerate(body.h):
        mixed = through(block.attn.c_attn, layers.norm(block.ln_1, x))
        parts = mixed.view(units * windows, length, 3, config.n_head, -1)
        query, key, value = (part.transpose(1, 2) for part in parts.unbind(2))
        if cache:
            key, value = cache.extend(index, parts[:, :, 1:].permute(2, 0, 3, 1, 4))
        attended = attend(query, key, value)
        x = x + dropped(through(block.attn.c_proj, attended.transpose(1, 2).reshape(x.shape)))
        x = x + dropped(
            through(block.mlp.c_proj, F.gelu(through(block.mlp.c_fc, layers.norm(block.ln_2, x))))
        )
    if cache:
        cache.length += length
    return layers.norm(body.ln_f, x)

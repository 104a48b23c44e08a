"""A compiled circuit: the model as sums and products alone. compiler/simulation.py defines its meaning."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from pansynth.protein.encrypted.container import opened, writing
from pansynth.protein.encrypted.designs import NORM_DEGREE, POSITIONS, Design
from pansynth.protein.outputs import CIRCUIT
from pansynth.protein.shape import CLASSES, HEADS, HIDDEN, LENGTH, LETTERS, STANDARD, TOKENS, WIDTH

Array = TypeVar("Array")

FEATURES = (1 + HEADS) * LETTERS  # a residue's own letter, then the letters that each head mixes
REACH = POSITIONS - LENGTH  # the furthest offset that the gap between a fragment's ends allows
OUTPUTS = CLASSES + 1  # the logits before the second LayerNorm divides them, then its reciprocal

# What a circuit reports beside the logits. A row is not scored if either is above 1.
CHECKS = (
    "it is too repetitive, too short, or has too many non-standard residues",
    "it drives the model beyond the calibrated range",
)
# The first check squares each token's share times this. Circuits follow padding and rare letters less well.
EMPHASIS = tuple(1 if 0 < token <= STANDARD else 2 for token in range(TOKENS))


@dataclass(frozen=True)
class Weights(Generic[Array]):
    """Padding is the zero vector of letters. The shapes are in `shapes`."""

    # Attention on the band of neighbours, to first order in the scores.
    band: Array  # the weight of each neighbour, before any letter is known
    query: Array  # own letter to the score of each neighbouring letter
    query_bias: Array
    softmax: Array  # scores to weights: softmax's derivative
    lean: Array  # own letter to weights
    # Attention beyond the band, as a weight on the count of each letter.
    far: Array
    far_query: Array
    far_mass: Array
    # Embeddings, values and heads' combination, centred, with a squared length of at most 2.
    mix: Array
    mix_bias: Array
    norm: Array  # Chebyshev series of (squared length - 1); it leaves a length of at most 1
    expand: Array  # rows of length 1, so that no activation's input leaves [-1, 1]
    activation: Array  # a Chebyshev series for each unit
    contract: Array  # with the classifier folded in
    skip: Array
    contract_bias: Array
    bias: Array


def shapes(design: Design) -> Weights[tuple[int, ...]]:
    return Weights(
        band=(HEADS, LENGTH, design.offsets),
        query=(HEADS, LETTERS, LETTERS),
        query_bias=(HEADS, LENGTH, LETTERS),
        softmax=(HEADS, design.offsets, design.offsets),
        lean=(HEADS, LETTERS, design.offsets),
        far=(HEADS, LENGTH, LETTERS),
        far_query=(HEADS, LETTERS, LETTERS),
        far_mass=(HEADS, LENGTH),
        mix=(WIDTH, FEATURES),
        mix_bias=(WIDTH, LENGTH),
        norm=(NORM_DEGREE + 1,),
        expand=(HIDDEN, WIDTH),
        activation=(HIDDEN, design.degree + 1),
        contract=(OUTPUTS, HIDDEN),
        skip=(OUTPUTS, WIDTH),
        contract_bias=(OUTPUTS,),
        bias=(CLASSES,),
    )


@dataclass(frozen=True)
class Circuit:
    design: Design
    first: int  # the band's lowest offset, at most 0
    weights: Weights[np.ndarray]
    limits: np.ndarray  # for each of CHECKS, the value that counts as 1
    model: str  # the fingerprint of the model that it was compiled from


def write_circuit(circuit: Circuit, path: Path) -> None:
    with writing(path, CIRCUIT, circuit.design.name, first=circuit.first, model=circuit.model) as file:
        for name, values in (vars(circuit.weights) | {"limits": circuit.limits}).items():
            file.put(name, values.astype(np.float32))


def read_circuit(path: Path) -> Circuit:
    with opened(path, CIRCUIT) as file:
        sizes, first = shapes(file.design), file.field("first", int)
        if not (-REACH <= first <= 0 < first + file.design.offsets <= REACH + 1):
            raise file.damaged(f"its band cannot start at {first}")
        arrays = {
            part.name: file.array(part.name, "<f4", *getattr(sizes, part.name)) for part in fields(sizes)
        }
        limits = file.array("limits", "<f4", len(CHECKS))
        if limits.min() <= 0:
            raise file.damaged("its limits are not positive")
        return Circuit(file.design, first, Weights(**arrays), limits, file.field("model", str))

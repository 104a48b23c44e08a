"""Randomness that nobody can reproduce: AES in counter mode, keyed afresh by the operating system for each draw."""

import os

import numpy as np
import torch
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

_CHUNK = 1 << 18
_ZEROS = bytes(8 * _CHUNK)
_ONE = np.float64(1).view(np.uint64)


def uniforms(count: int) -> np.ndarray:
    """In (0, 1), with 52 random bits each."""
    stream = Cipher(
        algorithms.AES(os.urandom(32)), modes.GCM(bytes(12))
    ).encryptor()  # the fastest counter mode
    bits = np.empty(count + 2, np.uint64)  # the cipher asks for a block to spare
    stream.update_into(_ZEROS if count == _CHUNK else bytes(8 * count), bits.view(np.uint8).data)
    bits >>= 12
    bits |= _ONE  # now the bits of a number in [1, 2)
    values = bits[:count].view(np.float64)
    values -= 1 - 2.0**-53
    return values


def add_gaussian(values: torch.Tensor, deviation: float) -> None:
    """Add noise to a flat tensor. It is added in 64 bits, so rounding hides which numbers the sampler can make."""
    for chunk in values.split(_CHUNK):
        normal = torch.from_numpy(uniforms(len(chunk))).to(values.device).mul_(2).sub_(1).erfinv_()
        chunk.copy_(normal.mul_(2**0.5 * deviation).add_(chunk))

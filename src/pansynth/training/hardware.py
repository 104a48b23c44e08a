"""The device, precision and memory that a model runs with."""

import ctypes
import platform

import torch

from pansynth.errors import UserError
from pansynth.settings.runtime import TrainerSettings


def device_of(settings: TrainerSettings) -> torch.device:
    found = torch.cuda.device_count()
    if settings.accelerator == "cpu" or (settings.accelerator == "auto" and not found):
        return torch.device("cpu")
    if found < settings.devices:
        raise UserError(f"trainer.devices={settings.devices}, but this machine has {found} GPUs")
    return torch.device("cuda")


def uses_bf16(settings: TrainerSettings) -> bool:
    if settings.precision != "auto":
        return settings.precision == "bf16-mixed"
    if device_of(settings).type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def keep_freed_memory() -> None:
    """glibc hands a step's tensors back to the system, and the next step then pays to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**30)

"""The jobs of a sweep share their `out`, unless it names the setting that is swept."""

from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode

from pansynth.errors import UserError


def check_own_output(path: Path) -> None:
    if HydraConfig.get().mode == RunMode.MULTIRUN and path.exists():
        raise UserError(
            f"{path}: exists, and a sweep replaces nothing; name each job's output, as in out='x${{seed}}'"
        )

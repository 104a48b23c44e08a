"""Stages that runs share, kept by the digest of all that they depend on."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from pansynth.files import atomic, digest, remove_partial

VERSION = 2  # raise it when a stage's result changes for the same inputs


@dataclass(frozen=True)
class Cache:
    root: Path

    def entry(self, kind: str, key: Any) -> Path:
        folder = self.root.expanduser() / kind
        # Tokens are people's genomes.
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder / digest(VERSION, key)[:32]

    def stage(self, kind: str, key: Any, make: Callable[[Path], object]) -> Path:
        """The folder that `make` filled, now or earlier. Jobs that need it at once wait for one to do it."""
        path = self.entry(kind, key)
        if not path.exists():
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    remove_partial(path.parent, path.name)
                    with atomic(path) as scratch:
                        scratch.mkdir(mode=0o700)
                        make(scratch)
        return path

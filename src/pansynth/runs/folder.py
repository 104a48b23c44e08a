"""A run's folder: one run holds it, one process at a time, and run.json says how far it got."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pansynth.errors import UserError
from pansynth.files import read_json, remove_partial, write_json
from pansynth.reporting.record import FORMAT_VERSION
from pansynth.settings.commands import CohortSettings
from pansynth.settings.config import flatten
from pansynth.settings.inputs import input_digests

_PACKAGES = ("pansynth", "torch", "transformers", "opacus", "pytorch-lightning", "numpy")
_OURS = (
    "split.tsv",
    "metrics.json",
    "privacy.json",
    "model",
    "tokenizer",
    "synthetic.*",
    "report.*",
    "checkpoint.pt",
)


@dataclass
class RunFolder:
    path: Path
    record: dict[str, Any]

    @property
    def finished(self) -> bool:
        return self.record.get("status") == "finished"

    def state(self, status: str, **facts: Any) -> None:
        self.record |= facts | {"status": status}
        write_json(self.path / "run.json", self.record)


@contextmanager
def claimed(path: Path, command: str, settings: CohortSettings) -> Iterator[RunFolder]:
    """Nothing is written until the first `state`, so bad input leaves no trace."""
    record = {
        "format_version": FORMAT_VERSION,
        "command": command,
        "name": path.name,
        "open": settings.dataset.open,
        "settings": {
            key: value for key, value in flatten(settings).items() if key not in ("logger.group", "cache_dir")
        },
        "identity": settings.identity(),
        "inputs": input_digests(settings.dataset),
        "versions": {name: version(name) for name in _PACKAGES},
    }
    path.mkdir(parents=True, exist_ok=True)
    if not settings.dataset.open and not any(path.iterdir()):
        path.chmod(0o700)  # it will hold names, and scores that the guarantee does not cover
    lock = FileLock(path / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise UserError(f"{path}: another process is at work in this run folder") from error
    folder, umask = RunFolder(path, record), os.umask(0o077)
    if settings.dataset.open:
        os.umask(umask)
    try:
        if earlier := _earlier(path, record):
            folder.record = earlier if earlier["status"] == "finished" else earlier | record
        remove_partial(path)
        yield folder
    except BaseException:
        if folder.record.get("status") == "running":
            with suppress(OSError):
                folder.state("failed")
        raise
    finally:
        os.umask(umask)
        if folder.record.get("status") != "failed":
            with suppress(OSError):
                os.unlink(lock.lock_file)
        lock.release()


def _earlier(path: Path, record: dict[str, Any]) -> dict[str, Any] | None:
    remedy = "give another hydra.run.dir"
    if not (path / "run.json").exists():
        if found := [file.name for pattern in _OURS for file in path.glob(pattern)]:
            raise UserError(f"{path}: holds {found[0]}, which the run would overwrite; {remedy}")
        return None
    earlier = read_json(path / "run.json", FORMAT_VERSION)
    if earlier.get("command") != record["command"]:
        raise UserError(f"{path}: holds the results of another command; {remedy}")
    before, now = earlier.get("identity", {}), record["identity"]
    if changed := [key for key in now if before.get(key, now[key]) != now[key]]:
        raise UserError(f"{path}: holds a run with another {changed[0]}, so it cannot be resumed; {remedy}")
    return earlier

"""A run folder's records, read back."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from pansynth.errors import UserError
from pansynth.files import read_json
from pansynth.validation import validated

FORMAT_VERSION = 1


@dataclass(frozen=True)
class RunRecord:
    folder: Path
    name: str
    status: str  # running, failed or finished
    cohort: str  # the same for runs on the same data
    open: bool
    releasable: bool
    settings: dict[str, Any]  # dotted keys
    metrics: dict[str, float]
    privacy: dict[str, Any]
    curves: dict[str, list[list[float]]]  # [step, value] pairs
    plots: dict[str, Any]
    outputs: dict[str, str] = field(default_factory=dict)  # SHA-256 of the files that a release takes
    families: dict[str, list[str]] = field(default_factory=dict)  # the people behind a name in split.tsv


class _Run(BaseModel):
    name: str
    status: str
    cohort: str
    open: bool
    releasable: bool
    settings: dict[str, Any]
    outputs: dict[str, str] = {}
    families: dict[str, list[str]] = {}


class _Privacy(BaseModel):
    model_config = ConfigDict(extra="allow")

    format_version: Literal[1]
    unit: str
    epsilon: float | None
    delta: float | None
    noise_multiplier: float | None
    sample_rate: float | None
    steps: int
    further_mechanisms: list[Any]


_PARTS = {
    "metrics": dict[str, int | float],
    "privacy": _Privacy,
    "curves": dict[str, list[Annotated[list[float], Field(min_length=2, max_length=2)]]],
    "plots": dict[str, Any],
}


def read_run(folder: Path) -> RunRecord:
    if not (file := folder / "run.json").is_file():
        raise UserError(f"{folder}: not a run folder: it has no run.json")
    run = dict(validated(_Run, read_json(file, FORMAT_VERSION), file))
    validated(Annotated[float, Field(strict=True)] | None, run["settings"].get("privacy.epsilon"), file)
    for part, kind in _PARTS.items():
        file = folder / f"{part}.json"
        run[part] = dict(validated(kind, read_json(file), file)) if file.exists() else {}
    return RunRecord(folder, **run)


def find_runs(folders: Iterable[Path]) -> list[RunRecord]:
    """The runs of `pansynth train` in or below these folders, each once."""
    found: dict[Path, RunRecord] = {}
    for folder in folders:
        files = sorted(folder.rglob("run.json"))
        runs = [file.parent for file in files if "cohort" in validated(dict, read_json(file), file)]
        if not runs:
            raise UserError(f"{folder}: holds no run of `pansynth train`")
        found |= {run.resolve(): read_run(run) for run in runs}
    return list(found.values())

"""pansynth from Python. Settings are the command line's `key=value` words. See docs/api.md."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pansynth.cache import Cache
from pansynth.cohort.cohort import Cohort, Haplotype, read_cohort
from pansynth.cohort.ragged import Ragged
from pansynth.cohort.split import Split
from pansynth.files import read_json
from pansynth.generation.synthetic import Synthetic
from pansynth.runs import evaluate
from pansynth.runs.study import Study
from pansynth.runs.tokens import all_tokens
from pansynth.settings.commands import GenerateSettings, TrainSettings
from pansynth.settings.config import load_settings
from pansynth.tokenizers.base import Tokenizer


def load_cohort(*settings: str) -> Cohort:
    chosen = load_settings("train", TrainSettings, settings)
    return read_cohort(chosen.dataset, Cache(Path(chosen.cache_dir)))


@dataclass(frozen=True)
class Tokens:
    tokenizer: Tokenizer
    split: Split
    haplotypes: list[Haplotype]
    rows: Ragged  # for each haplotype: BOS, its tokens and EOS; empty if it has no place on the graph
    statistics: dict[str, float]


def tokenize(*settings: str) -> Tokens:
    study = Study(load_settings("train", TrainSettings, settings))
    return Tokens(
        study.tokenizer, study.split, study.haplotypes("all"), all_tokens(study), study.statistics()
    )


@dataclass(frozen=True)
class Run:
    """A run folder or a release."""

    folder: Path
    metrics: dict[str, float]
    privacy: dict[str, Any]

    @cached_property
    def trained(self) -> Any:
        """Its `.model` is a GPT2LMHeadModel, and its `.tokenizer` decodes."""
        from pansynth.runs.trained import Trained  # reading and scoring do without torch

        return Trained.load(self.folder)

    def generate(self, count: int | None = None, *settings: str) -> Synthetic:
        words = ["run=.", "out=.", *[f"generation.count={count}"] * (count is not None), *settings]
        chosen = load_settings("generate", GenerateSettings, words)
        return self.trained.generate(chosen.generation, chosen.seed, chosen.trainer)


def load_run(folder: str | Path) -> Run:
    folder = Path(folder).expanduser()
    return Run(folder, read_json(folder / "metrics.json"), read_json(folder / "privacy.json"))


def train(*settings: str, folder: str | Path | None = None) -> Run:
    from pansynth.runs import train as job

    chosen = load_settings("train", TrainSettings, settings)
    named = dict(word.partition("=")[::2] for word in settings).get("hydra.run.dir")
    path = Path(folder or named or Path("outputs/runs") / chosen.run_name()).expanduser()
    job.train(chosen, path)
    return load_run(path)


def score(haplotypes: Synthetic | str | Path, *settings: str) -> dict[str, float]:
    """Scores of generated haplotypes, or of a FASTA, VCF or GFA file, against the dataset in `settings`."""
    source = haplotypes if isinstance(haplotypes, Synthetic) else Path(haplotypes).expanduser()
    return evaluate.score(load_settings("train", TrainSettings, settings), source).metrics

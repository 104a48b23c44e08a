"""The settings of each protein command."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import overload

from omegaconf import MISSING

from pansynth.errors import UserError
from pansynth.protein.encrypted.designs import DESIGNS
from pansynth.protein.shape import CLASSES
from pansynth.settings.checks import one_of, positive, within
from pansynth.settings.runtime import LoggerSettings, TrainerSettings

_MAX_SEED = 2**32 - 1
_MAX_BATCH = 16_384
_MAX_TRAINED = 500_000_000  # sequences over all steps, whose order is drawn beforehand


@overload
def path_of(setting: str) -> Path: ...
@overload
def path_of(setting: None) -> None: ...
def path_of(setting: str | None) -> Path | None:
    return None if setting is None else Path(setting).expanduser()


@dataclass
class PrepareSettings:
    """Build the iDASH24 dataset from Pfam FASTA.

    Writes train.list, validation.list, examples.list, evaluation.list and dataset.json.
    """

    fasta: str = MISSING  # Pfam-A.fasta, or a folder with a file for each family
    out: str = "outputs/protein/data"  # a folder
    min_count: int = 40_000  # records that a family must have
    max_count: int = 60_000  # records that a family may have
    families: int = CLASSES  # how many of the most frequent to keep
    validation_fraction: float = 0.2
    examples: int = 1000  # validation rows to hand out, for calibration
    evaluation_per_family: int = 4  # other validation rows, to be scored
    seed: int = 0

    def __post_init__(self) -> None:
        within("min_count", self.min_count, 0)
        within("max_count", self.max_count, self.min_count)
        within("families", self.families, 2, CLASSES)
        positive("validation_fraction", self.validation_fraction, 0.9)
        positive("examples", self.examples)
        positive("evaluation_per_family", self.evaluation_per_family)
        within("seed", self.seed, 0, _MAX_SEED)


@dataclass
class TrainSettings:
    """Train the iDASH24 transformer, and write it in the official text form."""

    data: str = "outputs/protein/data"  # a folder with train.list and validation.list
    out: str = "outputs/protein/model"  # a folder that holds no model yet
    steps: int = 4000
    batch_size: int = 128  # sequences in a step, on each device
    learning_rate: float = 0.003  # Adam's, at its peak; the block's matrices follow it under Muon
    seed: int = 0
    trainer: TrainerSettings = field(default_factory=TrainerSettings)
    logger: LoggerSettings = field(default_factory=LoggerSettings)

    def __post_init__(self) -> None:
        positive("batch_size", self.batch_size, _MAX_BATCH)
        positive("steps", self.steps, _MAX_TRAINED // (self.batch_size * self.trainer.processes))
        positive("learning_rate", self.learning_rate, 1)
        within("seed", self.seed, 0, _MAX_SEED)


@dataclass
class PredictSettings:
    """Classify sequences in the clear.

    Writes scores.csv (logits), probabilities.csv and metrics.json.
    """

    model: str = MISSING  # a .keras file, a folder of text weights, or a folder that holds either
    tokenizer: str | None = None  # by default dashformer_tokenizer.json beside the model
    sequences: str = MISSING  # lines of residues, with labels or without, or FASTA
    out: str = "outputs/protein/predictions"  # a folder
    export: str | None = None  # a new folder that also gets the model, in the text form


@dataclass
class CompileSettings:
    """Turn a model into a polynomial circuit, and report what that costs."""

    model: str = MISSING  # a .keras file, a folder of text weights, or a folder that holds either
    tokenizer: str | None = None  # by default dashformer_tokenizer.json beside the model
    calibration: str | None = None  # sequences like those to be scored; labels are not used
    circuit: str = "faithful"  # faithful or fast
    out: str = "outputs/protein/model.circuit"  # the report goes beside it, with .json added
    steps: int = 3000  # of distillation
    seed: int = 0

    def __post_init__(self) -> None:
        one_of("circuit", self.circuit, *DESIGNS)
        positive("steps", self.steps)
        within("seed", self.seed, 0, _MAX_SEED)


@dataclass
class KeygenSettings:
    """Client: make a secret key, and the evaluation key that the server needs."""

    circuit: str = "faithful"  # faithful or fast; the keys serve every model compiled that way
    secret_key: str = "outputs/protein/secret.key"  # stays with you; never overwritten
    evaluation_key: str = "outputs/protein/evaluation.key"  # goes to the server

    def __post_init__(self) -> None:
        one_of("circuit", self.circuit, *DESIGNS)


@dataclass
class EncryptSettings:
    """Client: one-hot encode sequences and encrypt them."""

    sequences: str = MISSING  # lines of residues, or FASTA; labels are left out
    secret_key: str = "outputs/protein/secret.key"
    out: str = "outputs/protein/query.enc"


@dataclass
class InferSettings:
    """Server: run a compiled circuit on encrypted sequences."""

    compiled: str = "outputs/protein/model.circuit"  # from `protein compile`
    evaluation_key: str = "outputs/protein/evaluation.key"
    query: str = "outputs/protein/query.enc"  # from `protein encrypt`
    out: str = "outputs/protein/answer.enc"
    workers: int | None = None  # processes; by default one for each core

    def __post_init__(self) -> None:
        positive("workers", self.workers)


@dataclass
class DecryptSettings:
    """Client: decrypt the server's answer into 25 logits a sequence.

    A sequence that the circuit cannot score gets a line of `nan`, and a warning.
    """

    answer: str = "outputs/protein/answer.enc"  # from `protein infer`
    secret_key: str = "outputs/protein/secret.key"
    out: str = "outputs/protein/scores.csv"


@dataclass
class BenchmarkSettings:
    """Run the iDASH24 protocol, from key generation to decrypted scores, and measure it.

    Writes metrics.json and scores.csv. With no model and no sequences it uses simulated families.
    """

    model: str | None = None  # a .keras file, a folder of text weights, or a folder that holds either
    tokenizer: str | None = None  # by default dashformer_tokenizer.json beside the model
    sequences: str | None = None  # to be scored; accuracy and microAUC need their labels
    calibration: str | None = None  # other sequences, for compiling; labels are not used
    circuit: str | None = None  # faithful (the default) or fast
    compiled: str | None = None  # a circuit of this model from `protein compile`, to save compiling
    predictions: str | None = None  # score this file of 25 numbers a line; nothing is encrypted
    out: str = "outputs/protein/benchmark/${now:%Y-%m-%d_%H-%M-%S}"  # a folder
    steps: int | None = None  # of distillation; by default as `protein compile`, fewer when simulated
    workers: int | None = None  # processes; by default one for each core
    seed: int = 0  # for compiling and simulating; never for keys or noise
    logger: LoggerSettings = field(default_factory=LoggerSettings)

    def __post_init__(self) -> None:
        one_of("circuit", self.circuit, *DESIGNS)
        positive("steps", self.steps)
        positive("workers", self.workers)
        within("seed", self.seed, 0, _MAX_SEED)
        for key in ("model", "tokenizer", "calibration", "compiled", "predictions"):
            if getattr(self, key) and not self.sequences:
                raise UserError(f"sequences is required with {key}")
        if self.sequences and not (self.model or self.predictions):
            raise UserError("model is required with sequences, unless predictions names scores to be judged")
        for given, unused in (
            ("predictions", ("compiled", "calibration", "circuit", "steps")),
            ("compiled", ("calibration", "steps")),
        ):
            for key in unused:
                if getattr(self, given) and getattr(self, key):
                    raise UserError(f"{key} has no effect with {given}; give only one")

"""A trained model with its tokenizer: all that generating needs."""

from dataclasses import dataclass
from pathlib import Path

from transformers import GPT2LMHeadModel

from pansynth.cohort.ragged import Ragged
from pansynth.errors import UserError
from pansynth.generation.sampler import Sampler
from pansynth.generation.synthetic import Synthetic, people_of, usual_count
from pansynth.settings.pipeline import GenerationSettings
from pansynth.settings.runtime import TrainerSettings
from pansynth.tokenizers.base import Tokenizer
from pansynth.tokenizers.store import load_tokenizer
from pansynth.training.gpt2 import load_model
from pansynth.training.hardware import device_of, uses_bf16


@dataclass(frozen=True)
class Trained:
    model: GPT2LMHeadModel
    tokenizer: Tokenizer

    @staticmethod
    def load(folder: Path) -> "Trained":
        if not (folder / "model").is_dir():
            raise UserError(
                f"{folder}: has no model/; give a run folder whose training has ended, or a release"
            )
        trained = Trained(load_model(folder / "model"), load_tokenizer(folder / "tokenizer"))
        if trained.model.config.vocab_size != trained.tokenizer.vocab_size:
            raise UserError(f"{folder}: model/ and tokenizer/ are not of the same run")
        return trained

    def generate(self, settings: GenerationSettings, seed: int, hardware: TrainerSettings) -> Synthetic:
        extent = self.tokenizer.extent
        count = settings.count or usual_count(extent)
        self.model.to(device_of(hardware))  # type: ignore[arg-type]
        tokens = Sampler(self.model, self.tokenizer, settings, uses_bf16(hardware)).sample(count, seed)
        return Synthetic(self.tokenizer, Ragged.of(tokens), people_of(count, settings, extent))

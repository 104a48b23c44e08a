"""Tokenized haplotypes on disk, memory-mapped."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pansynth.cohort.pangenome import Placement
from pansynth.cohort.ragged import Ragged
from pansynth.files import read_json, write_json
from pansynth.tokenizers.base import Fidelity, Tokenizer
from pansynth.tokenizers.grammar import BOS, EOS


@dataclass(frozen=True)
class Corpus:
    """Each row is BOS, a haplotype's tokens and EOS; it is empty if the haplotype has no place on the graph."""

    folder: Path

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return Corpus, (self.folder,)  # other processes map the files anew

    def _mapped(self, name: str) -> np.ndarray:
        path = self.folder / name
        return np.asarray(np.memmap(path, np.int32, "r")) if path.stat().st_size else np.empty(0, np.int32)

    @cached_property
    def facts(self) -> dict[str, np.ndarray]:
        """For each row, its number of `tokens`, and the fields of its Fidelity."""
        return {
            key: np.array(values, np.int64) for key, values in read_json(self.folder / "rows.json").items()
        }

    @cached_property
    def tokens(self) -> Ragged:
        return Ragged.with_lengths(self._mapped("tokens"), self.facts["tokens"])

    @cached_property
    def spans(self) -> np.ndarray:
        """With a grammar, [tokens, 2]: after each token, the span of the next one's choices."""
        return self._mapped("spans").reshape(-1, 2)


def write_corpus(folder: Path, tokenizer: Tokenizer, placements: Iterable[Placement]) -> None:
    facts: dict[str, list[int]] = {key: [] for key in ("tokens", *vars(Fidelity()))}
    with (folder / "tokens").open("wb") as token_file, (folder / "spans").open("wb") as span_file:
        for placement in placements:
            whole, fidelity = np.empty(0, np.int32), Fidelity()
            if (tokens := tokenizer.encode(placement)) is not None:
                whole = np.concatenate([[BOS], tokens, [EOS]], dtype=np.int32)
                fidelity = tokenizer.fidelity(placement)
                token_file.write(whole.data)
                if tokenizer.grammar:
                    spans = tokenizer.grammar.spans(whole[1:], fidelity.head, fidelity.tail)
                    span_file.write(np.concatenate([spans, [[0, 0]]], dtype=np.int32).data)
            for key, value in {"tokens": len(whole), **vars(fidelity)}.items():
                facts[key].append(value)
    write_json(folder / "rows.json", facts)

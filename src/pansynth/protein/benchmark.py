"""The iDASH24 benchmark: compile a model, run the protocol, and judge the scores."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from pansynth.errors import UserError
from pansynth.files import write_text
from pansynth.protein.bundle import read_model, write_model
from pansynth.protein.compiler.build import compile_model, write_compiled
from pansynth.protein.encrypted.circuit import read_circuit
from pansynth.protein.encrypted.client import MAX_QUERY_ROWS
from pansynth.protein.encrypted.designs import DESIGNS, FAITHFUL
from pansynth.protein.lines import check_rows
from pansynth.protein.metrics import comparison, prefixed, quality
from pansynth.protein.model import Dashformer
from pansynth.protein.outputs import CIRCUIT, SCORES, check_output
from pansynth.protein.protocol import run_protocol
from pansynth.protein.scores import read_scores
from pansynth.protein.sequences import Fragments, format_fragments, read_fragments
from pansynth.protein.settings import BenchmarkSettings, CompileSettings, TrainSettings, path_of
from pansynth.protein.simulation import simulate_families
from pansynth.settings.runtime import TrainerSettings

log = logging.getLogger(__name__)

_SIMULATED_ROWS = {"sequences": 100, "calibration": 500, "train": 5000}
_SIMULATED_STEPS = 150  # of training, and of distillation


def benchmark(settings: BenchmarkSettings, out: Path) -> dict[str, float]:
    if not settings.sequences:
        settings = _simulated(settings, out / "simulated")
    assert settings.sequences
    sequences = path_of(settings.sequences)
    fragments = read_fragments(sequences)
    model = read_model(path_of(settings.model), path_of(settings.tokenizer)) if settings.model else None
    costs: dict[str, float] = {}
    if settings.predictions:
        name, scores = "predictions", read_scores(path_of(settings.predictions))
        if len(scores) != len(fragments):
            raise UserError(
                f"{settings.predictions}: has {len(scores):,} lines of scores, "
                f"but {sequences} has {len(fragments):,} sequences"
            )
        if model is None and fragments.labels is None:
            raise UserError(
                f"{sequences}: has no labels, and there is no model to compare the predictions with"
            )
    else:
        assert model is not None
        if not sequences.is_file():
            raise UserError(f"{sequences}: is read twice, so it cannot be a pipe")
        check_rows(len(fragments), sequences, MAX_QUERY_ROWS)
        check_output(out / "scores.csv", SCORES)
        compiled, design, costs = _circuit(settings, model, fragments, out)
        log.info("Running the %s circuit on %d encrypted sequences", design, len(fragments))
        costs |= run_protocol(compiled, design, sequences, out / "scores.csv", settings.workers)
        name, scores = "encrypted", read_scores(out / "scores.csv")
    judged, plain = quality(scores, fragments.labels), {}
    if model is not None:
        exact = model.predict(fragments.tokens)
        judged |= comparison(scores, exact, fragments.labels)
        plain = quality(exact, fragments.labels)
    return prefixed("plaintext", plain) | prefixed(name, judged) | costs


def _circuit(
    settings: BenchmarkSettings, model: Dashformer, fragments: Fragments, out: Path
) -> tuple[Path, str, dict[str, float]]:
    """The circuit's file and design, and the time that compiling took."""
    if given := path_of(settings.compiled):
        circuit = read_circuit(given)
        if circuit.model != model.fingerprint():
            raise UserError(f"{given}: was compiled from another model than {settings.model}")
        if settings.circuit not in (None, circuit.design.name):
            raise UserError(f"{given}: is for circuit={circuit.design.name}, not circuit={settings.circuit}")
        return given, circuit.design.name, {}
    calibration = None
    if settings.calibration:
        calibration = _without(read_fragments(path_of(settings.calibration)).tokens, fragments.tokens)
    design, file = DESIGNS[settings.circuit or FAITHFUL.name], out / "model.circuit"
    check_output(file, CIRCUIT)
    circuit, report = compile_model(
        model, calibration, design, settings.steps or CompileSettings.steps, settings.seed
    )
    write_compiled(circuit, report, file)
    return file, design.name, {"time/compile_s": report.metrics["time/compile_s"]}


def _without(calibration: np.ndarray, scored: np.ndarray) -> np.ndarray:
    """A circuit that has seen a sequence would do too well on it."""
    taken = {row.tobytes() for row in scored}
    kept = calibration[[row.tobytes() not in taken for row in calibration]]
    if shared := len(calibration) - len(kept):
        log.warning("%d calibration sequences are left out, as they are also to be scored", shared)
    return kept


def _simulated(settings: BenchmarkSettings, folder: Path) -> BenchmarkSettings:
    """The settings for a model and sequences of simulated families, which are written to `folder`."""
    from pansynth.protein.training import train  # Lightning takes seconds to import

    log.info("Training a model on simulated families")
    rows, sets, start = simulate_families(sum(_SIMULATED_ROWS.values()), settings.seed), {}, 0
    assert rows.labels is not None
    for name, count in _SIMULATED_ROWS.items():
        tokens, labels = rows.tokens[start : start + count], rows.labels[start : start + count]
        write_text(folder / f"{name}.list", "".join(format_fragments(tokens, labels)))
        sets[name], start = Fragments(tokens, labels), start + count
    trainer = TrainerSettings(progress_bar=False)
    training = TrainSettings(steps=_SIMULATED_STEPS, batch_size=64, seed=settings.seed, trainer=trainer)
    write_model(train(sets["train"], training, None), folder)
    return replace(
        settings,
        model=str(folder),
        sequences=str(folder / "sequences.list"),
        calibration=str(folder / "calibration.list"),
        steps=settings.steps or _SIMULATED_STEPS,
    )

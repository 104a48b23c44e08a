import json
from pathlib import Path

import numpy as np
import pytest
from cohorts import pansynth
from runs.offline import offline_run
from scipy.special import softmax

from pansynth.protein import benchmark
from pansynth.protein.bundle import read_model, write_model
from pansynth.protein.compiler.simulation import simulate
from pansynth.protein.encrypted.circuit import read_circuit, write_circuit
from pansynth.protein.model import Dashformer
from pansynth.protein.scores import read_scores, write_scores
from pansynth.protein.sequences import format_fragments, read_fragments

GIVEN = ("protein", "benchmark", "sequences=rows", "out=out", "logger=none")


@pytest.fixture
def rows(model, families):
    write_model(model, Path("model"))
    Path("rows").write_text("".join(format_fragments(families[1].tokens[:20], families[1].labels[:20])))
    return families[1].tokens[:20]


def test_the_whole_protocol_on_simulated_families():
    out = Path("run #1, é")
    pansynth("protein", "benchmark", "circuit=fast", "steps=40", "workers=2", f"out={out}")
    metrics, scores = json.loads((out / "metrics.json").read_text()), read_scores(out / "scores.csv")
    tokens = read_fragments(out / "simulated/sequences.list").tokens
    np.testing.assert_allclose(scores, simulate(read_circuit(out / "model.circuit"), tokens)[0], atol=0.2)
    exact = read_model(out / "simulated").predict(tokens)
    assert metrics["encrypted/agreement"] == np.mean(scores.argmax(axis=1) == exact.argmax(axis=1)) > 0.9
    phases = [metrics[f"time/{phase}_s"] for phase in ("keygen", "encrypt", "infer", "decrypt")]
    assert metrics["time/end_to_end_s"] == pytest.approx(sum(phases)) and metrics["time/compile_s"] > 0
    assert metrics["bytes/evaluation_key"] < metrics["bytes/exchanged"] < metrics["bytes/disk"] < 2.5e9
    assert 0.5 < metrics.get("memory/peak_gb", 1) < 4
    assert offline_run(out).history["encrypted/micro_auc"] == [metrics["encrypted/micro_auc"]]
    assert not list(out.glob(".exchange*"))


def test_another_teams_predictions_are_scored(rows, model, families, refused):
    scores = softmax(model.predict(rows), axis=1)
    scores[:5] = np.roll(scores[:5], 1, axis=1)
    write_scores(Path("theirs.csv"), scores)
    pansynth(*GIVEN, "model=model", "predictions=theirs.csv")
    metrics = json.loads(Path("out/metrics.json").read_text())
    assert metrics["predictions/agreement"] == 0.75
    assert metrics["predictions/accuracy"] == np.mean(scores.argmax(axis=1) == families[1].labels[:20])
    write_scores(Path("theirs.csv"), scores[1:])
    assert "has 19 lines of scores" in refused(*GIVEN, "predictions=theirs.csv")


def test_sequences_to_be_scored_are_never_calibrated_on(rows, families, monkeypatch):
    class Seen(Exception):
        pass

    def stop(model, calibration, *rest):
        raise Seen(calibration)

    monkeypatch.setattr(benchmark, "compile_model", stop)
    Path("more").write_text("".join(format_fragments(families[1].tokens[10:40], families[1].labels[10:40])))
    with pytest.raises(Seen) as seen:
        pansynth(*GIVEN, "model=model", "calibration=more")
    assert np.array_equal(seen.value.args[0], families[1].tokens[20:40])


def test_a_circuit_of_another_model_or_design_is_refused(rows, compiled, refused):
    write_circuit(compiled[0], Path("circuit"))
    write_model(Dashformer(), Path("other"))
    assert "compiled from another model" in refused(*GIVEN, "model=other", "compiled=circuit")
    assert "is for circuit=fast" in refused(*GIVEN, "model=model", "compiled=circuit", "circuit=faithful")


def test_compile_needs_no_calibration_and_writes_its_report(rows, model, capsys):
    pansynth("protein", "compile", "model=model", "circuit=fast", "steps=2", "out=new/a.circuit")
    report = json.loads(Path("new/a.circuit.json").read_text())
    assert read_circuit(Path("new/a.circuit")).model == model.fingerprint()
    assert report["metrics"]["calibration/sequences"] == 0 and "invented/agreement" in report["metrics"]
    said = capsys.readouterr()
    assert "ReLU: a polynomial of degree 6" in said.out and "No calibration sequences" in said.err


def test_too_many_sequences_are_refused_before_any_is_encrypted(stored, refused):
    Path("rows").write_text("ACD\n" * 100_001)
    assert "over 100,000 sequences" in refused(*GIVEN, f"model={stored}/model")
    assert "over 100,000 sequences" in refused("protein", "encrypt", "sequences=rows")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("benchmark circuit=exact", "circuit=exact: choose from faithful, fast"),
        ("benchmark model=x", "sequences is required with model"),
        ("benchmark sequences=x", "model is required with sequences"),
        ("benchmark model=x sequences=y compiled=z calibration=w", "calibration has no effect with compiled"),
        ("predict sequences=x", "model is required"),
        ("infer workers=0", "workers=0"),
        ("train steps=1000000000", "steps=1000000000: must be above 0 and at most"),
        ("train batch_size=1000000", "batch_size=1000000"),
        ("encrypt sequence=x", "did you mean sequences?"),
        ("train data=nowhere", "train.list: cannot be read"),
    ],
)
def test_bad_settings_are_refused(refused, words, cause):
    assert cause in refused("protein", *words.split())

"""What version 1 stored still opens, and means the same.

The archive's weights repeat and its secret keys are the polynomial 1, so that it packs small. Its tables
hold what that version computed. Evaluation keys and queries are too large: test_protein_exchange.py pins them.
"""

from pathlib import Path

import numpy as np
import pytest
from cohorts import pansynth, read

from pansynth.protein.bundle import read_model
from pansynth.protein.compiler.simulation import simulate
from pansynth.protein.encrypted.circuit import read_circuit
from pansynth.protein.encrypted.designs import DESIGNS
from pansynth.protein.scores import read_scores
from pansynth.protein.sequences import read_fragments


def test_a_stored_model_scores_a_stored_dataset(stored):
    pansynth(
        "protein", "predict", f"model={stored}/model", f"sequences={stored}/data/validation.list", "out=out"
    )
    np.testing.assert_allclose(
        read_scores(Path("out/scores.csv")), read_scores(stored / "model.csv"), atol=1e-4
    )
    assert (
        read("out/metrics.json")["plaintext/sequences"]
        == read(stored / "data/dataset.json")["sizes"]["validation"]
    )


@pytest.mark.parametrize("design", DESIGNS)
def test_a_stored_circuit_gives_its_logits_and_knows_its_model(stored, design):
    circuit = read_circuit(stored / f"{design}.circuit")
    found = np.hstack(simulate(circuit, read_fragments(stored / "data/validation.list").tokens))
    np.testing.assert_allclose(found, np.loadtxt(stored / f"{design}.csv", delimiter=","), atol=1e-3)
    assert circuit.model == read_model(stored / "model").fingerprint()


@pytest.mark.parametrize("design", DESIGNS)
def test_a_stored_key_decrypts_a_stored_answer(stored, design):
    files = f"answer={stored}/{design}.answer", f"secret_key={stored}/{design}.secret"
    pansynth("protein", "decrypt", *files, "out=scores.csv")
    expected = np.outer([1, -2, np.nan], range(1, 26))
    np.testing.assert_allclose(read_scores(Path("scores.csv")), expected, atol=0.1)

import json
import zipfile
from itertools import chain
from pathlib import Path

import h5py
import numpy as np
import pytest
from cohorts import pansynth
from damage import damaged, refusals, zipped
from runs.offline import offline_run
from scipy.special import softmax

from pansynth.errors import UserError
from pansynth.protein import bundle
from pansynth.protein.bundle import TOKENIZER_FILE, WEIGHTS_FOLDER, read_model, write_model
from pansynth.protein.scores import read_scores
from pansynth.protein.sequences import format_fragments


def plain_logits(model, row):
    """The transformer as its description reads."""
    weights = {name: values.double().numpy() for name, values in model.state_dict().items()}

    def dense(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, x):
        unit = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6)
        return unit * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    angles = np.arange(50)[:, None] / 10000 ** (np.arange(128) // 2 * 2 / 128)
    x = weights["embedding.weight"][row] + np.where(np.arange(128) % 2, np.cos(angles), np.sin(angles))
    parts = (np.split(dense(name, x), 4, axis=1) for name in ("query", "key", "value"))
    heads = [softmax(q @ k.T / 32**0.5, axis=1) @ v for q, k, v in zip(*parts, strict=True)]
    h = norm("norm1", x + dense("combine", np.hstack(heads)))
    return dense("classifier", norm("norm2", h + dense("contract", dense("expand", h).clip(0))).mean(0))


def write_keras(model, path, change=lambda weights: None, heads=4, blocks=1):
    with h5py.File("weights.h5", "w") as weights:
        for layer, group in bundle._KERAS_GROUPS.items():
            for index, array in enumerate(bundle._arrays(model, layer)):
                weights[f"layers/{group}/vars/{index}"] = array
        change(weights)
    with zipfile.ZipFile(path, "w") as archive:
        archive.write("weights.h5", "model.weights.h5")
        block = {"class_name": "TransformerBlock", "config": {"num_heads": heads}}
        layers = [{"class_name": name, "config": {}} for name in bundle._KERAS_LAYERS]
        layers[2:3] = [block] * blocks
        archive.writestr("config.json", json.dumps({"config": {"layers": layers}}))
    return Path(path)


def test_the_model_is_the_described_one(model, families):
    rows = families[1].tokens[:3]
    assert sum(weight.numel() for weight in model.parameters()) == 138_905
    np.testing.assert_allclose(model.predict(rows), [plain_logits(model, row) for row in rows], atol=1e-4)


def test_training_learns_families(model, families):
    assert np.mean(model.predict(families[1].tokens).argmax(axis=1) == families[1].labels) > 0.8


@pytest.mark.parametrize("form", ["", "dashformer.keras", WEIGHTS_FOLDER])
def test_the_official_model_gives_the_reference_probabilities(idash, form):
    sequences = f"sequences={idash}/example_AA_sequences.list"
    pansynth("protein", "predict", f"model={idash / form}", sequences, "out=out", "export=copy")
    reference = read_scores(idash / "reference_probabilities.csv")
    np.testing.assert_allclose(read_scores(Path("out/probabilities.csv")), reference, atol=1e-5, rtol=0)
    metrics = json.loads(Path("out/metrics.json").read_text())
    found = [metrics[f"plaintext/{key}"] for key in ("accuracy", "micro_auc", "micro_auc_probabilities")]
    assert found == pytest.approx([0.8943, 0.9876, 0.9966], abs=1e-4)
    for official in (idash / WEIGHTS_FOLDER).iterdir():
        ours = Path("copy", WEIGHTS_FOLDER, official.name)
        shapes = [[len(line.split()) for line in file.read_text().splitlines()] for file in (ours, official)]
        assert shapes[0] == shapes[1]


def test_both_forms_give_back_every_weight(model):
    write_model(model, Path("text"))
    for path in (Path("text"), Path("text", WEIGHTS_FOLDER), write_keras(model, "model.keras")):
        assert read_model(path).fingerprint() == model.fingerprint()


def test_a_tokenizer_in_another_order_is_followed(model, families):
    write_model(model, Path("text"))
    file = Path("text", TOKENIZER_FILE)
    words = json.loads(json.loads(file.read_text())["config"]["word_index"])
    file.write_text(
        json.dumps({"config": {"word_index": {word: 25 - token for word, token in words.items()}}})
    )
    rows = families[1].tokens[:4]
    np.testing.assert_allclose(read_model(Path("text")).predict(rows), model.predict(25 - rows), atol=1e-5)


@pytest.mark.parametrize(("old", "new"), [(r"\"a\"", r"\"z\""), (r"\"a\": 1,", r"\"a\": 2,")])
def test_a_tokenizer_that_loses_a_standard_letter_is_refused(stored, old, new):
    Path("tokenizer").write_text((stored / "model" / TOKENIZER_FILE).read_text().replace(old, new))
    with pytest.raises(UserError, match="A has no token of its own"):
        read_model(stored / "model", Path("tokenizer"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[: len(text) // 2].rsplit(" ", 1)[0], "numbers; this model needs 16,512"),
        (lambda text: "nan " + text.split(" ", 1)[1], "not finite"),
        (lambda text: "1e30 " + text.split(" ", 1)[1], "beyond ±1,000,000"),
        (lambda text: "0 " * (1 << 25) + text, "over 64 MB"),
        (lambda text: "weights " + text, "could not convert"),
    ],
)
def test_damaged_text_weights_are_refused(model, change, cause):
    write_model(model, Path("text"))
    file = Path("text", WEIGHTS_FOLDER, "transformer_block_Key_weights.txt")
    file.write_text(change(file.read_text()))
    with pytest.raises(UserError, match=cause):
        read_model(Path("text"))


def test_other_keras_files_are_refused(model):
    def stored_outside(weights):
        Path("outside").write_bytes(bytes(100))
        del weights["layers/dense/vars/1"]
        weights.create_dataset("layers/dense/vars/1", (25,), "f4", external=[("outside", 0, 100)])

    def filtered(weights):
        del weights["layers/dense/vars/1"]
        weights.create_dataset("layers/dense/vars/1", (25,), "f4", compression="lzf")

    Path("cut.keras").write_bytes(write_keras(model, "whole.keras").read_bytes()[:-100])
    for path, cause in (
        (Path("cut.keras"), "not a whole .keras file"),
        (write_keras(model, "heads.keras", heads=8), "num_heads=8"),
        (write_keras(model, "outside.keras", stored_outside), "inside the file"),
        (write_keras(model, "filtered.keras", filtered), "not a plain array"),
        (write_keras(model, "deeper.keras", blocks=2), "has the layers"),
        (Path("missing"), "no such file"),
    ):
        with pytest.raises(UserError, match=cause):
            read_model(path)


def test_a_damaged_keras_file_is_read_or_refused(model):
    whole = write_keras(model, "model.keras").read_bytes()
    with zipfile.ZipFile("model.keras") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}

    def repacked():
        for name in members:
            for content in damaged(members[name], 60):
                yield zipped(members | {name: content})

    assert refusals(read_model, Path("model.keras"), chain(damaged(whole, 60), repacked())) > 90


def test_train_writes_the_model_that_it_reports_on_and_never_replaces_it(families, refused):
    Path("data").mkdir()
    for name, rows in zip(("train", "validation"), families, strict=True):
        Path(f"data/{name}.list").write_text("".join(format_fragments(rows.tokens, rows.labels)))
    words = ("protein", "train", "data=data", "out=my model", "steps=20", "batch_size=16")
    pansynth(*words)
    metrics = json.loads(Path("my model/metrics.json").read_text())
    predicted = read_model(Path("my model")).predict(families[1].tokens).argmax(axis=1)
    assert metrics["validation/accuracy"] == np.mean(predicted == families[1].labels)
    run = offline_run("my model")
    assert (
        run.history["validation/accuracy"] == [metrics["validation/accuracy"]] and run.history["train/loss"]
    )
    assert b"my model" not in run.uploaded
    assert "already holds a model" in refused(*words)

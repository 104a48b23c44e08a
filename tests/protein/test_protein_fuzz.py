"""A damaged file is read, or refused in one line."""

import gzip
import shutil
import zipfile
from functools import cache
from pathlib import Path

import pytest
from damage import damaged, refusals, zipped

from pansynth.protein.bundle import TOKENIZER_FILE, WEIGHTS_FOLDER, read_model
from pansynth.protein.dataset import prepare
from pansynth.protein.encrypted import client
from pansynth.protein.encrypted.circuit import read_circuit
from pansynth.protein.scores import read_scores
from pansynth.protein.sequences import read_fragments
from pansynth.protein.settings import PrepareSettings

FASTA = "".join(f">x PF0000{row % 2}.1;\n{'ACDEFGHIKL' * 6}\n" for row in range(10)).encode()


def dataset(path):
    prepare(PrepareSettings(str(path), "data", min_count=0, families=2, evaluation_per_family=1))


@pytest.mark.parametrize("pack", [bytes, lambda text: gzip.compress(text, mtime=0)], ids=["plain", "gzip"])
@pytest.mark.parametrize(
    ("read", "content"),
    [
        (read_fragments, b"A C D E F,7\nacdef;24\n" * 5),
        (read_fragments, FASTA),
        (dataset, FASTA),
        (read_scores, (b"-1.5e-3," * 24 + b"nan\n") * 3),
    ],
    ids=["lines", "fasta", "pfam", "scores"],
)
def test_text(read, content, pack):
    assert refusals(read, Path("file"), damaged(pack(content), 100)) > 20


@pytest.mark.parametrize("name", [TOKENIZER_FILE, f"{WEIGHTS_FOLDER}/embedding_Embedding_weights.txt"])
def test_text_models(stored, name):
    folder = Path(shutil.copytree(stored / "model", "model"))
    contents = damaged((folder / name).read_bytes(), 30)
    assert refusals(lambda path: read_model(folder), folder / name, contents) > 10


@pytest.mark.parametrize("kind", ["circuit", "secret", "answer"])
def test_containers(stored, kind, monkeypatch):
    monkeypatch.setattr(client, "Ring", cache(client.Ring))
    read = {
        "circuit": read_circuit,
        "secret": lambda path: client.decrypt(stored / "fast.answer", path, Path("scores")),
        "answer": lambda path: client.decrypt(path, stored / "fast.secret", Path("scores")),
    }[kind]
    source = stored / f"fast.{kind}"
    assert refusals(read, Path("file"), damaged(source.read_bytes(), 40)) > 20
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for name in list(members)[:3]:
        repacked = (zipped(members | {name: content}) for content in damaged(members[name], 20))
        assert refusals(read, Path("file"), repacked) > 3

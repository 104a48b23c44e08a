import gzip
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from cohorts import pansynth

from pansynth.protein import sequences
from pansynth.protein.dataset import prepare
from pansynth.protein.settings import PrepareSettings

SIZES = {"PF00001": 300, "PF00002": 100, "PF00003": 150, "PF00004": 50, "PF00005": 10}
RANGE = ("min_count=40", "max_count=200", "families=2", "examples=20")
SETS = ("train", "validation", "examples", "evaluation")


@pytest.fixture
def proteins():
    generator = np.random.default_rng(0)
    letters = list("ACDEFGHIKLMNPQRSTVWY")
    # Every tenth sequence is too short.
    return {
        family: ["".join(generator.choice(letters, 80 if row % 10 else 49)) for row in range(size)]
        for family, size in SIZES.items()
    }


def write_pfam(proteins, header=">ID/1-99 ACC.1 {}.14;Name;"):
    records = (
        f"{header.format(name)}\n{row[:60]}\n{row[60:]}\n" for name in proteins for row in proteins[name]
    )
    Path("Pfam-A.fasta").write_text("".join(records))


def rows_of(name, folder="data"):
    lines = Path(folder, f"{name}.list").read_text().splitlines()
    return [(line.split(",")[0].replace(" ", ""), int(line.split(",")[1])) for line in lines]


def test_the_sets_follow_the_paper(proteins):
    write_pfam(proteins)
    pansynth("protein", "prepare", "fasta=Pfam-A.fasta", "out=data", *RANGE)
    summary = json.loads(Path("data/dataset.json").read_text())
    names = [family["name"] for family in summary["families"]]
    assert names == ["PF00003", "PF00002"]
    train, validation, examples, evaluation = map(rows_of, SETS)
    assert [len(train), len(validation), len(examples)] == [180, 45, 20]
    assert sorted(label for _, label in evaluation) == [0] * 4 + [1] * 4
    assert set(examples + evaluation) <= set(validation) and not set(examples) & set(evaluation)
    sources = [
        (protein, protein.find(fragment))
        for fragment, label in train + validation
        for protein in proteins[names[label]]
        if fragment in protein and len(fragment) == 50
    ]
    assert len(sources) == len({protein for protein, _ in sources}) == 225
    assert {0, 30} <= {start for _, start in sources}


def test_headers_and_files_for_each_family_give_one_dataset(proteins):
    Path("families").mkdir()
    for name, rows in proteins.items():
        text = "".join(f">x\r\n{row.lower()}\r\n" for row in rows)
        Path(f"families/{name}.fasta.gz").write_bytes(gzip.compress(text.encode()))
    write_pfam(proteins, ">ID/1-99 {}.8;Name;")
    pansynth("protein", "prepare", "fasta=Pfam-A.fasta", "out=data", *RANGE)
    pansynth("protein", "prepare", "fasta=families", "out=same", *RANGE)
    pansynth("protein", "prepare", "fasta=families", "out=other", "seed=1", *RANGE)
    assert all(rows_of(name) == rows_of(name, "same") != rows_of(name, "other") for name in SETS)


def test_the_jobs_of_a_sweep_do_not_replace_each_other(proteins, refused):
    write_pfam(proteins)
    sweep = ("protein", "prepare", "-m", "fasta=Pfam-A.fasta", "seed=0,1", *RANGE)
    assert "a sweep replaces nothing" in refused(*sweep, "out=data")
    pansynth(*sweep, "out=x${seed}")
    assert rows_of("train") == rows_of("train", "x0") != rows_of("train", "x1")


def test_too_few_families_names_the_sizes_and_writes_nothing(proteins, refused):
    write_pfam(proteins)
    assert "from 10 to 300" in refused("protein", "prepare", "fasta=Pfam-A.fasta", "out=data")
    assert not Path("data").exists()


def test_records_of_other_families_take_no_memory(proteins, monkeypatch):
    monkeypatch.setattr(sequences, "_CHUNK", 1 << 14)
    write_pfam(proteins | {"PF99999": ["ACDEFGHIKL" * 20] * 20_000})
    settings = PrepareSettings("Pfam-A.fasta", "data", min_count=40, max_count=200, families=2)
    tracemalloc.start()
    prepare(settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < Path("Pfam-A.fasta").stat().st_size / 5


def test_real_families(pfam):
    sizes = prepare(PrepareSettings(str(pfam), "data", min_count=0))
    assert (sizes["train"] + sizes["validation"], sizes["examples"], sizes["evaluation"]) == (
        248_111,
        1000,
        100,
    )
    assert "PF00037" not in Path("data/dataset.json").read_text()

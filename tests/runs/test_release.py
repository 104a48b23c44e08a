import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from cohorts import People, pansynth, read, train

from pansynth.privacy import callback, entropy
from pansynth.privacy.accounting import Mechanism, epsilon

PEOPLE = People.simulate()


def contents(folder):
    return {
        str(file.relative_to(folder)): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()
    }


@pytest.mark.parametrize(
    ("kind", "tokenizer", "apart"),
    [
        ("gfa", "branch", False),
        ("vcf", "branch", False),
        ("fasta", "branch", False),
        ("gfa", "pkmt", True),
        ("vcf", "pnt", True),
    ],
)
def test_private_data_reaches_a_release_only_through_the_clipped_sum(kind, tokenizer, apart, monkeypatch):
    clipped_sum = callback.clipped_sum
    monkeypatch.setattr(callback, "clipped_sum", lambda *arguments: 0 * clipped_sum(*arguments) + 0)
    monkeypatch.setattr(entropy, "uniforms", lambda count: np.random.default_rng(count).random(count))
    public, others = list(PEOPLE.genomes)[:6], list(PEOPLE.genomes)[6:]
    for name, people in {"before": PEOPLE, "after": PEOPLE.altered(others)}.items():
        if apart:
            PEOPLE.only(public).write(kind, "public")
            words = [*people.only(others).write(kind, name), f"dataset.public_path=public/cohort.{kind}"]
        else:
            words = people.lab(kind, name)
        train(f"{name}/run", *words, f"tokenizer={tokenizer}", f"cache_dir={name}/cache")
        pansynth("release", f"run={name}/run", f"out={name}/release", f"registry={name}/registry")
    assert (
        read("before/run/metrics.json")["test/bits_per_base"]
        != read("after/run/metrics.json")["test/bits_per_base"]
    )
    assert contents("before/release") == contents("after/release")


def test_two_runs_with_one_seed_draw_different_noise():
    a, b = (contents(train(name, *PEOPLE.lab("vcf"), "seed=5", "privacy.sample_rate=1")) for name in "ab")
    assert a["model/model.safetensors"] != b["model/model.safetensors"]
    assert a["tokenizer/graph.safetensors"] == b["tokenizer/graph.safetensors"]


def test_a_release_holds_the_allow_list_and_generates():
    run = train("run", *PEOPLE.lab("vcf", "clinic"))
    for stray in ("notes.txt", "model/notes.txt", "tokenizer/notes.txt"):
        (run / stray).write_text("NA019x")
    pansynth("release", "run=run", "out=release")
    files = contents("release")
    synthetic = {f"synthetic.{suffix}" for suffix in ("fasta", "gfa", "vcf.gz", "vcf.gz.tbi")}
    assert {name.split("/")[0] for name in files} == {
        "model",
        "tokenizer",
        "metrics.json",
        "privacy.json",
        "STATEMENT.md",
    } | synthetic
    for secret in (*PEOPLE.genomes, "clinic", *read(run / "run.json")["inputs"].values()):
        assert not any(secret.encode() in content for content in files.values())
    assert {key.split("/")[0] for key in read("release/metrics.json")} == {"public"}
    statement = files["STATEMENT.md"].decode()
    assert all(
        words in statement
        for words in ("ε = 8.9", "δ = 1e-05", "a person", "relatives", "Phasing", "6 people")
    )
    pansynth("generate", "run=release", "out=more", "generation.count=4")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("privacy=none", "no guarantee"),
        ("privacy=dp_window", "a window, not a person"),
        ("tokenizer.graph=paper", "cut from private"),
    ],
)
def test_a_run_without_a_guarantee_for_a_person_is_refused(words, cause, refused):
    train("run", *PEOPLE.lab("gfa"), words)
    assert cause in refused("release", "run=run", "out=release")
    assert not Path("release").exists()


def test_swapped_files_unfinished_runs_and_used_folders_are_refused(refused):
    run, plain = train("run", *PEOPLE.lab("gfa")), train("plain", *PEOPLE.lab("gfa"), "privacy=none")
    assert "exists" in refused("release", "run=run", "out=plain")
    shutil.copy(plain / "synthetic.fasta", run)
    assert "synthetic.fasta: is not as the run left it" in refused("release", "run=run", "out=release")
    (run / "run.json").write_text(json.dumps(read(run / "run.json") | {"status": "running"}))
    assert "not finished" in refused("release", "run=run", "out=release")


def test_releases_of_the_same_people_add_up_whatever_the_file():
    runs = [train(kind, *PEOPLE.lab(kind), "privacy.epsilon=2") for kind in ("vcf", "gfa")]
    for run, out in zip([runs[0], *runs], "abc", strict=True):
        pansynth("release", f"run={run}", f"out={out}")
    one, again, both = (read(f"{out}/privacy.json") for out in "abc")
    twice = epsilon([Mechanism(one["noise_multiplier"], one["sample_rate"], 2 * one["steps"])], one["delta"])
    assert one["total_epsilon"] == again["total_epsilon"] == pytest.approx(one["epsilon"], abs=0.03)
    assert both["total_epsilon"] == pytest.approx(twice, abs=0.05) and twice > 2.4


def test_a_public_gfa_that_was_cut_from_everyones_graph_tells_nothing_of_the_others():
    public = tuple(f"P\t{name}" for name in list(PEOPLE.genomes)[:8])
    for name, people in {"before": PEOPLE, "after": PEOPLE.altered(list(PEOPLE.genomes)[8:])}.items():
        lines = people.gfa().splitlines(keepends=True)
        Path("public.gfa").write_text("".join(line for line in lines if line.startswith(("S", "L", *public))))
        Path("own.gfa").write_text("".join(line for line in lines if not line.startswith(public)))
        words = ["dataset=gfa", "dataset.path=own.gfa", "dataset.public_path=public.gfa"]
        pansynth("tokenize", *words, f"hydra.run.dir={name}")
    assert contents("before/tokenizer") == contents("after/tokenizer")


def test_a_file_of_private_people_is_refused_as_sites(refused):
    assert "who is not public" in refused("tokenize", *PEOPLE.lab("vcf"), "dataset.sites=cohort.vcf")


def test_no_total_is_stated_for_people_who_are_grouped_in_only_some_releases():
    Path("pairs.tsv").write_text("".join(f"{name}\tF{n // 2}\n" for n, name in enumerate(PEOPLE.genomes)))
    totals = []
    for name, words in {"a": ["dataset.names=pairs.tsv"], "b": ["dataset.names=pairs.tsv"], "c": []}.items():
        pansynth("release", f"run={train(name, *PEOPLE.lab('vcf'), *words)}", f"out={name}-release")
        totals.append(read(f"{name}-release/privacy.json")["total_epsilon"])
    assert totals[1] > 1.1 * totals[0] and totals[2] is None

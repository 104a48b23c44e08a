import json
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest
import torch
from cohorts import QUICK, People, fasta_records, gfa_sequences, pansynth, read, reverse_complement, train
from runs.offline import offline_run

import pansynth as api

PEOPLE = People.simulate()


@pytest.mark.parametrize(
    ("kind", "tokenizer", "privacy"),
    [
        ("gfa", "pnt", "none"),
        ("gfa", "pkmt", "dp_window"),
        ("gfa", "branch", "dp"),
        ("fasta", "gsnt", "public_only"),
        ("fasta", "branch", "none"),
        ("vcf", "gkmt", "dp"),
        ("vcf", "branch", "dp"),
    ],
)
def test_a_run_leaves_its_whole_folder(kind, tokenizer, privacy):
    run = train("run", *PEOPLE.lab(kind), f"tokenizer={tokenizer}", f"privacy={privacy}")
    rows = [line.split("\t") for line in (run / "split.tsv").read_text().splitlines()]
    assert rows[0] == ["individual", "role"] and sorted(name for name, _ in rows[1:]) == list(PEOPLE.genomes)
    sequences = fasta_records(run / "synthetic.fasta")
    assert len(sequences) == 8 and all(name.count("#") == 2 and bases for name, bases in sequences.items())
    assert (run / "synthetic.vcf.gz").exists() == (kind == "vcf" and tokenizer == "branch")
    if tokenizer in ("pnt", "branch"):
        assert gfa_sequences(run / "synthetic.gfa") == sequences
    ledger, metrics = read(run / "privacy.json"), read(run / "metrics.json")
    assert ledger["unit"] == {"none": "none", "dp_window": "window"}.get(privacy, "person")
    assert ledger["epsilon"] == {"none": None, "public_only": 0}.get(privacy, pytest.approx(8.95, abs=0.05))
    controls = [f"control/{name}/useful/frequency_error" for name in ("real", "walk", "mosaic")]
    wanted = [
        "test/token_accuracy",
        "align/500/percent",
        "time/train_s",
        "disclosure/membership_auc_high",
        *controls,
    ]
    assert set(wanted) <= set(metrics)
    assert read(run / "run.json")["status"] == "finished" and (run / "report.html").stat().st_size
    assert stat.S_IMODE(run.stat().st_mode) == stat.S_IMODE(Path("outputs/cache").stat().st_mode) == 0o700


def test_the_model_learns_linkage_that_a_walk_lacks():
    words = [
        "privacy=none",
        "training.steps=200",
        "training.batch_size=32",
        "model.width=32",
        "generation.count=400",
    ]
    metrics = read(
        train("run", *People.simulate(150).write("vcf"), *words, "training.mosaics=0") / "metrics.json"
    )
    assert metrics["useful/r2_error"] < 0.5 * metrics["control/walk/useful/r2_error"]
    assert metrics["useful/frequency_error"] < 0.1 and metrics["align/500/percent"] > 99


def test_private_training_learns_what_only_private_people_have():
    people = People.simulate(400)
    site = next(iter(people.sites))
    for number, pair in enumerate(people.genomes.values()):
        for haplotype in pair:
            haplotype[site] = int(number == 0 or number >= 10)
    words = [
        *people.lab("vcf", public=10),
        "privacy.steps=40",
        "privacy.learning_rate=0.05",
        "generation.count=200",
    ]
    at, (ref, alt) = site, people.sites[site]

    def share(privacy):
        sequences = fasta_records(train(privacy, *words, f"privacy={privacy}") / "synthetic.fasta").values()
        return np.mean([bases[at : at + len(alt)] == alt != ref for bases in sequences])

    assert share("public_only") < 0.3 and share("dp") > 0.7


def test_wandb_gets_config_curves_scores_and_dot_plots_of_open_data():
    run = train("run", *PEOPLE.write("vcf"), "dataset.open=true", "training.evaluations=2", logger="wandb")
    tracked = offline_run(run)
    assert (tracked.config["privacy.epsilon"], tracked.config["tokenizer.name"], tracked.exit_code) == (
        9,
        "branch",
        0,
    )
    assert len(tracked.history["train/loss"]) == 4 and len(tracked.history["privacy/epsilon"]) == 4
    assert len(tracked.history["test/token_accuracy"]) == 5
    assert {"dots_batch", "dots_single"} <= set(tracked.history)
    metrics = read(run / "metrics.json")
    assert {key: tracked.history[key][-1] for key in metrics} == pytest.approx(metrics)


@pytest.mark.parametrize("privacy", ["dp", "none"])
def test_wandb_gets_nothing_private(privacy):
    prompt = PEOPLE.reference[:30]
    words = [
        *PEOPLE.lab("vcf", "clinic"),
        f"generation.prompt={prompt}",
        "training.evaluations=2",
        f"privacy={privacy}",
    ]
    run = train("secret-run", *words, logger="wandb")
    tracked = offline_run(run)
    hashes = [value[:8] for value in read(run / "run.json")["inputs"].values()]
    for secret in (*PEOPLE.genomes, prompt, "clinic", "secret-run", Path.cwd().name, *hashes):
        assert secret.encode() not in tracked.uploaded
    kinds = {key.partition("/")[0] for key in tracked.history if "/" in key}
    assert kinds == {"public", "time", "trainer"} | (
        {"privacy", "train"} if privacy == "dp" else {"trainer"} & kinds
    )


def test_generate_needs_the_run_folder_alone_and_overwrites_nothing(refused):
    train("run", *PEOPLE.lab("vcf", "lab"))
    shutil.rmtree("lab")
    shutil.rmtree("outputs")
    for out, seed in (("a", 1), ("b", 1), ("c", 2)):
        pansynth("generate", "run=run", f"out={out}", "generation.count=11", f"seed={seed}")
    a, b, c = (fasta_records(f"{out}/synthetic.fasta") for out in "abc")
    assert len(a) == 11 and a == b != c
    pansynth("generate", "run=run", "out=e", "generation.count=8")
    assert fasta_records("e/synthetic.fasta") != fasta_records("run/synthetic.fasta")
    assert "exists" in refused("generate", "run=run", "out=a")
    assert "no model/" in refused("generate", "run=a", "out=d")


def test_a_strangers_folder_runs_nothing(refused):
    run = train("run", *PEOPLE.lab("vcf"))
    Path("run/model/evil.py").write_text("open('ran', 'w')")
    hostile = {"auto_map": {"AutoModelForCausalLM": "evil.Model"}, "_target_": "os.mkdir", "path": "ran"}
    for file in ("model/config.json", "tokenizer/tokenizer.json", "run.json"):
        (run / file).write_text(json.dumps(read(run / file) | hostile))
    pansynth("generate", "run=run", "out=more", "generation.count=2")

    class Payload:
        def __reduce__(self):
            return open, ("ran", "w")

    torch.save(Payload(), run / "checkpoint.pt")
    (run / "run.json").write_text(json.dumps(read(run / "run.json") | {"status": "failed"}))
    assert "checkpoint is damaged" in refused(
        "train", *QUICK, *PEOPLE.lab("vcf"), "logger=none", "hydra.run.dir=run"
    )
    (run / "model/config.json").write_text(json.dumps(read(run / "model/config.json") | {"n_layer": 10**7}))
    assert "model" in refused("generate", "run=run", "out=again")
    assert not Path("ran").exists()


@pytest.mark.parametrize("file", ["synthetic.vcf.gz", "synthetic.fasta", "synthetic.gfa"])
def test_evaluate_scores_a_file_as_the_run_did(file):
    words = [*PEOPLE.lab("vcf"), "evaluation.segments=[500]", "evaluation.control_draws=1"]
    run = train("run", *words, "privacy=none")
    pansynth("evaluate", *words, f"synthetic={run / file}", "logger=none", "hydra.run.dir=scored")
    ours, again = read(run / "metrics.json"), read("scored/metrics.json")
    for key in (
        "align/500/gi",
        "disclosure/copies",
        "useful/frequency_error",
        "control/mosaic/useful/r2_error",
    ):
        assert again[key] == pytest.approx(ours[key])


def test_disclosure_fires_on_a_copy_of_the_training_people():
    people = People.simulate(80)
    words = people.write("fasta")
    Path("copy.fa").write_text(people.only(api.tokenize(*words, "privacy=none").split.private).fasta())
    metrics = api.score("copy.fa", *words, "evaluation.segments=[500]", "evaluation.control_draws=0")
    assert metrics["disclosure/copies_low"] > metrics["disclosure/copies_truth_high"]
    assert metrics["align/500/gi"] == 1


def test_evaluate_reads_the_papers_example_from_a_paf():
    Path("q.fa").write_text(">q\nAGCTACTA\n")
    Path("q.paf").write_text("q\t8\t0\t8\t+\tt\t9\t0\t9\t7\t10\t60\tcg:Z:5=2D1I2=\n")
    pansynth("evaluate", "synthetic=q.fa", "paf=q.paf", "logger=none", "hydra.run.dir=scored")
    assert read("scored/metrics.json")["align/paf/percent"] == 0  # its GI of 7/9 is below 90%


def test_tokenize_leaves_tokens_that_decode(capsys):
    pansynth("tokenize", *PEOPLE.lab("gfa"), "tokenizer=pkmt", "hydra.run.dir=tokens")
    assert "tokens/bases_per_token" in capsys.readouterr().out
    tokens = api.tokenize(*PEOPLE.lab("gfa"), "tokenizer=pkmt")
    lengths = dict(read("tokens/haplotypes.json"))
    rows = np.split(np.load("tokens/tokens.npy"), np.cumsum(list(lengths.values()))[:-1])
    decoded = [tokens.tokenizer.decode(row[1:-1]).tobytes().decode() for row in rows]
    assert dict(zip(lengths, decoded, strict=True)) == PEOPLE.sequences()


def test_the_python_api():
    words = [*PEOPLE.lab("vcf"), *QUICK, "logger=none"]
    assert api.load_cohort(*words).individuals == list(PEOPLE.genomes)
    run = api.load_run(api.train(*words).folder)
    synthetic = run.generate(8, "trainer.precision=32-true")
    pansynth("generate", f"run={run.folder}", "out=more", "generation.count=8", "trainer.precision=32-true")
    assert dict(synthetic) == fasta_records("more/synthetic.fasta")
    assert api.score(synthetic, *words)["useful/r2_error"] == pytest.approx(
        api.score("more/synthetic.vcf.gz", *words)["useful/r2_error"]
    )


def test_without_public_data_a_graph_tokenizer_explains_and_sites_suffice(refused):
    words = PEOPLE.write("vcf")
    assert "dataset.public_path" in refused("train", *words)
    Path("sites.vcf").write_text(PEOPLE.only([]).vcf())
    assert read(train("run", *words, "dataset.sites=sites.vcf") / "metrics.json")["tokens/changed_share"] == 0
    assert read("run/tokenizer/tokenizer.json")["extent"]["bases_per_token"] > 100
    assert (
        read(train("kmers", *words, "tokenizer=gkmt", "generation.max_bases=900") / "privacy.json")["steps"]
        == 3
    )


def test_public_assemblies_on_the_other_strand_follow_the_vcfs_reference(refused):
    public, others = PEOPLE.only(list(PEOPLE.genomes)[:8]), PEOPLE.only(list(PEOPLE.genomes)[8:])
    Path("public.fa").write_text(
        "".join(f">{n}\n{reverse_complement(s)}\n" for n, s in public.sequences().items())
    )
    words = [*others.write("vcf"), "dataset.public_path=public.fa"]
    sequences = fasta_records(train("run", *words) / "synthetic.fasta").values()
    assert {bases[:50] for bases in sequences} == {PEOPLE.reference[:50]}
    Path("sites.vcf").write_text(PEOPLE.only([]).vcf())
    assert "dataset.sites" in refused("tokenize", *words, "dataset.sites=sites.vcf")


def test_results_on_private_people_are_owner_only_in_a_folder_that_others_can_read():
    Path("run").mkdir()
    Path("run/slurm.out").touch()
    api.train(*QUICK, *PEOPLE.lab("vcf"), "logger=none", "hydra.run.dir=run")
    assert not any(
        Path("run", name).stat().st_mode & 0o077 for name in ("split.tsv", "metrics.json", "model")
    )

import os
import subprocess
import sys
from pathlib import Path

import pytest
from cohorts import People, pansynth

from pansynth.cli import COMMANDS, schema_of
from pansynth.settings.commands import TrainSettings
from pansynth.settings.config import CONF, flatten, keys_of, load_settings

GROUPS = ("dataset", "tokenizer", "model", "privacy", "trainer", "logger", "experiment")


def settings(*words):
    return load_settings("train", TrainSettings, words)


@pytest.mark.parametrize(
    "file", [f"{group}={f.stem}" for group in GROUPS for f in sorted((CONF / group).glob("*.yaml"))]
)
def test_every_choice_composes(file):
    group, choice = file.split("=")
    own = choice in ("gfa", "vcf", "fasta") or choice.startswith("paper")
    chosen = settings(file, *["dataset.path=x", "dataset.reference=y"] * own)
    assert group == "experiment" or flatten(chosen)[f"{group}.name"] == choice


def test_the_defaults():
    chosen = settings()
    assert [getattr(chosen, group).name for group in GROUPS[:-1]] == [
        "demo",
        "branch",
        "tiny",
        "dp",
        "auto",
        "wandb",
    ]
    assert (chosen.privacy.epsilon, chosen.logger.mode, chosen.releasable) == (9, "offline", True)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_every_setting(command, capsys):
    pansynth(*command.split(), "--help")
    text = capsys.readouterr().out
    assert all(f"  {key}=" in text for key in keys_of(schema_of(command)))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("privacy.epsilom=1", "did you mean privacy.epsilon"),
        ("+privacy.epsilom=1", "privacy.epsilom"),
        ("privacy.epsilon=much", "privacy.epsilon"),
        ("privacy.epsilon=-1", "privacy.epsilon"),
        ("privacy.epsilon=nan", "privacy.epsilon"),
        ("-m privacy.epsilon=1,-1", "privacy.epsilon"),
        ("privacy.epsilon=1,3", "add -m"),
        ("dataset.public_fraction=20", "dataset.public_fraction"),
        ("tokenizer=bpe", "choose from: branch"),
        ("generation.count=0", "generation.count"),
        ("generation.count=1000000000", "generation.count"),
        ("model.width=100000", "model.width"),
        ("model.width=8192 model.layers=96", "parameters"),
        ("privacy.steps=1000000000", "privacy.steps"),
        ("trainer.devices=1000", "trainer.devices"),
        ("-m seed=range(1000000000)", "over 10,000 jobs"),
        ("trainer.precision=16-mixed", "trainer.precision"),
        ("tokenizer.graph_people=train", "privacy=none"),
        ("dataset=gfa", "dataset.path is required"),
        ("dataset.path=mine.vcf", "has its own files"),
        ("dataset=gfa dataset.path=missing.gfa", "missing.gfa"),
        ("c4", "write key=value"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_work(words, cause, refused):
    assert cause in refused("train", *words.split())
    assert not [path for path in Path().rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "path", ["my data/é#1.vcf", "a,b (2).vcf", "x=y.vcf", "it's.vcf", "${HOME}.vcf", "007", "a\\b.vcf"]
)
def test_paths_and_regions_are_one_value(path):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).touch()
    region = "chr6:31,972,046-32,055,647"
    dataset = settings(
        "dataset=vcf", f"dataset.path={path}", "dataset.reference=r", f"dataset.region={region}"
    ).dataset
    assert (dataset.path, dataset.region) == (path, region)


def test_a_tilde_is_the_home_folder_for_outputs_too(monkeypatch):
    monkeypatch.setenv("HOME", str(Path("my home").absolute()))
    pansynth("tokenize", *People.simulate().lab("vcf"), "hydra.run.dir=~/tokens")
    assert Path("my home/tokens/tokens.npy").exists() and not Path("~").exists()


def test_a_run_is_named_by_its_settings_and_the_content_of_its_inputs():
    words = People.simulate().lab("gfa")
    name = settings(*words, "privacy.epsilon=3").run_name()
    assert name.startswith("cohort-branch-dp-eps3-")
    assert (
        settings("logger=none", "privacy.epsilon=3.0", *People.simulate().lab("gfa", "moved")).run_name()
        == name
    )
    assert settings(*words, "privacy.epsilon=3", "model.width=32").run_name() != name
    assert settings(*People.simulate(seed=1).lab("gfa"), "privacy.epsilon=3").run_name() != name


@pytest.mark.parametrize(
    "words", ["--help", "train --help", "train privacy.epsilon=0", "protein benchmark --help"]
)
def test_help_and_refusals_import_nothing_heavy(words):
    code = f"import sys, pansynth.cli as c; c.main({words.split()}); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, env=os.environ).returncode == 0

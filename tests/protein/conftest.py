import os
import tarfile
from pathlib import Path

import pytest
import torch

from pansynth.protein.compiler.build import compile_model
from pansynth.protein.encrypted.designs import FAST
from pansynth.protein.sequences import Fragments
from pansynth.protein.settings import TrainSettings
from pansynth.protein.simulation import simulate_families
from pansynth.protein.training import train
from pansynth.settings.runtime import TrainerSettings


def _folder(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def idash():
    return _folder("PANSYNTH_IDASH")


@pytest.fixture(scope="session")
def pfam():
    return _folder("PANSYNTH_PFAM")


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """Small files that version 1 wrote."""
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(Path(__file__).with_name("stored") / "version1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def families():
    """Rows to train on, and other rows."""
    rows = simulate_families(3300, seed=1)
    return [Fragments(rows.tokens[part], rows.labels[part]) for part in (slice(3000), slice(3000, None))]


@pytest.fixture(scope="session")
def model(families):
    settings = TrainSettings(steps=100, batch_size=32, trainer=TrainerSettings(progress_bar=False))
    with torch.random.fork_rng([]):
        return train(families[0], settings, None)


@pytest.fixture(scope="session")
def compiled(model, families):
    """A fast circuit and its report."""
    return compile_model(model, families[0].tokens[:500], FAST, steps=60)

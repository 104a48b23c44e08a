"""A run folder that is damaged, or that someone made to do harm."""

import json
import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from cohorts import People, train

from pansynth.cli import main
from pansynth.files import read_arrays, write_arrays

JUNK = [None, True, -1, 0, 1.5, 10**12, "", "x", "1 A C", [], [0], [[]], {}, {"x": 1}]


def changed_json(value, rng):
    if not value or not isinstance(value, dict | list) or rng.random() < 0.05:
        return rng.choice(JUNK)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.15:
        del value[key]
    else:
        value[key] = changed_json(value[key], rng)
    return value


def changed_array(array, rng):
    entry = array.copy()
    if array.size:
        junk = np.array(rng.choice([-1, 0, 1, 2**30, rng.choice(array.ravel())]))
        entry.flat[rng.randrange(array.size)] = (
            np.nan if array.dtype.kind == "f" else junk.astype(array.dtype)
        )
    return rng.choice(
        [entry] * 6 + [array[:-1], array[:0], array[::-1], array[None], array.astype(np.float16)]
    )


def damage(file, rng):
    if file.suffix == ".tsv" or rng.random() < 0.1:
        file.write_bytes(file.read_bytes()[: rng.randrange(file.stat().st_size)])
    elif file.suffix == ".json":
        file.write_text(json.dumps(changed_json(json.loads(file.read_bytes()), rng)))
    elif arrays := read_arrays(file):
        key = rng.choice(sorted(arrays))
        write_arrays(file, arrays | {key: changed_array(arrays[key], rng)})


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(("kind", "tokenizer"), [("vcf", "branch"), ("gfa", "pnt")])
def test_a_damaged_run_folder_works_or_is_refused(kind, tokenizer):
    """PANSYNTH_FUZZ sets the number of rounds."""
    run, rng = (
        train("whole", *People.simulate().lab(kind, public=14), f"tokenizer={tokenizer}"),
        random.Random(0),
    )
    files = sorted(
        f.relative_to(run) for f in run.rglob("*") if f.suffix in (".json", ".safetensors", ".tsv")
    )
    codes = set()
    for _ in range(int(os.environ.get("PANSYNTH_FUZZ", "150")) // 5):
        shutil.copytree(run, "work/run", ignore=shutil.ignore_patterns("report.*"))
        file = rng.choice(files)
        damage(Path("work/run", file), rng)
        if len(file.parts) > 1:
            codes.add(main(["generate", "run=work/run", "out=work/more", "generation.count=2"]))
        else:
            codes.add(main(["report", "work/run", "out=work/page.html"]))
            codes.add(main(["release", "run=work/run", "out=work/release", "registry=work/registry"]))
        shutil.rmtree("work")
    assert codes == {0, 2}

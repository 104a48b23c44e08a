"""Time each command and the Python API on the demo, a sweep beside cold runs, and reading a GFA beside gfapy.

python experiments/bench_commands.py [commands] [sweep] [gfa]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from statistics import median

import gfapy
from harness import command, preset, table

import pansynth
from pansynth.cohort.gfa import read_gfa

EPSILONS, FRACTIONS = ("1", "3", "9"), ("0.1", "0.2", "0.5")


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def commands() -> str:
    rows: list[list[object]] = [
        ["`train --help`", f"{command('train', '--help').seconds:.1f} s"],
        ["A refused setting", f"{command('train', 'privacy.epsilon=-1', status=2).seconds:.1f} s"],
    ]
    for words in (
        "tokenize cache_dir=other",
        "train hydra.run.dir=run",
        "generate run=run out=more",
        "evaluate synthetic=more/synthetic.vcf.gz",
        "report run",
        "release run=run out=release registry=registry",
    ):
        rows.append([f"`{words.split()[0]}`", command(*words.split())])
    run = pansynth.load_run("run")
    run.generate(2)  # imports are not counted
    calls = {
        "load_cohort": pansynth.load_cohort,
        "tokenize": lambda: pansynth.tokenize("cache_dir=api"),
        "generate": run.generate,
    }
    rows += [[f"API, `{name}`", f"{seconds(call):.2f} s"] for name, call in calls.items()]
    synthetic = run.generate()
    rows.append(["API, `score`", f"{seconds(lambda: pansynth.score(synthetic)):.2f} s"])
    return table(["On the demo", "Cost"], rows)


def sweep() -> str:
    def words(epsilon: str, fraction: str) -> list[str]:
        return [f"privacy.epsilon={epsilon}", f"dataset.public_fraction={fraction}"]

    together = command("train", "-m", *words(",".join(EPSILONS), ",".join(FRACTIONS))).seconds
    apart = sum(
        command("train", *words(e, f), f"cache_dir=cache{e}-{f}", f"hydra.run.dir=run{e}-{f}").seconds
        for e in EPSILONS
        for f in FRACTIONS
    )
    return table(
        ["Sweep", "Nine cold runs", "Share"],
        [[f"{together:.0f} s", f"{apart:.0f} s", f"{together / apart:.0%}"]],
    )


def gfa() -> str:
    path = preset("c4")
    first, *later = (seconds(lambda: read_gfa(path)) for _ in range(6))
    peer = seconds(lambda: gfapy.Gfa.from_file(str(path)))
    return table(
        ["Reading C4, first call", "Later calls", "gfapy"],
        [[f"{t:.3f} s" for t in (first, median(later), peer)]],
    )


def main() -> None:
    sections = {section.__name__: section for section in (gfa, commands, sweep)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", default=list(sections), help=", ".join(sections))
    for name in parser.parse_args().sections:
        with tempfile.TemporaryDirectory() as folder, chdir(Path(folder)):
            print(sections[name](), flush=True)


if __name__ == "__main__":
    main()

"""Haplotypes that come in pieces train and score as whole ones do."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from cohorts import People, reverse_complement

import pansynth
from pansynth.runs.study import Study
from pansynth.settings.commands import TrainSettings
from pansynth.settings.config import load_settings

PEOPLE = People.simulate(30)
PUBLIC = list(PEOPLE.genomes)[:14]
CUT = PEOPLE.reference[715:735]  # between two sites


def lab(name, pieces):
    records = (
        f">{label}_{number}\n{piece}\n"
        for label, bases in PEOPLE.sequences().items()
        for number, piece in enumerate(pieces(label.split("#")[0], bases))
    )
    Path(name).write_text("".join(records))
    Path("public.txt").write_text("\n".join(PUBLIC))
    return ["dataset=fasta", f"dataset.path={name}", "dataset.public_samples=public.txt"]


def whole(person, bases):
    return [bases]


def halves(person, bases):
    at = bases.index(CUT)
    return [bases] if person in PUBLIC else [bases[: at + 20], reverse_complement(bases[at:])]


@pytest.mark.parametrize(
    "words", [["tokenizer.merge=false"], ["tokenizer=pnt", "tokenizer.constrained=true"]]
)
def test_fragments_teach_the_choices_of_their_haplotype_and_no_others(words):
    def taught(pieces):
        study = Study(load_settings("train", TrainSettings, [*lab("cohort.fa", pieces), *words]))
        corpus, grammar = study.corpus("private"), study.tokenizer.grammar
        wanted = np.r_[corpus.tokens.values[1:], 0].astype(np.int64)
        wanted[corpus.tokens.offsets[1:] - 1] = -1
        options, groups, rows = grammar.choices(corpus.spans, wanted)
        return Counter(zip(options, grammar.tokens[options] == wanted[rows[groups]], strict=True))

    expected = taught(whole)
    assert taught(halves) == expected and expected.total() > 500


def scores(pieces):
    Path("synthetic.fa").write_text(PEOPLE.only(PUBLIC).fasta())
    found = pansynth.score("synthetic.fa", *lab("cohort.fa", pieces), "evaluation.segments=[]")
    return [found[f"useful/{key}"] for key in ("snps", "frequency_error", "r2_error")]


def test_fragments_score_as_one_haplotype():
    assert scores(halves) == scores(whole)


def test_snps_are_called_on_a_whole_haplotype_though_the_first_is_short():
    assert (
        scores(lambda person, bases: [bases[: 400 if person == PUBLIC[0] else None]])[0]
        > 0.7 * scores(whole)[0]
    )

from pathlib import Path

import pytest
from cohort.reading import cohort_of, spelled
from cohorts import People, reverse_complement

import pansynth
from pansynth.cohort import dna
from pansynth.cohort.limits import MAX_LOCUS
from pansynth.errors import UserError


def test_uneven_lines_lower_case_and_ambiguity_codes():
    cohort = cohort_of("fasta", ">a#1#c note\nacg\nTNRYA\nC\n>a#1#d\nGG\n")
    assert spelled(cohort) == {"a#1#c": "ACGTNNNAC", "a#1#d": "GG"}
    assert cohort.individuals == ["a"] and cohort.counts == {"ambiguous_bases": 2}


def test_many_files_through_a_table():
    Path("lab").mkdir()
    for name, bases in {"x.fa": "AAC", "y.fa": "GGT"}.items():
        Path("lab", name).write_text(f">h1tg000001l\n{bases}\n")
    cohort = cohort_of(
        "fasta", "file\tperson\thaplotype\nx.fa\tann\t1\ny.fa\tann\t2\n", "lab/files.tsv", False
    )
    assert spelled(cohort) == {"ann#1#h1tg000001l": "AAC", "ann#2#h1tg000001l": "GGT"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (">a\nAC\n>a\nGG\n", "line 3: a second record"),
        (">a\nAC\n>b\n", "record b has no bases"),
        (">a\nMEEPQ\n", "a: 'E' is not a base"),
        ("@read\nACGT\n", "line 1: not FASTA"),
        pytest.param(">chr1\n" + "A" * (MAX_LOCUS + 1), "chr1 is longer.*cut out one locus", id="genome"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(UserError, match=f"input.fasta: {cause}"):
        cohort_of("fasta", text)


def test_overhangs_are_trimmed_and_reported_and_strangers_count_for_nothing():
    people, flank = People.simulate(6), People.simulate(1, seed=9).reference
    words = people.lab("fasta", public=5)
    own = people.sequences()["NA000x#1#chrT"]
    with Path("cohort.fasta").open("a") as out:
        out.write(f">long#1#c\n{reverse_complement(flank[:400] + own + flank[400:700])}\n>odd#1#c\n{flank}\n")
    tokens = pansynth.tokenize(*words)
    rows = {haplotype.name: row for haplotype, row in zip(tokens.haplotypes, tokens.rows, strict=True)}
    assert dna.to_text(tokens.tokenizer.decode(rows["long#1#c"][1:-1])) == own
    assert (tokens.statistics["tokens/trimmed_bases"], tokens.statistics["tokens/unplaced"]) == (700, 1)

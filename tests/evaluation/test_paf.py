import gzip

import pytest
from damage import damaged, refusals

from pansynth.errors import UserError
from pansynth.evaluation.scores import paf_scores

LENGTHS = {"q": 200, "unaligned": 200}


def line(
    start=0, end=100, matches=97, columns=105, tags="cg:Z:50=1X5D2I47=", query="q", length=200, strand="+"
):
    fields = [query, length, start, end, strand, "t", 500, 0, 103, matches, columns, 60, *tags.split()]
    return "\t".join(map(str, fields)) + "\n"


def score(tmp_path, text):
    path = tmp_path / "found.paf.gz"
    path.write_bytes(gzip.compress(text.encode()))
    return list(paf_scores(path, LENGTHS).metrics.values())


@pytest.mark.parametrize(
    "tags", ["cg:Z:50=1X5D2I47=", "NM:i:8 cg:Z:51M5D2I47M", "de:f:0.03", f"gi:f:0.97 bi:f:{97 / 105}"]
)
def test_every_dialect_gives_the_same_scores(tmp_path, tags):
    assert score(tmp_path, line(tags=tags)) == pytest.approx([25, 97 / 100, 97 / 105])


def test_a_base_counts_once_for_its_best_alignment(tmp_path):
    text = line() + line(0, 150, 150, 150, "cg:Z:150=") + "\n" + line(100, 200).replace("\n", "\r\n")
    assert score(tmp_path, text)[:2] == pytest.approx([50, (150 + 50 * 0.97) / 200])


def test_poor_and_missing_alignments_cover_nothing(tmp_path):
    assert score(tmp_path, line(tags="cg:Z:89=11X") + line(0, 0, 0, 0, "", strand="*")) == [0]
    assert score(tmp_path, "") == [0]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (">q\n", "12 tab-separated"),
        (line(query="other"), "'other' is not among"),
        (line(length=201), "201 bases here but 200"),
        (line(end="x"), "whole numbers"),
        (line(end=300), "not a range"),
        (line(tags="dv:f:0.01"), "minimap2 with -c"),
        (line(tags="cg:Z:100Q"), "not a CIGAR"),
        (line(tags="cg:Z:60="), "covers 60"),
        (line(tags="gi:f:nan"), "outside 0 to 1"),
        (line(tags="gi:f:high"), "high"),
    ],
)
def test_bad_input_names_file_line_and_cause(tmp_path, bad, cause):
    with pytest.raises(UserError, match=f"found.paf.gz, line 2: .*{cause}"):
        score(tmp_path, line() + bad)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"none\.paf"):
        paf_scores(tmp_path / "none.paf", LENGTHS)


def test_a_damaged_file_is_read_or_refused(tmp_path):
    clean = "".join(
        line(tags=tags) for tags in ("cg:Z:50=1X5D2I47=", "cg:Z:51M5D2I47M", "de:f:0.03", "gi:f:0.97")
    )
    copies = damaged(clean.encode(), 1000)
    assert 0 < refusals(lambda path: paf_scores(path, LENGTHS), tmp_path / "found.paf", copies) < 1000

import re
from pathlib import Path

import pytest
from cohort.reading import cohort_of, spelled

from pansynth.cohort import gfa
from pansynth.errors import UserError

NODES = "S\t1\tAAC\nS\t2\tG\nS\t3\tTTA\n"
LINKS = "L\t1\t+\t2\t+\t0M\nL\t2\t+\t3\t+\t0M\nL\t1\t+\t3\t+\t*\n"
PATHS = "P\ta#1#c\t1+,2+,3+\t*\nP\tb#1#c\t1+,3+\t*\n"
CLEAN = NODES + LINKS + PATHS

SAME = {
    "any order": PATHS + LINKS + NODES,
    "comments, unknown records and tags": "H\tVN:Z:1.1\n# hi\nJ\t1\t+\t3\t+\t*\n"
    + CLEAN.replace("G\n", "G\tDP:i:3\n"),
    "trailing tabs": CLEAN.replace("\n", "\t\n"),
    "W lines": NODES + LINKS + "W\ta\t1\tc\t0\t7\t>1>2>3\nW\tb\t1\tc\t*\t*\t>1>3\n",
    "P and W": NODES + LINKS + "W\ta\t1\tc\t0\t7\t>1>2>3\nP\tb#1#c\t1+,3+\t*\n",
    "no overlap column": NODES + LINKS + PATHS.replace("\t*", ""),
    "node lengths as overlaps": NODES + LINKS + "P\ta#1#c\t1+,2+,3+\t3M,1M,3M\nP\tb#1#c\t1+,3+\t3M,3M\n",
    "named segments": re.sub(r"(?<=[\t,])([123])(?=[\t+])", r"s\1", CLEAN),
    "sparse ids": re.sub(r"(?<=[\t,])([123])(?=[\t+])", r"\g<1>0000000000", CLEAN),
    "links in reverse form": NODES + "L\t2\t-\t1\t-\t0M\nL\t3\t-\t2\t-\t0M\nL\t3\t-\t1\t-\t0M\n" + PATHS,
    "lower case": NODES.replace("AAC", "aac") + LINKS + PATHS,
    "consensus paths": CLEAN + "P\tConsensus_0\t1+,2+\t*\nP\t_MINIGRAPH_#0#s1\t1+\t*\n",
}


@pytest.mark.parametrize("form", SAME)
def test_forms_that_read_as_the_clean_graph(form):
    assert spelled(cohort_of("gfa", SAME[form])) == {"a#1#c": "AACGTTA", "b#1#c": "AACTTA"}


def test_reversed_paths_loops_and_ambiguity_codes():
    cohort = cohort_of(
        "gfa", "S\t1\tAGCT\nS\t2\tNRG\nL\t1\t+\t1\t+\t0M\nL\t1\t+\t2\t+\t0M\nP\ta#1#c\t2-,1-,1-\t*\n"
    )
    assert spelled(cohort) == {"a#1#c": "CNNAGCTAGCT"}
    assert cohort.counts == {"ambiguous_bases": 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (NODES + LINKS, "no P or W lines"),
        (CLEAN.replace("2\t+\t0M", "2\t+\t5M"), "line 4: link overlaps by 5M"),
        (CLEAN + "S\t2\tC\n", "line 9: a second segment named 2"),
        (CLEAN.replace("1+,3+", "1+,4+"), r"line 8: .*no S line"),
        (CLEAN.replace("S\t2\tG\n", ""), r"line 3: .*no S line"),
        (CLEAN.replace("\tG\n", "\t*\n"), "line 2: segment 2 has no sequence"),
        (CLEAN.replace("1+,3+", "3+,1+"), "line 8: .*no L line"),
        (CLEAN[:-6], "line 8: .*cut off"),
        (NODES + LINKS + "W\ta\t1\tc\t0\t7\t>1>2", "line 7: .*cut off"),
        (CLEAN.replace("\t", " "), "line 1: .*tabs"),
    ],
)
def test_refusals_name_file_line_and_cause(text, cause):
    with pytest.raises(UserError, match=f"input.gfa: {cause}"):
        cohort_of("gfa", text)


def test_a_whole_chromosome_is_refused_with_a_recipe(monkeypatch):
    loop = f"S\t1\t{'A' * 10**5}\nL\t1\t+\t1\t+\t0M\nP\ta#1#c\t{'1+,' * 200}1+\t*\n"
    with pytest.raises(UserError, match=r"line 3: a#1#c is longer than 20,000,000 bases.*odgi extract"):
        cohort_of("gfa", loop)
    monkeypatch.setattr(gfa, "MAX_GRAPH_BASES", 5)
    with pytest.raises(UserError, match=r"line 3: the graph passes.*odgi extract"):
        cohort_of("gfa", CLEAN)


def test_the_person_is_the_part_before_the_first_hash():
    names = ["HG002#1#ctg", "chm13#chr6:1-9", "HG002#1", "cow#hap0#6", "HG002#2#ctg#0[78-881]"]
    text = NODES + "".join(f"P\t{name}\t1+\t*\n" for name in names) + "W\tHG002#1\t0\tx\t0\t3\t>1\n"
    cohort = cohort_of("gfa", text, guess=False)
    assert cohort.individuals == ["HG002", "chm13", "cow"] and len(cohort.haplotypes) == 6


def test_who_is_who_is_never_guessed_when_privacy_depends_on_it():
    text = NODES + "P\tHG002.pat\t1+\t*\nP\tHG002.mat\t2+\t*\nP\tHG005.pat\t3+\t*\n"
    with pytest.raises(UserError, match=r"HG002\.pat.*dataset\.name_pattern or dataset\.names"):
        cohort_of("gfa", text, guess=False)
    assert len(cohort_of("gfa", text).individuals) == 3
    assert cohort_of("gfa", text, guess=False, name_pattern=r"(\w+)\.").individuals == ["HG002", "HG005"]
    Path("names.csv").write_text("name,person\nHG002.pat,x\nHG002.mat,x\nHG005.pat,y\n")
    assert cohort_of("gfa", text, guess=False, names="names.csv").individuals == ["x", "y"]

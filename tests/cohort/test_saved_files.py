"""Files as people and their tools save them, and damaged ones."""

import gzip
import os
import random
from pathlib import Path

import pysam
import pytest
from cohort.reading import cohort_of, spelled
from cohorts import People

from pansynth.errors import UserError

PEOPLE = People.simulate(4, length=600)


def bgzf(data):
    with pysam.BGZFile("scratch.gz", "wb", None) as out:
        out.write(data)
    return Path("scratch.gz").read_bytes()


FORMS = {
    "plain": ("", lambda data: data),
    "gzip": (".gz", gzip.compress),
    "bgzf": (".gz", bgzf),
    "crlf": ("", lambda data: data.replace(b"\n", b"\r\n")),
    "blank lines": ("", lambda data: data.replace(b"\n", b"\n\n")),
    "blank last lines": ("", lambda data: data + b"\n\n"),
    "no last newline": ("", lambda data: data.rstrip(b"\n")),
    "byte order mark": ("", lambda data: b"\xef\xbb\xbf" + data),
}


def options(kind):
    Path("ref.fa").write_text(f">chrT a description\n{PEOPLE.reference.lower()}\n")
    return {"reference": "ref.fa"} if kind == "vcf" else {}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["gfa", "fasta", "vcf"])
def test_any_way_of_saving_reads_the_same_and_nothing_is_written_beside_it(kind, form):
    suffix, save = FORMS[form]
    path = Path("données du labo") / f"my cohort.{kind}{suffix}"
    path.parent.mkdir()
    path.write_bytes(save(getattr(PEOPLE, kind)().encode()))
    path.parent.chmod(0o555)
    if (kind, form) == ("vcf", "byte order mark"):  # the format forbids one
        with pytest.raises(UserError, match=form):
            cohort_of(kind, None, path, **options(kind))
    else:
        assert spelled(cohort_of(kind, None, path, **options(kind))) == PEOPLE.sequences()
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("kind", ["gfa", "fasta", "vcf"])
@pytest.mark.parametrize("damage", ["missing", "empty", "folder", "binary", "cut gzip", "cut bgzf"])
def test_an_unreadable_file_is_refused_by_name(kind, damage):
    data = getattr(People.simulate(200, length=600), kind)().encode()
    content = {"empty": b"", "binary": bytes(range(256)) * 9, "cut gzip": gzip.compress(data)[:-200]}
    content["cut bgzf"] = bgzf(data)[:-200]
    if damage == "folder":
        Path(f"input.{kind}").mkdir()
    with pytest.raises(UserError, match=f"input.{kind}"):
        cohort_of(kind, content.get(damage), **options(kind))


@pytest.mark.parametrize("kind", ["gfa", "fasta"])
def test_a_small_archive_of_one_endless_line_is_refused(kind):
    with pytest.raises(UserError, match="line 1: has over 250,000,000 characters"):
        cohort_of(kind, gzip.compress(b"A" * 10**6) * 5000, f"input.{kind}.gz")


@pytest.mark.parametrize("kind", ["gfa", "fasta", "vcf"])
def test_fuzzed_files_are_read_or_refused(kind):
    """PANSYNTH_FUZZ sets the number of rounds."""
    rng, clean, outcomes = random.Random(0), getattr(PEOPLE, kind)().encode(), set()
    junk = [
        b"\t",
        b"\n",
        b"",
        b"*",
        b",",
        b"-",
        b"|",
        b"#",
        b">",
        b".",
        b"0",
        b"9" * 12,
        b"\xff",
        b"\0",
        b" ",
        b"N",
    ]
    for number in range(int(os.environ.get("PANSYNTH_FUZZ", "150"))):
        data = bytearray(clean)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.choice([0, 1, 1, 5, 60])] = rng.choice(junk)
        try:
            found = spelled(cohort_of(kind, bytes(data), f"{number}.{kind}", **options(kind)))
            assert all(set(bases) <= set("ACGTN") for bases in found.values())
            outcomes.add("read")
        except UserError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}

import gzip
import os
from pathlib import Path

import numpy as np
import pytest

from pansynth.errors import UserError
from pansynth.protein import sequences
from pansynth.protein.scores import read_scores, write_scores
from pansynth.protein.sequences import fasta_records, format_fragments, read_fragments
from pansynth.protein.shape import ALPHABET

ROWS = [("ACDEFGHIKLMNPQRSTVWYXBOUA" * 2, 7), ("WYVTSRQPNM" * 5, 24)]
TOKENS = [[ALPHABET.index(letter) + 1 for letter in residues] for residues, _ in ROWS]


def saved(content, name="rows é.list"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


@pytest.mark.parametrize(
    ("line", "labelled"),
    [
        (lambda residues, label: f"{' '.join(residues)},{label}\n", True),
        (lambda residues, label: f"{' '.join(residues)};{label}\r\n\r\n", True),
        (lambda residues, label: f"{residues.lower()} , {label} \n", True),
        (lambda residues, label: f'"{residues}","{label}"\n', True),
        (lambda residues, label: f"{residues}\t{label}\n", True),
        (lambda residues, label: f"{residues}\n", False),
        (lambda residues, label: f">a, b;{label}\r\n{residues[:30]}\r\n{residues[30:].lower()}*\r\n", False),
    ],
)
@pytest.mark.parametrize("encode", [str.encode, lambda text: gzip.compress(text.strip().encode("utf-8-sig"))])
def test_every_saved_form_gives_the_same_rows(line, labelled, encode):
    found = read_fragments(saved(encode("".join(line(*row) for row in ROWS))))
    assert found.tokens.tolist() == TOKENS
    assert found.labels.tolist() == [7, 24] if labelled else found.labels is None


@pytest.mark.parametrize("form", ["sequence\n{}\n{}\n", '"Sequence","label",\n{},7,\n,,\n{},24,\n'])
def test_a_spreadsheets_header_and_empty_cells_are_no_sequences(form):
    assert read_fragments(saved(form.format(ROWS[0][0], ROWS[1][0]))).tokens.tolist() == TOKENS


@pytest.mark.parametrize(
    ("read", "start", "cause"),
    [(read_fragments, "", "line 1"), (read_fragments, ">long\n", "record long"), (read_scores, "", "line 1")],
)
def test_an_endless_line_is_refused(read, start, cause):
    with pytest.raises(UserError, match=f"{cause}: has over 10,000,000 characters"):
        read(saved(gzip.compress(start.encode()) + gzip.compress(b"A" * 10**6) * 10_000))


def test_a_line_of_a_million_spaces_is_refused():
    with pytest.raises(UserError, match="expected residues"):
        read_fragments(saved(f"A,{' ' * 10**6}1,2"))


def test_other_lengths_and_ambiguous_letters_follow_their_rules_and_are_counted(monkeypatch):
    said = []
    monkeypatch.setattr(sequences.log, "warning", lambda form, *values: said.append(form % values))
    found = read_fragments(saved(f"AZj\n{ROWS[0][0]}WWW\n"))
    assert found.tokens.tolist() == [[1, 21, 21] + [0] * 47, TOKENS[0]]
    assert [line.split(": ", 1)[1] for line in said] == [
        "residues Z or J read as X: 2",
        "sequences cut to their first 50 residues: 1",
        "sequences padded to 50 residues: 1",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no sequence"),
        ("ACD,1\nAC4D,1\n", "line 2: '4' is not a residue"),
        ("ACD,25\n", "label '25' is not a number from 0 to 24"),
        ("ACD,1\nACD\n", "line 2: has no label"),
        ("ACD,1,2\n", "line 1: expected residues"),
        (">empty\n>b\nACD\n", "record empty: has no residues"),
        (b"\xff\xfeA\0", "cannot be read"),
        (gzip.compress(b"ACD\n" * 999)[:-9], "cannot be read"),
    ],
)
def test_bad_sequences_are_refused_with_their_place(content, cause):
    with pytest.raises(UserError, match=cause):
        read_fragments(saved(content))


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs named file descriptors")
def test_a_pipe_loses_no_rows():
    source, sink = os.pipe()
    with open(source), open(sink, "w") as stream:
        stream.write(f"{ROWS[0][0]}\n" * 300)
        stream.close()
        assert read_fragments(Path(f"/dev/fd/{source}")).tokens.tolist() == [TOKENS[0]] * 300


def test_written_lines_are_idash_lines():
    lines = list(format_fragments(np.array(TOKENS, np.uint8), np.array([7, 24])))
    assert lines == [f"{' '.join(residues)},{label}\n" for residues, label in ROWS]


@pytest.mark.parametrize("chunk", [1, 2, 3, 7, 1000])
def test_fasta_records_do_not_depend_on_where_chunks_end(monkeypatch, chunk):
    monkeypatch.setattr(sequences, "_CHUNK", chunk)
    records = fasta_records(saved(">a x;\nAC\nD-E\n\n>b\nKL\n>c\nM"))
    assert list(records) == [("a x;", "ACDE"), ("b", "KL"), ("c", "M")]


def test_scores_come_back_with_their_unscored_rows():
    scores = np.random.default_rng(0).normal(size=(3, 25))
    scores[1] = np.nan
    write_scores(Path("scores.csv"), scores)
    np.testing.assert_allclose(read_scores(Path("scores.csv")), scores, rtol=1e-8)


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", ", "])
@pytest.mark.parametrize("header", [[], [f"class_{i}" for i in range(25)], list(map(str, range(25)))])
def test_other_teams_tables_are_read(separator, header):
    row = [str(i / 4) for i in range(25)]
    text = "\r\n".join(separator.join(cells) for cells in (header, row, row))
    assert read_scores(saved(text)).tolist() == [[i / 4 for i in range(25)]] * 2


def test_a_first_row_with_a_bad_cell_is_no_header():
    with pytest.raises(UserError, match=r"line 1: .*'n/a'"):
        read_scores(saved("n/a" + ",1.5" * 24 + "\n1.5" + ",1.5" * 24))


def test_a_table_of_another_width_is_refused():
    with pytest.raises(UserError, match="line 1: has 3 scores, not 25"):
        read_scores(saved("1,2,3\n"))

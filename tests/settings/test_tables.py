from pathlib import Path

import pytest
from damage import damaged, refusals

from pansynth.errors import UserError
from pansynth.settings.inputs import read_table


@pytest.mark.parametrize(
    "text",
    [
        "HG1\tF1\nHG2\tF1",
        "\ufeffSample,family\r\n\r\nHG1, F1\r\n,\r\nHG2,F1\r\n",
        'sep=;\nsample;family\n"HG1";"F1"\nHG2;F1\n',
        ",HG1,,F1,\n,HG2,,F1,\n",
        "# relatives\nHG1   F1\nHG2 F1\n",
    ],
)
def test_a_table_as_spreadsheets_and_people_save_it(text):
    Path("names.txt").write_bytes(text.encode())
    assert read_table(Path("names.txt"), 2) == [["HG1", "F1"], ["HG2", "F1"]]


@pytest.mark.parametrize(
    ("text", "cause"), [("", "nobody"), ("sample,family\n", "nobody"), ("a,b\nc,\n", "line 2")]
)
def test_an_empty_table_or_cell_is_refused(text, cause):
    Path("names.txt").write_text(text)
    with pytest.raises(UserError, match=cause):
        read_table(Path("names.txt"), 2)


def test_a_damaged_table_is_read_or_refused(tmp_path):
    copies = damaged(b'sample,family\n"HG1",F1\nHG2,F1\nHG3,F2\n', 1000)
    assert 0 < refusals(lambda path: read_table(path, 2), tmp_path / "names.csv", copies) < 1000


def test_a_sequence_file_given_as_a_table_is_refused():
    Path("names.txt").write_text(f">a b\n{'A' * 200_000}\n")
    with pytest.raises(UserError, match=r"names\.txt"):
        read_table(Path("names.txt"), 1)
